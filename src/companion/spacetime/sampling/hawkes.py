"""The linear Hawkes process in discrete time (Example 5.8)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from companion._kernels.hawkes_simulation import PerfectSampler, dereference, simulate_forward
from companion._validation import (
    Seed,
    broadcast_floats,
    check_size_limit,
    make_rng,
    validate_floats,
    validate_integer,
)
from companion.rasters import order_by_labels
from companion.results import Displayable, Drawable
from companion.spacetime.sampling.decompositions import Decomposition, Neurons, validate_past
from companion.spacetime.sampling.genealogies import check_genealogy_size
from companion.spacetime.sampling.terms import Term, make_empty_term, tilt_weights
from companion.studies import track_progress

MAX_RASTER = 5 * 10**8
MAX_KERNEL = 2 * 10**7
MAX_PAST_SITES = 2 * 10**8
PERFECT_BATCH_SITES = 1 << 16  # their pointers fit the CPU cache
FORWARD_BATCH_SITES = 1 << 21


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Hawkes(Decomposition[int], Drawable):
    """Neuron i spikes with probability ν_i + Σ h_{j→i}(lag) x_{j,−lag}, clipped to [0, 1] (5.3).

    `baseline` is ν, one number or one for each neuron, and ``kernel[source, target, lag - 1]`` is
    h. Any such process can `simulate`. Under (5.4), which says that clipping never occurs, it is
    also the decomposition (5.5): a site copies one earlier site, or negates it, or has no parent.

    >>> process = Hawkes([0.1, 0.3], [[[0.0], [0.4]], [[0.2], [-0.1]]])
    >>> process.sparsity, process.perfect_sample(1000, rng=0).shape
    (0.5, (1000, 2))
    """

    baseline: np.ndarray
    kernel: np.ndarray

    def __init__(self, baseline: ArrayLike, kernel: ArrayLike) -> None:
        check_size_limit("kernel.size", getattr(kernel, "size", 0), MAX_KERNEL, "use fewer lags")
        kernel = validate_floats("kernel", kernel, -1e100, 1e100)
        if kernel.ndim != 3 or len(kernel) != kernel.shape[1] or not kernel.size:
            raise ValueError(f"kernel must be [source, target, lag - 1]; got shape {kernel.shape}")
        values = order_by_labels("baseline", baseline, tuple(range(len(kernel))))
        baseline = broadcast_floats("baseline", values, len(kernel))
        vars(self).update(baseline=baseline, kernel=kernel, neurons=range(len(kernel)))

    @property
    def memory(self) -> int:
        """The longest lag of the kernel."""
        return self.kernel.shape[2]

    def _make_term(self, source: int, target: int, lag: int) -> Term:
        """Return the term of `target` that reads the site (source, −lag). Lag 0 stands for ∅."""
        if not lag:
            return make_empty_term(self.baseline[target], self.kernel[:, target], target, "(5.4)")
        h = self.kernel.item(source, target, lag - 1)
        return Term(abs(h), ((source, -lag),), (lambda x: x[0]) if h > 0 else (lambda x: 1 - x[0]))

    def terms(self, neuron: int) -> list[Term]:
        neuron = self._validate_neuron(neuron)
        links = [(j, k + 1) for j, k in np.argwhere(self.kernel[:, neuron]).tolist()]
        return [self._make_term(source, neuron, lag) for source, lag in [(neuron, 0), *links]]

    @cached_property
    def _cached_empty_terms(self) -> list[Term]:
        return [self._make_term(neuron, neuron, 0) for neuron in self.neurons]

    @cached_property
    def _cached_sampler(self) -> PerfectSampler:
        empty_terms = [(term.weight, term.chance(())) for term in self._cached_empty_terms]
        return PerfectSampler(self.kernel, empty_terms)

    def _choose_term(self, neuron: int, uniform: float) -> Term:
        source, lag = self._cached_sampler.choose_parent(neuron, uniform)
        return self._make_term(source, neuron, lag) if lag else self._cached_empty_terms[neuron]

    @cached_property
    def _max_empty_weight(self) -> float:
        return max(term.weight for term in self._cached_empty_terms)

    def _compute_phis(self, theta: float) -> Iterable[float]:
        weights = np.abs(self.kernel).sum(axis=0)
        return tilt_weights(weights, range(1, self.memory + 1), theta).sum(axis=1)

    def predict(self, past: ArrayLike) -> np.ndarray:
        """Each neuron's spike probability after `past`, [time, neuron], itself after silence."""
        recent = validate_past(past, len(self.neurons))[::-1][: self.memory]
        inputs = np.einsum("kj,jik->i", recent, self.kernel[:, :, : len(recent)])
        return np.clip(self.baseline + inputs, 0, 1)

    @property
    def rates(self) -> np.ndarray:
        """The stationary spike probabilities, which solve r = ν + r Σ_lag h. They need (5.4)."""
        self.require_sparse()
        return np.linalg.solve(np.eye(len(self.neurons)) - self.kernel.sum(axis=2).T, self.baseline)

    def _allocate_raster(self, n: int) -> np.ndarray:
        """Return zeros [time, neuron] for `memory` steps of past and `n` new steps."""
        n = validate_integer("n", n)
        check_size_limit("n × neurons", n * len(self.neurons), MAX_RASTER, "ask for fewer steps")
        return np.zeros((self.memory + n, len(self.neurons)), bool)

    def _sample_past(self, rng: np.random.Generator) -> np.ndarray:
        """Return `memory` stationary steps, drawing older batches until every genealogy ends."""
        neuron_count = len(self.neurons)
        row_count = self.memory
        site_count = 0
        pointers = 2 * np.arange(1, row_count * neuron_count + 1)
        while pointers.max() > 1:
            site_count += row_count * neuron_count
            check_genealogy_size(site_count, MAX_PAST_SITES, self.sparsity)
            older = self._cached_sampler.resolve_pointers(rng.random((row_count, neuron_count)))
            pointers = dereference(pointers, np.append([0], older[-self.memory :]))
            row_count = min(2 * row_count, max(PERFECT_BATCH_SITES // neuron_count, self.memory))
        return pointers.reshape(self.memory, neuron_count)

    def perfect_sample(self, n: int, *, neurons: Neurons = None, rng: Seed = None) -> np.ndarray:
        """`n` steps of the stationary process, exact from the first: a bool array [time, neuron].

        `neurons` selects the columns. Every genealogy is a path, and all are followed at once.
        """
        columns = slice(None) if neurons is None else np.array(self.window(neurons), np.intp)
        rng = make_rng(rng)
        self.require_sparse()
        raster = self._allocate_raster(n)
        raster[: self.memory] = self._sample_past(rng)
        row_count = max(PERFECT_BATCH_SITES // len(self.neurons), self.memory)
        for start in track_progress(range(self.memory, len(raster), row_count), "Perfect sample"):
            past, batch = np.split(raster[start - self.memory : start + row_count], [self.memory])
            batch[:] = self._cached_sampler.resolve_pointers(rng.random(batch.shape), past)
        return raster[self.memory :, columns]

    def simulate(self, n: int, *, past: ArrayLike | None = None, rng: Seed = None) -> np.ndarray:
        """`n` steps forward from `past`, or from silence: a bool array [time, neuron].

        A site spikes when its uniform is below the clipped rate (5.3), so any kernel is allowed.
        The first steps depend on the initial condition, and the past is not included.
        """
        raster = self._allocate_raster(n)
        rng = make_rng(rng)
        recent = validate_past([] if past is None else past, len(self.neurons))[-self.memory :]
        raster[self.memory - len(recent) : self.memory] = recent
        row_count = max(min(FORWARD_BATCH_SITES, MAX_RASTER // self.memory) // len(self.neurons), 1)
        for start in track_progress(range(self.memory, len(raster), row_count), "Simulation"):
            past, batch = np.split(raster[start - self.memory : start + row_count], [self.memory])
            batch[:] = simulate_forward(self.kernel, past, rng.random(batch.shape) - self.baseline)
        return raster[self.memory :]

    def figure(self) -> Displayable:
        """The kernel summed over its lags, as a matrix [source, target]."""
        from companion.spacetime.sampling._figures import draw_kernel

        return draw_kernel(self.kernel)

    def __repr__(self) -> str:
        size = f"neurons={len(self.neurons)}, memory={self.memory}"
        return f"Hawkes({size}, Σ|h| up to {self.sparsity:.4g})"
