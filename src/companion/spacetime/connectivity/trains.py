"""Conversion of spike times to whole milliseconds on one clock, with checks of their unit."""

import numpy as np

from companion._validation import check_size_limit, validate_number
from companion.neurons.trains import Train, read_trials
from companion.rasters import Labels, LabelsLike, validate_labels
from companion.reference.connectivity import MAX_LAG

MAX_NEURONS = 1000
MAX_SPIKES = 3 * 10**7
MAX_SECONDS = 10**10
ROUNDING_MARGIN = 1e-3  # ms; a time within rounding error of a whole millisecond counts as on it
UNIT_ADVICE = (
    "pass sampling_rate, the number of time units in a second: 1000 for milliseconds, "
    "30000 for samples at 30 kHz, or 1 to confirm seconds"
)


def read_trains(
    times: object, sampling_rate: float | None, labels: LabelsLike
) -> tuple[list[np.ndarray], Labels, float]:
    """Each neuron's distinct spike times in int64 milliseconds, the labels, and the duration in s.

    Trials are concatenated more than MAX_LAG apart, so that no pair of spikes spans two of them.
    Each lasts from its first spike to its last.
    """
    recording = read_trials(times)
    trials = recording.trials
    neuron_count = len(trials[0])
    if neuron_count < 2:
        raise ValueError(f"times must hold at least 2 neurons; got {neuron_count}")
    check_size_limit("the number of neurons", neuron_count, MAX_NEURONS, "pass fewer neurons")
    spike_count = sum(len(train.times) for trial in trials for train in trial)
    check_size_limit("the number of spikes", spike_count, MAX_SPIKES, "pass a shorter recording")
    if not spike_count:
        raise ValueError("times must hold at least one spike; every train is empty")
    labels = validate_labels(recording.names if labels is None else labels, neuron_count)
    all_trains = [train for trial in trials for train in trial]
    rate = _resolve_sampling_rate(sampling_rate, recording.sampling_rate, all_trains)

    segments = []
    offset = 0
    for trial in trials:
        if any(len(train.times) for train in trial):
            ticks = [_convert_to_milliseconds(train, rate) for train in trial]
            first = min(int(train[0]) for train in ticks if len(train))
            last = max(int(train[-1]) for train in ticks if len(train))
            segments.append([train + (offset - first) for train in ticks])
            offset += last - first + 1 + MAX_LAG
    _check_resolution(trials, rate, offset / 1000)
    duration = (offset - MAX_LAG * len(segments)) / 1000
    return [np.concatenate(parts) for parts in zip(*segments)], labels, duration


def _resolve_sampling_rate(
    sampling_rate: float | None, stated_rate: float | None, trains: list[Train]
) -> float:
    """The number of time units in a second. Raise ValueError if it is unknown and the times are
    implausible as seconds."""
    if stated_rate and sampling_rate is not None:
        raise ValueError(f"sampling_rate must be None if times have a unit; got {sampling_rate}")
    if sampling_rate is not None:
        return validate_number("sampling_rate", sampling_rate, 0, ends="(]")
    intervals = np.concatenate([np.diff(train.times) for train in trains])
    if not stated_rate and len(intervals):
        median = np.median(intervals)
        is_whole = not (intervals % 1).any()
        if is_whole or median < 0.002 or (median > 2 and intervals.mean() > 5):
            raise ValueError(
                f"times do not appear to be in seconds: the median interval between a neuron's "
                f"spikes is {median:.4g}; {UNIT_ADVICE}"
            )
    return stated_rate or 1.0


def _convert_to_milliseconds(train: Train, rate: float) -> np.ndarray:
    largest = float(np.abs(train.times).max(initial=0)) / rate
    check_size_limit("the largest time in seconds", largest, MAX_SECONDS, "check sampling_rate")
    if largest * train.precision > 0.0005:
        raise ValueError(
            f"times near {largest:.4g} s have a float type too narrow to resolve 1 ms; "
            "read them again as float64 or as sample numbers"
        )
    return np.unique(np.floor(train.times * (1000 / rate) + ROUNDING_MARGIN).astype(np.int64))


def _check_resolution(trials: list[list[Train]], rate: float, duration: float) -> None:
    """Raise ValueError for a clock coarser than 1 ms, whose ticks would be peaks in every pair."""
    pooled = (np.unique(np.concatenate([train.times for train in trial])) for trial in trials)
    gaps = np.concatenate([np.diff(times) for times in pooled]) * (1000 / rate)
    expected_short_gaps = len(gaps) ** 2 / (1000 * duration)
    if expected_short_gaps > 20 and gaps.min() > 1.01:
        raise ValueError(
            f"times must have a resolution of 1 ms or finer; no two distinct times are closer than "
            f"{gaps.min():.4g} ms. Check sampling_rate, or use fit_lasso for binned spikes"
        )
