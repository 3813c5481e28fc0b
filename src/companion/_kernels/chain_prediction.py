"""Sequential prediction by a mixture of trees. Equals `reference.prediction.predict_symbol`.

The reference visits one position at a time, and updates the counts after it. Here all positions
are processed together, one word length at a time. The positions that share a word form a *group*,
contiguous and in time order, so the updates before each position are a cumulative sum.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from companion._kernels.chain_trees import NodeTable


class _Level(NamedTuple):
    """The positions whose past is followed to one word length. All arrays have shape [entry]."""

    times: np.ndarray
    nodes: np.ndarray  # The node of the word, or -1 if it is not in the table.
    is_first: np.ndarray  # Whether the entry starts a group.
    is_last_level: np.ndarray  # Whether no longer word predicts this position.


@dataclass(frozen=True, eq=False)
class TreeMixture:
    """A distribution over trees of at most `depth` levels, with the counts `table` at its nodes.

    `leaf_log_odds` [node] is the log odds that a node in the tree is a leaf; a single tree has ±∞.
    Words outside `table` have `prior_log_odds`. If that is None, they are in no tree, and their
    parent predicts in their place.
    """

    table: NodeTable
    depth: int
    leaf_log_odds: np.ndarray
    prior_log_odds: float | None

    def predict(
        self,
        codes: np.ndarray,
        past_lengths: np.ndarray,
        sequence_ids: np.ndarray,
        is_update: np.ndarray,
        has_all_symbols: bool,
    ) -> np.ndarray:
        """Return the probabilities [position, symbol], or [position, 1] for `codes` alone.

        The first four arguments have shape [position]. A position marked in `is_update` is added
        to the counts that predict the later positions with the same value in `sequence_ids`.
        """
        size = self.table.alphabet_size
        probabilities = np.zeros((len(codes), size if has_all_symbols else 1))
        levels = self._descend(codes, np.minimum(past_lengths, self.depth), sequence_ids)
        for times, nodes, is_first, is_last_level in reversed(levels):
            symbols = codes[times]
            updates = is_update[times]
            if has_all_symbols:
                is_observed = symbols[:, None] == np.arange(size)
                counts = self._get_counts(nodes[is_first, None], np.arange(size))
                counts = counts[is_first.cumsum() - 1]
                counts = counts + _sum_earlier(is_observed & updates[:, None], is_first)
            else:
                counts = self._get_counts(nodes, symbols)
                counts = (counts + _count_earlier_matches(symbols, updates, is_first))[:, None]
            totals = self.table.total[nodes] * (nodes >= 0) + _sum_earlier(updates, is_first)
            estimates = (counts + 1 / 2) / (totals[:, None] + size / 2)
            deeper = np.where(is_last_level[:, None], estimates, probabilities[times])
            # Bayes' rule: each update multiplies the odds by the ratio of the two predictions.
            observed = np.arange(len(times)), symbols if has_all_symbols else 0
            log_ratios = np.log(estimates[observed] / deeper[observed]) * updates
            log_odds = np.where(nodes < 0, self.prior_log_odds or 0, self.leaf_log_odds[nodes])
            weights = compute_logistic(log_odds + _sum_earlier(log_ratios, is_first))[:, None]
            probabilities[times] = weights * estimates + (1 - weights) * deeper
        return probabilities

    def _descend(
        self, codes: np.ndarray, past_lengths: np.ndarray, sequence_ids: np.ndarray
    ) -> list[_Level]:
        """Return the groups of each word length, root first.

        A stable sort by the next older symbol splits every group, and keeps the time order.
        """
        times = np.arange(len(codes), dtype=np.int32)
        nodes = np.zeros(len(codes), np.int32)
        is_first = _mark_changes(sequence_ids)
        levels: list[_Level] = []
        while len(times):
            lag = len(levels) + 1
            older = codes.take(times - lag, mode="clip")
            children = np.where(nodes < 0, -1, self.table.find_children(nodes, older))
            is_last_level = past_lengths[times] < lag
            if self.prior_log_odds is None:
                is_last_level |= (children < 0) | (self.leaf_log_odds[nodes] > 0)
            else:  # A word without counts or updates predicts uniformly, as do its descendants.
                is_last_level |= (nodes < 0) & is_first & np.append(is_first[1:], True)
            levels.append(_Level(times, nodes, is_first, is_last_level))
            entries = np.flatnonzero(~is_last_level)
            entries = entries[older[entries].argsort(kind="stable")]
            is_first = _mark_changes(is_first.cumsum()[entries]) | _mark_changes(older[entries])
            times = times[entries]
            nodes = children[entries].astype(np.int32)
        return levels

    @cached_property
    def _sorted_cells(self) -> tuple[np.ndarray, np.ndarray]:
        """The increasing keys of the table's pairs (node, symbol), and their counts; [cell]."""
        keys = self.table.cell_node * np.int64(self.table.alphabet_size) + self.table.cell_symbol
        order = keys.argsort()
        return keys[order], self.table.cell_count[order]

    def _get_counts(self, nodes: np.ndarray, symbols: np.ndarray) -> np.ndarray:
        """Return N(w, a) for `nodes` and `symbols`, which are broadcast; 0 for the node -1."""
        cell_keys, cell_counts = self._sorted_cells
        keys = nodes * np.int64(self.table.alphabet_size) + symbols
        cells = np.minimum(cell_keys.searchsorted(keys), len(cell_keys) - 1)
        return cell_counts[cells] * (cell_keys[cells] == keys)


def compute_logistic(log_odds: np.ndarray) -> np.ndarray:
    """Return the probabilities with these `log_odds`, without overflow."""
    return np.exp(-np.logaddexp(0, -log_odds))


def _mark_changes(values: np.ndarray) -> np.ndarray:
    """Return [entry]: whether each of `values` is the first, or differs from the previous one."""
    is_change = np.ones(len(values), bool)
    is_change[1:] = values[1:] != values[:-1]
    return is_change


def _sum_earlier(values: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """Return the sum of `values` [entry, ...] over the earlier entries of the same group."""
    sums = values.cumsum(axis=0) - values
    return sums - sums[is_first][is_first.cumsum() - 1]


def _count_earlier_matches(
    symbols: np.ndarray, is_update: np.ndarray, is_first: np.ndarray
) -> np.ndarray:
    """Return [entry]: the number of earlier updates in the same group with the same symbol."""
    order = symbols.argsort(kind="stable")
    is_first_match = _mark_changes(is_first.cumsum()[order]) | _mark_changes(symbols[order])
    counts = np.empty(len(order), np.intp)
    counts[order] = _sum_earlier(is_update[order], is_first_match)
    return counts
