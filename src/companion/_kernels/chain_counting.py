"""Two counters that equal `reference.chains.count_transitions`: a histogram, and a sort.

A window is a symbol (lag 0) with the `depth` symbols before it (lags 1 to `depth`). Its key is the
integer whose digits are those symbols, with lag 0 the most significant. The windows that N(w, a)
counts share their leading digits, so their keys are consecutive.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from companion._kernels.chain_trees import NodeTable
from companion._numerics import compute_max_log_likelihood, concatenate_ranges, xlogx

CHUNK_SIZE = 1 << 17  # Windows per chunk, so that the temporary arrays stay in the CPU cache.
CACHED_BINS = 1 << 12  # A histogram of this size stays in the first-level cache.


def pack_keys(codes: np.ndarray, base: int, width: int) -> np.ndarray:
    """Return the key of every run of `width` codes, with shape [len(codes) − width + 1].

    A key is made of two keys of half the width, so there are log₂(width) passes over the array,
    each in the narrowest integer type that holds its result.
    """
    if width == 1:
        return codes
    half = width // 2
    dtype = np.min_scalar_type(base**width - 1)
    half_keys = pack_keys(codes, base, half)
    keys = np.multiply(half_keys[half:], dtype.type(base**half), dtype=dtype)
    keys += half_keys[:-half]
    if width % 2:
        keys = keys[1:] * dtype.type(base)
        keys += codes[: len(keys)]
    return keys


@dataclass(frozen=True, eq=False)
class Windows:
    """The windows of `codes` [time] that `mask` [time − depth] selects; None selects all.

    Codes are below `base`. The code `alphabet_size` is padding before the start of a sequence.
    """

    codes: np.ndarray
    mask: np.ndarray | None
    alphabet_size: int
    base: int
    depth: int

    def __len__(self) -> int:
        return len(self.codes) - self.depth

    @property
    def key_bytes(self) -> int:
        """The size of all windows as the 64-bit keys of `SortingCounter`."""
        symbols_per_key = 64 // (self.base - 1).bit_length()
        return 8 * math.ceil((self.depth + 1) / symbols_per_key) * len(self)

    def iterate_keys(self, base: int, lag: int, width: int, size: int) -> Iterator[np.ndarray]:
        """Yield the keys of the `width` symbols from `lag` backwards, `size` windows at a time."""
        offset = self.depth - lag - width + 1
        for start in range(0, len(self), size):
            stop = min(start + size, len(self))
            keys = pack_keys(self.codes[offset + start : offset + stop + width - 1], base, width)
            yield keys if self.mask is None else keys[self.mask[start:stop]]

    def count_strided(self, stride: int) -> np.ndarray:
        """Return the histogram [key] of every `stride`-th window."""
        bin_count = self.base ** (self.depth + 1)
        chunk_size = max(CHUNK_SIZE, 4 * bin_count) // stride * stride
        chunks = self.iterate_keys(self.base, 0, self.depth + 1, chunk_size)
        histograms = (np.bincount(keys[::stride], minlength=bin_count) for keys in chunks)
        return sum(histograms, np.zeros(bin_count, np.intp))

    def count_keys(self) -> np.ndarray:
        """Return the histogram [key] of all windows.

        A window longer by k − 1 symbols contains k consecutive windows. So it is enough to count
        every k-th long window, and to add up the k marginals of that histogram.
        """
        stride = int(math.log(CACHED_BINS, self.base)) - self.depth
        if stride < 2 or self.mask is not None or len(self) < 8 * CACHED_BINS:
            return self.count_strided(1)
        long_counts = replace(self, depth=self.depth + stride - 1).count_strided(stride)
        counts = replace(self, codes=self.codes[len(self) - len(self) % stride :]).count_strided(1)
        for offset in range(stride):
            counts += long_counts.reshape(-1, len(counts), self.base**offset).sum(0).sum(1)
        return counts


class HistogramCounter:
    """Counts for shallow trees, in a dense array [symbol, word] over all possible words.

    The histogram of the keys is the deepest level, and each level above sums over the oldest
    symbol. Words are in heap order: the children of word i are base·i + 1, ..., base·i + base.
    """

    def __init__(self, windows: Windows) -> None:
        base = self._base = windows.base
        levels = [windows.count_keys().reshape(base, -1)[: windows.alphabet_size]]
        for _ in range(windows.depth):
            levels.append(reduce(np.add, (levels[-1][:, b::base] for b in range(base))))
        self._counts = np.concatenate(levels[::-1], axis=1)
        totals = self._counts.sum(axis=0)
        if base > windows.alphabet_size:  # Drop the words that begin with padding.
            totals[base::base] = 0
        observed = totals.nonzero()[0]
        counts = self._counts.take(observed, axis=1)
        parents, symbols = np.divmod(np.maximum(observed - 1, 0), base)
        heap_starts = [(base**length - 1) // (base - 1) for length in range(windows.depth + 2)]
        level_starts = observed.searchsorted(heap_starts).tolist()
        edges = observed.searchsorted(parents), symbols
        statistics = totals[observed], compute_max_log_likelihood(counts.T)
        cell_symbol, cell_node = counts.nonzero()
        cells = cell_node, cell_symbol, counts[cell_symbol, cell_node]
        self._nodes = NodeTable(windows.alphabet_size, level_starts, *edges, *statistics, *cells)

    def get_nodes(self, floor: float = -1.0, min_count: int = 1) -> NodeTable:
        """Return all observed words. The arguments only save work in `SortingCounter`."""
        return self._nodes

    def get_counts(self, newest_first: list[int]) -> np.ndarray:
        """Return N(w, ·) [symbol] for the word with these codes."""
        index = 0
        for symbol in newest_first:
            index = self._base * index + 1 + symbol
        return self._counts[:, index].astype(np.int64)


class SortingCounter:
    """Counts for deep trees, from the sorted distinct windows, here called rows.

    The windows of N(w, a) are a range [low, high) of rows, so N(w, a) is a difference of two
    cumulative counts. The ranges of the children of w partition that range. A window of more than
    64 bits has several keys: ``keys[k]`` [row] holds ``widths[k]`` lags, of `bits` bits each.
    `on_growth` is called with the number of nodes before each level is added, and may raise.
    """

    def __init__(self, windows: Windows, on_growth: Callable[[int], None]) -> None:
        self.on_growth = on_growth
        self.alphabet_size = windows.alphabet_size
        self.depth = windows.depth
        self.bits = (windows.base - 1).bit_length()
        self.first_lags = range(0, self.depth + 1, 64 // self.bits)
        self.widths = [min(64 // self.bits, self.depth + 1 - lag) for lag in self.first_lags]
        keys: list[np.ndarray] = []
        for lag, width in zip(self.first_lags, self.widths):
            chunks = windows.iterate_keys(1 << self.bits, lag, width, CHUNK_SIZE)
            dtype = np.uint32 if width * self.bits <= 32 else np.uint64
            keys.append(np.concatenate(list(chunks), dtype=dtype))
        if len(keys) == 1:
            keys[0].sort()
        else:
            order = np.lexsort(keys[::-1])
            keys = [key[order] for key in keys]
        is_boundary = np.ones(len(keys[0]) + 1, bool)
        is_boundary[1:-1] = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
        boundaries = np.flatnonzero(is_boundary)
        self.keys = [key.take(boundaries[:-1]) for key in keys]
        self.cumulative_counts = boundaries.astype(np.int32)
        del keys, boundaries  # Lowers the peak memory.
        self.differing_lags = self._find_differing_lags()
        self._cache: tuple[float, int, NodeTable] | None = None

    def _find_differing_lags(self) -> np.ndarray:
        """Return [row]: the smallest lag at which each row differs from the previous row."""
        lags = np.zeros(len(self.keys[0]), np.min_scalar_type(self.depth))
        for key, first_lag, width in reversed(list(zip(self.keys, self.first_lags, self.widths))):
            # That lag holds the highest set bit of the XOR of the two keys. NumPy has no
            # bit_length, but a conversion to float32 finds the bit: if it is bit k, then the
            # exponent field (bits 23 to 30 of the float) is k + 127, and it is 0 for equal keys.
            lag_by_exponent = first_lag + width - 1 - (np.arange(256) - 127) // self.bits
            lag_by_exponent = np.maximum(lag_by_exponent, 0).astype(lags.dtype)
            for start in range(1, len(lags), CHUNK_SIZE):
                chunk = key[start - 1 : start + CHUNK_SIZE]
                xor = chunk[1:] ^ chunk[:-1]
                xor &= ~(xor >> 1)  # Clear bit k − 1, or 0b111...1 would round up to 2^(k + 1).
                exponents = xor.astype(np.float32).view(np.int32) >> 23
                chunk_lags = lag_by_exponent.take(exponents)
                np.copyto(lags[start : start + CHUNK_SIZE], chunk_lags, where=exponents > 0)
        return lags

    def _extract_symbols(self, rows: np.ndarray, lag: int) -> np.ndarray:
        """Return the symbol at `lag` in each of `rows`."""
        index, digit = divmod(lag, self.first_lags.step)
        shift = (self.widths[index] - 1 - digit) * self.bits
        return ((self.keys[index].take(rows) >> shift) & ((1 << self.bits) - 1)).astype(np.intp)

    def get_counts(self, newest_first: list[int]) -> np.ndarray:
        """Return N(w, ·) [symbol] for the word with these codes."""
        ranges = [self._find_range([a, *newest_first]) for a in range(self.alphabet_size)]
        return np.diff(self.cumulative_counts.take(ranges).astype(np.int64))[:, 0]

    def _find_range(self, newest_first: list[int]) -> tuple[int, int]:
        """Return the range of rows whose leading digits are `newest_first`, by binary search."""
        low = 0
        high = len(self.keys[0])
        for key, lag, width in zip(self.keys, self.first_lags, self.widths):
            digits = newest_first[lag : lag + width]
            min_key = sum(a << self.bits * (width - index) for index, a in enumerate(digits, 1))
            max_key = min_key + (1 << self.bits * (width - len(digits))) - 1
            high = low + int(key[low:high].searchsorted(key.dtype.type(max_key), "right"))
            low += int(key[low:high].searchsorted(key.dtype.type(min_key)))
        return low, high

    def _split_ranges(self, low: np.ndarray, high: np.ndarray, lag: int) -> tuple[np.ndarray, ...]:
        """Split each range [low, high) where the symbol at `lag` changes.

        Return three arrays [part]: low, high, and the index of the range that the part came from.
        """
        splits = np.flatnonzero(self.differing_lags == lag)
        first_split = splits.searchsorted(low, "right")
        part_counts = splits.searchsorted(high) - first_split + 1
        last_part = part_counts.cumsum() - 1
        indices = concatenate_ranges(first_split, part_counts)
        stops = splits.take(indices, mode="clip") if len(splits) else high.copy()
        stops[last_part] = high
        starts = np.empty_like(stops)
        starts[1:] = stops[:-1]
        starts[last_part - part_counts + 1] = low
        return starts, stops, np.repeat(np.arange(len(low)), part_counts)

    def get_nodes(self, floor: float = -1.0, min_count: int = 1) -> NodeTable:
        """Return the observed words, possibly without the descendants of some of them.

        A word w is expanded if N(w) ≥ `min_count` and its −log-likelihood exceeds `floor`. No
        subtree has a log-likelihood above 0, so otherwise no split below w gains over `floor`.
        The last table is reused if it holds all the required words.
        """
        if not self._cache or self._cache[0] > floor or self._cache[1] > min_count:
            self._cache = (floor, min_count, self._build_nodes(floor, min_count))
        return self._cache[2]

    def _build_nodes(self, floor: float, min_count: int) -> NodeTable:
        """Build the table level by level. `low`, `high` and `nodes` have one entry per cell."""
        size = self.alphabet_size
        low, high, nodes = self._split_ranges(np.array([0]), np.array([len(self.keys[0])]), 0)
        next_symbols = self._extract_symbols(low, 0).astype(np.uint16)
        parents = symbols = np.zeros(1, np.intp)
        level_starts = [0]
        levels = []
        for lag in range(1, self.depth + 2):
            start = level_starts[-1]
            counts = self.cumulative_counts.take(high) - self.cumulative_counts.take(low)
            totals = np.bincount(nodes, counts)
            log_likelihood = np.bincount(nodes, xlogx(counts)) - xlogx(totals)
            edges = parents.astype(np.int32), symbols.astype(np.uint16)
            cells = nodes.astype(np.int32) + start, next_symbols, counts
            levels.append((*edges, totals.astype(np.int32), log_likelihood, *cells))
            level_starts.append(start + len(totals))
            is_expanded = (-log_likelihood > floor) & (totals >= min_count)
            expanded = np.flatnonzero(is_expanded.take(nodes))
            if lag > self.depth or not len(expanded):
                break
            self.on_growth(level_starts[-1])
            low, high, sources = self._split_ranges(low.take(expanded), high.take(expanded), lag)
            older = self._extract_symbols(low, lag)
            if not (is_symbol := older < size).all():  # Drop the words that begin with padding.
                low, high, sources, older = (a[is_symbol] for a in (low, high, sources, older))
                if not len(low):
                    break
            sources = expanded.take(sources)
            next_symbols = next_symbols.take(sources)
            keys, nodes = _rank_keys(nodes[sources] * np.int64(size) + older, len(totals) * size)
            parents, symbols = np.divmod(keys, size)
            parents += start
        return NodeTable(size, level_starts, *map(np.concatenate, zip(*levels)))


def _rank_keys(keys: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """Return ``np.unique(keys, return_inverse=True)`` for keys below `bound`.

    A table of size `bound` replaces the sort when it is not much larger than `keys`.
    """
    if bound > 16 * len(keys):
        return np.unique(keys, return_inverse=True)
    is_present = np.zeros(bound, bool)
    is_present[keys] = True
    distinct = np.flatnonzero(is_present)
    ranks = np.empty(bound, np.intp)
    ranks[distinct] = np.arange(len(distinct))
    return distinct, ranks[keys]
