"""The inputs of `infer_connectivity` and the members of its result."""

import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion import datasets, neurons
from companion._kernels.correlogram_counts import join_lags
from companion.reference.connectivity import LAGS
from companion.spacetime import infer_connectivity
from companion.spacetime.connectivity.window_tests import compute_null_band
from spacetime.connectivity.simulations import add_excitation, add_inhibition, simulate_poisson

ARRAYS = ["connected", "p_values", "z_scores", "effects", "intervals", "windows", "counts"]


@pytest.fixture(scope="module")
def times():
    rng = np.random.default_rng(0)
    a, b, c = simulate_poisson(rng, [8, 8, 8], 600)
    b = add_excitation(rng, a, b, 0.08)
    c = add_inhibition(rng, b, c, 0.8)
    return {name: np.round(train * 30_000) / 30_000 for name, train in zip("abc", (a, b, c))}


@pytest.fixture(scope="module")
def links(times):
    return infer_connectivity(times)


def test_members_agree(links):
    assert links.labels == ("a", "b", "c")
    assert np.array_equal(links.connected, links.p_values < 0.05 / 6)
    table = links.table()
    assert list(zip(table["source"], table["target"])) == [("a", "b"), ("b", "c")]
    assert table["lower"][0] > 0 > table["upper"][1]
    assert len(links.table(all_pairs=True)) == 6
    assert links.to_networkx().edges["a", "b"]["effect"] == links.effects[0, 1]
    assert links.summary().startswith("2 links among 3 neurons")
    assert links.summary().endswith("1 excitatory, 1 inhibitory.")


def test_compare_matches_neurons_by_name(links):
    assert isinstance(links.compare(np.zeros((3, 3))), neurons.Comparison)
    assert links.compare(nx.DiGraph([("b", "c"), ("a", "b")])).exact
    comparison = links.compare(nx.DiGraph([("c", "a"), ("a", "b")]))
    assert np.argwhere(comparison.false_links).tolist() == [[1, 2]]
    assert np.argwhere(comparison.missed_links).tolist() == [[2, 0]]
    assert "1 false link" in repr(comparison.figure())
    assert "3 arrows" in repr(comparison.drawing())


def test_figures_describe_the_links(links):
    assert "1 excites" in repr(links.figure()) and "1 inhibits" in repr(links.figure())
    assert f"to {links.counts[0, 1].max()} (at 2)" in repr(links.correlogram("a", "b"))
    with pytest.raises(ValueError, match="source must be one of"):
        links.correlogram("z", "a")
    with pytest.raises(ValueError, match="must differ"):
        links.correlogram("a", "a")


def test_null_band_excludes_only_the_link(links):
    counts = join_lags(links.counts, 0, 1)
    lower, upper = compute_null_band(links.counts, links._tests, 0, 1)
    assert (counts > upper)[np.isin(LAGS, [2, 3])].all()
    assert ((lower <= counts) & (counts <= upper))[abs(LAGS - 3) > 3].mean() > 0.85


def test_result_is_immutable_after_unpickling(links):
    for result in links, pickle.loads(pickle.dumps(links)):
        assert not any(getattr(result, name).flags.writeable for name in ARRAYS)
        assert np.array_equal(result.p_values, links.p_values)


def test_summary_without_links_states_the_detectable_effect(times):
    links = infer_connectivity([times["a"], times["c"]])
    assert f"{links.detectable_effects.diagonal(1)[0]:.2g}" in links.summary()
    assert "fit_lasso" in links.summary() and not len(links.table())


@pytest.mark.parametrize("rate", [1000, 30_000, 1 / 60])
def test_other_units_need_sampling_rate(times, links, rate):
    scaled = [train * rate for train in times.values()]
    with pytest.raises(ValueError, match="sampling_rate"):
        infer_connectivity(scaled)
    assert np.array_equal(infer_connectivity(scaled, sampling_rate=rate).counts, links.counts)


def test_times_with_a_unit_are_converted(times, links):
    durations = [np.round(train * 1e9).astype("m8[ns]") for train in times.values()]
    assert np.array_equal(infer_connectivity(durations).counts, links.counts)
    with pytest.raises(ValueError, match="sampling_rate must be None"):
        infer_connectivity(durations, sampling_rate=1000)


@pytest.mark.parametrize("offset", [-300, 1.7e9])
def test_clock_origin_and_spike_order_do_not_matter(times, links, offset):
    shifted = infer_connectivity([train[::-1] + offset for train in times.values()])
    assert np.array_equal(shifted.counts, links.counts)


def test_trials_are_matched_by_name_and_pooled(times, links):
    trials = [times, dict(reversed(times.items())), dict.fromkeys("abc", [])]
    pooled = infer_connectivity(trials)
    assert pooled.labels == links.labels and pooled.duration == pytest.approx(2 * links.duration)
    assert np.array_equal(pooled.counts, 2 * links.counts)
    with pytest.raises(ValueError, match="same neurons in every trial"):
        infer_connectivity([times, dict(zip("abd", times.values()))])


def test_silent_neuron_is_inconclusive(times):
    links = infer_connectivity([times["a"], times["b"], []])
    assert links.verdicts[:, 2].tolist() == ["inconclusive", "inconclusive", ""]
    assert links.connected[0, 1] and links.absent[1, 0]


def test_read_spikes_output_is_accepted(times, links, tmp_path):
    rows = [f"{name},{time * 1000}" for name, train in times.items() for time in train]
    path = tmp_path / "spikes.csv"
    path.write_text("\n".join(["neuron,time (ms)", *rows]), encoding="utf-8")
    result = infer_connectivity(datasets.read_spikes(path))
    assert result.labels == links.labels and np.array_equal(result.counts, links.counts)


def test_spike_pairs_do_not_span_trials():
    links = infer_connectivity([[[0.5], []], [[], [0.0]]] * 50)
    assert links.spike_counts.tolist() == [50, 50] and not links.counts[0, 1].any()


def test_coarse_clock_is_rejected(times, links):
    rounded = infer_connectivity([train.round(3) for train in times.values()])
    assert np.array_equal(rounded.connected, links.connected)
    with pytest.raises(ValueError, match="resolution of 1 ms"):
        infer_connectivity([np.round(train * 200) / 200 for train in times.values()])
    with pytest.raises(ValueError, match="float type"):
        infer_connectivity([np.float32(train + 50_000) for train in times.values()])


@pytest.mark.parametrize(
    ("spike_times", "options", "message"),
    [
        ([[0.1, 0.2]], {}, "at least 2 neurons"),
        ([[], []], {}, "at least one spike"),
        ([0.1, 0.2], {}, "sequence of times for each neuron"),
        ([[0.1]] * 1001, {}, "limit of 1,000"),
        ([[0.1], [1e12]], {}, "largest time"),
        ([[0.1], [0.2]], {"level": 1}, "level"),
        ([[0.1], [0.2]], {"sampling_rate": 0}, "sampling_rate"),
        ([[0.1], [0.2]], {"labels": "abc"}, "labels"),
        (np.eye(50, 3, dtype=int)[::-1], {}, "times"),
    ],
)
def test_invalid_input_raises_value_error(spike_times, options, message):
    with pytest.raises(ValueError, match=message):
        infer_connectivity(spike_times, **options)


def test_too_many_spike_pairs_are_rejected():
    with pytest.raises(ValueError, match="pairs of spikes"):
        infer_connectivity([np.arange(1000) / 1000] * 1000, sampling_rate=1)


@given(st.lists(st.lists(st.floats(0.001, 0.2), max_size=30), min_size=2, max_size=4).filter(any))
@settings(max_examples=25)
def test_sparse_input_gives_finite_results(trains):
    links = infer_connectivity([[*train, np.nan] for train in trains], sampling_rate=1)
    assert all(np.isfinite(getattr(links, name)).all() for name in ARRAYS)
    assert (links.p_values.diagonal() == 1).all() and not links.effects.diagonal().any()
    assert "nan" not in links.summary()
