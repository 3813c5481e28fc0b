"""Two decompositions of the GL network of chapter 4 (Example 5.10).

Chapter 5 counts lags from 1, so its g(lag) is row ``lag - 1`` of `GLNetwork.pulses`.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from companion._numerics import ArrayPair
from companion._validation import check_size_limit, format_value, validate_integer, validate_number
from companion.neurons import GLNetwork
from companion.spacetime.sampling.decompositions import Decomposition
from companion.spacetime.sampling.nested import MAX_LAG, NEGLIGIBLE_TAIL, NestedDecomposition
from companion.spacetime.sampling.terms import Term, make_empty_term, tilt_weights

MAX_ENUMERATED_SITES = 12
MAX_PULSES = 2 * 10**7


@dataclass(frozen=True, eq=False)
class _NetworkDecomposition(Decomposition[int]):
    """The pulses of `network`, tabulated until they vanish, and 0 for a neuron with no target.

    `_pulses` is [lag - 1, source], and row k of `_tails` is the sum of the pulses past lag k.
    `_decay` [source] is a pulse's ratio from lag to lag: 1 for a heavy tail, 0 for a finite one.
    """

    network: GLNetwork
    _pulses: np.ndarray = field(init=False, repr=False)
    _tails: np.ndarray = field(init=False, repr=False)
    _decay: np.ndarray = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(network := self.network, GLNetwork):
            raise TypeError(f"network must be a GLNetwork; got {format_value(network)}")
        has_target = network.weights.any(axis=1)
        if network.pulse is None:  # tabulate until leak ** lag underflows
            leak = network.leak * has_target
            lag_count = math.ceil(-700 / math.log(np.clip(leak.max(), 1e-300, 1 - 1e-9)))
        else:
            definitions = network.pulse if isinstance(network.pulse, tuple) else [network.pulse]
            lag_count = max(MAX_LAG if callable(g) else len(g) for g in definitions)
            if lag_count > MAX_LAG:
                raise ValueError(f"a pulse may list {MAX_LAG:,} values at most; got {lag_count:,}")
        pulses = network.pulses(min(lag_count, MAX_LAG))
        tail_maxima = pulses[MAX_LAG // 2 :].max(axis=0, initial=0) * has_target
        if MAX_LAG**2 * (tail_maxima @ np.abs(network.weights)).max() > 1e-2:
            raise ValueError(
                f"a pulse is still {tail_maxima.max():.3g} past the lag {MAX_LAG // 2:,}, so m̄ is "
                "infinite or cannot be computed; use pulses that decay faster"
            )
        lag_count = 1 + int(np.flatnonzero(pulses.any(axis=1)).max(initial=0))
        check_size_limit("lags × neurons", lag_count * network.size, MAX_PULSES, "shorten pulses")
        pulses = pulses[:lag_count] * has_target
        tails = np.cumsum(np.pad(pulses, [(0, 1), (0, 0)])[::-1], axis=0)[::-1]
        decay = leak if network.pulse is None else tail_maxima > NEGLIGIBLE_TAIL
        vars(self).update(neurons=range(network.size), _pulses=pulses, _tails=tails, _decay=decay)

    def _find_divergent_neurons(self, theta: float) -> np.ndarray:
        """Return, for each neuron, whether exp(θ × lag) outgrows the decay of one of its inputs."""
        is_divergent = (tilt_weights(self._decay, [1], theta) >= 1) & (theta > 0)
        return self.network.weights[is_divergent].any(axis=0)


class LinearGL(_NetworkDecomposition):
    """The decomposition (5.8) of a `neurons.GLNetwork` with the linear rate φ(u) = ν + u.

    Neuron i reads one earlier site (j, s), and its own sites since then, to see whether it has been
    reset. It needs (5.7), which says that the rate is never clipped.

    >>> LinearGL(GLNetwork([[0, 0.1], [0, 0]], leak=0.5, baseline=0.2)).table(1, rows=3)
         neighbourhood S  size  weight λ(S)
                       ∅     0          0.8
           (0,-1) (1,-1)     2          0.1
    (0,-2) (1,-1) (1,-2)     3         0.05
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network.rate is not None:
            raise ValueError("network must have a baseline and no rate=; use NonlinearGL for that")

    def terms(self, neuron: int) -> Iterator[Term]:
        neuron = self._validate_neuron(neuron)
        effects = self.network.weights[:, neuron] * self._tails[0]
        assert self.network.baseline is not None
        yield make_empty_term(self.network.baseline[neuron], effects, neuron, "(5.7)")
        excite = lambda x: x[0] * (1 not in x[1:])
        inhibit = lambda x: 1 - excite(x)
        own_sites: list[tuple[int, int]] = []
        for lag, pulses in enumerate(self._pulses, 1):
            own_sites.append((neuron, -lag))
            h = self.network.weights[:, neuron] * pulses
            for j in np.flatnonzero(h).tolist():
                yield Term(abs(h.item(j)), ((j, -lag), *own_sites), excite if h[j] > 0 else inhibit)

    def _compute_phis(self, theta: float) -> Iterable[float]:
        lags = np.arange(1, len(self._pulses) + 1)[:, None]
        source_sums = tilt_weights((lags + 1) * self._pulses, lags, theta).sum(axis=0)
        phi = np.minimum(source_sums, 1e300) @ np.abs(self.network.weights)
        return np.where(self._find_divergent_neurons(theta) | (phi > 1e200), math.inf, phi)


@dataclass(frozen=True, eq=False)
class NonlinearGL(_NetworkDecomposition, NestedDecomposition[int]):
    """The decomposition (5.10) of a `neurons.GLNetwork` with any non-decreasing Lipschitz rate.

    J_i(1) is i alone, and each level adds `growth` of its inputs, the strongest first. The weights
    are exact while a level holds at most 12 input sites. Beyond that they follow (5.19), with the
    constant `lipschitz`, by default the steepest slope on a fine grid of the possible potentials.

    >>> from companion.neurons import Sigmoid
    >>> network = GLNetwork([[0, 0.1], [0, 0]], leak=0.25, rate=Sigmoid())
    >>> round(NonlinearGL(network).rebuild([[1, 0]], 1), 6), round(float(Sigmoid()(0.1)), 6)
    (0.598386, 0.598386)
    """

    growth: int = 1
    lipschitz: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["growth"] = validate_integer("growth", self.growth, 1, 10**4)
        if self.lipschitz is not None:
            validate_number("lipschitz", self.lipschitz, 0)

    @cached_property
    def _inputs(self) -> list[np.ndarray]:
        """The presynaptic neurons of each neuron, the strongest first."""
        strengths = np.abs(self.network.weights.T) * self._tails[0]
        return [np.argsort(-row, kind="stable")[: np.count_nonzero(row)] for row in strengths]

    @cached_property
    def _isolated_neurons(self) -> list[GLNetwork]:
        """A network for each neuron, so that evaluating one rate does not evaluate them all."""
        if (baselines := self.network.baseline) is not None:
            return [GLNetwork([[0]], baseline=baseline) for baseline in baselines]
        rate = self.network.rate
        rates = rate if isinstance(rate, tuple) else [rate] * self.network.size
        return [GLNetwork([[0]], rate=rate) for rate in rates]

    def _evaluate_rate(self, neuron: int, potentials: np.ndarray) -> np.ndarray:
        return self._isolated_neurons[neuron].probabilities(potentials[..., None])[..., 0]

    def sources(self, neuron: int, level: int) -> list[int]:
        return [neuron, *self._inputs[neuron][: max(level - 1, 0) * self.growth].tolist()]

    def _bound_remainder(self, neuron: int, levels: np.ndarray, age: int = MAX_LAG) -> ArrayPair:
        """Return a mask [level, input] of J_i(ℓ), and bounds [2, level] on what the sites outside
        each level add to the potential, if the neuron last spiked `age` + 1 steps ago."""
        inputs = self._inputs[neuron]
        weights = self.network.weights[inputs, neuron]
        tails = self._tails[:, inputs]
        is_source = np.arange(len(inputs)) < (levels[:, None] - 1) * self.growth
        remainders = np.where(is_source, tails.take(levels, axis=0, mode="clip"), tails[0])
        before_reset = tails[min(age, len(tails) - 1)]
        remainders[levels > age] = np.maximum(remainders[levels > age] - before_reset, 0)
        return is_source, np.array([np.minimum(weights, 0), np.maximum(weights, 0)]) @ remainders.T

    def _compute_effects(self, neuron: int, level: int) -> np.ndarray:
        """Return what a spike at each input site of `level` adds, as [lag - 1, input]."""
        inputs = self.sources(neuron, level)[1:]
        effects = np.zeros((level, len(inputs)))
        effects[: len(self._pulses)] = self._pulses[:level, inputs]
        return effects * self.network.weights[inputs, neuron]

    def oscillations(self, neuron: int, levels: np.ndarray) -> np.ndarray:
        _, bounds = self._bound_remainder(neuron, levels)
        widths = bounds[1] - bounds[0]
        steps = np.diff(self._evaluate_rate(neuron, np.linspace(bounds[0, 0], bounds[1, 0], 4097)))
        if steps.min() < -1e-12:
            raise ValueError(f"the rate must never decrease; that of neuron {neuron} does")
        slope = 1.001 * steps.max() * len(steps) / (widths[0] or 1)
        beta = widths * (slope if self.lipschitz is None else self.lipschitz)
        for index, level in enumerate(levels[: MAX_ENUMERATED_SITES + 1].tolist()):
            effects = self._compute_effects(neuron, level).ravel()
            if np.count_nonzero(effects) > MAX_ENUMERATED_SITES:
                break
            subset_sums = np.zeros(1)
            for effect in effects[effects != 0]:
                subset_sums = np.append(subset_sums, subset_sums + effect)
            low, high = self._evaluate_rate(neuron, subset_sums + bounds[:, index, None])
            # The lower limit keeps cancellation from rounding a positive β to 0.
            beta[index] = max((high - low).max(), min(beta[index], 1e-14))
        return beta

    def extremes(self, neuron: int, x: np.ndarray) -> ArrayPair:
        levels = np.arange(len(x) + 1)
        age = int(np.append(x[:, 0], [1]).argmax())
        is_source, bounds = self._bound_remainder(neuron, levels, age)
        sums = np.zeros((len(levels), x.shape[1] - 1))
        sums[1:] = np.cumsum(x[:, 1:] * self._compute_effects(neuron, len(x)), axis=0)
        potentials = (sums[np.minimum(levels, age)] * is_source[:, : sums.shape[1]]).sum(axis=1)
        return tuple(self._evaluate_rate(neuron, potentials + bounds))

    def _compute_phis(self, theta: float) -> Iterable[float]:
        depends_on_past = [self._cached_levels(neuron)[0][0] > 0 for neuron in self.neurons]
        is_infinite = self._find_divergent_neurons(theta) & depends_on_past
        return np.where(is_infinite, math.inf, list(super()._compute_phis(theta)))
