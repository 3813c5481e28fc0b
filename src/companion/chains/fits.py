"""The results that chapter 2's estimators return."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from companion._kernels.chain_prediction import TreeMixture
from companion._kernels.chain_trees import NodeTable
from companion._validation import Seed, check_size_limit, format_value
from companion.chains import panels
from companion.chains._figures import Figure, Graph, draw_tree
from companion.chains.counts import Counts, decode_words, gather_words
from companion.chains.models import VLMC
from companion.chains.prediction import predict_sample
from companion.chains.trees import Tree
from companion.results import Drawable, Table, format_count, format_method
from companion.sequences import Alphabet, Symbols, Word, format_word


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Drawable):
    """A tree selected from `counts` by the criterion `method` with the tuning `settings`."""

    method: str
    settings: Mapping[str, float]
    counts: Counts
    _nodes: NodeTable
    _is_inner: np.ndarray  # [node] Whether it is an inner node of the selected tree.
    _pseudocount: ClassVar[float] = 0  # Added to each N(w, a) in `model`.

    @property
    def alphabet(self) -> Alphabet:
        return self.counts.alphabet

    @property
    def depth(self) -> int:
        return self.counts.depth

    @cached_property
    def _estimation_tree(self) -> tuple[NodeTable, np.ndarray]:
        """The counts that give the estimates, and the selected inner nodes among them."""
        if not panels.needs_recount(self.counts):
            return self._nodes, self._is_inner
        return panels.recount(self.counts.sample, self._height, self._nodes, self._is_inner)

    @cached_property
    def _height(self) -> int:
        return int(self._nodes.word_length[self._is_inner].max(initial=-1)) + 1

    @cached_property
    def _word_counts(self) -> dict[Word, np.ndarray]:
        nodes, is_inner = self._estimation_tree
        return dict(zip(*gather_words(nodes, _list_members(nodes, is_inner), self.alphabet)))

    @property
    def size(self) -> int:
        """|τ|, the number of contexts."""
        return len(_list_leaves(*self._estimation_tree))

    @cached_property
    def tree(self) -> Tree:
        nodes, is_inner = self._estimation_tree
        words = decode_words(nodes, _list_members(nodes, is_inner), self.alphabet)
        return Tree([word for node, word in words.items() if not is_inner[node]])

    @property
    def contexts(self) -> tuple[Word, ...]:
        """Strings when every symbol is one character, otherwise tuples; oldest symbol first."""
        return self.tree.contexts

    @property
    def log_likelihood(self) -> float:
        """The logarithm of (2.7), on the transitions that selected the tree."""
        return float(self._nodes.log_likelihood[_list_leaves(self._nodes, self._is_inner)].sum())

    @property
    def depth_binds(self) -> bool:
        """Whether a context has length `depth`, so that a larger depth may give a larger tree."""
        return self._height == self.depth

    @cached_property
    def model(self) -> VLMC:
        """The fitted chain. At an unobserved past it uses the longest observed suffix.

        For a panel (10 or more sequences of mean length below 1,000) it keeps their initial law.
        """
        rows = {word: row + self._pseudocount for word, row in self._word_counts.items()}
        transitions = {word: row / row.sum() for word, row in rows.items()}
        fallback = {word: transitions.pop(word) for word in self.tree.inner_nodes}
        length = self._height if panels.needs_recount(self.counts) else self.depth
        initial = panels.estimate_initial_laws(self.counts.sample, max(length, 1))
        return VLMC(transitions, self.alphabet, fallback, initial)

    @cached_property
    def _mixture(self) -> TreeMixture:
        """The distribution over trees that predicts: here, all its mass is on `tree`."""
        nodes, is_inner = self._estimation_tree
        return TreeMixture(nodes, self._height, np.where(is_inner, -np.inf, np.inf), None)

    @cached_property
    def _initial_counts(self) -> np.ndarray:
        """[symbol] The counts of a panel's first symbols; zero for any other sample."""
        sample = self.counts.sample
        starts = sample.starts[panels.select_initial_pieces(sample)]
        return np.bincount(sample.codes[starts], minlength=len(self.alphabet))

    def predict_probabilities(self, test: object, *, adaptive: bool = True) -> np.ndarray:
        """The law of each symbol of `test` given those before it, as an array [position, symbol].

        `test` is one sequence or several, whose rows follow one another; a missing value has no
        row. Columns follow `alphabet`. Every count gets 1/2 added, so no probability is 0. Where
        the past is too short to determine a context, the counts of that shorter past predict.

        If `adaptive`, the counts also include the earlier transitions of the same test sequence,
        as Bayes' rule requires. The fit itself never changes.

        >>> from companion.chains import fit_bic
        >>> fit_bic("0101010101", depth=1).predict_probabilities("10").round(2)
        array([[0.45, 0.55],
               [0.9 , 0.1 ]])
        """
        fields = self._mixture, self.alphabet, self._initial_counts
        return predict_sample(*fields, test, adaptive, has_all_symbols=True)

    def compute_log_loss(self, test: object, *, adaptive: bool = True) -> float:
        """The mean of −log `predict_probabilities` over the symbols of `test`, in nats per symbol.

        It is always finite. A symbol outside `alphabet` gives a warning, and costs as much as a
        symbol with count 0 at the root; the past restarts after it.
        """
        fields = self._mixture, self.alphabet, self._initial_counts
        probabilities = predict_sample(*fields, test, adaptive, has_all_symbols=False)
        if not probabilities.size:
            raise ValueError("test must hold at least one symbol; got none")
        return abs(float(np.log(probabilities).mean()))

    def simulate(self, n: int, *, past: object = None, rng: Seed = None) -> Symbols:
        """`n` symbols from `model`, after `past` or from the start that `model` defines."""
        return self.model.simulate(n, past=past, rng=rng)

    def table(self) -> Table:
        """One row for each context, with N(w) and the estimates p̂(a|w)."""
        columns = dict(self.model.table().columns)
        totals = [int(self._word_counts[word].sum()) for word in self.contexts]
        return Table({"context": columns.pop("context"), "N(w)": totals, **columns})

    def to_networkx(self) -> Graph:
        """The networkx `DiGraph` of `model`, where each node also has its `count` N(w)."""
        graph = self.model.to_networkx()
        for word, row in self._word_counts.items():
            graph.nodes[word]["count"] = int(row.sum())
        return graph

    def summary(self) -> str:
        text = f"{format_method(self.method, self.settings)}: {format_count(self.size, 'context')}"
        text += f", log-likelihood {self.log_likelihood:,.1f}."
        text += f" The tree reaches the depth limit, {self.depth}." * self.depth_binds
        return " ".join([text, *self._describe_sample()])

    def _describe_sample(self) -> Iterator[str]:
        """Yield sentences on the gaps of the sample, and on what was used of a panel."""
        sample = self.counts.sample
        if sample.gap_count:
            yield f"The sample has {format_count(sample.gap_count, 'gap')}, which no count crosses."
        sequence_count = int(self._initial_counts.sum())
        if sequence_count or panels.needs_recount(self.counts):
            nodes, is_inner = self._estimation_tree
            used_count = nodes.total[_list_leaves(nodes, is_inner)].sum()
            yield (
                f"Of {sample.size:,} symbols, {self._nodes.total[0]:,} selected the tree and "
                f"{used_count:,} estimate its transition probabilities."
            )
        if sequence_count:
            yield f"The model keeps the initial law of the {sequence_count:,} sequences."
            if symbols := panels.find_absorbing_symbols(sample):
                yield (
                    f"No sequence leaves {format_value(list(symbols))}: the entropy rate describes "
                    "the time after absorption, and compute_log_loss the observed period."
                )

    def figure(self) -> Figure:
        return draw_tree(self.to_networkx(), self.summary())

    def __repr__(self) -> str:
        ellipsis = " …" if self.size > 40 else ""
        return f"{self.summary()}\n{', '.join(map(format_word, self.contexts[:40]))}{ellipsis}"


def _list_members(nodes: NodeTable, is_inner: np.ndarray) -> np.ndarray:
    """Return the indices of a tree's nodes: the root, and the children of inner nodes."""
    return np.append(0, 1 + np.flatnonzero(is_inner[nodes.parent[1:]]))


def _list_leaves(nodes: NodeTable, is_inner: np.ndarray) -> np.ndarray:
    members = _list_members(nodes, is_inner)
    return members[~is_inner[members]]


@dataclass(frozen=True)
class Step:
    """The decision at one node of the bottom-up pass.

    `counts` is N(w, ·), `children` the number of observed children and `delta` Δ(w) of (2.12).
    `split` is the indicator (2.13) or (2.20). For the algorithm Context `evidence` is the test
    statistic Δ(w) and `bar` the threshold, and a split child forces a split as well. For penalised
    likelihood they are the logarithms of the two terms of (2.19): the children's product, and the
    value of w as a leaf. The larger is log V(w).
    """

    word: Word
    counts: tuple[int, ...]
    children: int
    delta: float
    evidence: float
    bar: float
    split: bool


class Decisions(NamedTuple):
    """The last three fields of `Step`, as arrays [node]."""

    statistic: np.ndarray
    threshold: np.ndarray
    is_split: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class PrunedFit(Fit):
    """A fit whose pruning can be followed node by node."""

    _rule: Callable[[NodeTable], Decisions]

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """A `Step` for every observed word, deepest first. A leaf's `evidence` is −∞ or 0."""
        nodes = self.counts._counter.get_nodes()
        size = len(nodes) * len(self.alphabet)
        check_size_limit("the table of steps", size, 2_000_000, "lower the depth")
        words, rows = gather_words(nodes, np.arange(len(nodes)), self.alphabet)
        columns = [array.tolist() for array in (nodes.child_count, nodes.delta, *self._rule(nodes))]
        steps = map(Step, words, map(tuple, rows.tolist()), *columns)
        return tuple(sorted(steps, key=lambda step: -len(step.word)))
