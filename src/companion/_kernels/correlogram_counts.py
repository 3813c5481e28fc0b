"""Cross-correlograms of all pairs of neurons, counted from spike times without a raster."""

from collections.abc import Iterator, Sequence

import numpy as np

from companion._numerics import concatenate_ranges
from companion.reference.connectivity import LAGS, MAX_LAG

CHUNK_SIZE = 1 << 18  # pairs of spikes


def merge_trains(trains: Sequence[np.ndarray]) -> np.ndarray:
    """The sorted int64 keys [spike], time × len(trains) + neuron, of int64 `trains`."""
    keys = np.concatenate([train * len(trains) + neuron for neuron, train in enumerate(trains)])
    keys.sort()
    return keys


def count_correlograms(trains: Sequence[np.ndarray], keys: np.ndarray) -> Iterator[np.ndarray]:
    """Yield for each source its counts [target, lag] at the lags 0 to MAX_LAG.

    Equals `reference.connectivity.count_correlogram`; `keys` is `merge_trains(trains)`. The
    spikes that follow a time t are a range of `keys`. Subtracting t × len(trains) from them
    leaves lag × len(trains) + target, so one `bincount` serves every target.
    """
    neuron_count = len(trains)
    key_span = (MAX_LAG + 1) * neuron_count
    for train in trains:
        origins = train * neuron_count
        starts = keys.searchsorted(origins)
        lengths = keys.searchsorted(origins + key_span) - starts
        counts = np.zeros(key_span, np.int64)
        chunk_count = int(lengths.sum(dtype=np.int64)) // CHUNK_SIZE + 1
        for chunk in np.array_split(np.arange(len(train)), chunk_count):
            offsets = keys[concatenate_ranges(starts[chunk], lengths[chunk])]
            offsets -= origins[chunk].repeat(lengths[chunk])
            counts += np.bincount(offsets.astype(np.intp, copy=False), minlength=key_span)
        yield counts.reshape(-1, neuron_count).T


def join_lags(counts: np.ndarray, source: np.ndarray | int, target: np.ndarray | int) -> np.ndarray:
    """Correlograms [..., lag] over LAGS, from `counts` [source, target, lag] at lags from 0.

    A negative lag of a pair is a positive lag of the reversed pair.
    """
    return np.concatenate([counts[target, source, :0:-1], counts[source, target]], axis=-1)


def compute_autocorrelations(counts: np.ndarray) -> np.ndarray:
    """Each neuron's own spikes [neuron, lag] per spike, less their mean at lags past 20."""
    neurons = np.arange(len(counts))
    own_counts = join_lags(counts, neurons, neurons)
    excess = own_counts - own_counts[:, abs(LAGS) > 20].mean(axis=1, keepdims=True)
    excess /= np.maximum(own_counts[:, [MAX_LAG]], 1)
    excess[:, MAX_LAG] = 1
    return excess


def compute_dispersions(autocorrelations: np.ndarray, width: int) -> np.ndarray:
    """`reference.connectivity.compute_dispersion` [source, target], as one matrix product."""
    contrast = np.repeat([-1 / 4, 1, -1 / 4], [2 * width, width, 2 * width])
    filtered = np.array([np.convolve(row, contrast) for row in autocorrelations])
    return np.maximum(filtered @ filtered.T / (contrast @ contrast), 1)


def predict_shared_input(counts: np.ndarray) -> Iterator[np.ndarray]:
    """Yield for each source the row [target, lag] of `reference.connectivity.predict_shared_input`,
    from `counts` [source, target, lag] at lags from 0.

    One complex64 array holds the cross-spectra, and then their predictions, to bound the memory.
    """
    neurons = np.arange(len(counts))
    scales = np.sqrt(np.maximum(counts[..., 0].diagonal(), 1))
    spectra = np.empty((MAX_LAG + 1, len(counts), len(counts)), np.complex64)
    for source in range(len(counts)):
        # The transform takes the first element as lag 0.
        correlograms = np.fft.ifftshift(join_lags(counts, source, neurons), axes=-1)
        spectra[:, source] = np.fft.rfft(correlograms).T / (scales[source] * scales)
    spectra[0] = 0
    spectra[:, neurons, neurons] = 0
    for stored in spectra[1:]:
        spectrum = stored.astype(complex)
        paths = spectrum @ spectrum
        np.fill_diagonal(paths, 0)
        products = (spectrum * paths.conj()).real
        norm = max(np.vdot(paths, paths).real, 1e-30)
        stored[:] = paths * np.maximum(products.sum() - 6 * products, 0) / norm
    for source in range(len(counts)):
        rows = np.fft.irfft((spectra[:, source] * (scales[source] * scales)).T, len(LAGS))
        yield np.fft.fftshift(rows, axes=-1)
