import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion.reference import lasso as reference
from companion.spacetime import (
    Cumulative,
    Functions,
    Hawkes,
    ShortMemory,
    fit_lasso,
    lasso_path,
    moments,
)
from spacetime.lasso.reference_design import build_design_matrix

KERNEL = np.zeros((3, 3, 4))
KERNEL[0, 1, 0] = 0.4
KERNEL[1, 2, 2] = -0.25
KERNEL[2, 2, 1] = 0.2
PROCESS = Hawkes([0.2, 0.1, 0.3], KERNEL)
SPIKES = PROCESS.perfect_sample(100_000, rng=0)
DICTIONARIES = [Cumulative(4), Cumulative(6, 3), Cumulative(4, 2, False), ShortMemory(3)]


def get_last_bin(pasts):
    return pasts[-1, 0]


@pytest.mark.parametrize("dictionary", DICTIONARIES, ids=str)
def test_coefficients_agree_with_scikit_learn(dictionary):
    linear_model = pytest.importorskip("sklearn.linear_model")
    trials = [SPIKES[:1500], SPIKES[2000:3000]]
    design, responses = build_design_matrix(trials, dictionary)
    for fit in lasso_path(trials, dictionary, gammas=[8, 2, 0.3, 0.01]):
        peer = linear_model.Lasso(
            fit.gamma * fit.d / 2, fit_intercept=False, tol=1e-13, max_iter=10**6
        )
        expected = peer.fit(design, responses).coef_.T
        cold = fit_lasso(trials, dictionary, gamma=fit.gamma)
        np.testing.assert_allclose([fit.coefficients, cold.coefficients], [expected] * 2, 0, 1e-7)


@settings(max_examples=30)
@given(st.sampled_from(DICTIONARIES), st.integers(0, 10**6), st.floats(-2, 1))
def test_coefficients_equal_the_reference(dictionary, seed, log_gamma):
    spikes = PROCESS.simulate(500, rng=seed)
    fit = fit_lasso(spikes, dictionary, gamma=10**log_gamma)
    gram, b = reference.compute_moments(*build_design_matrix([spikes], dictionary))
    T = len(spikes) - dictionary.memory
    d = reference.compute_noise_level(T, len(gram), dictionary.sup_norm, fit.delta)
    expected = [reference.solve_lasso(gram, column, fit.gamma * d) for column in b.T]
    np.testing.assert_allclose(fit.coefficients.T, expected, rtol=0, atol=1e-7)


@settings(max_examples=120)
@given(st.sampled_from(DICTIONARIES), st.integers(0, 10**6), st.floats(-3, 1))
def test_optimality_conditions_hold_when_g_is_singular(dictionary, seed, log_gamma):
    rng = np.random.default_rng(seed)
    spikes = rng.random((rng.choice([12, 100, 20_000]), 5)) < rng.choice([0, 0.02, 0.5, 1], 5)
    spikes[1:, 1] |= spikes[:-1, 0]
    spikes[:, 2] = spikes[:, 0]
    spikes[8, 2] ^= bool(seed % 2)  # a near duplicate is harder than an exact one
    fit = fit_lasso(spikes, dictionary, gamma=10**log_gamma)
    a = fit.coefficients
    threshold = fit.gamma * fit.d / 2
    correlation = fit.b - fit.gram @ a
    assert fit.converged and (np.abs(correlation) <= threshold * (1 + 1e-4)).all()
    assert np.abs(a * correlation - threshold * np.abs(a)).max() < 1e-10


def test_silent_and_duplicated_neurons_do_not_change_predictions():
    spikes = SPIKES[:20_000]
    padded = np.column_stack([spikes, spikes[:, 0], np.zeros(len(spikes), bool)])
    unpadded, fit = (fit_lasso(x, Cumulative(4), d=0.01) for x in (spikes, padded))
    np.testing.assert_allclose(fit.predict(padded)[:, :3], unpadded.predict(spikes), atol=1e-7)
    refitted = fit.refit().predict(padded)[:, :3]
    np.testing.assert_allclose(refitted, unpadded.refit().predict(spikes), atol=1e-7)
    assert not fit.connected[4].any() and not fit.coefficients[:, 4].any()


def test_the_gap_bounds_the_distance_to_the_minimum():
    data = moments(SPIKES, Cumulative(6, 3))
    early = fit_lasso(data, gamma=0.2, max_iterations=3)
    best = fit_lasso(data, gamma=0.2)
    assert not early.converged and early.iterations == 3 and "limit of 3" in repr(early)
    for i in range(3):
        early_value, minimum = (
            reference.compute_objective(
                fit.coefficients[:, i], data.gram, data.b[:, i], 0.2 * fit.d
            )
            for fit in (early, best)
        )
        assert 0 < early_value - minimum <= early.gaps[i]


def test_the_graph_has_the_true_links_and_signs():
    fit = fit_lasso(SPIKES, Cumulative(4), labels="abc")
    signs = {(j, i): sign for j, i, sign in fit.to_networkx().edges(data="sign")}
    assert signs == {("a", "b"): 1, ("b", "c"): -1}
    assert fit.connected[2, 2] and fit.to_networkx()["b"]["c"]["weight"] == -fit.weights[1, 2] > 0
    result = [(row["source"], row["target"], row["function"]) for row in fit.table()]
    assert [row for row in result if row[0]] == [
        ("a", "b", "lag 1"),
        ("b", "c", "lag 3"),
        ("c", "c", "lag 2"),
    ]
    assert not fit.memory_binds and fit_lasso(SPIKES, Cumulative(3)).memory_binds


def test_refit_is_least_squares_on_the_support():
    spikes = SPIKES[:5000]
    fit, refit = (fit_lasso(spikes, Cumulative(4), refit=flag) for flag in (False, True))
    design, responses = build_design_matrix([spikes], fit.dictionary)
    for i, support in enumerate(fit.coefficients.T != 0):
        expected = np.linalg.lstsq(design[:, support], responses[:, i])[0]
        np.testing.assert_allclose(refit.coefficients[support, i], expected)
        assert not refit.coefficients[~support, i].any()


@pytest.mark.parametrize("dictionary", DICTIONARIES, ids=str)
def test_prediction_is_the_clipped_combination(dictionary):
    spikes = SPIKES[:40]
    fit = fit_lasso(spikes, dictionary, gamma=1e-3)
    raw = build_design_matrix([spikes], dictionary)[0] @ fit.coefficients
    np.testing.assert_allclose(fit.predict(spikes, clip=False), raw, atol=1e-12)
    whole, short = fit.predict([spikes, spikes[:2]])
    np.testing.assert_allclose(whole, raw.clip(0, 1), atol=1e-12)
    assert short.shape == (0, 3) and isinstance(fit.predict([spikes]), list)
    assert isinstance(fit.predict(spikes[None]), list)
    if isinstance(dictionary, Cumulative):
        assert raw.min() < 0
        np.testing.assert_allclose(fit.model.predict(spikes[:-1]), whole[-1], atol=1e-12)


def test_the_refitted_hawkes_process_is_the_true_one():
    fit = fit_lasso(SPIKES, Cumulative(4), refit=True)
    np.testing.assert_allclose(fit.model.kernel, KERNEL, atol=0.015)
    np.testing.assert_allclose(fit.simulate(50_000, rng=1).mean(axis=0), PROCESS.rates, atol=0.01)


def test_custom_functions_give_a_graph_and_simulate():
    dictionary = Functions({"0 fired": lambda x: x[-1, 0]}, 2, sources={"0 fired": 0})
    fit = fit_lasso(SPIKES, dictionary, refit=True)
    assert list(fit.to_networkx().edges) == [(0, 1)]
    second_fit = fit_lasso(fit.simulate(8000, rng=0), dictionary, refit=True)
    np.testing.assert_allclose(second_fit.coefficients, fit.coefficients, atol=0.05)


@pytest.mark.parametrize("dictionary", [ShortMemory(10), Cumulative(10, 5, False)], ids=str)
def test_a_fit_without_a_constant_does_not_simulate_silence(dictionary):
    fit = fit_lasso(SPIKES, dictionary, refit=True)
    assert fit.simulate(200, rng=0).any() and "Without a constant" in repr(fit)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_path_starts_where_the_first_coefficient_enters(weighted):
    path = lasso_path(SPIKES, Cumulative(4), weighted=weighted)
    penalised = slice(int(weighted), None)
    assert not path[0].coefficients[penalised].any() and path.gammas[-1] <= 0.1
    below = fit_lasso(path[0].moments, gamma=0.999 * path.gammas[0], weighted=weighted)
    assert below.coefficients[penalised].any()
    assert (np.diff(np.abs(path.coefficients[:, penalised]).sum(axis=1), axis=0) >= -1e-12).all()
    assert all(fit.gram is path[0].gram and fit.converged for fit in path)


@pytest.mark.parametrize("spikes", [SPIKES[:5000], np.zeros((50, 1)), np.ones((50, 31))])
def test_results_pickle_and_display(spikes):
    fit = fit_lasso(spikes)
    path = lasso_path(spikes, ShortMemory())
    for result in fit, path:
        copy = pickle.loads(pickle.dumps(result))
        np.testing.assert_array_equal(copy.coefficients, result.coefficients)
        assert repr(copy) == repr(result) and copy.figure().panels
    with pytest.raises(FrozenInstanceError):
        fit.gamma = 3
    assert not fit.coefficients.flags.writeable and not fit.gram.flags.writeable


def test_arrays_and_dicts_are_read_only_after_unpickling():
    fit = fit_lasso(SPIKES[:500], Functions({"f": get_last_bin}, 1, sources={"f": 0}), refit=True)
    for result in fit, pickle.loads(pickle.dumps(fit)):
        arrays = [result.coefficients, result.gaps, result.weights, result.gram, result.b]
        assert not any(array.flags.writeable for array in [*arrays, result.moments.rates])
        with pytest.raises(TypeError, match="immutable"):
            result.dictionary.sources["f"] = 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: fit_lasso(data, gamma=0), "gamma must"),
        (lambda data: fit_lasso(data, gamma=np.nan), "gamma must"),
        (lambda data: fit_lasso(data, delta=1), "delta must"),
        (lambda data: fit_lasso(data, d=-1), "d must"),
        (lambda data: fit_lasso(data, tolerance=0), "tolerance must"),
        (lambda data: fit_lasso(data, labels="ab"), "labels must"),
        (lambda data: fit_lasso(data, Cumulative()), "these moments belong"),
        (lambda data: fit_lasso(data, np.ones(3)), "these moments belong"),
        (lambda data: lasso_path(data, gammas=[1, 0]), "gammas must"),
        (lambda data: lasso_path(data, gammas=[]), "gammas must"),
        (lambda data: fit_lasso(data).predict(SPIKES[:, :2]), "3 neurons"),
        (lambda data: fit_lasso(data).model, "only a Cumulative"),
        (lambda data: fit_lasso(data).simulate(10**9), "past the limit"),
    ],
)
def test_error_names_the_invalid_argument(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(moments(SPIKES[:100], ShortMemory()))
