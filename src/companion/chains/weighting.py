"""Context tree weighting: the posterior distribution over all trees."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from companion._kernels.chain_criteria import compute_kt_log_probabilities
from companion._kernels.chain_posterior import Subtree, TreePosterior
from companion._kernels.chain_prediction import TreeMixture
from companion._kernels.chain_trees import NodeTable
from companion._validation import (
    Seed,
    check_size_limit,
    make_rng,
    validate_integer,
    validate_number,
)
from companion.chains import panels
from companion.chains._figures import Figure, draw_split_probabilities
from companion.chains.counts import MAX_TABLE_SIZE, as_counts, decode_words, gather_words
from companion.chains.fits import Fit
from companion.chains.models import VLMC
from companion.chains.trees import Tree
from companion.sequences import Word, decode_word
from companion.studies import track_progress

MAX_DRAWS = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class WeightedFit(Fit):
    """The most probable tree, its log posterior, and the log probability of the sample averaged
    over all trees (`log_evidence`).

    `model` has that tree and the posterior mean (N(w, a) + 1/2) / (N(w) + |A|/2) of each law.
    `predict_probabilities` and `compute_log_loss` average over all trees.
    """

    log_evidence: float
    log_posterior: float
    _log_split: float  # log(1 − β), which `settings` loses to rounding on large alphabets.
    _pseudocount: ClassVar[float] = 0.5

    @property
    def posterior(self) -> float:
        """The posterior probability of the selected tree."""
        return math.exp(self.log_posterior)

    @cached_property
    def _tree_posterior(self) -> TreePosterior:
        """The posterior on the table of all observed words, those seen once included."""
        posterior, _ = _compute_posterior(
            self.counts._counter.get_nodes(), self.depth, self._log_split
        )
        if not panels.needs_recount(self.counts):
            return posterior
        table, log_ratios = panels.recount(
            self.counts.sample, self.depth, posterior.table, posterior.log_ratios
        )
        return replace(posterior, table=table, log_ratios=log_ratios)

    @property
    def _mixture(self) -> TreeMixture:
        return self._tree_posterior.mixture

    def _decode_tree(self, subtree: Subtree) -> Tree:
        nodes, is_inner = subtree
        words = decode_words(self._tree_posterior.table, nodes, self.alphabet)
        return Tree([words[leaf] for leaf in nodes[~is_inner].tolist()])

    def find_top_trees(self, count: int = 5) -> dict[Tree, float]:
        """The `count` most probable trees, in order, each with its posterior probability.

        As in `posterior`, that is the probability of the complete tree in which no unobserved word
        is split. Each `Tree` lists the observed leaves.
        """
        count = validate_integer("count", count, 1, 1000)
        top_trees = self._tree_posterior.iterate_top_trees(count)
        return {self._decode_tree(subtree): math.exp(value) for subtree, value in top_trees}

    def sample_trees(self, count: int, *, rng: Seed = None) -> list[Tree]:
        """`count` independent draws from the posterior. Each `Tree` lists the observed leaves."""
        rng = make_rng(rng)
        draws = track_progress(range(validate_integer("count", count, 0, MAX_DRAWS)), "Trees")
        return [self._decode_tree(self._tree_posterior.draw_tree(rng)) for _ in draws]

    def compute_split_probabilities(self, min_probability: float = 0.05) -> dict[Word, float]:
        """The posterior probability that w is an inner node, for each observed word w that is in
        the tree with probability `min_probability` or more."""
        min_probability = validate_number("min_probability", min_probability, 0, 1)
        table = self._tree_posterior.table
        probabilities = self._tree_posterior.inner_probabilities
        is_listed = probabilities[table.parent[1:]] >= min_probability
        nodes = np.flatnonzero(np.append(True, is_listed))
        words = decode_words(table, nodes, self.alphabet)
        return {word: float(probabilities[node]) for node, word in words.items()}

    def plot_split_probabilities(self, min_probability: float = 0.05) -> Figure:
        """Draw `compute_split_probabilities` on the tree of its words."""
        probabilities = self.compute_split_probabilities(min_probability)
        inner_nodes = {word[1:] for word in probabilities if len(word)}
        graph = Tree(probabilities.keys() - inner_nodes).to_networkx()
        return draw_split_probabilities(graph, probabilities)

    def sample_models(self, count: int, *, rng: Seed = None) -> Iterator[VLMC]:
        """`count` independent chains from the posterior: a complete tree, then its laws."""
        rng = make_rng(rng)
        draws = track_progress(range(validate_integer("count", count, 0, MAX_DRAWS)), "Chains")
        return (self._draw_model(rng) for _ in draws)

    def _draw_model(self, rng: np.random.Generator) -> VLMC:
        size = len(self.alphabet)
        nodes, is_inner = self._tree_posterior.draw_tree(rng)
        words, rows = gather_words(self._tree_posterior.table, nodes, self.alphabet)
        observed = dict(zip(words, zip(is_inner.tolist(), rows)))
        letters = [decode_word([code], self.alphabet) for code in range(size)]
        leaf_counts: dict[Word, np.ndarray] = {}
        pending = words[:1]
        while pending:
            word = pending.pop()
            is_split, row = observed.get(word, (None, np.zeros(size)))
            if is_split is None:  # An unobserved word follows the prior.
                is_split = len(word) < self.depth and rng.random() < math.exp(self._log_split)
            if is_split:
                pending += [letter + word for letter in letters]
                cell_count = (len(leaf_counts) + len(pending)) * size
                check_size_limit("a drawn chain's table", cell_count, MAX_TABLE_SIZE, "raise beta")
            else:
                leaf_counts[word] = row
        # Independent gamma variables, divided by their sum, are Dirichlet.
        weights = rng.standard_gamma(np.array(list(leaf_counts.values())) + self._pseudocount)
        laws = weights / weights.sum(axis=1, keepdims=True)
        return VLMC(dict(zip(leaf_counts, laws)), self.alphabet)

    def estimate_entropy_interval(
        self, confidence: float = 0.95, *, draws: int = 400, rng: Seed = None
    ) -> tuple[float, float]:
        """The equal-tailed posterior interval of the entropy rate, in nats per symbol, from
        `draws` chains of `sample_models`.

        On large alphabets with sparse counts the prior raises it. A warning is given if it lies
        above the sample's own code length.
        """
        tail = (1 - validate_number("confidence", confidence, 0, 1, "()")) / 2
        models = self.sample_models(validate_integer("draws", draws, 2, MAX_DRAWS), rng=rng)
        rates = [model.entropy_rate() for model in models]
        low, high = np.quantile(rates, [tail, 1 - tail], method="weibull").tolist()
        if low > (code_length := -self.log_evidence / self._nodes.total[0]) + 1e-9:
            warnings.warn(
                f"the interval starts at {low:.3g}, above the sample's code length of "
                f"{code_length:.3g} nats per symbol: the prior outweighs the counts of rare "
                "contexts. cross_validate(x).log_loss estimates an upper bound on the entropy rate",
                stacklevel=2,
            )
        return low, high

    def summary(self) -> str:
        return f"{super().summary()} Posterior probability {self.posterior:.3g}."


def _compute_posterior(
    nodes: NodeTable, depth: int, log_split: float
) -> tuple[TreePosterior, float]:
    """Return the posterior over trees, and the log evidence log W(λ)."""
    log_marginals = compute_kt_log_probabilities(nodes)
    posterior = TreePosterior(
        nodes, depth, nodes.compute_split_difference(log_marginals), log_split
    )
    return posterior, float(log_marginals[0] + posterior.log_mixtures[0])


def fit_ctw(
    x: object, depth: int | None = None, beta: float | None = None, *, alphabet: object = None
) -> WeightedFit:
    """Context tree weighting, and the tree of largest posterior probability.

    `x` is a sequence, several, or their `count`, which explains `depth` and `alphabet`. Under the
    prior, each node above `depth` is a leaf with probability `beta` ≥ 1/2, and each leaf's
    distribution is Dirichlet(1/2, ..., 1/2). By default `beta` is 1 − b^(1 − |A|), where
    b = max(2, |A|^(1/4)). The posterior is that of the complete tree; `contexts` lists those of its
    leaves that were observed.

    >>> round(fit_ctw("0110" * 20, depth=2).posterior, 3)
    1.0
    """
    counts = as_counts(x, depth, alphabet)
    if counts.convention != "common-depth":
        raise ValueError(f"x must be counted at a common depth; got {counts.convention!r} counts")
    # On uniform noise with n near |A|^(3/2), a split raises log Pe by up to about |A|/4 · log |A|.
    size = max(len(counts.alphabet), 2)
    log_split = (1 - size) * math.log(max(2, size**0.25))
    if beta is not None:
        log_split = math.log1p(-validate_number("beta", beta, 0.5, 1, "[)"))
    nodes = counts._counter.get_nodes(min_count=2)
    posterior, log_evidence = _compute_posterior(nodes, counts.depth, log_split)
    is_inner = nodes.compute_path_minimum(posterior.is_best_split)
    settings = {"beta": math.exp(posterior.log_stop)}
    fields = "Context tree weighting", settings, counts, nodes, is_inner
    return WeightedFit(*fields, log_evidence, posterior.max_log_probability, log_split)
