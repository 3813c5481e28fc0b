import math
import pickle
from collections import Counter, defaultdict
from functools import cache, partial

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from companion import spacetime
from companion.chains import VLMC, Renewal
from companion.neurons import GLNetwork, Sigmoid
from companion.reference import sampling as reference
from companion.spacetime import ChainDecomposition, Decomposition, Hawkes, Lattice, Term
from companion.spacetime.sampling import genealogies, hawkes
from spacetime.sampling import oracles

seeds = st.integers(0, 10**6)
HAWKES = Hawkes([0.15, 0.35], [[[0.4, 0], [0.5, 0]], [[-0.1, 0.3], [0, -0.25]]])
CHAIN = VLMC({"1": [0.3, 0.7], "00": [0.8, 0.2], "10": [0.5, 0.5]})
PULSE = [1, 0.3]
RATE = Sigmoid(0.1, 1, 0.1)
STRONG = np.array([[0, 0.3], [-0.25, 0]])
WEAK = np.array([[0, 0.18], [-0.18, 0]])


def make_gl_probability(weights, rate):
    return lambda past, i: oracles.compute_gl_probability(
        weights, lambda j, lag: PULSE[lag - 1], rate, past, i
    )


CASES = {
    "hawkes": (
        HAWKES,
        lambda x, i: reference.compute_hawkes_probability(HAWKES.baseline, HAWKES.kernel, x, i),
    ),
    "chain": (ChainDecomposition(CHAIN), lambda x, i: CHAIN.predict(f"{x[0, 0]}{x[1, 0]}")[1]),
    "linear": (
        spacetime.LinearGL(GLNetwork(STRONG, pulse=PULSE, baseline=0.4)),
        make_gl_probability(STRONG, lambda u: 0.4 + u),
    ),
    "nonlinear": (
        spacetime.NonlinearGL(GLNetwork(WEAK, pulse=PULSE, rate=RATE)),
        make_gl_probability(WEAK, RATE),
    ),
}


def compute_p_value(windows, probability):
    """A χ² test of windows [repeat, time, neuron] against the exact stationary law."""
    law = oracles.compute_stationary_law(probability, *np.shape(windows)[1:])
    bits = np.reshape(windows, (len(windows), -1))
    counts = np.bincount(bits @ 2 ** np.arange(bits.shape[1])[::-1], minlength=len(law))
    return stats.chisquare(counts, len(windows) * law / law.sum()).pvalue


def sample_first_windows(sample, repeat_count=4000):
    rng = np.random.default_rng(0)
    return [sample(2, rng=rng) for _ in range(repeat_count)]


@pytest.mark.parametrize("name", CASES)
def test_the_first_steps_have_the_stationary_joint_law(name):
    model, probability = CASES[name]
    assert compute_p_value(sample_first_windows(model.perfect_sample), probability) > 1e-3


@pytest.mark.parametrize("name", CASES)
def test_the_chi_square_test_rejects_initialisation_bias_and_unshared_draws(name):
    model, probability = CASES[name]

    def simulate_from_silence(n, rng):
        x = np.zeros((2 + n, len(model.neurons)), int)
        for t in range(n):
            x[t + 2] = [rng.random() < probability(x[t : t + 2], i) for i in model.neurons]
        return x[2:]

    def sample_rows_separately(n, rng):
        return np.vstack([Decomposition.perfect_sample(model, 1, rng=rng) for _ in range(n)])

    assert compute_p_value(sample_first_windows(simulate_from_silence), probability) < 1e-4
    assert compute_p_value(sample_first_windows(sample_rows_separately), probability) < 1e-4


def test_a_long_hawkes_sample_detects_one_percent_of_bias(monkeypatch):
    monkeypatch.setattr(hawkes, "PERFECT_BATCH_SITES", 500)
    windows = lambda model: model.perfect_sample(2_000_000, rng=0).reshape(-1, 40, 2)[:, :2]
    assert compute_p_value(windows(HAWKES), CASES["hawkes"][1]) > 1e-3
    assert (
        compute_p_value(windows(Hawkes(HAWKES.baseline + 0.01, HAWKES.kernel)), CASES["hawkes"][1])
        < 1e-4
    )


class RecordingGenerator(np.random.Generator):
    def random(self, size):
        self.draws = [*getattr(self, "draws", []), super().random(size)]
        return self.draws[-1]


@given(seeds, st.integers(1, 4), st.integers(1, 5), st.integers(0, 80), st.floats(0, 0.97))
@settings(max_examples=60)
def test_pointer_jumping_equals_the_reference_on_the_same_uniforms(seed, width, lags, n, strength):
    rng = np.random.default_rng(seed)
    kernel = rng.normal(size=(width, width, lags)) * (rng.random((width, width, lags)) < 0.6)
    kernel *= strength / max(np.abs(kernel).sum(axis=(0, 2)).max(), 1e-9)
    model = Hawkes(0.01 - np.minimum(kernel, 0).sum(axis=(0, 2)), kernel)
    past_rng = RecordingGenerator(np.random.PCG64(seed))
    sample_rng = RecordingGenerator(np.random.PCG64(seed))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hawkes, "PERFECT_BATCH_SITES", 40)
        model._sample_past(past_rng)
        sample = model.perfect_sample(n, rng=sample_rng)
    older = np.vstack(past_rng.draws[::-1])
    uniforms = np.vstack([older, *sample_rng.draws[len(past_rng.draws) :]])

    class SiteUniforms(dict):
        """The kernel's single uniform as the pair (U¹, U²): U² is its position within λ(∅)."""

        def __missing__(self, site):
            uniform = uniforms[len(older) + site[1], site[0]]
            return uniform, uniform / model.terms(site[0])[0].weight % 1

    sites = [(i, t) for t in range(n) for i in range(width)]
    for get_terms in model.terms, partial(reference.decompose_hawkes, model.baseline, kernel):
        values = reference.simulate_perfectly(sites, cache(get_terms), SiteUniforms())
        assert sample.ravel().tolist() == [values[site] for site in sites]


def draw_uniforms_lazily(seed):
    rng = np.random.default_rng(seed)
    return defaultdict(lambda: rng.random(2))


@pytest.mark.parametrize("name", CASES)
@given(seed=seeds)
@settings(max_examples=20)
def test_genealogy_equals_the_reference(name, seed):
    model, _ = CASES[name]
    sites = [(0, t) for t in range(6)]
    uniforms = draw_uniforms_lazily(seed)
    genealogy = model.genealogy(*sites, rng=seed)
    assert genealogy.values == reference.simulate_perfectly(sites, model.terms, uniforms)
    parents = reference.build_genealogy(sites, model.terms, uniforms)
    assert {site: list(sites) for site, sites in genealogy.parents.items()} == parents


@given(seeds)
def test_depth_first_evaluation_equals_the_reference_and_draws_each_site_once(seed):
    model = Parity()
    uniforms = draw_uniforms_lazily(seed)
    drawn_sites = []

    def draw(site):
        drawn_sites.append(site)
        term = model._choose_term(site[0], uniforms[site][0])
        return term, [(j, site[1] + s) for j, s in term.sites], uniforms[site][1]

    sites = [("cell", t) for t in (5, 0, 3, 5)]
    values = genealogies.evaluate_sites(sites, draw, model.sparsity)
    assert values == reference.simulate_perfectly(sites, model.terms, uniforms)
    assert sorted(drawn_sites) == sorted(values)


def test_the_benchmark_peer_has_the_stationary_law():
    x = oracles.sample_hawkes_recursively(HAWKES.baseline, HAWKES.kernel, 100_000, 0)
    assert compute_p_value(x.reshape(-1, 40, 2)[:, :2], CASES["hawkes"][1]) > 1e-3
    assert x.mean(axis=0) == pytest.approx(HAWKES.rates, abs=0.015)


@given(seeds, st.integers(1, 3), st.integers(1, 4), st.integers(0, 700), st.sampled_from([0.2, 3]))
@settings(max_examples=30)
def test_forward_simulation_equals_the_reference(seed, width, lags, n, scale):
    rng = np.random.default_rng(seed)
    model = Hawkes(rng.uniform(-0.1, 0.6, width), scale * rng.normal(size=(width, width, lags)))
    past = rng.integers(2, size=(rng.integers(6), width))
    uniforms = np.random.default_rng(seed).random((n, width))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hawkes, "FORWARD_BATCH_SITES", 600)
        x = model.simulate(n, past=past, rng=seed)
    assert np.array_equal(
        x, reference.simulate_hawkes(model.baseline, model.kernel, past, uniforms)
    )


def test_forward_simulation_of_a_periodic_process():
    x = Hawkes(0, [[[0, 0, 1]]]).simulate(3000, past=[1, 0, 0], rng=0)
    assert x.ravel().tolist() == [True, False, False] * 1000
    # A period that does not divide the block length makes every guess wrong.
    x = Hawkes(0, [[[0, 0, 0, 0, 1]]]).simulate(3000, past=[1, 0, 0, 0, 0], rng=0)
    assert x.ravel().tolist() == [True, False, False, False, False] * 600


def test_a_chain_of_infinite_order_starts_stationary():
    renewal = Renewal(lambda k: 0.2 + 0.4 * 0.5**k)
    windows = np.array(sample_first_windows(ChainDecomposition(renewal).perfect_sample))
    counts = Counter("".join(map(str, window.ravel().astype(int))) for window in windows)
    law = [renewal.truncate(4).probability(word) for word in counts]
    assert stats.chisquare(list(counts.values()), 4000 * np.array(law)).pvalue > 1e-3


def test_neighbours_in_an_infinite_network_share_their_ancestors():
    """Each neuron copies its left or right neighbour with probability a. Two walks that start two
    neurons apart meet with probability (1 − √(1 − b²)) / b, where b = 2a² / (1 − 2a²)."""
    a = 0.45
    kernel = np.zeros((3, 3, 1))
    kernel[[0, 2], 1] = a
    lattice = Lattice(Hawkes(0.05, kernel), 1)
    rng = np.random.default_rng(0)
    rows = np.vstack(
        [lattice.perfect_sample(1, neurons=[-5, -4, -3], rng=rng) for _ in range(3000)]
    )
    b = 2 * a * a / (1 - 2 * a * a)
    assert rows.mean(axis=0) == pytest.approx([0.5] * 3, abs=0.035)
    assert np.corrcoef(rows.T)[0, 1:] == pytest.approx([0, (1 - (1 - b * b) ** 0.5) / b], abs=0.06)


class Parity(Decomposition):
    """A parent can belong to an earlier generation, so evaluation by generation fails."""

    neurons = ("cell",)

    def terms(self, neuron):
        parity = lambda x: sum(x) % 2
        long_range = [("cell", -1), ("cell", -3)]
        short_range = [("cell", -1)]
        return [
            Term(0.5, [], lambda x: 0.5),
            Term(0.2, long_range, parity),
            Term(0.3, short_range, parity),
        ]


@given(seeds)
def test_a_genealogy_is_consistent(seed):
    genealogy = Parity().genealogy(("cell", 0), ("cell", 2), rng=seed)
    graph = genealogy.to_networkx()
    distances = nx.multi_source_dijkstra_path_length(graph, set(genealogy.generations[0]))
    assert dict(graph.nodes(data="generation")) == distances
    assert (genealogy.depth, genealogy.size) == (max(distances.values()) + 1, len(graph) - 2)
    assert genealogy.length == -min(t for _, t in graph)
    for site, parents in genealogy.parents.items():
        assert (
            not parents or genealogy.values[site] == sum(genealogy.values[p] for p in parents) % 2
        )


def test_a_genealogy_is_immutable_and_picklable():
    genealogy = Parity().genealogy(rng=4)
    restored = pickle.loads(pickle.dumps(genealogy))
    assert restored == genealogy and hash(restored) == hash(genealogy)
    for mapping in genealogy.parents, genealogy.values, restored.values:
        with pytest.raises(TypeError):
            mapping["cell", 0] = 1


def test_the_arrays_of_a_hawkes_process_are_read_only_after_unpickling():
    restored = pickle.loads(pickle.dumps(HAWKES))
    assert not (restored.kernel.flags.writeable or restored.baseline.flags.writeable)


def test_the_values_of_a_genealogy_have_the_stationary_joint_law():
    def sample_window(n, rng):
        sites = [(i, t) for t in range(n) for i in (0, 1)]
        return np.reshape([*map(HAWKES.genealogy(*sites, rng=rng).values.get, sites)], (n, 2))

    assert compute_p_value(sample_first_windows(sample_window), CASES["hawkes"][1]) > 1e-3


def test_a_genealogy_of_a_kernel_too_long_to_list():
    genealogy = Hawkes(0.01, np.full((1, 1, 600_000), 1.5e-6)).genealogy((0, 0), (0, 1), rng=0)
    assert genealogy.size > 0 and genealogy.length > 1000


def test_one_lag_attains_proposition_5_12_and_theorem_5_14():
    model = Hawkes(0.2, [[[0.6]]])
    rng = np.random.default_rng(0)
    samples = [model.genealogy(rng=rng) for _ in range(5000)]
    assert np.mean([genealogy.depth > 3 for genealogy in samples]) == pytest.approx(
        0.6**3, abs=0.02
    )
    moment = np.mean([math.exp(0.1 * genealogy.length) for genealogy in samples])
    assert moment == pytest.approx(model.laplace_bound(0.1), abs=0.015)
    assert f"{samples[0].size + 1} nodes" in repr(samples[0].figure())


def test_deep_genealogies_are_evaluated_or_refused_but_never_truncated(monkeypatch):
    model = Hawkes(0.00005, [[[0.9999]]])
    assert max(model.genealogy(rng=seed).length for seed in range(4)) > 3000
    assert {model.perfect_sample(1, rng=seed).item() for seed in range(20)} == {False, True}
    monkeypatch.setattr(genealogies, "MAX_GENEALOGY", 5)
    monkeypatch.setattr(hawkes, "MAX_PAST_SITES", 5)
    sample_site_by_site = lambda rng: Decomposition.perfect_sample(model, 1, rng=rng)
    for call in model.genealogy, sample_site_by_site, lambda rng: model.perfect_sample(1, rng=rng):
        with pytest.raises(ValueError, match="limit of 5 sites.*0.9999"):
            call(rng=0)


def test_a_window_with_too_many_ancestors_is_refused(monkeypatch):
    monkeypatch.setattr(genealogies, "MAX_SITES", 40)
    lattice = Lattice(Hawkes(0.01, [[[0], [0.95]], [[0], [0]]]), 1)
    with pytest.raises(ValueError, match="limit of 40 sites"):
        lattice.perfect_sample(20, neurons=[0], rng=0)
