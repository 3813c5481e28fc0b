"""Fits to many short sequences, and the storage of their models."""

import json
import math
import pickle
from functools import partial

import numpy as np
import pytest

from companion import chains
from companion.reference import chains as reference

ESTIMATORS = [chains.fit_bic, chains.fit_context, chains.fit_per_child, chains.fit_ctw]
# Every life course starts in a, which it leaves at once for good. The state d is absorbing.
LIFE = chains.VLMC(
    {"a": [0, 0.8, 0.2, 0], "b": [0, 0.8, 0.15, 0.05], "c": [0, 0.1, 0.8, 0.1], "d": [0, 0, 0, 1]},
    initial={"": [1, 0, 0, 0]},
)
PANEL = [LIFE.simulate(12, rng=seed) for seed in range(400)]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_default_depth_uses_every_transition(estimator):
    fit = estimator(PANEL)
    table = reference.count_transitions(map(str, PANEL), depth=1)
    assert fit.depth == 3 and fit.contexts == tuple("abcd") and fit.size == 4
    for word, law in fit.model.transitions.items():
        row = np.array([table[word][a] for a in "abcd"]) + 0.5 * (estimator is chains.fit_ctw)
        np.testing.assert_allclose(law, row / row.sum())
    assert "4,800 symbols, 3,600 selected the tree and 4,400 estimate" in fit.summary()
    assert "initial law of the 400 sequences. No sequence leaves ['d']" in fit.summary()
    true_loss = -sum(map(LIFE.log_probability, PANEL)) / 4800
    assert fit.compute_log_loss(PANEL) == pytest.approx(true_loss, abs=0.004)


def test_a_given_depth_keeps_the_printed_estimates():
    fit = chains.fit_bic(PANEL, depth=3)
    table = reference.count_transitions(map(str, PANEL), depth=3)
    assert fit.contexts == tuple("bcd")
    assert fit.model.predict("b")[2] == reference.estimate_probabilities(table, "b")["c"]


@pytest.mark.parametrize("estimator", [*ESTIMATORS, partial(chains.fit_smc, rng=0)])
def test_a_given_depth_equal_to_the_default_is_not_recounted(estimator):
    default = estimator(PANEL)
    assert default.contexts == tuple("abcd")
    for x in PANEL, default.counts:
        assert estimator(x, default.depth).contexts == tuple("bcd")


@pytest.mark.parametrize("estimator", [*ESTIMATORS, partial(chains.fit_smc, rng=0)])
def test_a_panel_that_is_absorbed_early_keeps_its_tree(estimator):
    laws = {"a": [0.1, 0.3, 0.6], "b": [0.1, 0.1, 0.8], "c": [0, 0, 1]}
    chain = chains.VLMC(laws, initial={"": [1, 0, 0]})
    panel = [chain.simulate(16, rng=seed) for seed in range(600)]
    fit = estimator(panel)
    assert fit.tree == chain.tree
    true_loss = -sum(map(chain.log_probability, panel)) / (16 * 600)
    assert fit.compute_log_loss(panel) == pytest.approx(true_loss, abs=0.002)


def test_a_stationary_panel_keeps_half_its_length_as_the_default_depth():
    assert chains.count(np.random.default_rng(0).integers(2, size=(500, 12)).tolist()).depth == 6


def test_compare_counts_the_first_transitions_of_a_panel():
    laws = LIFE.transitions | {"a": [0, 0.5, 0.5, 0]}
    other = chains.VLMC(laws, initial=LIFE.initial)
    second = [other.simulate(12, rng=seed) for seed in range(400, 800)]
    result = chains.compare(PANEL, second, permutations=999, rng=0)
    assert result.depth == 1 and result.differing() == ("a",)


@pytest.mark.parametrize("method", ["bic", "context"])
def test_the_consistency_bound_ignores_the_initial_law(method):
    laws = {"0": [0.75, 0.25], "1": [0.25, 0.75]}
    bound = partial(chains.consistency_bound, n=10**7, depth=2, penalty=50, method=method)
    assert bound(chains.VLMC(laws, initial={"": [1, 0]})) == bound(chains.VLMC(laws))


@pytest.mark.parametrize("depth", [None, 0, 1, 3, 11])
@pytest.mark.parametrize("estimator", [chains.fit_bic, chains.fit_ctw])
def test_the_model_starts_as_the_panel_does(estimator, depth):
    panel = [x[: 1 + index % 12] for index, x in enumerate(PANEL[:120])]
    model = estimator(panel, depth).model
    assert all(math.isfinite(model.log_probability(x)) for x in panel)
    assert {model.simulate(n, rng=n)[0] for n in range(1, 15)} == {"a"}
    assert len(model.simulate(14, rng=0)) == 14 and not model.simulate(0, rng=0)
    assert sum(model.probability(a + b) for a in "abcd" for b in "abcd") == pytest.approx(1)
    assert chains.VLMC.from_dict(json.loads(json.dumps(model.to_dict()))) == model
    assert not pickle.loads(pickle.dumps(model)).initial[""].flags.writeable


def test_an_initial_law_applies_only_to_the_start():
    laws = {"0": [0.9, 0.1], "1": [0.3, 0.7]}
    chain = chains.VLMC(laws, initial={"": [0.2, 0.8], "1": [1, 0]})
    assert [chain.probability(x) for x in ("01", "100", "11")] == pytest.approx([0.02, 0.72, 0])
    assert [chain.probability("1", past="1"), chain.conditional("1")[1]] == pytest.approx([0.7] * 2)
    assert chain.probability("1", stationary=True) == pytest.approx(0.25)
    assert chain != chains.VLMC(laws)
    starts = [str(chain.simulate(2, rng=seed)) for seed in range(300)]
    assert starts.count("10") / 300 == pytest.approx(0.8, abs=0.08) and "11" not in starts
    for initial in {"1": [1, 0]}, {"": [1, 0], "2": [1, 0]}, [1, 0]:
        with pytest.raises((ValueError, TypeError), match="initial"):
            chains.VLMC(laws, initial=initial)


def test_an_entropy_rate_of_zero_from_absorption_is_explained():
    with pytest.warns(UserWarning, match=r"absorbing state, \['d'\]"):
        assert chains.fit_bic(PANEL).model.entropy_rate() == 0


def test_the_summary_counts_gaps():
    assert "has 2 gaps" in chains.fit_bic("ACGTNNACGTNACGT").summary()
    assert "gap" not in chains.fit_bic("ACGTACGT").summary()


def test_a_stored_model_without_an_initial_law_loads_unchanged():
    stored = """{"alphabet": ["a", "b", "c"], "transitions": [[["a", "a"], [0.0, 1.0, 0.0]],
    [["b", "a"], [1.0, 0.0, 0.0]], [["c", "a"], [0.0, 1.0, 0.0]], [["b"], [0.625, 0.0, 0.375]],
    [["c"], [1.0, 0.0, 0.0]]], "fallback": [[[], [0.52, 0.36, 0.12]],
    [["a"], [0.35714285714285715, 0.6428571428571429, 0.0]]]}"""
    model = chains.VLMC.from_dict(json.loads(stored))
    assert model.to_dict() == json.loads(stored)
    assert str(model.simulate(20, rng=0)) == "baabcabaabaabcabaaba"
    assert model.log_probability("aab") == pytest.approx(-1.5686159179138448)
