"""A figure is rows of panels: charts, tables and sentences.

A chart stores its Vega-Lite specification separately from its data. The frames of an explorer
usually share one specification, so the browser only replaces the data.
"""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from companion._validation import format_value, validate_choice
from companion.plots.assets import SCRIPTS, read_asset
from companion.plots.specs import CONFIG, Spec, escape_labels
from companion.results import Drawable, Table, Tabular
from companion.studies import is_building_site

if TYPE_CHECKING:
    import altair as alt
    import networkx as nx

type Graph = nx.DiGraph  # an alias is evaluated lazily, so annotations need no import
type Columns = Mapping[str, object]  # each value is a column, or a scalar shared by all rows


def _to_json_value(value: object) -> object:
    """Convert `value` to JSON types, with six significant digits and None for non-finite floats."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_to_json_value(item) for item in value]
    if isinstance(value, float):
        rounded = float(f"{value:.6g}") if abs(value) < 1e4 else round(value, 2)
        return rounded if math.isfinite(rounded) else None
    return value if value is None or isinstance(value, int) else escape_labels(str(value))


@dataclass(frozen=True, eq=False)
class Chart:
    """One panel: a JSON `spec`, the named datasets that it draws, and a text alternative."""

    spec: str
    data: Mapping[str, Columns]
    description: str
    height: int = 260
    title: str = ""

    def to_standalone_spec(self, prefix: str) -> tuple[Spec, Spec]:
        """Return the specification and its datasets as rows. Dataset names get `prefix`."""
        spec = json.loads(self.spec)
        for layer in spec.get("layer", []):
            if (name := layer.get("data", {}).get("name")) in self.data:
                layer["data"] = {"name": prefix + name}
        datasets = spec.pop("datasets", {})
        for name, table in self.data.items():
            values = list(map(_to_json_value, table.values()))
            row_count = max((len(value) for value in values if isinstance(value, list)), default=1)
            columns = [item if isinstance(item, list) else [item] * row_count for item in values]
            datasets[prefix + name] = [dict(zip(table, row)) for row in zip(*columns)]
        title = escape_labels(self.title)
        return {"width": 560, "height": self.height, "title": title, **spec}, datasets


type Panel = Chart | Table | str


@dataclass(frozen=True, eq=False, repr=False)
class Figure:
    """Panels in `rows`. The panels of a row are side by side, or stacked on a narrow screen."""

    rows: tuple[tuple[Panel, ...], ...]

    @property
    def panels(self) -> list[Panel]:
        """All panels, row by row."""
        return [panel for row in self.rows for panel in row]

    def to_altair(self) -> "alt.TopLevelMixin":
        """The charts as an ordinary Altair chart, to restyle or combine."""
        import altair as alt

        charts = [panel for panel in self.panels if isinstance(panel, Chart)]
        if not charts:
            raise ValueError("this figure holds no chart")
        parts = [chart.to_standalone_spec(f"chart{index}_") for index, chart in enumerate(charts)]
        specs = [spec for spec, _ in parts]
        datasets = {name: rows for _, tables in parts for name, rows in tables.items()}
        resolve = {"scale": dict.fromkeys(["color", "fill", "stroke"], "independent")}
        combined: Spec = specs[0] if len(specs) == 1 else {"vconcat": specs, "resolve": resolve}
        combined |= {
            "datasets": datasets,
            "config": CONFIG,
            "description": escape_labels(repr(self)),
        }
        return alt.Chart.from_dict(combined)

    def save(self, path: str | Path) -> None:
        """Write `path`: a self-contained page (.html), or with vl-convert a .svg, .png or .pdf."""
        path = Path(path)
        suffix = path.suffix.lower()
        validate_choice("the file's suffix", suffix, [".html", ".svg", ".png", ".pdf"])
        if suffix != ".html":
            self.to_altair().properties(background="white").save(path, format=suffix[1:])  # type: ignore[arg-type]
            return
        scripts = "".join(map(read_asset, (*SCRIPTS, "site.js"))).replace("</script", r"<\/script")
        head = f'<meta charset="utf-8"><title>Figure</title><style>{read_asset("view.css")}</style>'
        page = f"<!doctype html>{head}{render_static_html([self])}<script>{scripts}</script>"
        path.write_text(page, encoding="utf-8")

    def __repr__(self) -> str:
        texts = (panel.description if isinstance(panel, Chart) else panel for panel in self.panels)
        return "\n".join(map(str, texts))

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        if is_building_site():
            return {"text/html": render_static_html([self]), "text/plain": repr(self)}
        from companion.plots.live import FigureWidget, make_mime_bundle

        return make_mime_bundle(FigureWidget(payload=make_payload([self])), repr(self))


def as_figure(item: object) -> Figure:
    """Convert a result, table, string, Altair chart, or a tuple or list of these, to a figure."""
    if isinstance(item, Figure):
        return item
    if isinstance(item, Drawable):
        return as_figure(item.figure())
    if isinstance(item, Tabular):
        return as_figure(item._preview())
    if isinstance(item, Chart | Table | str):
        return Figure(((item,),))
    if isinstance(item, tuple | list):
        return stack(*item)
    if not hasattr(item, "to_dict") or not hasattr(item, "interactive"):
        raise TypeError(
            f"expected a figure, result, table, text or Altair chart; got {format_value(item)}"
        )
    import altair as alt

    with alt.data_transformers.disable_max_rows():
        spec = item.to_dict(validate=False)
    spec = {key: value for key, value in spec.items() if key not in ("$schema", "config")}
    return as_figure(Chart(json.dumps(spec), {}, spec.get("description", "A chart.")))


def stack(*items: object) -> Figure:
    """Place `items` one above the other: figures, results, tables, sentences or Altair charts."""
    return Figure(tuple(row for item in items for row in as_figure(item).rows))


def row(*items: object) -> Figure:
    """Place the panels of `items` side by side, if the screen is wide enough."""
    return Figure((tuple(panel for item in items for panel in as_figure(item).panels),))


def make_payload(frames: Iterable[Figure], controls: Iterable[Spec] = ()) -> str:
    """Return the JSON that view.js draws.

    Panels, specifications and columns are stored once in a pool and referenced by index, since
    most of them recur in many `frames`.
    """
    pool: dict[str, int] = {}

    def intern_value(value: object) -> int:
        return pool.setdefault(json.dumps(value, separators=(",", ":")), len(pool))

    def intern_panel(panel: Panel) -> int:
        if isinstance(panel, str):
            return intern_value({"text": panel})
        if isinstance(panel, Table):
            return intern_value({"html": panel._repr_html_()})
        data = {
            name: {field: intern_value(_to_json_value(column)) for field, column in table.items()}
            for name, table in panel.data.items()
        }
        return intern_value({**vars(panel), "spec": intern_value(panel.spec), "data": data})

    rows = [[list(map(intern_panel, row)) for row in frame.rows] for frame in frames]
    head = json.dumps({"config": CONFIG, "controls": list(controls), "frames": rows})
    return f'{head[:-1]},"pool":[{",".join(pool)}]}}'  # the pool's entries are JSON already


def render_static_html(frames: Iterable[Figure], controls: Iterable[Spec] = ()) -> str:
    """Return an HTML element holding the payload, which site.js draws without a kernel."""
    escaped_payload = make_payload(frames, controls).replace("<", r"\u003c")
    script = f'<script type="application/json">{escaped_payload}</script>'
    return f'<div class="companion tex2jax_ignore mathjax_ignore">{script}</div>'
