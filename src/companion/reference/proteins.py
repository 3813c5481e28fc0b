"""Section 3.1: probabilistic suffix trees (PST), sparse ones (SPST), and their scores.

A family is a list of strings, so a single sequence is written ``["ACGA"]``. A context
is a tuple with one string of letters per position, oldest first: ``("ILV", "G")``
matches the pasts that end in IG, LG or VG. In a PST each of these strings is a single
letter. The root is ``()``, and the parent of `context`, the textbook's suf(w), is
``context[1:]``. A tree is a dict from each of its nodes to the counts N(w, a), in the
order of the alphabet.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations

__all__ = [
    "matches_context", "count_next_letters", "fit_pst",
    "compute_log_likelihood", "compute_merge_loss", "merge_children", "fit_spst",
    "find_matching_nodes", "compute_score", "compute_window_score",
    "compute_log_odds", "compute_running_sums", "compute_segment_score",
]  # fmt: skip

type Context = tuple[str, ...]
type Tree = dict[Context, list[int]]


def matches_context(past: str, context: Context) -> bool:
    """Whether each last letter of `past` is in its position's set in `context`."""
    if len(past) < len(context):
        return False
    return all(
        letter in letters for letter, letters in zip(reversed(past), reversed(context))
    )


def count_next_letters(
    family: Sequence[str], context: Context, alphabet: str
) -> list[int]:
    """N(w, a) for each letter a: (3.1) for a word, and (3.5) for a sparse context."""
    counts = [0] * len(alphabet)
    for sequence in family:
        for t in range(len(context), len(sequence)):
            if matches_context(sequence[t - len(context) : t], context):
                counts[alphabet.index(sequence[t])] += 1
    return counts


def fit_pst(
    family: Sequence[str],
    alphabet: str,
    depth: int,
    p_min: float,
    ratio: float,
    gamma: float,
    alpha: float,
) -> Tree:
    """The PST algorithm of section 3.1.1: `depth` is L, `ratio` is r and `gamma` > 0.

    >>> fit_pst(["aab"], "ab", depth=1, p_min=0, ratio=1.05, gamma=0.01, alpha=0)
    {(): [2, 1], ('a',): [1, 1]}
    """
    # Exact fractions, so that a value equal to its threshold passes.
    min_frequency = Fraction(str(p_min))
    min_ratio = Fraction(str(ratio))
    min_probability = (1 + Fraction(str(alpha))) * Fraction(str(gamma))
    nodes: set[Context] = {()}
    candidates: list[Context] = [(letter,) for letter in alphabet if depth > 0]
    while candidates:
        word = candidates.pop()
        counts = count_next_letters(family, word, alphabet)
        position_count = sum(max(len(sequence) - len(word), 0) for sequence in family)
        if sum(counts) == 0 or Fraction(sum(counts), position_count) < min_frequency:
            continue  # p̂(w) < p_min, so neither w nor its descendants are candidates
        parent_counts = count_next_letters(family, word[1:], alphabet)
        for count, parent_count in zip(counts, parent_counts):  # the ratio test
            p = Fraction(count, sum(counts))  # (3.3)
            parent_p = Fraction(parent_count, sum(parent_counts))
            if p >= min_probability and max(p / parent_p, parent_p / p) >= min_ratio:
                nodes.update(
                    word[start:] for start in range(len(word))
                )  # w and its suffixes
        if len(word) < depth:  # even if w failed the ratio test
            candidates += [(letter, *word) for letter in alphabet]
    return {word: count_next_letters(family, word, alphabet) for word in sorted(nodes)}


def compute_log_likelihood(counts: Sequence[int]) -> float:
    """Σ N(w, a) log p̂(a|w) over the letters a, with p̂ from (3.8)."""
    total = sum(counts)
    return sum(count * math.log(count / total) for count in counts if count > 0)


def compute_merge_loss(first: Sequence[int], second: Sequence[int]) -> float:
    """The log-likelihood lost by merging two nodes: the negative of (3.7)."""
    merged = [a + b for a, b in zip(first, second)]
    separate = compute_log_likelihood(first) + compute_log_likelihood(second)
    return round(
        separate - compute_log_likelihood(merged), 8
    )  # so that equal losses tie


def merge_children(
    children: dict[str, list[int]], alphabet: str, r_max: float
) -> list[str]:
    """Merge the pair of least loss while that is below `r_max`; return the sets left.

    `children` maps each letter to its counts. A tie goes to the pair first in the
    alphabet.

    >>> children = {"a": [9, 0, 1], "b": [0, 9, 1], "c": [8, 0, 2]}
    >>> merge_children(children, "abc", r_max=3.8)
    ['b', 'ac']
    """
    children = dict(children)
    while len(children) > 1:
        sets = sorted(children, key=lambda letters: alphabet.index(letters[0]))
        pairs = combinations(sets, 2)
        losses = {
            (a, b): compute_merge_loss(children[a], children[b]) for a, b in pairs
        }
        first, second = min(losses, key=lambda pair: losses[pair])
        if losses[first, second] >= r_max:
            break
        union = "".join(sorted(first + second, key=alphabet.index))
        children[union] = [
            a + b for a, b in zip(children.pop(first), children.pop(second))
        ]
    return list(children)


def fit_spst(
    family: Sequence[str], alphabet: str, depth: int, n_min: int, r_max: float
) -> Tree:
    """The SPST algorithm of section 3.1.2, in which `depth` is L and `n_min` ≥ 1."""
    tree: Tree = {}
    pending: list[Context] = [()]
    while pending:
        context = pending.pop()
        tree[context] = count_next_letters(family, context, alphabet)
        if len(context) == depth:
            continue
        children = {}
        for letter in alphabet:
            counts = count_next_letters(family, (letter, *context), alphabet)
            if sum(counts) >= n_min:
                children[letter] = counts
        for letters in merge_children(children, alphabet, r_max):
            pending.append((letters, *context))
    return tree


def find_matching_nodes(tree: Tree, past: str) -> list[Context]:
    """The nodes that match the end of `past`, from the root to the deepest."""
    return sorted(
        (context for context in tree if matches_context(past, context)), key=len
    )


def compute_score(tree: Tree, sequence: str, alphabet: str, gamma: float) -> float:
    """S of (3.9): the mean log smoothed probability at the deepest matching node."""
    total = 0.0
    for t, letter in enumerate(sequence):
        context = find_matching_nodes(tree, sequence[:t])[-1]
        counts = tree[context]
        probability = counts[alphabet.index(letter)] / sum(counts)
        total += math.log((1 - len(alphabet) * gamma) * probability + gamma)
    return total / len(sequence)


def compute_window_score(
    tree: Tree, sequence: str, alphabet: str, gamma: float, window: int
) -> float:
    """S′ of F-SPST: the largest S of `window` adjacent letters (of all, if fewer)."""
    starts = range(max(len(sequence) - window, 0) + 1)
    return max(
        compute_score(tree, sequence[j : j + window], alphabet, gamma) for j in starts
    )


def compute_log_odds(
    tree: Tree,
    sequence: str,
    alphabet: str,
    gamma: float,
    shrinkage: float,
    background: Sequence[float],
) -> list[float]:
    """log[q(x_t|w_t) / b(x_t)] for each residue, with b = `background`. Not in the
    textbook.

    At the root q = p̂. At a deeper node q(a|w) = [N(w, a) + k q(a|parent)] / [N(w) +
    k], where the pseudocount k is `shrinkage` times the number of distinct letters seen
    after w. The q of the deepest matching node w_t is smoothed as in (3.9).
    """
    log_odds = []
    for t, letter in enumerate(sequence):
        index = alphabet.index(letter)
        q = tree[()][index] / sum(tree[()])
        for context in find_matching_nodes(tree, sequence[:t])[1:]:
            counts = tree[context]
            pseudocount = shrinkage * sum(count > 0 for count in counts)
            q = (counts[index] + pseudocount * q) / (sum(counts) + pseudocount)
        log_odds.append(
            math.log(((1 - len(alphabet) * gamma) * q + gamma) / background[index])
        )
    return log_odds


def compute_running_sums(values: Sequence[float]) -> list[float]:
    """Entry t is the largest sum of a suffix of ``values[:t]``. The empty suffix has
    sum 0.

    >>> compute_running_sums([1, -3, 2, 1])
    [0.0, 1.0, 0.0, 2.0, 3.0]
    """
    sums = [0.0]
    for value in values:
        sums.append(max(sums[-1] + value, 0.0))
    return sums


def compute_segment_score(log_odds: Sequence[float], sequence: str, word: int) -> float:
    """The largest sum of consecutive `log_odds` of `sequence`. Not in the textbook.

    A residue that completes a repeated word of `word` letters adds at most 0, unless
    `word` is 0.
    """
    values = []
    for t, value in enumerate(log_odds):
        is_repeat = 0 < word <= t and sequence[t + 1 - word : t + 1] in sequence[:t]
        values.append(min(value, 0.0) if is_repeat else value)
    return max(compute_running_sums(values))
