"""The drawing of one step of a bottom-up pruning pass, with the formula that decides it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from companion._validation import validate_integer
from companion.plots.figures import Figure, stack
from companion.plots.trees import tree
from companion.results import format_cell
from companion.sequences import Word, format_word, sort_symbols


@dataclass(frozen=True)
class PruningStep(Protocol):
    """The read-only attributes of `chains.Step`."""

    word: Word
    counts: tuple[int, ...]
    children: int
    delta: float
    evidence: float
    bar: float
    split: bool


@dataclass(frozen=True)
class PruningTrace(Protocol):
    """The attributes of `chains.PrunedFit` that the drawing reads."""

    alphabet: Sequence[Hashable]
    settings: Mapping[str, float]
    steps: Sequence[PruningStep]


def pruning(fit: PruningTrace, step: int) -> Figure:
    """Draw the observed words after ``fit.steps[step]``, with that node's numbers and formula.

    `fit` is a result with `steps`, such as that of `chains.fit_context` or `chains.fit_bic`.
    """
    import networkx as nx

    completed = fit.steps[: validate_integer("step", step, 0, len(fit.steps) - 1) + 1]
    ranks = {symbol: rank for rank, symbol in enumerate(sort_symbols(fit.alphabet))}
    graph = nx.DiGraph(alphabet=fit.alphabet)
    for node in sorted(fit.steps, key=lambda node: [ranks[symbol] for symbol in node.word[::-1]]):
        probabilities = np.divide(node.counts, sum(node.counts))
        graph.add_node(node.word, label=format_word(node.word), probabilities=probabilities)
        if node.word:
            graph.add_edge(node.word[1:], node.word)
    groups = {node.word: "split" if node.split else "not split" for node in completed}
    current = completed[-1]
    drawing = tree(graph, highlight=current.word, groups=groups, legend=("split", "not split"))
    return stack(_explain_step(fit, current), drawing)


def _explain_step(fit: PruningTrace, node: PruningStep) -> str:
    """Return (2.19)–(2.20) for penalised likelihood, or else (2.13), with the numbers of `node`."""
    word = format_word(node.word)
    value = format_cell(node.evidence)
    threshold = format_cell(node.bar)
    text = f"Node {word}: N({word}, ·) = {node.counts}.\n"
    if "penalty" in fit.settings:
        as_parent = f"Split: Σ log V(child) = {value}" if node.children else "It has no children"
        log_value = format_cell(max(node.evidence, node.bar))
        text += f"As a leaf: log P̂ − pen = {threshold}. {as_parent}.\n"
        return text + f"So log V({word}) = {log_value} and χ({word}) = {node.split:d}."
    if not node.children:
        return text + f"It has no children.\nSo C({word}) = 0."
    child_split = node.word in {other.word[1:] for other in fit.steps if other.split and other.word}
    # The algorithm Context compares Δ itself with δ; the per-child test, only its largest term.
    tests_delta = all(other.evidence == other.delta for other in fit.steps if other.children > 1)
    statistic = "Δ" if tests_delta else "The largest term of Δ"
    exceeds = node.evidence > node.bar
    text += f"{statistic}({word}) = {value} {'>' if exceeds else '≤'} δ = {threshold}, "
    text += f"and {'a' if child_split else 'no'} child is split.\n"
    return text + f"So C({word}) = max({exceeds:d}, {child_split:d}) = {node.split:d}."
