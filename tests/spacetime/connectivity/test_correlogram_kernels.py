"""The correlogram kernels against the reference functions, and those against SciPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion._kernels import correlogram_counts as kernels
from companion._kernels.correlogram_backgrounds import BackgroundModels
from companion.reference import connectivity as reference
from companion.spacetime.connectivity.window_tests import WINDOWS, build_covariances

TRAINS = st.lists(st.sets(st.integers(0, 150), max_size=40).map(sorted), min_size=1, max_size=4)


def count_all(trains, offset=0):
    arrays = [np.array(train, np.int64) + offset for train in trains]
    return np.array(list(kernels.count_correlograms(arrays, kernels.merge_trains(arrays))))


@given(TRAINS, st.sampled_from([0, 2**40]), st.sampled_from([7, 1 << 18]))
@settings(max_examples=40)
def test_correlograms_equal_reference(trains, offset, chunk_size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "CHUNK_SIZE", chunk_size)
        counts = count_all(trains, offset)
    for source, target in np.ndindex(counts.shape[:2]):
        expected = reference.count_correlogram(trains[source], trains[target])
        assert np.array_equal(kernels.join_lags(counts, source, target), expected)


@given(TRAINS, st.integers(1, 8))
@settings(max_examples=30)
def test_dispersions_equal_reference(trains, width):
    rows = kernels.compute_autocorrelations(count_all(trains))
    expected = [[reference.compute_dispersion(a, b, width) for b in rows] for a in rows]
    assert np.allclose(kernels.compute_dispersions(rows, width), expected)


@given(TRAINS)
@settings(max_examples=30)
def test_shared_input_predictions_equal_reference(trains):
    counts = count_all(trains)
    correlograms = kernels.join_lags(counts, *np.indices(counts.shape[:2]))
    expected = reference.predict_shared_input(correlograms)
    assert np.allclose(list(kernels.predict_shared_input(counts)), expected, atol=1e-3)


def test_shared_input_prediction_of_shifted_copies_equals_closed_form():
    # Each pair has one peak of 20 at its difference of latencies. Of the 20 triangles, the 4 that
    # contain the pair are omitted from the factor.
    latencies = np.array([0, 1, 3, 4, 8, 9])
    counts = count_all(latencies[:, None] + np.arange(0, 2000, 100))
    prediction = list(kernels.predict_shared_input(counts))[1][4]
    peak = 20 * (reference.LAGS == 7)
    assert np.allclose(prediction, 16 / 20 * (peak - peak.mean()), atol=1e-4)


def test_dispersion_of_doublets_equals_closed_form():
    # The autocorrelation is 1/2 at ±5 ms, so the dispersion is 1 + 2 × (1/2)².
    doublets = (np.arange(0, 10_000, 100)[:, None] + [0, 5]).ravel()
    rows = kernels.compute_autocorrelations(count_all([doublets]))
    assert kernels.compute_dispersions(rows, 1)[0, 0] == pytest.approx(1.5)


@pytest.mark.parametrize("mean_count", [0.05, 6, 2000])
def test_window_predictions_equal_reference(mean_count):
    rng = np.random.default_rng(0)
    covariances = build_covariances()[::13]
    priors = rng.dirichlet(np.ones(len(covariances)))
    shape = 1 + np.exp(-abs(reference.LAGS) / 4) + (abs(reference.LAGS - 3) <= 1)
    counts = rng.poisson(mean_count * shape, (2, len(shape)))
    models = BackgroundModels(covariances, WINDOWS)
    logs, totals = models.predict_windows(counts)
    means, variances = models.average_predictions(logs + np.log(priors)[:, None, None], totals)
    for index, window in enumerate(WINDOWS):
        row = counts[index % 2]
        expected_logs = [reference.predict_background(row, window, c)[0] for c in covariances]
        assert np.allclose(logs[:, index, index % 2], expected_logs, rtol=1e-4, atol=0.01)
        expected = reference.predict_window_count(row, window, covariances, priors)[:2]
        actual = means[index, index % 2], variances[index, index % 2]
        assert np.allclose(actual, expected, rtol=2e-3)


@pytest.mark.parametrize(("observed", "control"), [(1, 300), (3, 5), (40, 100), (9, 400)])
def test_z_score_equals_two_sample_likelihood_ratio_test(observed, control):
    stats = pytest.importorskip("scipy.stats")
    z = reference.compute_z_score(np.float64(observed), control / 10, control / 100)
    null = (observed + control) * np.array([1, 10]) / 11
    deviance = stats.power_divergence([observed, control], null, lambda_=0).statistic
    assert z == pytest.approx(np.sign(observed - control / 10) * np.sqrt(deviance))


@pytest.mark.parametrize("mean", [0.5, 3, 15, 100])
def test_z_score_tails_are_valid_for_small_counts(mean):
    stats = pytest.importorskip("scipy.stats")
    counts = np.arange(400)
    controls = np.arange(1, 1500)[:, None]
    z = reference.compute_z_score(counts, controls / 10, controls / 100)
    probabilities = stats.poisson.pmf(counts, mean) * stats.poisson.pmf(controls, 10 * mean)
    for critical_z in 4.4, 5.5:
        assert probabilities[abs(z) > critical_z].sum() < 2 * (2 * stats.norm.sf(critical_z))
