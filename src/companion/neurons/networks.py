"""The GL neuron model, (4.2) and (4.3)."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from companion._kernels.gl_simulation import GeometricSimulator, Rate, TabulatedSimulator
from companion._validation import (
    Seed,
    broadcast_floats,
    check_size_limit,
    format_value,
    make_read_only,
    make_rng,
    validate_floats,
    validate_integer,
    validate_number,
)
from companion.neurons._figures import Figure, draw_synapses
from companion.neurons.adjacency import DiGraph, build_digraph, read_weights
from companion.rasters import (
    MAX_CELLS,
    Labels,
    LabelsLike,
    Spikes,
    as_matched_trials,
    find_permutation,
    is_named,
    order_by_labels,
    validate_labels,
)
from companion.results import Drawable
from companion.studies import track_progress

MAX_FLOATS = 5 * 10**7
BATCH_CELLS = 1 << 21
type Function = Callable[..., ArrayLike]  # of a number, or elementwise of an array
type Pulse = Function | np.ndarray


@dataclass(frozen=True)
class Sigmoid:
    """A rate function that meets Assumption 4.3: it rises from `floor` to 1 − `floor`, with its
    steepest `slope` at the potential `midpoint`."""

    floor: float = 0.05
    slope: float = 1.0
    midpoint: float = 0.0

    def __post_init__(self) -> None:
        validate_number("floor", self.floor, 0, 0.5, "[)")
        validate_number("slope", self.slope, 0, ends="(]")
        validate_number("midpoint", self.midpoint)

    def __call__(self, potential: float | Sequence[float] | np.ndarray) -> np.ndarray:
        height = 0.5 - self.floor
        centered: np.ndarray = np.subtract(potential, self.midpoint)
        return 0.5 + height * np.tanh(self.slope / height * centered)


@dataclass(frozen=True, eq=False, repr=False)
class GLNetwork(Drawable):
    """A network of neurons that fire with probability φ(U), where the potential U is the weighted
    sum of the pulses received since the neuron's last spike.

    - `weights[source, target]`: an array with a zero diagonal, or a networkx graph (an edge without
      a `weight` has weight 1). Negative weights inhibit.
    - `leak`: the μ of the pulse `g(t) = μ**t`, from 0 to 1, and 0.5 by default. Or give `pulse`,
      a function of the lag t = 0, 1, ... or a list of values after which g is zero.
    - `baseline`: the q of the rate φ(u) = u + q, clipped to [0, 1], and 0.02 by default. Or give
      `rate`, a function from a potential to a probability.

    Each of the last four may also have an entry for each neuron: a list, or a dict or pandas Series
    that is matched to the `labels` by name. A pulse belongs to the neuron that sends it. As fields,
    `leak` and `baseline` are arrays, or None where replaced.

    >>> network = GLNetwork([[0, 0.5], [0, 0]], leak=0.5, baseline=0.1)
    >>> network.simulate(1000, rng=0).shape
    (1000, 2)
    >>> network.potentials([[1, 0], [0, 0], [0, 1]])[:, 1].tolist()
    [0.5, 0.25, 0.0]
    """

    weights: np.ndarray
    leak: np.ndarray | None
    baseline: np.ndarray | None
    pulse: Pulse | tuple[Pulse, ...] | None
    rate: Function | tuple[Function, ...] | None
    labels: Labels

    def __init__(
        self,
        weights: ArrayLike | DiGraph,
        leak: ArrayLike | None = None,
        baseline: ArrayLike | None = None,
        pulse: Function | Iterable[Function | ArrayLike] | None = None,
        rate: Function | Iterable[Function] | None = None,
        labels: LabelsLike = None,
    ) -> None:
        matrix, names = read_weights("weights", weights)
        labels = validate_labels(names if labels is None else labels, len(matrix))
        if is_named(names) and (order := find_permutation(names, labels)):
            matrix = make_read_only(matrix[np.ix_(order, order)])
        vars(self).update(weights=matrix, labels=labels)
        vars(self).update(_validate_alternatives(labels, 0.5, leak=leak, pulse=pulse))
        vars(self).update(_validate_alternatives(labels, 0.02, baseline=baseline, rate=rate))
        self.pulses(2)  # raises now if a function is invalid
        self.probabilities(np.zeros(self.size))

    @property
    def size(self) -> int:
        """The number of neurons."""
        return len(self.weights)

    def pulses(self, lags: int) -> np.ndarray:
        """g(0), ..., g(lags − 1) as an array [lag, source]; a shared `pulse` has one column."""
        lags = validate_integer("lags", lags, 1)
        pulses = self._list_pulses()
        check_size_limit("lags × pulses", lags * len(pulses), MAX_FLOATS, "give pulses as lists")
        return np.column_stack([_tabulate_pulse(pulse, lags) for pulse in pulses])

    def _list_pulses(self) -> tuple[Pulse, ...]:
        if self.pulse is None:
            return tuple(partial(np.power, leak) for leak in np.asarray(self.leak))
        return self.pulse if isinstance(self.pulse, tuple) else (self.pulse,)

    def probabilities(self, potentials: ArrayLike) -> np.ndarray:
        """φ of `potentials` [..., neuron]: each neuron's probability of firing in the next bin."""
        values = validate_floats("potentials", potentials)
        if values.shape[-1:] != (self.size,):
            raise ValueError(f"potentials must be [..., {self.size}]; got the shape {values.shape}")
        return np.clip(self._evaluate_rate(values), 0, 1)

    @cached_property
    def _offset(self) -> np.ndarray:
        """The baseline, as a scalar if all neurons share it, which halves the cost of adding it."""
        baseline = np.asarray(self.baseline)
        return baseline if np.ptp(baseline) else baseline[0]

    def _evaluate_rate(self, potentials: np.ndarray) -> np.ndarray:
        """φ of `potentials`. The linear rate is not clipped: comparing with a uniform does that."""
        if self.rate is None:
            return potentials + self._offset
        if isinstance(self.rate, tuple):
            rates = np.empty_like(potentials)
            for neuron, rate in enumerate(self.rate):
                rates[..., neuron] = _evaluate_function("rate", rate, potentials[..., neuron])
        else:
            rates = _evaluate_function("rate", self.rate, potentials)
        if not (rates.min(initial=0) >= 0 and rates.max(initial=0) <= 1):
            is_invalid = ~((rates >= 0) & (rates <= 1))
            value = f"{rates[is_invalid][0]} at the potential {potentials[is_invalid][0]}"
            raise ValueError(f"rate must give probabilities in [0, 1]; got {value}")
        return rates

    def simulate(self, n: int, *, rng: Seed = None) -> np.ndarray:
        """`n` bins as a bool array [time, neuron], starting just after every neuron has fired.

        Neuron i fires in bin t when ``rng.random((n, size))[t, i]`` is below its rate.
        """
        n = validate_integer("n", n, 1)
        random = make_rng(rng).random
        check_size_limit("n × neurons", n * self.size, MAX_CELLS, "simulate fewer bins")
        return self._run_simulator(n, lambda _, out: random(out=out), self._evaluate_rate, bool)

    def potentials(self, spikes: Spikes) -> np.ndarray:
        """The potentials [time, neuron] at the end of each bin of `spikes`, which is one trial.

        Row t sets the probabilities in bin t + 1, and is zero for the neurons that fired in bin t.
        """
        raster, *other_trials = as_matched_trials(spikes, self.labels)
        if other_trials or raster.shape[1] != self.size:
            expected = f"one trial [time, {self.size}]"
            raise ValueError(f"spikes must be {expected}; got {format_value(spikes)}")
        check_size_limit("bins × neurons", raster.size, MAX_FLOATS, "pass fewer bins")
        # Replay the raster: against a rate of 1/2, a draw of 0 fires and a draw of 1 does not.
        draws = np.vstack([~raster, np.ones(self.size, bool)])
        replay = lambda start, out: np.copyto(out, draws[start : start + len(out)])
        return self._run_simulator(len(draws), replay, lambda u: np.full_like(u, 0.5), float)[1:]

    def _run_simulator(
        self, n: int, fill_uniforms: Callable[[int, np.ndarray], object], rate: Rate, dtype: type
    ) -> np.ndarray:
        """Simulate `n` bins in batches, giving spikes if `dtype` is bool and otherwise potentials.

        `fill_uniforms(start, out)` writes the uniforms of the bins from `start` on into `out`.
        """
        simulator: GeometricSimulator | TabulatedSimulator
        if self.leak is not None:
            simulator = GeometricSimulator(self.weights, self.leak, rate)
        else:
            pulses = self.pulses(max(n if callable(g) else len(g) for g in self._list_pulses()))
            memory = 1 + np.flatnonzero(pulses.any(axis=1)).max(initial=0)
            simulator = TabulatedSimulator(self.weights, pulses[:memory], rate)
        block_size = min(simulator.block, n)
        batch_size = block_size * math.ceil(n / block_size / math.ceil(n * self.size / BATCH_CELLS))
        result: np.ndarray = np.empty((n + -n % block_size, self.size), dtype)
        uniform_buffer = np.empty((batch_size, self.size))
        for start in track_progress(range(0, n, batch_size), "Simulating"):
            out = result[start : start + batch_size]
            uniforms = uniform_buffer[: len(out)]
            fill_uniforms(start, uniforms[: n - start])
            uniforms[n - start :] = 1  # padding of the last block
            simulator(uniforms, out)
        return result[:n]

    def to_networkx(self) -> DiGraph:
        """A graph with an edge for each synapse, which has the attribute `weight`."""
        return build_digraph(self.labels, self.weights != 0, weight=self.weights)

    def figure(self) -> Figure:
        return draw_synapses(self.weights, self.labels, repr(self))

    def __repr__(self) -> str:
        signs = f"{(self.weights > 0).sum()} excitatory and {(self.weights < 0).sum()} inhibitory"
        return f"GL network of {self.size} neurons, with {signs} synapses"


def _validate_alternatives(
    labels: Labels, default: float, **arguments: object
) -> dict[str, object]:
    """Validate two `arguments`: a parameter with a `default`, and the function that replaces it."""
    size = len(labels)
    arguments = {name: order_by_labels(name, value, labels) for name, value in arguments.items()}
    (name, value), (function_name, function) = arguments.items()
    if function is None:
        value = default if value is None else value
        return arguments | {name: broadcast_floats(name, value, size, 0, 1)}
    if value is not None:
        raise ValueError(f"give {name} or {function_name}, not both; got {name}={value!r}")
    return arguments | {function_name: _validate_functions(function_name, function, size)}


def _validate_functions(name: str, value: object, size: int) -> Pulse | tuple[Pulse, ...]:
    """One function or array of values for all neurons, or a tuple with one for each."""
    if callable(value):
        return value
    entries = list(value) if isinstance(value, Iterable) else []
    if name == "pulse" and entries and all(map(np.isscalar, entries)):
        return validate_floats(name, entries, 0)
    if len(entries) == size and callable(entries[0]) and all(e is entries[0] for e in entries):
        return entries[0]
    if name == "pulse":
        entries = [e if callable(e) else validate_floats(name, e, 0) for e in entries]
    is_valid = lambda entry: callable(entry) or name == "pulse" and entry.ndim == 1 and len(entry)
    if len(entries) != size or not all(map(is_valid, entries)):
        kind = "a function or a list of values" if name == "pulse" else "a function"
        raise ValueError(f"{name} must be {kind}, or {size} of these; got {format_value(value)}")
    return tuple(entries)


def _tabulate_pulse(pulse: Pulse, lags: int) -> np.ndarray:
    if isinstance(pulse, np.ndarray):
        return np.pad(pulse[:lags], (0, max(lags - len(pulse), 0)))
    return validate_floats("pulse", _evaluate_function("pulse", pulse, np.arange(float(lags))), 0)


@np.errstate(over="ignore", divide="ignore", invalid="ignore")
def _evaluate_function(name: str, function: Function, values: np.ndarray) -> np.ndarray:
    """`function(values)`, evaluated element by element if `function` accepts only scalars."""
    with suppress(TypeError, ValueError, IndexError):
        result = np.asarray(function(values), dtype=float)
        if result.shape == values.shape:
            return result
    values = values.astype(int) if name == "pulse" else values
    try:
        return np.vectorize(function, otypes=[float])(values)
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        interval = f"from {values.min():g} to {values.max():g}"
        raise ValueError(f"{name} must give a number for values {interval}: {error!r}") from error


def five_neurons(leak: float = 0.5) -> GLNetwork:
    """The network of Figure 4.3, with the weights of the authors' script, which has leak 0.4."""
    tenths = [[0, 0, 1, 0, 0], [1, 0, 3, 4, 0], [0, 4, 0, 8, 0], [3, 0, 1, 0, 5], [2, 0, 8, 0, 0]]
    return GLNetwork(np.divide(tenths, 10), leak=leak, baseline=0.02)


def ten_neurons() -> GLNetwork:
    """The network of Figure 4.4: seven synapses of weight 0.5, leak 0.9 and baseline 0.06."""
    weights = np.zeros((10, 10))
    weights[[1, 0, 2, 3, 5, 8, 8], [0, 4, 3, 5, 6, 7, 9]] = 0.5
    return GLNetwork(weights, leak=0.9, baseline=0.06)
