"""The reference functions on the textbook's examples, and the library against them on strings."""

import math

import numpy as np
import pytest

from companion import chains
from companion.reference import chains as reference

TRANSITIONS = {"1": [0.2, 0.8], "00": [0.5, 0.5], "010": [0.3, 0.7], "110": [0.7, 0.3]}


@pytest.mark.parametrize(
    ("depth", "expected"),
    [(1, {""}), (2, {"0", "01", "11"}), (4, {"0000", "1000", "100", "010", "110", "1"})],
)
def test_exercise_2_9(depth, expected):
    counts = reference.count_transitions(["00110100001"], depth)
    assert reference.select_by_context(counts, 0.15) == expected
    assert reference.select_by_penalised_likelihood(counts, 0.15) == expected


def test_simulation_inverts_the_cumulative_distribution():
    uniforms = [0.1, 0.69, 0.49, 0.5, 0.2]
    assert reference.simulate_chain(TRANSITIONS, "01", "11", uniforms) == list("00011")
    with pytest.raises(ValueError, match="no context is a suffix"):
        reference.simulate_chain(TRANSITIONS, "01", "0", uniforms)


@pytest.mark.parametrize("seed", range(20))
def test_champions_equal_the_reference(seed):
    x = "".join(np.random.default_rng(seed).choice(list("abc"), 20 + 10 * seed))
    champions = chains.champions(x, 3, alphabet="abc")
    trees, penalties = zip(*reference.find_champions(reference.count_transitions([x], 3)))
    assert [set(fit.contexts) for fit in champions] == list(trees)
    assert champions.c_min * 2 * math.log(len(x)) == pytest.approx(penalties)


@pytest.mark.parametrize("seed", range(4))
def test_smc_equals_the_reference_for_the_same_seed(seed):
    x = str(chains.VLMC(TRANSITIONS).simulate(300 * 2**seed, rng=seed))
    fit = chains.fit_smc(x, 3, resamples=20, renewal="1", level=0.05, rng=seed)
    expected = reference.select_by_smc(x, 3, "1", np.random.default_rng(seed), 20, 0.05)
    assert set(fit.contexts) == expected
    blocks = reference.split_blocks(x, 3, "1")
    windows = reference.draw_resample(blocks, fit.resample_sizes[0], np.random.default_rng(seed))
    trees = [set(champion.contexts) for champion in fit.champions]
    assert fit.deltas[0, 0] == pytest.approx(reference.compute_bootstrap_deltas(windows, trees))
    p_values = list(map(reference.compute_welch_p_value, fit.deltas[0].T, fit.deltas[1].T))
    assert fit.p_values == pytest.approx(p_values, abs=1e-5)


def test_simulate_chain_accepts_probabilities_that_sum_to_just_under_one():
    assert reference.simulate_chain({"": [0.333] * 3}, "abc", "", [0.1, 0.9995]) == ["a", "c"]
