"""Simulation of a GL network: a neuron fires when its uniform is below its rate.

A simulator is called with `uniforms` and `out`, both [time, neuron], and continues from its
previous call. It writes the spikes to a boolean `out`. To a float `out` it writes the potentials
that the spikes were drawn from. The number of steps must be a multiple of the simulator's block
length `block`, or less than it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from companion._kernels.block_simulation import BlockSimulation
from companion._numerics import ArrayPair

CHECKPOINT_STRIDE = 31  # this and the next two are odd, for `transpose_blocks`
MIN_CHECKPOINTS = 9  # per block
MAX_CHECKPOINTS = 33
LOOKAHEAD = 64  # steps whose potentials `TabulatedSimulator` computes in advance
type Rate = Callable[[np.ndarray], np.ndarray]  # from potentials [..., neuron] to probabilities


class GeometricSimulator:
    """Pulses ``leak[source] ** lag``, with `weights` [source, target].

    Equals `reference.neurons.simulate_network`, and `simulate_geometric` if all leaks are equal.
    With equal leaks, `state` [row] has a row for each neuron: its potential (Exercise 4.3).
    Otherwise it has a row for each synapse, sorted by target, and a potential is the sum of its
    neuron's rows. Each step multiplies the state by the leak and adds the weights of the spikes.

    A spike resets its neuron, so the trajectories of `block_simulation` coalesce. Without spikes
    they coalesce after `decay_time` steps, when leak ** t < exp(-40) is lost in rounding.
    """

    def __init__(self, weights: np.ndarray, leak: np.ndarray, rate: Rate) -> None:
        self.weights = weights
        self.rate = rate
        self.has_common_leak = np.ptp(leak) == 0
        self.leak = leak[0]
        if not self.has_common_leak:
            # Self-loops of weight 0 give each neuron at least one row, as `reduceat` requires.
            self.targets, self.sources = np.nonzero(np.logical_or(weights.T, np.eye(len(leak))))
            self.first_rows = np.searchsorted(self.targets, np.arange(len(leak)))
            self.weights = weights[self.sources, self.targets, None]
            self.leak = leak[self.sources, None]
        self.state = np.zeros(len(self.weights))
        self.decay_time = 40 / max(1 - leak.max(), 1e-3)
        count = np.clip(self.decay_time // CHECKPOINT_STRIDE, MIN_CHECKPOINTS, MAX_CHECKPOINTS)
        self.block = CHECKPOINT_STRIDE * (int(count) | 1)

    def __call__(self, uniforms: np.ndarray, out: np.ndarray) -> None:
        n, neuron_count = uniforms.shape
        is_parallel = n > self.block and neuron_count <= 256 and len(self.state) * n <= 2**26
        length = self.block if is_parallel else n
        starts = np.zeros((len(self.state), n // length))  # the guess: all potentials are 0
        starts[:, 0] = self.state
        advance = partial(self._advance, returns_spikes=out.dtype == bool)
        blocks = uniforms.reshape(-1, length, neuron_count)
        stride = CHECKPOINT_STRIDE if is_parallel else n
        simulation = BlockSimulation(advance, starts, blocks, stride)
        simulation.finish(out, max_stalls=3 + min(self.decay_time / length, len(blocks) / 8))
        self.state = simulation.checkpoints[-1, :, -1]

    def _advance(self, state: np.ndarray, uniforms: np.ndarray, returns_spikes: bool) -> ArrayPair:
        """Advance `state` [row, block] through `uniforms` [time, neuron, block].

        Return the final state, and the spikes or the potentials in the shape of `uniforms`.
        """
        state = state.copy()
        spikes = np.empty(uniforms.shape, bool)
        potentials = np.empty(0 if returns_spikes else uniforms.shape)
        for time, (uniform, fired) in enumerate(zip(uniforms, spikes)):
            potential = state if self.has_common_leak else np.add.reduceat(state, self.first_rows)
            if not returns_spikes:
                potentials[time] = potential
            np.less(uniform, self.rate(potential.T).T, out=fired)
            state *= self.leak
            if not self.has_common_leak:
                state += self.weights * fired[self.sources]
                state *= ~fired[self.targets]
            elif fired.shape[1] == 1:  # one block: read only the weights of the neurons that fired
                state[:, 0] += self.weights[fired[:, 0]].sum(axis=0)
                state[fired] = 0
            else:
                indicators = fired.astype(float)
                state += self.weights.T @ indicators
                state *= np.subtract(1, indicators, out=indicators)
        return state, spikes if returns_spikes else potentials


class TabulatedSimulator:
    """Arbitrary `pulses` [lag, source], with `weights` [source, target].

    Equals `reference.neurons.simulate_network`.
    The simulation is event-driven. It computes the next `LOOKAHEAD` potentials as if no neuron
    fired, skips to the first spike, and adds that spike's pulse to the later potentials.
    """

    block = 1

    def __init__(self, weights: np.ndarray, pulses: np.ndarray, rate: Rate) -> None:
        self.weights = weights
        self.rate = rate
        self.memory = len(pulses)
        padded = np.pad(pulses, [(0, LOOKAHEAD + 1), (0, 0)])
        self.pulses = np.broadcast_to(padded, (len(padded), len(weights)))
        self.reset_ages = np.zeros(len(weights), np.intp)  # steps since each neuron's last spike
        self.ages, self.sources = np.zeros((2, 0), np.intp)  # only the spikes with an effect

    def __call__(self, uniforms: np.ndarray, out: np.ndarray) -> None:
        for start in range(0, len(uniforms), LOOKAHEAD):
            spikes, potentials = self._advance(uniforms[start : start + LOOKAHEAD])
            out[start : start + LOOKAHEAD] = spikes if out.dtype == bool else potentials

    def _advance(self, uniforms: np.ndarray) -> ArrayPair:
        """Return the spikes and the potentials [time, neuron] of at most `LOOKAHEAD` steps.

        The spikes of earlier calls are `sources` and `ages` [spike]. One counts for a neuron only
        if it is more recent than that neuron's own last spike, as in (4.3).
        """
        n = len(uniforms)
        spikes = np.zeros(uniforms.shape, bool)
        potentials = np.zeros(uniforms.shape)
        for start in range(0, len(self.ages), 1024):  # in chunks, to bound memory
            ages = self.ages[start : start + 1024]
            sources = self.sources[start : start + 1024]
            effective_weights = self.weights[sources] * (ages[:, None] < self.reset_ages)
            potentials += self.pulses[ages + np.arange(n)[:, None], sources] @ effective_weights
        self.reset_ages += n
        time = 0
        while time < n:
            would_fire = uniforms[time:] < self.rate(potentials[time:])
            delay = int(would_fire.argmax()) // would_fire.shape[1]  # the first row with a spike
            fired = np.flatnonzero(would_fire[delay])
            if not len(fired):
                break
            time += delay + 1
            spikes[time - 1, fired] = True
            self.reset_ages[fired] = n - time
            potentials[time:] += self.pulses[: n - time, fired] @ self.weights[fired]
            potentials[time:, fired] = 0
        times, sources = np.nonzero(spikes)
        ages = np.append(self.ages + n, n - 1 - times)
        has_effect = ages < min(self.memory, int(self.reset_ages.max()))
        self.ages = ages[has_effect]
        self.sources = np.append(self.sources, sources)[has_effect]
        return spikes, potentials
