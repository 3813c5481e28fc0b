"""Context trees as sets of words (Definitions 2.1 and 2.3). Words are written oldest first."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from companion._validation import format_value, validate_integer
from companion.chains._figures import Figure, Graph, draw_tree
from companion.results import Drawable
from companion.sequences import Word, format_word, sort_symbols


def _as_words(contexts: Iterable[Word]) -> list[Word]:
    if isinstance(contexts, str) or not isinstance(contexts, Iterable):
        raise TypeError(f"contexts must be a collection of words; got {format_value(contexts)}")
    words = list(contexts)
    for word in words:
        if not isinstance(word, Iterable):
            raise TypeError(f"each context must be a string or a tuple of symbols; got {word!r}")
    return words if all(isinstance(word, str) for word in words) else list(map(tuple, words))


def _collect_proper_suffixes(words: Iterable[Word]) -> set[Word]:
    suffixes: set[Word] = set()
    for word in words:
        while len(word) and (word := word[1:]) not in suffixes:
            suffixes.add(word)
    return suffixes


def has_suffix_property(contexts: Iterable[Word]) -> bool:
    """Whether no word is a proper suffix of another (Definition 2.1).

    >>> has_suffix_property(["000", "00", "1"])
    False
    """
    words = _as_words(contexts)
    return _collect_proper_suffixes(words).isdisjoint(words)


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Tree(Drawable):
    """A set of contexts with the suffix property. ``<=`` and ``<`` are the order of Definition 2.3.

    >>> tree = Tree(["1", "00", "010", "110"])
    >>> tree.height, tree.context_of("0110"), tree.truncate(2)
    (3, '110', Tree(['00', '10', '1']))
    >>> tree.truncate(2) < tree
    True
    """

    contexts: tuple[Word, ...]
    inner_nodes: frozenset[Word]

    def __init__(self, contexts: Iterable[Word]) -> None:
        words = set(_as_words(contexts))
        if not words:
            raise ValueError("contexts must hold a word; the root alone is written ['']")
        inner_nodes = frozenset(_collect_proper_suffixes(words))
        for suffix in inner_nodes & words:
            word = next(w for w in words - {suffix} if w[len(w) - len(suffix) :] == suffix)
            raise ValueError(f"contexts are no tree: {suffix!r} is a suffix of {word!r}")
        ranks = {symbol: rank for rank, symbol in enumerate(sort_symbols(set().union(*words)))}
        ordered = sorted(words, key=lambda word: [ranks[symbol] for symbol in reversed(word)])
        vars(self).update(contexts=tuple(ordered), inner_nodes=inner_nodes)

    @cached_property
    def _leaves(self) -> dict[tuple[Hashable, ...], Word]:
        return {tuple(word): word for word in self.contexts}

    @cached_property
    def height(self) -> int:
        """The length of the longest context."""
        return max(map(len, self.contexts))

    @property
    def is_irreducible(self) -> bool:
        """Whether no context can be shortened, which is to say that every leaf has a sibling."""
        children = Counter(word[1:] for word in (*self.contexts, *self.inner_nodes) if len(word))
        return all(children[word[1:]] > 1 for word in self.contexts if len(word))

    def truncate(self, level: int) -> Tree:
        """The tree truncated at `level`: longer contexts keep their most recent `level` symbols."""
        level = validate_integer("level", level)
        return Tree({word[max(len(word) - level, 0) :] for word in self.contexts})

    def context_of(self, past: Word) -> Word | None:
        """The context that is a suffix of `past`, or None if there is none."""
        recent = tuple(past[max(len(past) - self.height, 0) :])
        suffixes = (recent[start:] for start in range(len(recent) + 1))
        return next((self._leaves[word] for word in suffixes if word in self._leaves), None)

    def to_networkx(self) -> Graph:
        """A networkx `DiGraph` on the words, with edges from parent to child and a node `label`."""
        import networkx as nx

        graph = nx.DiGraph()
        for context in self.contexts:
            for start in range(len(context), -1, -1):
                if (word := context[start:]) not in graph:
                    graph.add_node(word, label=format_word(word))
                    if len(word):
                        graph.add_edge(word[1:], word)
        return graph

    def figure(self) -> Figure:
        return draw_tree(self.to_networkx())

    def __len__(self) -> int:
        return len(self.contexts)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.contexts)

    def __contains__(self, word: Word) -> bool:
        return tuple(word) in self._leaves

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self._leaves.keys() == other._leaves.keys()

    def __hash__(self) -> int:
        return hash(frozenset(self._leaves))

    def __le__(self, other: Tree) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        return all(self.context_of(word) is not None for word in other)

    def __lt__(self, other: Tree) -> bool:
        return self != other and self <= other

    def __repr__(self) -> str:
        remainder = f" and {len(self) - 30:,} more" if len(self) > 30 else ""
        return f"Tree({list(self.contexts[:30])}{remainder})"
