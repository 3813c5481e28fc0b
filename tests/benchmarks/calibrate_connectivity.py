"""Print the tables of book/reference/calibration-connectivity.md.

Usage: python tests/benchmarks/calibrate_connectivity.py [--repeats N] [--spycon FILE.npz]
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

from companion.spacetime import infer_connectivity

sys.path.append(str(Path(__file__).parents[1]))
from spacetime.connectivity import simulations

SEED = 2027
SIZES = {"1 Hz, 5 min": (1, 300), "1.5 Hz, 1 h": (1.5, 3600), "10 Hz, 10 min": (10, 600)}
LINKED_MODELS = [
    "Poisson",
    "Bursting neurons",
    "Up and down states",
    "Network bursts, 2 ms jitter",
    "Network bursts, unequal latencies",
]
INTEGRATE_AND_FIRE = {
    "Weak, fast synapses": {"strength": 0.1, "time_constant": 0.0005, "rate": 1.5},
    "Weak synapses, fast common input": {
        "strength": 0.08,
        "rate": 4,
        "common_input": 0.3,
        "common_time_constant": 0.01,
    },
    "Slow synapses, delays to 6 ms": {
        "strength": 0.3,
        "time_constant": 0.004,
        "max_delay": 0.006,
        "rate": 1.5,
    },
    "Strong, fast synapses": {"strength": 0.2, "time_constant": 0.001, "rate": 1.3},
    "Strong synapses, synchronous": {
        "strength": 0.2,
        "rate": 3,
        "common_input": 0.5,
        "common_time_constant": 0.003,
    },
}
SCORE_COLUMNS = ["Excitatory found", "Inhibitory found", "False", "Matthews correlation"]


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def score_recordings(recordings):
    """The cells of SCORE_COLUMNS, pooled over pairs of (times, true weights). A link with the
    wrong sign counts as missed and as false in the first three cells."""
    estimates = []
    truths = []
    for times, weights in recordings:
        links = infer_connectivity(times)
        is_pair = ~np.eye(len(weights), dtype=bool)
        estimates.append((np.sign(links.effects) * links.connected)[is_pair])
        truths.append(np.sign(weights)[is_pair])
    estimate = np.concatenate(estimates)
    truth = np.concatenate(truths)
    found = [f"{(estimate[truth == s] == s).sum()} of {(truth == s).sum()}" for s in (1, -1)]
    false_count = ((estimate != 0) & (estimate != truth)).sum()
    return *found, false_count, f"{np.corrcoef(estimate != 0, truth != 0)[0, 1]:.2f}"


def study_unconnected(rng, repeats):
    print_header("8 unconnected neurons", *SIZES)
    for name, simulate in simulations.UNCONNECTED_MODELS.items():
        cells = []
        for rate, duration in SIZES.values():
            draws = (simulations.draw_rates(rng, 8, rate) for _ in range(repeats))
            results = (infer_connectivity(simulate(rng, rates, duration)) for rates in draws)
            cells.append(f"{np.mean([links.connected.any() for links in results]):.0%}")
        print_row(name, *cells)


def study_linked(rng):
    print_header("Background", *SCORE_COLUMNS)
    for name in LINKED_MODELS:
        simulate = simulations.UNCONNECTED_MODELS[name]
        backgrounds = (simulate(rng, simulations.draw_rates(rng, 20, 3), 3600) for _ in range(5))
        recordings = (simulations.add_random_links(rng, trains) for trains in backgrounds)
        print_row(name, *score_recordings(recordings))


def study_integrate_and_fire(rng):
    print_header("Network", *SCORE_COLUMNS)
    for name, parameters in INTEGRATE_AND_FIRE.items():
        trains, weights = simulations.simulate_integrate_and_fire(rng, 3600, **parameters)
        groups = [slice(start, start + 20) for start in range(0, 100, 20)]
        print_row(name, *score_recordings((trains[g], weights[g, g]) for g in groups))


def study_spycon(path):
    data = np.load(path)
    nodes = data["nodes"].tolist()
    weights = np.zeros((len(nodes), len(nodes)))
    for source, target, weight in data["marked_edges"]:
        weights[nodes.index(source), nodes.index(target)] = weight
    trains = [data["times"][data["ids"] == node] for node in nodes]
    print_header("File", *SCORE_COLUMNS)
    print_row(path.name, *score_recordings([(trains, weights)]))


def measure_speed(rng):
    trains = simulations.simulate_poisson(rng, np.full(300, 5), 3600)
    start = time.process_time()
    links = infer_connectivity(trains)
    print(f"\n{time.process_time() - start:.0f} s of processor time. {links}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=100, help="unconnected recordings per cell")
    parser.add_argument("--spycon", type=Path, help="a ground-truth data set in spycon's format")
    arguments = parser.parse_args()
    generators = np.random.default_rng(SEED).spawn(4)
    if arguments.spycon:
        study_spycon(arguments.spycon)
    study_unconnected(generators[0], arguments.repeats)
    study_linked(generators[1])
    study_integrate_and_fire(generators[2])
    measure_speed(generators[3])
