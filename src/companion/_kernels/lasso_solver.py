"""The LASSO (5.30) for all targets at once, by accelerated proximal gradient (FISTA).

Throughout, `gram` is G [function, function], and `a`, `b` and `threshold` are [function, target].
The last holds γd/2, and is positive. A function's residual correlation is its entry of b − Ga.
"""

import itertools

import numpy as np

from companion._kernels.gram_matrices import Progress

CHECK_INTERVAL = 10  # iterations between convergence checks
REFINE_INTERVAL = 100
MAX_REFINED_SUPPORT = 256


def solve_lasso(
    gram: np.ndarray,
    b: np.ndarray,
    rates: np.ndarray,
    threshold: np.ndarray,
    a: np.ndarray,
    tolerance: float,
    max_iterations: int,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray, int]:
    """`reference.lasso.solve_lasso` for each column of `b`, starting from `a`. G may be singular.

    Returns the coefficients [function, target], the duality gaps [target] and the iteration count.
    A target leaves the iteration once its gap is at most `tolerance` times its entry of `rates`,
    the mean square of its response, and no residual correlation exceeds `threshold`. The second
    condition is needed because the gap can be as small as the square of a coefficient's error.

    An iteration extrapolates with momentum, takes a gradient step scaled by the diagonal of G, and
    soft-thresholds. Each target has its own step size 1 / `curvature`, found by backtracking: a
    step that meets more curvature than was assumed is rejected and halved, and an accepted one
    grows. Along sparse directions that curvature is far below the largest eigenvalue of G. The
    momentum restarts whenever it points against the step.
    """
    scale = np.where(gram.diagonal() <= 0, 1, gram.diagonal())[:, None]
    solution = a.copy()
    gaps = np.zeros(len(rates))
    active: np.ndarray = np.arange(len(rates))
    velocity: np.ndarray = np.zeros_like(a)
    curvature: np.ndarray = np.ones(len(rates))
    age: np.ndarray = np.zeros(len(rates))  # accepted steps since the last restart
    for iteration in progress(itertools.count(0, CHECK_INTERVAL)):
        correlation = b - _multiply_sparse(gram, a)
        solution[:, active] = a
        gaps[active] = _compute_duality_gaps(a, b, correlation, rates[active], threshold)
        excess = (np.abs(correlation) - threshold).max(axis=0) - 100 * tolerance * np.abs(b).max(0)
        is_unsolved = (gaps[active] > tolerance * rates[active]) | (excess > 0)
        if not is_unsolved.any() or iteration >= max_iterations:
            break
        active, curvature, age = (array[is_unsolved] for array in (active, curvature, age))
        a, b, velocity, threshold = (array[:, is_unsolved] for array in (a, b, velocity, threshold))
        if iteration and iteration % REFINE_INTERVAL == 0:
            for k in np.flatnonzero(np.count_nonzero(a, axis=0) <= MAX_REFINED_SUPPORT):
                _refine_on_support(gram, b[:, k], a[:, k], threshold[:, k])
                age[k] = 0
        for _ in range(min(CHECK_INTERVAL, max_iterations - iteration)):
            extrapolated = a + age / (age + 3) * velocity
            first_correlation = _minimize_first_coefficient(gram, b, extrapolated, threshold[0])
            step = 1 / (scale * curvature)
            proposal = extrapolated + step * (b - _multiply_sparse(gram, extrapolated))
            proposal -= np.clip(proposal, -step * threshold, step * threshold)
            _minimize_first_coefficient(gram, b, proposal, threshold[0])
            change = proposal - extrapolated
            l1_correction = 2 * (threshold[0] * abs(proposal[0]) - first_correlation * proposal[0])
            second_order = (change * _multiply_sparse(gram, change)).sum(axis=0) + l1_correction
            is_accepted = second_order <= curvature * (scale * change**2)[1:].sum(axis=0) + 1e-30
            overshoots = (scale * change * (proposal - a))[1:].sum(axis=0) < 0
            age = np.where(is_accepted & overshoots, 0, age + is_accepted)
            velocity = np.where(is_accepted, proposal - a, velocity)
            a = np.where(is_accepted, proposal, a)
            curvature = np.clip(curvature * np.where(is_accepted, 0.9, 2), 1e-6, len(gram))
    return solution, gaps, min(iteration, max_iterations)


def _compute_duality_gaps(
    a: np.ndarray, b: np.ndarray, correlation: np.ndarray, rates: np.ndarray, threshold: np.ndarray
) -> np.ndarray:
    """For each target, an upper bound on (5.30) at `a` minus its minimum.

    The residuals, scaled until no `correlation` exceeds `threshold`, are feasible for the dual
    problem, and every dual value is a lower bound on the minimum.
    """
    scale = (threshold / np.maximum(np.abs(correlation), threshold)).min(axis=0)
    squared_error = rates - (a * (b + correlation)).sum(axis=0)
    l1_gap = 2 * (threshold * np.abs(a) - scale * a * correlation).sum(axis=0)
    return np.maximum((1 - scale) ** 2 * squared_error + l1_gap, 0)


def _minimize_first_coefficient(
    gram: np.ndarray, b: np.ndarray, a: np.ndarray, threshold: np.ndarray
) -> np.ndarray:
    """Minimise exactly over `a[0]`, in place, and return its residual correlation [target].

    If the first function is the constant, this centres the others, which allows longer steps.
    """
    partial_correlation = b[0] - gram[0, 1:] @ a[1:]
    correlation = np.clip(partial_correlation, -threshold, threshold)
    a[0] = (partial_correlation - correlation) / (gram[0, 0] or 1)
    return correlation


def _refine_on_support(
    gram: np.ndarray, b: np.ndarray, a: np.ndarray, threshold: np.ndarray
) -> None:
    """Newton steps on the non-zero entries of one target's `a` [function], in place.

    A step is truncated where a coefficient reaches zero, and that coefficient leaves the support.
    This converges where G is nearly singular and gradient steps are too slow.
    """
    while len(support := np.flatnonzero(a)):
        submatrix = gram[np.ix_(support, support)]
        values = a[support]
        descent = b[support] - submatrix @ values - threshold[support] * np.sign(values)
        step = np.linalg.solve(submatrix + 1e-11 * np.diag(submatrix.diagonal()), descent)
        changes_sign = values * (values + step) < 0
        fractions = -values[changes_sign] / step[changes_sign]
        a[support] += fractions.min(initial=1) * step
        if not changes_sign.any():
            break
        a[support[changes_sign][fractions.argmin()]] = 0


def _multiply_sparse(gram: np.ndarray, a: np.ndarray) -> np.ndarray:
    """G a. If most rows of `a` are zero, only the other rows of the symmetric G are read."""
    rows = np.flatnonzero(a.any(axis=1))
    return gram[rows].T @ a[rows] if 2 * len(rows) < len(a) else gram @ a
