"""What the readers of spikes return."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from companion.results import Table, Tabular

UNITS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6}


@dataclass(frozen=True, eq=False, repr=False)
class SpikeTimes(Tabular, Mapping[str, np.ndarray]):
    """A mapping from each neuron's name to its sorted spike times.

    The `unit` of the times is "s", "ms", "us", "samples", or None if unknown. `trial` names the
    trial, if there are several. `notes` says what was understood and what was ignored.
    """

    names: tuple[str, ...]
    times: tuple[np.ndarray, ...]
    unit: str | None
    trial: str | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def __getitem__(self, name: str) -> np.ndarray:
        return self.times[self._indices[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SpikeTimes):
            return NotImplemented
        has_same_labels = self.names == other.names and self.unit == other.unit
        return has_same_labels and all(map(np.array_equal, self.times, other.times))

    @property
    def trials(self) -> tuple[SpikeTimes]:
        """This recording as its only trial."""
        return (self,)

    @property
    def duration(self) -> float:
        """The time from the first spike of all to the last."""
        ends = [times[end] for times in self.times if len(times) for end in (0, -1)]
        return float(np.ptp(ends or [0]))

    def table(self) -> Table:
        """Each neuron's number of spikes, its first and last, and its rate over `duration`."""
        ends = {
            heading: [float(times[end]) if len(times) else None for times in self.times]
            for heading, end in [("first", 0), ("last", -1)]
        }
        return _tabulate_rates(self.trials, ends)


@dataclass(frozen=True, eq=False, repr=False)
class Raster(Tabular):
    """Binned spikes: `spikes` [bin, neuron], which ``np.asarray`` also gives, is true where
    `counts` [bin, neuron] is positive.

    `names` names the neurons. `bin_width` is in `unit`, or None if the file has no time column.
    `trial` and `notes` are as in `SpikeTimes`.
    """

    spikes: np.ndarray
    names: tuple[str, ...]
    counts: np.ndarray | None = None
    bin_width: float | None = None
    unit: str | None = None
    trial: str | None = None
    notes: tuple[str, ...] = ()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.spikes, dtype, copy=copy)

    @property
    def trials(self) -> tuple[Raster]:
        """This raster as its only trial."""
        return (self,)

    @property
    def duration(self) -> float:
        """The time that the bins cover, in `unit` if that is known and otherwise in bins."""
        return len(self.spikes) * (self.bin_width if self.unit and self.bin_width else 1)

    def table(self) -> Table:
        """Each neuron's number of spikes and its rate."""
        return _tabulate_rates(self.trials, {})


class Trials(tuple[SpikeTimes | Raster, ...]):
    """A tuple with a `SpikeTimes` or a `Raster` for each trial. All have the same neurons."""

    __slots__ = ()

    @property
    def trials(self) -> Trials:
        """This tuple."""
        return self

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the neurons."""
        return self[0].names

    @property
    def unit(self) -> str | None:
        """The unit of time."""
        return self[0].unit

    @property
    def notes(self) -> tuple[str, ...]:
        """What was understood and what was ignored."""
        return self[0].notes

    def table(self) -> Table:
        """Each neuron's number of spikes and its rate, over all trials."""
        return _tabulate_rates(self, {})

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def _count_spikes(trial: SpikeTimes | Raster) -> np.ndarray:
    if isinstance(trial, SpikeTimes):
        return np.array([len(times) for times in trial.times])
    return (trial.spikes if trial.counts is None else trial.counts).sum(axis=0, dtype=np.int64)


def _tabulate_rates(trials: tuple[SpikeTimes | Raster, ...], columns: dict[str, list]) -> Table:
    first = trials[0]
    counts = np.sum([_count_spikes(trial) for trial in trials], axis=0)
    duration = sum(trial.duration for trial in trials) / UNITS_PER_SECOND.get(first.unit or "", 1)
    rate = "spikes per unit of time"
    caption = [f"{len(trials):,} trials"] * (len(trials) > 1)
    if isinstance(first, Raster):
        rate = rate if first.unit else "spikes per bin"
        caption.append(f"{sum(len(np.asarray(trial)) for trial in trials):,} bins")
    else:
        caption.append(f"Time unit: {first.unit or 'not stated'}")
    columns = {"neuron": list(first.names), "spikes": counts.tolist(), **columns}
    rates = (counts / (duration or np.nan)).tolist()
    columns["rate (Hz)" if first.unit in UNITS_PER_SECOND else rate] = rates
    return Table(columns, ". ".join([*caption, *first.notes]))
