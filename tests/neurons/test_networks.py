import math
import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion import neurons
from companion.neurons import GLNetwork, networks
from companion.reference import neurons as reference

PAIR = [[0, 0.5], [0, 0]]
PULSES = [
    lambda t: 1 / (1 + t),
    lambda t: (1 + t) * math.exp(-t),
    lambda t: 1.0 if t < 3 else 0.0,
    lambda t: 2**-t,
    lambda t: 1,
]
RATES = [neurons.Sigmoid(0.05, 0.7, 0.8), lambda u: min(max(u + 0.1, 0.03), 1), lambda u: 0.2]


def make_linear_rate(baseline):
    return lambda u: min(max(u + baseline, 0), 1)


def draw_weights(rng, size):
    return (
        rng.uniform(-0.3, 0.5, (size, size)) * (rng.random((size, size)) < 0.7) * (1 - np.eye(size))
    )


def assert_equals_reference(network, pulses, rates, n, seed):
    uniforms = np.random.default_rng(seed).random((n, network.size))
    spikes = reference.simulate_network(network.weights, pulses, rates, uniforms)
    potentials = [
        [
            reference.compute_potential(spikes[: t + 1], i, network.weights, pulses)
            for i in range(network.size)
        ]
        for t in range(n)
    ]
    assert np.array_equal(network.simulate(n, rng=seed), spikes)
    assert np.allclose(network.potentials(spikes), potentials, atol=1e-12)


@pytest.fixture
def small_batches(monkeypatch):
    """Split a run that is short enough for the reference into several batches."""
    monkeypatch.setattr(networks, "BATCH_CELLS", 300)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6), size=st.integers(1, 4), n=st.integers(1, 250), shared=st.booleans()
)
def test_geometric_pulses_equal_the_definition(small_batches, seed, size, n, shared):
    rng = np.random.default_rng(seed)
    leak = np.resize(rng.choice([0, 0.3, 0.9, 1], 1 if shared else size), size)
    baseline = rng.uniform(0, 0.3, size)
    network = GLNetwork(draw_weights(rng, size), leak=leak, baseline=baseline)
    pulses = [lambda t, mu=mu: mu**t for mu in leak]
    assert_equals_reference(network, pulses, list(map(make_linear_rate, baseline)), n, seed)


@settings(max_examples=30)
@given(seed=st.integers(0, 10**6), size=st.integers(1, 4), n=st.integers(1, 250))
def test_any_pulse_and_rate_equal_the_definition(small_batches, seed, size, n):
    rng = np.random.default_rng(seed)
    pulses, rates = (list(rng.choice(kind, size)) for kind in (PULSES, RATES))
    weights = draw_weights(rng, size)
    assert_equals_reference(GLNetwork(weights, pulse=pulses, rate=rates), pulses, rates, n, seed)
    assert_equals_reference(
        GLNetwork(weights, rate=rates), [lambda t: 0.5**t] * size, rates, n, seed
    )


def test_pulses_as_lists_of_values():
    weights = [[0, 0.5], [0.2, 0]]
    rates = [make_linear_rate(0.1)] * 2
    short = lambda t: [1, 0.5, 0][min(t, 2)]
    delayed = lambda t: float(t == 2)
    assert_equals_reference(
        GLNetwork(weights, pulse=[1, 0.5], baseline=0.1), [short] * 2, rates, 300, 1
    )
    for first in [1, 0.5], short:
        network = GLNetwork(weights, pulse=[first, [0, 0, 1]], baseline=0.1)
        assert_equals_reference(network, [short, delayed], rates, 300, 1)
        assert network.pulses(4).T.tolist() == [[1, 0.5, 0, 0], [0, 0, 1, 0]]


@pytest.mark.parametrize(
    ("weights", "leak", "baseline", "n"),
    [
        (neurons.five_neurons().weights, 0.5, 0.02, 30_000),
        (neurons.ten_neurons().weights, 0.9, 0.002, 20_000),
        (np.roll(np.eye(3), 1, axis=1), 0.5, 0.0005, 6_000),  # periodic firing
        ([[0, -0.01], [0, 0]], 1, 0.1, 6_000),  # neuron 1 stops firing; no decay
        ([[0, -1], [0, 0]], 0.98, 0.1, 30_000),  # likewise, with decay over several blocks
        (draw_weights(np.random.default_rng(0), 300) / 50, 0.5, 0.02, 600),
    ],
)
def test_long_runs_equal_the_loop(weights, leak, baseline, n):
    uniforms = np.random.default_rng(3).random((n, len(weights)))
    expected = reference.simulate_geometric(np.array(weights), leak, baseline, uniforms)
    assert np.array_equal(GLNetwork(weights, leak, baseline).simulate(n, rng=3), expected)
    general = GLNetwork(weights, baseline=baseline, pulse=lambda t: leak**t)
    assert np.array_equal(general.simulate(3000, rng=3)[:n], expected[:3000])


def test_peak_memory_with_1000_neurons():
    import tracemalloc

    graph = nx.fast_gnp_random_graph(1000, 0.005, seed=0, directed=True)
    nx.set_edge_attributes(graph, 0.02, "weight")
    tracemalloc.start()
    spikes = GLNetwork(graph).simulate(3000, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert spikes.shape == (3000, 1000) and 0.02 < spikes.mean() < 0.03 and peak < 100e6


def test_networkx_round_trip():
    network = GLNetwork(nx.DiGraph([("b", "a", {"weight": -0.5}), ("a", "c")]))
    assert network.labels == ("b", "a", "c")
    assert network.weights.tolist() == [[0, -0.5, 0], [0, 0, 1], [0, 0, 0]]
    assert list(network.to_networkx().edges(data="weight")) == [("b", "a", -0.5), ("a", "c", 1)]
    assert GLNetwork(nx.DiGraph([(1, 0)])).weights.tolist() == [[0, 0], [1, 0]]
    assert "b → a" in repr(network.figure())


def test_a_frame_of_weights_is_read_by_name():
    frame = pytest.importorskip("pandas").DataFrame([[0, 0], [0, 1]], list("ba"), list("ab"))
    network = GLNetwork(frame)
    assert network.labels == ("a", "b") and network.weights.tolist() == [[0, 1], [0, 0]]


def test_a_network_is_immutable_and_pickles():
    network = GLNetwork(PAIR, rate=neurons.Sigmoid(), pulse=[1, 0.5])
    copy = pickle.loads(pickle.dumps(network))
    assert np.array_equal(copy.simulate(200, rng=0), network.simulate(200, rng=0))
    assert not copy.weights.flags.writeable and not copy.pulse.flags.writeable
    with pytest.raises(AttributeError):
        network.leak = 0.1
    with pytest.raises(ValueError, match="read-only"):
        network.weights[0, 1] = 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": [[0, 1]]}, "square"),
        ({"weights": [[1, 0], [0, 0]]}, "diagonal"),
        ({"weights": [[0, np.nan], [0, 0]]}, "weights"),
        ({"weights": nx.empty_graph(5000)}, "limit"),
        ({"leak": -0.1}, "leak"),
        ({"leak": [0.1] * 3}, "leak"),
        ({"baseline": 2}, "baseline"),
        ({"leak": 0.5, "pulse": [1]}, "not both"),
        ({"pulse": [1, -1]}, "pulse"),
        ({"pulse": 0.5}, "pulse"),
        ({"pulse": lambda t: 1 / t}, "pulse"),
        ({"pulse": lambda t: 1 / math.sqrt(t)}, "pulse"),
        ({"rate": [math.tanh]}, "rate"),
        ({"rate": lambda u: 0.6 + u}, "probabilities"),
        ({"rate": lambda u: np.log(u - 1)}, "probabilities"),
        ({"labels": "aa"}, "labels"),
        ({"labels": [[0], [1]]}, "labels"),
    ],
)
def test_invalid_networks_raise_value_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        GLNetwork(**{"weights": PAIR} | arguments).simulate(100, rng=0)


@pytest.mark.parametrize("n", [0, -1, 2.5, 10**12])
def test_invalid_lengths_raise_value_error(n):
    with pytest.raises(ValueError, match="n "):
        GLNetwork(PAIR).simulate(n)
