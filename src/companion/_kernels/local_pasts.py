"""Counting and pairing the local pasts of section 4.2, on a bit-packed raster."""

import itertools
from functools import reduce

import numpy as np


def pack_raster(raster: np.ndarray) -> np.ndarray:
    """Pack a bool raster [time, neuron] into a uint8 array [byte, time].

    Neuron j is bit `128 >> j % 8` of byte `j // 8`. `np.packbits` is slow on short rows, so a
    single byte is assembled column by column.
    """
    if raster.shape[1] > 8:
        return np.packbits(raster, axis=1).T.copy()
    bits = (column * np.uint8(128 >> j) for j, column in enumerate(raster.T))
    return reduce(np.bitwise_or, bits)[None]


def count_frequent_pasts(
    packed: np.ndarray, last_bins: np.ndarray, target: int, observed: np.ndarray, min_count: int
) -> np.ndarray:
    """The entries of `reference.neurons.count_local_pasts` with N(w) ≥ `min_count`.

    `packed` [byte, time] holds the concatenated trials, `last_bins` [trial] the index of each
    trial's last bin, and `observed` [neuron] is true for the sources. The result has a column for
    each past, shortest first, and five rows: N(w, 0), N(w, 1), the length of w, the last bin of
    one occurrence, and the index of its parent (w without that bin) among the pasts one shorter.

    An occurrence starts at each spike of `target`, and all are extended together, one bin per
    iteration. An extension of w occurs at most N(w) times, so the occurrences of a rare past are
    discarded at once, and most of the raster is never read.

    A past is stored as an index, not as its bins. `index << 8 | byte` is the key of its extension
    by one byte, so `np.bincount` counts all extensions without sorting or hashing. The frequent
    keys are renumbered 0, 1, ... after each byte, which keeps the keys small at any length.

    The target's own bit serves as a stop bit. It is also set in the last bin of each trial, which
    has no outcome after it, and a key with that bit is discarded.
    """
    target_byte = target // 8
    target_bit = np.uint8(128 >> target % 8)
    fired = packed[target_byte] & target_bit > 0
    rows = list(packed)
    rows[target_byte] = packed[target_byte].copy()
    rows[target_byte][last_bins] |= target_bit
    stop_bits = np.packbits(np.arange(len(observed)) == target)
    masks = np.packbits(observed) | stop_bits
    is_start = fired.copy()
    is_start[last_bins] = False
    times = np.flatnonzero(is_start)  # [occurrence]: its last bin so far
    indices = np.zeros_like(times)  # [occurrence]: the index of its past
    parents = np.zeros(1, np.intp)
    levels = [np.zeros((5, 0), np.int64)]
    while True:
        times += 1
        parents = np.arange(len(parents))
        for row, mask, stop_bit in zip(rows, masks, stop_bits.tolist()):
            keys = indices << 8 | row.take(times) & mask
            counts = np.bincount(keys)
            frequent_keys = np.flatnonzero(counts >= min_count)
            frequent_keys = frequent_keys[frequent_keys & stop_bit == 0]
            if not len(frequent_keys):
                return np.concatenate(levels, axis=1)
            parents = parents[frequent_keys >> 8]
            key_to_index = np.full(len(counts), -1)
            key_to_index[frequent_keys] = np.arange(len(frequent_keys))
            indices = key_to_index.take(keys)
            remaining = np.flatnonzero(indices >= 0)
            times = times.take(remaining)
            indices = indices.take(remaining)
        ones = np.bincount(indices.compress(fired[1:].take(times)), minlength=len(parents))
        ends = np.empty_like(parents)
        ends[indices] = times
        lengths = np.full_like(ends, len(levels))
        levels.append(np.array([counts[frequent_keys] - ones, ones, lengths, ends, parents]))


def find_comparable_pairs(
    last_rows: np.ndarray, lengths: np.ndarray, parents: np.ndarray
) -> np.ndarray:
    """The pairs that `reference.neurons.compute_sensitivities` compares, as rows (w, v, source).

    `last_rows` [past, byte] is the packed last bin of each past, restricted to the sources.
    `lengths` and `parents` [past] come from `count_frequent_pasts`.

    `differences[w, v]` is the bit set of the sources in which w and v differ: that of their
    parents, united with the XOR of their last bins. A pair is comparable if exactly one bit is set.
    """
    differences = np.zeros((1, 1, last_rows.shape[1]), np.uint8)
    pairs = [np.zeros((0, 3), np.intp)]
    for start, stop in itertools.pairwise(np.flatnonzero(np.diff(lengths, prepend=0, append=0))):
        parent = parents[start:stop].astype(np.intp)
        rows = last_rows[start:stop]
        differences = differences[parent[:, None], parent] | (rows[:, None] ^ rows)
        if len(rows) > 1:
            w, v = np.nonzero(np.triu(np.bitwise_count(differences).sum(axis=2, dtype="u2") == 1))
            sources = np.unpackbits(differences[w, v], axis=1).argmax(axis=1)
            pairs.append(np.column_stack([start + w, start + v, sources]))
    return np.concatenate(pairs)
