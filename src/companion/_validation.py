"""Argument checks whose errors name the argument, the value and what is allowed."""

import math
import numbers
import reprlib
from collections.abc import Collection

import numpy as np

type Seed = int | np.random.Generator | np.random.SeedSequence | None
format_value = reprlib.repr


def validate_integer(name: str, value: object, low: float = 0, high: float = math.inf) -> int:
    """Return `value` as an int in [low, high]. Whole floats such as 1e6 are accepted."""
    allowed = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
    message = f"{name} must be a whole number, {allowed}; got {format_value(value)}"
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(message)
    if not (math.isfinite(value) and value % 1 == 0 and low <= float(value) <= high):
        raise ValueError(message)
    return int(float(value))


def validate_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, ends: str = "[]"
) -> float:
    """Return `value` as a finite float from `low` to `high`. `ends` is "[]", "(]", "[)" or "()"."""
    message = f"{name} must be a finite number in {ends[0]}{low}, {high}{ends[1]}; got "
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(message + format_value(value))
    x = float(value)
    on_open_end = (x == low and ends[0] == "(") or (x == high and ends[1] == ")")
    if not (math.isfinite(x) and low <= x <= high) or on_open_end:
        raise ValueError(message + format_value(value))
    return x


def validate_floats(
    name: str, value: object, low: float = -math.inf, high: float = math.inf
) -> np.ndarray:
    """Return `value` as a new read-only array of finite floats in [low, high]."""
    try:
        array = np.array(value, dtype=float)
    except TypeError, ValueError:
        raise TypeError(
            f"{name} must be a regular array of numbers; got {format_value(value)}"
        ) from None
    is_invalid = ~(np.isfinite(array) & (array >= low) & (array <= high))
    if is_invalid.any():
        raise ValueError(
            f"{name} must hold finite numbers in [{low}, {high}]; got {array[is_invalid][0]}"
        )
    return make_read_only(array)


def broadcast_floats(
    name: str, value: object, size: int, low: float = -math.inf, high: float = math.inf
) -> np.ndarray:
    """`validate_floats` for each of `size` neurons, from one number or a list."""
    values = validate_floats(name, value, low, high)
    if values.shape not in [(), (size,)]:
        raise ValueError(f"{name} must be one number or {size}; got {format_value(value)}")
    return np.broadcast_to(values, size)


def to_python_scalar[T](value: T) -> T:
    """Convert a NumPy scalar to the equal Python scalar, whose repr has no dtype."""
    return value.item() if isinstance(value, np.generic) else value


def validate_choice[T](name: str, value: T, allowed: Collection[T]) -> T:
    """Return `value`, or raise ValueError unless it equals one of `allowed`."""
    if not any(value is choice or np.array_equal(value, choice) for choice in allowed):  # type: ignore[arg-type]
        raise ValueError(f"{name} must be one of {list(allowed)}; got {format_value(value)}")
    return value


def make_rng(rng: Seed) -> np.random.Generator:
    """Return `rng` if it is a Generator, and otherwise a new one with the seed `rng`."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        allowed = "None, a non-negative integer or a numpy Generator"
        raise type(error)(f"rng must be {allowed}; got {format_value(rng)}") from None


def check_size_limit(name: str, size: float, limit: float, advice: str) -> None:
    """Raise ValueError if `size` exceeds `limit`. Call before allocating."""
    if size > limit:
        raise ValueError(f"{name} would be {size:,.0f}, past the limit of {limit:,.0f}; {advice}")


def make_read_only(array: np.ndarray) -> np.ndarray:
    """Clear the writeable flag of `array` in place, and return it."""
    array.setflags(write=False)
    return array
