"""PST and SPST. Both grow a tree level by level; PST then prunes it, and SPST merges each level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from companion._kernels import proteins_growth as kernel
from companion._validation import check_size_limit, format_value, validate_integer, validate_number
from companion.proteins.models import SuffixTree, encode_context, validate_gamma
from companion.proteins.residues import AMINO_ACIDS, Letters, Residues, Sequences, encode
from companion.results import Immutable
from companion.sequences import Word, decode_word

MAX_DEPTH = 1000
MAX_CELLS = 16_000_000
MAX_RESIDUES = 20_000_000


def count(family: Sequences, context: Word, alphabet: Letters = AMINO_ACIDS) -> np.ndarray:
    """N(w, a) for w = `context`, summed over the sequences of `family`, as an array [letter].

    This is (3.1) for a word, and (3.5) for a tuple of sets of letters. No occurrence crosses from
    one sequence to the next, or an unknown residue.

    >>> count(["acga", "aga"], ("ac", "g"), alphabet="acg")
    array([2, 0, 0])
    """
    residues = encode(family, alphabet, "family")
    path = encode_context(context, residues.alphabet)
    return kernel.count_next_letters(residues.codes, path, len(residues.alphabet))


def fit_pst(
    family: Sequences,
    depth: int = 20,
    p_min: float = 1e-4,
    ratio: float = 1.05,
    gamma: float = 0.001,
    alpha: float = 0.0,
    *,
    alphabet: Letters = AMINO_ACIDS,
) -> SuffixTree:
    """Fit the probabilistic suffix tree of section 3.1.1 to the sequences of `family`.

    A word w of at most `depth` letters is examined if it and its suffixes have frequency at least
    `p_min`. It is kept, with its suffixes, if some letter has p̂(a|w) ≥ (1 + `alpha`) `gamma`, and
    p̂(a|w) / p̂(a|parent) is at least `ratio` or at most 1 / `ratio`. A ratio of 1 or less keeps
    every such word. `gamma` also smooths the scores.

    >>> fit_pst(["abab", "baba"], depth=2, alphabet="ab").nodes
    ('', 'a', 'b')
    """
    residues = _encode_training_set(family, alphabet)
    depth = validate_integer("depth", depth, 0, MAX_DEPTH)
    p_min = validate_number("p_min", p_min, 0, 1)
    ratio = validate_number("ratio", ratio, 0, ends="(]")
    gamma = validate_gamma(gamma, residues.alphabet)
    alpha = validate_number("alpha", alpha, 0)
    # A word's frequency is N(w) over the number of positions with ℓ(w) known residues before them.
    breaks = np.flatnonzero(residues.codes >= len(residues.alphabet))
    run_lengths = np.diff(breaks, append=len(residues.codes)) - 1
    position_counts = [np.maximum(run_lengths - k, 0).sum() for k in range(1, depth + 1)]
    min_counts = [max(p_min * kernel.TOLERANCE * total, 1) for total in position_counts]
    candidates = _grow_tree(residues, min_counts, r_max=0)
    children, counts = kernel.prune_tree(*candidates, (1 + alpha) * gamma, ratio)
    settings = {"depth": depth, "p_min": p_min, "ratio": ratio, "gamma": gamma, "alpha": alpha}
    return SuffixTree("PST", settings, residues.alphabet, children, counts, residues)


def fit_spst(
    family: Sequences,
    depth: int = 20,
    n_min: int = 3,
    r_max: float = 3.8,
    gamma: float = 0.001,
    *,
    alphabet: Letters = AMINO_ACIDS,
) -> SuffixTree:
    """Fit the sparse probabilistic suffix tree of section 3.1.2 to the sequences of `family`.

    A node above `depth` gets a child for each letter seen before it at least `n_min` times. The two
    children whose union loses the least log-likelihood are merged, while that loss, the negative of
    (3.7), is below `r_max`. Of equal losses, the pair that comes first in the alphabet is taken.
    `gamma` smooths the scores.

    >>> fit_spst(["acbcacbc"] * 3, depth=1, alphabet="abc").contexts
    (('ab',), ('c',))
    """
    residues = _encode_training_set(family, alphabet)
    depth = validate_integer("depth", depth, 0, MAX_DEPTH)
    n_min = validate_integer("n_min", n_min, 1)
    r_max = validate_number("r_max", r_max, 0)
    gamma = validate_gamma(gamma, residues.alphabet)
    children, counts = _grow_tree(residues, [n_min] * depth, r_max)
    settings = {"depth": depth, "n_min": n_min, "r_max": r_max, "gamma": gamma}
    return SuffixTree("SPST", settings, residues.alphabet, children, counts, residues)


@dataclass(frozen=True, eq=False)
class Merge(Immutable):
    """The children of one node at one step of merging.

    `sets` are their letters, `counts` is [child, letter], and `losses` [child, child] is the loss
    of merging any two. `pair` indexes the two that merge next, and is None at the last step.
    """

    sets: tuple[Word, ...]
    counts: np.ndarray
    losses: np.ndarray
    pair: tuple[int, int] | None


def merges(model: SuffixTree, context: Word = ()) -> tuple[Merge, ...]:
    """The steps by which `fit_spst` formed the children of the node `context` of `model`.

    >>> [step.sets for step in merges(fit_spst(["acbcacbc"] * 3, alphabet="abc"))]
    [('a', 'b', 'c'), ('ab', 'c')]
    """
    if "r_max" not in getattr(model, "settings", ()) or model.family is None:
        raise TypeError(f"model must come from fit_spst; got {format_value(model)}")
    node = 0
    for letters in encode_context(context, model.alphabet):
        children = model.children[node]
        node = children[letters[0]]
        if not node or letters != tuple(np.flatnonzero(children == node)):
            raise ValueError(f"context must be a node of the model; got {format_value(context)}")
    codes = np.flatnonzero(model.children[node])
    if not len(codes):
        return ()
    rows = [count(model.family, (model.alphabet[code], *context), model.alphabet) for code in codes]
    r_max = model.settings["r_max"]
    steps = []
    for (representatives,), (counts,), (losses,) in kernel.iterate_merges(np.array([rows]), r_max):
        remaining = np.unique(representatives)
        sets = tuple(decode_word(codes[representatives == i], model.alphabet) for i in remaining)
        losses = losses[np.ix_(remaining, remaining)]
        pair = divmod(int(losses.argmin()), len(remaining))
        steps.append(Merge(sets, counts[remaining], losses, pair if losses[pair] < r_max else None))
    return tuple(steps)


def _encode_training_set(family: Sequences, alphabet: Letters) -> Residues:
    residues = encode(family, alphabet, "family")
    advice = "train on fewer sequences"
    check_size_limit("the number of residues", len(residues.codes), MAX_RESIDUES, advice)
    if not (residues.codes < len(residues.alphabet)).any():
        raise ValueError("family must hold at least one known residue; got none")
    return residues


def _grow_tree(
    residues: Residues, min_counts: Sequence[float], r_max: float
) -> tuple[np.ndarray, np.ndarray]:
    """Call the growth kernel, raising ValueError before a level would exceed the node limit."""
    size = len(residues.alphabet)
    max_nodes = MAX_CELLS // max(size, 10)
    advice = "lower depth, or raise n_min or p_min"
    check_size = lambda nodes: check_size_limit("the number of nodes", nodes, max_nodes, advice)
    return kernel.grow_tree(residues.codes, size, min_counts, r_max, check_size)
