"""Decompositions on growing neighbourhoods, (5.2) and (5.10), and that of a single chain."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial

import numpy as np

from companion._validation import format_value, validate_floats
from companion.chains import VLMC, Renewal
from companion.sequences import as_symbols
from companion.spacetime.sampling.decompositions import Decomposition, Past
from companion.spacetime.sampling.terms import Term, tilt_weights

LEVELS = np.r_[0:1024, 2 ** np.arange(10, 17)]  # doubling past 1,024 bounds the number of terms
MAX_LAG = int(LEVELS[-1])
NEGLIGIBLE_TAIL = 1e-30  # a larger tail at MAX_LAG / 2 may have no exponential moment


class NestedDecomposition[Neuron: Hashable](Decomposition[Neuron]):
    """The neighbourhood of level ℓ holds the last ℓ steps of the neurons J_i(ℓ).

    Its weight is β(ℓ−1) − β(ℓ), where β(ℓ) = 1 − α(ℓ) is the most that p_i can still vary once
    those sites are known. To decompose a model of your own, define `oscillations` and `extremes`,
    and `sources` if there are several neurons.
    """

    def sources(self, neuron: Neuron, level: int) -> Sequence[Neuron]:
        """J_i(ℓ) for the given `neuron` and `level`. It must grow with ℓ."""
        return (neuron,)

    @abstractmethod
    def oscillations(self, neuron: Neuron, levels: np.ndarray) -> np.ndarray:
        """An array of β at each of `levels`, or of any upper bound that tends to 0."""

    @abstractmethod
    def extremes(self, neuron: Neuron, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest p_i given the sites of level k, for each k from 0 to ℓ.

        ``x[lag - 1, source]`` holds the values of level ℓ, in the order of `sources`.
        """

    @cached_property
    def _cached_levels(self) -> Callable[[Neuron], tuple[np.ndarray, np.ndarray]]:
        return cache(self._tabulate_levels)

    def _tabulate_levels(self, neuron: Neuron) -> tuple[np.ndarray, np.ndarray]:
        """Return β and the size of the neighbourhood at each of `LEVELS`."""
        beta = validate_floats("oscillations", self.oscillations(neuron, LEVELS), 0)
        if beta.shape != LEVELS.shape:
            raise ValueError(f"oscillations must give one β for each level; got shape {beta.shape}")
        beta = np.minimum.accumulate(np.minimum(beta, 1))
        if MAX_LAG * beta[-2] > 1e-3:
            raise ValueError(
                f"the memory decays too slowly: β({LEVELS[-2]:,}) is still {beta[-2]:.3g}, "
                f"and m̄ ≥ {beta[:-1] @ np.diff(LEVELS):.4g}"
            )
        beta[-1] = 0
        return beta, LEVELS * [len(self.sources(neuron, level)) for level in LEVELS.tolist()]

    def _compute_phis(self, theta: float) -> Iterable[float]:
        for beta, sizes in map(self._cached_levels, self.neurons):
            phi = tilt_weights(-np.diff(beta, prepend=1) * sizes, LEVELS, theta).sum()
            yield math.inf if theta and beta[-2] > NEGLIGIBLE_TAIL else phi

    def terms(self, neuron: Neuron) -> Iterator[Term]:
        neuron = self._validate_neuron(neuron)
        betas = self._cached_levels(neuron)[0].tolist()
        for level, previous, beta in zip(LEVELS.tolist(), [1.0, *betas], betas):
            if previous > beta:
                sources = self.sources(neuron, level)
                sites = [(j, -lag) for lag in range(1, level + 1) for j in sources]
                p = partial(self._evaluate_term, neuron, (level, len(sources)), previous, beta)
                yield Term(previous - beta, sites, lru_cache(256)(p))

    def _evaluate_term(
        self, neuron: Neuron, shape: tuple[int, int], previous: float, beta: float, x: Sequence[int]
    ) -> float:
        """Return p^ℓ(x), where `previous` is β(ℓ−1), `beta` is β(ℓ) and `shape` is (ℓ, |J_i(ℓ)|).

        Each level k appends two intervals to a partition of [0, 1): its increment of the least
        probability of a 1, then that of a 0. p^ℓ is the fraction of [α(ℓ−1), α(ℓ)) labelled 1.
        """
        level = shape[0]
        bounds = self.extremes(neuron, np.array(x, np.intp).reshape(shape))
        if (extremes := validate_floats("extremes", bounds)).shape != (2, level + 1):
            expected = f"two arrays of {level + 1}"
            raise ValueError(f"extremes must give {expected}; got {format_value(extremes)}")
        low, high = extremes
        if high[-1] - low[-1] > beta + 1e-7:
            raise ValueError(
                f"oscillations gives β({level}) = {beta:.6g} for neuron {neuron}, but the "
                f"extremes differ by {high[-1] - low[-1]:.6g}; raise it, or lipschitz="
            )
        # The length labelled 1 in [0, 1 − b), for b = β(ℓ−1) and b = β(ℓ).
        lengths = [np.minimum(low, np.append([1], high[:-1]) - b).max() for b in (previous, beta)]
        return float(min(max(lengths[1] - lengths[0], 0) / (previous - beta), 1))


@dataclass(frozen=True, eq=False)
class ChainDecomposition(NestedDecomposition[int]):
    """The decomposition (5.2) of a binary `chain`, a `chains.VLMC` or a `chains.Renewal`.

    The chain is neuron 0, and the second symbol of its alphabet is a spike.

    >>> markov = ChainDecomposition(VLMC({"0": [0.75, 0.25], "1": [0.5, 0.5]}))
    >>> markov.sparsity, markov.rebuild("01")
    (0.25, 0.5)
    """

    chain: VLMC | Renewal

    def __post_init__(self) -> None:
        if not isinstance(chain := self.chain, VLMC | Renewal):
            raise TypeError(f"chain must be a VLMC or a Renewal; got {format_value(chain)}")
        if isinstance(chain, VLMC) and len(chain.alphabet) != 2:
            raise ValueError(f"chain must have two symbols; got {format_value(chain.alphabet)}")

    def rebuild(self, past: Past, neuron: Hashable = 0) -> float:
        """As for any decomposition, but a string is read in the chain's own alphabet."""
        if isinstance(past, str) and past and isinstance(self.chain, VLMC):
            past = as_symbols(past, self.chain.alphabet, "past").codes
        return super().rebuild(past, neuron)

    @cached_property
    def _hazards(self) -> np.ndarray:
        """For a renewal process, the rows q_k, inf q and sup q from k onwards.

        q is read until it is constant and a longer run of zeros has negligible probability.
        """
        assert isinstance(self.chain, Renewal)
        for size in 2 ** np.arange(8, 17):
            q = self.chain.hazards(0, int(size))
            if not np.ptp(q[size // 2 :]) and np.prod(1 - q) < 1e-18 and callable(self.chain.q):
                break
        q = np.pad(q, (0, MAX_LAG + 1 - len(q)), "edge")
        return np.array([q, *(f.accumulate(q[::-1])[::-1] for f in (np.minimum, np.maximum))])

    @cached_property
    def _ranges(self) -> dict[tuple[int, ...], tuple[float, float]]:
        """For a tree, the extremes below each node and each missing child, latest symbol first.

        A missing child without a fallback is an impossible past, so it may take any probability.
        """
        assert isinstance(self.chain, VLMC)
        encode = lambda word: tuple(map(self.chain.alphabet.index, word))[::-1]
        ranges = {encode(word): (p[1], p[1]) for word, p in self.chain.transitions.items()}
        fallback = {encode(word): (p[1], p[1]) for word, p in self.chain.fallback.items()}
        for node in sorted(map(encode, self.chain.tree.inner_nodes), key=len, reverse=True):
            children = [(*node, 0), (*node, 1)]
            minimum = min(ranges[child][0] for child in children if child in ranges)
            default = fallback.get(node, (minimum, minimum))
            lows, highs = zip(*(ranges.setdefault(child, default) for child in children))
            ranges[node] = min(lows), max(highs)
        return ranges

    def oscillations(self, neuron: int, levels: np.ndarray) -> np.ndarray:
        if isinstance(self.chain, Renewal):
            return (self._hazards[2] - self._hazards[1])[levels]
        beta = np.zeros(self.chain.tree.height + 1)
        for node, (low, high) in self._ranges.items():
            beta[len(node)] = max(beta[len(node)], high - low)
        return beta.take(levels, mode="clip")

    def extremes(self, neuron: int, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(self.chain, Renewal):
            q, low, high = self._hazards[:, : len(x) + 1].copy()
            age = np.append(x, [1]).argmax()
            low[age + 1 :] = high[age + 1 :] = q[age]
            return low, high
        word = tuple(x.ravel().tolist())
        ranges = [self._ranges[()]]
        for length in range(1, len(word) + 1):
            ranges.append(self._ranges.get(word[:length], ranges[-1]))
        return tuple(np.transpose(ranges))
