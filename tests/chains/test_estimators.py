"""The estimators against the definitions and against enumeration of all trees."""

import math
import pickle
from collections import Counter
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from chains import enumeration
from companion import chains
from companion._kernels import chain_counting
from companion.chains import counts as counts_module
from companion.reference import chains as reference

# log 2 and 2 log 2 are log-likelihood ratios that small samples reach exactly.
penalties = st.sampled_from([0, 0.05, 0.15, math.log(2), 1, 2 * math.log(2), 3])
kernels = st.sampled_from(
    [
        lambda windows, *_: chain_counting.HistogramCounter(windows),
        lambda windows, *_: chain_counting.SortingCounter(windows, counts_module._check_node_count),
    ]
)


@st.composite
def draw_samples(draw, max_depths=(4, 3, 2), convention="common-depth"):
    """Counts by either kernel, over an alphabet with unseen symbols, and the reference counts."""
    size = draw(st.integers(1, 4))
    depth = draw(st.integers(0, max_depths[max(size - 2, 0)]))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    lengths = [depth + draw(st.integers(1, 40)), *draw(st.lists(st.integers(0, 12), max_size=2))]
    law = rng.dirichlet(np.full(size, 2.0))
    sequences = [rng.choice(size, n, p=law).tolist() for n in lengths]
    alphabet = range(size + draw(st.integers(0, 1)))
    kernel = draw(kernels)
    with mock.patch.multiple(counts_module, HistogramCounter=kernel, SortingCounter=kernel):
        counts = chains.count(sequences, depth, alphabet=alphabet, convention=convention)
    return counts, enumeration.count_transitions(sequences, depth, convention)


def as_set(fit):
    return {tuple(word) for word in fit.contexts}


def assert_counts(counts, table):
    nodes = counts.nodes()
    words = counts_module.decode_words(nodes, np.arange(len(nodes)), counts.alphabet)
    rows = nodes.gather_counts(np.arange(len(nodes))).tolist()
    expected = {w: [row[a] for a in counts.alphabet] for w, row in table.items()}
    assert dict(zip(words.values(), rows)) == expected
    for word in list(table)[:: max(len(table) // 10, 1)]:
        assert counts[word].tolist() == expected[word]
        reversed_word = word[::-1]  # often never seen
        assert counts[reversed_word].tolist() == expected.get(
            reversed_word, [0] * len(counts.alphabet)
        )


@settings(max_examples=200)
@given(st.one_of(draw_samples(), draw_samples(convention="own-length")))
def test_counts(sample):
    assert_counts(*sample)


@pytest.mark.parametrize(
    ("size", "depth"),
    [(2, 7), (2, 15), (2, 31), (2, 63), (2, 64), (2, 100), (20, 20), (256, 3), (300, 8)],
)
@pytest.mark.parametrize("convention", ["common-depth", "own-length"])
def test_deep_counts_of_a_repetitive_sample(size, depth, convention, monkeypatch):
    monkeypatch.setattr(chain_counting, "CHUNK_SIZE", 64)
    rng = np.random.default_rng(depth)
    x = np.tile(np.append(rng.integers(size, size=36), size - 1), 12)
    x[rng.integers(len(x), size=3)] = 0
    sequences = [x[:300].tolist(), x[300:].tolist()]
    counts = chains.count(sequences, depth, alphabet=range(size), convention=convention)
    assert_counts(counts, enumeration.count_transitions(sequences, depth, convention))


def test_counts_past_65535_and_across_chunks():
    counts = chains.count(np.arange(400_001) % 4 == 0, depth=2)
    assert counts[[False, False]].tolist() == [100_000, 100_000]
    assert counts[()].sum() == 399_999


@settings(max_examples=300)
@given(draw_samples(), penalties)
def test_context_and_the_per_child_test(sample, threshold):
    counts, table = sample
    fit = chains.fit_context(counts, threshold=threshold)
    assert as_set(fit) == reference.select_by_context(table, threshold)
    assert fit.tree.is_irreducible
    assert fit.log_likelihood == pytest.approx(reference.compute_log_likelihood(table, as_set(fit)))
    assert fit.depth_binds == (fit.tree.height == counts.depth)
    for step in fit.steps:
        assert step.delta == pytest.approx(reference.compute_delta(table, step.word), abs=1e-9)
        assert step.split == (step.word in fit.tree.inner_nodes)
    per_child = chains.fit_per_child(counts, threshold=threshold)
    assert as_set(per_child) == reference.select_by_context(
        table, threshold, reference.compute_largest_term
    )


@settings(max_examples=300)
@given(draw_samples(), penalties)
def test_penalised_likelihood(sample, penalty):
    counts, table = sample
    fit = chains.fit_bic(counts, penalty=penalty)
    trees = enumeration.list_admissible_trees(table)
    assert as_set(fit) == reference.select_by_penalised_likelihood(table, penalty)
    assert as_set(fit) == enumeration.find_best_tree(table, trees, lambda tree: penalty * len(tree))
    for step in fit.steps:
        value, subtree = reference.maximise_subtree(table, step.word, penalty)
        split = subtree != {step.word}
        assert (max(step.evidence, step.bar), step.split) == (pytest.approx(value), split)


@settings(max_examples=200)
@given(draw_samples(max_depths=(8, 5, 4)), penalties, st.floats(0, 1))
def test_proposition_2_18(sample, penalty, fraction):
    counts, _ = sample
    smaller = chains.fit_bic(counts, penalty=penalty)
    assert smaller.tree <= chains.fit_context(counts, threshold=fraction * penalty).tree


@settings(max_examples=200)
@given(draw_samples(max_depths=(8, 5, 4)), st.floats(0, 1), st.floats(0, 1))
def test_lemma_2_22(sample, c, increase):
    counts, _ = sample
    larger = chains.fit_bic(counts, c=c)
    smaller = chains.fit_bic(counts, c=c + increase)
    assert smaller.tree <= larger.tree
    assert chains.champions(counts).at(c).tree == larger.tree or c < 1e-9


@settings(max_examples=400)
@given(
    st.one_of(draw_samples(), draw_samples(convention="own-length")),
    st.sampled_from([None, "parameters", "transitions"]),
)
def test_champions_are_the_maximisers_on_their_whole_intervals(sample, df):
    counts, table = sample
    assume(counts.n > 1)
    count_df = lambda w: len(table[w]) - (df == "parameters") if df else len(counts.alphabet) - 1
    options = {"incidence": lambda w, a: table[w][a] > 0, "df": df} if df else {}
    path = chains.champions(counts, **options)
    trees = enumeration.list_admissible_trees(table)
    assert path[0].c_max == math.inf and path[-1].c_min == 0
    for index, fit in enumerate(path):
        # The criterion is convex in c, so a maximiser near both ends is one throughout.
        width = min(fit.c_max, 1e3) - fit.c_min
        for c in fit.c_min + 1e-4 * width, fit.c_min + (1 - 1e-4) * width:
            penalty = lambda tree, c=c: c * math.log(counts.n) * sum(map(count_df, tree))
            assert as_set(fit) == enumeration.find_best_tree(table, trees, penalty)
        assert (fit.size, fit.df) == (path.sizes[index], sum(map(count_df, as_set(fit))))
        assert path.log_likelihoods[index] == pytest.approx(fit.log_likelihood, abs=1e-9)
        assert index == 0 or path[index - 1].tree < fit.tree


@settings(max_examples=150)
@given(draw_samples(max_depths=(3, 2, 1)), st.sampled_from([0.5, 0.75, 0.9]))
def test_context_tree_weighting(sample, beta):
    counts, table = sample
    size = len(counts.alphabet)
    assume(size > 1)
    compute_marginal = lambda w: reference.compute_kt_probability(table.get(w, Counter()), size)
    priors = enumeration.list_complete_trees(counts.alphabet, counts.depth, beta)
    joint = {tree: prior * math.prod(map(compute_marginal, tree)) for tree, prior in priors}
    fit = chains.fit_ctw(counts, beta=beta)
    max_joint = max(joint.values())
    weighted = reference.compute_weighted_probability(table, (), size, beta)
    assert weighted == pytest.approx(sum(joint.values()), rel=1e-9, abs=0)
    assert fit.log_evidence == pytest.approx(math.log(sum(joint.values())))
    assert fit.posterior == pytest.approx(max_joint / sum(joint.values()))
    assert as_set(fit) in [
        tree & table.keys() for tree in joint if joint[tree] > max_joint * (1 - 1e-9)
    ]


def test_changing_the_penalty_reuses_the_counts():
    x = np.random.default_rng(0).integers(2, size=3000)
    expected = [chains.fit_bic(x, 20, c=c).tree for c in (0.5, 0.1, 0.3)]
    counts = chains.count(x, 20)
    with mock.patch.object(chain_counting, "pack_keys", side_effect=AssertionError):
        assert [chains.fit_bic(counts, c=c).tree for c in (0.5, 0.1, 0.3)] == expected


ESTIMATORS = [chains.fit_context, chains.fit_bic, chains.fit_per_child, chains.fit_ctw]


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("size", [1, 2, 5, 20])
def test_defaults_find_no_memory_in_independent_symbols(estimator, size):
    fit = estimator(np.random.default_rng(size).integers(size, size=20_000))
    assert fit.contexts == ((),) and len(fit.simulate(10, rng=0)) == 10


@pytest.mark.parametrize("estimator", [*ESTIMATORS, lambda x: chains.fit_smc(x, rng=0)])
def test_defaults_recover_example_2_5_and_pickle(estimator):
    chain = chains.VLMC({"1": [0.2, 0.8], "00": [0.5, 0.5], "010": [0.3, 0.7], "110": [0.7, 0.3]})
    fit = pickle.loads(pickle.dumps(estimator(chain.simulate(20_000, rng=1))))
    assert fit.tree == chain.tree and not fit.depth_binds
    assert "4 contexts" in repr(fit)


def test_a_long_context_is_found_at_depth_100():
    x = chains.Renewal([0.0] * 70 + [0.5, 1.0]).simulate(20_000, rng=0)
    assert chains.fit_bic(x, 100).tree.height == 71


def test_intervals_equal_scipy_wilson_intervals():
    stats = pytest.importorskip("scipy.stats")
    counts = chains.count("0010001000011", depth=1, alphabet="012")
    expected = [stats.binomtest(k, 9).proportion_ci(0.9, "wilson") for k in (6, 3, 0)]
    np.testing.assert_allclose(counts.interval("0", 0.9), expected, atol=1e-12)
    assert counts.interval("2").tolist() == [[0, 1]] * 3
    assert counts.estimate("2").tolist() == [1 / 3] * 3


def test_the_r_rule_against_the_successor_and_against_all():
    path = chains.champions(np.random.default_rng(0).integers(3, size=500), 4)
    values = path.log_likelihoods
    for r in 0, 2, 5, 20, 1e3:
        first = next((i for i in range(len(path) - 1) if values[i + 1] - values[i] < r), -1)
        assert path.select(r).size == path.sizes[first]
        assert path.select(r, "all").size == min(path.sizes[values[-1] - values <= r])


@pytest.mark.parametrize("against", ["successor", "all"])
def test_the_default_r_suits_shallow_and_deep_tables(against):
    chain = chains.VLMC({"1": [0.2, 0.8], "00": [0.5, 0.5], "010": [0.3, 0.7], "110": [0.7, 0.3]})
    for n, depth in (20_000, None), (20_000, 10), (100_000, 9):
        path = chains.champions(chain.simulate(n, rng=0), depth)
        assert path.select(against=against).tree == chain.tree


@settings(max_examples=200)
@given(st.integers(2, 4), st.integers(0, 4), st.integers(512, 700), st.integers(0, 10**6))
def test_strided_histogram_equals_the_plain_histogram(base, depth, n, seed):
    codes = np.random.default_rng(seed).integers(base, size=n + depth, dtype=np.uint8)
    windows = chain_counting.Windows(codes, None, base, base, depth)
    keys = [codes[t : t + depth + 1] @ base ** np.arange(depth + 1) for t in range(n)]
    with mock.patch.object(chain_counting, "CACHED_BINS", 64):
        actual = windows.count_keys()
    assert actual.tolist() == np.bincount(keys, minlength=base ** (depth + 1)).tolist()
