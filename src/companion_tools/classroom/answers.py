"""Converts answers to and from Python literals, so that no code leaves a student's kernel."""

import ast
import math
import numbers
from collections.abc import Collection, Mapping, Set

import numpy as np

MAX_ANSWER_LENGTH = 200_000
UNREADABLE = "unreadable"


def to_plain_data(value: object) -> object:
    """Convert `value` to an object whose repr is a Python literal. Sets become sorted lists."""
    value = getattr(value, "contexts", value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or value is ...:
        return None
    if isinstance(value, bool):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping):
        return {_to_key(name): to_plain_data(item) for name, item in value.items()}
    if isinstance(value, Collection):
        items = [to_plain_data(item) for item in value]
        if isinstance(value, Set):
            return sorted(items, key=repr)
        return tuple(items) if isinstance(value, tuple) else items
    if hasattr(value, "__float__"):
        return float(value) if math.isfinite(value) else str(float(value))
    return f"a {type(value).__name__}"


def _to_key(value: object) -> object:
    key = to_plain_data(value)
    return tuple(map(_to_key, key)) if isinstance(key, list | tuple) else key


def serialize_answer(value: object) -> str:
    """An ASCII literal for `value`, or for `UNREADABLE` if it is too large or conversion fails."""
    try:
        is_small = not isinstance(value, Collection) or len(value) <= MAX_ANSWER_LENGTH
    except TypeError:  # a 0-dimensional array has no length
        is_small = True
    try:
        text = ascii(to_plain_data(value) if is_small else UNREADABLE)
    except Exception:  # the object's own methods may raise anything
        return ascii(UNREADABLE)
    return text if len(text) <= MAX_ANSWER_LENGTH else ascii(UNREADABLE)


def parse_answer(text: str) -> object:
    """The inverse of `serialize_answer`. `text` is untrusted."""
    try:
        return ast.literal_eval(text[:MAX_ANSWER_LENGTH])
    except ValueError, TypeError, SyntaxError, MemoryError, RecursionError:
        return UNREADABLE
