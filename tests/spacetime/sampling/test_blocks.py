import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion.spacetime import Blocks, Hawkes, Lattice

PERSISTENT = Hawkes(0.1, [[[0.8]]])


@given(st.integers(2, 200), st.data())
def test_blocks_and_radii_follow_their_definitions(length, data):
    grid = data.draw(st.integers(1, length // 2))
    memory = data.draw(st.integers(1, grid))
    blocks = Blocks(PERSISTENT, length, memory=memory, grid=grid)
    k = length // (2 * grid)
    expected = [range((n - 1) * grid + 1 - memory, n * grid + 1) for n in range(1, 2 * k + 1)]
    assert blocks.times == [*expected, range(2 * k * grid + 1 - memory, length + 1)]
    fractions = np.array([len(times) - memory for times in blocks.times]) / length
    families = fractions[::2], fractions[1::2]
    hoeffding = sum(math.sqrt(3 / 2 * ((2 * 5 * s) ** 2).sum()) for s in families)
    tropp = sum(math.sqrt(8 * 3 * ((2 * 7 * 5**2 * s) ** 2).sum()) for s in families)
    scalar = blocks.deviation(3, bound=5, functions=7)
    matrix = blocks.matrix_deviation(3, bound=5, functions=7)
    assert (scalar.radius, matrix.radius) == pytest.approx((hoeffding, tropp))
    assert scalar.probability - blocks.failure_bound == pytest.approx(14 * math.exp(-3))
    assert matrix.probability - blocks.failure_bound == pytest.approx(28 * math.exp(-3))


def test_the_default_grid_makes_failure_of_order_one_over_t():
    blocks = Blocks(PERSISTENT, 1000, memory=2, theta=0.1)
    psi = 0.2 / (1 - 0.8 * math.exp(0.1))
    assert (blocks.grid, blocks.count) == (141, 7)
    assert blocks.failure_bound == pytest.approx(7 * psi * math.exp(-14) / (1 - math.exp(-0.1)))
    assert blocks.failure_bound < psi / (1 - math.exp(-0.1)) / 1000


def test_copies_are_stationary_independent_and_equal_on_contained_blocks():
    blocks = Blocks(PERSISTENT, 4, grid=2)
    rng = np.random.default_rng(0)
    runs = [blocks.couple(rng=rng) for _ in range(3000)]
    assert all(
        agrees
        for run in runs
        for agrees, is_contained in zip(run.agree, run.contained)
        if is_contained
    )
    # The first time of a block is B - m + 1 = 2 steps after its cutoff.
    assert np.mean([run.contained for run in runs], axis=0) == pytest.approx([0.36] * 3, abs=0.035)

    def compute_correlation(pairs):
        return np.corrcoef(np.array(pairs, float).T)[0, 1]

    get_facing_ends = lambda parts: (parts[0][-1, 0], parts[2][0, 0])
    assert compute_correlation([get_facing_ends(run.originals) for run in runs]) == pytest.approx(
        0.64, abs=0.06
    )
    assert compute_correlation([get_facing_ends(run.copies) for run in runs]) == pytest.approx(
        0, abs=0.06
    )
    assert compute_correlation([run.copies[1][:2, 0] for run in runs]) == pytest.approx(
        0.8, abs=0.06
    )


def test_wide_blocks_of_an_infinite_network_couple():
    lattice = Lattice(Hawkes(0.1, np.full((3, 3, 1), 0.15)), 1)
    blocks = Blocks(lattice, 200, neurons=range(-1, 2))
    coupling = pickle.loads(pickle.dumps(blocks.couple(rng=0)))
    assert blocks.failure_bound < 0.01 and coupling.good and all(coupling.agree)
    assert coupling.copies[0].shape == (blocks.grid + 1, 3)
    assert not any(array.flags.writeable for array in coupling.originals + coupling.copies)


@pytest.mark.parametrize(
    "options, message",
    [({"theta": 0.3}, "below 0.2231"), ({}, "two blocks"), ({"grid": 11}, "grid")],
)
def test_invalid_blocks_raise_value_error(options, message):
    with pytest.raises(ValueError, match=message):
        Blocks(PERSISTENT, 20, **options)
