"""The bounds of sections 4.5 to 4.7. They are not clipped: a value of 1 or more is vacuous.

An argument typed `ArrayLike` may be an array, and the bound is then computed elementwise.
"""

import copy
import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from companion._numerics import bisect_predicate
from companion._validation import Seed, make_rng, validate_floats, validate_integer, validate_number
from companion.neurons.networks import GLNetwork
from companion.rasters import LabelsLike, get_neuron_index

PULSE_TERMS = 10_000


def martingale_bound(level: ArrayLike, *, n: int, length: int, seen: float = 1.0) -> np.ndarray:
    """Proposition 4.8: a bound on P(|N(w, 1) − p(1|w) N(w)| > `level`) for a past w of this
    `length` in `n` bins. `seen` is P(N(w) > 0), for which 1 is always safe."""
    terms = validate_integer("n", n, validate_integer("length", length, 1) + 2) - length + 1
    exponent = -2 * validate_floats("level", level, 0) ** 2 / terms
    return 2 * np.exp(exponent) * validate_number("seen", seen, 0, 1)


def transition_bound(
    n: ArrayLike, *, epsilon: ArrayLike, xi: float, seen: float = 1.0
) -> np.ndarray:
    """Proposition 4.9: a bound on the probability that a past w reaches the cutoff
    `n**(1/2 + xi)` and |p̂(1|w) − p(1|w)| > `epsilon`. `seen` is P(N(w) > 0)."""
    power = validate_floats("n", n, 3, 1e100) ** (2 * validate_number("xi", xi, 0, 0.5, "()"))
    exponent = -2 * validate_floats("epsilon", epsilon, 0) ** 2 * power
    return 2 * np.exp(exponent) * validate_number("seen", seen, 0, 1)


def false_link_bound(n: ArrayLike, *, epsilon: ArrayLike, xi: float) -> np.ndarray:
    """Theorem 4.4, item 1: a bound on the probability that a given absent link is declared
    connected, from `n` bins with the thresholds `epsilon` and `xi`.

    >>> f"{false_link_bound(10**6, epsilon=0.05, xi=0.001):.1e}"
    '3.9e+09'
    """
    one_past = transition_bound(n, epsilon=validate_floats("epsilon", epsilon, 0) / 2, xi=xi)
    return 2 * validate_floats("n", n) ** (1.5 - xi) * one_past


def rare_past_bound(n: ArrayLike, *, xi: float, p_star: float, observed: int) -> np.ndarray:
    """Lemma 4.11, with the constants of its proof: a bound on the probability that a given past of
    length 1 occurs fewer than `n**(1/2 + xi)` times, when `observed` neurons are recorded and all
    rates lie in [`p_star`, 1 − `p_star`]."""
    sizes = validate_floats("n", n, 3)
    p_star = validate_number("p_star", p_star, 0, 0.5, "(]")
    mean = (sizes - 1) // 2 * p_star ** (validate_integer("observed", observed, 1) + 1)
    shortfall = np.maximum(mean - sizes ** (0.5 + validate_number("xi", xi, 0, 0.5, "()")), 0)
    return np.exp(-(shortfall**2) / (4 * np.maximum(mean, 1)))


def missed_link_bound(
    n: ArrayLike, *, epsilon: float, xi: float, m: float, p_star: float, observed: int
) -> np.ndarray:
    """Theorem 4.4, item 2: a bound on the probability that a given true link is not declared
    connected, for `epsilon` < `m`. Its second term is twice `rare_past_bound`."""
    margin = validate_number("m", m, 0, 1, "(]") - validate_number("epsilon", epsilon, 0, m, "()")
    rare = rare_past_bound(n, xi=xi, p_star=p_star, observed=observed)
    return 2 * transition_bound(n, epsilon=margin / 2, xi=xi) + 2 * rare


@dataclass(frozen=True, eq=False)
class Constants:
    """The constants of Theorems 4.4 and 4.7, for one `target` and the `observed` neurons F.

    `interval` is K of (4.9), `m` the m of (4.22), infinite if no source is observed, and
    `hidden_weight` Σ(F) of (4.13). `p_star` and `gamma` are the rates' margin from 0 and 1 and
    their steepest slope. `rho` is the largest sum of a pulse and `chi` is (4.29). (4.12) holds for
    every α above `alpha0`.
    """

    network: GLNetwork = field(repr=False)
    target: Hashable
    observed: tuple[Hashable, ...]
    interval: tuple[float, float]
    m: float
    hidden_weight: float
    p_star: float
    gamma: float
    rho: float
    chi: float
    alpha0: float

    @np.errstate(over="ignore")
    def coupling_bound(self, n: ArrayLike) -> np.ndarray:
        """Proposition 4.13: a bound on the probability that the rasters of `couple` differ within
        `n` bins, which is the extra term of Theorem 4.7. If χ ≥ 1 it is (4.28), with the constant
        of the proof and the best α of a grid."""
        sizes = validate_floats("n", n, 1)
        drift = self.gamma * self.hidden_weight
        if self.chi < 1 or not drift:
            return sizes * (drift and drift * self.rho / (1 - self.chi))
        bound = np.full(sizes.shape, np.inf)
        sum_pulses = _make_pulse_sum(self.network)
        for alpha in self.alpha0 + np.geomspace(1e-4, 4, 60):
            norm = _compute_norm(self.network, sum_pulses(alpha), alpha, self.p_star, self.gamma)
            factor = drift * sum_pulses(alpha).max() / (-math.expm1(-alpha) * (1 - norm))
            bound = np.minimum(bound, factor * np.exp(alpha * sizes))
        return bound


def constants(network: GLNetwork, target: Hashable, observed: LabelsLike = None) -> Constants:
    """The `Constants` of `target`, when `observed` (by default all) are recorded. Slopes and
    extremes of the rates are read off a fine grid of potentials from −1,000 to 1,000.

    >>> round(constants(GLNetwork([[0, 0.3], [0, 0]]), target=1).m, 6)
    0.3
    """
    i, is_observed = _validate_neurons(network, target, observed)
    inputs = network.weights[:, i]
    jumps = (inputs * network.pulses(1)[0])[is_observed & (inputs != 0)]
    low = float(jumps[jumps < 0].sum())
    high = float(jumps[jumps > 0].sum())
    m = math.inf
    if len(jumps):
        _, slopes = _tabulate_rates(network, np.linspace(low, max(high, low + 1e-9), 2001))
        m = float(max(slopes[:, i].min(), 0) * np.abs(jumps).min())
    p_star = 0.5
    gamma = 0.0
    for grid in np.array_split(np.sinh(np.linspace(-10, 10, 20_001)) / 11, 20):
        try:
            rates, slopes = _tabulate_rates(network, grid)
        except ValueError as error:
            if isinstance(error.__cause__, OverflowError):  # math.exp at a large |potential|
                continue
            raise
        p_star = min(p_star, float(rates.min()), float(1 - rates.max()))
        gamma = max(gamma, float(np.abs(slopes).max()))
    sum_pulses = _make_pulse_sum(network)
    compute_norm = lambda alpha: _compute_norm(network, sum_pulses(alpha), alpha, p_star, gamma)
    chi = compute_norm(0)
    _, alpha0 = bisect_predicate(lambda alpha: compute_norm(alpha) >= 1, 0.0 if chi < 1 else 512.0)
    names = tuple(network.labels[j] for j in np.flatnonzero(is_observed))
    sigma = float(np.abs(inputs[~is_observed]).sum())
    rho = float(sum_pulses(0).max())
    return Constants(network, target, names, (low, high), m, sigma, p_star, gamma, rho, chi, alpha0)


def couple(
    network: GLNetwork, target: Hashable, observed: LabelsLike, n: int, *, rng: Seed = None
) -> tuple[np.ndarray, np.ndarray]:
    """The coupling of Proposition 4.13: two rasters from the same uniforms. In the second,
    the weights into `target` from neurons that are not `observed` are zero. Each has `n` bins."""
    i, is_observed = _validate_neurons(network, target, observed)
    rng = make_rng(rng)
    weights = network.weights.copy()
    weights[~is_observed, i] = 0
    original = network.simulate(n, rng=copy.deepcopy(rng))
    return original, replace(network, weights=weights).simulate(n, rng=rng)


def _validate_neurons(
    network: GLNetwork, target: Hashable, observed: LabelsLike
) -> tuple[int, np.ndarray]:
    """The index of `target`, and a bool array [neuron] that is true for the `observed` neurons."""
    if not isinstance(network, GLNetwork):
        raise TypeError(f"network must be a GLNetwork; got {type(network).__name__}")
    if not isinstance(observed, Iterable | None):
        raise TypeError(f"observed must be a list of neurons; got {observed!r}")
    names = network.labels if observed is None else tuple(observed)
    get_neuron_index("target", target, names)
    indices = [get_neuron_index("observed", name, network.labels) for name in names]
    return network.labels.index(target), np.isin(np.arange(network.size), indices)


def _tabulate_rates(network: GLNetwork, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """φ [potential, neuron] on `grid`, and its slopes between consecutive potentials."""
    rates = network.probabilities(np.tile(grid[:, None], network.size))
    return rates, np.diff(rates, axis=0) / np.diff(grid)[:, None]


def _make_pulse_sum(network: GLNetwork) -> Callable[[float], np.ndarray]:
    """α ↦ Σ exp(−α t) g(t − 1) over t ≥ 1, for each source: a spike first acts one bin later.

    The tail after `PULSE_TERMS` is extrapolated from the last two octaves, as for a power of t.
    """
    if (leak := network.leak) is not None:
        return np.errstate(divide="ignore")(lambda alpha: 1 / (math.exp(alpha) - leak))
    pulses = network.pulses(PULSE_TERMS)
    lags = np.arange(1, len(pulses) + 1)
    early, late = (pulses[PULSE_TERMS // (2 * k) : PULSE_TERMS // k].sum(axis=0) for k in (2, 1))
    diverges = late > 0.99 * early
    has_tail = ~diverges & (late > 0)
    pulses[-1] += np.divide(late**2, early - late, out=np.zeros_like(late), where=has_tail)
    return lambda alpha: np.where(diverges & (alpha == 0), np.inf, np.exp(-alpha * lags) @ pulses)


def _compute_norm(
    network: GLNetwork, pulse_sums: np.ndarray, alpha: float, p_star: float, gamma: float
) -> float:
    """The norm of Λ(α) in (4.12), given each source's discounted `pulse_sums`."""
    effects = np.abs(network.weights) * np.where(network.weights != 0, pulse_sums[:, None], 0)
    return (1 - p_star) * math.exp(-alpha) + (gamma and gamma * float(effects.sum(axis=0).max()))
