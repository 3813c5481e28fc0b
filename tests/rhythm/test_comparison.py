import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion import chains, datasets, rhythm
from rhythm.oracles import compute_gains, count_transitions

corpus = st.lists(st.text("012", min_size=4, max_size=25), min_size=2, max_size=4)
trees = st.sampled_from([[""], ["0", "1", "2"], ["00", "10", "20", "1"], ["012", "4"]])


@settings(max_examples=40)
@given(corpus, corpus, trees)
def test_gains_and_p_values_equal_enumeration(first, second, contexts):
    result = rhythm.compare(first, second, 3, contexts=contexts, permutations=4000, rng=0)
    counts = [count_transitions(article, contexts, 3) for article in first + second]
    permuted_gains = []
    for first_indices in itertools.combinations(range(len(counts)), len(first)):
        second_counts = [row for index, row in enumerate(counts) if index not in first_indices]
        permuted_gains.append(
            compute_gains(
                [counts[index] for index in first_indices], second_counts, result.contexts
            )
        )
    permuted_gains = np.array(permuted_gains)
    expected = [[[row[w, a] for a in "01234"] for w in result.contexts] for row in counts]
    assert result.counts.tolist() == expected
    assert result.gains == pytest.approx(permuted_gains[0], abs=1e-9)
    assert result.p_values == pytest.approx(
        (permuted_gains >= permuted_gains[0] - 1e-9).mean(axis=0), abs=0.035
    )
    totals = permuted_gains.sum(axis=1)
    assert result.p_value == pytest.approx((totals >= totals[0] - 1e-9).mean(), abs=0.035)


def simulate_articles(rng, after_one):
    """Simulate 12 articles, each from its own chain with p(1|1) within 0.15 of `after_one`."""
    probabilities = rng.uniform(-0.15, 0.15, (12, 2)) + [0.3, after_one]
    samples = np.zeros((12, 400), int)
    for t in range(1, 400):
        samples[:, t] = rng.random(12) < probabilities[np.arange(12), samples[:, t - 1]]
    return samples


def test_type_one_error_is_controlled_with_heterogeneous_articles():
    rng = np.random.default_rng(0)
    pairs = ((simulate_articles(rng, 0.7), simulate_articles(rng, 0.7)) for _ in range(150))
    results = [rhythm.compare(*pair, 2, permutations=99, rng=rng) for pair in pairs]
    assert 0.03 <= np.mean([result.p_value <= 0.1 for result in results]) <= 0.17
    # The χ² test of the same statistic, at the same level, rejects in over half of the trials.
    assert np.mean([2 * result.gain > 4.61 for result in results]) > 0.5


def test_simulated_difference_is_detected_in_its_context():
    rng = np.random.default_rng(1)
    result = rhythm.compare(simulate_articles(rng, 0.8), simulate_articles(rng, 0.55), 1, rng=rng)
    assert result.p_value < 0.01 and result.differing() == ("1",)


@pytest.fixture(scope="module")
def corpus_comparison():
    return rhythm.compare(datasets.portuguese("BP"), datasets.portuguese("EP"), rng=0)


def test_adjusted_p_values_equal_holm_correction(corpus_comparison):
    p = corpus_comparison.p_values
    expected = [min(1, max(q * (p >= q).sum() for q in p[p <= p_value])) for p_value in p]
    assert corpus_comparison.adjusted_p_values == pytest.approx(expected)


def test_the_gain_is_a_difference_of_log_likelihoods(corpus_comparison):
    first = corpus_comparison.first
    second = corpus_comparison.second
    first_value, second_value, pooled_value = (
        chains.count(x, corpus_comparison.depth).log_likelihood(corpus_comparison.contexts)
        for x in (first, second, [*first, *second])
    )
    assert corpus_comparison.gain == pytest.approx(first_value + second_value - pooled_value)


def test_result_is_reproducible_picklable_and_displayable(corpus_comparison):
    repeated = rhythm.compare(corpus_comparison.first, corpus_comparison.second, rng=0)
    assert repr(pickle.loads(pickle.dumps(corpus_comparison))) == repr(repeated)
    assert "40 articles against 40" in repr(corpus_comparison.figure())
    assert corpus_comparison.table()["context"] == corpus_comparison.contexts


@pytest.mark.parametrize("name", ["counts", "gains", "permuted"])
def test_result_arrays_are_read_only_before_and_after_pickling(corpus_comparison, name):
    for result in corpus_comparison, pickle.loads(pickle.dumps(corpus_comparison)):
        with pytest.raises(ValueError, match="read-only"):
            getattr(result, name)[0] = 0


def test_other_alphabets_short_articles_and_encodings():
    dry = [["sun"] * 9] * 5 + [[]]
    wet = [["sun", "rain"] * 5] * 5
    result = rhythm.compare(dry, wet, contexts=[("sun",)], alphabet=None, rng=0)
    assert result.differing() == (("sun",),)
    identical = [rhythm.encode("O menino já comeu o doce.")] * 2
    assert rhythm.compare(identical, identical, rng=0).p_value == 1


@pytest.mark.parametrize(
    ("first", "options", "message"),
    [
        ("2104" * 9, {}, "first must be a list of at least two articles"),
        ([], {}, "first must be a list of at least two articles"),
        (["34", "34"], {"depth": 3}, "longer than depth=3"),
        (["O mar.", "O sol."], {}, "first holds"),
        (["2104"] * 2, {"contexts": ["0", "10"]}, "no tree"),
        (["2104"] * 2, {"contexts": ["7"]}, "contexts holds '7'"),
        (["2104"] * 2, {"contexts": ["10"], "depth": 1}, "depth"),
        (["2104"] * 2, {"permutations": 0}, "permutations"),
        (["2104"] * 2, {"permutations": 10**9}, "permutations"),
    ],
)
def test_invalid_input_raises_value_error(first, options, message):
    with pytest.raises(ValueError, match=message):
        rhythm.compare(first, ["21042104", "30430434"], **options)
