"""One answer of an exercise, and how it is judged."""

from collections.abc import Callable, Collection, Mapping, Set
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from companion._validation import format_value
from companion.checks.parsing import Labels, has_quoted_number, parse_numbers, parse_set
from companion.checks.precision import Precision

RIGHT = "right"
WRONG = "wrong"
BLANK = "not answered"
DEFAULT_TOLERANCE = 2e-3
UNKNOWN_ERROR = "This is none of the usual slips. Try the hints."
NEAR_MISS = "This is close. Give more digits ({} or more), and round only the final result."


@dataclass(frozen=True)
class Verdict:
    """`status` is "right", "wrong" or "not answered", and `message` is advice for the student."""

    status: str
    message: str


@dataclass(frozen=True)
class Part:
    """One answer: a number, an array, a word or phrase, a truth value, or a set of words or pairs.

    - `expected` is the right answer. `slips` maps the message for a usual mistake to the answer
      that the mistake produces.
    - Integers must be exact. Any other number may be off by the relative `tolerance`, or be
      rounded: to the significant digits that correspond to `tolerance` (three by default, five for
      3e-5), or to `decimals` places if that is given. A tie may be rounded either way.
    - The result of a simulation may also be off by 4.5 times its `standard_error`.
    - Where many answers are right, `expected` is one of them, and ``flaw(answer)`` returns what is
      wrong, or None.
    - `labels` names the indices along each axis of an array, so that a dict is accepted for it.
    - `is_sparse` marks a set of sparse contexts, where the letters at a position have no order.
    """

    expected: object
    slips: Mapping[str, object] = field(default_factory=dict)
    tolerance: float = DEFAULT_TOLERANCE
    standard_error: ArrayLike = 0.0
    flaw: Callable[[object], str | None] | None = None
    decimals: int | None = None
    labels: Labels = ()
    is_sparse: bool = False

    @property
    def precision(self) -> Precision | None:
        """What a numerical part asks for, or None. It prints as "three significant digits"."""
        if isinstance(self.expected, Set | str | bool | np.bool_):
            return None
        is_integer = np.asarray(self.expected).dtype.kind in "iu"
        return Precision(0 if is_integer else self.tolerance, self.decimals, self.standard_error)

    def matches(self, answer: object, target: object) -> bool:
        """Whether `answer` counts as `target`. An answer of the wrong type raises TypeError."""
        if isinstance(target, Set):
            return parse_set(answer, self.is_sparse) == parse_set(target, self.is_sparse)
        if isinstance(target, str):
            if not isinstance(answer, str):
                raise TypeError("Give a string")
            return answer.casefold().split() == target.casefold().split()
        if self.precision is None:
            if not isinstance(answer, bool | np.bool_):
                raise TypeError("Give True or False" + " without quotes" * isinstance(answer, str))
            return bool(answer == target)
        values = np.asarray(target, dtype=float)
        numbers = parse_numbers(answer, values.shape, self.labels)
        return self.precision.is_within_tolerance(numbers, values)

    def judge(self, answer: object) -> Verdict:
        """The `Verdict` on `answer`. None and ``...`` count as not answered."""
        if answer is None or answer is ...:
            return Verdict(BLANK, "")
        if isinstance(answer, np.ndarray) and not answer.ndim:
            answer = answer.item()
        try:
            message = (self.flaw or self._find_error)(answer)
            if message == UNKNOWN_ERROR:
                message = self._describe_container_error(answer)
            is_quoted = not self.flaw and self.precision and has_quoted_number(answer)
        except (TypeError, ValueError, OverflowError) as error:
            return Verdict(WRONG, f"{error}; you gave {format_value(answer)}.")
        note = "Write numbers without quotes." if is_quoted else ""
        return Verdict(WRONG, f"{message} {note}".strip()) if message else Verdict(RIGHT, note)

    def _describe_container_error(self, answer: object) -> str:
        """Advice for a wrong `answer` whose container may be the cause."""
        if not isinstance(self.expected, Set):
            is_set = isinstance(answer, Set)
            return "A set has no order. Give a list, in [ ]." if is_set else UNKNOWN_ERROR
        words = answer if isinstance(answer, Collection) else []
        if any(isinstance(w, int) or (isinstance(w, str) and "," in w) for w in words):
            return 'Put each word in its own quotes, as in {"0", "01"}: Python reads 00 as 0.'
        return UNKNOWN_ERROR

    def _find_error(self, answer: object) -> str | None:
        """The message for a wrong `answer`, or None for a right one."""
        targets = [(None, self.expected), *self.slips.items()]
        precision = self.precision
        if precision is None:
            messages = (message for message, target in targets if self.matches(answer, target))
            return next(messages, UNKNOWN_ERROR)
        expected = np.asarray(self.expected, dtype=float)
        numbers = parse_numbers(answer, expected.shape, self.labels)
        # The strictest predicate goes first, so a slip is named even if it lies within the
        # tolerance of the right answer, unless both round to the digits that were given.
        for predicate, expected_message in (
            (precision.is_rounding, None),
            (precision.is_within_tolerance, None),
            (precision.is_near_miss, NEAR_MISS.format(precision)),
        ):
            for message, target in targets:
                if predicate(numbers, np.asarray(target, dtype=float)):
                    return message or expected_message
        if (abs(expected) <= 1).all() and precision.is_near_miss(numbers / 100, expected):
            return "That looks like a percentage. Give a fraction of 1, such as 0.25 for 25%."
        return UNKNOWN_ERROR
