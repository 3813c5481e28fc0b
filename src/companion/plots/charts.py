"""Charts with two axes, built from layers. Layers with the same `label` share a colour."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from companion._validation import check_size_limit
from companion.plots import specs
from companion.plots.figures import Chart, Columns, Figure, as_figure
from companion.plots.specs import COLORS, GREY, Spec, encode_nominal, make_layer_spec
from companion.results import format_cell

MAX_POINTS = 100_000
type Domain = tuple[float, float] | None
# The Vega-Lite mark and its style, for each kind of layer.
_MARKS: dict[str, tuple[str, Spec]] = {
    "line": ("line", {"strokeWidth": 2}),
    "dashed line": ("line", {"strokeWidth": 2, "strokeDash": [6, 4]}),
    "steps": ("line", {"strokeWidth": 2, "interpolate": "step-after"}),
    "lines": ("line", {"strokeWidth": 1.2, "opacity": 0.7}),
    "points": ("circle", {"size": 45, "opacity": 0.9}),
    "ring": ("point", {"size": 220, "strokeWidth": 2.5, "opacity": 1, "clip": False}),
    "bars": ("bar", {}),
    "histogram": ("rect", {"opacity": 0.6}),
    "band": ("area", {"opacity": 0.25}),
    "intervals": ("rule", {"strokeWidth": 2}),
    "span": ("rect", {"opacity": 0.18}),
    "rule": ("rule", {"strokeDash": [4, 3], "strokeWidth": 1.5, "color": "currentColor"}),
    "text": ("text", {"dy": -10, "clip": False}),
}


@dataclass(frozen=True, eq=False)
class Layer:
    """Columns of equal length, drawn with the mark of `kind`."""

    kind: str
    columns: dict[str, np.ndarray]
    label: str


def _make_layer(kind: str, label: str, **columns: ArrayLike) -> Layer:
    arrays = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
    check_size_limit("the number of points", arrays[0].size, MAX_POINTS, "plot a part or a summary")
    return Layer(kind, {name: array.ravel() for name, array in zip(columns, arrays)}, label)


def line(
    x: ArrayLike, y: ArrayLike, label: str = "", *, dashed: bool = False, steps: bool = False
) -> Layer:
    """A curve through the points (`x`, `y`), or one thin curve for each row of a 2-D `y`.

    `label` is its legend entry. With `steps`, each value holds until the next `x`.
    """
    if np.ndim(y) == 2:
        return _make_layer("lines", label, x=x, y=y, curve=np.arange(np.shape(y)[0])[:, None])
    return _make_layer("steps" if steps else "dashed line" if dashed else "line", label, x=x, y=y)


def points(x: ArrayLike, y: ArrayLike, label: str = "", *, ring: bool = False) -> Layer:
    """Dots at (`x`, `y`), or with `ring` large circles that highlight these points."""
    return _make_layer("ring" if ring else "points", label, x=x, y=y)


def bars(x: Iterable[object], y: ArrayLike, label: str = "") -> Layer:
    """One bar of height `y` for each category in `x`. Several such layers are grouped."""
    return _make_layer("bars", label, x=[format_cell(value) for value in x], y=y)


def histogram(values: ArrayLike, bins: ArrayLike = 30, label: str = "") -> Layer:
    """The fraction of `values` in each bin; `bins` is their number or their edges."""
    counts, edges = np.histogram(np.asarray(values), np.asarray(bins))
    fractions = counts / max(np.size(values), 1)
    return _make_layer("histogram", label, x=edges[:-1], x2=edges[1:], y=fractions, y2=0.0)


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, label: str = "") -> Layer:
    """A shaded area from `low` to `high` along `x`."""
    return _make_layer("band", label, x=x, y=low, y2=high)


def intervals(x: ArrayLike, low: ArrayLike, high: ArrayLike, label: str = "") -> Layer:
    """A vertical segment from `low` to `high` at each `x`."""
    return _make_layer("intervals", label, x=x, y=low, y2=high)


def span(start: ArrayLike, stop: ArrayLike, label: str = "") -> Layer:
    """A shaded range of x from `start` to `stop`."""
    return _make_layer("span", label, x=start, x2=stop)


def rule(*, x: ArrayLike | None = None, y: ArrayLike | None = None, text: str = "") -> Layer:
    """A dashed line across the chart at `x` or at `y`, annotated with `text`."""
    position = {"y": np.asarray(y)} if x is None else {"x": np.asarray(x)}
    return _make_layer("rule", "", **position, text=text)


def text(x: ArrayLike, y: ArrayLike, words: ArrayLike) -> Layer:
    """The strings `words` at the points (`x`, `y`)."""
    return _make_layer("text", "", x=x, y=y, text=words)


def chart(
    *layers: Layer,
    x: str,
    y: str,
    x_log: bool = False,
    y_log: bool = False,
    x_domain: Domain = None,
    y_domain: Domain = None,
    title: str = "",
    height: int = 240,
) -> Figure:
    """Draw `layers` on axes labelled `x` and `y`, in a figure `height` pixels high.

    `x_log` and `y_log` make an axis logarithmic. `x_domain` and `y_domain` are (low, high): fix
    them in an explorer, so that the axes are the same in every frame. Values outside them are
    clipped; values that are not finite, or not positive on a log axis, are omitted.

    >>> chart(line([1, 2, 4], [3, 1, 2], "error"), x="n", y="rate")
    Chart of rate against n. error: 3 values from 1 (at 2) to 3 (at 1).
    """
    data: dict[str, Columns] = {}
    is_log = {"x": x_log, "x2": x_log, "y": y_log, "y2": y_log}
    for index, layer in enumerate(layers):
        columns = {
            name: np.where(column > 0, column, np.nan) if is_log.get(name) else column
            for name, column in layer.columns.items()
        }
        data[f"layer{index}"] = {**columns, "label": layer.label}
    axes = {
        "x": _encode_axis("x", layers, x, x_log, x_domain),
        "y": _encode_axis("y", layers, y, y_log, y_domain),
    }
    sentences = [f"Chart of {y} against {x}.", *filter(None, map(_describe_layer, layers))]
    return as_figure(Chart(_build_spec(layers, axes), data, " ".join(sentences), height, title))


def _describe_layer(layer: Layer) -> str:
    """Return a sentence on the extreme values of `layer`, or "" if it has no numeric y values."""
    x = layer.columns.get("x")
    y = layer.columns.get("y")
    if layer.kind == "rule":
        positions = ", ".join(map(format_cell, layer.columns["y" if x is None else "x"][:5]))
        return f"{''.join(layer.columns['text'][:1]) or 'A line'} at {positions}."
    if y is not None and y.dtype.kind == "U":  # categories on the y axis: describe the x values
        x, y = y, x
    if x is None or y is None or y.dtype.kind == "U" or not np.isfinite(y).any():
        return ""
    finite = np.where(np.isfinite(y), y, np.nan)
    extreme_indices = [np.nanargmin(finite), np.nanargmax(finite)]
    low, high = (f"{format_cell(y[i])} (at {format_cell(x[i])})" for i in extreme_indices)
    name = layer.label or layer.kind.capitalize()
    return f"{name}: {low}." if len(y) == 1 else f"{name}: {len(y)} values from {low} to {high}."


def _encode_axis(name: str, layers: Sequence[Layer], title: str, log: bool, domain: Domain) -> Spec:
    """Return the definition of the channel `name`, "x" or "y", that all `layers` share."""
    dtype_kinds = {layer.columns[name].dtype.kind for layer in layers if name in layer.columns}
    if "U" in dtype_kinds:
        labels_overlap = "width < 7.5 * length(join(domain('x'), ' '))"
        x_axis = {
            "labelAngle": {"expr": f"{labels_overlap} ? -60 : 0"},
            "labelAlign": {"expr": f"{labels_overlap} ? 'right' : 'center'"},
            "labelOverlap": {"expr": "width < 13 * length(domain('x'))"},
            "labelBaseline": "top",
        }
        return encode_nominal(name, title=title, sort=None, axis=x_axis if name == "x" else {})
    from_zero = name == "y" and any(layer.kind in ("bars", "histogram") for layer in layers)
    scale: Spec = {"type": "log", "nice": False} if log else {"zero": from_zero, "nice": False}
    scale |= {"domain": list(map(float, domain))} if domain else {"padding": 0 if from_zero else 8}
    axis = {"tickCount": 6, "labelExpr": specs.NUMBER_LABELS}
    if dtype_kinds in ({"i"}, {"u"}) and not log:
        axis |= {"tickMinStep": 1, "labelExpr": specs.INTEGER_LABELS}
    return specs.encode_quantitative(name, title=title, scale=scale, axis=axis)


def _build_spec(layers: Sequence[Layer], axes: dict[str, Spec]) -> str:
    has_legend = any(layer.label for layer in layers)
    legend = {"title": None, "symbolOpacity": 1, "columns": {"expr": "width < 480 ? 1 : 3"}}
    layer_specs = []
    for index, layer in enumerate(layers):
        mark, style = _MARKS[layer.kind]
        style = {"clip": True} | style
        encoding: Spec = {name: axes[name] for name in axes if name in layer.columns}
        encoding |= {name: {"field": name} for name in ("x2", "y2") if name in layer.columns}
        if layer.label:
            encoding["color"] = encode_nominal("label", sort=None, legend=legend)
        elif layer.kind != "text":
            color = COLORS[3 if layer.kind == "ring" else 0]
            style.setdefault("color", GREY if has_legend else color)
        if layer.kind == "bars":
            encoding["y"] = axes["y"] | {"stack": None}
            if sum(other.kind == "bars" for other in layers) > 1:
                encoding["xOffset"] = encode_nominal("label", sort=None)
        if layer.kind in ("points", "bars"):
            encoding["tooltip"] = [encode_nominal(name, title=axes[name]["title"]) for name in axes]
        if layer.kind == "lines":
            encoding["detail"] = encode_nominal("curve")
        if layer.kind == "text":
            encoding["text"] = encode_nominal("text")
        layer_specs.append(make_layer_spec(f"layer{index}", mark, encoding, **style))
        if layer.kind == "rule":
            layer_specs.append(_build_rule_annotation(f"layer{index}", encoding))
    return specs.serialize_layers(*layer_specs)


def _build_rule_annotation(dataset: str, encoding: Spec) -> Spec:
    """Return the text layer of a rule: above a horizontal one, on the inner side of a vertical."""
    style: Spec = {"x": 4, "dy": -7, "align": "left"}
    if "x" in encoding:
        in_right_half = "scale('x', datum.x) > width / 2"
        style = {"y": 6, "align": {"expr": f"{in_right_half} ? 'right' : 'left'"}}
        style["dx"] = {"expr": f"{in_right_half} ? -4 : 4"}
    return make_layer_spec(dataset, "text", encoding | {"text": encode_nominal("text")}, **style)
