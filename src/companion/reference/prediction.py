"""Beyond the textbook: predicting the next symbol with all context trees at once.

Words and counts are those of `companion.reference.chains`.
"""

import math
from collections import Counter
from collections.abc import Hashable

from companion.reference.chains import (
    Counts,
    Word,
    compute_kt_probability,
    compute_weighted_probability,
    count_transitions,
)

__all__ = ["compute_leaf_probability", "predict_symbol", "compute_log_loss"]


def compute_leaf_probability(
    counts: Counts, word: Word, alphabet_size: int, beta: float
) -> float:
    """Return the posterior probability that `word` is a leaf, if it is in the tree.

    It is the share of the first term in W(w) = β Pe(w) + (1 − β) Π W(bw), where Pe(w)
    is the Krichevsky–Trofimov probability of the counts N(w, ·).
    """
    if word not in counts:
        return beta
    leaf_term = beta * compute_kt_probability(counts[word], alphabet_size)
    return leaf_term / compute_weighted_probability(counts, word, alphabet_size, beta)


def predict_symbol(
    counts: Counts, past: Word, symbol: Hashable, alphabet_size: int, beta: float
) -> float:
    """Return P(`symbol` | `past`), averaged over the posterior of all trees.

    `past` is at most as long as the depth of `counts`. Each of its suffixes, from the
    longest to the empty one, mixes its own estimate with the prediction of the longer
    suffixes.
    """
    probability = 0.0
    for start in range(len(past) + 1):
        word = past[start:]
        row = counts.get(word, Counter())
        estimate = (row[symbol] + 1 / 2) / (row.total() + alphabet_size / 2)
        weight = 1.0  # The longest suffix is a leaf.
        if start > 0:
            weight = compute_leaf_probability(counts, word, alphabet_size, beta)
        probability = weight * estimate + (1 - weight) * probability
    return probability


def compute_log_loss(
    training: list[Word], test: Word, depth: int, alphabet_size: int, beta: float
) -> float:
    """Return the mean of −log P(symbol | `training`, earlier symbols) over `test`."""
    total = 0.0
    for t, symbol in enumerate(test):
        counts = count_transitions([*training, test[:t]], depth)
        past = test[max(t - depth, 0) : t]
        total -= math.log(predict_symbol(counts, past, symbol, alphabet_size, beta))
    return total / len(test)
