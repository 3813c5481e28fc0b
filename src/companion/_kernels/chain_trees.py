"""The tree of observed words as flat arrays, and the recursions on it.

A reference function visits one word at a time. Here nodes are numbered level by level, so a level
is a slice, and a recursion over the tree takes one array operation per level.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

CHUNK_SIZE = 1 << 15  # Positions per chunk, so that the temporary arrays stay in the CPU cache.


def find_deepest_nodes(
    find_children: Callable[[np.ndarray, np.ndarray], np.ndarray],
    root: int,
    codes: np.ndarray,
    times: np.ndarray,
    past_lengths: np.ndarray,
) -> np.ndarray:
    """Return, for each i, the deepest node that is a suffix of the past of ``codes[times[i]]``.

    `times`, `past_lengths` and the result have shape [position]. ``find_children(nodes, symbols)``
    gives -1 where there is no such child. All positions descend together, one lag per iteration.
    Equals `reference.chains.find_context` on the set of all nodes.
    """
    nodes = np.full(len(times), root)
    for start in range(0, len(times), CHUNK_SIZE):
        active = start + np.flatnonzero(past_lengths[start : start + CHUNK_SIZE])
        lag = 1
        while len(active):
            children = find_children(nodes.take(active), codes.take(times.take(active) - lag))
            found = np.flatnonzero(children >= 0)
            active = active.take(found)
            nodes[active] = children.take(found)
            active = active[past_lengths.take(active) > lag]
            lag += 1
    return nodes


@dataclass(frozen=True, eq=False)
class NodeTable:
    """The result of `reference.chains.count_transitions` as arrays. Node 0 is the root.

    The words of length k are the nodes from ``level_starts[k]`` to ``level_starts[k + 1]``.
    `parent`, `symbol`, `total` and `log_likelihood` have shape [node]: node i is ``symbol[i]``
    followed by the word of ``parent[i]``, with N(w) = ``total[i]`` and the logarithm of its factor
    in (2.7). The non-zero N(w, a) are a sparse matrix in coordinate form, with shape [cell]:
    w is `cell_node`, a is `cell_symbol` and N(w, a) is `cell_count`.
    """

    alphabet_size: int
    level_starts: list[int]
    parent: np.ndarray
    symbol: np.ndarray
    total: np.ndarray
    log_likelihood: np.ndarray
    cell_node: np.ndarray
    cell_symbol: np.ndarray
    cell_count: np.ndarray

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes of each word length, root first."""
        return [slice(*bounds) for bounds in itertools.pairwise(self.level_starts)]

    @cached_property
    def word_length(self) -> np.ndarray:
        """[node] The length of the word."""
        return np.repeat(np.arange(len(self.levels)), np.diff(self.level_starts))

    @cached_property
    def child_count(self) -> np.ndarray:
        """[node] The number of children."""
        return np.bincount(self.parent[1:], minlength=len(self))

    @cached_property
    def tolerance(self) -> np.ndarray:
        """[node] A bound on rounding error: a smaller difference of log-likelihoods is a tie."""
        return 1e-11 + 2e-13 * self.total

    @cached_property
    def delta(self) -> np.ndarray:
        """[node] Δ(w) of (2.12), as the children's log-likelihood minus the node's own.

        Equals `reference.chains.compute_delta`.
        """
        delta = self.compute_split_difference(self.log_likelihood)
        delta[delta < self.tolerance] = 0
        return delta

    @cached_property
    def log_ratio(self) -> np.ndarray:
        """[node] The log-likelihood ratio of a split, as the penalised criteria use it.

        It is `delta`, except under own-length counts. There an only child can have fewer
        observations than its parent, and the difference goes to the next node that branches.
        """
        if not ((self.child_count == 1) & (self.delta > 0)).any():
            return self.delta
        return self.compute_split_difference(self.copy_to_only_children(self.log_likelihood))

    def compute_split_difference(self, values: np.ndarray) -> np.ndarray:
        """Return [node]: the sum of `values` over the children minus the node's; 0 at a leaf."""
        child_sums = np.bincount(self.parent[1:], values[1:], len(self))
        return (child_sums - values) * (self.child_count > 0)

    def copy_to_only_children(self, values: np.ndarray) -> np.ndarray:
        """Return `values` [node], with each only child's value replaced by its parent's.

        The two then tie as leaves, so an only child is never selected as a context.
        """
        values = values.copy()
        is_only_child = self.child_count[self.parent] == 1
        for level in self.levels[1:]:
            np.copyto(values[level], values[self.parent[level]], where=is_only_child[level])
        return values

    def accumulate_upwards(
        self, terms: np.ndarray, transform: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Return [node]: ``value(w) = terms(w) + Σ transform(value(child))``, deepest first.

        Every criterion is this recursion, with its own `terms` [node] and `transform`.
        """
        values = terms.astype(float)
        for level, above in itertools.pairwise(reversed(self.levels)):
            parents = self.parent[level] - above.start
            values[above] += np.bincount(parents, transform(values[level]), len(values[above]))
        return values

    def compute_path_minimum(self, values: np.ndarray) -> np.ndarray:
        """Return [node]: the minimum of `values` on the path from the root to each node.

        On split indicators it marks the inner nodes of `reference.chains.collect_contexts`.
        """
        values = values.copy()
        for level in self.levels[1:]:
            np.minimum(values[level], values[self.parent[level]], out=values[level])
        return values

    def gather_counts(self, nodes: np.ndarray) -> np.ndarray:
        """Return N(w, a) for the distinct indices `nodes`, as a dense array [node, symbol]."""
        rows = np.full(len(self), -1)
        rows[nodes] = np.arange(len(nodes))
        cells = np.flatnonzero(rows[self.cell_node] >= 0)
        counts = np.zeros((len(nodes), self.alphabet_size), dtype=np.int64)
        counts[rows[self.cell_node[cells]], self.cell_symbol[cells]] = self.cell_count[cells]
        return counts

    def find_cells(self, nodes: np.ndarray, symbols: np.ndarray) -> np.ndarray:
        """Return the cell of each pair of a node and a next symbol. Every pair must be observed."""
        keys = self._encode_pairs(self.cell_node, self.cell_symbol)
        order = np.argsort(keys)
        return order[np.searchsorted(keys[order], self._encode_pairs(nodes, symbols))]

    def find_children(self, nodes: np.ndarray, symbols: np.ndarray) -> np.ndarray:
        """Return the child of each node for each older symbol, or -1, by binary search."""
        keys = self._encode_pairs(nodes, symbols)
        indices = np.minimum(np.searchsorted(self._edge_keys, keys), len(self) - 1)
        return np.where(self._edge_keys[indices] == keys, indices, -1)

    def _encode_pairs(self, nodes: np.ndarray, symbols: np.ndarray) -> np.ndarray:
        return nodes * np.int64(self.alphabet_size) + symbols

    @cached_property
    def _edge_keys(self) -> np.ndarray:
        """[node] The key of (parent, symbol), which increases with the node; -1 for the root."""
        return np.append(-1, self._encode_pairs(self.parent[1:], self.symbol[1:]))
