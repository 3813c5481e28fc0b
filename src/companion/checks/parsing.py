"""Converts an answer, in whatever container a student chose, to a form that can be compared.

Every parser starts from `to_plain_data`. The grader receives answers as plain data, so an answer
gets the same verdict there as in the notebook. An answer of the wrong type or shape raises
TypeError, whose message is shown to the student.
"""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from itertools import product
from typing import SupportsFloat

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Labels = Sequence[Sequence[str]]

MAX_ITEM_COUNT = 100_000
MAX_NESTING_DEPTH = 8
# One position of a sparse context that is written as text: "[ct]", "{c, t}" or "c".
SPARSE_POSITION = re.compile(r"\[.*?\]|\{.*?\}|\w")


def to_plain_data(value: object, depth: int = 0) -> object:
    """`value` as nested lists and dicts of Python scalars. A set becomes a sorted list."""
    value = getattr(value, "contexts", value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, complex):
        raise TypeError("Give real numbers: use .real if the imaginary part is 0")
    if isinstance(value, Iterator):
        raise TypeError("Convert the iterator with list(...)")
    if isinstance(value, str | int):
        return value
    if not isinstance(value, Collection):
        return float(value) if isinstance(value, SupportsFloat) else value
    if len(value) > MAX_ITEM_COUNT or depth > MAX_NESTING_DEPTH:
        raise TypeError("The answer is too large")
    if isinstance(value, Mapping):
        return {key: to_plain_data(item, depth + 1) for key, item in value.items()}
    items = [to_plain_data(item, depth + 1) for item in value]
    return sorted(items, key=repr) if isinstance(value, Set) else items


def has_quoted_number(answer: object) -> bool:
    """Whether `answer` is, or has among its values, a string with a digit."""
    value = to_plain_data(answer)
    if isinstance(value, list | dict):
        return any(map(has_quoted_number, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and re.search(r"\d", value) is not None


def parse_numbers(
    answer: object, shape: tuple[int, ...] | None = None, labels: Labels = ()
) -> Floats:
    """`answer` as an array of finite floats, of `shape` unless that is None.

    A row or column matrix counts as a vector. If `labels` names the indices of each axis, a dict
    with those keys is accepted too.
    """
    value = to_plain_data(answer)
    if labels and isinstance(value, dict):
        value = _convert_dict_to_array(value, labels).tolist()
    request = "Give a list of numbers" if shape is None else _describe_shape(shape)
    try:
        numbers = np.asarray(value, dtype=float)
    except TypeError, ValueError, OverflowError:
        if isinstance(value, str) and re.fullmatch(r"-?\d+,\d+", value):
            request += " without quotes and with a decimal point: 0.25, not 0,25"
        elif has_quoted_number(value) and "%" not in repr(value):
            request += ' without quotes, such as 1/2 and not "1/2"'
        elif has_quoted_number(value):
            request += " without quotes or a percent sign, such as 0.25 for 25%"
        raise TypeError(request) from None
    if not np.isfinite(numbers).all():
        raise TypeError(f"{request}, with no None, NaN or infinity")
    if shape is None or numbers.shape == shape:
        return numbers
    if shape and numbers.squeeze().shape == shape:
        return numbers.squeeze()
    # Python reads 0,25 as two integers.
    if numbers.size == 2 * math.prod(shape) and (numbers % 1 == 0).all():
        request += " (the decimal separator is a point: 0.25, not 0,25)"
    elif numbers.size == 1 and not shape:
        request += ", not a list or array that holds it: use [0] or .item()"
    raise TypeError(request)


def _describe_shape(shape: tuple[int, ...]) -> str:
    if len(shape) == 1:
        return f"Give a list of {shape[0]} numbers"
    return f"Give numbers in the shape {shape}" if shape else "Give one number"


def _convert_dict_to_array(answer: dict[object, object], labels: Labels) -> NDArray[np.object_]:
    """Order the values by `labels`. A missing key counts as 0, as in a Counter."""
    values = dict(_flatten_dict(answer, labels[-1]))
    keys = ["".join(index) for index in product(*labels)]
    if values.keys() - set(keys):
        raise TypeError(f"Give a list, or a dict with keys such as {keys[0]!r} and {keys[1]!r}")
    shape = [len(axis) for axis in labels]
    return np.array([values.get(key, 0) for key in keys], dtype=object).reshape(shape)


def _flatten_dict(
    value: object, columns: Sequence[str], prefix: str = ""
) -> Iterator[tuple[str, object]]:
    """Yield (concatenated keys, scalar). A list inside the dict is a row with these `columns`."""
    if isinstance(value, list) and len(value) == len(columns):
        value = dict(zip(columns, value))
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten_dict(item, columns, prefix + "".join(parse_word(key)))
    else:
        yield prefix, value


def parse_word(answer: object) -> tuple[str, ...]:
    """A word as its symbols in order, so that "10", 10, (1, 0) and ["1", "0"] are equal."""
    value = to_plain_data(answer)
    symbols = value if isinstance(value, list) else _format_symbols(value)
    return tuple(symbol for symbol in map(_format_symbols, symbols) if symbol not in ("", "λ"))


def _format_symbols(value: object) -> str:
    is_whole_float = isinstance(value, float) and value.is_integer()
    return (f"{value:.0f}" if is_whole_float else str(value)).strip().casefold()


def _parse_sparse_context(value: object) -> tuple[frozenset[str], ...]:
    """The positions keep their order, and the letters at one position have none."""
    positions = value if isinstance(value, list) else SPARSE_POSITION.findall(str(value))
    return tuple(frozenset(filter(str.isalnum, parse_word(letters))) for letters in positions)


def parse_set(answer: object, is_sparse: bool = False) -> set[object]:
    """The words, or sparse contexts, in a collection, a tree or the keys of a dict."""
    value = to_plain_data(answer)
    if not isinstance(value, list | dict):
        raise TypeError('Give a set or a list, with each word in its own quotes: {"0", "01"}')
    parse_member = _parse_sparse_context if is_sparse else parse_word
    return {parse_member(to_plain_data(member)) for member in value}
