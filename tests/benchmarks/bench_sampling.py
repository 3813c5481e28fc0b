"""Perfect and forward simulation of Hawkes processes."""

import numpy as np
from measure import Row, seconds

from companion import neurons, spacetime
from spacetime.sampling import oracles


def make_model(size, strength, rate, density=0.2, lags=10):
    """A random kernel with Σ|h| = `strength` for every neuron, which fires more as `rate` grows."""
    rng = np.random.default_rng(size)
    shape = (size, size, 1)
    links = (rng.random(shape) < density) | np.eye(size, dtype=bool)[..., None]
    kernel = links * rng.random((size, size, lags)) * 0.7 ** np.arange(lags)
    is_inhibitory = rng.random(kernel.shape) < rate / 2
    kernel *= np.where(is_inhibitory, -1, 1) * strength / kernel.sum(axis=(0, 2))[:, None]
    min_baseline = -np.minimum(kernel, 0).sum(axis=(0, 2))
    return min_baseline + rate / 2 * (1 - strength), kernel


def simulate_by_loop(baseline, kernel, n):
    """One matrix product a step."""
    width, _, lags = kernel.shape
    weights = kernel[:, :, ::-1].transpose(2, 0, 1).reshape(-1, width)
    x = np.zeros((lags + n, width))
    for t, threshold in enumerate(np.random.default_rng(0).random((n, width)) - baseline):
        x[t + lags] = x[t : t + lags].ravel() @ weights > threshold
    return x[lags:]


def rows():
    def time_perfect_sample(model, n):
        return seconds(lambda: spacetime.Hawkes(*model).perfect_sample(n, rng=0))

    def compare_with_recursion(name, model, n, target=None):
        mean_rate = spacetime.Hawkes(*model).rates.mean()
        peer = seconds(lambda: oracles.sample_hawkes_recursively(*model, n, 0))
        label = f"Hawkes perfect sample, {name}, {mean_rate:.0%} firing, against recursion"
        return Row(label, time_perfect_sample(model, n), peer, target)

    sparse_model = make_model(20, 0.5, 0.05)
    yield compare_with_recursion("20 neurons, T = 10⁵, m̄ = 0.5", sparse_model, 10**5, 20)
    yield compare_with_recursion(
        "20 neurons, T = 10⁵, m̄ = 0.5", make_model(20, 0.5, 0.42), 10**5, 20
    )
    yield compare_with_recursion(
        "20 neurons all linked, T = 10⁵, m̄ = 0.9", make_model(20, 0.9, 0.05, 1), 10**5, 20
    )
    yield compare_with_recursion("200 neurons, T = 10⁴, m̄ = 0.5", make_model(200, 0.5, 0.05), 10**4)
    yield Row(
        "Hawkes perfect sample, 20 neurons, T = 10⁶", time_perfect_sample(sparse_model, 10**6)
    )
    yield Row(
        "Hawkes perfect sample, 200 neurons, T = 10⁵",
        time_perfect_sample(make_model(200, 0.5, 0.05), 10**5),
    )
    process = spacetime.Hawkes(*sparse_model)
    yield Row(
        "Hawkes forward, 20 neurons, T = 10⁵, against a NumPy loop",
        seconds(lambda: process.simulate(10**5, rng=0)),
        seconds(lambda: simulate_by_loop(*sparse_model, 10**5)),
    )
    yield Row(
        "Hawkes forward, 20 neurons, T = 10⁶", seconds(lambda: process.simulate(10**6, rng=0))
    )
    ring = neurons.GLNetwork(0.05 * np.roll(np.eye(20), 1, axis=1), baseline=0.1)
    yield Row(
        "Linear GL perfect sample, site by site, 20 neurons, T = 10⁴",
        seconds(lambda: spacetime.LinearGL(ring).perfect_sample(10**4, rng=0)),
    )
