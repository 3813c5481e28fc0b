"""The estimator of synaptic connectivity."""

from collections.abc import Iterable

import numpy as np

from companion._kernels.correlogram_counts import count_correlograms, merge_trains
from companion._validation import check_size_limit, validate_number
from companion.rasters import LabelsLike
from companion.reference.connectivity import MAX_LAG
from companion.spacetime.connectivity.links import Connectivity
from companion.spacetime.connectivity.trains import read_trains
from companion.spacetime.connectivity.window_tests import (
    compute_critical_z,
    discount_indirect_paths,
    discount_shared_input,
    run_pair_tests,
)
from companion.studies import track_progress

MAX_SPIKE_PAIRS = 2 * 10**10


def infer_connectivity(
    times: Iterable[object],
    *,
    sampling_rate: float | None = None,
    level: float = 0.05,
    labels: LabelsLike = None,
) -> Connectivity:
    """Test each ordered pair of neurons for a synapse: a brief change in the target's rate, 1 to
    11 ms after the source's spikes, that neither the rest of their cross-correlogram nor the
    other neurons predict.

    `times` is a mapping from neuron to spike times, a list of trains, a list of such trials, or
    anything else that `neurons.bin_spikes` takes. Times are in seconds, unless they state their
    unit or `sampling_rate` gives the number of time units in a second (1000 for milliseconds).
    `level` bounds the probability of any false link in the recording. `labels` names the neurons.

    >>> rng = np.random.default_rng(0)
    >>> a, b = rng.uniform(0, 600, (2, 3000))
    >>> links = infer_connectivity({"a": a, "b": np.append(b, a[:150] + 0.002)})
    >>> links.connected.tolist(), round(float(links.effects[0, 1]), 2)
    ([[False, True], [False, False]], 0.05)
    """
    level = validate_number("level", level, 1e-12, 1, "[)")
    trains, labels, duration = read_trains(times, sampling_rate, labels)
    keys = merge_trains(trains)
    sample = keys[::100]
    followers = keys.searchsorted(sample + MAX_LAG * len(trains)) - keys.searchsorted(sample)
    description = f"the number of pairs of spikes within {MAX_LAG} ms"
    advice = "check sampling_rate, or pass fewer neurons"
    check_size_limit(description, followers.mean() * len(keys), MAX_SPIKE_PAIRS, advice)

    counts = np.empty((len(trains), len(trains), MAX_LAG + 1), np.int32)
    rows = track_progress(count_correlograms(trains, keys), "Counting correlograms", len(trains))
    for source, row in enumerate(rows):
        counts[source] = row
    tests = run_pair_tests(counts)
    pair_level = level / (len(trains) * (len(trains) - 1))
    tests = discount_indirect_paths(counts, tests, compute_critical_z(pair_level))
    tests = discount_shared_input(counts, tests)
    return Connectivity(labels, duration, level, counts, tests)
