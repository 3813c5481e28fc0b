"""The error bounds of chapter 2. They are not clipped: a value of 1 or more is vacuous."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from companion._validation import (
    check_size_limit,
    format_value,
    validate_choice,
    validate_floats,
    validate_integer,
    validate_number,
)
from companion.chains.automaton import Automaton
from companion.chains.counts import MAX_TABLE_SIZE
from companion.chains.models import VLMC, minimal_tree

E = math.e
PREFACTOR = E ** (1 / E)


def memory_coefficients(chain: VLMC, terms: int) -> np.ndarray:
    """The array α_1, ..., α_terms of Assumption 2.7: how far a past can move the law of X_k."""
    distances = _iterate_distances(chain, 1)
    return np.array([next(distances) for _ in range(validate_integer("terms", terms, 0, 10**6))])


def _get_automaton(chain: VLMC) -> Automaton:
    if not isinstance(chain, VLMC):
        raise TypeError(f"chain must be a VLMC, such as a fit's .model; got {format_value(chain)}")
    return chain.automaton


def _compute_word_probabilities(automaton: Automaton, length: int) -> np.ndarray:
    """Return [state, word]: P(word comes next | state) / ℓ(word), for words up to `length`."""
    state_count, alphabet_size = automaton.laws.shape
    probabilities = np.ones((state_count, 1))
    end_states = np.arange(state_count)[:, None]
    columns = []
    for word_length in range(1, length + 1):
        size = end_states.size * alphabet_size**2
        check_size_limit("the table of words", size, MAX_TABLE_SIZE, "use shorter words")
        probabilities = probabilities[:, :, None] * automaton.laws[end_states]
        end_states = automaton.successors[end_states].reshape(state_count, -1)
        columns.append(probabilities.reshape(state_count, -1) / word_length)
        # If a word determines the state, no extension of it depends more on the past than it does.
        is_extended = np.ptp(end_states, axis=0) > 0
        probabilities = probabilities.reshape(state_count, -1)[:, is_extended]
        end_states = end_states[:, is_extended]
    return np.hstack(columns)


def _iterate_distances(chain: VLMC, length: int) -> Iterator[float]:
    """Yield α_1, α_2, ... for words up to `length`."""
    automaton = _get_automaton(chain)
    states = np.arange(len(automaton.words))
    for _ in range(chain.tree.height):  # Keep the states that an infinite past can end in.
        states = np.unique(automaton.successors[states])
    states = states[automaton.is_safe[states]]
    law = chain.stationary_law()
    deviations = _compute_word_probabilities(automaton, length)
    while True:
        deviations -= law @ deviations  # Centre at every step, since rounding errors do not decay.
        yield float(np.abs(deviations[states]).max())
        deviations = np.einsum("sa,sab->sb", automaton.laws, deviations[automaton.successors])


def loss_of_memory(chain: VLMC, length: int = 1) -> float:
    """α = 1 + Σ α_k of (2.8); infinite for a periodic `chain`, or one with several closed classes.

    With a larger `length`, α_k is the most that a past can shift the probability of a word v up to
    that length, divided by ℓ(v). The bounds at depth d need ``length=d + 1``, unless the order
    is 1.

    >>> round(loss_of_memory(VLMC({"0": [0.75, 0.25], "1": [0.25, 0.75]})), 6)
    1.5
    """
    import networkx as nx

    automaton = _get_automaton(chain)
    length = validate_integer("length", length, 1, 10**4)
    states, *other_classes = automaton.closed_classes
    edges = [(s, t) for s in states for t in automaton.successors[s][automaton.laws[s] > 0]]
    if other_classes or not nx.is_aperiodic(nx.DiGraph(edges)):
        return math.inf
    total = previous = 1.0
    ratio = 0.0
    stable_count = 0  # Consecutive terms with the same ratio to their predecessor.
    for _, term in zip(range(10**6), _iterate_distances(chain, length)):
        if term < 1e-15:
            return total
        stable_count = stable_count + 1 if abs(term / previous - ratio) < 1e-7 * (1 - ratio) else 0
        total += term
        ratio = term / previous
        previous = term
        if stable_count > 50 + 2 * chain.tree.height and ratio < 1:  # The tail is geometric.
            return total + term * ratio / (1 - ratio)
    raise ValueError(f"loss_of_memory did not converge in 1,000,000 terms ({length=}, {term=:.2g})")


def _count_blocks(n: int, depth: int) -> float:
    """Return (n − d) / (d + 1), after validating `n` and `depth`."""
    depth = validate_integer("depth", depth)
    return (validate_integer("n", n, depth + 1, 10**18) - depth) / (depth + 1)


def _validate_alpha(alpha: float) -> float:
    return math.inf if alpha == math.inf else validate_number("alpha", alpha, 1)


def count_bound(t: ArrayLike, *, n: int, depth: int, alpha: float) -> np.ndarray:
    """Theorem 2.8: a bound on P(|N(w, a) − (n − d) p(wa)| > t), with the shape of `t`.

    `n` is the sample size and `depth` is d.
    Here and in `transition_bound`, take `alpha` from ``loss_of_memory(chain, depth + 1)``. The α
    of single symbols is enough for a chain of order 1, but can give a false bound for others.

    >>> round(float(count_bound(1000, n=10_000, depth=3, alpha=2)), 3)
    0.457
    """
    scale = 4 * E * _validate_alpha(alpha) * _count_blocks(n, depth) * (depth + 1) ** 2
    return PREFACTOR * np.exp(-(validate_floats("t", t, 0) ** 2) / scale)


def transition_bound(
    t: ArrayLike, *, n: int, depth: int, alpha: float, word_probability: float, alphabet_size: int
) -> np.ndarray:
    """Corollary 2.9: a bound on P(|p̂(a|w) − p(a|w)| > t), where p(w) is `word_probability`."""
    size = validate_integer("alphabet_size", alphabet_size, 1)
    probability = validate_number("word_probability", word_probability, 0, 1, "(]")
    deviation = validate_floats("t", t, 0) * probability
    exponent = _count_blocks(n, depth) * deviation**2 / (16 * E * _validate_alpha(alpha) * size**2)
    return PREFACTOR * (size + 1) * np.exp(-exponent)


def martingale_bound(t: ArrayLike, *, n: int, alphabet_size: int) -> np.ndarray:
    """Theorem 2.10: for t > 1, a bound on P(N(w) max_a |p̂(a|w) − p(a|w)|² > t)."""
    t = validate_floats("t", t, 1)
    n = validate_integer("n", n, 2)
    size = validate_integer("alphabet_size", alphabet_size, 1)
    return E * size * math.log(n) * t * np.exp(-t)


@dataclass(frozen=True)
class ConsistencyBound:
    """The two terms of (2.16) or (2.25), and the constants of the process that enter them.

    `applies` says whether n is past the n₀ that the proof needs.
    """

    underestimation: float
    overestimation: float
    applies: bool
    epsilon: float
    q_min: float
    p_min: float
    alpha: float

    @property
    def total(self) -> float:
        """The sum of the two terms, which is the bound."""
        return self.underestimation + self.overestimation


def consistency_bound(
    chain: VLMC,
    *,
    n: int,
    depth: int,
    penalty: float,
    level: int | None = None,
    method: str = "bic",
) -> ConsistencyBound:
    """A bound on P(τ̂|K ≠ τ*|K), with K = `level` (by default `depth`).

    ``method="context"`` is Theorem 2.12, with `penalty` as the threshold δ; ``"bic"`` is
    Theorem 2.19. Each inner node s shorter than K is witnessed by the word us, at most `depth`
    long, whose law differs most; ε is the least of these differences and q_min the least p(us).
    α is that of words, ``loss_of_memory(chain, depth + 1)``.
    """
    is_context = validate_choice("method", method, ["context", "bic"]) == "context"
    block_count = _count_blocks(n, depth)
    penalty = validate_number("penalty", penalty, 0, ends="(]")
    level = depth if level is None else validate_integer("level", level, 0, depth)
    alpha = loss_of_memory(chain, depth + 1)
    tree = minimal_tree(chain)
    size = len(chain.alphabet)
    laws = {word: chain.conditional(word) for word in (*tree, *tree.inner_nodes)}
    witnesses = []
    for s in (s for s in tree.inner_nodes if len(s) < level):
        descendants = [w for w in laws if len(s) < len(w) <= depth and w[len(w) - len(s) :] == s]
        gaps = {w: np.abs(laws[w] - laws[w[1:] if is_context else s]).max() for w in descendants}
        masses = {w: chain.probability(w, stationary=True) for w in descendants}
        witnesses.append(max((round(gaps[w], 12), masses[w]) for w in descendants))
    epsilon, q_min = map(float, np.min(witnesses or [(1, 1)], axis=0))
    if not epsilon:
        raise ValueError(f"depth={depth} is too small to detect every split up to level={level}")
    p_min = float(min((laws[w][laws[w] > 0].min() for w in tree if len(w) <= level), default=1))
    decay = block_count * (epsilon * q_min / size) ** 2 / (256 * E * alpha)
    exponent = min(level * math.log(size) - decay, 700)
    underestimation = 3 * PREFACTOR * (size + 1) * math.exp(exponent) if witnesses else 0.0
    overestimation = E * p_min * penalty * math.log(n) * n**2 * math.exp(-p_min * penalty / size)
    total_penalty = penalty * (1 if is_context else size * depth)
    is_detectable = 16 * total_penalty < epsilon**2 * q_min * (n - depth)
    applies = (is_detectable or not witnesses) and p_min * penalty > size
    return ConsistencyBound(underestimation, overestimation, applies, epsilon, q_min, p_min, alpha)
