"""The champion trees (2.27): every tree that the penalised likelihood selects for some c."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from companion._kernels.chain_criteria import MAX_CELL_MEAN, RELATIVE_TOLERANCE, find_champion_path
from companion._kernels.chain_trees import NodeTable
from companion._validation import validate_choice, validate_number
from companion.chains._figures import Figure, draw_champions
from companion.chains.counts import Counts, as_counts, decode_words
from companion.chains.fits import Fit
from companion.results import Drawable, Table
from companion.sequences import Alphabet, Word

type Incidence = Callable[[Word, Hashable], bool]


@dataclass(frozen=True, eq=False, repr=False)
class Champion(Fit):
    """The maximiser of (2.26) for `c_min` ≤ c < `c_max`. It has `df` degrees of freedom."""

    c_min: float
    c_max: float
    df: int


@dataclass(frozen=True, eq=False, repr=False)
class Champions(Drawable, Sequence[Champion]):
    """The champions of `counts`, smallest first. The arrays have shape [champion]."""

    counts: Counts
    sizes: np.ndarray
    df: np.ndarray
    log_likelihoods: np.ndarray
    c_min: np.ndarray
    _nodes: NodeTable
    _first_champion: np.ndarray  # [node] The index of the first champion that splits it.

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def c_max(self) -> np.ndarray:
        """Each champion is selected for `c_min` ≤ c < `c_max`."""
        return np.append(np.inf, self.c_min[:-1])

    @overload
    def __getitem__(self, index: int) -> Champion: ...
    @overload
    def __getitem__(self, index: slice) -> list[Champion]: ...
    def __getitem__(self, index: int | slice) -> Champion | list[Champion]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        index = range(len(self))[index]
        interval = {"c_min": float(self.c_min[index]), "c_max": float(self.c_max[index])}
        fields = "Champion", interval, self.counts, self._nodes, self._first_champion <= index
        return Champion(*fields, interval["c_min"], interval["c_max"], int(self.df[index]))

    def at(self, c: float) -> Champion:
        """The champion for the constant `c` ≥ 0."""
        c = validate_number("c", c, 0)
        return self[int(np.argmax(self.c_min <= c * (1 + RELATIVE_TOLERANCE)))]

    def select(self, r: float | None = None, against: str = "successor") -> Champion:
        """The r_n rule: the smallest champion whose successor raises the log-likelihood by less
        than `r`, or the largest champion if there is none. With ``against="all"`` it is (2.30):
        no larger champion raises it by more than `r`.

        Noise alone adds 0.5 to 0.6 per degree of freedom. So `r` defaults to log² n plus the
        step's extra df, or with ``against="all"`` plus 0.6 times the largest df.
        """
        r = None if r is None else validate_number("r", r, 0)
        if validate_choice("against", against, ["successor", "all"]) == "successor":
            return self[int(np.argmin(np.append(self._test_steps(r), False)))]
        r = math.log(self.counts.n) ** 2 + MAX_CELL_MEAN * self.df[-1] if r is None else r
        return self[int(np.argmax(self.log_likelihoods.max() - self.log_likelihoods <= r))]

    def _test_steps(self, r: float | None = None) -> np.ndarray:
        """Return [champion − 1]: whether the successor's log-likelihood ratio is at least `r`."""
        default = math.log(self.counts.n) ** 2 + np.diff(self.df)
        return np.diff(self.log_likelihoods) >= (default if r is None else r)

    def table(self) -> Table:
        columns = {"leaves": self.sizes, "df": self.df, "c_min": self.c_min, "c_max": self.c_max}
        columns["log-likelihood"] = self.log_likelihoods
        columns["gain to next"] = np.append(np.diff(self.log_likelihoods), np.nan)
        return Table({name: column.tolist() for name, column in columns.items()})

    def figure(self) -> Figure:
        return draw_champions(self.sizes, self.log_likelihoods)

    def __repr__(self) -> str:
        return repr(self.table())


def champions(
    x: object,
    depth: int | None = None,
    *,
    incidence: Incidence | None = None,
    df: str = "parameters",
    alphabet: object = None,
) -> Champions:
    """All champion trees of `x`, each with the exact interval of c on which it is selected.

    `x` is a sequence, several, or their `count`. `depth` defaults to 0.6 log n / log |A|. A context
    has |A| − 1 degrees of freedom. If ``incidence(w, a)`` says which transitions are possible, it
    has their number less one, or with ``df="transitions"`` their number, as the textbook prints it.

    >>> [fit.contexts for fit in champions("001110100000", depth=3)][:2]
    [('',), ('00', '010', '110', '1')]
    """
    counts = as_counts(x, depth, alphabet, power=0.6)
    validate_choice("df", df, ["parameters", "transitions"])
    nodes = counts._counter.get_nodes(floor=0 if incidence is None else -1)
    node_df = _count_possible_symbols(nodes, counts.alphabet, incidence) - (df == "parameters")
    extra_df = nodes.compute_split_difference(nodes.copy_to_only_children(node_df))
    first_champion, penalties = find_champion_path(nodes, extra_df)

    def accumulate_splits(increments: np.ndarray) -> np.ndarray:
        """Return [champion]: the sum of `increments` [node] over the champion's inner nodes."""
        return np.cumsum(np.bincount(first_champion, increments, len(penalties))[: len(penalties)])

    sizes = 1 + accumulate_splits(nodes.child_count - 1).astype(int)
    total_df = (node_df[0] + accumulate_splits(extra_df)).astype(int)
    log_likelihoods = nodes.log_likelihood[0] + accumulate_splits(nodes.log_ratio)
    c_min = penalties / math.log(max(counts.n, 2))
    return Champions(counts, sizes, total_df, log_likelihoods, c_min, nodes, first_champion)


def _count_possible_symbols(
    nodes: NodeTable, alphabet: Alphabet, incidence: Incidence | None
) -> np.ndarray:
    """Return [node]: the number of symbols that `incidence` allows after each word."""
    if incidence is None:
        return np.full(len(nodes), len(alphabet))
    if not callable(incidence):
        raise TypeError(f"incidence must be a function of a word and a symbol; got {incidence!r}")
    words = decode_words(nodes, np.arange(len(nodes)), alphabet)
    is_possible = np.array([[bool(incidence(w, a)) for a in alphabet] for w in words.values()])
    for cell in np.flatnonzero(~is_possible[nodes.cell_node, nodes.cell_symbol]):
        transition = f"{alphabet[nodes.cell_symbol[cell]]!r} after {words[nodes.cell_node[cell]]!r}"
        raise ValueError(f"incidence forbids {transition}, which occurs in the sample")
    return is_possible.sum(axis=1)
