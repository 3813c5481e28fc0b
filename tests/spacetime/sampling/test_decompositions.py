import math
import pickle
from itertools import count, islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion.chains import VLMC, Renewal, fit_bic
from companion.neurons import GLNetwork, Sigmoid
from companion.reference import sampling as reference
from companion.spacetime import (
    ChainDecomposition,
    Hawkes,
    Lattice,
    LinearGL,
    NestedDecomposition,
    NonlinearGL,
    Term,
)
from spacetime.sampling import oracles
from spacetime.sampling.oracles import ExplicitDecomposition

seeds = st.integers(0, 10**6)
WEIGHTS = np.array([[0, 0.06, -0.05], [-0.04, 0, 0.03], [0.02, -0.03, 0]])


def assert_rebuilds(model, probability, pasts):
    for past in pasts:
        for i in model.neurons:
            assert model.rebuild(past, i) == pytest.approx(probability(past, i), abs=1e-12, rel=0)


def make_random_chain(seed):
    rng = np.random.default_rng(seed)
    contexts = [""]
    for _ in range(rng.integers(7)):
        word = contexts.pop(rng.integers(len(contexts)))
        contexts += ["0" + word, "1" + word]
    probabilities = rng.choice([0, 1, *rng.random(8)], len(contexts))
    return VLMC({word: [1 - p, p] for word, p in zip(contexts, probabilities)}, "01")


@given(seeds)
@settings(max_examples=25)
def test_a_chain_is_rebuilt_with_the_weights_of_5_1(seed):
    chain = make_random_chain(seed)
    model = ChainDecomposition(chain)
    pasts = oracles.enumerate_pasts(6, 1)
    probability = lambda past, i=0: chain.predict("".join(map(str, past.ravel())))[1]
    assert_rebuilds(model, probability, pasts)
    p = np.array(list(map(probability, pasts)))
    tables = [p.reshape(-1, 2**level) for level in range(7)]
    alpha = [(table.min(axis=0) + (1 - table).min(axis=0)).min() for table in tables]
    weights = {len(term.sites): term.weight for term in model.terms(0)}
    assert [weights.get(k, 0) for k in range(7)] == pytest.approx(np.diff(alpha, prepend=0))


def test_trees_with_missing_pasts():
    no_double = VLMC({"01": [1, 0], "00": [0.6, 0.4], "10": [0.8, 0.2]})
    fitted = fit_bic("0010001000010010" * 30, depth=5, c=0.01).model
    for chain in no_double, fitted:
        x = str(chain.simulate(60, rng=0))
        for end in range(6, 60):
            rebuilt = ChainDecomposition(chain).rebuild(x[:end])
            assert rebuilt == pytest.approx(chain.predict(x[:end])[1], abs=1e-12)


@pytest.mark.parametrize(
    "q", [lambda k: 0.3 + 0.2 / (-2) ** k, lambda k: [0.1, 0.5, 0.3][min(k, 2)]]
)
def test_a_renewal_process_is_rebuilt(q):
    probability = lambda past, i: q(int(past[::-1].argmax()) if past.any() else 1000)
    assert_rebuilds(ChainDecomposition(Renewal(q)), probability, oracles.enumerate_pasts(7, 1))


def test_a_polynomial_memory_is_sparse_but_has_no_exponential_moment():
    model = ChainDecomposition(Renewal(lambda k: 0.3 + 0.2 / (k + 1) ** 2))
    assert model.sparsity == pytest.approx(0.2 * math.pi**2 / 6, abs=5e-4)
    assert (model.phi(1e-6), model.theta_limit) == (math.inf, 0)
    assert model.rebuild("1" + "0" * 1500) == pytest.approx(0.3 + 0.2 / 1501**2, abs=1e-12, rel=0)
    with pytest.raises(ValueError, match="decays too slowly"):
        ChainDecomposition(Renewal(lambda k: 0.3 + 0.2 / (k + 1))).perfect_sample(5)


@given(seeds)
@settings(max_examples=10)
def test_hawkes_is_rebuilt(seed):
    kernel = np.random.default_rng(seed).choice([0, -0.08, 0.03, 0.08], (2, 2, 3))
    model = Hawkes([0.5, 0.49], kernel)
    probability = lambda past, i: reference.compute_hawkes_probability(
        model.baseline, kernel, past, i
    )
    assert_rebuilds(model, probability, oracles.enumerate_pasts(3, 2))
    assert_rebuilds(model, lambda past, i: model.predict(past)[i], oracles.enumerate_pasts(2, 2))
    terms = [reference.decompose_hawkes(model.baseline, kernel, i) for i in model.neurons]
    for theta in 0, 0.3:
        expected = max(reference.compute_phi(neuron_terms, theta) for neuron_terms in terms)
        assert model.phi(theta) == pytest.approx(expected)


def test_no_weight_on_the_empty_set():
    model = Hawkes(0.4, [[[0.6, -0.4]]])
    assert_rebuilds(
        model, lambda x, i: 0.4 + 0.6 * x[1, 0] - 0.4 * x[0, 0], oracles.enumerate_pasts(2, 1)
    )


@pytest.mark.parametrize(
    "options, pulse",
    [
        ({"leak": [0.5, 0.1, 0]}, lambda j, lag: [0.5, 0.1, 0][j] ** (lag - 1)),
        ({"pulse": [1, 0, 0.7]}, lambda j, lag: [1, 0, 0.7][lag - 1]),
    ],
)
def test_linear_gl_is_rebuilt(options, pulse):
    model = LinearGL(GLNetwork(WEIGHTS, baseline=0.3, **options))
    probability = lambda past, i: oracles.compute_gl_probability(
        WEIGHTS, pulse, lambda u: 0.3 + u, past, i
    )
    assert_rebuilds(model, probability, oracles.enumerate_pasts(3, 3))


@pytest.mark.parametrize(
    "options, rate, growth",
    [
        ({"leak": 0.2, "rate": Sigmoid(0.1, 3, 0.02)}, Sigmoid(0.1, 3, 0.02), 1),
        ({"leak": 0.2, "baseline": 0.02}, lambda u: max(u + 0.02, 0), 2),
        ({"pulse": [1, 0.2, 0.04], "rate": [Sigmoid()] * 3}, Sigmoid(), 1),
    ],
)
def test_nonlinear_gl_is_rebuilt(options, rate, growth):
    model = NonlinearGL(GLNetwork(WEIGHTS, **options), growth)
    pulse = lambda j, lag: 0.2 ** (lag - 1) * (lag < 4 or "leak" in options)
    probability = lambda past, i: oracles.compute_gl_probability(WEIGHTS, pulse, rate, past, i)
    long_pasts = np.random.default_rng(0).random((10, 12, 3)) < 0.2
    assert_rebuilds(model, probability, [*oracles.enumerate_pasts(2, 3), *long_pasts])


def test_nonlinear_weights_are_the_differences_of_alpha():
    rate = Sigmoid(0.1, 4, 0.03)
    pulse = [1, 0.6, 0.3]
    model = NonlinearGL(GLNetwork(WEIGHTS, pulse=pulse, rate=rate))
    pasts = oracles.enumerate_pasts(3, 3)
    p = np.array(
        [
            oracles.compute_gl_probability(WEIGHTS, lambda j, k: pulse[k - 1], rate, x, 2)
            for x in pasts
        ]
    )
    alpha = []
    for level, sources in enumerate([[], [2], [2, 0], [2, 0, 1]]):
        known_sites = pasts[:, 3 - level :, sources].reshape(512, -1)
        alpha.append(min(1 - np.ptp(p[(known_sites == row).all(axis=1)]) for row in known_sites))
    weights = {len(term.sites): term.weight for term in model.terms(2)}
    assert [weights.get(size, 0) for size in (0, 1, 4, 9)] == pytest.approx(np.diff([0, *alpha]))


MODELS = [
    Hawkes(0.3, np.multiply.outer(WEIGHTS, [2, 1, 0.5])),
    LinearGL(GLNetwork(WEIGHTS, leak=0.3, baseline=0.3)),
    NonlinearGL(GLNetwork(WEIGHTS, leak=0.1, rate=Sigmoid(slope=0.5))),
    ChainDecomposition(Renewal([0.2, 0.4, 0.35, 0.3])),
    Lattice(Hawkes(0.3, np.multiply.outer(WEIGHTS, [2, 1])), 1),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_closed_forms_equal_the_sums_over_terms_and_models_are_picklable(model):
    explicit = ExplicitDecomposition(model.terms, model.neurons)
    assert model.sparsity == pytest.approx(explicit.sparsity, rel=1e-11)
    assert model.phi(0.1) == pytest.approx(explicit.phi(0.1), rel=1e-11)
    assert model.laplace_bound(0.1) == pytest.approx(explicit.laplace_bound(0.1), rel=1e-11)
    assert model.phi(model.theta_limit) == pytest.approx(1)
    assert model.laplace_bound(1e4) == math.inf
    sample = model.perfect_sample(50, neurons=[0], rng=1)
    restored = pickle.loads(pickle.dumps(model))
    assert np.array_equal(restored.perfect_sample(50, neurons=[0], rng=1), sample)


def test_closed_forms():
    model = LinearGL(GLNetwork([[0, -0.1], [0, 0]], leak=0.5, baseline=0.3))
    z = 0.5 * math.exp(0.1)
    assert model.phi(0.1) == pytest.approx(0.2 * (z / (1 - z) ** 2 + z / (1 - z)))
    assert model.phi(0.7) == math.inf
    assert Hawkes(0.2, [[[0.3]]]).theta_limit == pytest.approx(-math.log(0.3))
    assert Hawkes(0.2, [[[0.0]]]).laplace_bound(1e4) == 1


def make_geometric_model(p):
    list_sites = lambda k: [(0, -lag) for lag in range(1, k + 1)]
    return ExplicitDecomposition(
        lambda i: (Term((1 - p) ** k * p, list_sites(k), lambda x: 0.5) for k in count())
    )


def test_an_infinite_sequence_of_terms():
    z = 0.25 * math.exp(0.2)
    assert make_geometric_model(0.75).sparsity == pytest.approx(1 / 3, rel=1e-12)
    assert make_geometric_model(0.75).phi(0.2) == pytest.approx(0.75 * z / (1 - z) ** 2, rel=1e-12)
    assert make_geometric_model(0.75).phi(2) == math.inf
    with pytest.raises(ValueError, match="m̄ = 1$"):
        make_geometric_model(0.5).perfect_sample(3)


def test_terms_beyond_the_cache_limit_are_still_chosen():
    model = LinearGL(GLNetwork([[0, 1e-6], [0, 0]], leak=0.998, baseline=0.1))
    term = model._choose_term(1, 1 - 1e-6 * 0.998**2500.5 / 0.002)
    assert term.sites == next(islice(model.terms(1), 2501, None)).sites


def test_a_lattice_is_translation_invariant():
    lattice = Lattice(Hawkes(0.3, np.multiply.outer(WEIGHTS, [2, 1])), 1)
    assert lattice.rebuild(lambda j, s: (j, s) == (-8, -2), -7) == pytest.approx(0.36)
    assert lattice.rebuild(lambda j, s: (j, s) == (101, -1), 100) == pytest.approx(0.24)


def test_a_string_is_read_in_the_alphabet_of_the_chain():
    for silent, spike in "ab", "10":
        chain = VLMC({silent: [0.3, 0.7], spike: [0.5, 0.5]}, silent + spike)
        assert list(map(ChainDecomposition(chain).rebuild, chain.alphabet)) == [0.7, 0.5]


def test_a_slow_exponential_pulse_keeps_its_exponential_moment():
    weights = [[0, 1e-5], [0, 0]]
    by_leak = GLNetwork(weights, leak=0.98)
    by_function = GLNetwork(weights, pulse=lambda lag: 0.98**lag)
    assert LinearGL(by_function).theta_limit == pytest.approx(LinearGL(by_leak).theta_limit)
    assert 0 < NonlinearGL(by_leak).theta_limit < LinearGL(by_leak).theta_limit
    assert LinearGL(GLNetwork(weights, pulse=lambda lag: (1 + lag) ** -4.0)).theta_limit == 0


def test_a_large_network_with_a_listed_pulse_for_each_neuron():
    ring = 0.05 * np.roll(np.eye(800), 1, axis=1)
    assert LinearGL(GLNetwork(ring, pulse=[[1, 0.5]] * 800)).sparsity == pytest.approx(0.175)


class ScalarExtremes(NestedDecomposition):
    """Its extremes are single numbers, where arrays are needed."""

    def __init__(self, beta):
        self.beta = beta

    def oscillations(self, neuron, levels):
        return self.beta(levels)

    def extremes(self, neuron, x):
        return 0.2, 0.5


constant_half = lambda x: 0.5


@pytest.mark.parametrize(
    "call, message",
    [
        (
            lambda: ExplicitDecomposition(lambda i: [Term(0.9, [], constant_half)]).sparsity,
            "sum to 1; got 0.9",
        ),
        (lambda: ExplicitDecomposition(lambda i: []).sparsity, "sum to 1; got 0"),
        (
            lambda: ExplicitDecomposition(lambda i: [Term(1, [(0, 0)], constant_half)]).sparsity,
            "−1 or earlier",
        ),
        (
            lambda: ExplicitDecomposition(lambda i: [(1, [], constant_half)]).sparsity,
            "must give Term",
        ),
        (
            lambda: ExplicitDecomposition(lambda i: [Term(1, [], lambda x: 1.5)]).perfect_sample(1),
            "probability",
        ),
        (
            lambda: ExplicitDecomposition(lambda i: [Term(1, [], lambda x: None)]).perfect_sample(
                1
            ),
            "probability",
        ),
        (
            lambda: ExplicitDecomposition(lambda i: [Term(1, [], lambda x: 1.5)]).rebuild([]),
            "probability",
        ),
        (
            lambda: ExplicitDecomposition(lambda i: [(1, [], constant_half)]).table(),
            "must give Term",
        ),
        (lambda: ExplicitDecomposition(lambda i: None).sparsity, "must give Term"),
        (
            lambda: ExplicitDecomposition(lambda i: [Term(1, (0, -1), constant_half)]).sparsity,
            "list of pairs",
        ),
        (
            lambda: (
                ExplicitDecomposition(
                    lambda i: [Term(1, [(0, -1), (0, -1.5)], constant_half)]
                ).sparsity
            ),
            "whole times",
        ),
        (
            lambda: ExplicitDecomposition(lambda i: [Term(1, [(1, -1)], constant_half)]).rebuild(
                [1]
            ),
            "among",
        ),
        (
            lambda: ExplicitDecomposition(lambda i: [Term(1, [], constant_half)], 3).sparsity,
            "distinct labels",
        ),
        (
            lambda: ExplicitDecomposition(lambda i: [Term(1, [], constant_half)], []).sparsity,
            "distinct labels",
        ),
        (lambda: ScalarExtremes(lambda levels: 0.3).sparsity, "one β for each level"),
        (lambda: ScalarExtremes(lambda levels: 0.3 * 0.5**levels).rebuild([]), "two arrays of 1"),
        (lambda: MODELS[0].perfect_sample(5, neurons=np.arange(3) > 0), "among"),
        (lambda: MODELS[0].perfect_sample(5, neurons=np.eye(2)), "among"),
        *((lambda model=model: list(model.terms(-1)), "among") for model in MODELS[:4]),
        (lambda: LinearGL(GLNetwork(WEIGHTS, pulse=np.ones(70_000))), "65,536 values"),
        (lambda: Hawkes(0.1, [[0.1]]), "kernel must be"),
        (lambda: Hawkes([0.1, 0.1], [[[0.1]]]), "baseline"),
        (lambda: Hawkes(0.1, [[[np.nan]]]), "finite"),
        (lambda: Hawkes(0.1, [[[-0.2]]]).perfect_sample(5), r"\(5.4\).*-0.1 to 0.1"),
        (lambda: Hawkes(0.1, [[[0.7, 0.6]]]).perfect_sample(5), "m̄ = 1.3"),
        (lambda: Hawkes(0.1, [[[0.2]]]).perfect_sample(10**10), "limit"),
        (lambda: Hawkes(0.1, [[[0.2]]]).simulate(5, past=[[2]]), "past"),
        (lambda: MODELS[0].perfect_sample(5, neurons=[3]), "among"),
        (lambda: MODELS[0].genealogy(0, 0), "pair"),
        (lambda: MODELS[1].perfect_sample(10**8), "limit"),
        (lambda: MODELS[1].rebuild([[0, 1]]), "past"),
        (lambda: MODELS[4].perfect_sample(5), "neurons must list"),
        (lambda: LinearGL(GLNetwork(WEIGHTS, leak=0.1)).perfect_sample(1), r"\(5.7\)"),
        (lambda: LinearGL(GLNetwork(WEIGHTS, leak=1)), "m̄ is infinite"),
        (lambda: LinearGL(GLNetwork(WEIGHTS, rate=Sigmoid())), "NonlinearGL"),
        (lambda: NonlinearGL(GLNetwork(WEIGHTS, rate=lambda u: 0.5 - u)).sparsity, "decrease"),
        (lambda: NonlinearGL(GLNetwork(WEIGHTS), lipschitz=0.01).rebuild([]), "lipschitz"),
        (lambda: ChainDecomposition(VLMC({"": [0.2, 0.3, 0.5]}, "abc")), "two symbols"),
        (lambda: ChainDecomposition("0110"), "VLMC"),
    ],
)
def test_invalid_input_raises_a_descriptive_error(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_slow_leak_is_rebuilt():
    weights = 1e-4 * (1 - np.eye(8))
    model = LinearGL(GLNetwork(weights, leak=0.95, baseline=0.1))
    past = np.tile(np.arange(8) > 0, (40, 1))
    assert model.rebuild(past) == pytest.approx(
        0.1 + 7e-4 * (1 - 0.95**40) / 0.05, abs=1e-12, rel=0
    )
