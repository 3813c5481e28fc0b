"""The tree that PST and SPST return, and the scores S and S′."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from companion._kernels.proteins_growth import find_parents
from companion._kernels.proteins_scores import Scanner
from companion._validation import (
    Seed,
    format_value,
    make_read_only,
    make_rng,
    validate_floats,
    validate_integer,
    validate_number,
)
from companion.proteins.residues import Letters, Residues, Sequences, encode, encode_one
from companion.results import Displayable, Drawable, Table, Verbatim, format_count, format_method
from companion.sequences import Alphabet, Symbols, Word, decode_word, format_word, is_textual
from companion.studies import track_progress

if TYPE_CHECKING:
    import networkx as nx

MAX_DRAWN_NODES = 600
MAX_WINDOW = 10**9


def spell_context(context: Word) -> str:
    """`context` as text, oldest position first, with each set of several letters in brackets.

    >>> spell_context(("ILV", "G"))
    '[ILV]G'
    """
    sets = [part if isinstance(part, str | tuple) else (part,) for part in context]
    parts = [format_word(part) if len(part) == 1 else f"[{format_word(part)}]" for part in sets]
    return ("" if all(map(is_textual, sets)) else " ").join(parts) or "λ"


def validate_gamma(gamma: float, alphabet: Alphabet) -> float:
    """`gamma` as a float in (0, 1 / |A|], the range in which smoothing gives a distribution."""
    return validate_number("gamma", gamma, 0, 1 / len(alphabet), "(]")


def encode_context(context: Word, alphabet: Alphabet) -> tuple[tuple[int, ...], ...]:
    """The path from the root to `context`: its sets of letters as sorted codes, newest first."""
    try:
        sets = [[part] if part in alphabet else part for part in reversed(context)]
        path = tuple(tuple(sorted(set(map(alphabet.index, letters)))) for letters in sets)
    except TypeError, ValueError:
        path = ((),)  # rejected below, like an empty set
    if not all(path):
        allowed = f"a word in {format_value(alphabet)}, or a tuple of sets of those letters"
        raise ValueError(f"context must be {allowed}; got {format_value(context)}")
    return path


@dataclass(frozen=True, eq=False, repr=False)
class SuffixTree(Drawable):
    """A tree with a next-letter law at every node. The deepest node that matches a past predicts.

    Nodes are numbered level by level from the root, 0. ``children[node, letter]`` is the node one
    letter further into the past, or 0; in a sparse tree several letters lead to the same child.
    ``counts[node, letter]`` is N(w, a) in the training sequences, `family`. The arrays and
    `settings` are read-only.
    """

    method: str
    settings: Mapping[str, float]
    alphabet: Alphabet
    children: np.ndarray
    counts: np.ndarray
    family: Residues | None = None

    @classmethod
    def from_laws(
        cls, laws: Mapping[Word, ArrayLike], alphabet: Letters, gamma: float = 0.001
    ) -> SuffixTree:
        """A tree from `laws`, a dict from every node, the root "" included, to its law [letter].

        >>> SuffixTree.from_laws({"": [0.5, 0.5], ("01",): [0.9, 0.1]}, "01").nodes
        ((), ('01',))
        """
        letters = encode([], alphabet).alphabet
        if not isinstance(laws, Mapping):
            raise TypeError(f"laws must be a dict from context to law; got {format_value(laws)}")
        path_laws = {encode_context(context, letters): law for context, law in laws.items()}
        paths = sorted(path_laws, key=lambda path: (len(path), path))
        nodes = {path: node for node, path in enumerate(paths)}
        rows = validate_floats("laws", [path_laws[path] for path in paths], 0, 1)
        if rows.shape != (len(laws), len(letters)) or not np.allclose(rows.sum(axis=1), 1):
            raise ValueError(f"laws must each be a law over {format_value(letters)}, with sum 1")
        children = np.zeros(rows.shape, np.int32)
        for path in filter(None, paths):
            if path[:-1] not in nodes or children[nodes[path[:-1]], path[-1]].any():
                raise ValueError("laws must hold each node's parent, and no siblings that overlap")
            children[nodes[path[:-1]], path[-1]] = nodes[path]
        method = "SPST" if np.count_nonzero(children) >= len(paths) else "PST"
        return cls(method, {"gamma": validate_gamma(gamma, letters)}, letters, children, rows)

    def __len__(self) -> int:
        return len(self.children)

    @cached_property
    def parents(self) -> np.ndarray:
        """The parent of each node, as [node]. The root is its own parent."""
        return make_read_only(find_parents(self.children))

    @property
    def levels(self) -> list[slice]:
        """The slice of node numbers at each depth."""
        levels = [slice(0, 1)]
        while (start := levels[-1].stop) < len(self):
            levels.append(slice(start, int(self.parents.searchsorted(start))))
        return levels

    @property
    def depth_binds(self) -> bool:
        """Whether a context is as long as `depth` allows."""
        return len(self.levels) - 1 == self.settings.get("depth")

    @cached_property
    def probabilities(self) -> np.ndarray:
        """p̂(a|w) of (3.3) or (3.8), as [node, letter]."""
        return make_read_only(self.counts / self.counts.sum(axis=1, keepdims=True))

    def _decode_nodes(self, node_count: int) -> list[Word]:
        # In a tree without merged letters, every node but the root is linked exactly once.
        is_sparse = "r_max" in self.settings or np.count_nonzero(self.children) >= len(self)
        words: list[Word] = [() if is_sparse else decode_word([], self.alphabet)]
        for node, parent in enumerate(self.parents[1:node_count].tolist(), 1):
            letters = decode_word(np.flatnonzero(self.children[parent] == node), self.alphabet)
            words.append(((letters,) if is_sparse else letters) + words[parent])
        return words

    @cached_property
    def nodes(self) -> tuple[Word, ...]:
        """Every node's context, oldest position first: a word in a PST, a tuple of sets in SPST."""
        return tuple(self._decode_nodes(len(self)))

    @property
    def contexts(self) -> tuple[Word, ...]:
        """The contexts of the leaves."""
        return tuple(self.nodes[leaf] for leaf in np.flatnonzero(~self.children.any(axis=1)))

    def smooth(self, laws: np.ndarray) -> np.ndarray:
        """(1 − |A|γ) `laws` + γ, which gives every letter a probability of at least γ."""
        return (1 - len(self.alphabet) * self.settings["gamma"]) * laws + self.settings["gamma"]

    @cached_property
    def _scanner(self) -> Scanner:
        values = np.log(self.smooth(self.probabilities))
        return Scanner(self.children, self.levels, values, np.log(self.settings["gamma"]))

    def score(self, sequences: Sequences, window: int | None = None) -> np.ndarray:
        """S of (3.9), the mean of log[(1 − |A|γ) p̂(xᵢ|context) + γ], as an array [sequence].

        With `window` it is S′: the largest S of any segment of that length, scored with no past. A
        shorter sequence gets S.
        """
        window = None if window is None else validate_integer("window", window, 1, MAX_WINDOW)

        def score_chunk(chunk: Residues) -> np.ndarray:
            if window is None:
                values = self._scanner.scan_positions(chunk.codes)
                return np.add.reduceat(values, chunk.starts) / chunk.lengths
            values = self._scanner.scan_windows(chunk.codes, chunk.lengths, window)
            return np.maximum.reduceat(values, chunk.starts)

        return encode(sequences, self.alphabet)._score_chunks(score_chunk)

    def profile(self, sequence: Sequences, window: int | None = None) -> np.ndarray:
        """The log-probability of each residue of one `sequence`, whose mean is S.

        With `window`, the score of the window that starts at each residue, whose maximum is S′.
        """
        residues = encode_one(sequence, self.alphabet)
        if window is None:
            return self._scanner.scan_positions(residues.codes)[1:]
        window = validate_integer("window", window, 1, MAX_WINDOW)
        scores = self._scanner.scan_windows(residues.codes, residues.lengths, window)
        return scores[np.isfinite(scores)]

    def simulate(self, n: int, *, rng: Seed = None) -> Symbols:
        """Sample `n` letters from the smoothed laws, starting with no past."""
        cumulative = self.smooth(self.probabilities).cumsum(axis=1)[:, :-1]
        uniforms = make_rng(rng).random(validate_integer("n", n, 0, 10**7))
        codes = bytearray()
        for uniform in track_progress(uniforms, "Simulating"):
            node = 0
            for letter in reversed(codes):
                if not (child := self.children.item(node, letter)):
                    break
                node = child
            codes.append(cumulative[node].searchsorted(uniform, "right"))
        return Symbols(np.frombuffer(bytes(codes), np.uint8), self.alphabet)

    def table(self) -> Table:
        """One row for each node, with N(w) and p̂(a|w)."""
        contexts = map(Verbatim, map(spell_context, self.nodes))
        columns = {"context": contexts, "N(w)": self.counts.sum(axis=1)}
        return Table(columns | {f"p({a})": p for a, p in zip(self.alphabet, self.probabilities.T)})

    def to_networkx(self, depth: int | None = None) -> "nx.DiGraph":
        """The tree down to `depth`. Nodes are contexts, with their `count` and `probabilities`."""
        import networkx as nx

        level_count = None if depth is None else validate_integer("depth", depth) + 1
        words = self._decode_nodes(self.levels[:level_count][-1].stop)
        graph = nx.DiGraph(alphabet=self.alphabet)
        for word, counts, law in zip(words, self.counts, self.probabilities):
            names = {"label": spell_context(word), "symbol": spell_context(word[:1]).strip("[]")}
            graph.add_node(word, count=counts.sum(), probabilities=law, **names)
        graph.add_edges_from((word[1:], word) for word in words[1:])
        return graph

    def figure(self) -> Displayable:
        """A drawing of the first levels of the tree."""
        from companion.proteins._figures import draw_suffix_tree

        depth = sum(level.stop <= MAX_DRAWN_NODES for level in self.levels) - 1
        note = f" Drawn down to depth {depth}." if depth < len(self.levels) - 1 else ""
        return draw_suffix_tree(repr(self) + note, self.to_networkx(depth))

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle without the cached scanner, which is larger than the tree."""
        return SuffixTree, tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        leaves = format_count(int((~self.children.any(axis=1)).sum()), "leaf", "leaves")
        size = f"{format_count(len(self), 'node')}, {leaves}"
        note = " The tree reaches the depth limit." if self.depth_binds else ""
        return f"{format_method(self.method, self.settings)}: {size}.{note}"
