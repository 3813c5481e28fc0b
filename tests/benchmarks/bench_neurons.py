"""GL networks and interaction graphs, against plain Python on the same inputs."""

import os
import tracemalloc

import numpy as np
from measure import Row, seconds

from companion import datasets, neurons
from companion.reference import neurons as reference


def build_sparse_network(size, baseline=0.02, leak=0.5):
    """Three synapses of weight 0.05 into each neuron, on average."""
    links = np.random.default_rng(size).random((size, size)) < 3 / size
    return neurons.GLNetwork(0.05 * links * (1 - np.eye(size)), leak, baseline)


def simulate_with_lists(weights, leak, baseline, uniforms):
    """`reference.simulate_geometric` on Python lists, which is faster for a few neurons."""
    synapses = [[(i, w) for i, w in enumerate(row) if w] for row in weights.tolist()]
    indices = range(len(synapses))
    potentials = [0.0] * len(synapses)
    spikes = np.zeros(uniforms.shape, bool)
    for t, row in enumerate(uniforms.tolist()):
        fired = [i for i in indices if row[i] < potentials[i] + baseline]
        potentials = [leak * u for u in potentials]
        for j in fired:
            for i, weight in synapses[j]:
                potentials[i] += weight
        for j in fired:
            potentials[j] = 0.0
            spikes[t, j] = True
    return spikes


def time_simulation(description, network, n, target=None):
    def run_loop():
        uniforms = np.random.default_rng(1).random((n, network.size))
        leak = float(network.leak[0])
        baseline = float(network.baseline[0])
        return simulate_with_lists(network.weights, leak, baseline, uniforms)

    return Row(description, seconds(lambda: network.simulate(n, rng=1)), seconds(run_loop), target)


def time_estimation(description, spikes, target=None, peer=True):
    library_seconds = seconds(lambda: neurons.estimate_graph(spikes).sensitivity)
    reference_seconds = (
        seconds(lambda: reference.estimate_graph([spikes], 0.05, 0.001)) if peer else None
    )
    return Row(description, library_seconds, reference_seconds, target)


def measure_peak_memory(description, call):
    tracemalloc.start()
    call()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Row(f"{description}, peak memory", size / 1e6, unit="MB")


def rows():
    five = neurons.five_neurons()
    low_rate = build_sparse_network(5, baseline=0.008)
    hundred = build_sparse_network(100)
    thousand = build_sparse_network(1000)
    yield time_simulation("GL network, 5 neurons, n = 10⁶, against a tight loop", five, 10**6, 20)
    yield time_simulation("GL network, 5 neurons firing in 1% of bins, n = 10⁶", low_rate, 10**6)
    silenced = neurons.GLNetwork([[0, -1], [0, 0]], leak=0.99, baseline=0.1)
    yield time_simulation("GL network, a neuron silenced by inhibition, n = 10⁶", silenced, 10**6)
    yield time_simulation("GL network, 100 neurons, n = 10⁵", hundred, 10**5)
    yield time_simulation("GL network, 1,000 neurons, n = 10⁴", thousand, 10**4)
    yield measure_peak_memory(
        "GL network, 1,000 neurons, n = 10⁴", lambda: thousand.simulate(10**4, rng=1)
    )
    yield Row("GL network, 5 neurons, n = 10⁷", seconds(lambda: five.simulate(10**7, rng=1)))
    yield measure_peak_memory("GL network, 5 neurons, n = 10⁷", lambda: five.simulate(10**7, rng=1))
    for description, pulse in [
        ("a leak each", {"leak": np.linspace(0.3, 0.7, 5)}),
        ("pulse 1/(1 + t)²", {"pulse": lambda t: (1 + t) ** -2}),
    ]:
        run = lambda pulse=pulse: neurons.GLNetwork(five.weights, **pulse).simulate(10**5, rng=1)
        yield Row(f"GL network, 5 neurons, {description}, n = 10⁵", seconds(run))

    name = "simulated stand-in for the locust"
    spikes = build_sparse_network(5, 0.04).simulate(275_678, rng=1)
    if os.path.isfile(os.path.join(os.environ.get("COMPANION_DATA", "\0"), "LocustData.tar.gz")):
        times = datasets.locust()
        name = "locust recording"
        spikes = neurons.bin_spikes(times, 155, min(map(min, times)))
    yield time_estimation(f"Interaction graph, {name}, against a literal loop", spikes, 200)
    yield time_estimation(
        "Interaction graph, 5 neurons, n = 10⁶", five.simulate(10**6, rng=1), peer=False
    )
    long = five.simulate(10**7, rng=1)
    yield time_estimation("Interaction graph, 5 neurons, n = 10⁷", long, peer=False)
    yield measure_peak_memory(
        "Interaction graph, 5 neurons, n = 10⁷", lambda: neurons.estimate_graph(long)
    )
    for description, network in (
        ("5 neurons firing in 1% of bins", low_rate),
        ("100 neurons", hundred),
    ):
        spikes = network.simulate(10**6, rng=1)
        yield time_estimation(f"Interaction graph, {description}, n = 10⁶", spikes, peer=False)
