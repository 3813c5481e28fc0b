"""The terms of one neuron's mixture: their validation, and sampling by inversion."""

import math
import operator
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from companion._validation import check_size_limit, format_value, validate_number

type Site = tuple[Hashable, int]  # a neuron and a time
type Vector = np.ndarray | Sequence[float]
TOLERANCE = 1e-12
MAX_CACHED_SITES = 5_000_000
SLOW_DECAY = "the weights decay too slowly"


class Term(NamedTuple):
    """One neighbourhood S of a decomposition, with its `weight` λ(S).

    `sites` lists pairs (neuron, time), with times of −1 or earlier. `probability` is p^S: it takes
    the tuple of their values, in that order, and returns the probability of a spike.
    """

    weight: float
    sites: Sequence[Site]
    probability: Callable[[tuple[int, ...]], float]

    def chance(self, values: Iterable[int]) -> float:
        """`probability` of the `values` of `sites`, checked to lie in [0, 1]."""
        p = self.probability(tuple(values))
        if isinstance(p, float | int | np.bool_) and 0 <= p <= 1:
            return p
        return validate_number("a term's probability", p, 0, 1)


def _compute_max_lag(term: Term) -> int:
    """Return T(S), the lag of the oldest site. Raise TypeError if `term` is malformed."""
    with suppress(AttributeError, TypeError, ValueError):
        lags = [-operator.index(time) for _, time in term.sites]
        if len(lags) == len(term.sites) and min(lags, default=1) > 0 and callable(term.probability):
            return max(lags, default=0)
    raise TypeError(
        "terms must give Term(weight, sites, function), where sites is a list of pairs "
        f"(neuron, time) with whole times of −1 or earlier; got {format_value(term)}"
    )


class TermCache:
    """The validated terms of one neuron. An infinite sequence is read only as far as needed.

    ``bounds[k]`` is the total weight of the first k terms, and `size` measures the memory used,
    in sites.
    """

    def __init__(self, generate_terms: Callable[[], Iterable[Term]]) -> None:
        if not isinstance(terms := generate_terms(), Iterable):
            raise TypeError(f"terms must give Term objects, in a list or one by one; got {terms!r}")
        self.generate_terms = generate_terms
        self.unread = iter(terms)
        self.terms: list[Term] = []
        self.max_lags: list[int] = []
        self.bounds = [0.0]
        self.size = 0
        self._read_terms(len(terms) + 1 if isinstance(terms, Sequence) else 8)

    def _read_terms(self, count: int) -> None:
        expected_count = len(self.terms) + count
        for term in islice(self.unread, count):
            self.max_lags.append(_compute_max_lag(term))
            weight = validate_number("a term's weight", term.weight, 0, 1)
            self.size += len(term.sites) + 10
            check_size_limit("the sites listed", self.size, MAX_CACHED_SITES, SLOW_DECAY)
            self.terms.append(term)
            self.bounds.append(self.bounds[-1] + weight)
        self.is_complete = len(self.terms) < expected_count
        if (total := self.bounds[-1]) > 1 + 1e-9 or (self.is_complete and total < 1 - 1e-9):
            raise ValueError(f"the weights of a neuron's terms must sum to 1; got {total:.10g}")

    def choose_term(self, uniform: float) -> Term:
        """Return the term that `uniform` in [0, 1) selects, by inversion of the weights."""
        while uniform >= self.bounds[-1]:
            if self.is_complete or self.bounds[-1] > 1 - TOLERANCE:
                uniform -= self.bounds[-1]  # the weights sum to just under 1: wrap around
            elif self.size < MAX_CACHED_SITES // 16:
                self._read_terms(len(self.terms))
            else:  # later terms are large and rarely selected, so they are not cached
                for term in self.generate_terms():
                    if (uniform := uniform - term.weight) < TOLERANCE:
                        return term
        return self.terms[bisect_right(self.bounds, uniform) - 1]

    def compute_phi(self, theta: float) -> float:
        """Return φ_i(θ). An infinite sum stops when its second half is negligible."""
        while True:
            mean_sizes = [term.weight * len(term.sites) for term in self.terms]
            summands = tilt_weights(mean_sizes, self.max_lags, theta)
            tail = summands[len(summands) // 2 :].sum()
            if self.is_complete or (self.bounds[-1] > 1 - 1e-9 and tail < 1e-13):
                return float(summands.sum())
            if summands.sum() > 1 / TOLERANCE:
                return math.inf
            self._read_terms(len(self.terms))


def tilt_weights(weights: Vector, lags: Vector, theta: float) -> np.ndarray:
    """Return weights × exp(θ × lags). A zero weight gives 0 even if the exponential overflows."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.exp(np.log(weights) + theta * np.array(lags)) if theta else np.array(weights)


def make_empty_term(baseline: float, effects: np.ndarray, neuron: int, condition: str) -> Term:
    """Return the term of ∅ in a linear model, whose past sites add `effects` to the `baseline`.

    Raise ValueError unless the `condition`, (5.4) or (5.7), holds.
    """
    low = baseline + effects[effects < 0].sum()
    high = baseline + effects[effects > 0].sum()
    if low < -TOLERANCE or high > 1 + TOLERANCE:
        raise ValueError(
            f"the decomposition needs {condition}, a linear rate that stays in [0, 1]; that of "
            f"neuron {neuron} ranges from {low:.6g} to {high:.6g}. "
            "Use simulate to run the model forward"
        )
    weight = float(max(1 - (high - low), 0))
    probability = float(np.clip(low / weight, 0, 1)) if weight else 0.0
    return Term(weight, (), lambda values: probability)
