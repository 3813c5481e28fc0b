"""Simulation of a chain as a finite automaton. Equals `reference.chains.simulate_chain`.

Each step draws a symbol by inversion of the current state's distribution, and follows that
symbol's edge to the next state. Long samples are computed by `block_simulation`.

The tables are flat, with a row of `width` edges for each state: the alphabet size, rounded up to a
power of two for binary search. Inside a loop a state is held as the *offset* ``state * width`` of
its row, so ``offset + symbol`` is an edge and a step needs no multiplication.
"""

from bisect import bisect
from functools import cached_property

import numpy as np

from companion._kernels.block_simulation import BlockSimulation
from companion._numerics import ArrayPair, StepFunction, transpose_blocks
from companion.sequences import get_code_dtype

BLOCK = 255  # steps per block; odd, for `transpose_blocks`
BATCH = 1 << 19  # uniforms drawn at a time
BURN_IN = 48  # steps used to guess the initial state of a block
MAX_COMPOSED_STATES = 24  # for step 2 of `_run_blocks`
MAX_RANKED_EDGES = 1 << 16  # in the table of `_edge_table` that is indexed by rank


class ChainSimulator:
    """An automaton with the probabilities `laws` and next states `successors`, [state, symbol].

    `is_safe` [state] marks the states from which every reachable state has a distribution.
    `bounds` [edge] holds the cumulative distributions, with infinity in place of each total, so
    that rounding cannot select a symbol of probability 0. `targets` [edge] holds the next offsets.
    """

    def __init__(self, laws: np.ndarray, successors: np.ndarray, is_safe: np.ndarray) -> None:
        self.safe_states = np.flatnonzero(is_safe)
        self.width = 1 << (laws.shape[1] - 1).bit_length()
        self.dtype = dtype = get_code_dtype(laws.shape[1])
        padding = [(0, 0), (0, self.width - laws.shape[1])]
        cumulative = np.cumsum(np.pad(laws, padding), axis=1)
        self.bounds = np.where(cumulative < cumulative[:, -1:], cumulative, np.inf).ravel()
        self.targets = np.pad(successors, padding).ravel() * self.width
        self.search_steps = [dtype(self.width >> k) for k in range(1, self.width.bit_length() - 1)]

    def simulate(self, state: int, n: int, rng: np.random.Generator) -> np.ndarray:
        """Return the codes [n] of the symbols that follow `state`, from ``rng.random(n)``."""
        codes = np.empty(n, self.dtype)
        uniform_buffer = np.empty(min(n, BATCH))
        for start in range(0, n, BATCH):
            batch = codes[start : start + BATCH]
            uniforms = rng.random(out=uniform_buffer[: len(batch)])
            split = len(batch) // BLOCK * BLOCK if len(batch) >= 64 * BLOCK else 0
            if split:
                state = self._run_blocks(state, uniforms[:split].reshape(-1, BLOCK), batch[:split])
            state, batch[split:] = self._run_loop(state, uniforms[split:])
        return codes

    @cached_property
    def _python_lists(self) -> tuple[list[float], list[int]]:
        return self.bounds.tolist(), self.targets.tolist()

    def _run_loop(self, state: int, uniforms: np.ndarray) -> tuple[int, list[int]]:
        """Return the final state and the symbols [time] of `uniforms` [time], in a scalar loop."""
        bounds, targets = self._python_lists
        width = self.width
        offset = state * width
        symbols = []
        for uniform in uniforms.tolist():
            edge = bisect(bounds, uniform, offset, offset + width)
            symbols.append(edge - offset)
            offset = targets[edge]
        return offset // width, symbols

    def _search_edges(self, offsets: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Return the edges that the uniforms `keys` select, by a binary search in each row."""
        for step in self.search_steps:  # every index is in range, and "clip" is the fastest mode
            offsets = offsets + step * (self.bounds[step - 1 :].take(offsets, mode="clip") <= keys)
        return offsets + (self.bounds.take(offsets, mode="clip") <= keys)

    @cached_property
    def _edge_table(self) -> tuple[StepFunction | None, int, np.ndarray, np.ndarray]:
        """The rank function, the width, and the target and symbol of each edge, for `_advance`.

        The *rank* of a uniform among the bounds of all states determines its symbol in every
        state. So with one edge per rank, a step needs no search. If that table would be too large,
        the rank function is None and there is one edge per symbol. For example, two states with
        p(0) = 0.3 and p(0) = 0.6 give three ranks: [0, 0.3), [0.3, 0.6) and [0.6, 1).
        """
        breakpoints = np.union1d([0], self.bounds[self.bounds < 1])
        offsets = np.arange(0, len(self.bounds), self.width)
        symbols = np.tile(np.arange(self.width, dtype=self.dtype), len(offsets))
        if (width := len(breakpoints)) * len(offsets) > MAX_RANKED_EDGES:
            return None, self.width, self.targets, symbols
        edges = self._search_edges(offsets[:, None], breakpoints).ravel()
        rank = StepFunction(breakpoints, np.arange(width), 1)
        return rank, width, self.targets[edges] // self.width * width, symbols[edges]

    def _advance(self, states: np.ndarray, keys: np.ndarray, has_output: bool = True) -> ArrayPair:
        """Return the final states [..., block] and the symbols [time, block].

        `keys` [time, block] holds ranks, or uniforms if there is no rank function. Without
        `has_output` the symbols are uninitialised, and `states` may have leading axes.
        """
        rank, width, targets, edge_symbols = self._edge_table
        offsets = states * width
        symbols = np.empty(keys.shape, self.dtype)
        for time, row in enumerate(keys):
            edges = offsets + row if rank else self._search_edges(offsets, row)
            if has_output:
                edge_symbols.take(edges, out=symbols[time], mode="clip")
            offsets = targets.take(edges, mode="clip")
        return offsets // width, symbols

    def _run_blocks(self, state: int, uniforms: np.ndarray, out: np.ndarray) -> int:
        """Write the symbols of `uniforms` [block, time] to `out`, and return the final state.

        1. Most chains coalesce quickly, so the last steps of a block predict its final state.
        2. If they do not, and there are few states, each block is run from every state. Composing
           these maps from initial to final state gives the true initial states.
        3. The scalar loop corrects the last stale blocks: for a few, it is faster than NumPy.
        """
        keys = uniforms
        if rank := self._edge_table[0]:  # in chunks that fit the CPU cache
            keys = np.concatenate([rank(uniforms[k : k + 64]) for k in range(0, len(uniforms), 64)])
        starts = np.full(len(keys), state)
        starts[1:], _ = self._advance(starts[1:], transpose_blocks(keys[:-1, -BURN_IN:]), False)
        simulation = BlockSimulation(self._advance, starts, keys, BLOCK)
        is_small = len(self.safe_states) <= MAX_COMPOSED_STATES
        if is_small and len(simulation.find_stale_blocks()) > 0.02 * len(keys):
            ends, _ = self._advance(self.safe_states[:, None], transpose_blocks(keys), False)
            ends_by_start = dict(zip(self.safe_states.tolist(), ends.tolist()))
            for block in range(1, len(keys)):
                starts[block] = ends_by_start[starts[block - 1]][block - 1]
            simulation = BlockSimulation(self._advance, starts, keys, BLOCK)
        simulation.rerun_in_parallel(max_stalls=2, min_count=32)
        symbols = out.reshape(keys.shape)
        symbols[:] = simulation.outputs[0].T
        for block, (start, end) in enumerate(zip(*simulation.checkpoints.tolist())):
            if start != state:
                end, symbols[block] = self._run_loop(state, uniforms[block])
            state = end
        return state
