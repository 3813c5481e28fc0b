"""Figures of LASSO fits and regularisation paths."""

import numpy as np

from companion.neurons._figures import Figure
from companion.neurons.adjacency import DiGraph
from companion.results import Table


def draw_links(graph: DiGraph) -> Figure:
    """The edges of `graph` as arrows, coloured by their attribute `group`."""
    from companion import plots

    return plots.network(graph, edge_colors=plots.SIGNS)


def draw_fit(summary: str, content: DiGraph | Table, weights: np.ndarray) -> Figure:
    """`summary` above `content`: a table, or a graph with its `weights` [source, target]."""
    from companion import plots

    if isinstance(content, Table):
        return plots.stack(summary, content)
    matrix = plots.matrix(weights, x="target", y="source", rows=[*content], columns=[*content])
    return plots.stack(summary, plots.row(draw_links(content), matrix))


def draw_path(gammas: np.ndarray, coefficients: np.ndarray) -> Figure:
    """Up to 100 of the largest `coefficients` [γ, function, target], against `gammas`."""
    from companion import plots

    curves = coefficients.reshape(len(gammas), -1).T
    magnitudes = np.abs(curves).max(axis=1)
    indices = np.argsort(-magnitudes)[: np.clip(np.count_nonzero(magnitudes), 1, 100)]
    lines = plots.line(gammas, curves[indices])
    title = f"The {len(indices)} largest coefficients"
    return plots.chart(lines, x="γ", y="coefficient", x_log=True, title=title)
