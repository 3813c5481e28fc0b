import itertools
import math
import pickle
from inspect import getmodule

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion import spacetime
from companion.spacetime import Cumulative, ShortMemory, restricted_eigenvalue
from spacetime.lasso.reference_design import build_design_matrix, compute_features

SMALL = [ShortMemory(3), ShortMemory(2, True), Cumulative(4, 2, False), Cumulative(4, 2)]
SMALL += [Cumulative(3), Cumulative(3, 3)]


def enumerate_gram(dictionary, neurons, p):
    pasts = np.array(list(itertools.product([0, 1], repeat=dictionary.memory * neurons)))
    weights = np.where(pasts, p, 1 - p).prod(axis=1)
    rows = np.array([compute_features(x.reshape(-1, neurons), dictionary) for x in pasts], float)
    return rows.T * weights @ rows


@pytest.mark.parametrize("dictionary", SMALL, ids=str)
@pytest.mark.parametrize(("neurons", "p"), [(1, 0.5), (2, 0.5), (2, 0.2), (2, 0.9)])
def test_expected_gram_and_kappa_prime_against_enumeration(dictionary, neurons, p):
    gram = enumerate_gram(dictionary, neurons, p)
    np.testing.assert_allclose(spacetime.expected_gram(dictionary, neurons, p), gram)
    bound = spacetime.kappa_prime(dictionary, neurons, min(p, 1 - p))
    assert 0 < bound <= spacetime.inv_constant(gram) + 1e-12


def test_kappa_prime_is_the_formula_of_each_example():
    result = [spacetime.kappa_prime(dictionary, 3, 0.4) for dictionary in SMALL]
    assert result[0] == pytest.approx(0.8**9 * 7 / 64)
    assert result[2] == pytest.approx(0.8**12 * 2 / 4)
    assert result[3] == pytest.approx(0.8**12 / (1 + 2 * 2 * 2 * 3))
    assert spacetime.kappa_prime(Cumulative(1), 1, 0.5) == 1 / 8


def search_minimum(gram, c, s, rng):
    """The least quotient over many vectors of the cones: never below the true constant."""
    minimum = math.inf
    for support in itertools.combinations(range(len(gram)), s):
        inside = np.isin(range(len(gram)), support)
        best = np.zeros(len(gram))
        for spread in 0.6 ** np.arange(14):
            a = best + spread * rng.normal(size=(300, len(gram)))
            a /= np.linalg.norm(a[:, inside], axis=1, keepdims=True)
            scale = c * np.abs(a[:, inside]).sum(axis=1) / np.abs(a[:, ~inside]).sum(axis=1)
            a[:, ~inside] *= np.minimum(scale, 1)[:, None]
            values = (a @ gram * a).sum(axis=1)
            best = a[values.argmin()]
            minimum = min(minimum, values.min())
    return minimum


@settings(max_examples=60)
@given(st.sampled_from([0.2, 1, 3, math.inf]), st.integers(1, 3), st.integers(0, 10**6))
def test_the_restricted_eigenvalue_is_bracketed(c, s, seed):
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(rng.choice([3, 8, 200]), 4)) + seed % 2
    gram = design.T @ design / len(design)
    result = restricted_eigenvalue(gram, c, s)
    searched = search_minimum(gram, c, s, rng)
    assert spacetime.inv_constant(gram) <= result.lower <= min(searched + 1e-9, result.upper)
    assert searched <= result.upper + 0.02
    assert result.exact or c < math.inf


@pytest.mark.parametrize("scale", [1e-200, 1, 1e90])
def test_the_restricted_eigenvalue_scales_with_the_matrix(scale):
    result = restricted_eigenvalue(scale * np.array([[2, 1], [1, 2]]), 1, 1)
    assert result.exact and result.lower / scale == pytest.approx(1.5)


def test_re_can_hold_where_inv_fails():
    gram = np.eye(30) - 1 / 30
    result = restricted_eigenvalue(gram, 1, 1)
    assert spacetime.inv_constant(gram) == 0 and 0.85 < result.lower < result.upper < 0.95
    assert "between the bounds" in repr(result)
    assert restricted_eigenvalue(gram, 1, 15).upper < 1e-9


@pytest.mark.parametrize(
    "gram", [np.diag([1, 0, 1]), [[1, 1, 0], [1, 1, 0], [0, 0, 1]], np.zeros((2, 2))]
)
def test_silent_and_duplicated_neurons_refute_re(gram):
    result = restricted_eigenvalue(gram, 1, 1)
    assert result.exact and result.upper < 1e-12


@pytest.mark.parametrize("seed", range(5))
def test_theorem_5_35_holds_for_matrices_within_its_entrywise_bounds(seed):
    rng = np.random.default_rng(seed)
    mu = 0.495
    above = np.triu(rng.choice([mu**2, (1 - mu) ** 2], (6, 6)), 1)
    gram = above + above.T + mu * np.eye(6)
    assert 0 < spacetime.hawkes_re_bound(mu, 2, 2) <= search_minimum(gram, 2, 2, rng)


def sample_hawkes(n):
    kernel = np.zeros((2, 2, 5))
    kernel[0, 1, :2] = (0.3, 0.06)
    kernel[1, 0, 4] = -0.2
    process = spacetime.Hawkes([0.4, 0.3], kernel)
    spikes = process.perfect_sample(n, rng=0)
    lagged = [np.roll(spikes, lag + 1, axis=0) @ kernel[:, :, lag] for lag in range(5)]
    return spikes, process.baseline + sum(lagged)


@pytest.mark.parametrize(("gamma", "s"), [(2, None), (3, 2)])
def test_both_sides_of_the_oracle_inequality_by_enumeration(gamma, s, monkeypatch):
    spikes, truth = sample_hawkes(30_000)
    trials = [spikes[:20_000], spikes[20_000:]]
    dictionary = Cumulative(3)
    fit = spacetime.fit_lasso(trials, dictionary, gamma=gamma)
    inequality = spacetime.oracle_inequality(fit, trials, truth, s=s)
    design, responses = build_design_matrix(trials, dictionary)
    p = np.vstack([truth[3:20_000], truth[20_003:]])
    remainder = fit.d**2 * (gamma + 2) ** 2 / 4 / inequality.kappa
    bounds = []
    for size in range((s or 7) + 1):
        for support in map(list, itertools.combinations(range(7), size)):
            errors = design[:, support] @ np.linalg.lstsq(design[:, support], p)[0] - p
            bounds.append((errors**2).mean(axis=0) + size * remainder)
    np.testing.assert_allclose(inequality.bound, np.min(bounds, axis=0))
    np.testing.assert_allclose(inequality.loss, ((design @ fit.coefficients - p) ** 2).mean(axis=0))
    np.testing.assert_allclose(
        inequality.noise, np.abs(design.T @ (responses - p)).max(axis=0) / len(p)
    )
    assert (
        inequality.exact.all()
        and inequality.applies.all()
        and (inequality.loss < inequality.bound).all()
    )
    assert inequality.floor[0] > 1e-3 > inequality.floor[1]  # lag 5 is outside the dictionary
    assert pickle.loads(pickle.dumps(inequality))._repr_html_() == inequality.table()._repr_html_()

    monkeypatch.setattr(getmodule(spacetime.oracle_inequality), "MAX_SUPPORTS", 1)
    greedy = spacetime.oracle_inequality(fit, trials, p, s=s)
    assert (greedy.bound >= inequality.bound - 1e-12).all() and not greedy.exact[1]


def test_a_singular_gram_matrix_gives_no_bound():
    spikes = np.column_stack([np.arange(500) % 2, np.zeros(500)])
    inequality = spacetime.oracle_inequality(spacetime.fit_lasso(spikes, gamma=2), spikes, spikes)
    assert (
        np.isinf(inequality.bound).all()
        and not inequality.applies.any()
        and np.isfinite(inequality.loss).all()
    )


def test_error_names_the_invalid_argument():
    spikes, truth = sample_hawkes(300)
    fit = spacetime.fit_lasso(spikes, gamma=2)
    for call, message in [
        (lambda: spacetime.oracle_inequality(fit.refit(), spikes, truth), "no refit"),
        (lambda: spacetime.oracle_inequality(fit, ~spikes, truth), "the recording"),
        (lambda: spacetime.oracle_inequality(fit, spikes, truth[1:]), "shape of the spikes"),
        (lambda: spacetime.oracle_inequality(fit, spikes, truth + 1), "probabilities must"),
        (lambda: spacetime.inv_constant([[1, 2], [0, 1]]), "symmetric"),
        (lambda: spacetime.inv_constant([[1, 2], [2, 1]]), "negative eigenvalue"),
        (lambda: spacetime.inv_constant([1, 2]), "square"),
        (lambda: restricted_eigenvalue(np.eye(2), 0, 1), "c must"),
        (lambda: restricted_eigenvalue(np.eye(2), np.ones(2), 1), "c must"),
        (lambda: restricted_eigenvalue(np.eye(2), 1, 3), "s must"),
        (lambda: spacetime.kappa_prime(Cumulative(), 2, 0.6), "mu must"),
        (lambda: spacetime.expected_gram(Cumulative(), 10**6), "past the limit"),
        (lambda: spacetime.expected_gram(None, 2), "dictionary must"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()
