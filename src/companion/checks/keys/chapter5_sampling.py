"""Exercises 5.1 to 5.5, on space-time decompositions."""

from itertools import islice

import numpy as np

from companion import neurons, spacetime
from companion.checks.keys._common import build_binary_chain
from companion.checks.parsing import parse_numbers
from companion.checks.parts import DEFAULT_TOLERANCE, NEAR_MISS, Part
from companion.checks.precision import Precision
from companion.checks.tasks import Task

CUMULATIVE_WEIGHTS = "Those are the α; take their differences."


def _draw_hundredths(seed: int, standard: list[int], low: int, high: int) -> list[float]:
    """The `standard` values, or for a variant as many distinct ones, divided by 100."""
    drawn = np.random.default_rng(seed).choice(np.arange(low, high), len(standard), replace=False)
    return [value / 100 for value in (drawn.tolist() if seed else standard)]


def _decompose_chain(table: dict[str, float]) -> list[spacetime.Term]:
    return list(spacetime.ChainDecomposition(build_binary_chain(table)).terms(0))


def build_exercise_1(seed: int) -> Task:
    p = _draw_hundredths(seed, [60, 25], 5, 96)
    empty, site = _decompose_chain(dict(zip("01", p)))
    site_values = [float(round(site.chance([x]))) for x in (0, 1)]
    parts = {
        "empty_weight": Part(
            empty.weight,
            {
                "That is the weight of the last bin.": site.weight,
                "Add the minimum probability of a 0 to that of a 1.": min(p),
            },
        ),
        "empty_chance": Part(empty.chance([]), {"Divide by the weight of ∅.": min(p)}),
        "site_chances": Part(
            site_values, {"Which past makes a 1 more likely?": site_values[::-1]}, labels=["01"]
        ),
    }
    return Task({"p": p}, parts, proof=True)


def build_exercise_2(seed: int) -> Task:
    low, middle, high, top = sorted(_draw_hundredths(seed, [20, 50, 70, 80], 5, 96))
    p = {"00": low, "01": high, "10": middle, "11": top}
    terms = _decompose_chain(p)
    weights = np.array([term.weight for term in terms])
    pasts = [[], [0], [1], [0, 0], [1, 0], [0, 1], [1, 1]]  # latest bin first
    shares = [terms[len(past)].chance(past) for past in pasts]

    def check_mixture(answer: object) -> str | None:
        values = parse_numbers(answer, (7,), [["", "0", "1", *p]])
        if not ((values > -1e-9) & (values < 1 + 1e-9)).all():
            return "Each must lie in [0, 1]. Carry the excess of one level over to the next."
        precision = Precision(DEFAULT_TOLERANCE)
        # A 1 is the rounding of a value below 1, whose third digit is in the third decimal place.
        allowed_errors = precision.compute_allowed_error(np.minimum(values, 0.9999))
        for index, word in enumerate(p):
            indices = [0, 1 + int(word[1]), 3 + index]
            mixture = weights @ values[indices]
            error = abs(mixture - p[word])
            if error > weights @ allowed_errors[indices] + 1e-9:
                message = f"After {word}, oldest first, these mix to {mixture:.4g}, not {p[word]}."
                # Values with two decimal places change the mixture by at most 0.005.
                return f"{message} {NEAR_MISS.format(precision)}" if error <= 0.005 else message
        return None

    parts = {
        "weights": Part(weights, {CUMULATIVE_WEIGHTS: weights.cumsum()}, labels=["012"]),
        "shares": Part(shares, flaw=check_mixture),
    }
    return Task({"p": p}, parts, proof=True)


def build_exercise_3(seed: int) -> Task:
    a, b, c, d = _draw_hundredths(seed, [15, 10, 20, 15], 2, 21)
    h = [[-a, -b], [c, d]]
    baseline = 0.45
    kernel = np.zeros((2, 2, 2))
    kernel[:, 0] = h
    process = spacetime.Hawkes(baseline, kernel)
    empty = process.terms(0)[0]
    signed = c + d - a - b
    parts = {
        "empty_weight": Part(empty.weight, {"Inhibition takes weight too: use |h|.": 1 - signed}),
        "empty_chance": Part(
            empty.chance([]),
            {
                "Subtract the inhibition from the baseline first.": baseline / empty.weight,
                "Divide by the weight of ∅.": baseline - a - b,
            },
        ),
        "mean_size": Part(process.sparsity, {"Inhibition counts with a plus sign.": signed}),
    }
    return Task({"baseline": baseline, "h": h}, parts, proof=True)


def build_exercise_4(seed: int) -> Task:
    excitation, inhibition = _draw_hundredths(seed, [8, 5], 2, 10)
    leak = 0.5
    baseline = 0.3
    weights = np.zeros((3, 3))
    weights[1:, 0] = excitation, -inhibition
    model = spacetime.LinearGL(neurons.GLNetwork(weights, leak=leak, baseline=baseline))
    empty, _, inhibitory = islice(model.terms(0), 3)
    total = 1 - empty.weight
    parts = {
        "empty_weight": Part(empty.weight, {"The latest bin has g(1) = 1.": 1 - leak * total}),
        "mean_size": Part(
            model.sparsity,
            {
                "A neighbourhood also holds the neuron's own sites.": total,
                "The lag ℓ needs ℓ + 1 sites, not ℓ.": model.sparsity - total,
            },
        ),
        "inhibitory": Part(
            [[inhibitory.chance([source, own]) for own in (0, 1)] for source in (0, 1)],
            {"That is (1 − x)c. After its own spike, i is not inhibited.": [[1, 0], [0, 0]]},
            labels=["01", "01"],
        ),
    }
    given = {"weights": [excitation, -inhibition], "leak": leak, "baseline": baseline}
    return Task(given, parts, proof=True)


def build_exercise_5(seed: int) -> Task:
    (weight,) = _draw_hundredths(seed, [20], 8, 26)
    pulse = [1, 0.5, 0.25]
    rate = lambda u: np.minimum(0.2 + np.maximum(u, 0) ** 2, 1)
    model = spacetime.NonlinearGL(neurons.GLNetwork([[0, 0], [weight, 0]], pulse=pulse, rate=rate))
    weights = np.zeros(4)
    for term in model.terms(0):
        weights[len(term.sites) // 2] = term.weight
    parts = {
        "weights": Part(weights, {CUMULATIVE_WEIGHTS: weights.cumsum()}, labels=["0123"]),
        "mean_size": Part(
            model.sparsity, {"Level ℓ holds ℓ sites of each neuron.": weights @ np.arange(4)}
        ),
    }
    return Task({"weight": weight, "pulse": pulse}, parts, proof=True)
