"""The renewal process of Example 2.6, whose context tree may be infinite."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from companion._validation import (
    Seed,
    check_size_limit,
    make_read_only,
    make_rng,
    validate_floats,
    validate_integer,
)
from companion.chains.models import MAX_LENGTH, VLMC
from companion.chains.trees import Tree
from companion.results import Immutable
from companion.sequences import Symbols, as_symbols

MAX_GAP = 1 << 21


@dataclass(frozen=True, eq=False)
class Renewal(Immutable):
    """A binary process in which a 1 and k zeros are followed by a 1 with probability q_k.

    `q` is a function of k, or a list whose last value holds for all larger k.

    >>> str(Renewal([0, 0, 1]).simulate(7, past="1"))
    '0010010'
    """

    q: Callable[[int], float] | Sequence[float]

    def __post_init__(self) -> None:
        if not callable(self.q):
            vars(self)["q"] = validate_floats("q", self.q, 0, 1)
            if np.ndim(self.q) != 1 or not len(self.q):
                raise ValueError(f"q must be a function or a list of probabilities; got {self.q}")
        self.hazards(0, 2)

    def hazards(self, start: int, stop: int) -> np.ndarray:
        """The array of q_k for k from `start` to `stop` − 1."""
        start = validate_integer("start", start)
        stop = validate_integer("stop", stop, start, start + 16 * MAX_GAP)
        if callable(self.q):
            hazards = validate_floats("q", list(map(self.q, range(start, stop))), 0, 1)
            if hazards.ndim != 1:
                raise ValueError(f"q must return one probability; got {hazards[0]}")
            return hazards
        return np.take(self.q, np.arange(start, stop), mode="clip")

    def _compute_survival(self, age: int, length: int) -> np.ndarray:
        """Return P(k more zeros | `age` zeros) for k up to `length`, or until it is below 1e-18."""
        survival = np.ones(1)
        while len(survival) <= length and survival[-1] > 1e-18:
            check_size_limit("the longest gap", len(survival), 8 * MAX_GAP, "lower n")
            start = age + len(survival) - 1
            hazards = self.hazards(start, start + min(len(survival) + 64, length))
            survival = np.append(survival, survival[-1] * np.cumprod(1 - hazards))
        return survival

    @cached_property
    def _age_law(self) -> np.ndarray:
        """The stationary law of the number of zeros since the last 1."""
        survival = self._compute_survival(0, MAX_GAP)
        if len(survival) * survival[-1] > 1e-5 * survival.sum():
            raise ValueError("q has too long a mean gap for a stationary start; give past=")
        return survival / survival.sum()

    def tree(self, level: int) -> Tree:
        """The tree {1, 10, 100, ...} truncated at `level`."""
        level = validate_integer("level", level, 0, 1000)
        return Tree(["0" * level, *("1" + "0" * k for k in range(level))])

    def truncate(self, level: int) -> VLMC:
        """The chain on ``tree(level)`` with this process's stationary transition probabilities."""
        contexts = self.tree(level).contexts
        ages = np.append(self._age_law, np.zeros(level + 1))
        hazards = self.hazards(0, level + 1).copy()
        if ages[level]:  # Each gap that reaches the age `level` ends once, at that age or later.
            hazards[level] = ages[level] / ages[level:].sum()
        return VLMC({word: [1 - q, q] for word, q in zip(contexts, hazards[::-1])}, "01")

    def simulate(self, n: int, *, past: object = None, rng: Seed = None) -> Symbols:
        """`n` symbols after a `past` that holds a 1, or from a stationary start."""
        n = validate_integer("n", n, 0, MAX_LENGTH)
        rng = make_rng(rng)
        if past is None:
            age = int(rng.choice(len(self._age_law), p=self._age_law))
        elif (past_codes := as_symbols(past, "01", "past").codes).any():
            age = int(past_codes[::-1].argmax())
        else:
            raise ValueError(f"past must hold a 1; got {past!r}")
        codes = np.zeros(n, np.uint8)
        # Gaps are drawn by inverting the survival function, negated to make it increasing.
        negated_survival = -self._compute_survival(0, n)
        times = np.searchsorted(-self._compute_survival(age, n), -rng.random(1)) - 1
        while times[0] < n:
            codes[times[times < n]] = 1
            times = times[-1] + np.cumsum(np.searchsorted(negated_survival, -rng.random(1 << 12)))
        return Symbols(make_read_only(codes), ("0", "1"))
