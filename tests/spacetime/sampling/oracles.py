"""Enumerations that only test, and the benchmark peer. A past is an array [time, neuron]."""

import itertools
import random
from bisect import bisect_right

import numpy as np

from companion.reference.neurons import compute_potential
from companion.spacetime import Decomposition


class ExplicitDecomposition(Decomposition):
    """The given terms, without the closed forms of the library's subclasses."""

    def __init__(self, get_terms, neurons=(0,)):
        self.get_terms = get_terms
        self.neurons = neurons

    def terms(self, neuron):
        return self.get_terms(neuron)


def enumerate_pasts(step_count, neuron_count):
    bits = list(itertools.product([0, 1], repeat=step_count * neuron_count))
    return np.array(bits).reshape(len(bits), step_count, neuron_count)


def compute_gl_probability(weights, pulse, rate, past, i):
    """(5.6), where pulse(j, 1) weighs the latest step."""
    pulses = [lambda lag, j=j: pulse(j, lag + 1) for j in range(len(weights))]
    return float(rate(compute_potential(past, i, weights, pulses)))


def compute_stationary_law(probability, step_count, neuron_count):
    """The law of `step_count` rows, in the order of `enumerate_pasts`. It must cover the memory."""
    states = enumerate_pasts(step_count, neuron_count)
    rows = enumerate_pasts(1, neuron_count)[:, 0]
    transitions = np.zeros((len(states), len(states)))
    for state, past in enumerate(states):
        p = np.array([probability(past, i) for i in range(neuron_count)])
        for code, row in enumerate(rows):
            successor = (state * len(rows) + code) % len(states)
            transitions[state, successor] = np.where(row, p, 1 - p).prod()
    return np.linalg.matrix_power(transitions, 4096)[0]


def sample_hawkes_recursively(baseline, kernel, n, seed):
    """A perfect sample by memoised recursion, in plain Python tuned for speed."""
    width = len(kernel)
    draw = random.Random(seed).random
    tables = []
    for i in range(width):
        h = kernel[:, i]
        links = [((k + 1) * width + i - j, int(h[j, k] < 0)) for j, k in np.argwhere(h).tolist()]
        edges = (1 - np.abs(h).sum() + np.cumsum(np.r_[0, np.abs(h[h != 0])]))[:-1].tolist()
        tables.append((float(baseline[i] + h[h < 0].sum()), edges, links))
    values = {}

    def evaluate_site(site):
        if site not in values:
            min_probability, edges, links = tables[site % width]
            uniform = draw()
            if index := bisect_right(edges, uniform):
                distance, is_negated = links[index - 1]
                values[site] = evaluate_site(site - distance) ^ is_negated
            else:
                values[site] = int(uniform < min_probability)
        return values[site]

    return np.array([evaluate_site(site) for site in range(n * width)], bool).reshape(n, width)
