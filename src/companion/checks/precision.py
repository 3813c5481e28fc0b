"""Compares a numerical answer with a target value, at a stated precision."""

import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

from companion.checks.parsing import Floats

MAX_STANDARD_ERRORS = 4.5  # a correct simulation exceeds this with probability below 1e-5
RELATIVE_NOISE = 1e-10  # floating-point error of a non-zero result
ZERO_THRESHOLD = 1e-12  # a smaller magnitude is the floating-point error of an exact 0
NUMBER_WORDS = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six"}


@dataclass(frozen=True)
class Precision:
    """The allowed error of an answer; the fields are those of `Part`.

    The three predicates go from strictest to loosest. Each takes two arrays of one shape, and is
    true if it holds for every element.
    """

    tolerance: float
    decimals: int | None = None
    standard_error: ArrayLike = 0.0

    @property
    def digit_count(self) -> int:
        """The significant digits that correspond to `tolerance`, and at least 3."""
        return max(3, math.ceil(-math.log10(self.tolerance)))

    def __str__(self) -> str:
        if self.decimals is not None:
            return f"{NUMBER_WORDS.get(self.decimals, self.decimals)} decimal places"
        if not self.tolerance:
            return "exact"
        return f"{NUMBER_WORDS.get(self.digit_count, self.digit_count)} significant digits"

    def compute_unit(self, target: Floats) -> Floats:
        """The value of the last digit that is asked for: 0.001 for 0.1875 at three digits."""
        if self.decimals is not None:
            return np.full(target.shape, 10.0**-self.decimals)
        if not self.tolerance:
            return np.zeros(target.shape)
        return _compute_leading_unit(target) * 10.0 ** (1 - self.digit_count)

    def compute_allowed_error(self, target: Floats) -> Floats:
        """The larger of half a unit and the relative tolerance, plus the sampling error."""
        # 0.5001 and not 0.5, so that a tie rounded in single precision is accepted too.
        error = np.maximum(0.5001 * self.compute_unit(target), self.tolerance * abs(target))
        return error + MAX_STANDARD_ERRORS * np.asarray(self.standard_error, dtype=float)

    def is_rounding(self, answer: Floats, target: Floats) -> bool:
        """Whether `answer` is `target` rounded to this precision or finer, a tie either way."""
        unit = np.minimum(self.compute_unit(target), _compute_trailing_unit(answer))
        return _is_within(answer, target, unit / 2)

    def is_within_tolerance(self, answer: Floats, target: Floats) -> bool:
        """Whether the error is allowed, as after a computation with rounded intermediate values."""
        return _is_within(answer, target, self.compute_allowed_error(target))

    def is_near_miss(self, answer: Floats, target: Floats) -> bool:
        """Whether `answer` is `target` with too few digits, truncated, or rounded too early."""
        if self.decimals is None and not self.tolerance:
            return False
        unit = np.minimum(_compute_leading_unit(target), _compute_trailing_unit(answer))
        error_bounds = [
            unit / 2,  # rounded to fewer digits
            np.minimum(0.999 * unit, 0.1 * abs(target)),  # truncated
            3 * self.compute_allowed_error(target),  # intermediate values rounded
            np.where(answer == 0, 5e-4, 0),  # three decimal places instead of three digits
        ]
        return _is_within(answer, target, np.max(error_bounds, axis=0))


def _is_within(answer: Floats, target: Floats, error_bound: Floats) -> bool:
    noise = np.where(abs(target) < ZERO_THRESHOLD, ZERO_THRESHOLD, RELATIVE_NOISE * abs(target))
    return bool((abs(answer - target) <= error_bound + noise).all())


def _compute_leading_unit(values: Floats) -> Floats:
    """The place value of the first significant digit: 0.01 for 0.0625, and 0 for 0."""
    magnitudes = np.maximum(abs(values), ZERO_THRESHOLD)
    return np.where(magnitudes > ZERO_THRESHOLD, 10 ** np.floor(np.log10(magnitudes)), 0)


def _compute_trailing_unit(values: Floats) -> Floats:
    """The place value of the last non-zero digit: 0.0001 for 0.0625, and 1 for 0.

    Values are first written with 12 digits, which removes floating-point error such as that of
    0.1 + 0.2.
    """
    decimals = [Decimal(f"{value:.12g}").normalize() for value in values.flat]
    exponents = [decimal.as_tuple().exponent for decimal in decimals]
    return 10 ** np.array(exponents, dtype=float).reshape(values.shape)
