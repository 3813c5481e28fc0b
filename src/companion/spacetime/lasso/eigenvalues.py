"""Inv and RE (Definitions 5.25 and 5.26), and what section 5.5 says about them."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from companion._validation import (
    check_size_limit,
    format_value,
    validate_floats,
    validate_integer,
    validate_number,
)
from companion.spacetime.lasso.dictionaries import (
    MAX_FUNCTIONS,
    Cumulative,
    Dictionary,
    ShortMemory,
)

TOLERANCE = 1e-12  # relative to the largest eigenvalue
MAX_SEARCH_SIZE = 5_000_000  # sets J, times M, times s


def _validate_gram(gram: ArrayLike) -> np.ndarray:
    shape = getattr(gram, "shape", ())
    check_size_limit("the order of gram", max(shape, default=0), MAX_FUNCTIONS, "use a part of it")
    gram = validate_floats("gram", gram, -1e100, 1e100)
    if gram.ndim != 2 or not gram.size or gram.shape != gram.T.shape:
        raise ValueError(f"gram must be a square matrix; got the shape {gram.shape}")
    if np.abs(gram - gram.T).max() > 1e-9 * np.abs(gram).max():
        raise ValueError(f"gram must be symmetric; got {format_value(gram)}")
    return gram


def inv_constant(gram: ArrayLike) -> float:
    """The largest κ with Inv(κ): the smallest eigenvalue of `gram`, and 0 if it is singular.

    >>> inv_constant([[2, 1], [1, 2]]), inv_constant([[1, 1], [1, 1]])
    (1.0, 0.0)
    """
    values = np.linalg.eigvalsh(_validate_gram(gram))
    tolerance = TOLERANCE * np.abs(values).max()
    if values[0] < -tolerance:
        raise ValueError(f"gram must have no negative eigenvalue; got {values[0]:.3g}")
    return float(values[0]) if values[0] > tolerance else 0.0


@dataclass(frozen=True)
class RestrictedEigenvalue:
    """RE(κ, `c`, `s`) is proved for κ up to `lower`, and refuted by a vector for κ above `upper`.
    It is `exact` when the two meet."""

    c: float
    s: int
    lower: float
    upper: float
    exact: bool

    def __repr__(self) -> str:
        name = f"RE(κ, {self.c:g}, {self.s})".replace("inf", "∞")
        if self.exact:
            return f"The best κ in {name} is exactly {self.lower:.4g}."
        return f"The best κ in {name} is between the bounds {self.lower:.4g} and {self.upper:.4g}."


def restricted_eigenvalue(gram: ArrayLike, c: float, s: int) -> RestrictedEigenvalue:
    """Bounds on the largest κ with RE(κ, c, s), whose exact value is hard to compute in general.

    The lower bound is the best of Inv, the argument of Theorem 5.35 on the entries of `gram`, and,
    when all sets J can be enumerated, the exact value for `c=math.inf`. The upper bound comes from
    the minimisers for that c, scaled into the cone.

    >>> restricted_eigenvalue([[2, 1], [1, 2]], c=1, s=1)
    The best κ in RE(κ, 1, 1) is exactly 1.5.
    """
    gram = _validate_gram(gram)
    smallest = inv_constant(gram)
    size = len(gram)
    c = math.inf if np.array_equal(c, math.inf) else validate_number("c", c, 0, 1e100, "(]")
    s = validate_integer("s", s, 1, size)
    if s == size or not gram.any():
        return RestrictedEigenvalue(c, s, smallest, smallest, True)
    values, vectors = np.linalg.eigh(gram)
    inverse = vectors / np.maximum(values, TOLERANCE * values[-1]) @ vectors.T
    is_exhaustive = math.comb(size, s) * size * s <= MAX_SEARCH_SIZE
    if is_exhaustive:
        subsets = np.array(list(itertools.combinations(range(size), s)))
    else:
        subsets = np.argsort(-np.abs(vectors[:, :1].T))[:, :s]
    # With no cone, the least aᵀGa for a given a_J is a_Jᵀ ((G⁻¹)_JJ)⁻¹ a_J.
    eigvals, eigvecs = np.linalg.eigh(inverse[subsets[:, :, None], subsets[:, None]])
    a = np.einsum("ns,nsm->nm", eigvecs[:, :, -1], inverse[subsets]) / eigvals[:, -1:]
    inside = np.zeros_like(a)
    np.put_along_axis(inside, subsets, np.take_along_axis(a, subsets, 1), 1)
    outside = a - inside
    limit = c * np.abs(inside).sum(axis=1, keepdims=True)
    norm = np.abs(outside).sum(axis=1, keepdims=True)
    a = inside + outside * np.divide(limit, norm, np.ones_like(limit), where=norm > limit)
    upper = float(((a @ gram * a).sum(axis=1) / (inside**2).sum(axis=1)).min())

    # G is a constant matrix plus a diagonal one, up to `radius` in each off-diagonal entry.
    off_diagonal = gram[~np.eye(size, dtype=bool)]
    center = max((off_diagonal.max() + off_diagonal.min()) / 2, 0)
    radius = np.abs(off_diagonal - center).max()
    entrywise = gram.diagonal().min() - center - radius * (min((1 + c) ** 2 * s, size) - 1)
    lower = float(max(smallest, entrywise, 1 / eigvals.max() if is_exhaustive and smallest else 0))
    exact = bool(upper - lower <= 1e-9 * lower + TOLERANCE * values[-1])
    return RestrictedEigenvalue(c, s, lower, lower if exact else upper, exact)


def _compute_mean_and_variance(dictionary: Dictionary, p: float) -> tuple[float, float]:
    """Of each function but the constant, when the bins are independent Bernoulli(p)."""
    if isinstance(dictionary, Cumulative):
        return dictionary.width * p, dictionary.width * p * (1 - p)
    if isinstance(dictionary, ShortMemory):
        p_silent = (1 - p) ** dictionary.memory
        return 1 - p_silent, p_silent * (1 - p_silent)
    raise TypeError(f"dictionary must be ShortMemory or Cumulative; got {format_value(dictionary)}")


def expected_gram(dictionary: Dictionary, neurons: int, p: float = 0.5) -> np.ndarray:
    """E(G) [function, function] of `dictionary` on this number of `neurons`, when all bins are
    independent Bernoulli(`p`). For p = 1/2: (5.34), (5.37) and (5.39).

    >>> expected_gram(Cumulative(memory=2, width=2), neurons=1).tolist()
    [[1.0, 1.0], [1.0, 1.5]]
    """
    mean, variance = _compute_mean_and_variance(dictionary, validate_number("p", p, 0, 1))
    is_constant = np.arange(dictionary.size(neurons)) < dictionary.spontaneous
    means = np.where(is_constant, 1, mean)
    return np.outer(means, means) + np.diag(np.where(is_constant, 0, variance))


def kappa_prime(dictionary: Dictionary, neurons: int, mu: float) -> float:
    """κ′ of Examples 5.31 to 5.33: E(G) of `dictionary` on this number of `neurons` has Inv(κ′)
    if every p_i lies in [`mu`, 1 − `mu`].

    >>> kappa_prime(ShortMemory(memory=1), neurons=2, mu=0.25)
    0.0625
    """
    mean, kappa = _compute_mean_and_variance(dictionary, 0.5)
    function_count = dictionary.size(neurons) - 1
    if dictionary.spontaneous:
        kappa = min(kappa / (kappa + 2 * function_count * mean**2), kappa / 2)
    return (2 * validate_number("mu", mu, 0, 0.5, "(]")) ** (dictionary.memory * neurons) * kappa


def hawkes_re_bound(mu: float, c: float, s: int, deviation: float = 0.0) -> float:
    """κ of Theorem 5.35, μ − μ² − (1 − 2μ + R)(1 + c)²s. It is vacuous unless it is positive.

    `deviation` is R, the largest distance between an entry of G and its expectation. The factor
    (1 + c)² is the one that the proof gives; the statement prints 1 + c.

    >>> hawkes_re_bound(0.5, c=1, s=2, deviation=1 / 64)
    0.125
    """
    mu = validate_number("mu", mu, 0, 0.5, "(]")
    deviation = validate_number("deviation", deviation, 0, 1)
    cone_factor = (1 + validate_number("c", c, 0, 1e100, "(]")) ** 2 * validate_integer("s", s, 1)
    return mu - mu**2 - (1 - 2 * mu + deviation) * cone_factor
