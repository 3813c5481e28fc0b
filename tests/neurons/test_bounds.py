import math

import numpy as np
import pytest

from companion import neurons
from companion.neurons import GLNetwork, Sigmoid

WEIGHTS = [[0, 0, 0.1], [0.05, 0, -0.02], [0, 0, 0]]
WEAK = GLNetwork(WEIGHTS, leak=0.5, rate=Sigmoid(floor=0.3, slope=0.5))


def test_bounds_equal_their_formulas():
    n = 10**8
    xi = 0.25
    assert neurons.martingale_bound(10, n=101, length=2, seen=0.5) == pytest.approx(math.exp(-2))
    assert neurons.transition_bound(n, epsilon=0.01, xi=xi) == pytest.approx(2 * math.exp(-2))
    assert neurons.false_link_bound(n, epsilon=0.02, xi=xi) == pytest.approx(4e10 * math.exp(-2))
    compute_missed_bound = lambda p: neurons.missed_link_bound(
        n, epsilon=0.08, xi=xi, m=0.1, p_star=p, observed=2
    )
    assert compute_missed_bound(0.4) == pytest.approx(4 * math.exp(-2))
    assert compute_missed_bound(0.01) == pytest.approx(4 * math.exp(-2) + 2)
    nu = 10_000**0.6 / (4999 / 8)
    rare = neurons.rare_past_bound(10_000, xi=0.1, p_star=0.5, observed=2)
    assert math.log(rare) == pytest.approx(-4999 / 32 * (1 - nu) ** 2)
    with pytest.raises(ValueError, match="epsilon"):
        neurons.missed_link_bound(n, epsilon=0.2, xi=xi, m=0.1, p_star=0.1, observed=2)


def test_constants_equal_closed_forms():
    full = neurons.constants(WEAK, 2)
    partial = neurons.constants(WEAK, 2, observed=[0, 2])
    slope = 0.5 / math.cosh(0.5 / 0.2 * 0.1) ** 2
    assert (full.interval, partial.interval) == ((-0.02, 0.1), (0, 0.1))
    assert (full.m, partial.m) == pytest.approx((0.02 * slope, 0.1 * slope), rel=1e-3)
    assert (full.hidden_weight, partial.hidden_weight) == (0, 0.02)
    assert (partial.p_star, partial.gamma, partial.rho) == pytest.approx((0.3, 0.5, 2))
    assert partial.chi == pytest.approx(0.7 + 0.5 * 2 * 0.12) and partial.alpha0 == 0
    assert partial.coupling_bound(10) == pytest.approx(0.5 * 2 * 10 * 0.02 / 0.18)
    assert full.coupling_bound(10) == 0 and neurons.constants(WEAK, 1).m == math.inf


@pytest.mark.parametrize("pulse", [{"leak": 1}, {"pulse": lambda t: 1}])
def test_alpha0_with_a_constant_pulse(pulse):
    result = neurons.constants(GLNetwork(WEIGHTS, rate=WEAK.rate, **pulse), 2, [0, 2])
    z = math.exp(-result.alpha0)
    assert result.chi == math.inf and 0.7 * z + 0.5 * 0.12 * z / (1 - z) == pytest.approx(1)


@pytest.mark.parametrize(("power", "total"), [(1, math.inf), (1.5, 2.612375), (2, math.pi**2 / 6)])
def test_rho_of_a_power_law_pulse(power, total):
    network = GLNetwork(WEIGHTS, rate=WEAK.rate, pulse=lambda t: (1 + t) ** -power)
    assert neurons.constants(network, 2).rho == pytest.approx(total, rel=1e-5)


def test_a_huge_weight_gives_a_vacuous_bound():
    network = GLNetwork([[0, 1e40], [0, 0]], rate=WEAK.rate)
    assert neurons.constants(network, 1, [1]).coupling_bound(2) > 1


def test_rate_overflow_at_large_potentials_is_skipped():
    network = GLNetwork(WEIGHTS, rate=lambda u: 0.1 + 0.8 / (1 + math.exp(-10 * u)))
    result = neurons.constants(network, 2)
    assert (result.p_star, result.gamma) == pytest.approx((0.1, 2))


def test_saturated_rate_gives_m_zero():
    assert neurons.constants(neurons.five_neurons(), 2).m == 0


@pytest.mark.parametrize("leak", [0.5, 0.95])
def test_coupling_discrepancy_is_below_its_bound(leak):
    network = GLNetwork(WEIGHTS, leak=leak, rate=WEAK.rate)
    runs = [neurons.couple(network, 2, [0, 2], 8, rng=seed) for seed in range(300)]
    assert np.array_equal(runs[5][0], network.simulate(8, rng=5))
    differs = np.array([full != coupled for full, coupled in runs])
    assert not differs[..., :2].any()
    result = neurons.constants(network, 2, [0, 2])
    assert (result.chi < 1) == (leak == 0.5)
    assert 0 < differs.any(axis=(1, 2)).mean() < result.coupling_bound(8) < np.inf


def test_the_target_must_be_observed():
    with pytest.raises(ValueError, match="target"):
        neurons.constants(WEAK, 2, [0, 1])
