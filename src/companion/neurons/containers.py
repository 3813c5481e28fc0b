"""The trials and neuron names of the objects that hold spike times.

Objects of pandas, Polars, Neo, pynapple and SpikeInterface are recognised by their attributes.
"""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple, Protocol, cast

import numpy as np

from companion._validation import format_value, to_python_scalar
from companion.datasets.readers.grids import normalize_heading
from companion.datasets.readers.recordings import UNITS_PER_SECOND, Raster, SpikeTimes
from companion.datasets.readers.spike_roles import NEURON, SAMPLE, TIME
from companion.rasters import Labels

MAX_TABLE_COLUMNS = 4  # of an array that may have a row for each spike
ID_HEADINGS = NEURON | {"id", "ids"}
TABLE_ADVICE = 'For one entry per spike, pass {"neuron": ids, "time": times}'


class Sorting(Protocol):
    """The methods of a SpikeInterface sorting. Its trains are sample numbers."""

    def get_unit_ids(self) -> Iterable[Hashable]: ...
    def get_num_segments(self) -> int: ...
    def get_sampling_frequency(self) -> float: ...
    def get_unit_spike_train(self, unit_id: Hashable, segment_index: int) -> np.ndarray: ...


class Rows(NamedTuple):
    """The sequences in a container: its trains, or its trials."""

    items: list
    names: Labels | None = None
    sampling_rate: float | None = None  # time units per second, if the container states it
    is_grouped: bool = False  # whether the items are known to be trains without padding


def list_trials(times: object) -> tuple[list[Rows], bool]:
    """The trains of each trial of `times`, and whether it was given as [trial][neuron]."""
    if hasattr(times, "get_unit_spike_train"):
        trials = _list_segments(cast(Sorting, times))
        return trials, len(trials) > 1
    rows = _list_rows(getattr(times, "segments", times))
    if not any(map(_is_trial, rows.items)):
        return [rows], False
    nested = [list_trials(item) for item in rows.items]
    if any(is_nested for _, is_nested in nested):
        raise ValueError(f"times must be flat for each neuron; got {format_value(times)}")
    return [trials[0] for trials, _ in nested], True


def is_id_column(values: np.ndarray) -> bool:
    """Whether `values` resemble neuron ids: whole numbers, of which at least a tenth repeat."""
    if values.dtype.kind not in "iuf" or (values % 1 != 0).any():
        return False
    is_zero_padded = (np.diff(np.trim_zeros(values, "b"), prepend=0) > 0).all()
    return not is_zero_padded and len(np.unique(values)) <= 0.9 * len(values)


def _list_segments(sorting: Sorting) -> list[Rows]:
    """A trial for each segment of `sorting`, in seconds from the segment's start."""
    names = tuple(map(to_python_scalar, sorting.get_unit_ids()))
    if not names:
        raise ValueError("times must hold at least one neuron; the sorting has no unit")
    rate = sorting.get_sampling_frequency()
    trials = [
        [sorting.get_unit_spike_train(name, segment_index=index) / rate for name in names]
        for index in range(sorting.get_num_segments())
    ]
    return [Rows(trains, names, 1.0, is_grouped=True) for trains in trials]


def _list_rows(times: object) -> Rows:
    """A frame's columns, a mapping's values, or else the items of `times`."""
    if isinstance(times, Raster) or (hasattr(times, "time_support") and hasattr(times, "columns")):
        raise ValueError("times is already binned; pass it to the estimator without bin_spikes")
    if isinstance(times, SpikeTimes):
        return Rows(list(times.times), times.names, UNITS_PER_SECOND.get(times.unit or ""), True)
    times = getattr(times, "spiketrains", times)
    names = _get_keys(times)
    if names is not None and hasattr(times, "__getitem__"):
        items = [times[name] for name in names]
    else:
        _check_orientation(times)
        items = list(times) if isinstance(times, Iterable) and np.iterable(times) else []
    if not items or not all(_is_sequence(item) or _is_container(item) for item in items):
        expected = "a sequence of times for each neuron, as in [[0.1, 0.5], [0.2]]"
        raise ValueError(f"times must hold {expected}; got {format_value(times)}")
    items = [_flatten_vector(item) for item in items]
    headings = [normalize_heading(name) if isinstance(name, str) else "" for name in names or ()]
    has_role = set(headings) & ((NEURON | TIME | SAMPLE) - {"t"})  # "t" alone may name a neuron
    if names and has_role and len(items) > 1 and not any(map(_is_trial, items)):
        return _group_by_neuron(names, headings, items)
    return Rows(items, names, 1.0 if hasattr(items[0], "time_support") else None)


def _get_keys(times: object) -> Labels | None:
    """The column names of a frame or structured array, or the keys of a mapping or Series."""
    keys = times.keys() if hasattr(times, "keys") else getattr(times, "columns", None)
    keys = times.dtype.names if isinstance(times, np.ndarray) else keys
    return None if keys is None else tuple(map(to_python_scalar, keys))


def _is_sequence(value: object) -> bool:
    return hasattr(value, "time_support") or (np.iterable(value) and not isinstance(value, str))


def _is_container(value: object) -> bool:
    attributes = "columns", "spiketrains", "get_unit_spike_train"
    return isinstance(value, Mapping | Raster) or any(hasattr(value, name) for name in attributes)


def _is_trial(item: Iterable[object]) -> bool:
    if _is_container(item) or (isinstance(item, np.ndarray) and item.dtype.names):
        return True
    return not hasattr(item, "time_support") and _is_sequence(next(iter(item), None))


def _flatten_vector(item: Iterable[object]) -> Iterable[object]:
    """`item` as a sequence that can be read twice. Arrays (n, 1) and (1, n) become flat."""
    if isinstance(item, np.ndarray) and item.ndim == 2 and min(item.shape) <= 1:
        return item.ravel()
    return item if hasattr(item, "__getitem__") or _is_container(item) else list(item)


def _check_orientation(times: object) -> None:
    """Raise ValueError if the rows of the table `times` appear to be spikes, not neurons."""
    if isinstance(times, list | tuple) and all(isinstance(row, list | tuple) for row in times):
        if {len(row) for row in times} not in [{k} for k in range(2, MAX_TABLE_COLUMNS + 1)]:
            return
        if any(np.iterable(cell) for cell in times[0]):
            return
        times = np.array(times)
    if not isinstance(times, np.ndarray) or times.ndim != 2 or not times.size:
        return
    row_count, column_count = times.shape
    is_narrow = column_count <= MAX_TABLE_COLUMNS and row_count > 2
    is_vector = column_count == 1 < row_count and times.dtype != object
    if is_vector or row_count > 20 * column_count or is_narrow and any(map(is_id_column, times.T)):
        raise ValueError(
            f"times has the shape {times.shape}, so its rows may be spikes. {TABLE_ADVICE}; for a "
            "neuron in each column, list(times.T); for one in each row, dict(enumerate(times))"
        )


def _group_by_neuron(names: Labels, headings: list[str], columns: list) -> Rows:
    """The trains in a table with one row for each spike, in sorted order of the neuron ids."""
    id_columns = [column for column, key in zip(columns, headings) if key in ID_HEADINGS]
    time_columns = [column for column, key in zip(columns, headings) if key in TIME | SAMPLE]
    if (len(columns), len(id_columns), len(time_columns)) != (2, 1, 1):
        raise ValueError(
            f"times has the columns {format_value(names)}, which are not one for each neuron. Pass "
            "datasets.read_spikes(frame), which finds each column's role and converts times to "
            f"seconds if their unit is stated. {TABLE_ADVICE}"
        )
    ids = np.asarray(id_columns[0])
    times = np.asanyarray(time_columns[0])
    if len(ids) != len(times) or not len(ids):
        raise ValueError(f"times must have one id for each time; got {len(ids)} and {len(times)}")
    try:
        order = np.argsort(ids, kind="stable")
        ids = ids[order]
        has_missing_id = bool((ids != ids).any())
    except TypeError:
        has_missing_id = True
    if has_missing_id:
        raise ValueError(f"times must have neuron ids of one type, none missing; got {ids}")
    starts = np.flatnonzero(np.r_[True, ids[1:] != ids[:-1]])
    return Rows(np.split(times[order], starts[1:]), tuple(ids[starts].tolist()), is_grouped=True)
