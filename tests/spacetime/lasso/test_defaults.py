"""The default fit, with data-driven weights; comparisons; and columns matched by name."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion.reference import lasso as reference
from companion.spacetime import (
    Cumulative,
    Hawkes,
    ShortMemory,
    fit_lasso,
    lasso_path,
    oracle_inequality,
)
from spacetime.lasso.reference_design import build_design_matrix

KERNEL = np.zeros((3, 3, 2))
KERNEL[0, 1, 0] = 0.4
KERNEL[1, 2, 1] = -0.25
KERNEL[2, 2, 1] = 0.2
PROCESS = Hawkes([0.2, 0.1, 0.3], KERNEL)
SPIKES = PROCESS.simulate(10_000, rng=0)


@settings(max_examples=20)
@given(
    st.sampled_from([Cumulative(3), Cumulative(4, 2), ShortMemory(2, True)]),
    st.integers(0, 10**6),
    st.sampled_from([0.05, 0.9]),
)
def test_default_fit_equals_the_reference(dictionary, seed, delta):
    spikes = np.column_stack([PROCESS.simulate(1000, rng=seed), np.zeros(1000, bool)])
    fit = fit_lasso(spikes, dictionary, delta=delta)
    arguments = *build_design_matrix([spikes], dictionary), dictionary.sup_norm, delta
    levels = reference.compute_noise_levels(*arguments)
    np.testing.assert_allclose(fit.moments.compute_noise_levels(delta), levels)
    np.testing.assert_allclose(fit.coefficients, reference.fit_weighted_lasso(*arguments), 0, 1e-7)
    assert fit.weighted and fit.converged and fit.d == pytest.approx(levels.max())


def test_without_a_constant_every_function_is_penalised():
    fit = fit_lasso(SPIKES, ShortMemory(2))
    levels = fit.moments.compute_noise_levels()
    expected = [reference.solve_lasso(fit.gram, b, 2 * d) for b, d in zip(fit.b.T, levels.T)]
    assert levels.all() and np.allclose(fit.coefficients.T, expected, 0, 1e-7)


def test_gamma_or_d_selects_the_printed_estimator():
    data = fit_lasso(SPIKES).moments
    fits = [fit_lasso(data, gamma=2), fit_lasso(data, d=data.d()), *lasso_path(data, gammas=[2])]
    assert not any(fit.weighted for fit in fits) and {fit.d for fit in fits} == {data.d()}
    assert fit_lasso(data, gamma=3, weighted=True).weighted and lasso_path(data)[0].weighted
    with pytest.raises(ValueError, match="d must be None"):
        fit_lasso(data, d=0.1, weighted=True)


def test_links_and_rates_are_recovered_at_cortical_rates():
    process = Hawkes(0.005, np.eye(4, k=1)[:, :, None] * np.full(5, 0.02))
    spikes = process.simulate(600_000, rng=0)
    fit = fit_lasso(spikes)
    assert fit.compare(process).exact and not fit_lasso(fit.moments, gamma=2).connected.any()
    np.testing.assert_allclose(fit.model.rates, spikes.mean(axis=0), rtol=0.01)
    assert any(step.compare(process).exact for step in lasso_path(fit.moments))


@pytest.mark.parametrize(("bin_count", "rate"), [(3000, 0.1), (20_000, 0.002)])
def test_independent_neurons_seldom_give_a_link(bin_count, rate):
    rasters = (np.random.default_rng(seed).random((bin_count, 5)) < rate for seed in range(40))
    assert sum(fit_lasso(spikes).connected.any() for spikes in rasters) <= 2


@pytest.mark.parametrize(("factor", "is_found"), [(0.4, False), (2, True)])
def test_detectable_effect_separates_found_from_missed(factor, is_found):
    null_fit = fit_lasso(Hawkes(0.05, np.zeros((2, 2, 1))).simulate(50_000, rng=0))
    limits = null_fit.detectable_effects
    assert f"{min(limits[0, 1], limits[1, 0]):.2g} for the best" in null_fit.summary()
    process = Hawkes(0.05, np.eye(2, k=1)[:, :, None] * factor * limits[0, 1])
    assert fit_lasso(process.simulate(50_000, rng=1)).connected[0, 1] == is_found


def test_comparison_ignores_self_effects():
    fit = fit_lasso(SPIKES, Cumulative(2))
    assert fit.connected[2, 2]
    assert all(fit.compare(t).exact for t in (PROCESS, KERNEL.sum(axis=2), fit.to_networkx()))
    result = fit.compare([[0, 1, 1], [0, 0, 0], [0, 0, 0]])
    assert repr(result) == "1 of 2 links found; 1 false, 1 missed, 0 inconclusive"
    assert result.figure().panels and "3 arrows" in repr(result.drawing())


def test_columns_are_matched_by_name():
    frame = pytest.importorskip("pandas").DataFrame(SPIKES, columns=list("abc"))
    fit = fit_lasso(frame, gamma=2)
    expected = fit.predict(SPIKES)
    reordered = frame[["c", "a", "b"]]
    np.testing.assert_array_equal(fit.predict(reordered), expected)
    np.testing.assert_array_equal(fit.predict([reordered])[0], expected)
    np.testing.assert_array_equal(fit_lasso(SPIKES, gamma=2).predict(frame), expected)
    with pytest.raises(ValueError, match="must name the neurons"):
        fit.predict(frame.rename(columns={"a": "z"}))
    probabilities = 0.1 + 0.5 * frame
    losses = [
        oracle_inequality(fit, spikes, probabilities[spikes.columns], s=1).loss
        for spikes in (frame, reordered)
    ]
    np.testing.assert_allclose(*losses)


def test_the_oracle_inequality_of_a_default_fit_is_that_of_the_printed_estimator():
    spikes = np.random.default_rng(0).random((5_000, 2)) < 0.3
    default, printed = (
        oracle_inequality(fit_lasso(spikes, **options), spikes, np.full(spikes.shape, 0.3))
        for options in ({}, {"gamma": 2})
    )
    assert default.table().to_csv() == printed.table().to_csv()
