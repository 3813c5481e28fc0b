import pickle
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion import neurons
from companion.neurons import graphs as graphs_module
from companion.neurons import pasts as pasts_module
from companion.reference import neurons as reference


@st.composite
def recordings(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    rates = rng.choice(
        [0, 0.05, 0.15, 0.3, 0.5, 1], draw(st.integers(1, 5)), p=[0.05, 0.2, 0.3, 0.2, 0.2, 0.05]
    )
    lengths = [
        draw(st.sampled_from([5, 300, 900])),
        *draw(st.lists(st.integers(1, 60), max_size=4)),
    ]
    trials = [rng.random((n, len(rates))) < rates for n in lengths]
    silent = draw(st.sampled_from([0, 0, 6]))  # moves neurons to a second packed byte
    return (
        [np.insert(trial, [1] * silent, False, axis=1) for trial in trials]
        if lengths[0] > 5
        else trials
    )


@pytest.fixture(scope="module")
def five_neuron_graph():
    return neurons.estimate_graph(neurons.five_neurons().simulate(10**6, rng=0), epsilon=0.05)


@settings(max_examples=60)
@given(recordings(), st.sampled_from([0.001, 0.05]), st.sampled_from([0.05, 0.1, 0.25]))
def test_sensitivities_and_pruning_equal_the_definitions(trials, xi, epsilon):
    graph = neurons.estimate_graph(trials, epsilon, xi)
    np.testing.assert_array_equal(
        graph.sensitivity, reference.estimate_graph(trials, epsilon, xi)[1]
    )
    connected, pruned = reference.estimate_graph(trials, epsilon, xi, prune=True)
    np.testing.assert_array_equal(graph.at(prune=True).connected, connected)
    np.testing.assert_array_equal(graph.at(prune=True).sensitivity, pruned)
    total = graph.connected.astype(int) + graph.absent + graph.inconclusive
    assert np.array_equal(total, 1 - np.eye(len(total)))


@settings(max_examples=30)
@given(recordings())
def test_counts_equal_the_definition(trials):
    size = trials[0].shape[1]
    if size > 1:
        pasts = neurons.count_pasts(trials, target=0)
        patterns = (np.where(pasts.pattern(k).T, "1", "0") for k in range(len(pasts)))
        trains = (tuple(map("".join, pattern)) for pattern in patterns)
        expected = reference.count_local_pasts(trials, 0, range(1, size))
        assert dict(zip(trains, pasts.counts.tolist())) == expected


def test_no_past_crosses_between_trials():
    first = [[0, 0], [1, 0], [0, 1]]
    second = [[1, 0], [0, 0], [0, 0]]
    assert neurons.count_pasts(first + second, 0).counts.tolist() == [[1, 0], [0, 1]]
    assert neurons.count_pasts([first, second], 0).counts.tolist() == [[1, 0]]


def test_more_than_64_neurons():
    small = neurons.five_neurons().simulate(50_000, rng=1)
    wide = np.zeros((len(small), 140), bool)
    indices = [0, 63, 64, 65, 139]
    wide[:, indices] = small
    graph = neurons.estimate_graph(wide)
    expected = neurons.estimate_graph(small).sensitivity
    np.testing.assert_array_equal(graph.sensitivity[np.ix_(indices, indices)], expected)
    assert np.isfinite(graph.sensitivity).sum() == np.isfinite(expected).sum() > 0


def test_link_detected_from_pasts_of_length_99():
    silent_trial, driven_trial = np.zeros((2, 101, 2), bool)
    silent_trial[0, 0] = driven_trial[0, 0] = driven_trial[1, 1] = driven_trial[100, 0] = True
    graph = neurons.estimate_graph([silent_trial, driven_trial] * 300)
    assert graph.sensitivity[1, 0] == 1
    assert set(graph.evidence(1, 0)["#1"]) == {"0" * 99, "1" + "0" * 98}


def test_a_gap_equal_to_epsilon_is_absent():
    cases = [(0, 0, 13), (0, 1, 7), (1, 0, 12), (1, 1, 8)]  # 0.4 − 0.35 > 0.05 in floats
    trials = [[[1, 0], [0, other], [fired, 0]] for other, fired, n in cases for _ in range(n)]
    graph = neurons.estimate_graph(trials, epsilon=0.05)
    assert graph.evidence(1, 0).caption == "1 → 0 is absent: Δ = 0.0500 (standard error 0.153)"


def test_default_epsilon_equals_closed_form():
    # One pair of pasts, each seen 200 times with p̂ = 1/2: 1.96 standard errors of 0.05 are 0.098.
    trials = [[[1, 0], [0, other], [fired, 0]] for other in (0, 1) for fired in (0, 1)]
    assert neurons.estimate_graph(trials * 100).epsilon == 0.098
    assert neurons.estimate_graph(trials * 1000).epsilon == 0.031


@pytest.mark.parametrize(("n", "rate"), [(3000, 0.3), (100_000, 0.1)])
def test_default_epsilon_controls_false_links(n, rate):
    rasters = (np.random.default_rng(seed).random((n, 3)) < rate for seed in range(100, 140))
    graphs = list(map(neurons.estimate_graph, rasters))
    assert not any(graph.inconclusive.any() for graph in graphs)
    assert sum(graph.connected.any() for graph in graphs) <= 6  # P(more) < 0.004 at a rate of 5%
    assert sum(graph.at(epsilon=0.05).connected.any() for graph in graphs) > 6


def test_default_epsilon_allows_for_skewness_at_low_rates():
    # One pair of pasts with p̂ = 0.005, seen 1,000 and 100,000 times.
    counts = np.array([[995, 5], [99_500, 500]])
    pasts = neurons.count_pasts([[1, 0], [0, 0], [1, 0], [0, 1], [0, 0]], 0)
    pasts = replace(pasts, counts=counts)
    epsilon = graphs_module._choose_epsilon([pasts], 1)
    ones = np.random.default_rng(0).binomial([1000, 100_000], 0.005, (200_000, 2))
    gaps = np.abs(ones @ [1e-3, -1e-5])
    normal_quantile = 1.96 * pasts.errors(pasts.pairs)[0]
    assert normal_quantile < epsilon < 1.2 * normal_quantile and (gaps > epsilon).mean() < 0.05


def test_default_epsilon_finds_a_link_below_the_printed_threshold():
    ring = neurons.GLNetwork(0.035 * np.roll(np.eye(3), 1, axis=1), leak=0.5, baseline=0.05)
    graph = neurons.estimate_graph(ring.simulate(10**6, rng=0))
    assert graph.compare(ring).exact and graph.at(epsilon=0.05).compare(ring).missed_links.any()


def test_default_epsilon_covers_the_pairs_that_pruning_adds():
    spikes = np.random.default_rng(0).random((20_000, 6)) < [0.3, 0.2, 0.1, 0.1, 0.1, 0.002]
    unpruned, pruned = (neurons.estimate_graph(spikes, prune=flag) for flag in (False, True))
    assert pruned.epsilon > unpruned.epsilon
    repeated = neurons.estimate_graph(spikes, pruned.epsilon, prune=True)
    np.testing.assert_array_equal(repeated.sensitivity, pruned.sensitivity)


def test_summary_without_links_states_the_detection_limit():
    graph = neurons.estimate_graph(np.random.default_rng(0).random((5000, 2)) < 0.3, epsilon=0.4)
    assert "smallest detectable effect was a change of 0.4" in graph.summary()
    assert "No effect of any size" in repr(graph.at(xi=0.49)) and "lower ξ" in repr(
        graph.at(xi=0.49)
    )
    assert "smallest detectable effect" in repr(graph.figure())


def test_new_thresholds_reuse_cached_counts(monkeypatch):
    spikes = neurons.five_neurons().simulate(100_000, rng=2)
    graph = neurons.estimate_graph(spikes, 0.05)
    recomputed = neurons.estimate_graph(spikes, 0.2, 0.1)
    np.testing.assert_array_equal(recomputed.at(xi=0.001).sensitivity, graph.sensitivity)
    monkeypatch.delattr(pasts_module, "count_frequent_pasts")
    updated = graph.at(epsilon=0.2, xi=0.1)
    np.testing.assert_array_equal(updated.sensitivity, recomputed.sensitivity)
    assert np.array_equal(updated.verdicts, recomputed.verdicts) and graph.epsilon == 0.05


def test_pruning_counts_each_set_of_sources_once(monkeypatch):
    spikes = neurons.ten_neurons().simulate(50_000, rng=0)
    counted = []
    count_frequent_pasts = pasts_module.count_frequent_pasts

    def record_call(packed, last_bins, target, observed, min_count):
        counted.append((target, observed.tobytes()))
        return count_frequent_pasts(packed, last_bins, target, observed, min_count)

    monkeypatch.setattr(pasts_module, "count_frequent_pasts", record_call)
    graph = neurons.estimate_graph(spikes)
    updated = [graph.at(xi=xi, prune=True) for xi in (0.03, 0.02, 0.001)]
    assert len(counted) == len(set(counted)) > 10
    recomputed = neurons.estimate_graph(spikes, graph.epsilon, xi=0.03, prune=True)
    np.testing.assert_array_equal(updated[0].sensitivity, recomputed.sensitivity)


def test_repr_truncates_many_long_pasts():
    spikes = np.zeros((3000, 30), bool)
    spikes[0, 0] = True
    pasts = neurons.count_pasts(spikes, 0)
    assert "the shortest 60 of 2,998" in repr(pasts)
    with pytest.raises(ValueError, match="limit"):
        pasts.table()
    with pytest.raises(ValueError, match="min_count"):
        neurons.count_pasts(spikes, 0, min_count=5).gaps(4)


def test_evidence_gives_the_sensitivity(five_neuron_graph):
    for link in five_neuron_graph.table():
        table = five_neuron_graph.evidence(link["source"], link["target"])
        assert abs(np.diff(table["p̂(1|w)"])) == pytest.approx(link["sensitivity"])
        differ = [name for name in table.columns if "#" in name and len(set(table[name])) > 1]
        assert differ == [f"#{link['source']}"] and min(table["N(w)"]) >= five_neuron_graph.cutoff
    assert len(five_neuron_graph.at(xi=0.49).evidence(0, 1)) == 0


def test_comparisons(five_neuron_graph):
    network = neurons.five_neurons()
    reordered = nx.DiGraph(list(network.to_networkx().edges)[::-1])
    assert all(
        five_neuron_graph.compare(truth).exact for truth in (network, network.weights, reordered)
    )
    assert set(five_neuron_graph.to_networkx().edges) == set(reordered.edges)
    assert five_neuron_graph.at(epsilon=1e-6).compare(network).false_links.sum() == 9
    assert five_neuron_graph.at(epsilon=1).compare(network).missed_links.sum() == 11
    inconclusive = five_neuron_graph.at(xi=0.49)
    assert (
        not inconclusive.compare(network).exact
        and not inconclusive.compare(network).missed_links.any()
    )
    assert len(inconclusive.to_networkx(inconclusive=True).edges) == 20
    assert "11 connected" in repr(five_neuron_graph.compare(network).figure())
    assert "11 arrows" in repr(five_neuron_graph.compare(network).drawing())
    with pytest.raises(ValueError, match="truth"):
        five_neuron_graph.compare(neurons.ten_neurons())


def test_names_match_a_part_of_a_network():
    network = neurons.GLNetwork(nx.DiGraph([("x", "y"), ("y", "z")]), baseline=0.1)
    spikes = network.simulate(1000, rng=0)
    graph = neurons.estimate_graph(spikes[:, [2, 1]], labels="zy")
    assert graph.compare(network).truth.tolist() == [[False, False], [True, False]]
    assert np.array_equal(neurons.estimate_graph(spikes).compare(network).truth, network.weights)
    with pytest.raises(ValueError, match="truth"):
        neurons.estimate_graph(spikes, labels="abc").compare(network)


def test_pruning_the_ten_neurons():
    spikes = neurons.ten_neurons().simulate(200_000, rng=0)
    graph = neurons.estimate_graph(spikes, prune=True)
    inconclusive = [step.inconclusive.sum() for step in graph.steps]
    assert inconclusive == sorted(inconclusive, reverse=True) and inconclusive[0] > 20
    assert graph.compare(neurons.ten_neurons()).exact and not graph.steps[0].pruned.any()
    source, target = np.argwhere(graph.pruned)[0]
    gap = np.ptp(graph.evidence(source, target)["p̂(1|w)"])
    assert gap == pytest.approx(graph.sensitivity[source, target])


def test_a_graph_pickles_and_is_immutable(five_neuron_graph):
    copy = pickle.loads(pickle.dumps(five_neuron_graph))
    assert np.array_equal(copy.at(epsilon=0.2).verdicts, five_neuron_graph.at(epsilon=0.2).verdicts)
    pasts = copy.pasts[0][0]
    arrays = [copy.sensitivity, pasts.counts, pasts.observed, pasts.pairs, pasts.recording.packed]
    arrays.append(copy.compare(neurons.five_neurons()).truth)
    assert not any(array.flags.writeable for array in arrays)
    assert repr(copy).endswith("11 connected, 9 absent, 0 inconclusive")
    with pytest.raises(ValueError, match="read-only"):
        five_neuron_graph.sensitivity[0, 1] = 0


@pytest.mark.parametrize(
    "settings", [{"epsilon": 0}, {"epsilon": np.nan}, {"xi": 0}, {"xi": 0.5}, {"prune": "no"}]
)
def test_invalid_settings_raise_value_error(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        neurons.estimate_graph(np.eye(3), **settings)
