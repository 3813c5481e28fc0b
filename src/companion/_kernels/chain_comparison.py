"""The permutation test of two groups of sequences, for many permutations at once."""

import numpy as np

from companion._numerics import compute_max_log_likelihood


def count_by_sequence(
    codes: np.ndarray,
    owners: np.ndarray,
    times: np.ndarray,
    words: list[tuple[int, ...]],
    shape: tuple[int, int],
) -> np.ndarray:
    """Return [sequence, word, symbol]: `reference.chains.count_transitions` of each sequence.

    `owners` [position] is the sequence of each of `codes` [position], `times` lists the positions
    to count, and `shape` is (sequences, symbols). The positions that follow a word are a subset of
    those that follow its parent, so each node filters its parent's positions by one more symbol.
    """
    cells = owners * shape[1] + codes
    positions: dict[tuple[int, ...], np.ndarray] = {(): times}
    for suffix in sorted({word[start:] for word in words for start in range(len(word))}, key=len):
        parent = positions[suffix[1:]]
        positions[suffix] = parent[codes[parent - len(suffix)] == suffix[0]]
    rows = [np.bincount(cells[positions[word]], minlength=shape[0] * shape[1]) for word in words]
    return np.stack([row.reshape(shape) for row in rows], axis=1)


def compute_group_log_ratios(counts: np.ndarray, in_first: np.ndarray) -> np.ndarray:
    """Return [permutation, context]: the terms of `reference.chains.compute_group_log_ratio`.

    `counts` is [sequence, context, symbol]. `in_first` [permutation, sequence] marks the first
    group, so one matrix product sums that group's counts for every permutation.
    """
    pooled = counts.sum(axis=0)
    first = np.tensordot(in_first.astype(float), counts, 1)
    separate = compute_max_log_likelihood(first) + compute_max_log_likelihood(pooled - first)
    return np.maximum(separate - compute_max_log_likelihood(pooled), 0)
