"""A chain with variable memory as a Markov chain on a few words, and its stationary law."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from companion._validation import check_size_limit, make_read_only
from companion.chains.counts import MAX_TABLE_SIZE
from companion.results import Immutable

type Codes = tuple[int, ...]
MAX_DIRECT_STATES = 3000  # Larger classes use power iteration instead of a linear solve.


class Automaton(Immutable):
    """The state is the longest suffix of the past that is a prefix of a node of the tree.

    It determines the law of the future, and there are at most (nodes × height) states, against
    |A|^height pasts. ``words[state]`` is that suffix, and state 0 is the empty past.
    ``laws[state, a]`` is the probability of the symbol a at the deepest node that is a suffix of
    the state, and ``successors[state, a]`` is the state once a is appended.
    """

    def __init__(self, nodes: Mapping[Codes, int], laws: np.ndarray) -> None:
        size = laws.shape[1]
        prefixes: set[Codes] = {()}
        for word in nodes:
            while word not in prefixes:
                prefixes.add(word)
                word = word[:-1]
            cell_count = len(prefixes) * size
            check_size_limit("the chain's table", cell_count, MAX_TABLE_SIZE, "prune the tree")
        self.words = tuple(sorted(prefixes, key=lambda word: (len(word), word)))
        states = {word: state for state, word in enumerate(self.words)}
        successors = np.zeros((len(states), size), np.intp)
        deepest_nodes = np.full(len(states), nodes[()])
        for state, word in enumerate(self.words[1:], 1):
            successors[states[word[:-1]], word[-1]] = state
        # The rest is inherited from the state without the oldest symbol, which has a lower index.
        for state, word in enumerate(self.words[1:], 1):
            parent = states[word[1:]]
            np.copyto(successors[state], successors[parent], where=successors[state] == 0)
            deepest_nodes[state] = nodes.get(word, deepest_nodes[parent])
        self.successors = make_read_only(successors)
        self.laws = make_read_only(laws[deepest_nodes])

    def find_state(self, codes: np.ndarray) -> int:
        """Return the state after the past `codes`."""
        state = 0
        for code in codes[max(len(codes) - len(self.words[-1]), 0) :].tolist():
            state = self.successors[state, code]
        return int(state)

    @cached_property
    def is_safe(self) -> np.ndarray:
        """[state] Whether every state reachable from it has a law for the next symbol."""
        is_safe = self.laws.sum(axis=1) > 0
        while (can_exit := is_safe & ((self.laws > 0) & ~is_safe[self.successors]).any(1)).any():
            is_safe &= ~can_exit
        return make_read_only(is_safe)

    @cached_property
    def closed_classes(self) -> tuple[np.ndarray, ...]:
        """The sorted states of each closed communicating class."""
        import networkx as nx

        states, symbols = np.nonzero((self.laws > 0) & self.is_safe[:, None])
        graph = nx.DiGraph(zip(states.tolist(), self.successors[states, symbols].tolist()))
        return tuple(make_read_only(np.array(sorted(c))) for c in nx.attracting_components(graph))

    @cached_property
    def stationary_law(self) -> np.ndarray:
        """[state] The stationary law that gives equal weight to each closed class."""
        law = np.zeros(len(self.words))
        for states in self.closed_classes:
            is_small = len(states) <= MAX_DIRECT_STATES
            law[states] = (self._solve_balance if is_small else self._run_power_iteration)(states)
        return make_read_only(law / law.sum())

    def filter_states(self, law: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, float]:
        """Run the forward algorithm on `codes` from the state's `law` [state].

        Return the conditional law of the last state, and log P(codes), which may be −∞.
        """
        log_probability = 0.0
        for code in codes.tolist():
            law = np.bincount(self.successors[:, code], law * self.laws[:, code], len(law))
            if not (probability := law.sum()):
                return law, -math.inf
            law /= probability
            log_probability += math.log(probability)
        return law, log_probability

    def _solve_balance(self, states: np.ndarray) -> np.ndarray:
        """Return the stationary law on the closed class `states`, from the balance equations."""
        sources, symbols = np.nonzero(self.laws[states])
        matrix = np.zeros((len(states), len(states)))
        targets = np.searchsorted(states, self.successors[states[sources], symbols])
        np.add.at(matrix, (targets, sources), self.laws[states[sources], symbols])
        # Sum the exit probabilities: 1 − p(stay) loses precision when p(stay) is close to 1.
        np.fill_diagonal(matrix, 0)
        np.fill_diagonal(matrix, -matrix.sum(axis=0))
        matrix[0] = 1
        return np.maximum(np.linalg.solve(matrix, np.eye(1, len(states))[0]), 0)

    def _run_power_iteration(self, states: np.ndarray) -> np.ndarray:
        """Return the stationary law on the closed class `states`, by repeated transitions."""
        law = np.bincount(states, minlength=len(self.words)) / len(states)
        for _ in range(max(2 * 10**9 // self.laws.size, 200)):
            flows = (law[:, None] * self.laws).ravel()
            next_law = np.bincount(self.successors.ravel(), flows, len(law))
            if np.abs(next_law - law).sum() < 1e-13:
                return next_law[states]
            law = 0.2 * law + 0.8 * next_law  # A self-loop of weight 0.2 makes the chain aperiodic.
        raise ValueError(f"the stationary law of {len(states)} states did not converge; give past=")
