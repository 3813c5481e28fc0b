"""Sections 5.1 and 5.2: Hawkes processes, decompositions and perfect simulation.

A past is an array [time, neuron] of zeros and ones, oldest row first and preceded by
silence. A site is a pair (neuron, time). A decomposition (Assumption 5.4) gives each
neuron a list of terms (λ(S), S, p^S): a weight, a list of sites at negative times, and
a function of their values. For example, ``(0.4, [(0, -2)], lambda x: x[0])`` copies,
with probability 0.4, the value that neuron 0 had two steps earlier.

Uniforms lie in [0, 1), so they are compared with < where the textbook has ≤.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

import numpy as np

__all__ = [
    "compute_hawkes_probability",
    "simulate_hawkes",
    "decompose_hawkes",
    "compute_phi",
    "choose_term",
    "build_genealogy",
    "simulate_perfectly",
]

type Site = tuple[Hashable, int]
type Term = tuple[float, Sequence[Site], Callable[[tuple[int, ...]], float]]
type GetTerms = Callable[[Hashable], Iterable[Term]]  # from a neuron to its terms
type Uniforms = Mapping[Site, Sequence[float]]  # from a site to its (U¹, U²)


def compute_hawkes_probability(
    baseline: np.ndarray, kernel: np.ndarray, past: np.ndarray, i: int
) -> float:
    """Return p_i(x) of (5.3).

    `baseline[i]` is ν_i, and `kernel[j, i, lag - 1]` is h_{j→i}(lag).
    """
    rate = baseline[i]
    for j in range(len(kernel)):
        for lag in range(1, min(kernel.shape[2], len(past)) + 1):
            rate += kernel[j, i, lag - 1] * past[-lag, j]
    return min(max(rate, 0), 1)


def simulate_hawkes(
    baseline: np.ndarray, kernel: np.ndarray, past: np.ndarray, uniforms: np.ndarray
) -> np.ndarray:
    """Return the spikes [time, neuron] after `past`, by forward simulation of (5.3).

    Neuron i spikes at time t if `uniforms[t, i]` is below p_i of everything before t.
    """
    spikes = np.vstack([past, np.zeros(uniforms.shape)]).astype(bool)
    for t, row in enumerate(uniforms, start=len(past)):
        for i, uniform in enumerate(row):
            spikes[t, i] = uniform < compute_hawkes_probability(
                baseline, kernel, spikes[:t], i
            )
    return spikes[len(past) :]


def decompose_hawkes(baseline: np.ndarray, kernel: np.ndarray, i: int) -> list[Term]:
    """Return the terms (5.5) of neuron i, the empty set first. (5.4) must hold."""
    h = kernel[:, i]  # [source, lag - 1]
    empty_weight = 1 - np.abs(h).sum()  # λ(∅)
    min_probability = baseline[i] + h[h < 0].sum()  # ν_i − Σ_i^−
    empty_probability = min_probability / empty_weight if empty_weight > 0 else 0.0
    terms: list[Term] = [(empty_weight, [], lambda x: empty_probability)]
    for j in range(len(h)):
        for lag, effect in enumerate(h[j], start=1):
            if effect > 0:  # excitation copies the site
                terms.append((effect, [(j, -lag)], lambda x: x[0]))
            elif effect < 0:  # inhibition negates it
                terms.append((-effect, [(j, -lag)], lambda x: 1 - x[0]))
    return terms


def compute_phi(terms: Iterable[Term], theta: float) -> float:
    """Return Σ_S |S| exp(θ T(S)) λ(S) over one neuron's finitely many terms.

    Its supremum over the neurons is φ(θ) of (5.17). At θ = 0 that is m̄ of (5.12).
    """
    phi = 0.0
    for weight, sites, _ in terms:
        max_lag = max((-time for _, time in sites), default=0)  # T(S)
        phi += len(sites) * math.exp(theta * max_lag) * weight
    return phi


def choose_term(terms: Iterable[Term], uniform: float) -> Term:
    """Return the first term whose cumulative weight exceeds `uniform` (Step 1)."""
    cumulative_weight = 0.0
    for term in terms:
        weight, _, _ = term
        cumulative_weight += weight
        if uniform < cumulative_weight:
            break
    return term  # the last term, if rounding left the total weight below `uniform`


def build_genealogy(
    sites: Iterable[Site], get_terms: GetTerms, uniforms: Uniforms
) -> dict[Site, list[Site]]:
    """Return the parents of `sites` and of all their ancestors: backward Steps 1–2.

    The parents of (i, t) are its neighbourhood K_{i,t}. `get_terms(i)` lists the terms
    of neuron i. `uniforms[site]` is the pair (U¹, U²), the same at every reading: pass,
    for example, ``defaultdict(lambda: rng.random(2))``. The loop ends almost surely
    under Assumption 5.11.
    """
    parents: dict[Site, list[Site]] = {}
    generation = list(sites)
    while generation:
        next_generation = []
        for i, t in generation:
            if (i, t) not in parents:
                _, neighbourhood, _ = choose_term(get_terms(i), uniforms[i, t][0])
                parents[i, t] = [(j, t + s) for j, s in neighbourhood]
                next_generation += parents[i, t]
        generation = next_generation
    return parents


def simulate_perfectly(
    sites: Iterable[Site], get_terms: GetTerms, uniforms: Uniforms
) -> dict[Site, int]:
    """Return stationary values of `sites` and their ancestors, by (5.14) to (5.16).

    The forward Steps 3 and 4 go by increasing time, so that parents come first. The
    printed order, by generation, can reach a site before one of its parents.
    """
    parents = build_genealogy(sites, get_terms, uniforms)
    values: dict[Site, int] = {}
    for i, t in sorted(parents, key=lambda site: site[1]):
        term_uniform, value_uniform = uniforms[i, t]
        _, _, probability = choose_term(get_terms(i), term_uniform)
        parent_values = tuple(values[parent] for parent in parents[i, t])
        values[i, t] = int(value_uniform < probability(parent_values))
    return values
