"""Figures of inferred connectivity."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from companion.neurons._figures import VERDICTS
from companion.rasters import Labels
from companion.reference.connectivity import LAGS, MAX_LAG, Window

if TYPE_CHECKING:
    from companion import plots

type Figure = plots.Figure
MAX_GRID_NEURONS = 100
COLORS = {
    "excites": VERDICTS["connected"],
    "inhibits": "#e8853d",
    "absent": VERDICTS["absent"],
    "inconclusive": VERDICTS["inconclusive"],
}
SYMBOLS = {"excites": "+", "inhibits": "−", "inconclusive": "?"}


def draw_grid(cells: np.ndarray, labels: Labels, summary: str, title: str) -> Figure:
    """`summary` above the `cells` [source, target], which are keys of COLORS. Past
    MAX_GRID_NEURONS, the summary alone."""
    from companion import plots

    if len(cells) > MAX_GRID_NEURONS:
        return plots.stack(summary)
    symbols = np.select([cells == name for name in SYMBOLS], list(SYMBOLS.values()), "")
    text = symbols if len(cells) <= 20 else None
    draw = partial(plots.matrix, x="target", y="source", rows=labels, columns=labels)
    return plots.stack(summary, draw(cells, text=text, colors=COLORS, title=title))


def draw_correlogram(counts: np.ndarray, band: np.ndarray, window: Window, title: str) -> Figure:
    """`counts` [lag] over the null `band` [lower or upper, lag], with `window` shaded."""
    from companion import plots

    return plots.chart(
        plots.line(LAGS, counts, "observed"),
        plots.band(LAGS, band[0], band[1], "95% band without the link"),
        plots.span(window[0] - 0.5, window[1] + 0.5),
        x="target spike − source spike, ms",
        y="pairs of spikes",
        x_domain=(-MAX_LAG, MAX_LAG),
        title=title,
    )
