"""Quick versions of the studies in benchmarks/calibrate_criteria.py."""

import numpy as np
import pytest

from companion import chains
from companion._kernels import chain_criteria
from companion.chains.counts import get_default_depth
from companion.reference import chains as reference
from companion.sequences import Sample


# In each case some level of the tree has about one observation per cell, the worst case for χ².
@pytest.mark.parametrize(("size", "n"), [(27, 1000), (27, 27_000), (64, 10_000), (100, 20_000)])
@pytest.mark.parametrize("exponent", [0, 1])
def test_defaults_find_no_tree_in_sparse_independent_symbols(size, n, exponent):
    weights = 1 / np.arange(1, size + 1) ** exponent
    for seed in range(3):
        x = np.random.default_rng(seed).choice(size, n, p=weights / weights.sum())
        path = chains.champions(x)
        fits = [fit(x) for fit in (chains.fit_context, chains.fit_per_child, chains.fit_bic)]
        fits += [path.select(), path.select(against="all")]
        assert [fit.size for fit in fits] == [1] * 5
    assert chains.fit_smc(x, rng=0).size == 1


@pytest.mark.parametrize(("size", "n"), [(64, 512), (100, 1000), (256, 4096)])
def test_ctw_finds_no_tree_in_uniform_symbols_at_its_worst_sample_size(size, n):
    samples = np.random.default_rng(0).integers(size, size=(20, n))
    assert {chains.fit_ctw(x).size for x in samples} == {1}


def test_a_given_threshold_is_not_raised_at_sparse_nodes():
    x = np.random.default_rng(0).integers(100, size=20_000)
    default = chains.fit_context(x, 1)
    given = chains.fit_context(x, 1, default.settings["threshold"])
    assert (default.size, given.size) == (1, 100)
    root = default.steps[-1]
    assert given.steps[-1].bar < root.delta < root.bar == default.settings["at sparse nodes up to"]


def test_context_finds_a_weak_dependence_on_100_letters():
    """Δ at the root is below the mean that it would have in a sparse table without dependence."""
    rows = 1 + 0.7 * np.eye(100)
    chain = chains.VLMC({(a,): row / row.sum() for a, row in enumerate(rows)})
    fit = chains.fit_context(chain.simulate(330_000, rng=0), 1)
    assert fit.tree == chain.tree and fit.steps[-1].delta < 5700


@pytest.mark.parametrize(("size", "n"), [(2, 30), (2, 5000), (5, 100), (20, 500)])
def test_null_means_equal_the_reference(size, n):
    x = tuple(np.random.default_rng(n).integers(size, size=n).tolist())
    table = reference.count_transitions([x], 2)
    means = chain_criteria.compute_null_means(chains.count(x, 2).nodes(), np.array([0, 2]))
    expected = [reference.compute_null_mean(table, word) for word in [(), (1,)]]
    assert means == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("n", [500, 20_000])
def test_null_mean_equals_the_simulated_mean_of_delta(n):
    rng = np.random.default_rng(0)
    tables = [chains.count(rng.integers(20, size=n), 1).nodes() for _ in range(200)]
    means = [chain_criteria.compute_null_means(nodes, np.array([0]))[0] for nodes in tables]
    assert np.mean(means) == pytest.approx(np.mean([nodes.delta[0] for nodes in tables]), abs=3)


@pytest.mark.parametrize(
    ("size", "n", "expected"), [(2, 10**7, 23), (2, 10**8, 21), (4, 25 * 10**7, 10), (20, 10**8, 4)]
)
def test_the_default_depth_of_a_large_sample_keeps_the_table_small(size, n, expected):
    sample = Sample(np.broadcast_to(np.uint8(0), n), np.array([n]), tuple(range(size)))
    assert get_default_depth(sample) == expected
