"""Both sides of the oracle inequality (5.33), for a simulation whose p_i are known."""

import itertools
import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from companion._validation import format_value, validate_floats, validate_integer
from companion.rasters import Spikes, as_matched_trials, match_names
from companion.results import Table, Tabular
from companion.spacetime.lasso.eigenvalues import restricted_eigenvalue
from companion.spacetime.lasso.estimator import fit_lasso
from companion.spacetime.lasso.fits import LassoFit
from companion.spacetime.lasso.gram import drop_short_trials, sum_design_products

MAX_SUPPORTS = 2_000
MAX_SEARCH_SIZE = 2**23


@dataclass(frozen=True, eq=False, repr=False)
class OracleInequality(Tabular):
    """For each target, the left side `loss` = ‖f̂ − p_i‖² and the right side `bound` of (5.33).

    The bound is `approximation` + `size` × `price` at the best vector found: the infimum itself
    where `exact`, and otherwise above it. `size` is that vector's number of non-zero coefficients,
    and `price` the remainder term for each, (γ + 2)²d²/4κ. `floor` is the approximation error of
    the whole dictionary.
    The theorem applies where `noise` = max |b − b̄| is at most `d` and `kappa` is positive.
    """

    kappa: float
    d: float
    price: float
    noise: np.ndarray
    loss: np.ndarray
    floor: np.ndarray
    bound: np.ndarray
    approximation: np.ndarray
    size: np.ndarray
    exact: np.ndarray

    @property
    def applies(self) -> np.ndarray:
        """For each target, whether both hypotheses of Theorem 5.27 hold."""
        return (self.noise <= self.d) & (self.kappa > 0)

    def table(self) -> Table:
        names = ["loss", "bound", "floor", "size", "exact", "applies"]
        columns = {"target": range(len(self.loss))} | {name: getattr(self, name) for name in names}
        constants = f"κ = {self.kappa:.3g}; each coefficient costs {self.price:.3g}"
        return Table(columns, f"The LASSO (5.30): {constants}")


def oracle_inequality(
    fit: LassoFit, spikes: Spikes, probabilities: ArrayLike, *, s: int | None = None
) -> OracleInequality:
    """Theorem 5.27 for a `fit` to `spikes`, given the true `probabilities` [time, target].

    The theorem is about (5.30) as printed. If `fit` has data-driven weights, both sides are those
    of (5.30) on its data, at its γ and δ. The probabilities have a row for every bin, or for every
    bin after the first `memory`; trials are concatenated.
    κ is that of Inv, or with `s` the proved lower bound for RE(κ, c(γ), s).

    >>> from companion.spacetime import fit_lasso
    >>> spikes = np.random.default_rng(0).random((20_000, 1)) < 0.3
    >>> sides = oracle_inequality(fit_lasso(spikes, gamma=2), spikes, np.full(spikes.shape, 0.3))
    >>> sides.size.tolist(), bool(sides.loss[0] < sides.bound[0])
    ([1], True)
    """
    if not isinstance(fit, LassoFit):
        raise TypeError(f"fit must come from fit_lasso; got {format_value(fit)}")
    if fit.gamma < 2 or fit.refitted:
        raise ValueError(f"Theorem 5.27 needs γ ≥ 2 and no refit; got {fit}")
    data = fit.moments
    if fit.weighted:
        fit = fit_lasso(data, gamma=fit.gamma, delta=fit.delta)
    memory = fit.dictionary.memory
    trials = as_matched_trials(spikes, fit.labels)
    p = validate_floats("probabilities", probabilities, 0, 1)
    if p.shape == (sum(map(len, trials)), data.neurons):
        p = p[np.concatenate([np.arange(len(trial)) >= memory for trial in trials])]
    if p.shape != (data.observations, data.neurons):
        raise ValueError(f"probabilities must have the shape of the spikes; got {p.shape}")
    names = tuple(getattr(probabilities, "columns", ())) or None
    p = p[:, match_names("probabilities", names, fit.labels) or slice(None)]
    sums = sum_design_products(drop_short_trials(trials, memory), fit.dictionary, p)
    gram, mean_b = (total / len(p) for total in sums)
    if gram.shape != data.gram.shape or not np.allclose(gram, data.gram, 1e-9, 1e-12):
        raise ValueError("spikes must be the recording that the fit was made from")

    s = len(gram) if s is None else validate_integer("s", s, 1, len(gram))
    c = (fit.gamma + 2) / (fit.gamma - 2) if fit.gamma > 2 else math.inf
    kappa = restricted_eigenvalue(data.gram, c, s).lower
    remainder = (fit.d * (fit.gamma + 2) / 2) ** 2 / kappa if kappa else math.inf
    norms = (p**2).mean(axis=0)
    compute_loss = lambda a: np.maximum(norms + (a * (data.gram @ a - 2 * mean_b)).sum(axis=0), 0)
    min_loss = compute_loss(np.linalg.lstsq(data.gram, mean_b)[0])
    min_loss[min_loss < 1e-10 * norms] = 0  # the rounding error of an exact fit
    search = partial(_search_supports, data.gram, remainder, s)
    approximation, size, exact = map(np.array, zip(*map(search, mean_b.T, norms, min_loss)))
    bound = approximation + size * remainder if kappa else np.full(data.neurons, math.inf)
    noise = np.abs(data.b - mean_b).max(axis=0)
    arrays = noise, compute_loss(fit.coefficients), min_loss, bound, approximation, size, exact
    return OracleInequality(kappa, fit.d, remainder, *arrays)


def _search_supports(
    gram: np.ndarray, remainder: float, s: int, mean_b: np.ndarray, norm: float, min_loss: float
) -> tuple[float, int, bool]:
    """Minimise loss + size × `remainder` over the supports of at most `s` functions.

    Returns the loss and size of the best support, and whether it is provably optimal. `norm` is
    ‖p_i‖², the loss of the empty support. All supports of a size are tried if there are at most
    `MAX_SUPPORTS`; otherwise the best support of the previous size is extended greedily.
    """
    best = (norm, 0)
    best_bound = norm
    is_exact = True
    support: list[int] = []
    for size in range(1, s + 1):
        if min_loss + size * remainder >= best_bound:
            break
        if len(gram) * size**2 > MAX_SEARCH_SIZE:
            return *best, False
        if size == 1 or math.comb(len(gram), size) <= MAX_SUPPORTS:
            subsets = np.array(list(itertools.combinations(range(len(gram)), size)))
        else:
            subsets = np.array([[*support, j] for j in range(len(gram)) if j not in support])
            is_exact = False
        inverses = np.linalg.pinv(gram[subsets[:, :, None], subsets[:, None]], hermitian=True)
        losses = norm - np.einsum("ni,nij,nj->n", mean_b[subsets], inverses, mean_b[subsets])
        support = subsets[losses.argmin()].tolist()
        loss = max(losses.min(), 0.0)
        if loss + size * remainder < best_bound:
            best = (loss, size)
            best_bound = loss + size * remainder
    return *best, is_exact
