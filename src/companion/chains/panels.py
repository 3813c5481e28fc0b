"""Panels: many short sequences, whose first symbols are a large part of the data."""

from collections import Counter, defaultdict

import numpy as np

from companion._kernels.chain_trees import NodeTable
from companion.chains.counts import Counts, count, is_panel
from companion.sequences import Alphabet, Sample, Word, decode_word


def select_initial_pieces(sample: Sample) -> np.ndarray:
    """Return the index of each non-empty sequence's first piece; none if `sample` is no panel."""
    pieces = np.flatnonzero((np.diff(sample.origins, prepend=-1) != 0) & (sample.lengths > 0))
    return pieces if is_panel(len(pieces), sample.size) else pieces[:0]


def needs_recount(counts: Counts) -> bool:
    """Whether the estimates also use the first `depth` symbols of each piece.

    They do for many short pieces at the default depth. A given `depth` gives (2.6) as printed.
    """
    sample = counts.sample
    is_default = counts.convention == "common-depth" and counts._is_default_depth
    return is_default and is_panel(int(np.count_nonzero(sample.lengths)), sample.size)


def recount(
    sample: Sample, depth: int, nodes: NodeTable, values: np.ndarray
) -> tuple[NodeTable, np.ndarray]:
    """Count each word of `sample` up to `depth` wherever it fits.

    Return that table, and `values` [node] of `nodes` moved to its indices, with 0 for new words.
    """
    table = count(sample, depth, convention="own-length")._counter.get_nodes()
    indices = np.zeros(len(nodes), np.intp)
    moved = np.zeros(len(table), values.dtype)
    moved[0] = values[0]
    for level in nodes.levels[1 : depth + 1]:
        indices[level] = table.find_children(indices[nodes.parent[level]], nodes.symbol[level])
        moved[indices[level]] = values[level]
    return table, moved


def estimate_initial_laws(sample: Sample, length: int) -> dict[Word, np.ndarray]:
    """Return the law [symbol] after each observed prefix shorter than `length`, for a panel."""
    pieces = select_initial_pieces(sample)
    starts = sample.starts[pieces]
    stops = starts + np.minimum(sample.lengths[pieces], length)
    prefixes = Counter(tuple(sample.codes[i:j].tolist()) for i, j in zip(starts, stops))
    rows: dict[tuple[int, ...], np.ndarray] = defaultdict(lambda: np.zeros(len(sample.alphabet)))
    for prefix, prefix_count in prefixes.items():
        for offset, code in enumerate(prefix):
            rows[prefix[:offset]][code] += prefix_count
    return {decode_word(prefix, sample.alphabet): row / row.sum() for prefix, row in rows.items()}


def find_absorbing_symbols(sample: Sample) -> Alphabet:
    """Return the symbols that are followed by themselves, and never by another symbol."""
    times = np.flatnonzero(sample.offsets())
    previous = sample.codes[times - 1]
    codes = np.setdiff1d(previous, previous[previous != sample.codes[times]])
    return tuple(sample.alphabet[code] for code in codes.tolist())
