"""Conversion of spike times to rasters (section 4.4)."""

import itertools
import math
from typing import Any

import numpy as np

from companion._validation import check_size_limit, format_value, validate_number
from companion.neurons.trains import Time, Times, Train, Trains, convert_times, read_trials
from companion.rasters import MAX_CELLS, attach_names

ROUNDING_ERROR = 4 * np.finfo(float).eps
DEFAULT_OVERLAP = 0.01
SYNAPTIC_DELAY = 0.002  # seconds
MIN_RATE_IN_HZ = 0.2  # 200 Hz if the times were milliseconds, which no neuron sustains


def bin_spikes(
    times: object, width: Time, start: Times = None, stop: Times = None
) -> np.ndarray | list[np.ndarray]:
    """A bool array [time, neuron], true where a neuron fired in [start + k width, start + (k + 1)
    width). A time within rounding error of an edge counts as on it.

    `times` is one of:

    - a list, dict or frame with a sequence of times for each neuron, which may be unsorted,
      repeated or padded with NaN;
    - a frame or dict of two columns, such as "neuron" and "time", with a row for each spike;
    - the result of `datasets.read_spikes`, Neo spike trains, a pynapple `TsGroup`, or a
      SpikeInterface sorting, whose times are seconds from the start of each segment.

    If times carry a unit other than seconds, `width`, `start` and `stop` need units too. If the
    neurons have names, the array has them as `names`, and the estimators use them as labels.

    By default the bins run from 0 to the last spike, or between the limits that Neo or pynapple
    state. Spikes outside a given `start` or `stop` are excluded. For a list of trials, give a list
    of starts and a list of stops, or `times` as [trial][neuron]; neurons are matched by name.

    >>> bin_spikes([[0.0, 0.3], [0.1, float("nan")]], width=0.1).T.astype(int).tolist()
    [[1, 0, 0, 1], [0, 1, 0, 0]]
    >>> bin_spikes({"unit": [7, 3, 7], "time": [0.0, 0.1, 0.3]}, width=0.1).names
    (3, 7)
    """
    trials, names, is_nested, _ = read_trials(times)
    unit = getattr(times, "unit", None)  # a frame's attribute would be its column
    if isinstance(unit, str) and unit == "samples" and isinstance(width, float) and 0 < width < 1:
        raise ValueError(
            f"times are in samples, so width must be at least 1; got {width}. "
            "For a width in seconds, pass sampling_rate to read_spikes"
        )
    starts, stops = (list(value) if np.iterable(value) else None for value in (start, stop))

    def bin_trial(trains: list[Train], start: Times, stop: Times) -> np.ndarray:
        count = len(trials) * len(starts or [start])
        return attach_names(_bin_interval(trains, width, start, stop, count), names)

    if starts is None and stops is None:
        rasters: list = [bin_trial(trains, start, stop) for trains in trials]
    elif starts and stops and len(starts) == len(stops):
        rasters = [[bin_trial(trains, *ends) for ends in zip(starts, stops)] for trains in trials]
    else:
        values = f"{format_value(start)}, {format_value(stop)}"
        raise ValueError(f"start and stop must have one entry for each trial; got {values}")
    return rasters if is_nested else rasters[0]


def overlap(times: object, width: Time, start: Time = None) -> np.ndarray:
    """An array [neuron]: the fraction of its distinct spike times that binning merges into another.

    The arguments are those of `bin_spikes`. Trials, given as [trial][neuron], are pooled.

    >>> overlap([[0, 1, 5, 9], []], width=2).tolist()
    [0.25, 0.0]
    """
    trials = read_trials(times).trials
    starts = [_resolve_start(start, trains) for trains in trials]
    all_trains = [train for trains in trials for train in trains]
    return _compute_overlap(trials, starts, _validate_width(width, all_trains))


def choose_width(times: object, limit: float | None = None, start: Time = None) -> float | Any:
    """A bin width: the last before the `overlap` of some neuron first reaches `limit`.

    The textbook's rule is `limit=0.01`. Regular firing lets it return widths that hide every
    synapse, so the default is that width or 2 ms, a synaptic delay, whichever is smaller.
    Fractional times without a unit count as seconds if some neuron fires at 0.2 Hz or more. In an
    unknown unit, a hundredth of the shortest mean interspike interval replaces 2 ms. Neither bound
    is taken below the smallest gap between two spikes.

    `times` and `start` are those of `bin_spikes`. Overlap is not monotone in the width, so all
    widths with three significant digits are tried in increasing order. For times with a unit the
    result is a Neo quantity or a NumPy duration, as they are.

    >>> choose_width([range(0, 100_000, 100)], limit=0.01)
    100.0
    >>> choose_width([np.arange(0, 100, 0.5), np.arange(0.001, 100, 0.5)])
    0.002
    """
    recording = read_trials(times)
    trials = recording.trials
    starts = [_resolve_start(start, trains) for trains in trials]
    has_limit = limit is not None
    limit = validate_number("limit", limit if has_limit else DEFAULT_OVERLAP, 0, 0.5, "(]")
    rows = (t.times[t.times.searchsorted(s) :] for trains, s in zip(trials, starts) for t in trains)
    gaps = [np.diff(row) for row in rows]
    if not any(map(len, gaps)):
        raise ValueError("times must hold a neuron with two spikes, or no width gives an overlap")
    # Only spikes closer than the width can merge, so no width below this gap reaches the limit.
    lower_bound = min(np.quantile(gap, limit, method="lower") for gap in gaps if len(gap))
    max_width = math.inf if has_limit else _compute_max_width(recording)
    decade = math.floor(math.log10(min(lower_bound, max_width)))
    indices = itertools.count(decade * 900)  # 900 widths a decade
    widths = (float(f"{100 + k % 900}e{k // 900 - 2}") for k in indices)
    is_too_wide = lambda w: w > lower_bound and _compute_overlap(trials, starts, w).max() >= limit
    width = next(
        w for w, wider in itertools.pairwise(widths) if wider > max_width or is_too_wide(wider)
    )
    if unit := next((train.unit for trains in trials for train in trains if train.unit), None):
        if unit == "timedelta":
            return np.timedelta64(round(width * 1e9), "ns")
        import quantities  # installed, since the times are its arrays

        return width * quantities.s
    return width


def _compute_max_width(recording: Trains) -> float:
    """The widest bin that is expected to separate a spike from its effect on another neuron."""
    pooled = [np.unique(np.concatenate([t.times for t in trains])) for trains in recording.trials]
    duration = sum(float(np.ptp(times)) for times in pooled if len(times))
    spike_counts = np.sum([[len(t.times) for t in trains] for trains in recording.trials], axis=0)
    max_rate = spike_counts.max() / duration
    is_whole = not any((times % 1).any() for times in pooled)
    if recording.sampling_rate or (max_rate >= MIN_RATE_IN_HZ and not is_whole):
        width = SYNAPTIC_DELAY * (recording.sampling_rate or 1)
    else:
        width = 0.01 / max_rate
    min_gap = min(np.diff(times).min() for times in pooled if len(times) > 1)
    return float(f"{max(math.floor(width) if is_whole else width, min_gap):.3g}")


def _compute_overlap(trials: list[list[Train]], starts: list[float], width: float) -> np.ndarray:
    merged_count, spike_count = np.zeros((2, len(trials[0])))
    for trains, start in zip(trials, starts):
        for neuron, train in enumerate(trains):
            bins = _compute_bins(train.times, train.precision, width, start)
            bins = bins[bins.searchsorted(0) :]
            merged_count[neuron] += np.count_nonzero(bins[1:] == bins[:-1])
            spike_count[neuron] += len(bins)
    return merged_count / np.maximum(spike_count, 1)


def _compute_bins(times: np.ndarray, precision: float, width: float, start: float) -> np.ndarray:
    """The bin index of each time: exact for integers, and otherwise with a rounding tolerance."""
    if times.dtype.kind == "i" and isinstance(width, int) and isinstance(start, int):
        return (times - start) // width
    tolerance = (np.abs(times) * (precision + ROUNDING_ERROR) + abs(start) * ROUNDING_ERROR) / width
    if tolerance.max(initial=0) >= 0.5:
        raise ValueError(
            f"width {width} is finer than the precision of times near {np.abs(times).max()}; "
            "use wider bins, float64 or whole sample numbers"
        )
    return np.floor((times - start) / width + tolerance).astype(np.int64)


def _bin_interval(
    trains: list[Train], width: Time, start: Times, stop: Times, count: int
) -> np.ndarray:
    """The raster of [`start`, `stop`). The size limit applies to `count` such rasters together."""
    width = _validate_width(width, trains)
    _check_common_limits(trains, start, stop)
    start = _resolve_start(start, trains)
    end = max(_list_limits("stop", stop, trains), default=None)
    if end is not None and end <= start:
        raise ValueError(f"stop must come after start, {start}; got {end}")
    # The index of `start`, counted from `end` and rounded down, is minus the number of bins.
    bin_count = 0 if end is None else -int(_compute_bins(np.array([start]), 0, width, end)[0])
    columns = []
    for train in trains:
        times = train.times[train.times.searchsorted(start - width) :]
        if stop is not None and end is not None:
            times = times[: times.searchsorted(end)]
            times = times[_compute_bins(times, train.precision, width, end) < 0]
        bins = _compute_bins(times, train.precision, width, start)
        columns.append(bins[bins >= 0])
        bin_count = max(bin_count, int(bins.max(initial=-1)) + 1)
    if not bin_count:
        raise ValueError("times must hold a spike after start, unless stop is given")
    advice = "check that times and width share a unit, or give start and stop"
    check_size_limit("bins × neurons", bin_count * len(trains) * count, MAX_CELLS, advice)
    spikes = np.zeros((bin_count, len(trains)), bool)
    for neuron, bins in enumerate(columns):
        spikes[bins.astype(np.intp), neuron] = True
    return spikes


def _validate_time(name: str, value: Times, trains: list[Train]) -> float:
    """The argument `name` as one number in the unit of `trains`: an int if it is whole."""
    array, unit, _ = convert_times(name, value)
    units = {train.unit for train in trains} - {None}
    if array.ndim or np.isnan(array):
        raise ValueError(f"{name} must be one finite time; got {format_value(value)}")
    if (unit and not units) or (not unit and array != 0 and units - {"seconds"}):
        raise ValueError(
            f"{name} must carry a unit, such as 10 * quantities.ms or a timedelta, exactly when "
            f"times do; got {format_value(value)}"
        )
    return int(array) if array % 1 == 0 and abs(array) < 2**62 else float(array)


def _validate_width(width: Time, trains: list[Train]) -> float:
    value = _validate_time("width", width, trains)
    validate_number("width", value, 0, ends="(]")
    return value


def _list_limits(name: str, value: Times, trains: list[Train]) -> list[float]:
    """The argument `name`, "start" or "stop", or if it is None all those that `trains` state."""
    if value is not None:
        return [_validate_time(name, value, trains)]
    stated = [getattr(train, name) for train in trains]
    limits = [x for each in stated for x in (each if isinstance(each, list) else [each])]
    return [_validate_time(name, limit, trains) for limit in limits if limit is not None]


def _check_common_limits(trains: list[Train], start: Times, stop: Times) -> None:
    """Raise ValueError if the default limits include time in which a neuron was not recorded."""
    for name, value in ("start", start), ("stop", stop):
        limits = _list_limits(name, value, trains)
        if limits and not math.isclose(min(limits), max(limits), rel_tol=1e-7):
            raise ValueError(
                f"times state several values of {name}, from {min(limits):g} to {max(limits):g} s, "
                "and unrecorded time would count as silence. Pass start and stop within which all "
                "neurons were recorded, as two lists if there are several epochs"
            )


def _resolve_start(start: Times, trains: list[Train]) -> float:
    """The left edge of the first bin: `start`, or else the earliest stated, or else 0."""
    if starts := _list_limits("start", start, trains):
        return min(starts)
    if (first := min(train.times.min(initial=0) for train in trains)) < 0:
        raise ValueError(f"start must be given when times are negative; the first is {first}")
    return 0
