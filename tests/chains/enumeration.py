"""Oracles that only tests need: enumeration of all trees, and own-length counts."""

import itertools
import math
from collections import Counter, defaultdict

from companion.reference import chains as reference


def count_transitions(sequences, depth, convention="common-depth"):
    """The reference counts under either convention, with tuples as words."""
    sequences = list(map(tuple, sequences))
    if convention == "common-depth":
        return reference.count_transitions(sequences, depth)
    table = defaultdict(Counter)
    for length in range(depth + 1):
        counts = reference.count_transitions(sequences, length)
        table |= {word: row for word, row in counts.items() if len(word) == length}
    return dict(table)


def list_admissible_trees(table, word=(), may_be_leaf=True):
    children = reference.list_children(table, word)
    options = [list_admissible_trees(table, child, len(children) > 1) for child in children]
    splits = [frozenset().union(*parts) for parts in itertools.product(*options) if parts]
    return [frozenset([word])] * may_be_leaf + splits


def find_best_tree(table, trees, compute_penalty):
    """The smallest of the trees that maximise the penalised likelihood."""
    scores = {t: reference.compute_log_likelihood(table, t) - compute_penalty(t) for t in trees}
    max_score = max(scores.values())
    return min((t for t in trees if scores[t] >= max_score - reference.TIE_TOLERANCE), key=len)


def list_complete_trees(alphabet, depth, beta, word=()):
    """Every complete tree with its prior probability."""
    if len(word) == depth:
        return [(frozenset([word]), 1.0)]
    options = [list_complete_trees(alphabet, depth, beta, (b, *word)) for b in alphabet]
    return [(frozenset([word]), beta)] + [
        (frozenset().union(*(t for t, _ in parts)), (1 - beta) * math.prod(p for _, p in parts))
        for parts in itertools.product(*options)
    ]
