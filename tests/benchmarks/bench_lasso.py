"""The LASSO on all targets, with 10 lags and the constant, from the raster to the coefficients."""

import tracemalloc

import numpy as np
from measure import Row, seconds
from sklearn.linear_model import Lasso

from companion import spacetime

DICTIONARY = spacetime.Cumulative(memory=10)


def sample_recording(bins, neurons, rate):
    """A Hawkes network in which each neuron has two inputs."""
    rng = np.random.default_rng(neurons)
    kernel = np.zeros((neurons, neurons, 10))
    for target in range(neurons):
        kernel[rng.choice(neurons, 2, replace=False), target, rng.integers(10, size=2)] = 0.25
    return spacetime.Hawkes(rate / 2, kernel).perfect_sample(bins, rng=rng)


def fit_scikit_learn(spikes, alpha):
    """Its fastest set-up: single precision, no copies or checks, one Gram matrix for all."""
    (bins, neurons) = spikes.shape
    memory = DICTIONARY.memory
    series = np.ascontiguousarray(spikes.T).astype(np.float32)
    design = np.ones((bins - memory, 1 + neurons * memory), np.float32, order="F")
    for lag in range(1, memory + 1):
        design.T[lag::memory] = series[:, memory - lag : -lag]
    peer = Lasso(alpha, fit_intercept=False, precompute=design.T @ design, copy_X=False)
    return peer.fit(design, np.asfortranarray(series[:, memory:].T), check_input=False).coef_.T


def time_against_peer(description, spikes, target=None):
    fit_printed = lambda: spacetime.fit_lasso(spikes, DICTIONARY, gamma=2)  # the peer's criterion
    fit = fit_printed()
    result = []
    peer = seconds(
        lambda: result.append(fit_scikit_learn(spikes, fit.gamma * fit.d / 2)), budget=5, most=4
    )
    np.testing.assert_allclose(result[0], fit.coefficients, atol=5e-3)
    return Row(description, seconds(fit_printed), peer, target)


def measure_peak_megabytes(spikes):
    tracemalloc.start()
    spacetime.fit_lasso(spikes, DICTIONARY)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def rows():
    long = sample_recording(10**7, 20, 0.02)
    short = long[: 10**6]
    yield time_against_peer(
        "LASSO, T = 10⁶, 20 neurons, 2% firing, against scikit-learn", short, 15
    )
    yield time_against_peer("The same, 30% firing", sample_recording(10**6, 20, 0.3))
    yield time_against_peer(
        "The same, T = 10⁵, 200 neurons, 5% firing", sample_recording(10**5, 200, 0.05)
    )
    for description, spikes in [
        ("LASSO, T = 10⁶, 200 neurons, 2% firing", sample_recording(10**6, 200, 0.02)),
        ("LASSO, T = 10⁵, 200 neurons, 30% firing", sample_recording(10**5, 200, 0.3)),
        ("LASSO, T = 10⁷, 20 neurons, 2% firing", long),
    ]:
        yield Row(
            description, seconds(lambda spikes=spikes: spacetime.fit_lasso(spikes, DICTIONARY))
        )
    for description, spikes in ("10⁶", short), ("10⁷", long):
        yield Row(
            f"LASSO's peak memory, T = {description}, 20 neurons",
            measure_peak_megabytes(spikes),
            unit="MB",
        )
    data = spacetime.moments(short, DICTIONARY)
    yield Row("Another γ on the same b and G", seconds(lambda: spacetime.fit_lasso(data, gamma=1)))
    yield Row("The path, 50 values of γ", seconds(lambda: spacetime.lasso_path(data)))
