"""Section 5.4: dictionaries, the Gram matrix G, the vector b, and the LASSO.

A raster is an array [time, neuron] of zeros and ones, and `trials` is a list of
rasters. A `past` is the part of a raster just before the predicted bin, oldest bin
first.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

__all__ = [
    "compute_short_memory_features",
    "compute_cumulative_features",
    "build_design_matrix",
    "compute_moments",
    "compute_noise_level",
    "compute_objective",
    "soft_threshold",
    "solve_lasso",
    "compute_noise_levels",
    "fit_weighted_lasso",
]


def compute_short_memory_features(
    past: np.ndarray, spontaneous: bool = False
) -> list[float]:
    """Example 5.21: for each neuron, 1 if it fired in `past`.

    `spontaneous` prepends a 1.
    """
    features = [1.0] if spontaneous else []
    return features + [float(train.any()) for train in past.T]


def compute_cumulative_features(
    past: np.ndarray, width: int = 1, spontaneous: bool = True
) -> list[float]:
    """Examples 5.22 to 5.24: each neuron's spike count in each piece of `width` bins.

    The most recent piece comes first. `spontaneous` prepends a 1.
    """
    features = [1.0] if spontaneous else []
    for train in past[::-1].T:
        for start in range(0, len(past), width):
            features.append(float(train[start : start + width].sum()))
    return features


def build_design_matrix(
    trials: Sequence[np.ndarray],
    memory: int,
    features: Callable[[np.ndarray], Sequence[float]],
) -> tuple[np.ndarray, np.ndarray]:
    """The values φ_j(t) as [time, function], and the predicted bins as [time, target].

    `features` maps the `memory` bins before t to the values of the functions.
    """
    design = []
    responses = []
    for trial in trials:
        for t in range(memory, len(trial)):
            design.append(features(trial[t - memory : t]))
            responses.append(trial[t])
    return np.array(design, dtype=float), np.array(responses, dtype=float)


def compute_moments(
    design: np.ndarray, responses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """G [function, function] of (5.29), and b [function, target] of (5.28)."""
    T = len(design)
    return design.T @ design / T, design.T @ responses / T


def compute_noise_level(T: int, M: int, sup_norm: float, delta: float) -> float:
    """d_δ of Theorem 5.27, for T bins and M functions bounded by `sup_norm`."""
    return sup_norm * math.sqrt(math.log(2 * M / delta) / (2 * T))


def compute_objective(
    a: np.ndarray, gram: np.ndarray, b: np.ndarray, penalty: float
) -> float:
    """The criterion (5.30) of one target at the coefficients `a`. `penalty` is γd."""
    return float(-2 * a @ b + a @ gram @ a + penalty * np.abs(a).sum())


def soft_threshold(value: float, threshold: float) -> float:
    """`value` moved towards 0 by `threshold`, and 0 if |value| ≤ `threshold`."""
    return value - min(max(value, -threshold), threshold)


def solve_lasso(
    gram: np.ndarray,
    b: np.ndarray,
    penalty: float | np.ndarray,
    tolerance: float = 1e-12,
) -> np.ndarray:
    """The minimiser of (5.30) for one target, by coordinate descent.

    `penalty` is γd: one number, or one for each function. Each step minimises over one
    coefficient exactly. The loop ends after a pass in which no coefficient changes by
    more than `tolerance`.
    """
    thresholds = np.full(len(b), penalty / 2)
    a = np.zeros(len(b))
    while True:
        previous = a.copy()
        for j in range(len(a)):
            if gram[j, j] > 0:  # otherwise φ_j is always 0, and a_j stays 0
                a[j] = 0
                residual_correlation = b[j] - gram[j] @ a
                a[j] = soft_threshold(residual_correlation, thresholds[j]) / gram[j, j]
        if np.abs(a - previous).max() <= tolerance:
            return a


def compute_noise_levels(
    design: np.ndarray, responses: np.ndarray, sup_norm: float, delta: float
) -> np.ndarray:
    """A noise level d for each function and target, from Bernstein's inequality.

    Function 0 is the constant. Its level is 0, so that it is not penalised.
    """
    T, M = design.shape
    rates = responses.mean(axis=0)
    x = math.log(2 * M * len(rates) / delta)
    variances = np.outer(design.var(axis=0), rates)
    levels = np.sqrt(2 * x * variances / T) + sup_norm * x / (3 * T)
    levels[0] = 0
    return levels


def fit_weighted_lasso(
    design: np.ndarray, responses: np.ndarray, sup_norm: float = 1, delta: float = 0.05
) -> np.ndarray:
    """The coefficients [function, target] under data-driven weights, with γ = 2.

    This refinement of (5.30) is mentioned after (5.33). Function 0 is the constant.
    """
    gram, b = compute_moments(design, responses)
    d = compute_noise_levels(design, responses, sup_norm, delta)
    targets = range(responses.shape[1])
    return np.transpose([solve_lasso(gram, b[:, i], 2 * d[:, i]) for i in targets])
