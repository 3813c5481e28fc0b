"""Exercises of chapter 2."""

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from companion import chains
from companion.checks.keys._common import build_binary_chain, draw_bits
from companion.checks.parsing import parse_word
from companion.checks.parts import Part
from companion.checks.tasks import Task

REVERSED_WORDS = "These words are written backwards: the most recent symbol goes on the right."
BASE_TWO = "That uses logarithms to base 2; use natural ones."


def _reverse_words(words: Iterable[str]) -> set[str]:
    return {word[::-1] for word in words}


def _draw_tenths(rng: np.random.Generator, size: int) -> list[float]:
    """Distinct probabilities among 0.1, ..., 0.9."""
    return (rng.choice(np.arange(1, 10), size, replace=False) / 10).tolist()


def build_exercise_1(seed: int) -> Task:
    words = ["00", "01", "10", "11"]
    past = "10"
    x = "0001101010"
    probabilities = [Fraction(1, 3), Fraction(1, 2), Fraction(3, 5), Fraction(3, 5)]
    if seed:
        rng = np.random.default_rng(seed)
        values = [Fraction(round(10 * p), 10) for p in _draw_tenths(rng, 3)]
        probabilities = [values[index] for index in rng.permutation([0, 1, 2, 2])]
        x = draw_bits(rng, 10)
    table = dict(zip(words, probabilities))
    chain = build_binary_chain(table)
    reversed_chain = build_binary_chain({word[::-1]: p for word, p in table.items()})
    misread = set(chains.minimal_tree(reversed_chain))
    newest_first = "You read the labels newest symbol first; they are written oldest first."
    parts = {
        "contexts": Part(
            set(chains.minimal_tree(chain)),
            {
                "Two of these rows share their last symbol and their law.": set(words),
                newest_first: misread,
                "Two rows merge only if they share their most recent symbol.": _reverse_words(
                    misread
                ),
            },
        ),
        "probability": Part(
            chain.probability(x, past),
            {
                newest_first: reversed_chain.probability(x, past),
                "The past is given, so it has no factor.": chain.probability(past + x),
            },
        ),
    }
    return Task({"table": table, "past": past, "x": x}, parts)


def build_exercise_2(seed: int) -> Task:
    a, b, q = _draw_tenths(np.random.default_rng(seed), 3) if seed else (0.3, 0.8, 0.6)
    hidden = [b]  # the probability that X is 1, after Y has shown a 1 and k zeros
    for _ in range(2):
        hidden.append(a + (b - a) * (1 - q) * hidden[-1] / (1 - q * hidden[-1]))
    unconditioned = [b, a + (b - a) * b, a + (b - a) * (a + (b - a) * b)]
    contexts = {"1", "10", "100", "1000", "0000"}
    parts = {
        "contexts": Part(
            contexts,
            {
                REVERSED_WORDS: _reverse_words(contexts),
                "That is the tree of X. A zero of Y does not reveal X.": {"0", "1"},
                "Truncation keeps 0000, which stands for all longer words.": contexts - {"0000"},
            },
        ),
        "chances": Part(
            q * np.array(hidden),
            {
                "Those are the probabilities that X is 1; the 1 must also be kept.": hidden,
                "A zero of Y may be an erased 1 of X.": q * np.array([b, a, a]),
                "Each zero seen is evidence about X: use Bayes' rule.": q * np.array(unconditioned),
            },
            labels=[["1", "10", "100"]],
        ),
    }
    return Task({"a": a, "b": b, "q": q}, parts, proof=True)


def build_exercise_3(seed: int) -> Task:
    q = [0.6, 0.5, 0.4, 0.3, 0.2]
    x = "10010"
    if seed:
        rng = np.random.default_rng(seed)
        q = _draw_tenths(rng, 6)
        x = "1001" + draw_bits(rng, 2)

    def compute_probability(hazards: list[float]) -> float:
        return chains.Renewal(hazards).truncate(len(x)).probability(x, past="1")

    never_reset = math.prod(p if symbol == "1" else 1 - p for p, symbol in zip(q, x))
    slips = {
        "Straight after a 1 there are no zeros yet, so use q[0].": compute_probability(q[1:]),
        "The number of zeros goes back to 0 at every 1.": never_reset,
        "q[k] is P(1), not P(0).": compute_probability([1 - p for p in q]),
    }
    return Task({"q": q, "x": x}, {"probability": Part(compute_probability(q), slips)})


def build_exercise_4(seed: int) -> Task:
    table = {"000": 0.2, "100": 0.6, "010": 0.5, "110": 0.7}
    table |= {"001": 0.0, "101": 0.0, "011": 0.9, "111": 0.9}
    contexts = set(chains.minimal_tree(build_binary_chain(table)))
    impossible = "The word 11 has probability 0, so ignore every word that contains it."
    slips = {
        REVERSED_WORDS: _reverse_words(contexts),
        impossible: {"000", "100", "010", "110", "01", "11"},
        "A word whose sibling is impossible can be shortened.": {"000", "100", "010", "01"},
    }
    return Task({"table": table}, {"contexts": Part(contexts, slips)}, proof=True)


def build_exercise_5(seed: int) -> Task:
    x = "01101000100"
    if seed:
        # The fixed start shows all four transitions, so that every estimate is defined.
        x = "00110" + draw_bits(np.random.default_rng(seed), 12)
    table = chains.count(x, depth=1)
    counts = np.array([table["0"], table["1"]])
    estimates = counts / counts.sum(axis=1, keepdims=True)
    log_likelihood = table.log_likelihood(["0", "1"])
    by_symbol = counts / np.array([[x.count("0")], [x.count("1")]])
    with_first_symbol = math.exp(log_likelihood) * x.count(x[0]) / len(x)
    transposed = "Rows and columns are swapped: the row is the past."
    parts = {
        "counts": Part(counts, {transposed: counts.T}, labels=["01", "01"]),
        "estimates": Part(
            estimates,
            {
                "The last symbol is followed by nothing, so it is not part of N(w).": by_symbol,
                "Divide each row by its own total, not by all transitions.": counts / counts.sum(),
            },
            labels=["01", "01"],
        ),
        "likelihood": Part(
            math.exp(log_likelihood),
            {
                "That is the logarithm; give the likelihood itself.": log_likelihood,
                "The first symbol is given, so it has no factor.": with_first_symbol,
            },
        ),
    }
    return Task({"x": x}, parts)


def build_exercise_6(seed: int) -> Task:
    counts = [5, 3, 2]
    rival = [0.2, 0.3, 0.5]
    if seed:
        counts = np.random.default_rng(seed).choice(np.arange(1, 10), 3, replace=False).tolist()
        rival = [0.15, 0.25, 0.6]
    total = sum(counts)
    best = np.divide(counts, total)
    divergence = float(best @ np.log(best / rival))
    parts = {
        "best": Part(best, {"Add nothing to the counts.": np.add(counts, 1) / (total + 3)}),
        "loss": Part(
            total * divergence,
            {
                BASE_TWO: total * divergence / math.log(2),
                "That is the loss per transition; multiply by N(w).": divergence,
                "Subtract the other way round: the loss is positive.": -total * divergence,
            },
        ),
    }
    return Task({"counts": counts, "rival": rival}, parts, proof=True)


def build_exercise_7(seed: int) -> Task:
    probabilities = _draw_tenths(np.random.default_rng(seed), 4) if seed else [0.8, 0.5, 0.7, 0.3]
    table = dict(zip(["1", "00", "010", "110"], probabilities))
    n = 200_000
    chain = build_binary_chain(table)
    p = table["110"]
    parts = {
        "frequency": Part(
            chain.probability("1101"),
            {
                "That is the limit of N(110, 1) / N(110); divide by n − d instead.": p,
                "That is p(110); the next symbol must also be 1.": chain.probability("110"),
            },
        ),
        "limit": Part(
            chain.conditional("10")[1],
            {
                "Weight 010 and 110 by how often each occurs.": (table["010"] + p) / 2,
                "That is for 01: the most recent symbol is on the right.": table["1"],
            },
        ),
        "simulated": Part(
            p,
            {"That looks like 011: the most recent symbol is on the right.": table["1"]},
            standard_error=math.sqrt(p * (1 - p) / (n * chain.probability("110"))),
        ),
    }
    return Task({"table": table, "n": n}, parts, proof=True)


def _find_maximal_words(x: str, depth: int) -> chains.Tree:
    steps = chains.fit_context(x, depth).steps
    return chains.Tree(step.word for step in steps if not step.children)


def _check_reducible_example(answer: object) -> str | None:
    x = "".join(parse_word(answer))
    if len(x) < 3 or set(x) - set("01"):
        return "Give a string of at least three symbols, each 0 or 1."
    if _find_maximal_words(x, 2).is_irreducible:
        return "In this sample every maximal word has a sibling, so the tree is irreducible."
    return None


def build_exercise_8(seed: int) -> Task:
    x = draw_bits(np.random.default_rng(seed), 9) if seed else "000100110"
    maximal = set(_find_maximal_words(x, 3))
    slips = {
        REVERSED_WORDS: _reverse_words(maximal),
        "The last three symbols are followed by nothing, so they do not count.": {*maximal, x[-3:]},
    }
    parts = {
        "maximal": Part(maximal, slips),
        "example": Part("0101", flaw=_check_reducible_example),
    }
    return Task({"x": x}, parts, proof=True)


def build_exercise_9(seed: int) -> Task:
    x = "00110100001"
    penalty = 0.15
    if seed:
        # The fixed start shows both children of the node 1.
        rng = np.random.default_rng(seed)
        x = "00110" + draw_bits(rng, 9)
        penalty = float(rng.choice([0.15, 0.3, 0.45, 0.6]))
    counts = chains.count(x, 2)
    delta = counts.log_likelihood(["01", "11"]) - counts.log_likelihood(["1"])
    parts = {"delta": Part(delta, {BASE_TWO: delta / math.log(2)})}
    for depth in 2, 3:
        counts = chains.count(x, depth)
        own_length = chains.count(x, depth, convention="own-length")
        for name, fit in (
            ("context", lambda counts: chains.fit_context(counts, threshold=penalty)),
            ("penalised", lambda counts: chains.fit_bic(counts, penalty=penalty)),
        ):
            contexts = set(fit(counts).contexts)
            too_early = f"The first {depth} symbols serve only as a past, for every word."
            slips = {
                REVERSED_WORDS: _reverse_words(contexts),
                too_early: set(fit(own_length).contexts),
            }
            parts[f"{name}_{depth}"] = Part(contexts, slips)
    return Task({"x": x, "price": penalty}, parts)


def build_exercise_10(seed: int) -> Task:
    lag = 3
    copy = 0.9
    if seed:
        rng = np.random.default_rng(seed)
        lag = int(rng.integers(3, 6))
        copy = int(rng.integers(12, 20)) / 20
    parts = {
        "depth": Part(
            lag,
            {
                "Words of length K + 1 = 2 all predict like a fair coin. Look deeper.": 2,
                "The word us may have length d itself.": lag + 1,
            },
        ),
        "epsilon": Part(
            copy - 0.5, {"Compare a word with its parent, not with its sibling.": 2 * copy - 1}
        ),
    }
    return Task({"lag": lag, "copy": copy}, parts, proof=True)
