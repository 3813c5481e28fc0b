"""Figures of sections 5.1 to 5.3. The package imports this module only when it draws."""

import networkx as nx
import numpy as np

from companion import plots


def draw_genealogy(graph: nx.DiGraph) -> plots.Figure:
    """Draw the sites (neuron, time) of `graph`, labelled and coloured by their `value`."""
    neurons = dict.fromkeys(neuron for neuron, _ in graph)
    rows = {j: j if isinstance(j, int) else row for row, j in enumerate(neurons)}
    for attributes in graph.nodes.values():
        value = attributes["value"]
        attributes.update(label=value, group="spike" if value else "silent")
    colors = {"silent": "#dddddd", "spike": "#f0b955"}
    positions = {(j, t): (t, rows[j]) for j, t in graph}
    return plots.network(graph, positions=positions, x="time", y="neuron", node_colors=colors)


def draw_kernel(kernel: np.ndarray) -> plots.Figure:
    """Draw a Hawkes `kernel` [source, target, lag - 1], summed over the lags."""
    return plots.matrix(kernel.sum(axis=2), x="target", y="source", title="Σ h over lags")
