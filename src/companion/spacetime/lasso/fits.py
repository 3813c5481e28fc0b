"""Results of the LASSO: one fit, or the fits along a regularisation path."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from companion._validation import Seed, check_size_limit, make_read_only, make_rng, validate_integer
from companion.neurons.adjacency import DiGraph, build_digraph
from companion.neurons.graphs import Comparison, LinkEstimate
from companion.rasters import Labels, Spikes, as_matched_trials, get_ndim
from companion.results import Drawable, Table, format_cell, format_count
from companion.spacetime.lasso._figures import Figure, draw_fit, draw_links, draw_path
from companion.spacetime.lasso.dictionaries import Cumulative, Dictionary
from companion.spacetime.lasso.gram import Moments, drop_short_trials
from companion.spacetime.sampling.hawkes import Hawkes
from companion.studies import track_progress

MAX_CELLS = 2**26
MAX_DRAWN_NEURONS = 30


@dataclass(frozen=True, eq=False)
class LassoLinks(LinkEstimate):
    """The links of a fit. `sensitivity` is the sum of a source's absolute coefficients."""

    labels: Labels
    sensitivity: np.ndarray
    epsilon: float = 0


@dataclass(frozen=True, eq=False, repr=False)
class LassoFit(Drawable):
    """The `coefficients` [function, target] that minimise (5.30) with the penalty `gamma` × `d`.

    In a `weighted` fit each coefficient has its own noise level, and `d` is the largest.
    Each target's criterion is within `gaps` of its minimum. `converged` says whether all gaps met
    the tolerance before the limit on `iterations`. A `refitted` fit keeps those of its LASSO.
    """

    moments: Moments
    gamma: float
    delta: float
    d: float
    coefficients: np.ndarray
    gaps: np.ndarray
    iterations: int
    converged: bool
    refitted: bool = False
    weighted: bool = False

    @property
    def dictionary(self) -> Dictionary:
        return self.moments.dictionary

    @property
    def labels(self) -> Labels:
        return self.moments.labels

    @property
    def gram(self) -> np.ndarray:
        """G of (5.29)."""
        return self.moments.gram

    @property
    def b(self) -> np.ndarray:
        """b of (5.28), as [function, target]."""
        return self.moments.b

    @cached_property
    def _source_mask(self) -> np.ndarray:
        """[neuron, function]: whether the function reads that neuron alone."""
        _, sources = zip(*self.dictionary.describe(self.moments.neurons))
        return np.arange(self.moments.neurons)[:, None] == np.array(sources)

    @cached_property
    def weights(self) -> np.ndarray:
        """[source, target]: the sum of a source's coefficients. A negative sum means inhibition."""
        return make_read_only(self._source_mask @ self.coefficients)

    @cached_property
    def connected(self) -> np.ndarray:
        """[source, target]: whether any of the source's coefficients is not zero."""
        return make_read_only(self._source_mask @ np.abs(self.coefficients) > 0)

    @property
    def detectable_effects(self) -> np.ndarray:
        """[source, target]: the smallest single coefficient that is selected about half the time.

        It is the soft threshold divided by the function's variance, and ∞ for a silent source.
        """
        levels = self.moments.compute_noise_levels(self.delta) if self.weighted else self.d
        with np.errstate(divide="ignore", invalid="ignore"):
            limits = (
                np.full(self.b.shape, self.gamma / 2 * levels) / self.moments.variances[:, None]
            )
        return np.array([limits[mask].min(axis=0, initial=np.inf) for mask in self._source_mask])

    @property
    def memory_binds(self) -> bool:
        """Whether the oldest of several pieces is in use, so that a longer memory may find more."""
        pieces = getattr(self.dictionary, "pieces", 1)
        oldest = self.coefficients[int(self.dictionary.spontaneous) + pieces - 1 :: pieces]
        return pieces > 1 and bool(oldest.any())

    def refit(self) -> LassoFit:
        """Least squares on the functions with non-zero coefficients, which undoes the shrinkage."""
        a = np.zeros_like(self.coefficients)
        for target, support in enumerate(self.coefficients.T != 0):
            submatrix = self.gram[support][:, support]
            a[support, target] = np.linalg.lstsq(submatrix, self.b[support, target])[0]
        return replace(self, coefficients=a, refitted=True)

    def predict(self, spikes: Spikes, *, clip: bool = True) -> np.ndarray | list[np.ndarray]:
        """f̂ as [time, target], for each bin of `spikes` after the first `memory`.

        Named columns are matched to `labels`, and the targets are in the order of `labels`.
        With `clip` the values are clipped to [0, 1]. A list of trials gives a list of such arrays.
        """
        neurons = self.moments.neurons
        trials = as_matched_trials(spikes, self.labels)
        if trials[0].shape[1] != neurons:
            raise ValueError(f"spikes must have {neurons} neurons; got {trials[0].shape[1]}")
        drop_short_trials(trials, self.dictionary.memory)
        check_size_limit("bins × neurons", sum(t.size for t in trials), MAX_CELLS, "split spikes")
        results = []
        for trial in trials:
            blocks = [block @ self.coefficients for block in self.dictionary._iterate_design(trial)]
            values = np.concatenate([np.empty((0, neurons)), *blocks])
            results.append(np.clip(values, 0, 1, out=values) if clip else values)
        return results if get_ndim(spikes) == 3 else results[0]

    @cached_property
    def model(self) -> Hawkes:
        """The fitted Hawkes process of Example 5.24, for a `Cumulative` dictionary."""
        dictionary = self.dictionary
        if not isinstance(dictionary, Cumulative):
            raise ValueError(f"only a Cumulative fit is a Hawkes process; got {dictionary}")
        constant, lagged = np.split(self.coefficients, [int(dictionary.spontaneous)])
        kernel = lagged.reshape(len(self.labels), dictionary.pieces, -1).repeat(dictionary.width, 1)
        return Hawkes(constant.sum(axis=0), kernel.transpose(0, 2, 1))

    def simulate(self, n: int, *, rng: Seed = None) -> np.ndarray:
        """A raster of `n` bins drawn forward from the clipped f̂.

        It starts from independent spikes at the recorded rates, since silence is absorbing
        in a fit without a constant.
        """
        rng = make_rng(rng)
        past = rng.random((self.dictionary.memory, self.moments.neurons)) < self.moments.rates
        if isinstance(self.dictionary, Cumulative):
            return self.model.simulate(n, past=past, rng=rng)
        n = validate_integer("n", n)
        check_size_limit("n × neurons", n * self.moments.neurons, MAX_CELLS, "lower n")
        spikes = np.pad(past, [(0, n), (0, 0)])
        for t in track_progress(range(n), "Simulation"):
            features = self.dictionary._build_design(spikes[t : t + len(past)])[0]
            spikes[t + len(past)] = rng.random(self.moments.neurons) < features @ self.coefficients
        return spikes[len(past) :]

    def compare(self, truth: object) -> Comparison:
        """Compare the links between different neurons with `truth`: a `Hawkes` process, or
        anything that `InteractionGraph.compare` takes."""
        strengths = self._source_mask @ np.abs(self.coefficients)
        np.fill_diagonal(strengths, np.nan)
        truth = np.abs(truth.kernel).sum(axis=2) if isinstance(truth, Hawkes) else truth
        if isinstance(truth, np.ndarray) and truth.shape == strengths.shape:
            truth = np.where(np.isnan(strengths), 0, truth)
        return LassoLinks(self.labels, strengths).compare(truth)

    def to_networkx(self) -> DiGraph:
        """The links between different neurons. An edge has the attributes `weight`, the absolute
        value of its entry of `weights`; `sign`, 1 or −1; and `group`, "excites" or "inhibits"."""
        sign = np.where(self.weights < 0, -1, 1)
        group = np.where(self.weights < 0, "inhibits", "excites")
        is_link = self.connected & ~np.eye(len(sign), dtype=bool)
        return build_digraph(self.labels, is_link, weight=abs(self.weights), sign=sign, group=group)

    def table(self) -> Table:
        """A row for each non-zero coefficient, with its source, target and function."""
        entries = self.dictionary.describe(self.moments.neurons)
        labels = [*self.labels, None]  # the source −1 has no label
        targets, functions = np.nonzero(self.coefficients.T)
        columns = {
            "source": [labels[entries[j][1]] for j in functions],
            "target": [labels[i] for i in targets],
            "function": [entries[j][0] for j in functions],
            "coefficient": self.coefficients[functions, targets].tolist(),
        }
        return Table(columns)

    def drawing(self) -> Figure:
        """The links between different neurons, as arrows coloured by their sign."""
        return draw_links(self.to_networkx())

    def figure(self) -> Figure:
        is_drawable = self.moments.neurons <= MAX_DRAWN_NEURONS and self._source_mask.any()
        content = self.to_networkx() if is_drawable else self.table()
        return draw_fit(repr(self), content, self.weights)

    def summary(self) -> str:
        """The settings and the number of links. Without links, it states the detectable effect."""
        penalty = "data-driven weights" if self.weighted else f"d = {self.d:.3g}"
        link_count = int(self.connected.sum() - self.connected.trace())
        limit = f"Stopped at the limit of {self.iterations:,} steps,"
        lacks_constant = link_count > 0 and not self.dictionary.spontaneous
        return (
            f"LASSO{', refitted' * self.refitted}, γ = {format_cell(self.gamma)}, "
            f"{penalty}: {np.count_nonzero(self.coefficients):,} of {self.b.size:,} "
            f"coefficients, {format_count(link_count, 'link')} between neurons. "
            f"{'Solved' if self.converged else limit} within {self.gaps.max():.1g} of the minimum."
            + " Without a constant, links may only stand in for it." * lacks_constant
            + " The oldest lag is in use: try a longer memory." * self.memory_binds
            + ("" if link_count else self._describe_detection_limit())
        )

    def _describe_detection_limit(self) -> str:
        limits = self.detectable_effects[~np.eye(len(self.labels), dtype=bool)]
        if not np.isfinite(limits).any():
            return " No link can be seen without a function that varies with another neuron."
        advice = "a longer recording, wider bins or pieces, or a longer memory"
        return (
            " The smallest detectable effect on the spike probability was about "
            f"{np.median(limits[np.isfinite(limits)]):.2g} for the median pair, and "
            f"{limits.min():.2g} for the best. Try "
            f"{advice if self.weighted else 'the data-driven weights: omit gamma and d'}."
        )

    def __repr__(self) -> str:
        return self.summary()


@dataclass(frozen=True, eq=False, repr=False)
class LassoPath(Drawable):
    """The `fits` for a decreasing sequence of penalties. Index it or iterate over it."""

    fits: tuple[LassoFit, ...]

    def __len__(self) -> int:
        return len(self.fits)

    def __iter__(self) -> Iterator[LassoFit]:
        return iter(self.fits)

    def __getitem__(self, index: int) -> LassoFit:
        return self.fits[index]

    @property
    def gammas(self) -> np.ndarray:
        return np.array([fit.gamma for fit in self])

    @property
    def coefficients(self) -> np.ndarray:
        """The coefficients of all fits, as [γ, function, target]."""
        return np.array([fit.coefficients for fit in self])

    def table(self) -> Table:
        """For each γ, the number of coefficients in use and the largest optimality gap."""
        sizes = [int(np.count_nonzero(fit.coefficients)) for fit in self]
        gaps = [fit.gaps.max() for fit in self]
        converged = [fit.converged for fit in self]
        return Table({"γ": self.gammas, "coefficients": sizes, "gap": gaps, "solved": converged})

    def figure(self) -> Figure:
        return draw_path(self.gammas, self.coefficients)

    def __repr__(self) -> str:
        return repr(self.table())
