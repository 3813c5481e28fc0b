"""Small array routines that several chapters share."""

from collections.abc import Callable

import numpy as np

type ArrayPair = tuple[np.ndarray, np.ndarray]


def xlogx(counts: np.ndarray) -> np.ndarray:
    """Return N log N for each count N, with 0 log 0 = 0."""
    values = np.maximum(counts, 1.0)
    np.log(values, out=values)
    values *= counts
    return values


def compute_max_log_likelihood(counts: np.ndarray) -> np.ndarray:
    """Return Σ N(a) log(N(a) / N) along the last axis."""
    logs = np.log(np.maximum(counts, 1.0))
    totals = counts.sum(axis=-1)
    return np.einsum("...a,...a", counts, logs) - totals * np.log(np.maximum(totals, 1.0))


def concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate ``range(start, start + length)`` over the pairs of `starts` and `lengths`."""
    indices = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    indices += np.arange(len(indices))
    return indices


def transpose_blocks(blocks: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Copy `blocks` [block, ...] to `out` [..., block], in tiles that fit the CPU cache.

    An odd block size is fastest: addresses a power of two apart compete for the same cache sets.
    """
    transposed = np.moveaxis(blocks, 0, -1)
    out = np.empty(transposed.shape, transposed.dtype) if out is None else out
    for start in range(0, len(blocks), 192):
        out[..., start : start + 192] = transposed[..., start : start + 192]
    return out


def bisect_predicate(predicate: Callable[[float], bool], high: float) -> tuple[float, float]:
    """Bracket the point of [0, `high`] past which `predicate` is false, by 50 bisections."""
    low = 0.0
    for _ in range(50 if high else 0):
        middle = (low + high) / 2
        low, high = (middle, high) if predicate(middle) else (low, middle)
    return low, high


class StepFunction:
    """The function on [0, `stop`] that has the integer value ``values[k]`` from ``edges[k]`` on.

    A guide table holds the value on each cell of a fine grid. Only the few points whose cell
    contains an edge need a binary search.
    """

    def __init__(self, edges: np.ndarray, values: np.ndarray, stop: int) -> None:
        self.edges = edges[1:]
        self.values = values
        self.sentinel = int(values.max()) + 1  # marks the cells that contain an edge
        # A power of two, so that scaling a point is exact.
        self.scale = 1 << (min(128 * len(edges), 1 << 21) // stop).bit_length()
        cell_count = stop * self.scale + 2
        next_cells = np.ceil(self.edges * self.scale).clip(0, cell_count).astype(np.intp)
        dtype = np.min_scalar_type(min(values.min(), -self.sentinel - 1))
        self.guide = values.astype(dtype).repeat(np.diff(next_cells, prepend=0, append=cell_count))
        self.guide[next_cells - 1] = self.sentinel

    def search(self, points: np.ndarray | float) -> np.ndarray:
        """Return the values at `points` by binary search alone."""
        return self.values[self.edges.searchsorted(points, "right")]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        result = self.guide.take((points * self.scale).astype(np.intp))
        unresolved = np.flatnonzero(result == self.sentinel)
        result.put(unresolved, self.search(points.take(unresolved)))
        return result
