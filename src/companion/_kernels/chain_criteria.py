"""The criteria that select a context tree, each as a recursion on a `NodeTable`.

Arrays have shape [node] unless a docstring says otherwise.
"""

import math
from functools import cache, partial

import numpy as np

from companion._kernels.chain_trees import NodeTable

RELATIVE_TOLERANCE = 1e-9  # Penalties this close are tied.
# Under independence a cell of a contingency table adds 1/2 to the mean of Δ if its expected count
# is large, and at most 0.581, when that count is 1.34. This is a bound on both.
MAX_CELL_MEAN = 0.6


def compute_largest_terms(nodes: NodeTable) -> np.ndarray:
    """Return the largest term of each Δ(w). Equals `reference.chains.compute_largest_term`.

    A child's term is its log-likelihood under its own estimates minus that under its parent's.
    """
    parents = nodes.parent[nodes.cell_node]
    parent_counts = nodes.cell_count[nodes.find_cells(parents, nodes.cell_symbol)]
    cell_terms = nodes.cell_count * np.log(parent_counts / nodes.total[parents])
    terms = nodes.log_likelihood - np.bincount(nodes.cell_node, cell_terms)
    largest_terms = np.zeros(len(nodes))
    np.maximum.at(largest_terms, nodes.parent, terms)
    return largest_terms


def compute_null_means(nodes: NodeTable, indices: np.ndarray) -> np.ndarray:
    """Return [index]: `reference.chains.compute_null_mean` at the increasing node `indices`.

    Row i of `expected` [child, symbol] is child i's total times its parent's estimates.
    """
    counts = nodes.gather_counts(indices)
    totals = nodes.total[indices]
    children = 1 + np.flatnonzero(np.isin(nodes.parent[1:], indices))
    parents = indices.searchsorted(nodes.parent[children])
    expected = (counts / totals[:, None])[parents] * nodes.total[children, None]
    rows = _compute_cell_means(expected).sum(axis=1) - _compute_cell_means(nodes.total[children])
    columns = _compute_cell_means(counts).sum(axis=1) - _compute_cell_means(totals)
    return np.bincount(parents, rows, len(indices)) - columns


def _compute_cell_means(expected: np.ndarray) -> np.ndarray:
    """Return `reference.chains.compute_cell_mean` of each entry, by interpolation in log λ."""
    return np.interp(np.log(np.maximum(expected, 1e-300)), *_tabulate_cell_means())


@cache
def _tabulate_cell_means() -> tuple[np.ndarray, np.ndarray]:
    """Return a grid of log λ, and E[X log(X/λ)] for X ~ Poisson(λ), from its limits 0 to 1/2."""
    log_rates = np.linspace(-16, 6, 1000)
    values = np.arange(1, 700)[:, None]
    log_values = np.log(values)
    log_masses = values * log_rates - np.exp(log_rates) - log_values.cumsum(axis=0)
    means = (np.exp(log_masses) * values * (log_values - log_rates)).sum(axis=0)
    return np.r_[-17, log_rates, 8], np.r_[0, means, 0.5]


def maximise_subtrees(nodes: NodeTable, split_scores: np.ndarray) -> np.ndarray:
    """Return the best score with w split minus the score of w as a leaf, for each node w.

    `split_scores` is that difference when all the children are leaves. A child adds its own result
    if positive. This is the recursion of `reference.chains.maximise_subtree`, on differences.
    """
    return nodes.accumulate_upwards(split_scores, lambda values: np.maximum(values, 0))


def compute_kt_log_probabilities(nodes: NodeTable) -> np.ndarray:
    """Return the logarithm of `reference.chains.compute_kt_probability` for each node.

    Its numerators and its denominators multiply to rising factorials of 1/2 and of |A|/2.
    """
    numerators = np.bincount(nodes.cell_node, _compute_log_rising(0.5, nodes.cell_count))
    return numerators - _compute_log_rising(nodes.alphabet_size / 2, nodes.total)


def _compute_log_rising(start: float, counts: np.ndarray) -> np.ndarray:
    """Return log Γ(start + k) − log Γ(start) for each k in `counts`, once per distinct k."""
    distinct, indices = np.unique(counts, return_inverse=True)
    values = [math.lgamma(start + count) - math.lgamma(start) for count in distinct.tolist()]
    return np.array(values)[indices]


def weight_subtrees(nodes: NodeTable, log_ratios: np.ndarray, log_split: float) -> np.ndarray:
    """Return log W(w) − log P(w), with W from `reference.chains.compute_weighted_probability`.

    P is the Krichevsky–Trofimov probability, `log_ratios` is log(Π P(child) / P(w)), and
    `log_split` is log(1 − β). The result is 0 without children, so the table may omit the
    descendants of a word with N(w) = 1: all its subtrees give the same probability.
    """
    log_stop = math.log1p(-math.exp(log_split))
    mix_terms = lambda values: np.logaddexp(log_stop, log_split + values)
    return mix_terms(nodes.accumulate_upwards(log_ratios, mix_terms))


def find_champion_path(nodes: NodeTable, extra_df: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first champion that splits each node, and each champion's least penalty.

    The second array has shape [champion], smallest tree first, and is per degree of freedom.
    `extra_df` is what each split adds. A node is inner while the penalty is below the critical
    penalty of every node on its path from the root. Equals `reference.chains.find_champions`.
    """
    critical = nodes.compute_path_minimum(_compute_critical_penalties(nodes, extra_df))
    penalties = np.unique(np.append(critical, [0, np.inf]))[::-1]
    is_distinct = np.append(True, penalties[1:] < penalties[:-1] * (1 - RELATIVE_TOLERANCE))
    first_champion = (np.cumsum(is_distinct) - 1)[np.searchsorted(-penalties, -critical)]
    return first_champion, penalties[is_distinct][1:]


def _compute_critical_penalties(nodes: NodeTable, extra_df: np.ndarray) -> np.ndarray:
    """Return the penalty per degree of freedom below which each node is split, if it is reached.

    That is the largest quotient of log-likelihood ratio by extra df over the node's subtrees.
    Splits that enter the path at one penalty form a block. Level by level from the deepest, a node
    merges with the blocks below it whose penalty is at least its own, until its own stops rising
    (Dinkelbach's iteration). The other blocks pass to its parent.
    """
    critical = np.zeros(len(nodes))
    block_nodes = np.zeros(0, np.intp)
    block_ratios = block_df = block_penalties = np.zeros(0)
    for level in reversed(nodes.levels[:-1]):
        owners = nodes.parent[block_nodes] - level.start
        penalties = critical[level]
        while True:
            is_merged = block_penalties >= penalties[owners] * (1 - RELATIVE_TOLERANCE)
            sum_merged = partial(np.bincount, owners[is_merged], minlength=len(penalties))
            ratios = nodes.log_ratio[level] + sum_merged(block_ratios[is_merged])
            df = extra_df[level] + sum_merged(block_df[is_merged])
            quotients = np.where((ratios > 0) | (df < 0), np.inf, 0)  # The value if df ≤ 0.
            np.divide(ratios, df, out=quotients, where=df > 0)
            if not (quotients > penalties * (1 + RELATIVE_TOLERANCE / 10)).any():
                break
            np.maximum(penalties, quotients, out=penalties)
        new_blocks = np.flatnonzero(penalties)
        block_nodes = np.append(owners[~is_merged], new_blocks) + level.start
        block_ratios = np.append(block_ratios[~is_merged], ratios[new_blocks])
        block_df = np.append(block_df[~is_merged], df[new_blocks])
        block_penalties = np.append(block_penalties[~is_merged], penalties[new_blocks])
    return critical
