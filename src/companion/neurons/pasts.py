"""The local pasts of section 4.2 and their counts (4.5)."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from companion._kernels.local_pasts import count_frequent_pasts, find_comparable_pairs, pack_raster
from companion._validation import check_size_limit, make_read_only, validate_integer
from companion.rasters import LabelsLike, Spikes, as_named_trials, get_neuron_index
from companion.results import MAX_DISPLAY_ROWS, Immutable, Table, Tabular, Verbatim

MAX_PASTS = 100_000
MAX_ENTRIES = 10**8


class Recording(Immutable):
    """Concatenated trials, `packed` as [byte, time], with a cache of their local pasts.

    The cache is not a plain dict, which `Immutable` would make read-only on unpickling.
    """

    def __init__(self, spikes: Spikes, labels: LabelsLike) -> None:
        trials, self.labels = as_named_trials(spikes, labels)
        self.packed = pack_raster(trials[0] if len(trials) == 1 else np.concatenate(trials))
        self.last_bins = np.cumsum([len(trial) for trial in trials], dtype=np.intp) - 1
        self.n = self.packed.shape[1]
        self._cache: dict[tuple[int, frozenset[int]], LocalPasts] = OrderedDict()
        self.__post_init__()

    def count_pasts(self, target: int, min_count: int, ignored: Iterable[int] = ()) -> LocalPasts:
        """The pasts of `target` with N(w) ≥ `min_count`, over all sources but `ignored`.

        A cached result with a lower `min_count` is returned as it is.
        """
        key = target, frozenset(ignored)
        if key not in self._cache or self._cache[key].min_count > min_count:
            observed = np.ones(len(self.labels), bool)
            observed[[target, *ignored]] = False
            rows = count_frequent_pasts(self.packed, self.last_bins, target, observed, min_count)
            self._cache[key] = LocalPasts(self, target, observed, min_count, rows[:2].T, *rows[2:])
        return self._cache[key]


@dataclass(frozen=True, eq=False, repr=False)
class LocalPasts(Tabular):
    """The local pasts of neuron `target` that occur at least `min_count` times, shortest first.

    `counts[k]` is (N(w, 0), N(w, 1)) for the past w = `pattern(k)`, of length `lengths[k]`.
    `observed` [neuron] is true for the sources that the pasts include.
    """

    recording: Recording
    target: int
    observed: np.ndarray
    min_count: int
    counts: np.ndarray
    lengths: np.ndarray
    _ends: np.ndarray  # the last bin of one occurrence
    _parents: np.ndarray  # the past without that bin, as an index among those of its length

    def __len__(self) -> int:
        return len(self.counts)

    def pattern(self, k: int) -> np.ndarray:
        """The past with index `k`, as a bool array [time, observed neuron], oldest bin first."""
        window = self.recording.packed[:, self._ends[k] - self.lengths[k] + 1 : self._ends[k] + 1]
        return np.unpackbits(window, axis=0, count=len(self.observed)).T[:, self.observed] > 0

    @cached_property
    def pairs(self) -> np.ndarray:
        """Rows (w, v, source): two pasts of one length that differ in that source alone."""
        rows = self.recording.packed[:, self._ends.astype(np.intp)].T & np.packbits(self.observed)
        size = np.unique_counts(self.lengths).counts.max(initial=0) ** 2.0 * rows.shape[1]
        check_size_limit("pairs of pasts", size, MAX_ENTRIES, "raise xi or min_count")
        return make_read_only(find_comparable_pairs(rows, self.lengths, self._parents))

    def gaps(self, min_count: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows of `pairs` whose pasts both occur `min_count` times or more, and their gaps
        |p̂(1|w) − p̂(1|v)| as an array [pair]."""
        totals = self.counts.sum(axis=1)
        is_frequent = totals >= validate_integer("min_count", min_count, self.min_count)
        pairs = self.pairs[is_frequent[self.pairs[:, :2]].all(axis=1)]
        w, v, _ = pairs.T
        # A single division, so that a gap equal to ε is not rounded above it.
        numerators = np.abs(self.counts[w, 1] * totals[v] - self.counts[v, 1] * totals[w])
        return pairs, numerators / (totals[w] * totals[v])

    def errors(self, pairs: np.ndarray) -> np.ndarray:
        """The standard error of the gap for each row of `pairs`, assuming p(1|w) = p(1|v)."""
        return np.sqrt(self._compute_cumulants(pairs)[0])

    def _compute_cumulants(self, pairs: np.ndarray) -> np.ndarray:
        """[2, pair]: the variance and third cumulant of p̂(1|w) − p̂(1|v), if p(1|w) = p(1|v)."""
        counts = self.counts[pairs[:, :2]]  # [pair, past, outcome]
        totals = counts.sum(axis=2)
        p = counts[..., 1].sum(axis=1) / totals.sum(axis=1)
        w, v = 1 / totals.T
        return p * (1 - p) * np.array([w + v, (1 - 2 * p) * (w**2 - v**2)])

    def table(self, which: Iterable[int] | None = None) -> Table:
        """A row for each past, or for the indices `which`: each source's bins, and the counts."""
        indices = list(range(len(self)) if which is None else which)
        size = self.lengths[indices].sum() * self.observed.sum(dtype=float)
        check_size_limit("the table's digits", size, MAX_ENTRIES, "choose pasts with which")
        labels = self.recording.labels
        patterns = [self.pattern(k) for k in indices]
        trains = {
            f"#{labels[source]}": [Verbatim("".join(np.where(w[:, j], "1", "0"))) for w in patterns]
            for j, source in enumerate(np.flatnonzero(self.observed))
        }
        totals = self.counts[indices].sum(axis=1)
        ones = self.counts[indices, 1]
        counts = {"N(w)": totals.tolist(), "N(w, 1)": ones.tolist(), "p̂(1|w)": ones / totals}
        return Table(trains | counts, f"Local pasts of neuron {labels[self.target]}")

    def _preview(self) -> Table:
        table = self.table(range(min(len(self), MAX_DISPLAY_ROWS)))
        suffix = f" (the shortest {len(table)} of {len(self):,})" if len(table) < len(self) else ""
        return Table(table.columns, table.caption + suffix)


def count_pasts(
    spikes: Spikes, target: Hashable, min_count: int = 1, labels: LabelsLike = None
) -> LocalPasts:
    """Count the local pasts of `target`: the other neurons' bins since its last spike.

    `spikes` is a raster [time, neuron] or a list of trials, and `labels` names its neurons. The
    result holds N(w, 0) and N(w, 1) for each past w that occurs at least `min_count` times.

    >>> count_pasts([[1, 0], [0, 1], [1, 0], [0, 1], [0, 0]], target=0).counts.tolist()
    [[1, 1]]
    """
    recording = Recording(spikes, labels)
    min_count = validate_integer("min_count", min_count, 1)
    check_size_limit("bins / min_count", recording.n / min_count, MAX_PASTS, "raise min_count")
    return recording.count_pasts(get_neuron_index("target", target, recording.labels), min_count)
