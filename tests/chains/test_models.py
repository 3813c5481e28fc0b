"""Trees, chains and bounds against the full Markov chain on all pasts."""

import itertools
import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion import chains
from companion.reference import chains as reference

EXAMPLE = chains.VLMC({"1": [0.2, 0.8], "00": [0.5, 0.5], "010": [0.3, 0.7], "110": [0.7, 0.3]})
seeds = st.integers(0, 10**6)


def make_random_chain(seed, height=3, law_count=None):
    rng = np.random.default_rng(seed)
    alphabet = "abc"[: rng.integers(2, 4)]
    laws = rng.dirichlet(np.ones(len(alphabet)), law_count or 100)

    def grow_subtree(word):
        if len(word) == height or rng.random() < 0.3:
            return [word]
        return [leaf for b in alphabet for leaf in grow_subtree(b + word)]

    return chains.VLMC({word: rng.choice(laws) for word in grow_subtree("")}, alphabet)


def find_law(chain, past):
    return chain.transitions[reference.find_context(chain.contexts, past)]


def make_full_chain(chain, order=3):
    pasts = list(map("".join, itertools.product(chain.alphabet, repeat=order)))
    laws = np.array([find_law(chain, past) for past in pasts])
    matrix = np.zeros((len(pasts), len(pasts)))
    for (i, past), (a, symbol) in itertools.product(enumerate(pasts), enumerate(chain.alphabet)):
        matrix[i, pasts.index(past[1:] + symbol)] += laws[i, a]
    return pasts, laws, matrix, np.linalg.matrix_power(matrix, 1 << 14)[0]


def test_example_2_2():
    first = chains.Tree(["00", "010", "110", "1"])
    second = chains.Tree(["100", "10", "1"])
    fourth = chains.Renewal([0.5]).tree(6)
    assert first.is_irreducible and fourth.is_irreducible and not second.is_irreducible
    assert chains.Tree(["001", "201", "21"]).is_irreducible
    assert not chains.has_suffix_property(["000", "00", "100", "10", "1"])
    assert not second <= first and not second <= fourth
    assert chains.Tree([""]) < first.truncate(1) < first and first >= first and not first < first
    assert set(fourth.truncate(3)) == {"000", "100", "10", "1"}
    assert [first.context_of(past) for past in ("1100", "10", "1")] == ["00", None, "1"]
    assert set(first.to_networkx().successors("10")) == {"010", "110"}


@settings(max_examples=60)
@given(seeds)
def test_probabilities_entropy_and_memory(seed):
    chain = make_random_chain(seed)
    pasts, laws, matrix, stationary = make_full_chain(chain)
    np.testing.assert_allclose(chain.predict(pasts), laws)
    assert [chain.probability(past) for past in pasts] == pytest.approx(stationary)
    assert chain.entropy_rate() == pytest.approx(-stationary @ (laws * np.log(laws)).sum(axis=1))
    x = str(chain.simulate(12, rng=seed))
    terms = [find_law(chain, x[:t])[chain.alphabet.index(x[t])] for t in range(3, 12)]
    assert chain.log_likelihood([list(x)] * 2, depth=3) == pytest.approx(2 * np.log(terms).sum())
    assert chain.probability(x[3:], past=x[:3]) == pytest.approx(math.prod(terms))
    assert chain.probability(x) == pytest.approx(stationary[pasts.index(x[:3])] * math.prod(terms))
    assert chain.probability(x[1:], x[0]) == pytest.approx(
        chain.probability(x) / chain.probability(x[0])
    )
    suffix_weights = stationary * [past.endswith("a") for past in pasts]
    assert chain.conditional("a") == pytest.approx(suffix_weights @ laws / suffix_weights.sum())
    deviations = laws - stationary @ laws
    alphas = []
    for _ in range(3000):
        alphas.append(np.abs(deviations).max())
        deviations = matrix @ deviations
    assert chains.memory_coefficients(chain, 5) == pytest.approx(alphas[:5], abs=1e-9)
    assert chains.loss_of_memory(chain) == pytest.approx(1 + sum(alphas), rel=1e-5)


@settings(max_examples=60)
@given(seeds)
def test_minimal_tree(seed):
    chain = make_random_chain(seed, law_count=2)
    pasts, laws, _, _ = make_full_chain(chain)
    has_one_law = lambda w: len({tuple(law) for p, law in zip(pasts, laws) if p.endswith(w)}) == 1
    expected = {next(p[k:] for k in range(3, -1, -1) if has_one_law(p[k:])) for p in pasts}
    assert set(chains.minimal_tree(dict(zip(pasts, laws)))) == expected


def test_minimal_tree_ignores_pasts_that_never_occur():
    table = {"00": [0.5, 0.5], "10": [0.5, 0.5], "01": [1, 0], "11": [0.3, 0.7]}
    assert set(chains.minimal_tree(table)) == {"0", "1"}


def make_cycle(period):
    return chains.VLMC({(a,): np.eye(period)[(a + 1) % period] for a in range(period)})


@pytest.mark.parametrize(
    "chain",
    [
        EXAMPLE,
        make_random_chain(5, height=5),
        make_cycle(3),
        make_cycle(29),
        chains.VLMC({"0": [0.9995, 0.0005], "1": [0.0005, 0.9995]}),
        chains.VLMC({"": [1.0]}, "a"),
        chains.Renewal([0.02]).truncate(40),
        chains.fit_bic(np.random.default_rng(0).integers(5, size=300), 4, penalty=0.5).model,
    ],
    ids=["example", "random", "periodic", "long period", "slow", "constant", "deep", "fitted"],
)
@pytest.mark.parametrize("max_ranked", [0, 10**6], ids=["searched", "ranked"])
def test_simulation_equals_the_loop_on_the_same_uniforms(chain, max_ranked, monkeypatch):
    chain = chains.VLMC.from_dict(chain.to_dict())  # without the tables of an earlier run
    monkeypatch.setattr("companion._kernels.chain_simulation.MAX_RANKED_EDGES", max_ranked)
    monkeypatch.setattr("companion._kernels.chain_simulation.BLOCK", 50)
    monkeypatch.setattr("companion._kernels.chain_simulation.BATCH", 3210)
    past = list(chain.simulate(50, rng=0))
    n = 7000
    uniforms = np.random.default_rng(1).random(n + 1)[1:]
    laws = chain.fallback | chain.transitions
    expected = reference.simulate_chain(laws, chain.alphabet, past, uniforms)
    assert list(chain.simulate(n, past=past, rng=1)) == expected


@pytest.mark.parametrize("process", [EXAMPLE, chains.Renewal(lambda k: 0.1 + 0.5 / (k + 1))])
def test_the_first_symbols_are_already_stationary(process):
    rng = np.random.default_rng(0)
    repeat_count = 3000
    starts = [str(process.simulate(3, rng=rng)) for _ in range(repeat_count)]
    chain = process if process is EXAMPLE else process.truncate(3)
    for word in map("".join, itertools.product("01", repeat=3)):
        p = chain.probability(word)
        assert abs(starts.count(word) - repeat_count * p) < 4 * math.sqrt(
            repeat_count * p * (1 - p)
        )


def test_renewal_hazards_and_heavy_tails():
    q = lambda k: 1 / (k + 2)
    counts = chains.count(chains.Renewal(lambda k: 0.5 - 0.4 * q(k)).simulate(200_000, rng=0), 6)
    for k in range(5):
        low, high = counts.interval("1" + "0" * k, 0.9999)[1]
        assert low < 0.5 - 0.4 * q(k) < high
    assert len(chains.Renewal(q).simulate(1000, past="100", rng=0)) == 1000
    with pytest.raises(ValueError, match="give past="):
        chains.Renewal([0.5, 0]).simulate(10)
    assert str(chains.Renewal([0, 0, 1]).simulate(5, past="10")) == "01001"


def test_a_fitted_model_falls_back_at_an_unseen_past():
    model = chains.fit_bic("aab" * 30, 2, alphabet="abc").model
    assert set(model.contexts) == {"aa", "ba", "b"}
    np.testing.assert_allclose(model.predict("ca"), model.fallback["a"])
    assert model.predict("ca") == pytest.approx([29 / 59, 30 / 59, 0])
    assert model.log_likelihood("aaca") == -math.inf
    assert len(chains.fit_bic([[0] * 50, [1] * 50], 1).simulate(5, rng=0)) == 5


def test_a_tree_may_lack_the_pasts_that_it_forbids():
    chain = chains.VLMC({"00": [0.5, 0.5], "10": [0.9, 0.1], "01": [1, 0]})
    assert "11" not in str(chain.simulate(30_000, rng=0))
    assert chain.probability("0110") == 0


def test_power_iteration_equals_the_direct_solution(monkeypatch):
    expected = make_random_chain(5, height=5).stationary_law()
    monkeypatch.setattr("companion.chains.automaton.MAX_DIRECT_STATES", 0)
    np.testing.assert_allclose(
        make_random_chain(5, height=5).stationary_law(), expected, atol=1e-10
    )


@pytest.mark.parametrize(
    "x",
    ["abcabbca" * 9, [["sun", "rain", "rain"] * 9], [3, 7, 7] * 9, [["a", "b", "b"] * 9 + ["end"]]],
)
def test_round_trips(x):
    model = chains.fit_bic(x, 2).model
    assert chains.VLMC.from_dict(json.loads(json.dumps(model.to_dict()))) == model
    assert pickle.loads(pickle.dumps(model)).simulate(30, rng=0) == model.simulate(30, rng=0)


@pytest.mark.parametrize("p_switch", [0.3, 1e-2, 1e-7])
def test_loss_of_memory_of_a_slowly_mixing_chain(p_switch):
    chain = chains.VLMC(
        {
            "0": [1 - p_switch, p_switch],
            "1": [p_switch, 1 - p_switch],
        }
    )
    assert chains.loss_of_memory(chain) == pytest.approx(
        1 + (1 - 2 * p_switch) / (4 * p_switch), rel=1e-5
    )


def test_loss_of_memory_of_words():
    """A walk on a cycle with two modes: the law of a symbol mixes fast, that of a pair slowly."""
    change = 0.01
    words = [f"{u}{v}" for u in range(4) for v in range(4)]
    is_same_mode = lambda u, v: (np.arange(4) - v) % 4 // 2 == (v - u) % 4 // 2
    chain = chains.VLMC(
        {w: np.where(is_same_mode(*map(int, w)), 1 - change, change) / 2 for w in words}
    )
    step = np.array([[(u[1] == v[0]) * chain.predict(u)[int(v[1])] for v in words] for u in words])
    longer = words + [w + a for w in words for a in "0123"]
    deviations = np.array(
        [[(chain.probability(v, u) - chain.probability(v)) / len(v) for v in [*"0123", *longer]]
         for u in words]
    )  # fmt: skip
    expected = 1.0
    for _ in range(1500):
        expected += np.abs(deviations).max()
        deviations = step @ deviations
    assert chains.loss_of_memory(chain, 3) == pytest.approx(expected, rel=1e-5)
    assert chains.loss_of_memory(chain) < expected - 1
    bound = chains.consistency_bound(chain, n=100, depth=2, penalty=1)
    assert bound.alpha == pytest.approx(expected, rel=1e-5)


def test_loss_of_memory_of_a_deep_sparse_tree_avoids_enumeration():
    chain = chains.Renewal(lambda k: 0.45 if k % 2 else 0.15).truncate(60)
    assert chains.loss_of_memory(chain) <= chains.loss_of_memory(chain, 61) < 10


def test_loss_of_memory_of_a_periodic_chain_is_infinite():
    assert chains.loss_of_memory(make_cycle(3)) == math.inf
    assert chains.count_bound(50, n=100, depth=1, alpha=math.inf) > 1


def test_bounds_are_the_printed_formulas():
    e = math.e
    n = 10**6
    d = 3
    alpha = 1.7
    expected = e ** (1 / e) * math.exp(-(9000**2) / (4 * e * alpha * (n - d) * (d + 1)))
    assert chains.count_bound(9000, n=n, depth=d, alpha=alpha) == pytest.approx(expected)
    expected = (
        e ** (1 / e) * 3 * math.exp(-(n - d) * 0.2**2 * 0.3**2 / (16 * e * alpha * 4 * (d + 1)))
    )
    options = {"n": n, "depth": d, "alpha": alpha, "word_probability": 0.3, "alphabet_size": 2}
    assert chains.transition_bound(0.2, **options) == pytest.approx(expected)
    expected = [e * 2 * math.log(n) * t * math.exp(-t) for t in (2, 9)]
    assert chains.martingale_bound([2, 9], n=n, alphabet_size=2) == pytest.approx(expected)


@pytest.mark.parametrize("method", ["context", "bic"])
def test_consistency_bound_of_a_chain_worked_by_hand(method):
    chain = chains.VLMC({"0": [0.75, 0.25], "1": [0.25, 0.75]})
    n = 10**7
    e = math.e
    bound = chains.consistency_bound(chain, n=n, depth=2, penalty=500, level=1, method=method)
    assert (bound.epsilon, bound.q_min, bound.p_min, bound.alpha) == pytest.approx(
        (0.25, 0.5, 0.25, 1.5)
    )
    rate = 0.25**2 * 0.5**2 / (256 * e * 1.5 * 4)
    assert bound.underestimation == pytest.approx(18 * e ** (1 / e) * math.exp(-rate * (n - 2) / 3))
    assert bound.overestimation == pytest.approx(e * 125 * math.log(n) * n**2 * math.exp(-62.5))
    assert bound.applies and not chains.consistency_bound(chain, n=99, depth=2, penalty=50).applies
