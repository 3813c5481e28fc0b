"""Exercises 5.6 to 5.9, on Gram matrices."""

import math

import numpy as np

from companion import spacetime
from companion.checks.parts import Part
from companion.checks.tasks import Task


def build_exercise_6(seed: int) -> Task:
    gram = np.array([[2, 1, 0], [1, 2, 1], [0, 1, 2]])
    if seed:
        factor = np.random.default_rng(seed).integers(1, 4, (3, 3))
        gram = factor.T @ factor + np.eye(3, dtype=int)
    kappa_inv = spacetime.inv_constant(gram)
    kappa_single = spacetime.restricted_eigenvalue(gram, math.inf, 1).lower
    largest = np.linalg.eigvalsh(gram)[-1]
    diagonal = float(gram.diagonal().min())
    parts = {
        "kappa_inv": Part(
            kappa_inv, {"That is the largest eigenvalue; take the smallest.": largest}
        ),
        "kappa_single": Part(
            kappa_single,
            {
                "The coordinates outside J are free: they need not be zero.": diagonal,
                "That is for s = M. With s = 1, J has only one coordinate.": kappa_inv,
            },
        ),
    }
    return Task({"gram": gram.tolist()}, parts, proof=True)


def _draw_sizes(seed: int, *standard: int) -> list[int]:
    """The three `standard` sizes, each increased by 0 to 3 in a variant."""
    return (standard + np.random.default_rng(seed).integers(4 if seed else 1, size=3)).tolist()


def build_exercise_7(seed: int) -> Task:
    memory, neurons, _ = _draw_sizes(seed, 2, 3, 0)
    gram = spacetime.expected_gram(spacetime.ShortMemory(memory), neurons)
    p = gram[0, 0]
    smallest, *_, largest = np.linalg.eigvalsh(gram)
    parts = {
        "diagonal": Part(
            p,
            {
                "That is the probability of no spike at all.": 1 - p,
                "A function that is 0 or 1 equals its own square.": p**2,
            },
        ),
        "off_diagonal": Part(gram[0, 1], {"G holds means of products, not covariances.": 0.0}),
        "smallest": Part(smallest, {"That is the largest eigenvalue.": largest}),
    }
    return Task({"memory": memory, "neurons": neurons}, parts, proof=True)


def _build_cumulative_gram(seed: int, spontaneous: bool) -> tuple[dict[str, int], np.ndarray]:
    width, pieces, neurons = _draw_sizes(seed, 3, 2, 2)
    dictionary = spacetime.Cumulative(width * pieces, width, spontaneous)
    given = {"width": width, "pieces": pieces, "neurons": neurons}
    return given, spacetime.expected_gram(dictionary, neurons)


def build_exercise_8(seed: int) -> Task:
    given, gram = _build_cumulative_gram(seed, spontaneous=False)
    alpha, beta = gram[0, :2]
    smallest, *_, largest = np.linalg.eigvalsh(gram)
    largest_for_one_piece = smallest + given["neurons"] * beta
    parts = {
        "alpha": Part(
            alpha,
            {
                "That is the variance; add the square of the mean.": alpha - beta,
                "That is the square of the mean; add the variance.": beta,
            },
        ),
        "beta": Part(beta, {"G holds means of products, not covariances.": 0.0}),
        "eigenvalues": Part(
            [smallest, largest],
            {
                "Give the smaller one first.": [largest, smallest],
                "There are L|F| functions, not |F|.": [smallest, largest_for_one_piece],
            },
        ),
    }
    return Task(given, parts, proof=True)


def build_exercise_9(seed: int) -> Task:
    given, gram = _build_cumulative_gram(seed, spontaneous=True)
    width = given["width"]
    bound = min(1 / (1 + 2 * width * (len(gram) - 1)), width / 8)
    parts = {
        "border": Part(gram[0, 1], {"A piece holds η bins, each with mean 1/2.": 0.5}),
        "smallest": Part(
            spacetime.inv_constant(gram),
            {
                "That was without the constant, which adds a smaller eigenvalue.": width / 4,
                "That is the lower bound of Example 5.33, not the eigenvalue.": bound,
            },
        ),
    }
    return Task(given, parts, proof=True)
