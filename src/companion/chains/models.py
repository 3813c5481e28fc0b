"""Chains with memory of variable length on a finite tree."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from companion import sequences
from companion._kernels.chain_simulation import ChainSimulator
from companion._kernels.chain_trees import find_deepest_nodes
from companion._validation import (
    Seed,
    format_value,
    make_read_only,
    make_rng,
    validate_floats,
    validate_integer,
)
from companion.chains._figures import Figure, Graph, draw_tree
from companion.chains.automaton import Automaton, Codes
from companion.chains.trees import Tree
from companion.results import Drawable, Table, Verbatim, format_count
from companion.sequences import Alphabet, Sample, Symbols, Word, as_sample, as_symbols, format_word

type Transitions = Mapping[Word, ArrayLike]
MAX_LENGTH = 10**9


@dataclass(frozen=True, init=False, repr=False, eq=False)
class VLMC(Drawable):
    """A chain whose `transitions` give p(·|w) for each context w, in the order of `alphabet`.

    `alphabet` defaults to the sorted symbols of the contexts. A tree may lack the pasts that its
    zero probabilities exclude. `fallback` gives laws for inner nodes, used at any past whose
    longest suffix in the tree is that node. A fitted model has one for every inner node, from its
    pooled counts.

    A sequence starts from the stationary law, unless `initial` is given. That maps the empty word
    to the law of the first symbol, and any longer prefixes to the law of the symbol after them.
    From the first prefix that it lacks, `transitions` apply.

    >>> chain = VLMC({"1": [0.2, 0.8], "00": [0.5, 0.5], "010": [0.3, 0.7], "110": [0.7, 0.3]})
    >>> chain.predict("0110")
    array([0.7, 0.3])
    >>> round(chain.probability("01", past="01"), 3)
    0.14
    """

    tree: Tree
    alphabet: Alphabet
    _nodes: dict[Codes, int]
    _laws: np.ndarray  # [node, symbol] Contexts first; a node without a law has a row of zeros.
    _initial: dict[Codes, np.ndarray]

    def __init__(
        self,
        transitions: Transitions,
        alphabet: object = None,
        fallback: Transitions | None = None,
        initial: Transitions | None = None,
    ) -> None:
        if not isinstance(transitions, Mapping):
            raise TypeError(f"transitions must map words to laws; got {format_value(transitions)}")
        if not isinstance(fallback, Mapping | None):
            raise TypeError(f"fallback must map inner nodes to laws; got {format_value(fallback)}")
        tree = Tree(transitions)
        alphabet = _resolve_alphabet(alphabet, tree, next(iter(transitions.values())))
        codes = {symbol: code for code, symbol in enumerate(alphabet)}
        as_word: Callable[[Word], Word] = "".join if sequences.is_textual(alphabet) else tuple
        rows = {as_word(word): row for word, row in transitions.items()}
        if rows.keys() != transitions.keys():
            tree = Tree(rows)
        for word, row in (fallback or {}).items():
            if as_word(word) not in tree.inner_nodes:
                raise ValueError(f"fallback must give laws of inner nodes; got {word!r}")
            rows[as_word(word)] = row
        words = [*tree.contexts, *sorted(tree.inner_nodes, key=lambda w: [codes[a] for a in w])]
        nodes = {tuple(codes[a] for a in word): node for node, word in enumerate(words)}
        has_law = np.array([word in rows for word in words])
        laws = np.zeros((len(words), len(alphabet)))
        laws[has_law] = _validate_laws({w: rows[w] for w in words if w in rows}, len(alphabet))
        vars(self).update(tree=tree, alphabet=alphabet, _nodes=nodes, _laws=make_read_only(laws))
        vars(self).update(_initial=_encode_initial(initial, alphabet))
        is_complete = len(words) == len(tree.inner_nodes) * len(alphabet) + 1
        if not (is_complete or has_law.all() or self.automaton.is_safe.any()):
            node, code = np.argwhere((self._children < 0) & ~has_law[:, None])[0]
            past = format_word((alphabet[code], *words[node]))
            raise ValueError(f"transitions must cover every past; none is given for ...{past}")

    @property
    def contexts(self) -> tuple[Word, ...]:
        return self.tree.contexts

    @property
    def transitions(self) -> dict[Word, np.ndarray]:
        """The law after each context, as an array [symbol]."""
        return dict(list(self._word_laws.items())[: len(self.tree)])

    @property
    def fallback(self) -> dict[Word, np.ndarray]:
        return dict(list(self._word_laws.items())[len(self.tree) :])

    @property
    def initial(self) -> dict[Word, np.ndarray]:
        """The law [symbol] after each prefix of a sequence; empty for a stationary start."""
        return {sequences.decode_word(w, self.alphabet): law for w, law in self._initial.items()}

    @cached_property
    def _word_laws(self) -> dict[Word, np.ndarray]:
        rows = zip(self._nodes, self._laws)
        return {sequences.decode_word(w, self.alphabet): law for w, law in rows if law.any()}

    @cached_property
    def automaton(self) -> Automaton:
        """The finite automaton that simulates and scores the chain."""
        return Automaton(self._nodes, self._laws)

    @cached_property
    def _simulator(self) -> ChainSimulator:
        automaton = self.automaton
        return ChainSimulator(automaton.laws, automaton.successors, automaton.is_safe)

    @cached_property
    def _children(self) -> np.ndarray:
        children = np.full(self._laws.shape, -1, np.intp)
        for codes, node in self._nodes.items():
            if codes:
                children[self._nodes[codes[1:]], codes[0]] = node
        return children

    def _find_nodes(self, codes: np.ndarray, times: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return the deepest node that is a suffix of the `lengths` codes before each time."""
        find_children = lambda nodes, a: self._children.take(nodes * len(self.alphabet) + a)
        return find_deepest_nodes(find_children, self._nodes[()], codes, times, lengths)

    def predict(self, pasts: Word) -> np.ndarray:
        """The law of the next symbol after one past, or an array [past, symbol] for a list of them.

        As everywhere, a flat list of single symbols is one sequence.
        """
        sample = as_sample(pasts, self.alphabet, "pasts")
        if sample.missing_count:
            raise ValueError(f"pasts must hold no missing value; got {sample.missing_count:,}")
        nodes = self._find_nodes(sample.codes, sample.starts + sample.lengths, sample.lengths)
        laws = self._laws[nodes]
        for index in np.flatnonzero(~laws.any(axis=1)):
            raise _make_context_error(sample[index])
        is_batch = len(sample) > 1 or isinstance(pasts, Sample) or len(pasts) != sample.size
        return laws if is_batch or (sample.size == 1 and np.ndim(pasts) == 2) else laws[0]

    def log_likelihood(self, x: object, depth: int | None = None) -> float:
        """The logarithm of (2.5): each sequence given its first `depth` symbols (by default the
        tree's height). An impossible sample gives −∞."""
        sample = as_sample(x, self.alphabet)
        depth = self.tree.height if depth is None else validate_integer("depth", depth)
        if depth >= sample.lengths.max(initial=0):
            raise ValueError(f"x must be longer than depth={depth}; otherwise use log_probability")
        return self._sum_log_probabilities(sample, depth)

    def _sum_log_probabilities(self, sample: Sample, first_offset: int) -> float:
        """Return Σ log p(symbol | past) over each sequence from index `first_offset` on."""
        offsets = sample.offsets()
        times = np.flatnonzero(offsets >= first_offset)
        nodes = self._find_nodes(sample.codes, times, offsets[times])
        probabilities = self._laws[nodes, sample.codes[times]]
        has_law = self._laws.any(axis=1)[nodes]
        if (has_law & (probabilities == 0)).any():
            return -math.inf
        for t in times[~has_law]:
            raise _make_context_error(Symbols(sample.codes[t - offsets[t] : t], self.alphabet))
        return float(np.log(probabilities).sum())

    def stationary_law(self) -> np.ndarray:
        """The stationary law of the automaton's state, as an array [state].

        If there are several, a fitted model mixes them equally and any other raises an error.
        """
        if len(self.automaton.closed_classes) > 1 and not self.fallback:
            raise ValueError("the chain has several stationary laws; give past= to choose a start")
        return self.automaton.stationary_law

    def _compute_state_law(self, past: object) -> np.ndarray:
        """Return [state]: the law of the state after `past`, whose own past is stationary."""
        if past is None:
            return self.stationary_law()
        codes = as_symbols(past, self.alphabet, "past").codes
        state = self.automaton.find_state(codes)
        if self.automaton.is_safe[state]:
            return np.eye(1, len(self.automaton.words), state)[0]
        suffix = codes[max(len(codes) - self.tree.height, 0) :]
        law, _ = self.automaton.filter_states(self.stationary_law(), suffix)
        if not law.any():
            raise ValueError(f"transitions give no law after past={format_value(past)}")
        return law

    def log_probability(self, x: object, past: object = None, *, stationary: bool = False) -> float:
        """The logarithm of `probability`."""
        symbols = as_symbols(x, self.alphabet)
        if past is None and self._initial and not stationary:
            prefix: Codes = ()
            total = 0.0
            while prefix in self._initial and len(prefix) < len(symbols):
                code = int(symbols.codes[len(prefix)])
                if not (probability := self._initial[prefix][code]):
                    return -math.inf
                total += math.log(probability)
                prefix += (code,)
            return total + self.log_probability(symbols[len(prefix) :], symbols[: len(prefix)])
        sample = as_sample([symbols])
        height = self.tree.height
        law = self._compute_state_law(past)
        _, total = self.automaton.filter_states(law, sample.codes[:height])
        return total if total == -math.inf else total + self._sum_log_probabilities(sample, height)

    def probability(self, x: object, past: object = None, *, stationary: bool = False) -> float:
        """P(x | past), or without a past the probability that a sequence starts with the word x.

        That is the stationary p(x) if the chain has no `initial` law, or if `stationary` is true.
        """
        return math.exp(self.log_probability(x, past, stationary=stationary))

    def conditional(self, word: Word) -> np.ndarray:
        """The stationary p(·|w) of (2.1) as an array [symbol], for any `word` with p(w) > 0."""
        codes = as_symbols(word, self.alphabet, "word").codes
        words = [Symbols(np.append(codes, [a]), self.alphabet) for a in range(len(self.alphabet))]
        logs = np.array([self.log_probability(word, stationary=True) for word in words])
        if logs.max() == -math.inf:
            raise ValueError(f"word must have positive probability; got {format_value(word)}")
        return np.exp(logs - np.logaddexp.reduce(logs))

    def entropy_rate(self) -> float:
        """The stationary mean of −log p(X_t | past), in nats per symbol.

        A warning explains the value 0 when it comes from absorbing states.
        """
        laws = self.automaton.laws
        entropies = -(laws * np.log(laws + (laws == 0))).sum(axis=1)
        rate = abs(float(self.stationary_law() @ entropies))
        if rate == 0 and any(law.max() < 1 for law in self.transitions.values()):
            classes = [set(laws[states].argmax(axis=1)) for states in self.automaton.closed_classes]
            if all(len(codes) == 1 for codes in classes):
                symbols = [self.alphabet[code] for code in sorted(set().union(*classes))]
                warnings.warn(
                    "the entropy rate is 0 because the chain ends in an absorbing state, "
                    f"{format_value(symbols)}, and the rate is a long-run mean. For the "
                    "uncertainty per symbol over the observed period, use fit.compute_log_loss(x)",
                    stacklevel=2,
                )
        return rate

    def simulate(self, n: int, *, past: object = None, rng: Seed = None) -> Symbols:
        """`n` symbols that follow `past`, which is not included. Without it, the start follows
        `initial` if there is one, and otherwise the stationary law.

        One uniform of `rng` picks the state at the start, and one each symbol, by inversion.
        """
        n = validate_integer("n", n, 0, MAX_LENGTH)
        rng = make_rng(rng)
        prefix: Codes = ()
        while past is None and prefix in self._initial and len(prefix) < n:
            prefix += (int(rng.choice(len(self.alphabet), p=self._initial[prefix])),)
        start = Symbols(np.array(prefix, self._simulator.dtype), self.alphabet)
        state_law = self._compute_state_law(start if prefix else past)
        state = int(rng.choice(len(state_law), p=state_law))
        codes = self._simulator.simulate(state, n - len(prefix), rng)
        codes = np.append(start.codes, codes) if prefix else codes
        return Symbols(make_read_only(codes), self.alphabet)

    def to_dict(self) -> dict[str, list]:
        """The chain as plain lists, for storage. JSON can hold them if it can hold the symbols."""
        plain: dict[str, list] = {"alphabet": list(self.alphabet)}
        for name in ["transitions", "fallback"] + ["initial"] * bool(self._initial):
            laws = getattr(self, name)
            plain[name] = [[list(word), law.tolist()] for word, law in laws.items()]
        return plain

    @classmethod
    def from_dict(cls, plain: Mapping[str, Iterable]) -> VLMC:
        """The chain whose `to_dict` returned `plain`."""
        try:
            alphabet = plain["alphabet"]
            transitions = {tuple(word): law for word, law in plain["transitions"]}
            fallback = {tuple(word): law for word, law in plain["fallback"]}
            initial = {tuple(word): law for word, law in plain.get("initial", [])}
        except KeyError, TypeError, ValueError:
            raise ValueError(f"plain must come from to_dict; got {format_value(plain)}") from None
        return cls(transitions, alphabet, fallback, initial)

    def table(self) -> Table:
        columns = zip(self.alphabet, self._laws[: len(self.tree)].T.tolist())
        laws = {f"p({symbol}|w)": column for symbol, column in columns}
        return Table({"context": map(Verbatim, map(format_word, self.contexts)), **laws})

    def to_networkx(self) -> Graph:
        """The tree's graph, with each law as `probabilities` and the graph's `alphabet`."""
        graph = self.tree.to_networkx()
        graph.graph["alphabet"] = self.alphabet
        for word, law in self._word_laws.items():
            graph.nodes[word]["probabilities"] = tuple(law.tolist())
        return graph

    def figure(self) -> Figure:
        return draw_tree(self.to_networkx())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VLMC) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return f"VLMC with {format_count(len(self.tree), 'context')}\n{self.table()!r}"


def _make_context_error(past: Symbols) -> ValueError:
    return ValueError(f"no context ends the past {format_value(str(past))}; give a longer past")


def _resolve_alphabet(alphabet: object, tree: Tree, row: ArrayLike) -> Alphabet:
    """Return the validated `alphabet`, by default the symbols of `tree` if they match `row`."""
    symbols = sequences.sort_symbols(set().union(*tree.contexts))
    if alphabet is None and _get_shape(row) != (len(symbols),):
        raise ValueError(f"give alphabet=: the rows do not fit the contexts' symbols {symbols}")
    alphabet = sequences.as_alphabet(symbols if alphabet is None else alphabet)
    for symbol in set(symbols) - set(alphabet):
        raise ValueError(
            f"a context holds {symbol!r}, which is not in the alphabet {alphabet}. A context "
            "is a tuple of symbols, or a string if each symbol is one character"
        )
    return alphabet


def _encode_initial(initial: Transitions | None, alphabet: Alphabet) -> dict[Codes, np.ndarray]:
    """Return the validated `initial` laws, keyed by the sorted codes of their prefixes."""
    if not isinstance(initial, Mapping | None):
        raise TypeError(f"initial must map prefixes to laws; got {format_value(initial)}")
    if not initial:
        return {}
    codes = {symbol: code for code, symbol in enumerate(alphabet)}
    for word in initial:
        if not isinstance(word, str | tuple) or not codes.keys() >= set(word):
            raise ValueError(f"initial must have words over {alphabet} as keys; got {word!r}")
    prefixes = [tuple(codes[symbol] for symbol in word) for word in initial]
    laws = dict(zip(prefixes, make_read_only(_validate_laws(initial, len(alphabet)))))
    for word, prefix in zip(initial, prefixes):
        if prefix[:-1] not in laws:
            raise ValueError(
                f"initial gives a law after {word!r}, so it needs one for {word[:-1]!r}"
            )
    return {prefix: laws[prefix] for prefix in sorted(laws)}


def _get_shape(row: ArrayLike) -> tuple[int, ...] | None:
    """Return the shape of `row`, or None if it is not a regular array of numbers."""
    try:
        return np.asarray(row, float).shape
    except TypeError, ValueError:
        return None


def _validate_laws(rows: Transitions, size: int) -> np.ndarray:
    """Return `rows` as an array [word, symbol], if each is `size` probabilities that sum to 1."""
    for word, row in rows.items():
        if _get_shape(row) != (size,):
            raise ValueError(f"row {format_word(word)} must list {size} numbers; got {row!r}")
    laws = validate_floats("transitions", list(rows.values()), 0, 1)
    for index in np.flatnonzero(np.abs(laws.sum(axis=1) - 1) > 1e-8):
        word = format_word(list(rows)[index])
        raise ValueError(f"the row of {word} must sum to 1; got {laws[index].sum():.10g}")
    return laws


def minimal_tree(transitions: VLMC | Transitions, alphabet: object = None) -> Tree:
    """The context tree (Definition 2.4) of the stationary process with this transition table.

    `transitions` is a `VLMC`, or with `alphabet` the arguments of one.

    >>> minimal_tree({"00": [0.5, 0.5], "10": [0.1, 0.9], "01": [0.3, 0.7], "11": [0.3, 0.7]})
    Tree(['00', '10', '1'])
    """
    chain = transitions if isinstance(transitions, VLMC) else VLMC(transitions, alphabet)
    automaton = chain.automaton
    states = np.concatenate(automaton.closed_classes)
    # Each entry is a word of positive probability, with the state that it leads to from each of
    # `states`, or -1 where it has probability 0.
    pending: list[tuple[Codes, np.ndarray]] = [((), states)]
    contexts = []
    while pending:
        word, end_states = pending.pop()
        laws = automaton.laws[end_states[end_states >= 0]]
        if np.ptp(laws, axis=0).max() <= 1e-12:
            contexts.append(sequences.decode_word(word, chain.alphabet))
            continue
        end_by_state = np.full(len(automaton.words), -1)
        end_by_state[states] = end_states
        for code in range(len(chain.alphabet)):
            is_possible = automaton.laws[states, code] > 0
            child_ends = np.where(is_possible, end_by_state[automaton.successors[states, code]], -1)
            if (child_ends >= 0).any():
                pending.append(((code, *word), child_ends))
    return Tree(contexts)
