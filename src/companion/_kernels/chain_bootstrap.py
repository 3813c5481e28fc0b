"""The bootstrap of the Smallest Maximizer Criterion, for all champions at once."""

import numpy as np

from companion._kernels.chain_trees import NodeTable
from companion._numerics import xlogx


class BlockResampler:
    """Counts resamples without building them: a block drawn k times has weight k.

    `first_champion` [node] is the first champion that splits each node, `cells` [transition] each
    transition's cell at the deepest node of its past, and `starts` [block] each block's first
    transition.
    """

    def __init__(
        self, nodes: NodeTable, first_champion: np.ndarray, cells: np.ndarray, starts: np.ndarray
    ) -> None:
        self.nodes = nodes
        self.first_champion = first_champion
        self.cells = cells
        self.block_starts = starts
        self.block_lengths = np.diff(starts, append=len(cells))
        self.cell_parents = nodes.find_cells(nodes.parent[nodes.cell_node], nodes.cell_symbol)
        lengths = nodes.word_length[nodes.cell_node]
        self.cells_by_level = [np.flatnonzero(lengths == k) for k in range(lengths.max(), 0, -1)]

    def draw_log_ratios(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Draw a resample of `size` transitions, and return each successor's log-likelihood ratio.

        The shape is [champion − 1]. Divided by −size^0.9, the result equals
        `reference.chains.compute_bootstrap_deltas` on `draw_resample` with the same `rng`.
        """
        block_count = len(self.block_starts)
        blocks = np.zeros(0, np.int64)
        while (ends := np.cumsum(self.block_lengths[blocks])).max(initial=0) < size:
            blocks = np.append(blocks, rng.integers(block_count, size=block_count))
        last = np.searchsorted(ends, size)
        multiplicities = np.bincount(blocks[:last], minlength=block_count).astype(float)
        weights = np.repeat(multiplicities, self.block_lengths)
        start = self.block_starts[blocks[last]]  # The last block is truncated.
        weights[start : start + self.block_lengths[blocks[last]] - (ends[last] - size)] += 1
        counts = np.bincount(self.cells, weights, len(self.cell_parents))
        for cells in self.cells_by_level:  # Deepest level first.
            np.add.at(counts, self.cell_parents[cells], counts[cells])
        log_likelihoods = np.bincount(self.nodes.cell_node, xlogx(counts))
        log_likelihoods -= xlogx(np.bincount(self.nodes.cell_node, counts))
        node_ratios = self.nodes.compute_split_difference(log_likelihoods)
        # No champion splits a node in the last bin, and the first champion has no predecessor.
        return np.bincount(self.first_champion, node_ratios)[1:-1]


def compute_welch_p_values(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return [test]: `reference.chains.compute_welch_p_value` for arrays [resample, test].

    With t = √df·tan θ, Student's density is proportional to cos(θ)^(df − 1). Gauss–Legendre
    quadrature integrates it over at most 12/√df, beyond which it is negligible.
    """
    variances = np.array([first.var(axis=0, ddof=1), second.var(axis=0, ddof=1)]) / len(first)
    variances = np.maximum(variances, 1e-30)
    t = (second.mean(axis=0) - first.mean(axis=0)) / np.sqrt(variances.sum(axis=0))
    df = (len(first) - 1) * variances.sum(axis=0) ** 2 / (variances**2).sum(axis=0)
    points, weights = np.polynomial.legendre.leggauss(96)

    def integrate_tail(angle: np.ndarray) -> np.ndarray:
        width = np.minimum(np.pi / 2 - angle, 12 / np.sqrt(df))
        cosines = np.cos(angle[:, None] + width[:, None] * (points + 1) / 2)
        return width * (np.abs(cosines) ** (df[:, None] - 1) @ weights)

    tail = integrate_tail(np.arctan(np.abs(t) / np.sqrt(df))) / integrate_tail(np.zeros_like(t)) / 2
    return np.where(t > 0, tail, 1 - tail)
