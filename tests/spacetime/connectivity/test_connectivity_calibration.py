"""Quick versions of tests/benchmarks/calibrate_connectivity.py, and cases with a known cause."""

import numpy as np
import pytest

from companion.spacetime import infer_connectivity
from spacetime.connectivity.simulations import (
    UNCONNECTED_MODELS,
    add_excitation,
    add_inhibition,
    censor_tetrodes,
    draw_rates,
    simulate_bursting,
    simulate_integrate_and_fire,
    simulate_network_bursts,
    simulate_poisson,
)


def get_signed_links(trains):
    links = infer_connectivity(trains, level=0.01)
    return {(j, i): np.sign(links.effects[j, i]) for j, i in np.argwhere(links.connected).tolist()}


@pytest.mark.parametrize("name", UNCONNECTED_MODELS)
def test_unconnected_neurons_have_valid_p_values(name):
    rng = np.random.default_rng(0)
    recordings = [UNCONNECTED_MODELS[name](rng, draw_rates(rng, 8, r), 600) for r in (0.5, 3, 3, 8)]
    results = [infer_connectivity(trains) for trains in recordings]
    assert sum(links.connected.any() for links in results) <= 1
    assert sum((links.p_values < 0.05).sum() for links in results) <= 0.1 * 4 * 56


@pytest.mark.parametrize("name", ["Poisson", "Refractory", "Shared drift", "Up and down states"])
def test_excitation_and_inhibition_are_found(name):
    rng = np.random.default_rng(1)
    trains = UNCONNECTED_MODELS[name](rng, np.full(6, 5), 1200)
    trains[1] = add_excitation(rng, trains[0], trains[1], 0.04)
    trains[3] = add_inhibition(rng, trains[2], trains[3], 0.8)
    assert get_signed_links(trains) == {(0, 1): 1, (2, 3): -1}


def test_link_is_found_among_network_bursts_and_dead_times():
    rng = np.random.default_rng(2)
    trains = simulate_network_bursts(rng, np.full(8, 3), 1800)
    trains[5] = add_excitation(rng, trains[0], trains[5], 0.05, delay=0.003)
    assert get_signed_links(censor_tetrodes(trains)) == {(0, 5): 1}


@pytest.mark.parametrize(
    "name", ["Network bursts, unequal latencies", "Sharp stimulus responses", "170 Hz ripples"]
)
def test_shared_input_with_unequal_latencies_gives_only_the_planted_link(name):
    rng = np.random.default_rng(10)
    trains = UNCONNECTED_MODELS[name](rng, np.full(24, 10), 600)
    trains[1] = add_excitation(rng, trains[0], trains[1], 0.2)
    assert get_signed_links(trains) == {(0, 1): 1}


@pytest.mark.parametrize("efficacy", [0.04, 0.2])
@pytest.mark.parametrize(
    "edges",
    [
        [(0, target) for target in range(1, 8)],
        [(source, target) for source in range(4) for target in range(4, 8)],
        [(0, 1), (0, 2), (1, 2)],
    ],
    ids=["hub", "bipartite", "triangle"],
)
def test_dense_motifs_are_not_discounted_as_shared_input(edges, efficacy):
    rng = np.random.default_rng(11)
    trains = simulate_poisson(rng, np.full(8, 4), 1200)
    for source, target in edges:
        trains[target] = add_excitation(rng, trains[source], trains[target], efficacy)
    assert get_signed_links(trains) == dict.fromkeys(edges, 1)


def test_reciprocal_links_are_found():
    rng = np.random.default_rng(3)
    trains = simulate_poisson(rng, np.full(8, 3), 1800)
    for source, target in (0, 1), (1, 0), (2, 3):
        trains[target] = add_excitation(rng, trains[source], trains[target], 0.05, delay=0.002)
    trains[2] = add_inhibition(rng, trains[3], trains[2], 0.9)
    assert get_signed_links(trains) == {(0, 1): 1, (1, 0): 1, (2, 3): 1, (3, 2): -1}


def test_chain_and_recorded_common_input_give_no_link():
    rng = np.random.default_rng(4)
    trains = simulate_poisson(rng, np.full(6, 3), 1800)
    for source, target, delay in (0, 1, 0.001), (1, 2, 0.001), (3, 4, 0.001), (3, 5, 0.005):
        trains[target] = add_excitation(rng, trains[source], trains[target], 0.25, delay)
    assert get_signed_links(trains) == {(0, 1): 1, (1, 2): 1, (3, 4): 1, (3, 5): 1}
    # Without neurons 1 and 3, nothing distinguishes the indirect paths from synapses.
    assert get_signed_links([trains[k] for k in (0, 2, 4, 5)]) == {(0, 1): 1, (2, 3): 1}


@pytest.mark.parametrize("delay", [0.0005, 0.001, 0.002, 0.005])
def test_strong_link_gives_no_reverse_link(delay):
    rng = np.random.default_rng(9)
    trains = simulate_poisson(rng, np.full(6, 8), 1200)
    for source, time_constant in (0, 1e-6), (2, 0.001), (4, 0.004):
        pair = trains[source : source + 2]
        trains[source + 1] = add_excitation(rng, *pair, 0.6, delay, time_constant)
    assert get_signed_links(trains) == {(0, 1): 1, (2, 3): 1, (4, 5): 1}


def test_bursting_source_gives_no_reverse_link():
    rng = np.random.default_rng(5)
    trains = simulate_bursting(rng, np.full(6, 4), 1800)
    for source in 0, 2, 4:
        trains[source + 1] = add_excitation(rng, trains[source], trains[source + 1], 0.3)
    assert get_signed_links(trains) == {(0, 1): 1, (2, 3): 1, (4, 5): 1}


def test_integrate_and_fire_network_with_hidden_neurons():
    rng = np.random.default_rng(6)
    trains, weights = simulate_integrate_and_fire(
        rng, 900, 5, 0.001, strength=0.12, neuron_count=40
    )
    links = infer_connectivity(trains[:20])
    truth = weights[:20, :20]
    assert np.corrcoef(links.connected.ravel(), truth.ravel() != 0)[0, 1] > 0.85
    assert (links.effects * truth)[links.connected].min() >= 0


def test_intervals_cover_the_effect_in_the_selected_window():
    rng = np.random.default_rng(7)
    trains = simulate_poisson(rng, np.full(20, 4), 900)
    for source in range(0, 20, 2):
        trains[source + 1] = add_excitation(rng, *trains[source : source + 2], 0.05, 0.002, 1e-4)
    intervals = infer_connectivity(trains).intervals
    truth = np.diag(np.resize([0.05, 0], 19), 1)
    is_covered = (intervals[..., 0] <= truth) & (truth <= intervals[..., 1])
    assert is_covered.mean() >= 0.95 and is_covered[truth > 0].sum() >= 9
    assert np.ptp(intervals[truth > 0], axis=1).max() < 0.04


def test_detectable_effect_is_detected_about_half_of_the_time():
    rng = np.random.default_rng(8)
    trains = simulate_poisson(rng, np.full(30, 4), 900)
    limits = infer_connectivity(trains).detectable_effects
    found_counts = []
    for factor in 0.4, 1, 2:
        linked = list(trains)
        for j in range(0, 30, 2):
            causes = trains[j][rng.random(len(trains[j])) < factor * limits[j, j + 1]]
            linked[j + 1] = np.append(
                trains[j + 1], causes + rng.uniform(0.002, 0.005, len(causes))
            )
        found_counts.append(infer_connectivity(linked).connected.diagonal(1).sum())
    assert found_counts[0] <= 2 and 4 <= found_counts[1] <= 12 and found_counts[2] >= 14
