"""Prediction, the posterior over trees and cross-validation, against enumeration of all trees."""

import math
import pickle
from collections import Counter
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chains import enumeration
from companion import chains
from companion.reference import chains as reference
from companion.reference import prediction

EXAMPLE = chains.VLMC({"1": [0.2, 0.8], "00": [0.5, 0.5], "010": [0.3, 0.7], "110": [0.7, 0.3]})
ESTIMATORS = [chains.fit_ctw, chains.fit_bic, chains.fit_context, chains.fit_per_child]


@st.composite
def draw_cases(draw):
    """A weighted fit, its training sequences, and a test sequence."""
    alphabet, max_depth = draw(st.sampled_from([("ab", 3), ("abc", 2)]))
    depth = draw(st.integers(0, max_depth))
    words = lambda low, high: st.text(alphabet, min_size=low, max_size=high).map(tuple)
    training = [draw(words(depth + 1, 30)), *draw(st.lists(words(0, 8), max_size=2))]
    beta = draw(st.sampled_from([0.5, 0.75, 0.9]))
    return chains.fit_ctw(training, depth, beta, alphabet=alphabet), training, draw(words(1, 12))


def enumerate_posterior(fit, sequences):
    """The posterior probability of every complete tree, and the counts."""
    table = reference.count_transitions(sequences, fit.depth)
    size = len(fit.alphabet)
    compute_marginal = lambda w: reference.compute_kt_probability(table.get(w, Counter()), size)
    priors = enumeration.list_complete_trees(fit.alphabet, fit.depth, fit.settings["beta"])
    joint = {tree: prior * math.prod(map(compute_marginal, tree)) for tree, prior in priors}
    total = sum(joint.values())
    return {tree: value / total for tree, value in joint.items()}, table


def estimate_law(table, word, alphabet):
    row = np.array([table.get(word, Counter())[a] for a in alphabet]) + 0.5
    return row / row.sum()


@settings(max_examples=40, deadline=None)
@given(draw_cases(), st.booleans())
def test_the_mixture_equals_enumeration(case, adaptive):
    fit, training, test = case
    rows = fit.predict_probabilities(test, adaptive=adaptive)
    for t, row in enumerate(rows):
        posterior, table = enumerate_posterior(fit, training + [test[:t]] * adaptive)
        expected = 0
        for tree, probability in posterior.items():
            context = chains.Tree(tree).context_of(test[:t])
            word = test[:t] if context is None else context
            expected += probability * estimate_law(table, word, fit.alphabet)
        np.testing.assert_allclose(row, expected)
    observed = rows[np.arange(len(test)), [fit.alphabet.index(a) for a in test]]
    assert fit.compute_log_loss(test, adaptive=adaptive) == pytest.approx(-np.log(observed).mean())
    arguments = fit.depth, len(fit.alphabet), fit.settings["beta"]
    expected_loss = prediction.compute_log_loss(training, test, *arguments)
    assert fit.compute_log_loss(test) == pytest.approx(expected_loss)


@pytest.mark.parametrize("depth", [4, 70])
def test_predictions_multiply_to_the_ratio_of_evidences(depth):
    x = EXAMPLE.simulate(900, rng=depth)
    test = x[400:]
    fit = chains.fit_ctw(x[:400], depth)
    observed = fit.predict_probabilities(test)[np.arange(len(test)), test.codes]
    expected = chains.fit_ctw([x[:400], test], depth).log_evidence - fit.log_evidence
    assert np.log(observed[depth:]).sum() == pytest.approx(expected)
    assert fit.compute_log_loss(test) == pytest.approx(-np.log(observed).mean())


@settings(max_examples=40, deadline=None)
@given(draw_cases(), st.booleans())
def test_a_selected_tree_predicts_from_its_deepest_node(case, adaptive):
    weighted_fit, training, test = case
    fit = chains.fit_bic(weighted_fit.counts, c=0.05)
    nodes = set(map(tuple, {*fit.contexts, *fit.tree.inner_nodes}))
    table = reference.count_transitions(training, fit.depth)
    for t, row in enumerate(fit.predict_probabilities(test, adaptive=adaptive)):
        suffixes = [test[start:t] for start in range(t + 1) if test[start:t] in nodes]
        np.testing.assert_allclose(row, estimate_law(table, suffixes[0], fit.alphabet))
        for word in suffixes * (adaptive and t >= fit.tree.height):
            table[word][test[t]] += 1


@settings(max_examples=60, deadline=None)
@given(st.data(), st.sampled_from([1, 2, 3, 27, 300, 2000]), st.sampled_from(ESTIMATORS))
def test_default_predictions_are_finite_distributions(data, size, estimator):
    words = st.lists(st.integers(0, min(size, 4) - 1) | st.integers(0, size - 1), min_size=1)
    training = data.draw(st.lists(words, min_size=1, max_size=3)) * data.draw(st.integers(1, 12))
    test = data.draw(st.lists(words, min_size=1, max_size=3))
    fit = estimator(training, alphabet=range(size))
    rows = fit.predict_probabilities(test)
    assert rows.shape == (sum(map(len, test)), size) and rows.min() > 0
    np.testing.assert_allclose(rows.sum(axis=1), 1)
    np.testing.assert_allclose(rows, np.vstack([fit.predict_probabilities(x) for x in test]))
    observed = rows[np.arange(len(rows)), np.concatenate(test)]
    assert fit.compute_log_loss(test) == pytest.approx(-np.log(observed).mean())


def test_every_kind_of_fit_predicts_and_pickles():
    counts = chains.count(EXAMPLE.simulate(5000, rng=0), 4)
    test = EXAMPLE.simulate(5000, rng=1)
    fits = [estimator(counts) for estimator in ESTIMATORS]
    fits += [chains.champions(counts).at(0.5), chains.fit_smc(counts, resamples=20, rng=0)]
    for fit in fits:
        loss = fit.compute_log_loss(test)
        assert loss == pytest.approx(-EXAMPLE.log_probability(test) / 5000, abs=0.005)
        assert pickle.loads(pickle.dumps(fit)).compute_log_loss(test) == loss


@pytest.mark.parametrize(
    ("training", "test"),
    [
        ("ab" * 10, "abza"),
        ("ab" * 10, ["abza", "abza"]),
        ([0, 1] * 10, np.array([0, 1, 7, 0])),
        ([["sun", "wind"] * 10], ["sun", "wind", "snow", "sun"]),
    ],
)
def test_an_unknown_symbol_costs_a_count_of_zero_and_restarts_the_past(training, test):
    fit = chains.fit_bic(training, 1)
    with pytest.warns(UserWarning, match="outside the fit's alphabet.*alphabet="):
        loss = fit.compute_log_loss(test)
    assert loss == pytest.approx(-np.log([9.5 / 20, 10.5 / 11, 0.5 / 20.5, 9.5 / 21]).mean())


@settings(max_examples=40, deadline=None)
@given(draw_cases())
def test_the_posterior_equals_enumeration(case):
    fit, training, _ = case
    posterior, table = enumerate_posterior(fit, training)
    inner_nodes = {tree: chains.Tree(tree).inner_nodes for tree in posterior}
    probabilities = fit.compute_split_probabilities(0)
    assert set(map(tuple, probabilities)) == table.keys()
    for word, probability in probabilities.items():
        expected = sum(p for tree, p in posterior.items() if tuple(word) in inner_nodes[tree])
        assert probability == pytest.approx(expected)
    expected_trees = {
        chains.Tree(tree & table.keys()): p
        for tree, p in posterior.items()
        if inner_nodes[tree] <= table.keys()
    }
    assert fit.find_top_trees(30) == pytest.approx(expected_trees)
    top_trees = fit.find_top_trees(3)
    assert list(top_trees.values()) == pytest.approx(sorted(expected_trees.values())[::-1][:3])
    assert next(iter(top_trees.items())) == (fit.tree, pytest.approx(fit.posterior))
    for word, law in fit.model.transitions.items():
        np.testing.assert_allclose(law, estimate_law(table, tuple(word), fit.alphabet))


def test_draws_follow_the_enumerated_posterior():
    x = "00100010000100100010"  # The word 11 is unobserved.
    fit = chains.fit_ctw(x, 3)
    posterior, table = enumerate_posterior(fit, [tuple(x)])
    expected = Counter()
    for tree, probability in posterior.items():
        expected[chains.Tree(tree & table.keys())] += probability
    observed = Counter(fit.sample_trees(2000, rng=0))
    assert max(abs(observed[tree] / 2000 - p) for tree, p in expected.items()) < 0.035
    models = list(fit.sample_models(1000, rng=0))
    observed = Counter(model.tree for model in models)
    assert max(abs(observed[chains.Tree(t)] / 1000 - p) for t, p in posterior.items()) < 0.05
    mean_law = np.mean([model.predict("011") for model in models], axis=0)
    mixture_law = fit.predict_probabilities("0110", adaptive=False)[-1]
    np.testing.assert_allclose(mean_law, mixture_law, atol=0.035)


def test_the_entropy_interval_equals_that_of_the_enumerated_posterior():
    x = "0001110000111100011000001110"
    fit = chains.fit_ctw(x, 1)
    rng = np.random.default_rng(0)
    draw_ones = lambda word: rng.beta(*fit.counts[word][::-1] + 0.5, 100_000)
    compute_entropy = lambda p: -p * np.log(p) - (1 - p) * np.log1p(-p)
    p, p0, p1 = map(draw_ones, ["", "0", "1"])
    split_rates = ((1 - p1) * compute_entropy(p0) + p0 * compute_entropy(p1)) / (1 - p1 + p0)
    is_root = rng.random(len(p)) < enumerate_posterior(fit, [tuple(x)])[0][frozenset([()])]
    expected = np.quantile(np.where(is_root, compute_entropy(p), split_rates), [0.25, 0.75])
    assert fit.estimate_entropy_interval(0.5, draws=600, rng=0) == pytest.approx(
        expected, abs=0.015
    )


def test_an_entropy_interval_dominated_by_the_prior_warns():
    fit = chains.fit_ctw([0, 1, 2] * 100, 1, alphabet=range(40))
    with pytest.warns(UserWarning, match="prior outweighs"):
        fit.estimate_entropy_interval(draws=10, rng=0)


def test_split_probabilities_are_drawn():
    for x in "0110" * 20, [["sun", "rain", "rain"] * 20], "0":
        bundle = chains.fit_ctw(x).plot_split_probabilities()._repr_mimebundle_()
        assert "the root" in str(bundle)


def test_cross_validation_scores_each_symbol_once():
    x = str(EXAMPLE.simulate(299, rng=0)) + "2"  # The last symbol is in no training set.
    estimator = partial(chains.fit_bic, depth=2, alphabet="012")
    parts = [x[:100], x[100:200], x[200:]]
    expected = [
        estimator(training).compute_log_loss(test)
        for training, test in zip([x[100:], parts[::2], x[:200]], parts)
    ]
    result = chains.cross_validate(x, partial(chains.fit_bic, depth=2), 3)
    assert result.by == "blocks" and result.losses == pytest.approx(expected)
    assert result.log_loss == pytest.approx(np.mean(expected)) and "3 folds" in repr(result)
    sequences = [list(x[:90]), [], [*x[90:150], None, *x[150:200]], list(x[200:])]
    result = chains.cross_validate(sequences, estimator, 2)
    assert result.by == "sequences" and result.symbol_counts.tolist() == [190, 110]
    assert result.losses[1] == estimator(sequences[::3]).compute_log_loss([sequences[2]])
    assert not result.losses.flags.writeable


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.compute_log_loss(""), "at least one symbol"),
        (lambda fit: fit.compute_log_loss(5), "test must be a sequence"),
        (lambda fit: fit.compute_log_loss("01", adaptive="no"), "adaptive must"),
        (lambda fit: fit.predict_probabilities("0" * 10_000_001), "use compute_log_loss"),
        (lambda fit: fit.find_top_trees(0), "count must"),
        (lambda fit: fit.sample_models(-1), "count must"),
        (lambda fit: fit.estimate_entropy_interval(95), "confidence must"),
        (lambda fit: chains.cross_validate("0101", fit), "estimator must"),
        (lambda fit: chains.cross_validate("0101"), "number of symbols in x, 4"),
        (lambda fit: chains.cross_validate("010101", by="sequences"), "number of sequences"),
    ],
)
def test_invalid_input_raises_a_descriptive_error(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(chains.fit_ctw("0110" * 5))
