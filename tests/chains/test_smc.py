from collections import Counter

import numpy as np
import pytest

from companion import chains, datasets
from companion._kernels.chain_bootstrap import compute_welch_p_values
from companion.chains import bootstrap
from companion.reference import chains as reference

TABLE_3_6 = "0000 2000 100 200 300 0010 2010 210 20 30 001 201 21 2 3 4"


@pytest.fixture(scope="module")
def brazilian():
    return chains.count(datasets.portuguese("BP"), depth=4)


def test_brazilian_champions(brazilian):
    path = chains.champions(brazilian)
    assert path.sizes[:7].tolist() == [1, 8, 11, 13, 14, 15, 16]
    assert path.c_min[1:6] == pytest.approx([30.05, 1.54, 1.037, 0.755, 0.506], rel=3e-3)


def test_every_seed_selects_table_3_6(brazilian):
    fits = [chains.fit_smc(brazilian, rng=seed) for seed in range(6)]
    assert all(" ".join(fit.contexts) == TABLE_3_6 and fit.stable for fit in fits)
    assert fits[0].renewal == "4" and len(fits[0].tests) == len(fits[0].champions)
    assert list(fits[0].tests["skipped"][:7]) == [True] * 6 + [False]


def test_the_default_extends_the_200_resamples_of_an_unstable_decision(brazilian):
    fixed = chains.fit_smc(brazilian, resamples=200, rng=3)
    adaptive = chains.fit_smc(brazilian, rng=3)
    assert (fixed.size, fixed.stable, adaptive.size, adaptive.stable) == (19, False, 16, True)
    assert adaptive.deltas.shape[1] == adaptive.settings["resamples"] == 400
    np.testing.assert_array_equal(adaptive.deltas[:, :200], fixed.deltas)
    assert "not stable" in repr(fixed) and "not stable" not in repr(adaptive)


def test_a_decision_that_stays_unstable_is_flagged(brazilian, monkeypatch):
    monkeypatch.setattr(bootstrap, "MAX_RESAMPLES", 400)
    fit = chains.fit_smc(brazilian, level=1e-30, rng=0)
    assert fit.settings["resamples"] == 400 and not fit.stable and "not stable" in repr(fit)


def test_the_default_finds_a_split_that_the_printed_test_takes_for_noise():
    rng = np.random.default_rng(0)
    chain = chains.VLMC({(a,): rng.dirichlet(np.ones(20)) for a in range(20)})
    x = chain.simulate(4000, rng=rng)
    assert chains.fit_smc(x, resamples=200, rng=0).size == 1
    assert chains.fit_smc(x, rng=0).tree == chain.tree


def test_the_default_refuses_a_small_ratio_that_comes_from_zero_counts():
    samples = np.random.default_rng(0).random((6, 1000)) < 0.02
    assert any(chains.fit_smc(x, resamples=200, rng=0).size > 1 for x in samples)
    assert all(chains.fit_smc(x, rng=0).size == 1 for x in samples)


def test_the_default_depth_reaches_the_bic_tree():
    x = chains.Renewal([0.0] * 8 + [0.5, 1.0]).simulate(2000, rng=0)
    assert chains.champions(x).counts.depth == 6
    assert chains.fit_smc(x, rng=0).tree.height == chains.fit_bic(x).tree.height == 9


def test_without_a_renewal_symbol_most_samples_give_the_true_tree():
    chain = chains.VLMC({"1": [0.2, 0.8], "00": [0.5, 0.5], "010": [0.3, 0.7], "110": [0.7, 0.3]})
    fits = [chains.fit_smc(chain.simulate(10_000, rng=seed), 5, rng=seed) for seed in range(8)]
    assert {fit.renewal for fit in fits} == {None}
    assert sum(fit.tree == chain.tree for fit in fits) >= 7


@pytest.mark.parametrize("renewal", [None, 2])
@pytest.mark.parametrize("convention", ["common-depth", "own-length"])
def test_weighted_resample_equals_the_explicit_resample(renewal, convention):
    rng = np.random.default_rng(0)
    first = 0 if convention == "own-length" else 3
    sequences = [rng.integers(3, size=n).tolist() for n in (120, 2, 80)]
    path = chains.champions(chains.count(sequences, 3, convention=convention))
    windows = [x[max(t - 3, 0) : t + 1] for x in sequences for t in range(first, len(x))]
    resampler = bootstrap._make_resampler(path, renewal)
    blocks = np.split(np.arange(len(windows)), resampler.block_starts[1:])
    assert renewal is None or all(windows[t][-1] != 2 for block in blocks for t in block[:-1])
    drawn = np.random.default_rng(1).integers(len(blocks), size=len(blocks))
    table = {word: Counter() for fit in path for word in fit.contexts}
    for t in np.concatenate([blocks[b] for b in drawn])[:100]:
        *past, symbol = windows[t]
        for k in range(len(past) + 1):
            table.setdefault(tuple(past[k:]), Counter())[symbol] += 1
    expected = np.diff([reference.compute_log_likelihood(table, fit.contexts) for fit in path])
    actual = resampler.draw_log_ratios(100, np.random.default_rng(1))
    np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize("resamples", [2, 3, 20, 200, 20_000])
def test_p_values_equal_scipy_welch_test(resamples):
    stats = pytest.importorskip("scipy.stats")
    first, second = np.random.default_rng(0).normal(size=(2, resamples, 15))
    second = 2 * second + np.linspace(-9, 9, 15) / resamples**0.5
    expected = stats.ttest_ind(first, second, equal_var=False, alternative="less").pvalue
    np.testing.assert_allclose(compute_welch_p_values(first, second), expected, atol=2e-5)


@pytest.mark.parametrize("x", ["0" * 500, "01" * 500])
def test_the_largest_champion_is_flagged(x):
    fit = chains.fit_smc(x, 2, rng=0)
    assert fit.size == len(set(x)) and not fit.decided and "No test rejected" in repr(fit)
