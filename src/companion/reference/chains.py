"""Chapter 2: context trees, with each algorithm written as it is defined.

A sequence is a string or a tuple of symbols, and a word is a slice of one, oldest
symbol first. So ``word[1:]`` is the parent of `word`, and the empty word is the root. A
tree is the set of its contexts. ``counts[w][a]`` is N(w, a). Logarithms are natural.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence

import numpy as np

__all__ = [
    "find_context",
    "simulate_chain",
    "count_transitions",
    "estimate_probabilities",
    "compute_log_likelihood",
    "list_children",
    "collect_contexts",
    "compute_divergence",
    "compute_delta",
    "compute_largest_term",
    "compute_context_indicator",
    "select_by_context",
    "compute_cell_mean",
    "compute_null_mean",
    "maximise_subtree",
    "select_by_penalised_likelihood",
    "find_champions",
    "split_blocks",
    "draw_resample",
    "compute_bootstrap_deltas",
    "compute_welch_p_value",
    "select_by_smc",
    "compute_group_log_ratio",
    "compute_permutation_p_value",
    "compute_kt_probability",
    "compute_weighted_probability",
]

type Word = Sequence[Hashable]
type Tree = set[Word]
type Counts = Mapping[Word, Counter[Hashable]]
type Statistic = Callable[[Counts, Word], float]

# Log-likelihoods this close are tied, and a tie keeps the smaller tree.
TIE_TOLERANCE = 1e-9


def find_context(contexts: Collection[Word], past: Word) -> Word:
    """Return the longest suffix of `past` that is in `contexts` (Definition 2.4)."""
    for start in range(len(past) + 1):
        if past[start:] in contexts:
            return past[start:]
    raise ValueError(f"no context is a suffix of past={past!r}")


def simulate_chain(
    transitions: Mapping[Word, Sequence[float]],
    alphabet: Sequence[Hashable],
    past: Word,
    uniforms: Iterable[float],
) -> list[Hashable]:
    """Return the symbols after `past`, one for each uniform in [0, 1), by inversion.

    ``transitions[w]`` lists p(a|w) in the order of `alphabet`. The last symbol takes
    what the others leave, since rounding can put their sum just below 1.
    """
    distributions: dict[Word, Sequence[float]]
    distributions = {tuple(word): p for word, p in transitions.items()}
    height = max(map(len, distributions))
    symbols = list(past)
    for uniform in uniforms:
        suffix = tuple(symbols[max(len(symbols) - height, 0) :])
        cumulative = np.cumsum(distributions[find_context(distributions, suffix)])
        symbols.append(alphabet[int(np.sum(cumulative[:-1] <= uniform))])
    return symbols[len(past) :]


def count_transitions(sequences: Iterable[Word], depth: int) -> Counts:
    """Return N(w, a) of (2.3) for each observed word w of length at most `depth`.

    A single sequence is written ["0110"]. The first `depth` symbols of each sequence
    serve only as a past.
    """
    counts: dict[Word, Counter[Hashable]] = defaultdict(Counter)
    for x in sequences:
        for t in range(depth, len(x)):
            for length in range(depth + 1):
                counts[x[t - length : t]][x[t]] += 1
    return dict(counts)


def estimate_probabilities(counts: Counts, word: Word) -> dict[Hashable, float]:
    """Return p̂(a|w) = N(w, a) / N(w) of (2.6) for each a observed after `word`."""
    return {a: count / counts[word].total() for a, count in counts[word].items()}


def compute_log_likelihood(counts: Counts, tree: Iterable[Word]) -> float:
    """Return the log of the maximum likelihood (2.7). Unobserved contexts add 0."""
    return sum(
        counts[word][a] * math.log(probability)
        for word in tree
        if word in counts
        for a, probability in estimate_probabilities(counts, word).items()
    )


def list_children(counts: Counts, word: Word) -> list[Word]:
    """Return the observed words bw that extend w = `word` by one older symbol b."""
    return [child for child in counts if len(child) > 0 and child[1:] == word]


def collect_contexts(
    counts: Counts, is_split: Callable[[Word], bool], word: Word
) -> Tree:
    """Return the first word that is not split on each path from `word` (2.14)."""
    if not is_split(word):
        return {word}
    children = list_children(counts, word)
    subtrees = [collect_contexts(counts, is_split, child) for child in children]
    return set().union(*subtrees)


def compute_divergence(counts: Counts, child: Word) -> float:
    """Return the divergence D(p̂(·|bw); p̂(·|w)) of (2.10), for bw = `child`."""
    p = estimate_probabilities(counts, child)
    q = estimate_probabilities(counts, child[1:])
    return sum(p[a] * math.log(p[a] / q[a]) for a in p)


def compute_delta(counts: Counts, word: Word) -> float:
    """Return Δ(w) of (2.12): Σ N(bw) D(p̂(·|bw); p̂(·|w)) over the children bw."""
    children = list_children(counts, word)
    return sum(counts[bw].total() * compute_divergence(counts, bw) for bw in children)


def compute_largest_term(counts: Counts, word: Word) -> float:
    """Return the largest term of Δ(w), the statistic of the per-child test.

    It is one of the alternative statistics that Remark 2.11 allows.
    """
    children = list_children(counts, word)
    terms = [counts[bw].total() * compute_divergence(counts, bw) for bw in children]
    return max(terms, default=0.0)


def compute_context_indicator(
    counts: Counts, word: Word, threshold: float, statistic: Statistic = compute_delta
) -> bool:
    """Return C(w) of (2.13): whether `statistic` exceeds `threshold` at or below w."""
    return statistic(counts, word) > threshold + TIE_TOLERANCE or any(
        compute_context_indicator(counts, child, threshold, statistic)
        for child in list_children(counts, word)
    )


def select_by_context(
    counts: Counts, threshold: float, statistic: Statistic = compute_delta
) -> Tree:
    """Return the tree (2.14) of the algorithm Context with δ = `threshold`."""
    root = min(counts, key=len)
    is_split = lambda w: compute_context_indicator(counts, w, threshold, statistic)
    return collect_contexts(counts, is_split, root)


def compute_cell_mean(expected: float) -> float:
    """Return E[X log(X/λ)] for a Poisson count X of mean λ = `expected` > 0.

    Not in the textbook. It tends to 1/2 as λ grows.
    """
    mean = 0.0
    for k in range(1, int(2 * expected) + 50):
        mass = math.exp(k * math.log(expected) - expected - math.lgamma(k + 1))
        mean += mass * k * math.log(k / expected)
    return mean


def compute_null_mean(counts: Counts, word: Word) -> float:
    """Return the mean of Δ(w) if each N(bw, a) is Poisson with mean N(bw) p̂(a|w).

    Not in the textbook. Δ(w) is Σ N log N over the cells of the table N(bw, a), minus
    the same over its two margins, plus N(w) log N(w). With large counts the mean is
    half the χ² degrees of freedom.
    """
    total = counts[word].total()
    rows = [counts[child].total() for child in list_children(counts, word)]
    columns = list(counts[word].values())
    cells = [row * column / total for row in rows for column in columns]
    margin_means = sum(map(compute_cell_mean, rows + columns))
    return sum(map(compute_cell_mean, cells)) - margin_means + compute_cell_mean(total)


def maximise_subtree(counts: Counts, word: Word, penalty: float) -> tuple[float, Tree]:
    """Return log V(w) of (2.19), and the subtree at w that attains it (Lemma 2.17)."""
    leaf_value = compute_log_likelihood(counts, [word]) - penalty
    children = list_children(counts, word)
    optima = [maximise_subtree(counts, child, penalty) for child in children]
    split_value = sum(value for value, _ in optima)
    if optima and split_value > leaf_value + TIE_TOLERANCE:  # χ(w) = 1 in (2.20)
        return split_value, set().union(*(subtree for _, subtree in optima))
    return leaf_value, {word}


def select_by_penalised_likelihood(counts: Counts, penalty: float) -> Tree:
    """Return the admissible tree of largest log-likelihood − |τ|·`penalty` (2.17)."""
    root = min(counts, key=len)
    _, tree = maximise_subtree(counts, root, penalty)
    return tree


def find_champions(counts: Counts) -> list[tuple[Tree, float]]:
    """Return the champions (2.27), smallest first, each with its least penalty.

    The penalty is per context, so in (2.26) c = penalty / ((|A| − 1) log n). Champions
    are nested (Lemma 2.22). Start from the largest, and each time prune the subtree
    whose log-likelihood ratio per extra context is lowest: that quotient is the next
    penalty.
    """
    tree = select_by_penalised_likelihood(counts, penalty=0)
    champions = [(tree, 0.0)]
    while len(tree) > 1:
        subtrees = defaultdict(list)
        for context in tree:
            for start in range(1, len(context) + 1):
                subtrees[context[start:]].append(context)
        penalty = math.inf
        for word, leaves in subtrees.items():
            split_value = compute_log_likelihood(counts, leaves)
            leaf_value = compute_log_likelihood(counts, [word])
            penalty = min(penalty, (split_value - leaf_value) / (len(leaves) - 1))
        tree = select_by_penalised_likelihood(counts, penalty)
        champions.append((tree, penalty))
    return champions[::-1]


def split_blocks(x: Word, depth: int, renewal: Hashable) -> list[list[Word]]:
    """Split the transitions of `x` into blocks that end at `renewal` (section 2.3.3).

    A transition is a window of `depth` + 1 symbols, so each symbol keeps its past in a
    resample.
    """
    blocks: list[list[Word]] = []
    for t in range(depth, len(x)):
        if t == depth or x[t - 1] == renewal:
            blocks.append([])
        blocks[-1].append(x[t - depth : t + 1])
    return blocks


def draw_resample(
    blocks: list[list[Word]], size: int, rng: np.random.Generator
) -> list[Word]:
    """Draw blocks uniformly with replacement; return the first `size` transitions."""
    windows: list[Word] = []
    while len(windows) < size:
        for index in rng.integers(len(blocks), size=len(blocks)):
            windows += blocks[index]
    return windows[:size]


def compute_bootstrap_deltas(windows: list[Word], champions: list[Tree]) -> list[float]:
    """Return each champion's log-likelihood minus its successor's, over size^0.9.

    `windows` is one resample, on which every champion is refitted.
    """
    counts = count_transitions(windows, depth=len(windows[0]) - 1)
    log_likelihoods = [compute_log_likelihood(counts, tree) for tree in champions]
    pairs = itertools.pairwise(log_likelihoods)
    return [(smaller - larger) / len(windows) ** 0.9 for smaller, larger in pairs]


def compute_welch_p_value(first: np.ndarray, second: np.ndarray) -> float:
    """Return the p-value of Welch's t-test for mean(first) < mean(second).

    The textbook asks for a one-sided t-test; Welch's allows unequal variances.
    """
    sizes = np.array([len(first), len(second)])
    variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes
    variances = np.maximum(variances, 1e-30)  # Constant samples would give 0 / 0.
    t = (second.mean() - first.mean()) / math.sqrt(variances.sum())
    df = variances.sum() ** 2 / np.sum(variances**2 / (sizes - 1))
    # With t = √df·tan θ, Student's density is proportional to cos(θ)^(df − 1).
    angles = np.linspace(math.atan(t / math.sqrt(df)), math.pi / 2, 10_000)
    integral = float(np.trapezoid(np.cos(angles) ** (df - 1), angles))
    gamma_ratio = math.exp(math.lgamma((df + 1) / 2) - math.lgamma(df / 2))
    return integral * gamma_ratio / math.sqrt(math.pi)


def select_by_smc(
    x: Word,
    depth: int,
    renewal: Hashable,
    rng: np.random.Generator,
    resamples: int = 200,
    level: float = 0.01,
) -> Tree:
    """Return the tree of the Smallest Maximizer Criterion (section 2.3.3).

    It is the smallest champion whose Δ rises significantly from resamples of 30% of the
    sample to resamples of 90%, or the largest champion if no test rejects at `level`.
    The textbook's procedure fixes neither the two sizes nor the level; these sizes are
    those of its application in chapter 3.
    """
    champions = [tree for tree, _ in find_champions(count_transitions([x], depth))]
    blocks = split_blocks(x, depth, renewal)
    deltas = np.zeros((2, resamples, len(champions) - 1))
    for size_index, fraction in enumerate([0.3, 0.9]):
        for index in range(resamples):
            windows = draw_resample(blocks, math.ceil(fraction * (len(x) - depth)), rng)
            deltas[size_index, index] = compute_bootstrap_deltas(windows, champions)
    for index, tree in enumerate(champions[:-1]):
        if compute_welch_p_value(deltas[0, :, index], deltas[1, :, index]) < level:
            return tree
    return champions[-1]


def compute_group_log_ratio(
    first: list[Word], second: list[Word], tree: Tree, depth: int
) -> float:
    """Return the log-likelihood ratio of one chain per group against one for both.

    Not in the textbook. Every chain has the contexts of `tree`.
    """

    def fit_group(group: list[Word]) -> float:
        return compute_log_likelihood(count_transitions(group, depth), tree)

    return fit_group(first) + fit_group(second) - fit_group(first + second)


def compute_permutation_p_value(
    first: list[Word],
    second: list[Word],
    tree: Tree,
    depth: int,
    rng: np.random.Generator,
    permutations: int = 999,
) -> float:
    """Return the p-value of `compute_group_log_ratio` under permuted group labels.

    Not in the textbook. It is the observed ratio's rank, over `permutations` + 1.
    """
    observed = compute_group_log_ratio(first, second, tree, depth)
    sequences = first + second
    rank = 1
    for _ in range(permutations):
        in_first = rng.permutation(np.arange(len(sequences)) < len(first))
        group = list(itertools.compress(sequences, in_first))
        others = list(itertools.compress(sequences, ~in_first))
        permuted = compute_group_log_ratio(group, others, tree, depth)
        rank += permuted >= observed - TIE_TOLERANCE
    return rank / (1 + permutations)


def compute_kt_probability(
    symbol_counts: Counter[Hashable], alphabet_size: int
) -> float:
    """Return Pe, the Krichevsky–Trofimov probability of a sequence with these counts.

    Not in the textbook. Each symbol is predicted from the counts of the symbols before
    it, with 1/2 added to each. The order of the symbols makes no difference.
    """
    probability = 1.0
    previous: Counter[Hashable] = Counter()
    for a in symbol_counts.elements():
        probability *= (previous[a] + 1 / 2) / (previous.total() + alphabet_size / 2)
        previous[a] += 1
    return probability


def compute_weighted_probability(
    counts: Counts, word: Word, alphabet_size: int, beta: float
) -> float:
    """Return W(w) of context tree weighting; `beta` is a leaf's prior probability.

    Not in the textbook. At the root it is the probability of the sample averaged over
    all trees. An unobserved child has W = 1. The product underflows beyond about a
    thousand symbols; the kernel uses logarithms.
    """
    leaf_probability = compute_kt_probability(counts[word], alphabet_size)
    children = list_children(counts, word)
    if not children:
        return leaf_probability
    split_probability = math.prod(
        compute_weighted_probability(counts, child, alphabet_size, beta)
        for child in children
    )
    return beta * leaf_probability + (1 - beta) * split_probability
