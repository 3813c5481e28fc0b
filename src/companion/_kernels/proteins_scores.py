"""Scores under a suffix tree: all positions descend the tree together, one level at a time.

`codes`, `children` and `counts` are described in `proteins_growth`, and `width` = A + 2 is the
number of codes. ``lengths[sequence]`` excludes the separators, ``starts[sequence]`` is the position
of a sequence's separator, and `levels` holds the slice of nodes at each depth.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from companion._kernels.proteins_growth import find_parents

MAX_LOOKUP_SIZE = 250_000


class Scanner:
    """Looks up ``values[node, letter]`` along sequences, at the deepest node matching each past.

    The tree becomes an automaton that reads a past from newest to oldest. A *state* is the offset
    of a node's row in the flat tables, so ``transitions[state + code]`` is the next state and
    ``values[state + code]`` the value. A descent ends at a leaf or where no child matches. That
    *final* state is stored as ``~state``, which is negative, so a sign test detects it.

    An unknown residue has `min_value`, a lower bound of `values`. A descent that reads one ends in
    a second copy of its node, which holds the minimum over that node's subtree. So no value
    exceeds what any real letters in place of the unknown ones would give.
    """

    def __init__(
        self, children: np.ndarray, levels: list[slice], values: np.ndarray, min_value: float
    ) -> None:
        node_count, size = values.shape
        self.width = size + 2
        self.depth = len(levels) - 1
        table = np.zeros((2, node_count, self.width))  # [own value or subtree minimum, node, code]
        table[:, :, :size] = values
        table[:, :, size] = min_value
        parents = find_parents(children)
        for level in reversed(levels[1:]):
            nodes, first_children = np.unique(parents[level], return_index=True)
            child_minima = np.minimum.reduceat(table[1, level], first_children)
            table[1, nodes] = np.minimum(table[1, nodes], child_minima)
        states = np.arange(node_count, dtype=np.int32) * self.width
        entry_states = np.where(children.any(axis=1), states, ~states)  # a leaf is final
        on_letter = np.where(children > 0, entry_states[children], ~states[:, None])
        on_unknown = ~(states + node_count * self.width)
        self.transitions = np.column_stack([on_letter, on_unknown, ~states]).ravel()
        self.values = table.ravel()

    def _descend(
        self, codes: np.ndarray, positions: np.ndarray, states: np.ndarray, lags: range
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Yield each lag, the positions whose descent reads that far back, and their new states."""
        for lag in lags:
            if not len(positions):
                return
            states = self.transitions.take(states + codes.take(positions - lag))
            yield lag, positions, states
            active = np.flatnonzero(states >= 0)
            positions = positions.take(active)
            states = states.take(active)

    def _get_values(self, states: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return self.values.take(np.maximum(states, ~states) + codes)

    @cached_property
    def _lookup_table(self) -> np.ndarray:
        """The state after each past of k codes, as [code at lag 1, ..., code at lag k].

        One look-up then replaces the first k levels of a descent. `MAX_LOOKUP_SIZE` limits k.
        """
        states = np.zeros((), np.int32)
        while states.size * self.width <= MAX_LOOKUP_SIZE and states.ndim <= self.depth:
            next_states = self.transitions.reshape(-1, self.width)[states.clip(0) // self.width]
            states = np.where(states[..., None] < 0, states[..., None], next_states)
        return states

    def scan_positions(self, codes: np.ndarray) -> np.ndarray:
        """Return the value at each position as [position], with 0 at the separators.

        With smoothed log-probabilities, these are the terms of `reference.proteins.compute_score`.
        """
        lookup_depth = self._lookup_table.ndim
        padded = np.concatenate([np.full(lookup_depth, self.width - 1), codes], dtype=np.int32)
        pasts = np.zeros(len(codes), np.int32)  # the last `lookup_depth` codes, in base `width`
        for lag in range(1, lookup_depth + 1):
            pasts *= self.width
            pasts += padded[lookup_depth - lag : -lag]
        states = self._lookup_table.take(pasts)
        active = np.flatnonzero(states >= 0)
        lags = range(lookup_depth + 1, self.depth + 1)
        for _, positions, new_states in self._descend(codes, active, states.take(active), lags):
            states[positions] = new_states
        return self._get_values(states, codes)

    def scan_windows(self, codes: np.ndarray, lengths: np.ndarray, window: int) -> np.ndarray:
        """Return [position]: the mean over the window that starts there, or −∞ if none does.

        A window has no past. Reading lag k changes the value at t, but only in the windows that
        hold both t − k and t. So the change is added when t enters the sliding window, and removed
        when t − k leaves it. `entering` and `leaving` [position] total these changes, so the sum of
        a window is a difference of their cumulative sums.

        A sequence's maximum equals `reference.proteins.compute_window_score`.
        """
        entering = self.values.take(codes)  # the root's values
        leaving = entering.copy()
        known = np.flatnonzero(codes < self.width - 2)
        roots = np.zeros(len(known), np.int32)
        lags = range(1, min(self.depth + 1, window))
        for lag, positions, states in self._descend(codes, known, roots, lags):
            values = self._get_values(states, codes.take(positions))
            leaving[positions - lag] += values - entering.take(positions)
            entering[positions] = values
        sizes = np.repeat(np.minimum(lengths, window), lengths + 1)
        stops = np.arange(len(codes)) + sizes
        sequence_stops = np.repeat((lengths + 1).cumsum(), lengths + 1)
        is_start = (stops <= sequence_stops) & (codes != self.width - 1)
        sums = entering.cumsum().take(stops - 1, mode="clip") - leaving.cumsum() + leaving
        return np.where(is_start, sums / sizes, -np.inf)


def shrink_distributions(
    counts: np.ndarray, parents: np.ndarray, levels: list[slice], shrinkage: float
) -> np.ndarray:
    """Return q of `reference.proteins.compute_log_odds` as [node, letter], level by level."""
    pseudocounts = shrinkage * (counts > 0).sum(axis=1, keepdims=True)
    distributions = counts / counts.sum(axis=1, keepdims=True)
    for level in levels[1:]:
        weights = counts[level] + pseudocounts[level] * distributions[parents[level]]
        distributions[level] = weights / weights.sum(axis=1, keepdims=True)
    return distributions


def find_repeats(codes: np.ndarray, lengths: np.ndarray, width: int, word: int) -> np.ndarray:
    """Return the positions that complete a word of `word` codes seen earlier in their sequence.

    This is `is_repeat` of `reference.proteins.compute_segment_score`. Each position gets an integer
    key: its sequence's number, then its word in base `width`, then the position in the low bits.
    One sort makes equal words adjacent and in order of occurrence, faster than a stable argsort.
    """
    padded = np.concatenate([np.full(word, width - 1, np.uint8), codes])
    keys = np.repeat(np.arange(len(lengths), dtype=np.int64), lengths + 1)
    for lag in range(word):
        keys *= width
        keys += padded[word - lag : len(padded) - lag]
    position_bits = len(codes).bit_length()
    sorted_keys = np.sort(keys << position_bits | np.arange(len(codes)))
    words = sorted_keys >> position_bits
    return (sorted_keys[1:][words[1:] == words[:-1]] & ((1 << position_bits) - 1)).astype(np.intp)


def sum_best_segments(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return [sequence]: the largest sum of consecutive `values` [position], which it overwrites.

    The best segment that ends at t is the cumulative sum at t minus its minimum up to t, which
    equals `reference.proteins.compute_running_sums`. Each separator is set below minus the sum of
    the preceding sequence's positive values, so that no best segment crosses it.
    """
    values[starts[1:]] = -np.add.reduceat(np.maximum(values, 0), starts)[:-1] - 1
    totals = values.cumsum()
    return np.maximum.reduceat(totals - np.minimum.accumulate(totals), starts)
