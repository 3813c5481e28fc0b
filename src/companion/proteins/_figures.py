"""Figures of the protein results. It imports `companion.plots`, so import it only to draw."""

import numpy as np

from companion import plots
from companion.plots.figures import Graph


def draw_suffix_tree(caption: str, graph: Graph) -> plots.Figure:
    """Draw `graph` below `caption`, folded to at most 30 rows."""
    return plots.stack(caption, plots.tree(graph, max_leaves=30))


def draw_detection(caption: str, threshold: float, **scores: np.ndarray) -> plots.Figure:
    """Draw a histogram for each named group of `scores`, on common bins, and the `threshold`."""
    edges = np.histogram_bin_edges(np.concatenate(list(scores.values())), 50)
    layers = [plots.histogram(values, edges, name) for name, values in scores.items()]
    layers.append(plots.rule(x=threshold, text="threshold"))
    return plots.stack(caption, plots.chart(*layers, x="score", y="fraction of the group"))
