"""The counts N(w, a) of (2.3) and the maximum likelihood estimates (2.6)."""

import math
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from companion import sequences
from companion._kernels.chain_counting import HistogramCounter, SortingCounter, Windows
from companion._kernels.chain_trees import NodeTable
from companion._numerics import compute_max_log_likelihood, concatenate_ranges
from companion._validation import (
    check_size_limit,
    validate_choice,
    validate_integer,
    validate_number,
)
from companion.chains.trees import Tree
from companion.results import Table, Verbatim
from companion.sequences import Alphabet, Sample, Word, format_word

MAX_DEPTH = 1000
MAX_TABLE_SIZE = 20_000_000
MAX_NODES = 8_000_000
MAX_WINDOW_BYTES = 400_000_000
LARGE_SAMPLE_SIZE = 10_000_000
LARGE_SAMPLE_BINS = 1 << 22
MIN_PANEL_SEQUENCES = 10
MAX_PANEL_MEAN_LENGTH = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """N(w, a) for every word w up to `depth`; made by `count`. ``counts[w]`` is N(w, ·)."""

    sample: Sample
    depth: int
    convention: str
    _counter: HistogramCounter | SortingCounter
    _is_default_depth: bool = False  # Whether the caller omitted `depth`.

    @property
    def alphabet(self) -> Alphabet:
        return self.sample.alphabet

    @property
    def n(self) -> int:
        """The sample size, which for several sequences is their total length."""
        return self.sample.size

    def nodes(self, floor: float = -1.0, min_count: int = 1) -> NodeTable:
        """A copy of the table of observed words (2.11). The descendants of w may be omitted if
        N(w) < `min_count`, or if no split of w can raise the log-likelihood by over `floor`."""
        return deepcopy(self._counter.get_nodes(floor, min_count))

    def __getitem__(self, word: Word) -> np.ndarray:
        codes = sequences.as_symbols(word, self.alphabet, "word").codes
        if len(codes) > self.depth:
            raise ValueError(f"word must have at most depth={self.depth} symbols; got {word!r}")
        return self._counter.get_counts(codes[::-1].tolist())

    def estimate(self, word: Word) -> np.ndarray:
        """p̂(·|w) of (2.6) as an array [symbol]; uniform for an unobserved `word`."""
        row = self[word]
        return row / row.sum() if row.any() else np.full(len(row), 1 / len(row))

    def interval(self, word: Word, confidence: float = 0.95) -> np.ndarray:
        """Wilson's interval for each p(a|w), as an array [symbol, (low, high)].

        Its coverage tends to `confidence` if a context of the process is a suffix of `word`.
        """
        z = NormalDist().inv_cdf((1 + validate_number("confidence", confidence, 0, 1, "()")) / 2)
        row = self[word]
        half_width = z * np.sqrt(row * (1 - row / max(row.sum(), 1)) + z**2 / 4)
        bounds = (row + z**2 / 2)[:, None] + half_width[:, None] * [-1, 1]
        return np.clip(bounds / (row.sum() + z**2), 0, 1)

    def log_likelihood(self, contexts: Iterable[Word]) -> float:
        """The logarithm of the maximum likelihood (2.7) of the tree with these `contexts`."""
        rows = np.array([self[word] for word in Tree(contexts)])
        return float(compute_max_log_likelihood(rows).sum())

    def table(self, words: Iterable[Word] | None = None) -> Table:
        """N(w) and N(w, a), with one row for each of `words`; by default every observed word."""
        if words is None:
            nodes = self._counter.get_nodes()
            words, rows = gather_words(nodes, np.arange(len(nodes)), self.alphabet)
        else:
            words = list(words)
            rows = np.array([self[word] for word in words]).reshape(-1, len(self.alphabet))
        columns = {f"N(w, {a})": column for a, column in zip(self.alphabet, rows.T.tolist())}
        cells = map(Verbatim, map(format_word, words))
        return Table({"w": cells, "N(w)": rows.sum(axis=1).tolist(), **columns})

    def __repr__(self) -> str:
        return f"<Counts to depth {self.depth} of {self.sample!r}>"

    def _repr_html_(self) -> str | None:
        is_small = len(self.alphabet) ** (self.depth + 1) <= 50_000
        return self.table()._repr_html_() if is_small else None


def decode_words(nodes: NodeTable, indices: np.ndarray, alphabet: Alphabet) -> dict[int, Word]:
    """Return the word of each node in `indices`, which lists a tree's nodes in increasing order."""
    is_textual = sequences.is_textual(alphabet)
    letters: list[Word] = list(alphabet) if is_textual else [(a,) for a in alphabet]
    words: dict[int, Word] = {0: "" if is_textual else ()}
    edges = zip(indices.tolist(), nodes.parent[indices].tolist(), nodes.symbol[indices].tolist())
    for node, parent, symbol in list(edges)[1:]:
        words[node] = letters[symbol] + words[parent]
    return words


def gather_words(
    nodes: NodeTable, indices: np.ndarray, alphabet: Alphabet
) -> tuple[list[Word], np.ndarray]:
    """Return the words of `decode_words`, and their N(w, a) as an array [word, symbol]."""
    size = len(indices) * len(alphabet)
    check_size_limit("the number of words × symbols", size, MAX_TABLE_SIZE, "lower the depth")
    return list(decode_words(nodes, indices, alphabet).values()), nodes.gather_counts(indices)


def count(
    x: object,
    depth: int | None = None,
    *,
    alphabet: object = None,
    convention: str = "common-depth",
) -> Counts:
    """Count the transitions of `x` once; every estimator takes the result in place of `x`.

    `x` is one sequence or several, and `alphabet` defaults to its sorted symbols. `depth`, the
    length of the longest word counted, defaults to log n / log |A|. Above ten million symbols that
    default also keeps |A|^(depth + 1) within 2²², so that the table stays small. For several
    sequences it is at most half their mean length, and for a panel it is small enough that at
    least half of the changes of symbol are counted.

    With ``convention="common-depth"``, which is (2.3), the first `depth` symbols of each sequence
    serve only as a past. With ``"own-length"`` a word counts wherever it fits, so children can add
    up to less than their parent, and each lost observation inflates the likelihood of the split.

    >>> count("01101000100", depth=1)["0"]
    array([3, 3])
    """
    validate_choice("convention", convention, ["common-depth", "own-length"])
    return _count_sample(sequences.as_sample(x, alphabet), depth, convention, power=1.0)


def _count_sample(sample: Sample, depth: int | None, convention: str, power: float) -> Counts:
    """Validate `depth`, by default that of `get_default_depth`, and run the faster counter."""
    length = int(sample.lengths.max(initial=0))
    if not length:
        raise ValueError("x must hold at least one symbol; got none")
    is_default = depth is None
    depth = get_default_depth(sample, power) if depth is None else depth
    depth = validate_integer("depth", depth, 0, MAX_DEPTH)
    if depth >= length:
        raise ValueError(f"depth must be below the longest sequence length, {length}; got {depth}")
    windows = _make_windows(sample, depth, convention)
    if windows.base ** (depth + 1) <= max(sample.size // 2, 1 << 13):
        return Counts(sample, depth, convention, HistogramCounter(windows), is_default)
    check_size_limit("the bytes to sort", windows.key_bytes, MAX_WINDOW_BYTES, "lower the depth")
    return Counts(sample, depth, convention, SortingCounter(windows, _check_node_count), is_default)


def _check_node_count(node_count: int) -> None:
    check_size_limit("the number of nodes", node_count, MAX_NODES, "lower the depth")


def get_default_depth(sample: Sample, power: float = 1.0) -> int:
    """Return the depth with about n^`power` possible pasts, at most half the mean sequence length.

    The mean is weighted by length, so that a few short sequences do not lower it.
    """
    base = max(len(sample.alphabet), 2)
    depth = power * math.log(max(sample.size, 1), base)
    if sample.size > LARGE_SAMPLE_SIZE:
        depth = min(depth, math.log(LARGE_SAMPLE_BINS, base) - 1)
    mean_length = (sample.lengths.astype(float) ** 2).sum() / max(sample.size, 1)
    depth = min(max(math.floor(depth + 1e-9), 1), int(mean_length // 2))
    is_capped = is_panel(int(np.count_nonzero(sample.lengths)), sample.size)
    return _cap_panel_depth(sample, depth) if is_capped else depth


def is_panel(sequence_count: int, size: int) -> bool:
    """Whether `sequence_count` sequences of total length `size` are many and short."""
    return sequence_count >= MIN_PANEL_SEQUENCES and size < MAX_PANEL_MEAN_LENGTH * sequence_count


def _cap_panel_depth(sample: Sample, depth: int) -> int:
    """Return the largest depth up to `depth` at which (2.3) counts half of the changes of symbol.

    If most sequences are absorbed early, a larger depth would count only the absorbing state.
    """
    is_change = np.append(False, sample.codes[1:] != sample.codes[:-1])
    is_change[sample.starts[sample.lengths > 0]] = False
    spare_count = np.count_nonzero(is_change) / 2
    for offset in range(1, depth):
        spare_count -= np.count_nonzero(is_change[sample.starts[sample.lengths > offset] + offset])
        if spare_count < 0:
            return offset
    return depth


def as_counts(x: object, depth: int | None, alphabet: object, power: float = 1.0) -> Counts:
    """Return `x` if it is `Counts` that match `depth` and `alphabet`; otherwise count it."""
    if not isinstance(x, Counts):
        return _count_sample(sequences.as_sample(x, alphabet), depth, "common-depth", power)
    is_same_alphabet = alphabet is None or sequences.as_alphabet(alphabet) == x.alphabet
    if depth not in (None, x.depth) or not is_same_alphabet:
        raise ValueError(
            f"x was counted with depth={x.depth} and alphabet={x.alphabet}; got depth={depth} and "
            f"alphabet={alphabet!r}. Omit these arguments, or pass the sample to count again"
        )
    return x if depth is None else replace(x, _is_default_depth=False)


def _make_windows(sample: Sample, depth: int, convention: str) -> Windows:
    """Return the windows that lie within one sequence."""
    base = len(sample.alphabet)
    if convention == "own-length":  # Pad each sequence with `depth` copies of an extra code.
        codes = sample.codes.astype(sequences.get_code_dtype(base + 1))
        codes = np.insert(codes, np.repeat(sample.starts, depth), base)
        sample = Sample(codes, sample.lengths + depth, sample.alphabet)
        base += 1
    mask = None
    if len(sample) > 1:
        mask = np.ones(sample.size, bool)
        mask[concatenate_ranges(sample.starts, np.minimum(sample.lengths, depth))] = False
        mask = mask[depth:]
    return Windows(sample.codes, mask, len(sample.alphabet), max(base, 2), depth)
