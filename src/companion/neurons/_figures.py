"""Figures of networks and interaction graphs. Every matrix is [source, target]."""

from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np

from companion.neurons.adjacency import build_digraph
from companion.rasters import Labels

if TYPE_CHECKING:
    from companion import plots

type Figure = plots.Figure
VERDICTS = {"connected": "#56b4e9", "absent": "#f2f2f2", "inconclusive": "#a6a6a6"}
OUTCOMES = VERDICTS | {"false link": "#e8853d", "missed link": "#f0e442"}
SYMBOLS = {"connected": "●", "inconclusive": "?", "false link": "+", "missed link": "−"}


class Estimate(Protocol):
    """The members of an `InteractionGraph` that its figure reads."""

    @property
    def labels(self) -> Labels: ...
    @property
    def sensitivity(self) -> np.ndarray: ...


def draw_synapses(weights: np.ndarray, labels: Labels, summary: str) -> Figure:
    """Arrows coloured by the sign of `weights`, or the text `summary` past 2,000 synapses."""
    from companion import plots

    if np.count_nonzero(weights) > 2000:
        return plots.stack(summary)
    groups = np.where(weights > 0, "excites", "inhibits")
    graph = build_digraph(labels, weights != 0, weight=weights, group=groups)
    return plots.network(graph, edge_colors=plots.SIGNS)


def draw_outcomes(outcomes: np.ndarray, has_edge: np.ndarray, labels: Labels) -> Figure:
    """An arrow wherever `has_edge` is true, coloured by its entry of `outcomes`."""
    from companion import plots

    colors = {name: color for name, color in OUTCOMES.items() if name != "absent"}
    colors["missed link"] = plots.COLORS[6]
    return plots.network(build_digraph(labels, has_edge, group=outcomes), edge_colors=colors)


def draw_matrix(
    graph: Estimate, cells: np.ndarray, colors: dict[str, str], title: str, note: str = ""
) -> Figure:
    """A grid of `cells`, which are keys of `colors`, or a summary of `graph` past 100 neurons.

    Up to 6 neurons a cell shows its sensitivity. Up to 20 it shows a symbol, so that the figure
    does not rely on colour alone. A `note` is written above the grid.
    """
    from companion import plots

    if len(cells) > 100:
        return plots.stack(repr(graph))
    text = np.select([cells == name for name in SYMBOLS], list(SYMBOLS.values()), "")
    if len(cells) <= 6:
        text = np.where(np.isnan(graph.sensitivity), text, np.char.mod("%.4f", graph.sensitivity))
    draw = partial(plots.matrix, x="target", y="source", rows=graph.labels, columns=graph.labels)
    grid = draw(cells, text=text if len(cells) <= 20 else None, colors=colors, title=title)
    return plots.stack(note, grid) if note else grid
