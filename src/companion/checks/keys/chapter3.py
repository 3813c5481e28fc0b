"""Exercises of chapter 3."""

import math
from itertools import product

import numpy as np

from companion import chains, proteins
from companion.checks.keys._common import draw_bits
from companion.checks.parts import Part
from companion.checks.tasks import Task

DNA = "acgt"
FAMILY = [
    "aagttagctagacgcgtagcgagtccgcg",
    "aactgacctaaacgggtggccaatctggg",
    "accggagctagacaagtagcgaagctgag",
]


def _draw_family(seed: int) -> list[str]:
    if not seed:
        return list(FAMILY)
    return ["".join(row) for row in np.random.default_rng(seed).choice(list(DNA), (3, 29))]


def build_exercise_1(seed: int) -> Task:
    family = _draw_family(seed)
    context = ("cg", "ag")
    counts = proteins.count(family, context, DNA)
    joined_counts = proteins.count("".join(family), context, DNA)
    reversed_counts = proteins.count(family, context[::-1], DNA)
    order_message = "The first set is the older position."
    boundary_message = "No occurrence runs from the end of one sequence into the next."
    words = set(map("".join, product(*context)))
    parts = {
        "words": Part(words, {order_message: {word[::-1] for word in words}}),
        "counts": Part(
            counts, {order_message: reversed_counts, boundary_message: joined_counts}, labels=[DNA]
        ),
        "total": Part(
            int(counts.sum()),
            {order_message: reversed_counts.sum(), boundary_message: joined_counts.sum()},
        ),
    }
    return Task({"family": family, "context": context}, parts, proof=True)


def build_exercise_2(seed: int) -> Task:
    family = _draw_family(seed)
    words = ["".join(word) for word in product(DNA, repeat=2)]

    def count_words(sequences: str | list[str], step: int = 1) -> np.ndarray:
        return np.array([proteins.count(sequences, word[::step], DNA) for word in words])

    def fit_sparse_contexts(r_max: float) -> set[object]:
        return set(proteins.fit_spst(family, 2, 1, r_max, alphabet=DNA).contexts)

    count_slips = {
        "Words are written oldest letter first.": count_words(family, -1),
        "Count each sequence by itself: no word runs into the next one.": count_words(
            "".join(family)
        ),
    }
    pst = proteins.fit_pst(family, 2, 0.001, 0.001, 0.001, 0.001, alphabet=DNA)
    strict = proteins.fit_pst(family, 2, 0.001, 1000, 0.001, 0.001, alphabet=DNA)
    counts = count_words(family)
    total_slips = {message: table.sum(axis=1) for message, table in count_slips.items()}
    parts = {
        "counts": Part(counts, count_slips, labels=[words, DNA]),
        "totals": Part(counts.sum(axis=1), total_slips, labels=[words]),
        "pst": Part(
            set(pst.contexts),
            {
                "Give the leaves only, without the inner nodes.": set(pst.nodes),
                "With r = 0.001 the test is ratio ≥ 0.001 or ratio ≤ 1000.": set(strict.contexts),
            },
        ),
        "spst": Part(
            fit_sparse_contexts(1),
            {
                "Compare the loss, the negative of (3.7), with r_max.": fit_sparse_contexts(1e9),
                "Compare the loss itself with r_max, not twice the loss.": fit_sparse_contexts(0.5),
                "Use natural logarithms.": fit_sparse_contexts(math.log(2)),
            },
            is_sparse=True,
        ),
    }
    return Task({"family": family}, parts)


def build_exercise_3(seed: int) -> Task:
    x = "001100110"

    def fit_contexts(threshold: float) -> set[str]:
        return set(chains.fit_context(x, depth=2, threshold=threshold).contexts)

    # L starts at 1: step 1 of PST examines the single letters whatever L is.
    grid = product([1, 2], [0, 0.2, 0.3, 0.6], [1, 1.1, 1.5, 3], [0.001, 0.5], [0, 2])
    trees = [set(proteins.fit_pst(x, *settings, alphabet="01").contexts) for settings in grid]
    is_reachable = fit_contexts(2.3) in trees
    parts = {
        "contexts": Part(
            fit_contexts(2.3), {"Use natural logarithms.": fit_contexts(2.3 * math.log(2))}
        ),
        "reachable": Part(
            is_reachable, {"Compare the frequencies and laws of 00 and 01.": not is_reachable}
        ),
    }
    return Task({"x": x}, parts, proof=True)


def build_exercise_4(seed: int) -> Task:
    x = draw_bits(np.random.default_rng(seed), 10) if seed else "0001101010"
    pst = {"": 0.5, "0": 0.25, "1": 0.75, "00": 0.1, "01": 0.3, "10": 0.7, "11": 0.9}
    spst = {(): 0.44, ("01",): 0.44, ("0", "01"): 0.7, ("1", "01"): 0.1}

    def build_part[Node: (str, tuple[str, ...])](model: dict[Node, float]) -> Part:
        def compute_profile(gamma: float = 0.001, step: int = 1) -> np.ndarray:
            laws = {node[::step]: [1 - p, p] for node, p in model.items()}
            return proteins.SuffixTree.from_laws(laws, "01", gamma).profile(x)

        slips = {
            "Smooth each factor with γ before the logarithm.": compute_profile(1e-15).mean(),
            "Divide by the length of x.": compute_profile().sum(),
            "Use natural logarithms.": compute_profile().mean() / math.log(2),
            "The first two symbols count too, with shorter contexts.": compute_profile()[2:].mean(),
        }
        if model is pst:
            slips["Contexts are written oldest symbol first."] = compute_profile(step=-1).mean()
        return Part(compute_profile().mean(), slips, tolerance=3e-5, decimals=5)

    given = {"x": x, "pst": pst, "spst": spst}
    return Task(given, {"pst_score": build_part(pst), "spst_score": build_part(spst)})
