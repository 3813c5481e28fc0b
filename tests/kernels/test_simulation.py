"""The block-parallel simulators, with blocks short enough for the reference to check many."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion._kernels import chain_simulation, gl_simulation
from companion._kernels.block_simulation import BlockSimulation
from companion.reference import chains, neurons

seeds = st.integers(0, 10**6)


def advance_counter(states, inputs):
    """Add each input modulo 7. An input of 0 resets the state, so trajectories coalesce there."""
    outputs = np.empty_like(inputs)
    for time, row in enumerate(inputs):
        states = outputs[time] = np.where(row, (states + row) % 7, 0)
    return states, outputs


@given(
    seed=seeds,
    shape=st.tuples(st.integers(1, 12), st.integers(1, 12)),
    stride=st.integers(1, 13),
    max_stalls=st.sampled_from([0, 2, np.inf]),
    reset_probability=st.sampled_from([0, 0.05, 0.5]),
)
def test_blocks_equal_the_sequential_loop(seed, shape, stride, max_stalls, reset_probability):
    rng = np.random.default_rng(seed)
    inputs = rng.integers(1, 7, shape) * (rng.random(shape) >= reset_probability)
    starts = rng.integers(7, size=len(inputs))
    outputs = np.empty(inputs.size, int)
    simulation = BlockSimulation(advance_counter, starts, inputs, stride)
    simulation.finish(outputs, max_stalls)
    end, expected = advance_counter(starts[0], inputs.ravel())
    assert outputs.tolist() == expected.tolist()
    assert simulation.checkpoints[-1, -1] == end


def test_a_rerun_stops_at_the_first_checkpoint_after_coalescence():
    step_counts = []

    def advance(states, inputs):
        step_counts.append(inputs.size)
        return advance_counter(states, inputs)

    inputs = np.ones((5, 20), int)
    inputs[:, 1] = 0
    BlockSimulation(advance, np.zeros(5, int), inputs, 4).finish(np.empty(100, int), 3)
    assert sum(step_counts) == 100 + 4 * 4


@settings(max_examples=40)
@given(seeds, st.integers(1, 30), st.sampled_from([0, 0.01, 1]), st.sampled_from([0, 10**6]))
def test_chain_simulator_equals_the_reference(seed, size, noise, max_ranked):
    """A cycle through `size` symbols, perturbed by `noise`, coalesces never, slowly or quickly."""
    rng = np.random.default_rng(seed)
    laws = np.roll(np.eye(size), 1, axis=1) + noise * rng.random((size, size)) ** 4
    laws /= laws.sum(axis=1, keepdims=True)
    successors = np.tile(np.arange(size), (size, 1))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "BLOCK": 5,
            "BURN_IN": 2,
            "BATCH": 503,
            "MAX_RANKED_EDGES": max_ranked,
        }.items():
            patch.setattr(chain_simulation, name, value)
        simulator = chain_simulation.ChainSimulator(laws, successors, np.ones(size, bool))
        codes = simulator.simulate(0, 1100, np.random.default_rng(seed))
    transitions = {(symbol,): law for symbol, law in enumerate(laws)}
    uniforms = np.random.default_rng(seed).random(1100)
    assert codes.tolist() == chains.simulate_chain(transitions, range(size), (0,), uniforms)


@settings(max_examples=40)
@given(seeds, st.integers(1, 4), st.integers(1, 2), st.booleans())
def test_gl_simulators_equal_the_reference(seed, size, length_factor, has_common_leak):
    rng = np.random.default_rng(seed)
    leak = np.resize(rng.choice([0, 0.3, 0.9, 1], 1 if has_common_leak else size), size)
    baseline = rng.uniform(0, 0.3, size)
    weights = rng.uniform(-0.3, 0.5, (size, size)) * (rng.random((size, size)) < 0.7)
    np.fill_diagonal(weights, 0)
    uniforms = rng.random((2 * 45 * length_factor, size))
    pulses = [lambda lag, mu=mu: mu**lag for mu in leak]
    rates = [lambda u, q=q: u + q for q in baseline]
    spikes = neurons.simulate_network(weights, pulses, rates, uniforms)
    potentials = [
        [neurons.compute_potential(spikes[:t], i, weights, pulses) for i in range(size)]
        for t in range(len(spikes))
    ]
    table = leak ** np.arange(len(spikes))[:, None]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ("CHECKPOINT_STRIDE", 3), ("MIN_CHECKPOINTS", 3), ("MAX_CHECKPOINTS", 5):
            patch.setattr(gl_simulation, name, value)  # blocks of 9 or 15 steps, which divide 45
        for expected in spikes, np.array(potentials):
            for simulator in (
                gl_simulation.GeometricSimulator(weights, leak, lambda u: u + baseline),
                gl_simulation.TabulatedSimulator(weights, table, lambda u: u + baseline),
            ):
                result = np.empty_like(expected)
                for batch, out in zip(np.split(uniforms, 2), np.split(result, 2)):
                    simulator(batch, out)
                assert np.allclose(result, expected, atol=1e-12)
