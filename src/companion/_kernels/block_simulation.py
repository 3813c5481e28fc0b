"""Block-parallel evaluation of the recursion ``state, output = step(state, input)``.

Chains, GL networks and Hawkes processes are all simulated by such a recursion, whose inputs are
uniforms. NumPy is slow at one step but fast at a thousand independent steps. So time is cut into
blocks, which advance together, each from a *guess* of its initial state.

A block is *stale* if it did not start where the previous block ended. It is rerun from that state,
on the same inputs. Two trajectories on the same inputs usually *coalesce* (reach the same state)
within a few steps and are equal from then on, so the rerun stops there. Once no block is stale,
the outputs are exactly those of the sequential loop, which is `reference.chains.simulate_chain`,
`reference.neurons.simulate_network` or `reference.sampling.simulate_hawkes`, depending on `step`.
"""

from collections.abc import Callable

import numpy as np

from companion._numerics import ArrayPair, transpose_blocks

type Advance = Callable[[np.ndarray, np.ndarray], ArrayPair]


class BlockSimulation:
    """Run every block once from its guess. `finish` then corrects the stale blocks.

    - `advance(states, inputs)` maps states [..., block] and inputs [time, ..., block] to the final
      states and the outputs [time, ..., block]. It must not modify its arguments.
    - `starts` [..., block] holds the true initial state of block 0, and guesses for the others.
    - `inputs` is [block, time, ...].
    - `stride` is the number of steps between two checkpoints, where a rerun tests for coalescence.

    `checkpoints` [checkpoint, ..., block] holds the states, from the initial to the final ones.
    `outputs` has an array [time, ..., block] for each segment between two checkpoints.
    """

    def __init__(self, advance: Advance, starts: np.ndarray, inputs: np.ndarray, stride: int):
        self.advance = advance
        self.inputs = inputs
        self.segments = [slice(time, time + stride) for time in range(0, inputs.shape[1], stride)]
        self.checkpoints = np.repeat(starts[None], len(self.segments) + 1, axis=0)
        self.outputs: list[np.ndarray] = []
        for index, segment in enumerate(self.segments):
            ends, outputs = advance(self.checkpoints[index], transpose_blocks(inputs[:, segment]))
            self.checkpoints[index + 1] = ends
            self.outputs.append(outputs)

    def find_stale_blocks(self) -> np.ndarray:
        """Return the indices of the blocks that did not start where the previous block ended."""
        return 1 + _find_mismatches(self.checkpoints[0, ..., 1:], self.checkpoints[-1, ..., :-1])

    def rerun_in_parallel(self, max_stalls: float, min_count: int = 1) -> None:
        """Rerun all stale blocks together, while there are at least `min_count` of them.

        A pass *stalls* if it corrects under a tenth of them, as in a periodic process, which never
        coalesces. The passes stop at `max_stalls`.
        """
        stale_count = len(self.inputs)
        while len(stale := self.find_stale_blocks()) >= min_count:
            max_stalls -= len(stale) > 0.9 * stale_count
            if max_stalls <= 0:
                break
            stale_count = len(stale)
            self._rerun(stale)

    def finish(self, out: np.ndarray, max_stalls: float) -> None:
        """Correct all blocks, and write the outputs to the contiguous `out` [time, ...].

        Blocks that are still stale after `rerun_in_parallel` are rerun one by one, oldest first.
        """
        self.rerun_in_parallel(max_stalls)
        while len(stale := self.find_stale_blocks()):
            self._rerun(stale[:1])
        outputs = np.concatenate(self.outputs).reshape(-1, len(self.inputs))
        transpose_blocks(outputs, out.reshape(len(self.inputs), -1))

    def _rerun(self, blocks: np.ndarray) -> None:
        """Rerun the sorted `blocks` together, each until it coalesces with its previous run."""
        states = self.checkpoints[-1].take(blocks - 1, axis=-1)
        self.checkpoints[0][..., blocks] = states
        for segment, outputs, checkpoint in zip(self.segments, self.outputs, self.checkpoints[1:]):
            is_contiguous = blocks[-1] - blocks[0] < len(blocks)  # then a slice avoids copies
            selection = slice(blocks[0], blocks[-1] + 1) if is_contiguous else blocks
            inputs = transpose_blocks(self.inputs[selection, segment])
            states, outputs[..., selection] = self.advance(states, inputs)
            mismatches = _find_mismatches(states, checkpoint[..., selection])
            checkpoint[..., selection] = states
            if not len(mismatches):
                break
            blocks = blocks[mismatches]
            states = states.take(mismatches, axis=-1)


def _find_mismatches(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the blocks in which two arrays of states [..., block] differ."""
    return np.flatnonzero((first != second).any(axis=tuple(range(first.ndim - 1))))
