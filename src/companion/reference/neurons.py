"""Chapter 4: the GL neuron model, and the estimation of its interaction graph.

A raster is an array [time, neuron] of zeros and ones, and `trials` is a list of
rasters. Weights and sensitivities are [source, target].
"""

import itertools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

__all__ = [
    "compute_potential",
    "simulate_network",
    "simulate_geometric",
    "count_local_pasts",
    "compute_sensitivities",
    "prune_sources",
    "estimate_graph",
]

type Function = Callable[[float], float]
type LocalPast = tuple[
    str, ...
]  # one string of 0s and 1s for each source, oldest bin first


def compute_potential(
    spikes: np.ndarray, target: int, weights: np.ndarray, pulses: Sequence[Function]
) -> float:
    """The membrane potential of `target` after the last bin of `spikes`, as in (4.3).

    `pulses[j]` is g_j. The sum runs backwards in time and stops at the target's last
    spike (4.1).
    """
    potential = 0.0
    for lag, fired in enumerate(reversed(spikes)):
        if fired[target]:
            break
        for source in np.flatnonzero(fired).tolist():
            potential += weights[source, target] * pulses[source](lag)
    return potential


def simulate_network(
    weights: np.ndarray,
    pulses: Sequence[Function],
    rates: Sequence[Function],
    uniforms: np.ndarray,
) -> np.ndarray:
    """A raster of the GL model (4.2) and (4.3), starting from potentials of 0.

    `rates[i]` is φ_i. Neuron i fires in bin t if `uniforms[t, i]` is below φ_i of
    its potential.
    """
    spikes = np.zeros(uniforms.shape, dtype=bool)
    for t in range(len(uniforms)):
        for i, rate in enumerate(rates):
            potential = compute_potential(spikes[:t], i, weights, pulses)
            spikes[t, i] = uniforms[t, i] < rate(potential)
    return spikes


def simulate_geometric(
    weights: np.ndarray, leak: float, baseline: float, uniforms: np.ndarray
) -> np.ndarray:
    """The GL model with g(t) = leak^t and φ(u) = u + baseline (section 4.3).

    The potentials are then a Markov chain (Exercise 4.3), so no other state is needed.
    """
    spikes = np.zeros(uniforms.shape, dtype=bool)
    potentials = np.zeros(len(weights))
    for t in range(len(uniforms)):
        spikes[t] = uniforms[t] < potentials + baseline
        potentials = leak * potentials + spikes[t] @ weights
        potentials[spikes[t]] = 0
    return spikes


def count_local_pasts(
    trials: Sequence[np.ndarray], target: int, sources: Sequence[int]
) -> dict[LocalPast, list[int]]:
    """The counts of (4.5), as {w: [N(w, 0), N(w, 1)]}.

    A local past w holds the bins of each of `sources` since the last spike of `target`.
    """
    counts: dict[LocalPast, list[int]] = {}
    for trial in trials:
        trains = ["".join(np.where(train, "1", "0")) for train in trial.T]
        last_spike = None
        for t, outcome in enumerate(trains[target]):
            if last_spike is not None and t > last_spike + 1:
                past = tuple(trains[j][last_spike + 1 : t] for j in sources)
                counts.setdefault(past, [0, 0])[int(outcome)] += 1
            if outcome == "1":
                last_spike = t
    return counts


def compute_sensitivities(
    trials: Sequence[np.ndarray], target: int, sources: Sequence[int], xi: float
) -> dict[int, float]:
    """The sensitivities of Definition 4.2, as {source: Δ}.

    A source is inconclusive, and omitted, if no two frequent pasts differ in it alone.
    """
    n = sum(len(trial) for trial in trials)
    cutoff = n ** (0.5 + xi) - 1e-9  # (4.6), with a tolerance for rounding
    counts = count_local_pasts(trials, target, sources)
    # Exact fractions: in floats, 0.4 - 0.35 would exceed a threshold of 0.05.
    p_hat = {w: Fraction(N[1], sum(N)) for w, N in counts.items() if sum(N) >= cutoff}
    sensitivities: dict[int, float] = {}
    for w, v in itertools.combinations(p_hat, 2):
        differing = [j for j, w_j, v_j in zip(sources, w, v) if w_j != v_j]
        if len(w[0]) == len(v[0]) and len(differing) == 1:
            source = differing[0]
            gap = float(abs(p_hat[w] - p_hat[v]))
            sensitivities[source] = max(gap, sensitivities.get(source, 0.0))
    return sensitivities


def prune_sources(
    trials: Sequence[np.ndarray],
    target: int,
    sources: Sequence[int],
    xi: float,
    epsilon: float,
) -> dict[int, float]:
    """The sensitivities after the pruning of section 4.3.2, as {source: Δ}.

    A pruned source keeps the Δ that it had when it was removed.
    """
    remaining = list(sources)
    pruned: dict[int, float] = {}
    while True:
        sensitivities = compute_sensitivities(trials, target, remaining, xi)
        absent = [j for j in sensitivities if sensitivities[j] <= epsilon]
        inconclusive = [j for j in remaining if j not in sensitivities]
        if not absent or not inconclusive:
            return pruned | sensitivities
        source = min(absent)
        pruned[source] = sensitivities[source]
        remaining.remove(source)


def estimate_graph(
    trials: Sequence[np.ndarray], epsilon: float, xi: float, prune: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The estimator (4.7) for every target, as two arrays [source, target].

    The first is true where Δ > `epsilon`. The second is Δ, and NaN where inconclusive.
    """
    neuron_count = trials[0].shape[1]
    matrix = np.full((neuron_count, neuron_count), math.nan)
    for target in range(neuron_count):
        sources = [j for j in range(neuron_count) if j != target]
        if prune:
            sensitivities = prune_sources(trials, target, sources, xi, epsilon)
        else:
            sensitivities = compute_sensitivities(trials, target, sources, xi)
        for source, sensitivity in sensitivities.items():
            matrix[source, target] = sensitivity
    return matrix > epsilon, matrix
