"""Figures of chapter 2's results. `companion.plots` and networkx are imported on first use."""

from bisect import bisect
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from companion.sequences import Word, format_word

if TYPE_CHECKING:
    import networkx as nx

    from companion import plots

# A type alias is evaluated lazily, so these serve in annotations without the imports.
type Figure = plots.Figure
type Graph = nx.DiGraph


def draw_tree(graph: Graph, caption: str = "") -> Figure:
    """Draw the result of a ``to_networkx()`` method, below `caption` if there is one."""
    from companion import plots

    return plots.stack(caption, plots.tree(graph)) if caption else plots.tree(graph)


def draw_permutation_test(summary: str, observed: float, permuted: np.ndarray) -> Figure:
    """Draw `summary` above a histogram of `permuted` [permutation], with a line at `observed`."""
    from companion import plots

    layers = plots.histogram(permuted, 40), plots.rule(x=observed, text="observed")
    chart = plots.chart(*layers, x="log-likelihood ratio", y="share of permutations")
    return plots.stack(summary, chart)


def draw_split_probabilities(graph: Graph, probabilities: Mapping[Word, float]) -> Figure:
    """Draw `graph` with each word's probability of being split, as a percentage and a colour."""
    from companion import plots

    legend = ("split: 5 to 50%", "split: 50 to 95%", "split: over 95%")
    groups = {}
    for word, probability in probabilities.items():
        if index := bisect([0.05, 0.5, 0.95], probability):
            groups[word] = legend[index - 1]
        if graph.out_degree[word]:
            graph.nodes[word]["label"] += f": {probability:.1%}"
            graph.nodes[word]["symbol"] = f"{format_word(word[:1])}:{probability:.0%}"
    root_probability = probabilities[min(probabilities, key=len)]
    caption = (
        f"Posterior probability that each node is split; the root's is {root_probability:.0%}."
    )
    return plots.stack(caption, plots.tree(graph, groups=groups, legend=legend))


def draw_champions(sizes: np.ndarray, log_likelihoods: np.ndarray) -> Figure:
    """Plot each champion's log-likelihood against its number of contexts."""
    from companion import plots

    layers = plots.line(sizes, log_likelihoods), plots.points(sizes, log_likelihoods)
    return plots.chart(*layers, x="leaves of the champion", y="log-likelihood", x_log=True)
