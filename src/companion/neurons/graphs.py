"""The interaction graph: Definition 4.2, and the pruning of section 4.3.2."""

import bisect
import itertools
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from companion._validation import (
    check_size_limit,
    format_value,
    make_read_only,
    validate_choice,
    validate_number,
)
from companion.neurons._figures import OUTCOMES, VERDICTS, Figure, draw_matrix, draw_outcomes
from companion.neurons.adjacency import MAX_NEURONS, DiGraph, build_digraph, read_weights
from companion.neurons.networks import GLNetwork
from companion.neurons.pasts import LocalPasts, Recording
from companion.rasters import Labels, LabelsLike, Spikes, get_neuron_index
from companion.results import Drawable, Table
from companion.studies import track_progress


def estimate_graph(
    spikes: Spikes,
    epsilon: float | None = None,
    xi: float = 0.001,
    prune: bool = False,
    labels: LabelsLike = None,
) -> InteractionGraph:
    """Estimate the interaction graph from `spikes`, one or several trials [time, neuron].

    The sensitivity of a target to a source is the largest gap between its firing frequencies after
    two local pasts that differ in that source alone. Each past must occur `n**(1/2 + xi)` times or
    more, where n is the total number of bins. The link is connected if the sensitivity exceeds
    `epsilon`, inconclusive if there is no such pair, and otherwise absent. With `prune`, while a
    target has both absent and inconclusive sources, its first absent source is removed and its
    pasts are counted again. `labels` names the neurons.

    The default `epsilon` is the noise level: the least multiple of 0.0001 at which the estimated
    probability of any false link is at most 5%, over all pairs of pasts that are compared.

    >>> network = GLNetwork([[0, 0.5], [0, 0]], baseline=0.1)
    >>> estimate_graph(network.simulate(100_000, rng=0), epsilon=0.1).connected.tolist()
    [[False, True], [False, False]]
    """
    return _build_graph(Recording(spikes, labels), epsilon, xi, prune)


def _build_graph(
    recording: Recording, epsilon: float | None, xi: float, prune: bool
) -> InteractionGraph:
    xi = validate_number("xi", xi, 0, 0.5, "()")
    prune = bool(validate_choice("prune", prune, [False, True]))
    check_size_limit("the number of neurons", len(recording.labels), MAX_NEURONS, "pass fewer")
    epsilon = None if epsilon is None else validate_number("epsilon", epsilon, 0, ends="(]")
    cutoff = _compute_cutoff(recording.n, xi)
    targets = track_progress(range(len(recording.labels)), "Counting local pasts")
    counts = [recording.count_pasts(target, cutoff) for target in targets]
    threshold = epsilon or _choose_epsilon(counts, cutoff)
    history: tuple[tuple[LocalPasts, ...], ...] = tuple((pasts,) for pasts in counts)
    while prune:
        history = tuple(
            _prune_sources(p, cutoff, threshold) for p in track_progress(counts, "Pruning")
        )
        # Pruning compares more pairs, which can raise the noise level, and so change the pruning.
        noise_level = epsilon or _choose_epsilon(itertools.chain(*history), cutoff)
        if noise_level <= threshold:
            break
        threshold = noise_level
    return InteractionGraph(threshold, xi, prune, recording.n, recording.labels, history)


def _compute_cutoff(n: int, xi: float) -> int:
    return math.ceil(n ** (0.5 + xi) - 1e-9)


def _compute_sensitivities(pasts: LocalPasts, cutoff: int) -> np.ndarray:
    """Δ [source] of one target, and NaN for a source without a pair of frequent pasts."""
    pairs, gaps = pasts.gaps(cutoff)
    sensitivities = np.full(len(pasts.observed), np.nan)
    np.fmax.at(sensitivities, pairs[:, 2], gaps)
    return sensitivities


def _prune_sources(pasts: LocalPasts, cutoff: int, epsilon: float) -> tuple[LocalPasts, ...]:
    """`pasts`, followed by the counts of the same target after each source is removed."""
    history = [pasts]
    ignored = []
    while True:
        sensitivities = _compute_sensitivities(history[-1], cutoff)
        absent = np.flatnonzero(sensitivities <= epsilon)
        if not len(absent) or not np.isnan(sensitivities[history[-1].observed]).any():
            return tuple(history)
        ignored.append(int(absent[0]))
        history.append(pasts.recording.count_pasts(pasts.target, pasts.min_count, ignored))


def _choose_epsilon(counts: Iterable[LocalPasts], cutoff: int) -> float:
    """The default ε: a union bound over all pairs of frequent pasts, or 0.05 if none has noise.

    Each gap is taken as normal. In its heavier tail the variance is raised by ε |κ₃| / 3κ₂, as in
    Bernstein's inequality: the third cumulant κ₃ matters if spikes are rare and counts unequal.
    """
    cumulants = np.hstack([pasts._compute_cumulants(pasts.gaps(cutoff)[0]) for pasts in counts])
    variances, third_cumulants = cumulants[:, cumulants[0] > 0]

    def is_calibrated(epsilon: float) -> bool:
        inflated = variances + epsilon * np.abs(third_cumulants) / (3 * variances)
        scales = np.sqrt(2 * np.concatenate([variances, inflated]))
        return sum(map(math.erfc, (epsilon / scales).tolist())) / 2 <= 0.05

    index = bisect.bisect(range(10_000), False, key=lambda k: is_calibrated(k / 10_000))
    return index / 10_000 if len(variances) else 0.05


class LinkEstimate(Drawable):
    """Verdicts on links, from a `sensitivity` [source, target] that is NaN where not measured."""

    labels: Labels
    epsilon: float
    sensitivity: np.ndarray

    @property
    def connected(self) -> np.ndarray:
        """True where the sensitivity exceeds ε."""
        return make_read_only(self.sensitivity > self.epsilon)

    @property
    def absent(self) -> np.ndarray:
        """True where the sensitivity was measured, and is at most ε."""
        return make_read_only(self.sensitivity <= self.epsilon)

    @property
    def inconclusive(self) -> np.ndarray:
        """True where no two frequent pasts differ in the source alone."""
        return make_read_only(np.isnan(self.sensitivity) & ~np.eye(len(self.labels), dtype=bool))

    @property
    def verdicts(self) -> np.ndarray:
        """The strings "connected", "absent" and "inconclusive", and "" on the diagonal."""
        return np.select([self.connected, self.absent, self.inconclusive], list(VERDICTS), "")

    def compare(self, truth: object) -> Comparison:
        """Compare the verdicts with `truth`: a `GLNetwork`, a networkx graph or a weight matrix.

        Neurons are matched by label if both sides have labels, and otherwise by index. Numbered
        columns do not identify a part of a larger network, so then the sizes must be equal.
        """
        weights, names = read_weights("truth", getattr(truth, "weights", truth))
        names = truth.labels if isinstance(truth, GLNetwork) else names
        indices = tuple(range(len(self.labels)))
        is_same_size = len(weights) == len(indices)
        names = names or (self.labels if is_same_size else tuple(range(len(weights))))
        if set(self.labels) <= set(names) and (is_same_size or self.labels != indices):
            order = [names.index(label) for label in self.labels]
            weights = weights[np.ix_(order, order)]
        elif not is_same_size or indices not in (names, self.labels):
            expected = format_value(self.labels)
            raise ValueError(f"truth must have the neurons {expected}; got {format_value(names)}")
        return Comparison(self, weights != 0)


@dataclass(frozen=True, eq=False, repr=False)
class InteractionGraph(LinkEstimate):
    """The result of `estimate_graph`, from `n` bins.

    Arrays are [source, target], and methods identify neurons by their `labels`. `pasts[target]`
    holds that target's counts: before pruning, and after each removed source.

    The masks `connected` (Δ > ε), `absent` (Δ ≤ ε) and `inconclusive` (no Δ) are also given as
    strings in `verdicts`. `compare(truth)` checks them against a `GLNetwork`, a networkx graph or
    a weight matrix, by label if both sides have labels, and otherwise by index.
    """

    epsilon: float
    xi: float
    prune: bool
    n: int
    labels: Labels
    pasts: tuple[tuple[LocalPasts, ...], ...]

    @property
    def cutoff(self) -> int:
        """The minimum count of a frequent local past, (4.6)."""
        return _compute_cutoff(self.n, self.xi)

    @cached_property
    def sensitivity(self) -> np.ndarray:  # type: ignore[override]
        """Δ, or NaN where not measured. A pruned source keeps its value at the time of removal."""
        values = np.full((len(self.labels),) * 2, np.nan)
        for pasts in itertools.chain.from_iterable(self.pasts):
            sensitivities = _compute_sensitivities(pasts, self.cutoff)
            values[pasts.observed, pasts.target] = sensitivities[pasts.observed]
        return make_read_only(values)

    @property
    def pruned(self) -> np.ndarray:
        """True for the absent links whose source was removed by pruning."""
        observed = np.column_stack([history[-1].observed for history in self.pasts])
        return make_read_only(self.absent & ~observed)

    @property
    def steps(self) -> tuple[InteractionGraph, ...]:
        """The graph before pruning and after each round, in which a target loses one source."""
        rounds = range(1, max(map(len, self.pasts)) + 1)
        return tuple(replace(self, pasts=tuple(p[:k] for p in self.pasts)) for k in rounds)

    def at(
        self, *, epsilon: float | None = None, xi: float | None = None, prune: bool | None = None
    ) -> InteractionGraph:
        """The graph of the same spikes under other settings; None keeps the current value.

        Counts are reused, unless `xi` is lower than before or pruning leaves a new set of sources.
        """
        epsilon = self.epsilon if epsilon is None else epsilon
        xi = self.xi if xi is None else xi
        prune = self.prune if prune is None else prune
        return _build_graph(self.pasts[0][0].recording, epsilon, xi, prune)

    def evidence(self, source: Hashable, target: Hashable) -> Table:
        """The two local pasts that attain the sensitivity of `target` to `source`, with their
        counts and the standard error of their gap. It has no rows if the link is inconclusive."""
        j = get_neuron_index("source", source, self.labels)
        i = get_neuron_index("target", target, self.labels)
        if i == j:
            raise ValueError(f"source and target must differ; got {source!r} twice")
        pasts = next(pasts for pasts in reversed(self.pasts[i]) if pasts.observed[j])
        pairs, gaps = pasts.gaps(self.cutoff)
        caption = f"{source} → {target} is {self.verdicts[j, i]}: "
        if self.inconclusive[j, i]:
            return Table(pasts.table([]).columns, caption + "no two pasts to compare")
        best = pairs[[np.where(pairs[:, 2] == j, gaps, -1).argmax()]]
        caption += f"Δ = {self.sensitivity[j, i]:.4f} (standard error {pasts.errors(best)[0]:.3f})"
        return Table(pasts.table(best[0, :2]).columns, caption)

    def table(self) -> Table:
        """A row for each ordered pair of neurons, with its sensitivity and verdict."""
        links = np.nonzero(self.verdicts)
        sources, targets = ([self.labels[k] for k in indices] for indices in links)
        columns = {"source": sources, "target": targets}
        columns["sensitivity"] = self.sensitivity[links].tolist()
        return Table(columns | {"verdict": self.verdicts[links].tolist()})

    def to_networkx(self, inconclusive: bool = False) -> DiGraph:
        """The connected links, and also the `inconclusive` ones if that is true. Each edge has the
        attributes `verdict` and `sensitivity`."""
        mask = self.connected | self.inconclusive & bool(inconclusive)
        attributes = {"verdict": self.verdicts, "sensitivity": self.sensitivity}
        graph = build_digraph(self.labels, mask, **attributes)
        graph.graph.update(epsilon=self.epsilon, xi=self.xi, n=self.n)
        return graph

    def figure(self, title: str = "") -> Figure:
        note = "" if title or self.connected.any() else self.summary()
        return draw_matrix(self, self.verdicts, VERDICTS, title, note)

    def summary(self) -> str:
        """The settings and the verdicts' counts. Without links, it states what was detectable."""
        counts = ", ".join(f"{getattr(self, verdict).sum():,} {verdict}" for verdict in VERDICTS)
        text = (
            f"Interaction graph of {len(self.labels)} neurons from {self.n:,} bins (ε = "
            f"{self.epsilon:g}, ξ = {self.xi:g}{', pruned' * self.prune}): {counts}"
        )
        if self.connected.any() or len(self.labels) == 1:
            return text
        if self.absent.any():
            return (
                f"{text}. The smallest detectable effect was a change of {self.epsilon:g} in the "
                f"spike probability{', in the conclusive pairs' * bool(self.inconclusive.any())}. "
                "The default ε falls with a longer recording or a higher ξ; "
                "fit_lasso detects weaker effects if they add up."
            )
        return (
            f"{text}. No effect of any size was detectable, since no two pasts that occur "
            f"{self.cutoff:,} times differ in one source alone. Try fewer neurons, "
            f"{'a lower ξ, ' * (self.xi > 0.001)}another bin width, more data, or fit_lasso."
        )

    def __repr__(self) -> str:
        return self.summary()


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Drawable):
    """An estimated `graph` and the true links `truth`. Arrays are [source, target]."""

    graph: LinkEstimate
    truth: np.ndarray

    @property
    def false_links(self) -> np.ndarray:
        """True for links that are declared connected and do not exist."""
        return self.graph.connected & ~self.truth

    @property
    def missed_links(self) -> np.ndarray:
        """True for links that exist and are declared absent. Inconclusive links do not count."""
        return self.graph.absent & self.truth

    @property
    def exact(self) -> bool:
        """Whether every verdict is conclusive and correct."""
        return not (self.false_links | self.missed_links | self.graph.inconclusive).any()

    @property
    def outcomes(self) -> np.ndarray:
        """The verdicts, with the errors named "false link" and "missed link"."""
        errors = [self.false_links, self.missed_links]
        return np.select(errors, ["false link", "missed link"], self.graph.verdicts)

    def figure(self, title: str = "") -> Figure:
        return draw_matrix(self.graph, self.outcomes, OUTCOMES, title)

    def drawing(self) -> Figure:
        """The links that are true or were declared connected, as arrows."""
        return draw_outcomes(self.outcomes, self.truth | self.graph.connected, self.graph.labels)

    def __repr__(self) -> str:
        return (
            f"{(self.graph.connected & self.truth).sum()} of {self.truth.sum()} links found; "
            f"{self.false_links.sum()} false, {self.missed_links.sum()} missed, "
            f"{self.graph.inconclusive.sum()} inconclusive"
        )
