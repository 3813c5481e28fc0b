"""Charts, drawings and explorers that work in a notebook and in the static site, offline."""

from companion.plots.charts import (
    band,
    bars,
    chart,
    histogram,
    intervals,
    line,
    points,
    rule,
    span,
    text,
)
from companion.plots.explorers import Choice, LogSlider, Slider, Steps, Text, explore
from companion.plots.figures import Figure, row, stack
from companion.plots.networks import SIGNS, matrix, network, raster
from companion.plots.pruning_steps import pruning
from companion.plots.specs import COLORS
from companion.plots.trees import tree

__all__ = [
    "explore", "Slider", "LogSlider", "Choice", "Steps", "Text",
    "Figure", "row", "stack", "COLORS", "SIGNS",
    "chart", "line", "points", "bars", "histogram", "band", "intervals", "span", "rule", "text",
    "tree", "pruning", "raster", "matrix", "network",
]  # fmt: skip
