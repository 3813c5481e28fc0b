"""Forward and perfect simulation of a Hawkes process, with `kernel` [source, target, lag - 1]."""

import numpy as np

from companion._kernels.block_simulation import BlockSimulation
from companion._numerics import ArrayPair, StepFunction


def simulate_forward(kernel: np.ndarray, past: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return the spikes [time, neuron] after `past` [memory, neuron], oldest row first.

    Equals `reference.sampling.simulate_hawkes`. A site spikes if its input from the past exceeds
    its entry of `thresholds` [time, neuron], which is its uniform minus the baseline. The state
    for `block_simulation` is the last `memory` rows, and a step is one matrix product with them.
    """
    n, neuron_count = thresholds.shape
    memory = len(past)
    weights = kernel[:, :, ::-1].transpose(1, 2, 0).reshape(neuron_count, -1)

    def advance(states: np.ndarray, thresholds: np.ndarray) -> ArrayPair:
        rows = np.concatenate([states, thresholds])  # each threshold is replaced by its spike
        for time, row in enumerate(rows[memory:]):
            row[:] = weights @ rows[time : time + memory].reshape(-1, rows.shape[2]) > row
        return rows[-memory:] > 0, rows[memory:] > 0

    stride = max(2 * memory, 16)
    length = min(8 * stride + 1, n)  # odd, for `transpose_blocks`
    padded = np.pad(thresholds, [(0, -n % length), (0, 0)])
    starts = np.repeat(past[..., None], len(padded) // length, axis=-1)
    spikes = np.empty(padded.shape, bool)
    blocks = padded.reshape(-1, length, neuron_count)
    BlockSimulation(advance, starts, blocks, stride).finish(spikes, max_stalls=3)
    return spikes[:n]


class PerfectSampler:
    """Perfect simulation from the decomposition (5.5), by pointer jumping.

    Equals `reference.sampling.simulate_perfectly` on `decompose_hawkes`. `empty_terms` holds the
    pair (λ(∅), p^∅) of each neuron. One uniform U per site suffices: U¹ = U selects the term, and
    only ∅ needs U², for which U / λ(∅) is again uniform.

    A site has at most one parent, so it is stored as a *pointer*: 2k + f means "the value of site
    k, negated if f is 1". Site 0 is the constant 0, so the pointers 0 and 1 are final values. The
    sites of the `memory` rows before a batch are numbered next, then those of the batch, row by
    row. Replacing every pointer by the pointer of its target doubles the length of each path, so a
    genealogy of depth d is resolved in log d array operations. For example, if site 9 negates site
    7 (pointer 15) and site 7 is a spike (pointer 1), then the pointer of site 9 becomes 0.

    `offsets` maps 2i + U to the choice of a site of neuron i, so one step function serves all
    neurons. Its value is 0 or 1 for ∅, and otherwise the pointer minus twice the site's own number,
    which is negative and does not depend on the time.
    """

    def __init__(self, kernel: np.ndarray, empty_terms: list[tuple[float, float]]) -> None:
        self.neuron_count, _, self.memory = kernel.shape
        edges = []
        offsets = []
        for target, (weight, probability) in enumerate(empty_terms):
            sources, lag_indices = np.nonzero(kernel[:, target])
            h = kernel[sources, target, lag_indices]
            starts = np.cumsum(np.r_[weight, np.abs(h)])[:-1]
            edges.append(2 * target + np.r_[0, weight * probability, starts])
            distances = (lag_indices + 1) * self.neuron_count + target - sources
            offsets.append(np.r_[1, 0, (h < 0) - 2 * distances])
        self.offsets = StepFunction(np.concat(edges), np.concat(offsets), 2 * self.neuron_count)

    def choose_parent(self, neuron: int, uniform: float) -> tuple[int, int]:
        """Return the neuron and the lag of the parent that `uniform` selects. Lag 0 means none."""
        offset = int(self.offsets.search(2 * neuron + uniform))
        time, source = divmod(neuron + (offset >> 1), self.neuron_count)
        return source, -time

    def resolve_pointers(self, uniforms: np.ndarray, past: np.ndarray | None = None) -> np.ndarray:
        """Return the pointers of the sites of `uniforms` [time, neuron], in the same shape.

        Each is a final value or points before the batch. Given the values `past` [memory, neuron]
        before the batch, all are final values. While over a quarter of the pointers are
        unresolved, updating all of them is cheaper than selecting these.
        """
        first = 1 + self.memory * self.neuron_count  # the number of the first site of the batch
        pointers = np.empty(first + uniforms.size, np.intp)
        pointers[:first] = 2 * np.arange(first) if past is None else np.append([0], past)
        offsets = self.offsets(uniforms + 2.0 * np.arange(self.neuron_count)).ravel()
        own_pointers = np.arange(2 * first, 2 * len(pointers), 2, dtype=np.int32)
        pointers[first:] = own_pointers * (offsets < 0) + offsets
        min_unresolved = 2 * first if past is None else 2
        while 4 * np.count_nonzero(is_unresolved := pointers >= min_unresolved) > len(pointers):
            pointers = dereference(pointers, pointers)
        sites = np.flatnonzero(is_unresolved)
        pending = pointers.take(sites)
        while len(sites):
            for _ in range(2):
                pointers[sites] = pending = dereference(pending, pointers)
            unresolved = np.flatnonzero(pending >= min_unresolved)
            sites = sites.take(unresolved)
            pending = pending.take(unresolved)
        return pointers[first:].reshape(uniforms.shape)


def dereference(pointers: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Replace each pointer 2k + f by ``table[k]``, negated if f is 1. ``table[0]`` must be 0."""
    targets = table.take(pointers >> 1)
    targets ^= pointers & 1
    return targets
