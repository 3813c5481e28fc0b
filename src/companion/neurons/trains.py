"""Conversion and validation of spike trains."""

import datetime
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from companion._validation import format_value
from companion.neurons.containers import TABLE_ADVICE, Rows, is_id_column, list_trials
from companion.rasters import Labels, align_trials

type Time = float | np.ndarray | np.timedelta64 | datetime.timedelta | None
type Times = Time | Iterable[Time]
type Unit = Literal["seconds", "other", "timedelta"] | None  # the first two are Neo quantities


class Train(NamedTuple):
    """The spikes of one neuron in one trial."""

    times: np.ndarray  # sorted and distinct; in seconds if they have a unit
    unit: Unit
    precision: float  # the relative rounding error of a float16 or float32 input, otherwise 0
    start: Times  # Neo's t_start and t_stop, or the ends of pynapple's time_support
    stop: Times


class Trains(NamedTuple):
    """The trains [trial][neuron] of a recording, with the neurons in one order."""

    trials: list[list[Train]]
    names: Labels | None
    is_nested: bool  # whether the input was [trial][neuron]
    sampling_rate: float | None  # time units per second, if the input states it


def read_trials(times: object) -> Trains:
    """Convert `times`, in any form that `bin_spikes` takes. Trials are matched by neuron name."""
    containers, is_nested = list_trials(times)
    trials = [_read_trains(rows) for rows in containers]
    names, orders = align_trials("times", _list_names(containers))
    trials = [[trial[k] for k in order] if order else trial for trial, order in zip(trials, orders)]
    if len(sizes := {len(trains) for trains in trials}) > 1:
        raise ValueError(f"times must have the same neurons in every trial; got {sorted(sizes)}")
    rates = {rows.sampling_rate for rows in containers}
    rates |= {1.0 for trains in trials for train in trains if train.unit}
    if len(rates := rates - {None}) > 1:
        raise ValueError(f"times must have one unit in every trial; got {rates} units per second")
    return Trains(trials, names, is_nested, next(iter(rates), None))


def _list_names(containers: list[Rows]) -> list[Labels | None]:
    """Each trial's neuron names: its keys, or else the distinct `name` attributes of its trains.

    Attributes that no two trials share identify trains, not neurons, and are ignored.
    """
    names = [tuple(getattr(item, "name", None) for item in rows.items) for rows in containers]
    are_distinct = all(len(set(each) - {None, ""}) == len(each) for each in names)
    is_usable = are_distinct and set(names[0]).intersection(*names)
    return [rows.names or (each if is_usable else None) for rows, each in zip(containers, names)]


def convert_times(name: str, values: object) -> tuple[np.ndarray, Unit, float]:
    """`values` as int64 or float64 (in seconds if they have a unit), their unit and precision."""
    if isinstance(values, datetime.timedelta):
        values = getattr(values, "asm8", None) or np.timedelta64(values)
    if isinstance(values, list | tuple) and values and hasattr(values[0], "rescale"):
        raise ValueError(f"{name} must be one array with a unit, not a list of single quantities")
    if isinstance(values, np.float32):  # a width of float32(0.1) means 0.1
        values = float(str(values))
    try:
        array = np.asarray(values)
        array = array.astype(float) if array.dtype == object else array
        unit = getattr(values, "units", None) if hasattr(values, "rescale") else None
        scale = None if unit is None else float(unit.rescale("s"))
    except TypeError, ValueError:
        array = np.array("")
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s"), "timedelta", 0.0
    if array.dtype.kind not in "iuf" or np.isinf(array).any():
        raise ValueError(f"{name} must be finite numbers or durations; got {format_value(values)}")
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        array = values.compressed()
    is_float = array.dtype.kind == "f"
    precision = float(np.finfo(array.dtype).eps) / 2 if is_float and array.itemsize < 8 else 0.0
    array = array.astype(float if is_float else np.int64)
    if scale is None:
        return array, None, precision
    return array * scale, "seconds" if scale == 1 else "other", precision


def _read_trains(rows: Rows) -> list[Train]:
    """One `Train` for each neuron of a trial."""
    values = [row.t if hasattr(row, "time_support") else row for row in rows.items]
    columns = [convert_times("times", row) for row in values]
    if not rows.is_grouped:
        _check_layout([times for times, *_ in columns])
    trains = [
        Train(np.unique(times[~np.isnan(times)]), unit, precision, *_get_limits(row))
        for row, (times, unit, precision) in zip(rows.items, columns)
    ]
    if len({train.unit is None for train in trains if len(train.times)}) > 1:
        raise ValueError("times must carry a unit for every neuron or for none")
    return trains


def _check_layout(rows: list[np.ndarray]) -> None:
    """Raise ValueError if one of `rows` appears to hold neuron ids, or zero padding."""
    is_table = len(rows) > 1 and len({times.size for times in rows}) == 1
    for index, times in enumerate(rows):
        if times.ndim != 1:
            raise ValueError(f"times must be flat for each neuron; got the shape {times.shape}")
        if is_table and is_id_column(times):
            raise ValueError(
                f"sequence {index} of times repeats whole numbers, so it may hold neuron ids or "
                f"counts. {TABLE_ADVICE}; if these are spike times, apply np.unique to each train"
            )
    for index, times in enumerate(rows):
        trimmed = np.trim_zeros(times, "b")
        zero_count = len(times) - len(trimmed)
        is_sorted = len(trimmed) and (np.diff(trimmed, prepend=0) >= 0).all()
        if (zero_count > 1 and (is_table or is_sorted)) or (zero_count and is_table and is_sorted):
            raise ValueError(
                f"times of neuron {index} end in zeros, which looks like zero padding and would "
                "become a spike at time 0. Pad with NaN, or sort the times if that spike is real. "
                + TABLE_ADVICE
            )


def _get_limits(row: object) -> tuple[Times, Times]:
    """The start and stop of the recording of `row`, with an entry for each epoch in pynapple."""
    support = getattr(row, "time_support", None)
    if support is None:
        return getattr(row, "t_start", None), getattr(row, "t_stop", None)
    # A series that was given no support takes its own first and last spike, which state nothing.
    times = np.asarray(getattr(row, "t", ()))
    is_inferred = len(times) and [*support.start, *support.end] == [times[0], times[-1]]
    return (None, None) if is_inferred else (list(support.start), list(support.end))
