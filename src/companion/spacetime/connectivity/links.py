"""The result of `infer_connectivity`."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from companion._kernels.correlogram_counts import join_lags
from companion._validation import make_read_only
from companion.neurons.adjacency import DiGraph, build_digraph
from companion.neurons.graphs import LinkEstimate
from companion.rasters import Labels, get_neuron_index
from companion.results import Table, format_count
from companion.spacetime.connectivity._figures import (
    Figure,
    draw_correlogram,
    draw_grid,
)
from companion.spacetime.connectivity.window_tests import (
    WINDOWS,
    PairTests,
    compute_critical_z,
    compute_detectable_excess,
    compute_null_band,
    compute_z_scores,
)


@dataclass(frozen=True, eq=False, repr=False)
class Connectivity(LinkEstimate):
    """The result of `infer_connectivity`. Arrays are [source, target], and methods name neurons by
    their `labels`. `counts[source, target, lag]` holds the correlograms at lags of 0 to 30 ms, and
    `duration` is in seconds. On the diagonal, p-values are 1 and effects are 0."""

    labels: Labels
    duration: float
    level: float
    counts: np.ndarray
    _tests: PairTests

    @property
    def spike_counts(self) -> np.ndarray:
        """The number of spikes [neuron]. Spikes of a neuron in one millisecond count once."""
        return self.counts[..., 0].diagonal()

    @property
    def threshold(self) -> float:
        """The p-value below which a pair is connected: `level` over the number of ordered pairs."""
        return self.level / (len(self.labels) * (len(self.labels) - 1))

    @property
    def z_scores(self) -> np.ndarray:
        """The signed test statistics. They rank the links whose p-values underflow to 0."""
        return make_read_only(compute_z_scores(self._tests.selected))

    @property
    def p_values(self) -> np.ndarray:
        """Two-sided p-values, corrected for the choice of window but not the number of pairs."""
        tails = np.vectorize(math.erfc)(abs(self.z_scores) / math.sqrt(2))
        return make_read_only(np.minimum(len(WINDOWS) * tails, 1))

    @cached_property
    def epsilon(self) -> float:  # type: ignore[override]
        """The |z| above which a pair is connected. Its p-value is `threshold`."""
        return compute_critical_z(self.threshold)

    @cached_property
    def sensitivity(self) -> np.ndarray:  # type: ignore[override]
        """|z|, or NaN where a pair is inconclusive because one of its neurons has no spikes."""
        is_active = self.spike_counts > 0
        is_tested = self._is_pair & is_active & is_active[:, None]
        return make_read_only(np.where(is_tested, abs(self.z_scores), np.nan))

    @property
    def _is_pair(self) -> np.ndarray:
        return ~np.eye(len(self.labels), dtype=bool)

    @property
    def windows(self) -> np.ndarray:
        """The first and last lag [source, target, 2], in ms, of the most significant window."""
        return make_read_only(np.array(WINDOWS)[self._tests.window_indices])

    @property
    def effects(self) -> np.ndarray:
        """Extra target spikes in the window for each source spike; negative for inhibition."""
        tests = self._tests.selected
        return self._divide_by_source_spikes(tests["observed"] - tests["expected"])

    @property
    def intervals(self) -> np.ndarray:
        """95% confidence intervals [source, target, 2] of `effects`, corrected for the choice of
        window but not for the number of pairs."""
        tests = self._tests.selected
        # Without these annotations, mypy spends minutes on NumPy's overloads.
        counts: np.ndarray = np.maximum(tests["observed"], tests["expected"])
        variances: np.ndarray = tests["dispersion"] * counts + tests["variance"]
        errors = self._divide_by_source_spikes(np.sqrt(variances))
        margins = compute_critical_z(0.05) * errors
        return make_read_only(np.stack([self.effects - margins, self.effects + margins], axis=-1))

    @property
    def detectable_effects(self) -> np.ndarray:
        """The smallest excitatory effect at lags of 2 to 5 ms that would be declared a link, about
        half of the time. It is infinite if either neuron has no spikes."""
        excess = compute_detectable_excess(self._tests.typical, self.epsilon)
        effects = self._divide_by_source_spikes(excess)
        return make_read_only(np.where(self.inconclusive, np.inf, effects))

    def _divide_by_source_spikes(self, counts: np.ndarray) -> np.ndarray:
        is_tested = self._is_pair & ~self.inconclusive
        return make_read_only(is_tested * counts / np.maximum(self.spike_counts, 1)[:, None])

    def correlogram(self, source: Hashable, target: Hashable) -> Figure:
        """The evidence on one pair: its cross-correlogram, the pointwise 95% band that the other
        lags predict without a link, and the tested window."""
        j = get_neuron_index("source", source, self.labels)
        i = get_neuron_index("target", target, self.labels)
        if i == j:
            raise ValueError(f"source and target must differ; got {source!r} twice")
        p_value = self.p_values[j, i]
        evidence = f"p = {p_value:.2g}" if p_value > 1e-99 else "p < 1e-99"
        title = f"{source} → {target}: effect {self.effects[j, i]:+.2g}, {evidence}"
        band = compute_null_band(self.counts, self._tests, j, i)
        window = WINDOWS[self._tests.window_indices[j, i]]
        return draw_correlogram(join_lags(self.counts, j, i), band, window, title)

    def _get_edge_attributes(self) -> dict[str, np.ndarray]:
        lower, upper = np.moveaxis(self.intervals, -1, 0)
        first, last = np.moveaxis(self.windows, -1, 0)
        estimates = {"effect": self.effects, "lower": lower, "upper": upper}
        return estimates | {"p_value": self.p_values, "first_lag": first, "last_lag": last}

    def table(self, all_pairs: bool = False) -> Table:
        """A row for each link, or for each ordered pair if `all_pairs`, most significant first."""
        mask = self._is_pair if all_pairs else self.connected
        order = np.argsort(-abs(self.z_scores[mask]), kind="stable")
        sources, targets = ([self.labels[k] for k in indices[order]] for indices in mask.nonzero())
        matrices = self._get_edge_attributes() | (
            {"connected": self.connected} if all_pairs else {}
        )
        columns = {name: matrix[mask][order].tolist() for name, matrix in matrices.items()}
        return Table({"source": sources, "target": targets, **columns})

    def to_networkx(self) -> DiGraph:
        """The links, with the columns of `table()` as edge attributes."""
        graph = build_digraph(self.labels, self.connected, **self._get_edge_attributes())
        graph.graph.update(level=self.level, duration=self.duration)
        return graph

    def summary(self) -> str:
        """The recording and its links, as text. Without links, it states the detectable effect."""
        effects = self.effects[self.connected]
        rate = np.median(self.spike_counts) / self.duration
        text = (
            f"{format_count(len(effects), 'link')} among {len(self.labels):,} neurons "
            f"({self.duration:,.1f} s, median rate {rate:.3g} Hz) at the family-wise level "
            f"{self.level:g}"
        )
        if len(effects):
            return (
                f"{text}: {(effects > 0).sum():,} excitatory, {(effects < 0).sum():,} inhibitory."
            )
        limits = self.detectable_effects[self.absent]
        if not len(limits):
            return f"{text}. A test needs two neurons with spikes."
        return (
            f"{text}. The smallest detectable effect was {np.median(limits):.2g} extra spikes per "
            f"source spike for the median pair, and {limits.min():.2g} for the best pair. Four "
            "times the duration about halves it, and fewer neurons lower it slightly. "
            "For interactions slower than 11 ms, use fit_lasso."
        )

    def figure(self, title: str = "") -> Figure:
        """The summary, and up to 100 neurons a grid of the links by sign."""
        signs = np.where(self.effects > 0, "excites", "inhibits")
        cells = np.where(self.connected, signs, self.verdicts)
        return draw_grid(cells, self.labels, self.summary(), title)

    def __repr__(self) -> str:
        return self.summary()
