"""Estimators of the context tree. Each applies its own rule to the same table of counts."""

import math
from collections.abc import Callable
from functools import partial
from operator import attrgetter

import numpy as np

from companion._kernels import chain_criteria
from companion._kernels.chain_trees import NodeTable
from companion._validation import validate_number
from companion.chains.counts import as_counts
from companion.chains.fits import Decisions, PrunedFit


def fit_context(
    x: object, depth: int | None = None, threshold: float | None = None, *, alphabet: object = None
) -> PrunedFit:
    """The algorithm Context (2.14): split w if Δ exceeds `threshold` at w or anywhere below it.

    `x` is a sequence, several, or their `count`, which explains `depth` and `alphabet`. The default
    threshold is k/2 + √(k log n) + log n with k = (|A| − 1)², which Δ seldom exceeds at a node
    whose children all have the same distribution. Its first term is the mean of Δ at such a node
    if the counts are large. Sparse counts can have a larger mean, which then replaces k/2 at that
    node. A given `threshold` applies to every node.

    >>> fit_context("00110100001", depth=2, threshold=0.15).contexts
    ('0', '01', '11')
    """
    counts = as_counts(x, depth, alphabet)
    df = (len(counts.alphabet) - 1) ** 2
    null_mean = df / 2 if threshold is None else None
    threshold = _resolve_threshold(threshold, counts.n, df)
    nodes = counts._counter.get_nodes(floor=threshold)  # The observed words (2.11).
    statistic = attrgetter("delta")  # Δ(w) (2.12).
    rule = partial(_test_nodes, statistic=statistic, threshold=threshold, null_mean=null_mean)
    decisions = rule(nodes)  # The words with C(w) = 1 are the inner nodes (2.14).
    settings = {"threshold": threshold}
    if (largest := float(decisions.threshold.max())) > threshold:
        settings["at sparse nodes up to"] = largest
    return PrunedFit("Context", settings, counts, nodes, decisions.is_split, rule)


def _test_nodes(
    nodes: NodeTable,
    statistic: Callable[[NodeTable], np.ndarray],
    threshold: float,
    null_mean: float | None = None,
) -> Decisions:
    """Compute C(w) of (2.13): 1 if `statistic` exceeds `threshold` at w, or a child has C = 1.

    If `threshold` assumes that Δ has the mean `null_mean`, it rises by any excess of the node's
    own mean. That is computed only at the nodes where it could change the decision.
    """
    values = statistic(nodes) * (nodes.child_count > 1)
    thresholds = np.full(len(nodes), threshold)
    if null_mean is not None:
        max_excess = chain_criteria.MAX_CELL_MEAN * nodes.alphabet_size**2 - null_mean
        marginal = np.flatnonzero((values > threshold) & (values <= threshold + max_excess))
        if len(marginal):
            means = chain_criteria.compute_null_means(nodes, marginal)
            thresholds[marginal] += np.maximum(means - null_mean, 0)
    is_significant = values > thresholds + nodes.tolerance
    is_split = nodes.accumulate_upwards(is_significant, np.sign) > 0
    return Decisions(values, thresholds, is_split)


def compute_noise_threshold(df: int, n: int) -> float:
    """Return a value that χ²(`df`)/2 exceeds with probability below 1/`n` (Laurent and Massart)."""
    return df / 2 + math.sqrt(df * math.log(n)) + math.log(n)


def _resolve_threshold(threshold: float | None, n: int, df: int) -> float:
    """Return the validated `threshold`, by default that of `compute_noise_threshold`."""
    default = compute_noise_threshold(df, n)
    return validate_number("threshold", default if threshold is None else threshold, 0)


def fit_per_child(
    x: object, depth: int | None = None, threshold: float | None = None, *, alphabet: object = None
) -> PrunedFit:
    """Bühlmann and Wyner's test (Remark 2.11): Context with the largest term of Δ, not the sum.

    A child bw is significant when N(bw)·D(p̂(·|bw); p̂(·|w)) exceeds `threshold`. Its siblings then
    become contexts too, so that the tree is admissible; the original pools them. The arguments are
    those of `fit_context`, and the default threshold has k = |A| − 1.

    >>> fit_per_child("0110" * 20, depth=3).contexts
    ('00', '10', '01', '11')
    """
    counts = as_counts(x, depth, alphabet)
    threshold = _resolve_threshold(threshold, counts.n, df=len(counts.alphabet) - 1)
    nodes = counts._counter.get_nodes(floor=threshold)
    rule = partial(_test_nodes, statistic=chain_criteria.compute_largest_terms, threshold=threshold)
    is_inner = rule(nodes).is_split
    return PrunedFit("Per-child test", {"threshold": threshold}, counts, nodes, is_inner, rule)


def fit_bic(
    x: object,
    depth: int | None = None,
    c: float | None = None,
    *,
    penalty: float | None = None,
    alphabet: object = None,
) -> PrunedFit:
    """The admissible tree that maximises log-likelihood − |τ|·pen(n), by the recursion (2.19).

    `x` is a sequence, several, or their `count`, which explains `depth` and `alphabet`. Give pen(n)
    as `penalty`, or give `c` for pen(n) = c (|A| − 1) log n. The default, c = 1/2, is the
    classical BIC.

    >>> fit_bic("00110100001", depth=4, penalty=0.15).contexts
    ('0000', '1000', '100', '010', '110', '1')
    """
    if c is not None and penalty is not None:
        raise ValueError(f"give c or penalty, not both; got c={c!r} and penalty={penalty!r}")
    counts = as_counts(x, depth, alphabet)
    settings = {}
    if penalty is None:
        settings["c"] = validate_number("c", 0.5 if c is None else c, 0)
        penalty = settings["c"] * (len(counts.alphabet) - 1) * math.log(counts.n)
    settings["penalty"] = penalty = validate_number("penalty", penalty, 0)
    nodes = counts._counter.get_nodes(floor=penalty)
    rule = partial(_maximise_nodes, penalty=penalty)
    is_inner = nodes.compute_path_minimum(rule(nodes).is_split)  # χ = 1 up to the root (2.23).
    return PrunedFit("Penalised likelihood", settings, counts, nodes, is_inner, rule)


def _maximise_nodes(nodes: NodeTable, penalty: float) -> Decisions:
    """Compute the logarithms of the two terms of (2.19), and the indicator χ(w) of (2.20)."""
    split_scores = nodes.log_ratio - penalty * np.maximum(nodes.child_count - 1, 0)
    differences = chain_criteria.maximise_subtrees(nodes, split_scores)
    leaf_values = nodes.log_likelihood - penalty
    split_values = np.where(nodes.child_count > 0, leaf_values + differences, -np.inf)
    return Decisions(split_values, leaf_values, differences > nodes.tolerance)
