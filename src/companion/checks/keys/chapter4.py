"""Exercises of chapter 4."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import product

import numpy as np

from companion import neurons
from companion.checks.keys._common import draw_bits
from companion.checks.parsing import parse_numbers
from companion.checks.parts import Part
from companion.checks.tasks import Task


def _build_raster(trains: list[str]) -> np.ndarray:
    return np.array([list(map(int, train)) for train in trains], dtype=bool).T


def build_exercise_1(seed: int) -> Task:
    trains = ["01000100", "10010000", "00101011"]
    following = [1, 0, 1]
    if seed:
        rng = np.random.default_rng(seed)
        last_spikes = rng.permutation(rng.integers([1, 5, 7], [5, 7, 8])).tolist()
        trains = [(draw_bits(rng, index) + "1").ljust(8, "0") for index in last_spikes]
        following = rng.integers(2, size=3).tolist()
    weights = [[0, 0.3, 0.2], [0.2, 0, 0.4], [0.1, 0.2, 0]]
    network = neurons.GLNetwork(weights, leak=0.5, baseline=0.1)
    potentials = network.potentials(_build_raster(trains))[-1]
    ages = [len(train) - train.rindex("1") for train in trains]

    def compute_probability(potentials: np.ndarray) -> float:
        rates = network.probabilities(potentials)
        return float(np.where(following, rates, 1 - rates).prod())

    transposed = neurons.GLNetwork(network.weights.T).potentials(_build_raster(trains))[-1]
    parts = {
        "length": Part(
            max(ages),
            {
                "Go back until every neuron has fired, not just one.": min(ages),
                "The bin of the oldest of the last spikes belongs to the context.": max(ages) - 1,
            },
        ),
        "probability": Part(
            compute_probability(potentials),
            {
                "A spike in the latest bin has g(0) = 1.": compute_probability(potentials / 2),
                "The weights are indexed [source, target].": compute_probability(transposed),
            },
        ),
    }
    return Task({"weights": weights, "past": trains, "following": following}, parts, proof=True)


def build_exercise_2(seed: int) -> Task:
    target = "101100101001010011001"
    source = "010010000100110001100"
    if seed:
        extra_bits = draw_bits(np.random.default_rng(seed), 24)
        target += extra_bits[:12]
        source += extra_bits[12:]
    x = _build_raster([target, source])
    counts = neurons.count_pasts(x, target=0).counts
    after_spike = np.bincount(x[1:, 0][x[:-1, 0]], minlength=2)
    terms = [sum(n * math.log(n / sum(row)) for n in row if n) for row in [after_spike, *counts]]
    estimates = counts[:2, 1] / counts[:2].sum(axis=1)
    pooled = [x[1:, 0][x[:-1, 1] == bit].mean() for bit in (0, 1)]
    parts = {
        "estimates": Part(
            estimates,
            {
                "Those are the probabilities of silence.": 1 - estimates,
                "Count a bin only if the target last fired exactly two bins before.": pooled,
            },
            labels=["01"],
        ),
        "log_likelihood": Part(
            sum(terms),
            {
                "The bins straight after a spike have a factor too.": sum(terms[1:]),
                "Use natural logarithms.": sum(terms) / math.log(2),
            },
        ),
    }
    return Task({"target": target, "source": source}, parts, proof=True)


def build_exercise_3(seed: int) -> Task:
    p = int(np.random.default_rng(seed).integers(1, 20)) / 20 if seed else 0.5
    message = "The neuron itself and both of its inputs must stay silent."
    parts = {
        "after_zero": Part(
            (1 - p) ** 3 / 2,
            {
                "Either input can have caused the step from 0 to 1.": (1 - p) ** 3,
                message: (1 - p) ** 2 / 2,
            },
        ),
        "after_one": Part(0.0, {"A potential that stayed at 1 comes from A.": (1 - p) ** 3 / 2}),
    }
    return Task({"p": p}, parts, proof=True)


def _check_non_markov_pulse(pulse: object) -> str | None:
    """None if two histories of the potential share their last value but not their next law."""
    values = parse_numbers(pulse)
    if values.ndim != 1 or not 1 <= len(values) <= 5 or (values <= 0).any():
        raise ValueError("Give a list of one to five positive numbers")
    fractions = [Fraction(value).limit_denominator(10**9) for value in values.tolist()]
    laws: dict[tuple[Fraction, ...], Counter[Fraction]] = defaultdict(Counter)
    # In each bin the target fires (probability 1/2), or else the source does or does not.
    for path in product(["reset", "input", "no input"], repeat=len(fractions) + 2):
        ages: list[int] = []
        history = []
        for event in path:
            ages = [] if event == "reset" else [age + 1 for age in ages] + [0] * (event == "input")
            history.append(
                sum((fractions[age] for age in ages if age < len(fractions)), Fraction())
            )
        laws[tuple(history[:-1])][history[-1]] += 2 ** path.count("reset")
    laws_by_potential: dict[Fraction, dict[Fraction, Fraction]] = {}
    for past, counts in laws.items():
        law = {value: Fraction(count, counts.total()) for value, count in counts.items()}
        if laws_by_potential.setdefault(past[-1], law) != law:
            return None
    return "With this pulse, all histories that end in the same potential predict the same."


def build_exercise_4(seed: int) -> Task:
    message = "A pulse need not be exponential: ask whether the potential determines the spikes."
    parts = {
        "pulse": Part([3.0, 2.0, 1.0], tolerance=0, flaw=_check_non_markov_pulse),
        "is_markov": Part(_check_non_markov_pulse([5, 3, 1]) is not None, {message: False}),
    }
    return Task({}, parts, proof=True)


def build_exercise_5(seed: int) -> Task:
    observed = 2
    length = 2
    p_star = 0.2
    if seed:
        rng = np.random.default_rng(seed)
        observed = int(rng.integers(2, 4))
        length = int(rng.integers(1, 4))
        p_star = int(rng.integers(2, 9)) / 20
    entries = observed * length + 1
    slips = {
        "The other neurons are free in the bin of the target's spike.": observed * (length + 1),
        "The target's silences are prescribed too.": entries - length,
    }
    parts = {
        "entries": Part(entries, slips),
        "bound": Part(
            p_star**entries, {"Use the smaller of p* and 1 − p*.": (1 - p_star) ** entries}
        ),
    }
    return Task({"observed": observed, "length": length, "p_star": p_star}, parts, proof=True)
