import numpy as np
import pytest

from companion import chains, rhythm
from companion.reference import chains as reference


def draw_groups(seed, symbols="abc"):
    rng = np.random.default_rng(seed)
    sequences = ["".join(rng.choice(list(symbols), n)) for n in rng.integers(5, 40, size=7)]
    return sequences[:3], sequences[3:]


@pytest.mark.parametrize("seed", range(5))
def test_statistic_and_p_value_equal_the_reference_for_the_same_seed(seed):
    first, second = draw_groups(seed)
    tree = {"aa", "ba", "ca", "b", "c"}
    result = chains.compare(first, second, contexts=tree, permutations=49, alphabet="abc", rng=seed)
    rng = np.random.default_rng(seed)
    assert result.gain == pytest.approx(reference.compute_group_log_ratio(first, second, tree, 2))
    assert result.p_value == reference.compute_permutation_p_value(first, second, tree, 2, rng, 49)


def test_rhythm_compare_differs_only_in_its_wording():
    groups = draw_groups(0, "01234")
    result = repr(chains.compare(*groups, alphabet="01234", rng=0))
    assert result.startswith("3 sequences against 4")
    assert result.replace("sequences", "articles") == repr(rhythm.compare(*groups, rng=0))


def test_groups_may_have_different_symbols():
    first = {name: ["sun", "rain"] * 6 for name in "abcde"}
    result = chains.compare(first, [["sun", "snow"] * 6] * 5, 1, rng=0)
    assert result.counts.shape == (10, 3, 3) and result.differing() == (("sun",),)


def test_the_pieces_of_a_sequence_are_permuted_together():
    first = [[0, 0, 0, None] * 10] * 2
    second = [[0, 1, 0, None] * 10] * 2
    result = chains.compare(first, second, contexts=[(0,)], rng=0)
    assert result.counts[:, 0].tolist() == [[20, 0], [20, 0], [0, 10], [0, 10]]
    assert result.p_value == pytest.approx(
        1 / 3, abs=0.02
    )  # 2 of the 6 assignments are as extreme.
    assert result.summary().startswith("2 sequences against 2")
    with pytest.raises(ValueError, match="first must be a list of at least two sequences"):
        chains.compare(first[:1], second)
