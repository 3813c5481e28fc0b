"""The sums behind G (5.29) and b (5.28), without holding the whole design matrix Φ.

Divided by T, they equal `reference.lasso.compute_moments` of `build_design_matrix`. Each trial is
a bool array [time, neuron] with more than `memory` bins.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from companion.rasters import view_windows

CHUNK_CELLS = 2**20  # raster cells that fit the CPU cache
type Progress = Callable[[Iterable[int]], Iterable[int]]  # wraps the indices of a long loop


def compute_window_any(raster: np.ndarray, memory: int) -> np.ndarray:
    """`reference.lasso.compute_short_memory_features` of every window of `memory` bins.

    The result is [window, neuron], without the constant. Each pass ORs two shifted copies, which
    doubles the number of bins covered.
    """
    covered = 1
    while shift := min(covered, memory - covered):
        raster = raster[shift:] | raster[:-shift]
        covered += shift
    return raster


def compute_window_counts(raster: np.ndarray, memory: int, width: int) -> np.ndarray:
    """`reference.lasso.compute_cumulative_features` of every window of `memory` bins.

    The result is [window, function], without the constant. Counts are differences of prefix sums.
    """
    prefix_sums = np.pad(raster, [(1, 0), (0, 0)]).cumsum(axis=0, dtype=float)
    counts = prefix_sums[width:] - prefix_sums[:-width]
    windows = sliding_window_view(counts, memory - width + 1, axis=0)
    return windows[:, :, ::-width].reshape(len(windows), -1)


def sum_products(
    blocks: Iterable[np.ndarray], responses: np.ndarray, size: int
) -> list[np.ndarray]:
    """ΦᵀΦ [function, function] and Φᵀ`responses` [function, target], for any dictionary.

    `blocks` yields consecutive rows of Φ, each with `size` columns.
    """
    gram = np.zeros((size, size))
    b = np.zeros((size, responses.shape[1]))
    for block in blocks:
        gram += block.T @ block
        b += block.T @ responses[: len(block)].astype(float)
        responses = responses[len(block) :]
    return [gram, b]


def count_coincidences(trials: Sequence[np.ndarray], memory: int, progress: Progress) -> np.ndarray:
    """[j, lag, k]: how often j fires in a predicted bin and k fired `lag` ≤ `memory` bins earlier.

    This sums the windows that end at the spikes of j, so the cost grows with the number of spikes
    and hardly with the number of bins. NumPy adds uint8 fastest, and 255 windows cannot overflow
    it, so windows are summed in groups of 255 before they are widened to int64.
    """
    raster = np.ascontiguousarray(trials[0]) if len(trials) == 1 else np.concatenate(trials)
    neuron_count = raster.shape[1]
    run_lengths = [length for trial in trials for length in (memory, len(trial) - memory)]
    is_predicted = np.repeat([False, True] * len(trials), run_lengths)
    totals = np.zeros((neuron_count, (memory + 1) * neuron_count), np.int64)
    chunk_size = min(max(CHUNK_CELLS // neuron_count, 4096), 64 * CHUNK_CELLS // totals.shape[1])
    for start in progress(range(memory, len(raster), chunk_size)):
        stop = start + chunk_size
        trains = np.ascontiguousarray(raster[start:stop].T) & is_predicted[start:stop]
        windows = view_windows(raster[start - memory : stop].view(np.uint8), memory + 1)
        for total, train in zip(totals, trains):
            times = np.flatnonzero(train)
            remainder = len(times) % 255
            total += windows[times[:remainder]].sum(axis=0, dtype=np.uint8)
            if len(times) > remainder:
                groups = windows[times[remainder:].reshape(255, -1)]
                total += groups.sum(axis=0, dtype=np.uint8).sum(axis=0, dtype=np.int64)
    return totals.reshape(neuron_count, memory + 1, neuron_count)[:, ::-1].astype(float)


def sum_cumulative_products(
    trials: Sequence[np.ndarray], memory: int, width: int, progress: Progress
) -> list[np.ndarray]:
    """ΦᵀΦ and ΦᵀX for the cumulative dictionary with the constant, X being the predicted bins.

    The shapes are [function, function] and [function, target]. ΦᵀX is the coincidence counts,
    summed over the lags of each piece of `width` bins.

    An entry of ΦᵀΦ is a sum of terms Σ_t x[t − r, j] x[t − r − s, k]. For r = 0 that is a
    coincidence count. Raising r by 1 shifts the range of t by one bin, so each trial gains one
    product at its start and loses one at its end. All entries thus follow from the coincidences
    and the first and last `memory` bins of each trial, with no second pass over the data.
    """
    neuron_count = trials[0].shape[1]
    piece_count = memory // width
    products = count_coincidences(trials, memory, progress)
    b = products[:, 1:].reshape(neuron_count, piece_count, width, neuron_count).sum(axis=2)
    b = np.vstack([products[:, 0].diagonal(), b.T.reshape(-1, neuron_count)])

    windows = [trial[:memory] for trial in trials] + [trial[-memory:] for trial in trials]
    edges: np.ndarray = np.array(windows)[:, ::-1]  # [window, lag, neuron]
    signs: np.ndarray = np.repeat([1.0, -1.0], len(trials))[:, None]
    upper = np.zeros((neuron_count, piece_count, piece_count, neuron_count))  # [j, piece, piece, k]
    column_sums = np.zeros((neuron_count, piece_count))
    for lag in progress(range(memory)):
        # After this update, products[j, s, k] has j at lag + 1 and k at lag + 1 + s.
        correction = (signs * edges[:, lag]).T @ edges[:, lag:].reshape(len(edges), -1)
        products = products[:, :-1] + correction.reshape(neuron_count, -1, neuron_count)
        piece = lag // width
        piece_starts = [max(start - lag, 0) for start in range(piece * width, memory, width)]
        upper[:, piece, piece:] += np.add.reduceat(products, piece_starts, axis=1)
        upper[:, piece, piece] -= products[:, 0] / 2  # adding the transpose counts s = 0 twice
        column_sums[:, piece] += products[:, 0].diagonal()
    gram = np.zeros((len(b), len(b)))
    gram[0, 0] = sum(len(trial) - memory for trial in trials) / 2
    gram[0, 1:] = column_sums.ravel()
    gram[1:, 1:] = upper.transpose(0, 1, 3, 2).reshape(len(b) - 1, -1)
    return [gram + gram.T, b]
