"""Drawings of spike rasters, matrices and directed graphs."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from companion._validation import check_size_limit
from companion.plots import specs
from companion.plots.charts import MAX_POINTS
from companion.plots.figures import Chart, Columns, Figure, Graph, as_figure
from companion.plots.specs import COLORS, GREY, Spec, encode_nominal, make_layer_spec
from companion.results import format_cell

SIGNS = {"excites": COLORS[0], "inhibits": COLORS[3]}


def _encode_color(field: str, names: Sequence[str], colors: Mapping[str, str] | None) -> Spec:
    """Return a colour channel for `field`. Without `colors`, the `names` cycle through COLORS."""
    colors = colors or dict(zip(dict.fromkeys(names), COLORS * len(names)))
    scale = {"domain": list(colors), "range": list(colors.values())}
    legend = {"title": None, "columns": 2, "symbolOpacity": 1} if len(colors) > 1 else None
    return encode_nominal(field, scale=scale, legend=legend)


def _encode_index(field: str, title: str, start: int, count: int, **scale: object) -> Spec:
    """Return a position channel for the `count` integers from `start`."""
    scale |= {"domain": [start - 0.5, start + count - 0.5], "nice": False, "zero": False}
    axis = {"tickCount": 8, "labelExpr": specs.INTEGER_LABELS, "grid": False}
    return specs.encode_quantitative(field, title=title, scale=scale, axis=axis)


def raster(spikes: ArrayLike, *, start: int = 0, first_neuron: int = 0, title: str = "") -> Figure:
    """Draw a tick for each spike of the array `spikes` [time, neuron].

    Its rows are numbered from the time `start`, and its columns from `first_neuron`.
    """
    spikes = np.asarray(spikes)
    bin_count, neuron_count = spikes.shape
    times, neurons = np.nonzero(spikes)
    check_size_limit("the number of spikes", len(times), MAX_POINTS, "draw fewer time bins")
    encoding: Spec = {
        "x": _encode_index("time", "time bin", start, bin_count),
        "y": _encode_index("top", "neuron", first_neuron, neuron_count, reverse=True),
        "y2": {"field": "bottom"},
    }
    ticks = make_layer_spec("spikes", "rule", encoding, color=COLORS[0], strokeWidth=1.5)
    ticks["transform"] = [
        {"calculate": "datum.neuron - 0.4", "as": "top"},
        {"calculate": "datum.neuron + 0.4", "as": "bottom"},
    ]
    data = {"spikes": {"time": times + start, "neuron": neurons + first_neuron}}
    text = f"Raster of {neuron_count} neurons over {bin_count:,} bins, with {len(times):,} spikes."
    height = min(max(18 * neuron_count, 60), 300)
    return as_figure(Chart(specs.serialize_layers(ticks), data, text, height, title))


def matrix(
    values: ArrayLike,
    *,
    x: str,
    y: str,
    rows: Sequence[object] | None = None,
    columns: Sequence[object] | None = None,
    text: ArrayLike | None = None,
    colors: Mapping[str, str] | None = None,
    limit: float | None = None,
    title: str = "",
) -> Figure:
    """Draw `values` [row, column] as a heat map on axes labelled `x` and `y`.

    Numbers are coloured on a scale from −`limit` to `limit`, and names by `colors`. NaN and empty
    names leave a cell blank. `rows` and `columns` are the tick labels. `text` [row, column] is
    written in the cells, in black.
    """
    values = np.asarray(values)
    check_size_limit("the number of cells", values.size, MAX_POINTS, "draw a part of the matrix")
    row_indices, column_indices = np.indices(values.shape).reshape(2, -1).tolist()
    rows = range(values.shape[0]) if rows is None else rows
    columns = range(values.shape[1]) if columns is None else columns
    cells = {
        "row": [str(rows[index]) for index in row_indices],
        "column": [str(columns[index]) for index in column_indices],
        "value": values.ravel(),
        "text": "" if text is None else np.ravel(text),
    }
    if values.dtype.kind in "UO":
        names = [name for name in values.ravel().tolist() if name]
        summary = ", ".join(f"{count} {name}" for name, count in Counter(names).items())
        cells["value"] = [name or None for name in values.ravel().tolist()]
        fill = _encode_color("value", names, colors)
    else:
        finite = values[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
        summary = f"values from {format_cell(low)} to {format_cell(high)}"
        limit = float(limit or f"{max(-float(low), high) or 1:.2g}")
        scale: Spec = {"domain": [-limit, 0, limit], "range": ["#e8853d", "#f2f2f2", COLORS[0]]}
        scale |= {"clamp": True, "interpolate": "rgb"}
        fill = specs.encode_quantitative("value", scale=scale, title=None)
    description = f"Matrix of {y} by {x}, {len(rows)} × {len(columns)}: {summary}."
    spec = _build_matrix_spec(x, y, fill)
    return as_figure(Chart(spec, {"cells": cells}, description, min(34 * len(rows), 300), title))


def _build_matrix_spec(x_title: str, y_title: str, fill: Spec) -> str:
    position: Spec = {
        "x": encode_nominal("column", title=x_title, sort=None, axis={"labelAngle": 0}),
        "y": encode_nominal("row", title=y_title, sort=None),
    }
    cells = position | {
        "fill": fill | {"condition": {"test": "datum.value == null", "value": "transparent"}},
        "tooltip": [encode_nominal(field) for field in ("row", "column", "value")],
    }
    labels = position | {"text": encode_nominal("text")}
    return specs.serialize_layers(
        make_layer_spec("cells", "rect", cells, stroke=GREY, strokeWidth=0.3, invalid="show"),
        make_layer_spec("cells", "text", labels, color="black", fontSize=11),
    )


def network[Node: Hashable](
    graph: Graph,
    *,
    positions: Mapping[Node, tuple[float, float]] | None = None,
    x: str = "",
    y: str = "",
    edge_colors: Mapping[str, str] | None = None,
    node_colors: Mapping[str, str] | None = None,
    height: int = 260,
    title: str = "",
) -> Figure:
    """Draw a directed `graph`, on a circle or at `positions` (on axes, if `x` and `y` name them).

    A node may have a `label` and a `group`; an edge a `group` and a `weight`, which sets its
    width. `edge_colors` and `node_colors` map each group to a colour and fix the legend.
    Self-loops are not drawn.
    """
    import networkx as nx

    check_size_limit("the number of edges", graph.number_of_edges(), MAX_POINTS, "draw a subgraph")
    layout = positions or nx.circular_layout(graph)
    links = [(source, target) for source, target in graph.edges() if source != target]
    attributes = [item for source, target, item in graph.edges(data=True) if source != target]
    weights = np.abs([item.get("weight", 1.0) for item in attributes])
    edge_groups = [item.get("group", "") for item in attributes]
    node_groups = [group for _, group in graph.nodes(data="group", default="")]
    labels = [str(item.get("label", node)) for node, item in graph.nodes(data=True)]
    edges = {"width": 1 + 1.5 * weights / (weights.max(initial=0) or 1), "group": edge_groups}
    nodes: Spec = {"label": labels, "group": node_groups}
    for index, axis in enumerate("xy"):
        edges[axis] = [float(layout[source][index]) for source, _ in links]
        edges[f"{axis}2"] = [float(layout[target][index]) for _, target in links]
        nodes[axis] = [float(layout[node][index]) for node in graph]
    data: dict[str, Columns] = {"edges": edges, "nodes": nodes}
    arrows = ", ".join(f"{source} → {target}" for source, target in links[:40])
    ellipsis = " …" if len(links) > 40 else ""
    description = f"Graph with {len(graph)} nodes and {len(links)} arrows. {arrows}{ellipsis}"
    edge_color = _encode_color("group", edge_groups or [""], edge_colors)
    node_color = _encode_color("group", node_groups, node_colors or {"": "#dddddd"})
    radius = 11 if len(graph) <= 30 else 6
    spec = _build_network_spec(x, y, edge_color, node_color, radius, is_circular=not positions)
    return as_figure(Chart(spec, data, description, height, title))


def _encode_coordinate(field: str, title: str, padding: object) -> Spec:
    scale = {"zero": False, "nice": False, "padding": padding}
    axis = {"title": title, "tickMinStep": 1, "labelExpr": specs.INTEGER_LABELS} if title else None
    return specs.encode_quantitative(field, scale=scale, axis=axis)


def _build_network_spec(
    x_title: str, y_title: str, edge_color: Spec, node_color: Spec, radius: int, is_circular: bool
) -> str:
    margin = radius + 6
    x_margin = {"expr": f"max({margin}, (width - 1.2 * height) / 2)"} if is_circular else margin
    angle = "atan2(scale('y', datum.y2) - scale('y', datum.y), "
    angle += "scale('x', datum.x2) - scale('x', datum.x))"

    def encode_position(suffix: str, **channels: Spec) -> Spec:
        x = _encode_coordinate(f"x{suffix}", x_title, x_margin)
        return {"x": x, "y": _encode_coordinate(f"y{suffix}", y_title, margin), **channels}

    def make_offset(suffix: str, distance: float) -> Spec:
        """Shift by `distance` pixels along the edge, and 3 across to separate reciprocal edges."""
        return {
            f"x{suffix}Offset": {"expr": f"{distance} * cos({angle}) - 3 * sin({angle})"},
            f"y{suffix}Offset": {"expr": f"{distance} * sin({angle}) + 3 * cos({angle})"},
        }

    shafts = encode_position("", x2={"field": "x2"}, y2={"field": "y2"}, color=edge_color)
    shaft_style = make_offset("", radius) | make_offset("2", -radius - 5)
    shaft_style["strokeWidth"] = {"expr": "datum.width"}
    head_style = make_offset("", -radius - 6) | {"angle": {"expr": f"{angle} * 180 / PI"}}
    head_style |= {"shape": "M1 0L-0.7 0.6L-0.7 -0.6Z", "size": 170, "filled": True, "opacity": 1}
    discs = encode_position("", fill=node_color)
    labels = encode_position("", text=encode_nominal("label"))
    return specs.serialize_layers(
        make_layer_spec("edges", "rule", shafts, **shaft_style),
        make_layer_spec("edges", "point", encode_position("2", color=edge_color), **head_style),
        make_layer_spec("nodes", "circle", discs, size=4 * radius**2, opacity=1, stroke=GREY),
        make_layer_spec("nodes", "text", labels, color="black", fontSize=min(radius + 2, 12)),
    )
