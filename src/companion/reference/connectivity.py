"""A test for synapses in cross-correlograms. It goes beyond the textbook.

Times and lags are whole milliseconds. Without a synapse, a correlogram follows a smooth
background. The test predicts the count in a short window of positive lags from the
other lags, and compares the observed count with that prediction.

The background is a Gaussian process on the scale y = 2 √(count + 1/4), where Poisson
noise has a variance close to 1. Its covariance is unknown, so the prediction averages
over many models.
"""

from itertools import permutations

import numpy as np

__all__ = [
    "count_correlogram",
    "build_shape_covariances",
    "build_nuisance_covariances",
    "predict_background",
    "predict_window_count",
    "compute_dispersion",
    "compute_z_score",
    "predict_shared_input",
]

type Window = tuple[int, int]  # the first and the last lag
MAX_LAG = 30
LAGS = np.arange(-MAX_LAG, MAX_LAG + 1)
AMPLITUDES = (0.8, 4.0, 20.0)  # in standard deviations of the noise
PEAK_WIDTHS = (1.0, 1.6, 2.4, 3.6, 5.5, 9.0, 16.0)
FLAT_VARIANCE = (
    1e4  # the prior variance of a coefficient that is practically unconstrained
)
TAIL_TIME_CONSTANT = 6.0


def count_correlogram(source: list[int], target: list[int]) -> np.ndarray:
    """The number of pairs of spikes with target − source = lag, for each lag."""
    differences = [t - s for s in source for t in target]
    return np.array([differences.count(lag) for lag in LAGS.tolist()])


def build_shape_covariances() -> np.ndarray:
    """Covariances [shape, lag, lag] of 55 backgrounds: a line, then 42 central peaks in
    the order [width, shift, amplitude], then 12 smooth curves.

    A sum of curves f with independent standard normal coefficients has the covariance Σ
    f fᵀ.
    """
    gaussian = lambda x: np.exp(-(x**2) / 2)
    unit_covariances = []
    for width in PEAK_WIDTHS:
        x = LAGS / width
        peak = gaussian(x)
        variants = [gaussian(1.5 * x), gaussian(x / 1.5), np.exp(-abs(x))]
        # Small deviations keep a narrow peak unimodal, unlike reciprocal links.
        deviations = [min(width / 12, 0.7) * (variant - peak) for variant in variants]
        centred = np.array(
            [peak, *deviations, 0.35 * gaussian(x / 4), 0.15 * gaussian(LAGS / 8)]
        )
        # Unequal latencies shift the peak, which adds its derivatives.
        derivatives = peak * np.array([x / 2, (x**2 - 1) / 6, (x**3 - 3 * x) / 18])
        for curves in centred, np.vstack([centred, derivatives]):
            unit_covariances.append(curves.T @ curves)
    for length in 3, 6, 12, 24:
        x = (LAGS[:, None] - LAGS) / length
        unit_covariances.append((gaussian(x) + gaussian(x / 3)) / 4)
    line = FLAT_VARIANCE + 0.1 * np.outer(LAGS, LAGS) / MAX_LAG**2
    return np.array(
        [line, *(line + a**2 * unit for unit in unit_covariances for a in AMPLITUDES)]
    )


def build_nuisance_covariances() -> np.ndarray:
    """Covariances [nuisance, lag, lag] of what may add to a shape: nothing, a dip at
    lag 0 from the dead time of spike sorting, a weak reverse link, a strong one, and a
    dip with a link.
    """
    envelope = np.exp(-((LAGS / 2.4) ** 4))
    is_mirrored = abs(LAGS[:, None]) == abs(LAGS)
    dip = np.outer(envelope, envelope) * (
        100 + 100 * is_mirrored + 2 * np.eye(len(LAGS))
    )
    responses = np.array(
        [
            (-delay >= LAGS) * np.exp((LAGS + delay) / time_constant)
            for delay in (1, 1, 2, 3, 4, 5, 6, 7)
            for time_constant in (1, 3, 10)
        ]
    )
    responses[:3, MAX_LAG] = 0.5  # a delay below 1 ms also reaches lag 0
    link = responses.T @ responses / 7 + np.diag(0.1 * (LAGS < 0) * np.exp(LAGS / 4))
    return np.array([0 * dip, dip, 4 * link, 100 * link, dip + 25 * link])


def predict_background(
    counts: np.ndarray, window: Window, covariance: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Gaussian process regression on the lags outside `window`, for one background
    model.

    A synapse may outlast the window, so an exponential tail of any size may follow it.
    Returns the model's log marginal likelihood without its terms in 2π, and the
    posterior mean [lag] and covariance [lag, lag] of the background on the scale of y.
    """
    first, last = window
    is_outside = (first > LAGS) | (last < LAGS)
    y = 2 * np.sqrt(counts[is_outside] + 1 / 4)
    tail = (last < LAGS) * np.exp((last + 1 - LAGS) / TAIL_TIME_CONSTANT)
    total = covariance + FLAT_VARIANCE * np.outer(tail, tail) + np.eye(len(LAGS))
    total = total[is_outside][:, is_outside]
    gain = np.linalg.solve(total, covariance[is_outside]).T
    log_likelihood = -(y @ np.linalg.solve(total, y) + np.linalg.slogdet(total)[1]) / 2
    return log_likelihood, gain @ y, covariance - gain @ covariance[is_outside]


def predict_window_count(
    counts: np.ndarray, window: Window, covariances: np.ndarray, priors: np.ndarray
) -> tuple[float, float, np.ndarray]:
    """The expected count in `window` without a synapse, the variance of that estimate,
    and the expected count [lag]. Each model of `covariances` is weighted by its
    posterior probability.
    """
    is_inside = (window[0] <= LAGS) & (window[1] >= LAGS)
    fits = [
        predict_background(counts, window, covariance) for covariance in covariances
    ]
    log_likelihoods, means, errors = map(np.array, zip(*fits))
    weights = priors * np.exp(log_likelihoods - log_likelihoods[priors > 0].max())
    weights /= weights.sum()
    curves = means**2 / 4
    totals = curves[:, is_inside].sum(axis=1)
    # The delta method: the derivative of y²/4 has the square y²/4, which is averaged
    # here over the window.
    variances = totals / is_inside.sum() * (errors @ is_inside @ is_inside)
    expected = weights @ totals
    return expected, weights @ (variances + (totals - expected) ** 2), weights @ curves


def compute_dispersion(source: np.ndarray, target: np.ndarray, width: int) -> float:
    """The factor, at least 1, by which bursts raise the variance of a window of `width`
    lags.

    `source` and `target` are autocorrelations [lag], 1 at lag 0 and 0 elsewhere for a
    Poisson train. By Bartlett's formula, their convolution is the autocorrelation of
    the correlogram's noise. The background absorbs slow noise, so the window is
    contrasted with its two flanks.
    """
    flank = np.full(2 * width, -1 / 4)
    contrast = np.concatenate([flank, np.ones(width), flank])
    filtered = np.convolve(source, contrast) @ np.convolve(target, contrast)
    return max(filtered / (contrast @ contrast), 1.0)


def compute_z_score(
    observed: np.ndarray, expected: np.ndarray, variance: np.ndarray
) -> np.ndarray:
    """The signed root of the likelihood ratio statistic for a Poisson count,
    elementwise.

    An estimate `expected` with that `variance` is as precise as a second Poisson count
    of size expected² / variance, so this is the test that two counts share a rate.
    Unlike (observed − expected) / √expected, it has nearly normal tails for small
    counts.
    """
    observed = np.maximum(
        observed, np.minimum(expected, 1 / 4)
    )  # 0 would overstate the tail
    control = expected**2 / variance
    ratio = (observed + control) / (expected + control)
    observed_term = observed * np.log(observed / (ratio * expected))
    deviance = 2 * (observed_term - control * np.log(ratio))
    return np.sign(observed - expected) * np.sqrt(np.maximum(deviance, 0))


def predict_shared_input(correlograms: np.ndarray) -> np.ndarray:
    """The part [source, target, lag] of each of `correlograms` that the other neurons
    attribute to an input shared by the population. Its mean over the lags is 0.

    At each frequency, such an input gives the cross-spectrum S[j, i] = conj(a[j]) a[i],
    where the phase of a[i] is the latency of neuron i. So S[j, i] is proportional to
    Σₖ S[j, k] S[k, i], which does not involve the pair's own correlogram. The factor is
    fitted by least squares. Sparse synapses close few triangles, and leave it near 0.
    """
    neurons = range(len(correlograms))
    spike_counts = np.maximum(correlograms[..., MAX_LAG].diagonal(), 1)
    scales = np.sqrt(np.outer(spike_counts, spike_counts))  # these equalise the noise
    is_pair = ~np.eye(len(correlograms), dtype=bool)
    prediction = np.zeros(correlograms.shape)
    for frequency in range(1, MAX_LAG + 1):
        wave = np.exp(2j * np.pi * frequency * LAGS / len(LAGS))
        spectrum = is_pair * (correlograms @ wave.conj()) / scales
        paths = is_pair * (spectrum @ spectrum)
        products = (spectrum * paths.conj()).real
        norm = max(np.sum(abs(paths) ** 2), 1e-30)
        for j, i in permutations(neurons, 2):
            # Omit the pair's own triangles, each of which is in the sum 6 times.
            factor = max(products.sum() - 6 * products[j, i], 0) / norm
            amplitude = factor * paths[j, i] * scales[j, i]
            prediction[j, i] += 2 * (amplitude * wave).real / len(LAGS)
    return prediction
