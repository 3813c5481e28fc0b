"""Objects that hold spikes, and the neuron names that they carry to the estimators."""

import datetime
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion import datasets, neurons, spacetime
from companion.neurons import GLNetwork, as_trials, bin_spikes

TRAINS = {3: [0.15, 0.45], 7: [0.05, 0.25, 0.35]}
UNITS = [7, 3, 7, 7, 3]
TIMES = [0.05, 0.15, 0.25, 0.35, 0.45]
RASTER = [[0, 1], [1, 0], [0, 1], [0, 1], [1, 0]]


@pytest.fixture(params=["pandas", "polars"])
def library(request):
    return pytest.importorskip(request.param)


def assert_raster(spikes, names=(3, 7)):
    assert spikes.tolist() == RASTER
    assert getattr(spikes, "names", None) == names


class FakeTs:
    """pynapple's Tsd, whose items are its values and not its times."""

    def __init__(self, times, start, end):
        self.t = np.array(times)
        self.time_support = SimpleNamespace(start=np.array(start), end=np.array(end))

    def __getitem__(self, index):
        return np.full(len(self.t), 99.0)[index]


class FakeSorting:
    def __init__(self, *segments):
        self.segments = segments

    def get_unit_ids(self):
        return np.array(list(self.segments[0]))

    def get_num_segments(self):
        return len(self.segments)

    def get_sampling_frequency(self):
        return 30_000.0

    def get_unit_spike_train(self, unit_id, segment_index=None):
        return np.rint(np.multiply(self.segments[segment_index][unit_id], 30_000)).astype(int)


@given(st.permutations("abcd"))
def test_trials_are_matched_by_name(order):
    trains = {name: [index, 5] for index, name in enumerate("abcd")}
    trials = [trains, {name: trains[name] for name in order}]
    first, second = bin_spikes(trials, 1)
    assert np.array_equal(first, second) and second.names == tuple("abcd")
    assert neurons.overlap(trials, 4).tolist() == [0] * 4
    separately = [bin_spikes(trial, 1) for trial in trials]
    assert np.array_equal(as_trials(separately), [first, first])


@pytest.mark.parametrize(
    "others", [[{3: [0.1], 8: [0.4]}], [{3: [0.4]}], [{7: [0.1], 3: [0.4]}, [[0.1], [0.4]]]]
)
def test_trials_with_unmatched_names_raise_value_error(others):
    with pytest.raises(ValueError, match="same neurons"):
        bin_spikes([TRAINS, *others], 0.1)
    with pytest.raises(ValueError, match="same neurons"):
        as_trials([bin_spikes(trial, 0.1) for trial in [TRAINS, *others]])


def test_names_become_the_labels_of_the_estimators():
    raster = GLNetwork([[0, 0.6], [0, 0]], baseline=0.1).simulate(20_000, rng=0)
    trains = {"pre": np.flatnonzero(raster[:, 0]), "post": np.flatnonzero(raster[:, 1])}
    spikes = bin_spikes([trains, dict(reversed(trains.items()))], 1)
    for labels in None, ["post", "pre"]:
        graph = neurons.estimate_graph(spikes, epsilon=0.2, labels=labels)
        assert graph.labels == tuple(labels or trains)
        assert graph.connected[graph.labels.index("pre"), graph.labels.index("post")]
        assert graph.connected.sum() == 1
    assert spacetime.fit_lasso(spikes[0], spacetime.Cumulative(2)).labels == ("pre", "post")
    assert neurons.estimate_graph(spikes, labels="xy").labels == ("x", "y")


def test_names_follow_their_columns_or_are_dropped():
    spikes = bin_spikes({"a": [0], "b": [1], "c": [2]}, 1)
    for same in spikes[1:], spikes[[0, 2]], spikes.copy(), pickle.loads(pickle.dumps(spikes)):
        assert same.names == ("a", "b", "c")
    assert spikes[:, ::-1].names == ("c", "b", "a")
    assert spikes[1:, [2, 0]].names == spikes[..., [True, False, True]].names[::-1] == ("c", "a")
    for other in spikes.T, np.roll(spikes, 1, 1), spikes[0], spikes[:, [0, 0]], spikes @ spikes:
        assert getattr(other, "names", None) is None
    assert type(spikes.sum(axis=0)) is np.ndarray and type(spikes.mean()) is np.float64


def test_an_integer_is_an_index_unless_it_spells_another_label():
    assert neurons.count_pasts(bin_spikes({"a": [0], "b": [1, 4]}, 1), 1).target == 1
    with pytest.raises(ValueError, match="one of the neurons"):
        neurons.count_pasts(bin_spikes({"1": [0], "2": [1, 4]}, 1), 1)


@pytest.mark.parametrize(
    ("unit", "time"), [("unit", "time"), ("Cluster ID", "t"), ("spike_clusters", "spike_times")]
)
def test_long_tables_give_one_train_for_each_unit(library, unit, time):
    assert_raster(bin_spikes({time: TIMES, unit: np.c_[UNITS]}, 0.1))
    assert_raster(bin_spikes(np.rec.fromarrays([UNITS, TIMES], names=[unit, time]), 0.1))
    frame = library.DataFrame({unit: UNITS, time: TIMES})
    assert_raster(bin_spikes(frame, 0.1))
    assert_raster(bin_spikes([frame, frame[::-1]], 0.1)[1])
    durations = [datetime.timedelta(seconds=t) for t in TIMES]
    frame = library.DataFrame({unit: list("babba"), time: durations})
    assert_raster(bin_spikes(frame, datetime.timedelta(seconds=0.1)), ("a", "b"))


def test_further_columns_are_left_to_read_spikes(library):
    frame = library.DataFrame({"trial": [1] * 5 + [2] * 5, "unit": UNITS * 2, "time": TIMES * 2})
    with pytest.raises(ValueError, match="read_spikes"):
        bin_spikes(frame, 0.1)
    first, second = bin_spikes(datasets.read_spikes(frame), 0.1)
    assert_raster(first, ("3", "7"))
    assert_raster(second, ("3", "7"))


@pytest.mark.parametrize("ids", [[7, None, 7, 7, 3], ["a", None, "a", "b", "b"]])
def test_missing_neuron_ids_raise_value_error(library, ids):
    with pytest.raises(ValueError, match="none missing"):
        bin_spikes(library.DataFrame({"unit": ids, "time": TIMES}), 0.1)


@pytest.mark.parametrize(
    "times",
    [
        np.c_[UNITS, TIMES],
        np.c_[TIMES, UNITS],
        list(zip(UNITS, TIMES)),
        [TIMES, UNITS],
        [np.c_[[15, 25, 35]], np.c_[[0, 1, 0]]],
        [TIMES, [1, 2, 1, 0, 0]],
        {"who": UNITS, "when": TIMES},
        [np.c_[UNITS, TIMES]] * 2,
        np.c_[TIMES],
        np.linspace(1, 2, 600).reshape(200, 3),
    ],
)
def test_ambiguous_tables_raise_value_error(times):
    with pytest.raises(ValueError, match='"neuron": ids'):
        bin_spikes(times, 0.1)


@pytest.mark.parametrize("shape", [(-1, 1), (1, -1)])
def test_column_and_row_vectors_are_trains(shape):
    trains = {name: np.reshape(train, shape) for name, train in TRAINS.items()}
    assert_raster(bin_spikes(trains, 0.1))
    assert_raster(bin_spikes(list(trains.values()), 0.1), None)
    assert_raster(bin_spikes([trains, trains], 0.1)[1])


def test_a_series_of_trains_keeps_its_index():
    frame = pytest.importorskip("pandas").DataFrame({"unit": UNITS, "time": TIMES})
    assert_raster(bin_spikes(frame.groupby("unit")["time"].apply(list), 0.1))


def test_pynapple_groups_are_binned_within_their_support():
    make_group = lambda *ends: {name: FakeTs(train, *ends) for name, train in TRAINS.items()}
    assert_raster(bin_spikes(make_group([0], [0.5]), 0.1))
    assert len(bin_spikes(make_group([-1], [2]), 0.1)) == 30
    assert_raster(bin_spikes({k: FakeTs(t, t[:1], t[-1:]) for k, t in TRAINS.items()}, 0.1))
    epochs = [0, 10], [0.5, 11]
    with pytest.raises(ValueError, match="several epochs"):
        bin_spikes(make_group(*epochs), 0.1)
    assert_raster(bin_spikes(make_group(*epochs), 0.1, *epochs)[0])


def test_sortings_are_binned_in_seconds():
    assert_raster(bin_spikes(FakeSorting(TRAINS), 0.1))
    assert_raster(bin_spikes(FakeSorting({3: [0.2], 7: []}, TRAINS), 0.1)[1])


def test_neo_trains_with_different_limits_need_start_and_stop():
    neo = pytest.importorskip("neo")
    first = neo.SpikeTrain(TRAINS[3], units="s", t_stop=0.5, name="a")
    for limits in {"t_stop": 9}, {"t_start": -3, "t_stop": 0.5}:
        trains = [first, neo.SpikeTrain(TRAINS[7], units="s", name="b", **limits)]
        with pytest.raises(ValueError, match="start and stop"):
            bin_spikes(trains, 0.1)
        assert_raster(bin_spikes(trains, 0.1, 0, 0.5), ("a", "b"))
    block = neo.Block()
    for order in trains, trains[::-1]:
        block.segments.append(neo.Segment())
        block.segments[-1].spiketrains.extend([train.copy() for train in order])
    assert_raster(bin_spikes(block, 0.1, 0, 0.5)[1], ("a", "b"))


def test_binned_files_go_straight_to_the_estimators():
    rows = [f"{trial},{a * 2},{b}" for trial in (1, 2) for a, b in RASTER]
    trials = datasets.read_spikes("\n".join(["trial,a,b", *rows]).encode())
    assert np.array_equal(as_trials(trials), [RASTER, RASTER])
    for spikes in trials, trials[0]:
        assert neurons.estimate_graph(spikes).labels == ("a", "b")
        with pytest.raises(ValueError, match="already binned"):
            bin_spikes(spikes, 1)


def test_spike_times_given_to_an_estimator_are_sent_to_bin_spikes():
    times = datasets.read_spikes(b"unit,time\na,0.5\nb,1.5\n")
    for spikes in times, [times, times], TRAINS:
        with pytest.raises(ValueError, match="call bin_spikes"):
            neurons.estimate_graph(spikes)


def test_a_set_of_labels_raises_value_error():
    with pytest.raises(ValueError, match="set"):
        neurons.estimate_graph(RASTER, labels={"a", "b"})
    with pytest.raises(ValueError, match="set"):
        GLNetwork(np.zeros((2, 2)), labels=frozenset("ab"))


def test_network_arguments_are_matched_by_name():
    pandas = pytest.importorskip("pandas")
    weights = pandas.DataFrame([[0, 0.5], [0, 0]], ["a", "b"], ["a", "b"])
    baseline = pandas.Series({"b": 0.2, "a": 0.1})
    network = GLNetwork(weights, leak={"b": 0.4, "a": 0.3}, baseline=baseline)
    assert (network.baseline.tolist(), network.leak.tolist()) == ([0.1, 0.2], [0.3, 0.4])
    assert GLNetwork(weights, labels="ba").weights.tolist() == [[0, 0], [0.5, 0]]
    numbered = GLNetwork(weights.to_numpy(), baseline=pandas.Series({1: 0.2, 0: 0.1}))
    unnamed = GLNetwork(weights, baseline=pandas.Series([0.1, 0.2]))
    assert numbered.baseline.tolist() == unnamed.baseline.tolist() == [0.1, 0.2]
    frame = pandas.DataFrame(RASTER, columns=["a", "b"])
    assert np.array_equal(network.potentials(frame[["b", "a"]]), network.potentials(RASTER))
    with pytest.raises(ValueError, match="baseline must name the neurons"):
        GLNetwork(weights, baseline=pandas.Series({"a": 0.1, "c": 0.2}))


def test_a_hawkes_baseline_is_matched_by_neuron_index():
    baseline = pytest.importorskip("pandas").Series({1: 0.2, 0: 0.1})
    assert spacetime.Hawkes(baseline, np.zeros((2, 2, 1))).baseline.tolist() == [0.1, 0.2]
