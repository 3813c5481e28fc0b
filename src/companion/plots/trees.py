"""Drawings of context trees: the root on the left, one row for each leaf and its distribution."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import lru_cache

import numpy as np

from companion._validation import validate_integer
from companion.plots import specs
from companion.plots.figures import Chart, Columns, Figure, Graph, stack
from companion.plots.specs import COLORS, GREY, Spec, encode_nominal, make_layer_spec
from companion.results import Drawable, format_count

type NodeLists = dict[Hashable, list[Hashable]]
type LeafCounts = dict[Hashable, int]
# Paul Tol's light scheme: distinct under colour blindness, and legible under black text.
FILLS = ["#77aadd", "#ee8866", "#eedd88", "#44bb99", "#ffaabb", "#99ddff", "#bbcc33", "#aaaa00"]
OTHERS = object()  # placeholder node for the least frequent children of the root
ROW_HEIGHT = 21  # pixels
MAX_LABEL_LENGTH = 14
BAR_START = 0.68  # horizontal positions are fractions of the chart's width


def tree[Node: Hashable](
    source: Graph | Drawable,
    *,
    highlight: Hashable = None,
    groups: Mapping[Node, str] | None = None,
    legend: tuple[str, ...] = (),
    max_leaves: int = 60,
    title: str = "",
) -> Figure:
    """Draw `source`: a networkx tree, or any object with ``to_networkx()``.

    A node may have a `label` (its whole word), a `symbol` (what its edge adds), `probabilities`
    over the graph's `alphabet`, and a `count`. The path to the node `highlight` is highlighted.
    `groups` maps nodes to names that set their colour, and `legend` fixes the order of those
    names. Past `max_leaves`, the least frequent branches are folded.
    """
    graph: Graph = source.to_networkx() if hasattr(source, "to_networkx") else source
    root = next(node for node, in_degree in graph.in_degree if not in_degree)
    children, folded = _fold_branches(graph, root, validate_integer("max_leaves", max_leaves, 2))
    rows, paths = _compute_layout(children, root)
    depths = {node: len(path) - 1 for node, path in paths.items()}
    parents = [paths[node][-2] if depths[node] else root for node in rows]
    leaves = [node for node in rows if not children[node]]
    attributes = {node: graph.nodes.get(node, {"label": "others"}) for node in rows}
    names = {node: str(attributes[node].get("label", node)) for node in rows}
    labels = [_format_leaf_label(names[leaf], folded.get(leaf)) for leaf in leaves]
    bars = _build_probability_bars(graph, leaves)
    label_end = BAR_START - 0.015 if bars["row"] else 1.0
    label_start = label_end - min(0.024 * max(map(len, labels)), 0.4)
    level_width = min((label_start - 0.07) / max(*depths.values(), 1), 0.16)
    x = {node: 0.04 + level_width * depth for node, depth in depths.items()}
    symbols = [_format_symbol(attributes[node], node, int(level_width * 44)) for node in rows]
    highlighted = set(paths.get(highlight, ()))
    node_groups: Mapping = groups or {}
    node_columns = {
        "x": [x[node] for node in rows],
        "row": list(rows.values()),
        "parent_x": [x[parent] for parent in parents],
        "parent_row": [rows[parent] for parent in parents],
        "symbol": ["λ", *symbols[1:]],
        "highlighted": [int(node in highlighted) for node in rows],
        "group": [node_groups.get(node) for node in rows],
        "name": list(names.values()),
    }
    leaf_columns = {
        "x": [x[leaf] for leaf in leaves],
        "row": range(len(leaves)),
        "label": labels,
        "start": label_start,
        "end": label_end,
        "highlighted": [int(leaf in highlighted) for leaf in leaves],
    }
    size = format_count(sum(not out_degree for _, out_degree in graph.out_degree), "leaf", "leaves")
    description = f"Tree with {size}: {', '.join(names[leaf] for leaf in leaves)}."
    alphabet = tuple(map(str, graph.graph.get("alphabet", ()))) if bars["row"] else ()
    spec = _build_spec(alphabet, legend or tuple(dict.fromkeys(node_groups.values())))
    data: dict[str, Columns] = {"nodes": node_columns, "leaves": leaf_columns, "bars": bars}
    chart = Chart(spec, data, description, ROW_HEIGHT * len(leaves) + 8, title)
    notes = [f"{size}; the rarest are folded into the rows marked (+)."] if folded else []
    return stack(chart, notes)


def _fold_branches(graph: Graph, root: Hashable, max_leaves: int) -> tuple[NodeLists, LeafCounts]:
    """Expand nodes by decreasing count, as long as the drawing has at most `max_leaves` rows.

    Returns the visible children of each node, and the number of leaves under each folded node.
    """
    import networkx as nx

    get_priority = lambda node: -graph.nodes[node].get("count", 0)
    count_leaves = lambda top: sum(not graph[node] for node in nx.dfs_preorder_nodes(graph, top))
    children: NodeLists = defaultdict(list)
    folded: LeafCounts = {}
    queue = [(0, 0, root)]
    tie_breaker = itertools.count(1)
    row_count = 1
    while queue:
        node = heapq.heappop(queue)[2]
        visible = list(graph[node])
        if node == root and len(visible) > max_leaves:  # large alphabet: merge the rarest symbols
            kept = set(heapq.nsmallest(max_leaves - 1, visible, key=get_priority))
            folded[OTHERS] = sum(count_leaves(child) for child in visible if child not in kept)
            visible = [child for child in visible if child in kept] + [OTHERS]
        if row_count + len(visible) - 1 > max_leaves:
            folded[node] = count_leaves(node)
            continue
        children[node] = visible
        row_count += max(len(visible) - 1, 0)
        for child in filter(graph.has_node, visible):
            heapq.heappush(queue, (get_priority(child), next(tie_breaker), child))
    return children, folded


def _compute_layout(children: NodeLists, root: Hashable) -> tuple[dict[Hashable, float], NodeLists]:
    """Return each node's row, in preorder, and its path from the root.

    An inner node lies midway between its first and last child.
    """
    paths = {root: [root]}
    rows = {}
    pending = [root]
    leaf_count = 0
    while pending:
        node = pending.pop()
        rows[node] = float(leaf_count)
        leaf_count += not children[node]
        paths |= {child: [*paths[node], child] for child in children[node]}
        pending += reversed(children[node])
    for node in reversed(rows):
        if children[node]:
            rows[node] = (rows[children[node][0]] + rows[children[node][-1]]) / 2
    return rows, paths


def _format_leaf_label(name: str, folded_count: int | None) -> str:
    label = name if len(name) <= MAX_LABEL_LENGTH else "…" + name[1 - MAX_LABEL_LENGTH :]
    return label if folded_count is None else f"…{label} (+{folded_count})"


def _format_symbol(attributes: Mapping[str, object], node: Hashable, width: int) -> str:
    """Return the label of the edge into `node`, truncated to `width` characters."""
    oldest_symbol = node[0] if isinstance(node, str | tuple) and node else ""
    symbol = str(attributes.get("symbol", oldest_symbol))
    return symbol if len(symbol) <= width else symbol[: width - 1] + "…" if width > 1 else ""


def _build_probability_bars(graph: Graph, leaves: list[Hashable]) -> Columns:
    """Return one stacked bar segment per leaf and symbol of positive probability."""
    alphabet = graph.graph.get("alphabet", ())
    segments = []
    for row, leaf in enumerate(leaves):
        distribution = np.asarray(graph.nodes.get(leaf, {}).get("probabilities", ()))
        order = np.arange(len(distribution))
        if len(distribution) > len(FILLS):  # colour by rank, and show the four most probable
            order = np.argsort(-distribution)[:4]
        start = BAR_START
        for rank, index in enumerate(order.tolist()):
            if probability := float(distribution[index]):
                symbol = str(alphabet[index])
                end = start + probability * (1 - BAR_START)
                text = symbol if probability > 0.04 + 0.07 * len(symbol) else ""
                name = graph.nodes[leaf].get("label", leaf)
                tooltip = f"p({symbol} | {name}) = {probability:.3g}"
                segments.append((row, start, end, symbol, FILLS[rank], text, tooltip))
                start = end
    fields = ["row", "start", "end", "symbol", "fill", "text", "tooltip"]
    return {field: [segment[index] for segment in segments] for index, field in enumerate(fields)}


def _encode_position(y: str = "datum.row", **expressions: str) -> Spec:
    """Convert x in fractions of the width and y in rows to pixels, so that no scale is needed."""
    to_pixels = {"x": "width * ({})", "y": f"{ROW_HEIGHT} * ({{}}) + 17"}
    return {
        channel: {"value": {"expr": to_pixels[channel[0]].format(expression)}}
        for channel, expression in {"y": y, **expressions}.items()
    }


@lru_cache(maxsize=64)
def _build_spec(alphabet: tuple[str, ...], groups: tuple[str, ...]) -> str:
    fill = encode_nominal("fill", scale=None)
    if 0 < len(alphabet) <= len(FILLS):
        legend = {"title": "next symbol", "titleOrient": "left", "columns": 5, "labelLimit": 50}
        fill = encode_nominal("symbol", scale={"domain": alphabet, "range": FILLS}, legend=legend)
    nodes = _encode_position(x="datum.x")
    dots = nodes | {"tooltip": encode_nominal("name")}
    symbols = nodes | {"text": encode_nominal("symbol")}
    verticals = _encode_position(x="datum.parent_x", y="datum.parent_row", y2="datum.row")
    horizontals = _encode_position(x="datum.parent_x", x2="datum.x")
    leaders = _encode_position(x="datum.x", x2="datum.start")
    labels = _encode_position(x="datum.end") | {"text": encode_nominal("label")}
    bar_x = {"x": "datum.start", "x2": "datum.end"}
    bars = _encode_position(**bar_x, y="datum.row - 0.4", y2="datum.row + 0.4")
    bars |= {"fill": fill, "tooltip": encode_nominal("tooltip")}
    letters = _encode_position(x="(datum.start + datum.end) / 2") | {"text": encode_nominal("text")}
    color = {"expr": f"datum.highlighted ? '{COLORS[3]}' : '{GREY}'"}
    stroke = {"color": color, "strokeWidth": {"expr": "datum.highlighted ? 3 : 1.3"}}
    font = {"font": "monospace", "fontWeight": {"expr": "datum.highlighted ? 800 : 400"}}
    select = lambda condition: {"transform": [{"filter": f"datum.{condition}"}]}
    layers = [
        make_layer_spec("leaves", "rule", leaders, color=GREY, strokeDash=[1, 4], opacity=0.6),
        make_layer_spec("nodes", "rule", verticals, **stroke) | select("row != datum.parent_row"),
        make_layer_spec("nodes", "rule", horizontals, **stroke),
        make_layer_spec("nodes", "circle", dots, color=color, opacity=1, size=40),
        make_layer_spec("nodes", "text", symbols, dx=-6, dy=-7, align="right", fontSize=11),
        make_layer_spec("leaves", "text", labels, align="right", **font),
        make_layer_spec("bars", "rect", bars),
        make_layer_spec("bars", "text", letters, color="black", fontSize=11) | select("text != ''"),
    ]
    if groups:
        legend = {"title": None, "columns": 2}
        rings = nodes | {"stroke": encode_nominal("group", scale={"domain": groups}, legend=legend)}
        layer = make_layer_spec("nodes", "point", rings, size=30, strokeWidth=6, opacity=1)
        layers.append(layer | select("group != null"))
    return specs.serialize_layers(*layers)
