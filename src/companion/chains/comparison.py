"""A permutation test of equal transition probabilities in two groups of sequences."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from companion._kernels.chain_comparison import compute_group_log_ratios, count_by_sequence
from companion._validation import (
    Seed,
    check_size_limit,
    make_rng,
    validate_integer,
    validate_number,
)
from companion.chains._figures import Figure, draw_permutation_test
from companion.chains.counts import as_counts
from companion.chains.criteria import fit_bic
from companion.chains.panels import needs_recount
from companion.chains.trees import Tree
from companion.results import Drawable, Table, Verbatim, format_cell
from companion.sequences import Sample, Word, as_sample, as_symbols, format_word, is_textual
from companion.studies import track_progress

MAX_CELLS = 20_000_000
BATCH_CELLS = 1 << 17


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Drawable):
    """The test of `first` against `second` on the contexts of `tree`, counted at `depth`.

    `counts` [sequence, context, symbol] lists the sequences of `first`, then those of `second`.
    `gains` [context] is the log-likelihood ratio of one distribution per group against one for
    both. `permuted` [permutation, context] is the same with the sequences' labels permuted.
    """

    first: Sample
    second: Sample
    tree: Tree
    depth: int
    counts: np.ndarray
    gains: np.ndarray
    permuted: np.ndarray
    _unit: ClassVar[str] = "sequences"  # What messages call the items of a group.

    @property
    def contexts(self) -> tuple[Word, ...]:
        """The contexts of `tree`, in the order of the context axis of every array."""
        return self.tree.contexts

    @property
    def gain(self) -> float:
        """The test statistic: the sum of `gains`."""
        return float(self.gains.sum())

    @property
    def p_value(self) -> float:
        """The p-value of `gain`, for the null hypothesis that the sequences are exchangeable."""
        return float(_compute_p_values(self.gain, self.permuted.sum(axis=1)))

    @property
    def p_values(self) -> np.ndarray:
        """The p-value [context] of each entry of `gains`."""
        return _compute_p_values(self.gains, self.permuted)

    @property
    def adjusted_p_values(self) -> np.ndarray:
        """`p_values` [context] after Holm's correction for testing every context."""
        p_values = self.p_values
        order = np.argsort(p_values)
        adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
        return np.minimum(adjusted, 1)[np.argsort(order)]

    def differing(self, level: float = 0.05) -> tuple[Word, ...]:
        """The contexts whose adjusted p-value is at most `level`."""
        rejected = self.adjusted_p_values <= validate_number("level", level, 0, 1, "()")
        return tuple(word for word, differs in zip(self.contexts, rejected) if differs)

    def table(self) -> Table:
        """One row per context: its count in both groups together, its gain and its p-values."""
        arrays = {"N(w)": self.counts.sum(axis=(0, 2)), "gain": self.gains.round(2)}
        arrays |= {"p-value": self.p_values, "adjusted": self.adjusted_p_values}
        columns = {name: array.tolist() for name, array in arrays.items()}
        return Table({"context": map(Verbatim, map(format_word, self.contexts)), **columns})

    def summary(self) -> str:
        """The statistic, its p-value and the contexts that differ, as text."""
        differing = ", ".join(map(format_word, self.differing())) or "none"
        sizes = [len(group) - group.gap_count for group in (self.first, self.second)]
        return (
            f"{sizes[0]:,} {self._unit} against {sizes[1]:,}: "
            f"gain {format_cell(self.gain)}, p-value {format_cell(self.p_value)} from "
            f"{len(self.permuted):,} permutations. Contexts that differ at level 0.05: {differing}."
        )

    def figure(self) -> Figure:
        """The permutation distribution of `gain`, with the observed value marked."""
        return draw_permutation_test(self.summary(), self.gain, self.permuted.sum(axis=1))

    def __repr__(self) -> str:
        return f"{self.summary()}\n{self.table()!r}"


def compare(
    first: object,
    second: object,
    depth: int | None = None,
    *,
    contexts: Iterable[Word] | None = None,
    permutations: int = 9999,
    alphabet: object = None,
    rng: Seed = None,
) -> Comparison:
    """Test whether two groups of sequences differ in what follows each context.

    The statistic is the log-likelihood ratio of fitting the groups separately. It is ranked among
    its values under `permutations` random permutations of whole sequences, so the test is valid
    however much the sequences of one group differ among themselves. The pieces of a sequence with
    gaps stay together. `alphabet` defaults to the symbols of both groups.

    By default the contexts are those of the BIC tree of both groups together, with `depth` as in
    `champions`. That choice never sees the two labels, and your own `contexts` must not depend on
    them either. They may be a tree or any part of one. The first `depth` symbols of a sequence
    serve only as a past; with `contexts`, and on a panel, `depth` defaults to the length of the
    longest context.

    >>> compare(["aab" * 9] * 5, ["abb" * 9] * 5, 1, alphabet="ab", rng=0).differing()
    ('a', 'b')
    """
    return compare_groups(Comparison, first, second, depth, contexts, permutations, alphabet, rng)


def compare_groups[T: Comparison](
    result_type: type[T],
    first: object,
    second: object,
    depth: int | None,
    contexts: Iterable[Word] | None,
    permutations: int,
    alphabet: object,
    rng: Seed,
) -> T:
    """Run the test of `compare`, and return it as a `result_type`."""
    permutations = validate_integer("permutations", permutations, 1, 10**6)
    rng = make_rng(rng)
    first = as_sample(first, alphabet, "first")
    second = as_sample(second, alphabet, "second")
    pooled = as_sample([*first, *second], alphabet)
    tree, depth = _resolve_tree(pooled, depth, contexts)
    for name, group in ("first", first), ("second", second):
        if (usable_count := len(np.unique(group.origins[group.lengths > depth]))) < 2:
            raise ValueError(
                f"{name} must be a list of at least two {result_type._unit} longer than "
                f"depth={depth}, since whole {result_type._unit} are permuted; got {usable_count}"
            )
    origins = np.append(first.origins, len(first.names) + second.origins)
    distinct_origins, owners = np.unique(origins, return_inverse=True)
    in_first = distinct_origins < len(first.names)
    shape = len(in_first), len(pooled.alphabet)
    cells = len(tree) * len(pooled.alphabet)
    check_size_limit("the table of counts", len(in_first) * cells, MAX_CELLS, "use fewer contexts")
    gain_cells = permutations * len(tree)
    check_size_limit("the table of gains", gain_cells, MAX_CELLS, "lower permutations")
    words = [tuple(map(pooled.alphabet.index, word)) for word in tree]
    times = np.flatnonzero(pooled.offsets() >= depth)
    counts = count_by_sequence(pooled.codes, np.repeat(owners, pooled.lengths), times, words, shape)
    weights = counts.astype(float)
    batch_size = max(BATCH_CELLS // max(cells, len(in_first)), 1)
    permuted = np.empty((permutations, len(tree)))
    for start in track_progress(range(0, permutations, batch_size), "Permutations"):
        batch = permuted[start : start + batch_size]
        labels = rng.permuted(np.tile(in_first, (len(batch), 1)), axis=1)
        batch[:] = compute_group_log_ratios(weights, labels)
    gains = compute_group_log_ratios(weights, in_first[None])[0]
    return result_type(first, second, tree, depth, counts, gains, permuted)


def _resolve_tree(
    pooled: Sample, depth: int | None, contexts: Iterable[Word] | None
) -> tuple[Tree, int]:
    """Return the tree of `contexts`, by default the BIC tree of `pooled`, and the depth."""
    if contexts is None:
        fit = fit_bic(as_counts(pooled, depth, None, power=0.6))
        return fit.tree, fit.tree.height if needs_recount(fit.counts) else fit.depth
    words = [as_symbols([list(word)], pooled.alphabet, "contexts") for word in Tree(contexts)]
    tree = Tree(map("".join, words) if is_textual(pooled.alphabet) else words)
    return tree, tree.height if depth is None else validate_integer("depth", depth, tree.height)


def _compute_p_values(observed: float | np.ndarray, permuted: np.ndarray) -> np.ndarray:
    """Return (1 + K) / (1 + B), where K of the B rows of `permuted` reach `observed` - 1e-6."""
    return (1 + (permuted >= observed - 1e-6).sum(axis=0)) / (1 + len(permuted))
