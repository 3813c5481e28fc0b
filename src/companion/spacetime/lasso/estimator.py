"""The LASSO estimator of section 5.4."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from companion._kernels.lasso_solver import solve_lasso
from companion._validation import (
    check_size_limit,
    validate_choice,
    validate_floats,
    validate_integer,
    validate_number,
)
from companion.rasters import LabelsLike, Spikes, validate_labels
from companion.spacetime.lasso.dictionaries import Cumulative, Dictionary
from companion.spacetime.lasso.fits import MAX_CELLS, LassoFit, LassoPath
from companion.spacetime.lasso.gram import Moments, moments
from companion.studies import track_progress

PATH_STEPS = 50
TOLERANCE = 1e-12
MAX_ITERATIONS = 20_000


def fit_lasso(
    spikes: Spikes | Moments,
    dictionary: Dictionary | None = None,
    *,
    gamma: float | None = None,
    delta: float = 0.05,
    d: float | None = None,
    labels: LabelsLike = None,
    refit: bool = False,
    weighted: bool | None = None,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> LassoFit:
    """For every neuron, the coefficients a that minimise −2aᵀb + aᵀGa + γd‖a‖₁ (5.30).

    `spikes` is a raster [time, neuron], a list of trials, or the `moments` of either, such as an
    earlier `fit.moments`. The dictionary is `Cumulative()` unless given. `labels` names the
    neurons. With `refit`, least squares re-estimates the non-zero coefficients.

    By default the fit is `weighted`: each coefficient has its own d, from
    `Moments.compute_noise_levels(delta)`, and the constant is not penalised. If `gamma` or `d` is
    given, it is (5.30) as printed, unless `weighted=True`. `gamma` defaults to 2, and `d` to d_δ
    of Theorem 5.27 at δ = `delta`.

    The solver stops once each neuron's duality gap is at most `tolerance` times its firing rate,
    or after `max_iterations`.

    >>> leader = np.random.default_rng(0).random(5_000) < 0.3
    >>> spikes = np.transpose([leader[2:], leader[:-2]])  # neuron 1 repeats it two bins later
    >>> fit = fit_lasso(spikes, Cumulative(memory=3), refit=True)
    >>> list(fit.to_networkx().edges), float(fit.coefficients[2, 1].round(6))
    ([(0, 1)], 1.0)
    """
    weighted = gamma is None and d is None if weighted is None else weighted
    gamma = 2.0 if gamma is None else validate_number("gamma", gamma, 0, ends="(]")
    validate_choice("refit", refit, [True, False])
    fit_path = partial(lasso_path, tolerance=tolerance, max_iterations=max_iterations, delta=delta)
    fit = fit_path(spikes, dictionary, gammas=[gamma], d=d, labels=labels, weighted=weighted)[0]
    return fit.refit() if refit else fit


def lasso_path(
    spikes: Spikes | Moments,
    dictionary: Dictionary | None = None,
    *,
    gammas: ArrayLike | None = None,
    delta: float = 0.05,
    d: float | None = None,
    labels: LabelsLike = None,
    weighted: bool | None = None,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> LassoPath:
    """`fit_lasso` for each of `gammas`, largest first, each warm-started from the previous fit.

    The fits are `weighted` unless `gammas` or `d` is given. By default 50 values fall geometrically
    from the smallest γ at which all penalised coefficients are zero to a hundredth of it, or to
    0.1 if that is less. A weighted path thus ends far below the noise level, which is γ = 2.

    >>> path = lasso_path([[1], [1], [0], [1], [0]], Cumulative(memory=1), gammas=[2, 0.5], d=1)
    >>> path.coefficients[:, :, 0].round(3).tolist()
    [[0.0, 0.0], [0.25, 0.0]]
    """
    weighted = gammas is None and d is None if weighted is None else weighted
    if validate_choice("weighted", weighted, [True, False]) and d is not None:
        raise ValueError(f"d must be None if weighted=True, which computes it; got {d}")
    delta = validate_number("delta", delta, 0, 1, "()")
    tolerance = validate_number("tolerance", tolerance, 1e-14, 1)
    max_iterations = validate_integer("max_iterations", max_iterations, 1)
    if gammas is not None:
        gammas = validate_floats("gammas", gammas, 0)
        if gammas.ndim != 1 or not gammas.size or not gammas.all():
            raise ValueError(f"gammas must be a list of positive numbers; got {gammas}")
    if not isinstance(spikes, Moments):
        spikes = moments(spikes, Cumulative() if dictionary is None else dictionary, labels=labels)
    elif dictionary is not None and (dictionary == spikes.dictionary) is not True:
        raise ValueError(f"these moments belong to {spikes.dictionary}; got {dictionary}")
    elif labels is not None:
        spikes = replace(spikes, labels=validate_labels(labels, spikes.neurons))
    data: Moments = spikes
    d = data.d(delta) if d is None else validate_number("d", d, 1e-100, 1e100)
    levels = data.compute_noise_levels(delta) if weighted else np.full(data.b.shape, d)
    gram = data.gram
    b = data.b
    # Minimising over an unpenalised constant leaves a LASSO on the centred functions.
    is_centred = weighted and data.dictionary.spontaneous
    if is_centred:
        means = gram[0, 1:]
        gram = gram[1:, 1:] - np.outer(means, means)
        b = b[1:] - np.outer(means, data.rates)
        levels = levels[1:]
    if gammas is None:
        gamma_max = 2 * ((np.abs(b) / levels).max() or 1) * (1 + 1e-12)
        gammas = np.geomspace(gamma_max, min(gamma_max / 100, 0.1), PATH_STEPS)
    check_size_limit("the path's size", len(gammas) * data.b.size, MAX_CELLS, "use fewer gammas")
    fits = []
    a = np.zeros_like(b)
    progress = partial(track_progress, description="LASSO")
    for gamma in track_progress(sorted(gammas.tolist(), reverse=True), "Path"):
        threshold = np.clip(min(gamma, 1e200) * levels / 2, 1e-300, 1e100)
        a, gaps, iterations = solve_lasso(
            gram, b, data.rates, threshold, a, tolerance, max_iterations, progress
        )
        converged = bool((gaps <= tolerance * data.rates).all())
        coefficients = np.vstack([data.rates - means @ a, a]) if is_centred else a
        solution = coefficients, gaps, iterations, converged
        fits.append(LassoFit(data, gamma, delta, float(levels.max()), *solution, weighted=weighted))
    return LassoPath(tuple(fits))
