"""From cells to labels and numbers."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from companion._validation import check_size_limit, format_value, validate_choice
from companion.datasets.readers.grids import CHUNK_SIZE, Grid
from companion.datasets.readers.questions import AmbiguousInputError
from companion.datasets.readers.sources import format_cell

CASES: dict[str | None, Callable[[str], str]] = {
    None: str, "keep": str, "upper": str.upper, "lower": str.lower,
}  # fmt: skip
THOUSANDS = r"[-+]?[1-9]\d{{0,2}}(?:[{}]\d{{3}})+"
WHOLE_FLOAT = re.compile(r"-?(\d+[.,]0+|\d[.,]\d+[eE]\+\d\d)")
MISSING_MARKERS = "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None"
WORD_VALUES = {"true": "1", "false": "0"} | {word.lower(): "nan" for word in ("", *MISSING_MARKERS)}


def factorize(cells: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Codes of the shape of `cells`, and the label of each code in order of first occurrence.

    A whole number that was saved as a float, such as 7.0, has the label 7, and NaN has "".
    """
    index: dict[object, int] = defaultdict(itertools.count().__next__)
    flat = cells.reshape(-1)
    if flat.dtype.kind == "f":
        flat = np.where(np.isnan(flat), np.inf, flat)  # NaN never equals itself as a key.
    chunks = (
        flat[start : start + CHUNK_SIZE].tolist() for start in range(0, len(flat), CHUNK_SIZE)
    )
    values = itertools.chain.from_iterable(chunks)
    codes = np.fromiter(map(index.__getitem__, values), np.int32, len(flat))
    return merge_labels(codes.reshape(cells.shape), map(_normalize_label, index))


def merge_labels(codes: np.ndarray, labels: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    """Give equal `labels` one code. Return the new codes and the distinct labels."""
    index: dict[str, int] = {}
    table = np.array([index.setdefault(label, len(index)) for label in labels], np.int32)
    return (codes if len(index) == len(table) else table[codes]), list(index)


def factorize_columns(grid: Grid, columns: list[int]) -> tuple[np.ndarray, list[str]]:
    """`factorize` the combinations of `columns`, joined by "/". Empty cells raise ValueError."""
    codes = combine_columns(grid, columns)
    rows = np.zeros(codes.max(initial=0) + 1, np.intp)
    rows[codes[::-1]] = np.arange(len(codes))[::-1]  # the first row with each code
    label_codes, labels = factorize(grid.cells[rows][:, columns])
    for index, column in np.argwhere((np.array(labels, object) == "")[label_codes])[:1]:
        raise ValueError(
            f"{grid.describe_row(rows[index])}: the cell under "
            f"{grid.describe_columns([columns[column]])} is empty; fill it in or remove the row"
        )
    return merge_labels(codes, ("/".join(labels[i] for i in row) for row in label_codes.tolist()))


def combine_columns(grid: Grid, columns: Iterable[int]) -> np.ndarray:
    """For each row, the code of its labels in `columns`, in order of first occurrence."""
    keys = np.zeros(len(grid.cells), np.int32)
    for column in columns:
        codes, labels = factorize(grid.cells[:, column])
        if keys.any():
            pairs = np.unique_all(keys * np.int64(len(labels)) + codes)
            codes = pairs.indices.argsort().argsort().astype(np.int32)[pairs.inverse_indices]
        keys = codes
    return keys


def group_rows(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows stably sorted by `codes`, and for each step between them, whether the code stays."""
    rows = np.argsort(codes, kind="stable")
    return rows, np.diff(codes[rows]) == 0


def apply_case(labels: Iterable[str], case: str | None, name: str, limit: int) -> dict[str, str]:
    """Map each label to its spelling under `case`. Without `case`, near-duplicates raise."""
    convert = CASES[validate_choice("case", case, CASES)]
    distinct = sorted(set(labels))
    check_size_limit(f"the number of labels in {name}", len(distinct), limit, "check the column")
    seen: dict[str, str] = {}
    for label in distinct if case is None else ():
        folded = re.sub(r"(?<=\w)\.0*$", "", unicodedata.normalize("NFKC", label).casefold())
        if seen.setdefault(folded, label) != label:
            choices = {"the same, in capitals": "upper", "the same, in lower case": "lower"}
            cause = f"{name} holds both {seen[folded]!r} and {label!r}"
            raise AmbiguousInputError(cause, "case", choices | {"different labels": "keep"})
    return {label: convert(label) for label in distinct}


def make_natural_key(name: str) -> tuple[list[int | str], str]:
    """A sort key that puts "unit 2" before "unit 10"."""
    parts = re.split(r"(\d{1,18})", name)
    return [int(part) if i % 2 else part.casefold() for i, part in enumerate(parts)], name


def parse_numbers(
    grid: Grid, columns: list[int], decimal: str | None, allow_missing: bool = False
) -> np.ndarray:
    """The `columns` of `grid` as numbers [row, column]. TRUE is 1, and a missing value is NaN."""
    is_range = columns == list(range(columns[0], columns[-1] + 1))
    cells = grid.cells[:, columns[0] : columns[-1] + 1] if is_range else grid.cells[:, columns]
    if cells.dtype.kind in "iu":
        return cells
    values = cells
    if cells.dtype.kind == "T":
        if decimal == "." or (decimal is None and grid.separator != ";"):
            with suppress(ValueError):
                values = cells.astype(float)
        if values is cells:
            values = _parse_local_numbers(cells, decimal or _detect_decimal_mark(grid, cells))
    is_invalid = np.isinf(values) if allow_missing else ~np.isfinite(values)
    for row, column in np.argwhere(is_invalid)[:1]:
        raise ValueError(
            f"{grid.describe_row(row)}: expected a finite number in "
            f"{grid.describe_columns([columns[column]])}; got {format_value(cells[row, column])}"
        )
    return values


def _normalize_label(value: object) -> str:
    if not isinstance(value, str):
        return "" if value == np.inf else format_cell(value)
    if WHOLE_FLOAT.fullmatch(value):
        return format_cell(float(value.replace(",", ".")))
    return "" if value in ("nan", "NaN") else value


def _detect_decimal_mark(grid: Grid, cells: np.ndarray) -> str:
    has_mark = {mark: np.strings.find(cells, mark) >= 0 for mark in ".,"}
    marks = [mark for mark in ".," if has_mark[mark].any()]
    # Only spreadsheets that separate cells by semicolons write 1.234 for a thousand and more.
    if not marks or (marks == ["."] and grid.separator != ";"):
        return "."
    mark = marks[-1]
    marked = cells[has_mark[mark]]
    if len(marks) == 1 and not all(map(re.compile(THOUSANDS.format(mark)).fullmatch, marked)):
        return mark
    for cell in cells[has_mark["."] & has_mark[","]][:1]:
        return max(".,", key=cell.rfind)
    location = grid.describe_row(int(has_mark[mark].any(axis=1).argmax()))
    cause = f"{location}: the {mark!r} in {format_value(marked[0])} may mark decimals or thousands"
    raise AmbiguousInputError(cause, "decimal", {"decimal point": ".", "decimal comma": ","})


def _parse_local_numbers(cells: np.ndarray, decimal: str) -> np.ndarray:
    """Floats from cells with the mark `decimal` and grouped thousands. Invalid cells give inf."""
    group_marks = ", \xa0\u202f" if decimal == "." else ". \xa0\u202f"
    grouped = re.compile(THOUSANDS.format(group_marks) + rf"(?:[{decimal}]\d*)?")

    def parse_cell(cell: str) -> float:
        if group_marks[0] not in cell:
            with suppress(ValueError):
                return float(cell.replace(",", ".") or "nan")
        if grouped.fullmatch(cell):
            return float(re.sub(f"[{group_marks}]", "", cell).replace(",", "."))
        return float(WORD_VALUES.get(cell.lower(), "inf"))

    return np.fromiter(map(parse_cell, cells.flat), float, cells.size).reshape(cells.shape)
