import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion import datasets, neurons
from companion.neurons import as_trials, bin_spikes

RASTER = np.array([[1, 0], [0, 1], [0, 0], [1, 0]], bool)
TIMES = [[0.0, 0.3], [0.1]]


def list_spike_bins(spikes):
    return [np.flatnonzero(column).tolist() for column in spikes.T]


@given(
    samples=st.lists(st.integers(0, 5000), min_size=1, max_size=30),
    clock=st.sampled_from([1000, 15_000, 30_000, 44_100, 24_414.0625]),
    width=st.sampled_from([1, 3, 155]),
    start=st.sampled_from([0, 7, -100, 10**8 + 1, 10**12]),
)
def test_seconds_and_integer_samples_give_equal_bins(samples, clock, width, start):
    expected = [sorted({sample // width for sample in samples})]
    sample_numbers = np.sort(samples).astype(np.int64) + start
    assert list_spike_bins(bin_spikes([sample_numbers], width, start)) == expected
    for seconds in sample_numbers / clock, sample_numbers * (1 / clock):
        assert list_spike_bins(bin_spikes([seconds], width / clock, start / clock)) == expected


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_sample_of_a_30_khz_clock_has_its_own_bin(dtype):
    spikes = bin_spikes([(np.arange(900_000) / 30_000).astype(dtype)], 1 / 30_000)
    assert spikes.shape == (900_000, 1) and spikes.all()


def test_times_near_a_bin_edge_are_not_rounded_across_it():
    assert list_spike_bins(bin_spikes([[0.3 - 1e-12]], 0.1)) == [[2]]
    assert list_spike_bins(bin_spikes([[0.3, 30.0]], np.float32(0.1))) == [[3, 300]]
    offset = 2**60
    assert list_spike_bins(bin_spikes([[offset + 9, offset + 10]], 10, offset)) == [[0, 1]]


def test_unsorted_repeated_and_missing_times_are_accepted():
    times = [[0.3, 0.0, np.nan, 0.3], [np.nan, 0.1, None, np.nan], []]
    assert list_spike_bins(bin_spikes(times, 0.1)) == [[0, 3], [1], []]
    assert list_spike_bins(bin_spikes({"a": iter([0.3]), "b": {0.1}}, 0.1)) == [[3], [1]]
    assert list_spike_bins(bin_spikes(np.ma.masked_equal([[1, 2, 3], [2, 0, 0]], 0), 1)) == [
        [1, 2, 3],
        [2],
    ]
    assert bin_spikes([[], []], 0.1, stop=0.3).shape == (3, 2)


def test_windows_and_trials():
    assert list_spike_bins(bin_spikes([[0.1, 0.2, 0.1 + 0.2, 0.7 - 0.3]], 0.1, 0.2, 0.4)) == [
        [0, 1]
    ]
    first, second = bin_spikes([[1, 11, 14], [4]], 2, start=[0, 10], stop=[5, 14])
    assert (len(first), len(second), list_spike_bins(first), list_spike_bins(second)) == (
        3,
        2,
        [[0], [2]],
        [[0], []],
    )
    nested = bin_spikes([TIMES, [[], [0.2]]], 0.1, stop=0.4)
    assert list(map(list_spike_bins, nested)) == [[[0, 3], [1]], [[], [2]]]
    with pytest.raises(ValueError, match="limit"):
        bin_spikes([[1]], 1, start=[0, 0], stop=[4e8, 7e8])


@pytest.mark.parametrize(
    ("times", "settings", "message"),
    [
        ([[1, 2, 3], [2, 0, 0]], {}, "zero padding"),
        ([[1, 2, 3], [1, 2, 0]], {}, "zero padding"),
        (np.array([[1, 2], [0, 0]]), {}, "zero padding"),
        ([1, 2, 3], {}, "each neuron"),
        ([], {}, "each neuron"),
        ([[], []], {}, "a spike"),
        ([[1, np.inf]], {}, "finite"),
        ([["1"]], {}, "numbers"),
        ([[-1, 1]], {}, "negative"),
        ([[1]], {"width": 0}, "width"),
        ([[1]], {"width": np.nan}, "width"),
        ([[1]], {"start": 2, "stop": 1}, "after start"),
        ([[1]], {"start": [0, 1]}, "each trial"),
        ([[1]], {"start": [], "stop": []}, "each trial"),
        ([[1]], {"start": [0, 5], "stop": [[1], 9]}, "one finite time"),
        ([[10**12]], {}, "limit"),
        ([[1e300]], {}, "precision"),
        ([np.float32([3000.0])], {"width": 1 / 30_000}, "precision"),
    ],
)
def test_invalid_times_raise_value_error(times, settings, message):
    with pytest.raises(ValueError, match=message):
        bin_spikes(times, **{"width": 1} | settings)


@pytest.mark.parametrize("name", ["pandas", "polars"])
def test_frames_and_columns(name):
    library = pytest.importorskip(name)
    frame = library.DataFrame({"a": [0.0, 0.3], "b": [0.1, None]})
    assert np.array_equal(bin_spikes(frame, 0.1), RASTER)
    assert np.array_equal(bin_spikes([frame["a"], frame["b"]], 0.1), RASTER)
    durations = [library.Series([datetime.timedelta(seconds=t) for t in row]) for row in TIMES]
    assert np.array_equal(bin_spikes(durations, datetime.timedelta(milliseconds=100)), RASTER)
    raster = library.DataFrame({"a": RASTER[:, 0], "b": RASTER[:, 1].astype(int)})
    assert np.array_equal(as_trials([raster, raster]), [RASTER, RASTER])
    assert neurons.estimate_graph(raster).labels == ("a", "b")
    assert np.array_equal(as_trials([raster, raster[["b", "a"]]]), [RASTER, RASTER])


def test_neo_trains_keep_their_units():
    neo = pytest.importorskip("neo")
    units = pytest.importorskip("quantities")
    trains = [
        neo.SpikeTrain([1000, 1300], units="ms", t_start=1000, t_stop=1500),
        neo.SpikeTrain([1.1], units="s", t_start=1, t_stop=1.5),
    ]
    spikes = bin_spikes(trains, 100 * units.ms)
    assert len(spikes) == 5 and list_spike_bins(spikes) == [[0, 3], [1]]
    assert list_spike_bins(bin_spikes(trains[1:], 0.1, start=0)) == [[11]]
    assert neurons.choose_width(trains, 0.01) == 0.3 * units.s
    with pytest.raises(ValueError, match="unit"):
        bin_spikes([list(trains[0])], 0.1)
    for times, width in (trains, 0.1), (TIMES, 100 * units.ms), ([trains[1], [1.2]], 0.1):
        with pytest.raises(ValueError, match="unit"):
            bin_spikes(times, width)


def test_the_width_is_the_last_before_one_percent():
    rng = np.random.default_rng(0)
    times = [np.cumsum(rng.integers(60, 9000, 3000)) for _ in range(3)]
    compute_overlap = lambda width: max(
        1 - len(set(train // width)) / len(train) for train in times
    )
    expected = next(width for width in range(1, 1000) if compute_overlap(width + 1) > 0.01 - 1e-12)
    assert neurons.choose_width(times, 0.01) == expected > 100
    assert neurons.overlap(times, 500).max() == pytest.approx(compute_overlap(500))
    with pytest.raises(ValueError, match="two spikes"):
        neurons.choose_width([[1], []])


def test_overlap_pools_trials():
    trials = [[[0, 1, 5], [2]], [[9], [4, 5, 8, 9]]]
    assert neurons.overlap(trials, 2).tolist() == [1 / 4, 2 / 5]
    rng = np.random.default_rng(0)
    trials = np.cumsum(rng.integers(60, 9000, (4, 2, 500)), axis=2)
    compute_overlap = lambda w: (np.diff(trials // w) == 0).sum(axis=(0, 2)).max() / 2000
    assert neurons.choose_width(trials, 0.01) == next(
        w for w in range(1, 999) if compute_overlap(w + 1) >= 0.01
    )
    with pytest.raises(ValueError, match="same neurons"):
        neurons.overlap([[[1], [2]], [[1]]], 1)


def test_the_width_for_durations_is_a_duration():
    times = [np.arange(0, 50_000, 50).astype("m8[ms]")]
    # At 50.5 ms the 1,000 spikes fill 990 bins, which is an overlap of 1%.
    assert neurons.choose_width(times, 0.01) == np.timedelta64(50_400, "us")


def test_labels_confirm_more_neurons_than_bins():
    network = neurons.GLNetwork(np.zeros((30, 30)), baseline=0.3)
    trials = [network.simulate(10, rng=seed) for seed in range(3)]
    for spikes in trials[0], trials:
        with pytest.raises(ValueError, match=r"labels=range\(30\)"):
            neurons.estimate_graph(spikes)
        assert neurons.estimate_graph(spikes, labels=range(30)).sensitivity.shape == (30, 30)
        with pytest.raises(ValueError, match="transposed"):
            neurons.estimate_graph(spikes, labels=range(10))
    assert network.potentials(trials[0].tolist()).shape == (10, 30)


def test_raster_input_types():
    for raster in RASTER, RASTER.tolist(), RASTER.astype(float), list(RASTER):
        assert np.array_equal(as_trials(raster), [RASTER]) and as_trials(raster)[0].dtype == bool
    assert len(as_trials(np.array([RASTER] * 3))) == 3
    assert [len(trial) for trial in as_trials([RASTER, RASTER[:1].tolist()])] == [4, 1]


def test_sparse_rasters():
    sparse = pytest.importorskip("scipy.sparse")
    assert np.array_equal(
        as_trials([sparse.csc_matrix(RASTER), sparse.coo_array(RASTER)]), [RASTER] * 2
    )
    with pytest.raises(ValueError, match="binary"):
        as_trials(sparse.coo_array(([1, 1], ([0, 0], [0, 0])), shape=(3, 2)))
    with pytest.raises(ValueError, match="limit"):
        as_trials(sparse.coo_array((10**9, 100)))


@pytest.mark.parametrize(
    ("spikes", "message"),
    [
        (RASTER.T, "transposed"),
        ([RASTER.T, RASTER.T], "transposed"),
        (RASTER * 2, "binary"),
        (np.where(RASTER, np.nan, 0), "binary"),
        ([[0, None], [1, 0]], "binary"),
        ([RASTER, RASTER[:, :1]], "same neurons"),
        ([[0, 1], [1]], "table"),
        ([0, 1, 0], "table"),
        ([], "table"),
        ("0101", "table"),
        (None, "table"),
    ],
)
def test_invalid_rasters_raise_value_error(spikes, message):
    with pytest.raises(ValueError, match=message):
        as_trials(spikes)


def test_the_default_width_resolves_a_synaptic_delay():
    rng = np.random.default_rng(0)
    times = [np.cumsum(rng.uniform(0.4, 0.6, 500)) for _ in range(3)]  # regular firing at 2 Hz
    assert neurons.choose_width(times, limit=0.01) > 0.4
    assert neurons.choose_width(times) == 0.002
    durations = [(train * 1e6).astype("m8[us]") for train in times]
    assert neurons.choose_width(durations) == np.timedelta64(2, "ms")
    assert neurons.choose_width([train * 1000 for train in times]) == pytest.approx(5, abs=0.2)
    samples = neurons.choose_width([(train * 30_000).astype(int) for train in times])
    assert 145 < samples < 155 and samples % 1 == 0
    assert neurons.choose_width([train.round(2) for train in times]) == 0.01  # the clock's tick


def test_the_default_width_keeps_the_overlap_below_one_percent():
    times = [np.cumsum(np.random.default_rng(0).exponential(0.01, 5000))]
    assert neurons.choose_width(times) == neurons.choose_width(times, limit=0.01) < 0.002


def test_a_width_in_seconds_is_refused_for_times_in_samples():
    content = b"unit,time\n0,3000\n1,6000\n0,9000\n"
    with pytest.raises(ValueError, match="sampling_rate"):
        bin_spikes(datasets.read_spikes(content, unit="samples"), 0.01)
    assert len(bin_spikes(datasets.read_spikes(content, sampling_rate=30_000), 0.01)) == 31
