"""The posterior distribution over context trees, on a `NodeTable`.

Given the sample, the tree still grows as a branching process: each node that is reached splits
independently, with the probability 1 − `reference.prediction.compute_leaf_probability`.
Pe(w) is the Krichevsky–Trofimov probability of the counts N(w, ·), and W(w) the weighted
probability (`reference.chains.compute_kt_probability` and `compute_weighted_probability`).
"""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from companion._kernels.chain_criteria import maximise_subtrees, weight_subtrees
from companion._kernels.chain_prediction import TreeMixture, compute_logistic
from companion._kernels.chain_trees import NodeTable
from companion._numerics import concatenate_ranges

type Subtree = tuple[np.ndarray, np.ndarray]  # Increasing node indices, and whether each is inner.


@dataclass(frozen=True, eq=False)
class TreePosterior:
    """`log_ratios` [node] is log(Π Pe(child) / Pe(w)). `log_split` and `log_stop` are prior
    values, the same at every node: log(1 − β) to be split, and log β to be a leaf."""

    table: NodeTable
    depth: int
    log_ratios: np.ndarray
    log_split: float

    @property
    def log_stop(self) -> float:
        """log β, the log prior probability that a node is a leaf."""
        return math.log1p(-math.exp(self.log_split))

    @cached_property
    def log_mixtures(self) -> np.ndarray:
        """[node] log W(w) − log Pe(w)."""
        return weight_subtrees(self.table, self.log_ratios, self.log_split)

    @cached_property
    def mixture(self) -> TreeMixture:
        """The predictor that averages over all trees."""
        prior_log_odds = self.log_stop - self.log_split
        child_sums = self.table.compute_split_difference(self.log_mixtures) + self.log_mixtures
        log_odds = prior_log_odds - self.log_ratios - child_sums
        return TreeMixture(self.table, self.depth, log_odds, prior_log_odds)

    @cached_property
    def split_probabilities(self) -> np.ndarray:
        """[node] The probability that the node is split, given that it is in the tree."""
        return compute_logistic(-self.mixture.leaf_log_odds) * (self.table.child_count > 0)

    @cached_property
    def inner_probabilities(self) -> np.ndarray:
        """[node] The probability that the node is in the tree and is split."""
        probabilities = self.split_probabilities.copy()
        for level in self.table.levels[1:]:
            probabilities[level] *= probabilities[self.table.parent[level]]
        return probabilities

    @cached_property
    def _differences(self) -> np.ndarray:
        """[node] The log posterior of the best subtree that splits w, minus that of the leaf w."""
        # A node of length `depth` is a leaf with prior probability 1.
        lengths = self.table.word_length
        leaf_priors = self.log_stop * (lengths < self.depth)
        child_priors = self.table.alphabet_size * self.log_stop * (lengths + 1 < self.depth)
        split_scores = self.log_ratios + self.log_split + child_priors - leaf_priors
        return maximise_subtrees(self.table, split_scores)

    @cached_property
    def is_best_split(self) -> np.ndarray:
        """[node] Whether the most probable subtree at the node splits it."""
        return (self._differences > self.table.tolerance) & (self.table.child_count > 0)

    @property
    def max_log_probability(self) -> float:
        """The log posterior of the most probable tree."""
        log_joint = self.log_stop * (self.depth > 0) + max(self._differences[0], 0)
        return float(min(log_joint - self.log_mixtures[0], 0))

    def draw_tree(self, rng: np.random.Generator) -> Subtree:
        """Draw a tree from the posterior."""
        return self._grow(lambda nodes: rng.random(len(nodes)) < self.split_probabilities[nodes])

    def iterate_top_trees(self, count: int) -> Iterator[tuple[Subtree, float]]:
        """Yield the `count` most probable trees in order, each with its log posterior.

        Every tree is the best one with the decision reversed at some nodes, and each reversal
        lowers the log posterior by that node's |difference|. A best-first search adds reversals
        in increasing node order, so it reaches each tree once.
        """
        queue: list[tuple[float, list[int]]] = [(0.0, [])]
        for _ in range(count):
            if not queue:
                return
            cost, reversals = heapq.heappop(queue)
            is_split = self.is_best_split.copy()
            is_split[reversals] ^= True
            nodes, is_inner = self._grow(is_split.take)
            yield (nodes, is_inner), self.max_log_probability - cost
            nodes = nodes[
                (nodes > max(reversals, default=-1)) & (self.table.child_count[nodes] > 0)
            ]
            costs = cost + np.abs(self._differences[nodes])
            for index in costs.argsort()[:count].tolist():
                heapq.heappush(queue, (float(costs[index]), [*reversals, int(nodes[index])]))

    @cached_property
    def _first_children(self) -> np.ndarray:
        """[node] The index of the first child; siblings are consecutive."""
        return self.table.child_count.cumsum() - self.table.child_count + 1

    def _grow(self, decide_splits: Callable[[np.ndarray], np.ndarray]) -> Subtree:
        """Grow a tree from the root, calling `decide_splits` on the nodes of each level."""
        levels = [np.zeros(1, np.intp)]
        decisions = [decide_splits(levels[0])]
        while len(inner := levels[-1][decisions[-1]]):
            child_counts = self.table.child_count[inner]
            levels.append(concatenate_ranges(self._first_children[inner], child_counts))
            decisions.append(decide_splits(levels[-1]))
        return np.concatenate(levels), np.concatenate(decisions)
