"""PST, SPST and every score against `companion.reference`, on random small families."""

import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion import proteins
from companion._kernels import proteins_growth, proteins_scores
from companion.proteins import residues
from companion.reference import proteins as reference

GAMMAS = st.sampled_from([0.001, 0.1, 0.25])
DNA = ["aagttagctagacgcgtagcgagtccgcg", "aactgacctaaacgggtggccaatctggg"]


@st.composite
def draw_family(draw):
    """An alphabet, a family and some queries, made of a few motifs so that trees grow deep."""
    alphabet = draw(st.sampled_from(["ab", "cab", "acgt"]))
    motifs = draw(st.lists(st.text(alphabet, min_size=1, max_size=9), min_size=2, max_size=5))
    text = st.lists(st.sampled_from(motifs), min_size=1, max_size=4).map("".join)
    lists = st.lists(text, min_size=1, max_size=5)
    return alphabet, draw(lists), draw(lists)


def to_reference_tree(model):
    return dict(zip(map(tuple, model.nodes), model.counts.tolist()))


@settings(max_examples=150)
@given(
    draw_family(),
    st.integers(0, 6),
    st.sampled_from([0, 0.02, 0.1, 0.25]),
    st.sampled_from([0.001, 1, 1.05, 1.5, 2, 3]),
    GAMMAS,
    st.sampled_from([0, 1, 3]),
)
def test_pst_equals_reference(case, depth, p_min, ratio, gamma, alpha):
    alphabet, family, _ = case
    model = proteins.fit_pst(family, depth, p_min, ratio, gamma, alpha, alphabet=alphabet)
    assert to_reference_tree(model) == reference.fit_pst(
        family, alphabet, depth, p_min, ratio, gamma, alpha
    )


@settings(max_examples=150)
@given(draw_family(), st.integers(0, 6), st.integers(1, 3), st.sampled_from([0, 0.3, 1, 3.8, 50]))
def test_spst_equals_reference(case, depth, n_min, r_max):
    alphabet, family, _ = case
    model = proteins.fit_spst(family, depth, n_min, r_max, alphabet=alphabet)
    tree = reference.fit_spst(family, alphabet, depth, n_min, r_max)
    assert to_reference_tree(model) == tree
    for context in model.nodes[:6]:
        assert proteins.count(family, context, alphabet).tolist() == tree[context]
        expected_sets = {node[0] for node in tree if node and node[1:] == context}
        last_step = proteins.merges(model, context)[-1:]
        assert {letters for step in last_step for letters in step.sets} == expected_sets


def test_spst_on_twenty_letters_in_small_batches(monkeypatch):
    monkeypatch.setattr(proteins_growth, "BATCH_CELLS", 100)
    letters = np.random.default_rng(0).choice(list(proteins.AMINO_ACIDS), (3, 40))
    family = ["".join(row) for row in letters]
    model = proteins.fit_spst(family, depth=2, n_min=2, r_max=3)
    assert to_reference_tree(model) == reference.fit_spst(family, proteins.AMINO_ACIDS, 2, 2, 3)


def test_each_merge_takes_the_pair_of_least_loss():
    steps = proteins.merges(proteins.fit_spst(DNA, r_max=50, alphabet="acgt"))
    assert [len(step.sets) for step in steps] == [4, 3, 2, 1] and steps[-1].pair is None
    for step in steps[:-1]:
        pairs = [(i, j) for j in range(len(step.sets)) for i in range(j)]
        losses = [reference.compute_merge_loss(*step.counts[list(pair)]) for pair in pairs]
        assert [step.losses[pair] for pair in pairs] == pytest.approx(losses)
        assert step.pair == pairs[np.argmin(losses)]


@settings(max_examples=100)
@given(
    draw_family(), st.booleans(), st.integers(0, 12), GAMMAS, st.integers(1, 14), st.integers(0, 4)
)
def test_scores_equal_reference(case, sparse, depth, gamma, window, word):
    alphabet, family, queries = case
    fit = proteins.fit_spst if sparse else proteins.fit_pst
    model = fit(family, depth, 1 if sparse else 0, 1.01, gamma, alphabet=alphabet)
    tree = to_reference_tree(model)
    background = np.arange(1, len(alphabet) + 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(residues, "CHUNK_SIZE", 30)
        patch.setattr(proteins_scores, "MAX_LOOKUP_SIZE", 6**word)
        expected = [reference.compute_score(tree, x, alphabet, gamma) for x in queries]
        assert model.score(queries) == pytest.approx(expected)
        expected = [
            reference.compute_window_score(tree, x, alphabet, gamma, window) for x in queries
        ]
        assert model.score(queries, window) == pytest.approx(expected)
        scorer = proteins.SegmentScorer(model, 2, word, background)
        frequencies = background / background.sum()
        best = []
        for x in queries:
            log_odds = reference.compute_log_odds(tree, x, alphabet, gamma, 2, frequencies)
            best.append(reference.compute_segment_score(log_odds, x, word))
        assert scorer.score(queries) == pytest.approx(best, abs=1e-9)
    x = queries[0]
    starts = range(max(len(x) - window, 0) + 1)
    window_scores = [
        reference.compute_score(tree, x[j : j + window], alphabet, gamma) for j in starts
    ]
    assert model.profile(x, window) == pytest.approx(window_scores)
    assert model.profile(x).mean() == pytest.approx(
        reference.compute_score(tree, x, alphabet, gamma)
    )
    assert scorer.profile(x)[scorer.segment(x)].sum() == pytest.approx(best[0], abs=1e-9)


@given(st.lists(st.text("AC", min_size=5, max_size=30), min_size=1, max_size=3), st.data())
@settings(max_examples=50)
def test_an_unknown_residue_never_scores_above_a_known_one(family, data):
    model = proteins.fit_spst(family, n_min=1, r_max=0.2)
    letters = list(family[0])
    for index in data.draw(st.sets(st.integers(0, len(letters) - 1), min_size=1, max_size=2)):
        letters[index] = "X"
    completions = ["".join(x) for x in product(*("ACW" if a == "X" else a for a in letters))]
    masked = "".join(letters)
    for window in None, 4:
        assert model.score(masked, window) <= model.score(completions, window).min() + 1e-12
    scorer = proteins.SegmentScorer(model, word=0)
    assert scorer.score(masked) <= scorer.score(completions).min() + 1e-9


@given(st.lists(st.integers(-5, 5), max_size=10))
def test_running_sums_equal_the_maximum_over_all_segments(values):
    expected = [max(sum(values[i:j]) for i in range(j + 1)) for j in range(len(values) + 1)]
    assert reference.compute_running_sums(values) == expected


def test_equation_3_4():
    start = [0.56, 0.44]
    laws = {(): start, ("01",): start, ("0", "01"): [0.3, 0.7], ("1", "01"): [0.9, 0.1]}
    model = proteins.SuffixTree.from_laws(laws, "01", gamma=1e-12)
    assert np.exp(model.profile("01001")) == pytest.approx([0.56, 0.44, 0.3, 0.9, 0.7])
    x = model.simulate(20_000, rng=0)
    assert x == model.simulate(20_000, rng=0)
    after_zero = proteins.count(str(x), ("0", "01"), "01")
    assert after_zero[1] / after_zero.sum() == pytest.approx(0.7, abs=0.02)
    assert model.score(x) == model.score(str(x))


def test_results_can_be_pickled_and_displayed():
    model = proteins.fit_spst(DNA, depth=2, n_min=1, r_max=1, alphabet="acgt")
    for scorer in model, proteins.SegmentScorer(model):
        copy = pickle.loads(pickle.dumps(scorer))
        assert list(copy.score(DNA)) == list(scorer.score(DNA)) and repr(copy) == repr(scorer)
    assert "r_max 1" in repr(model) and "depth limit" in repr(model.figure())
    assert "depth limit" not in repr(proteins.fit_spst(DNA, alphabet="acgt"))
    assert list(model.to_networkx()) == list(model.nodes) and len(model.table()) == len(model)
    assert not model.counts.flags.writeable and not model.children.flags.writeable
    assert "1 node, 1 leaf" in repr(proteins.fit_pst("AAAA").figure())
