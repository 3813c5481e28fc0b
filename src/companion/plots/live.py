"""The widget that draws figures under a kernel. It bundles Vega, so it needs no network."""

import anywidget
import ipywidgets
import traitlets

from companion.plots.assets import SCRIPTS, read_asset

_RENDER_SCRIPT = """
export default {
  render({ model, el }) {
    el.classList.add("companion", "tex2jax_ignore", "mathjax_ignore");
    const view = window.companionView(el);
    const draw = () => view.show(JSON.parse(model.get("payload")), 0);
    model.on("change:payload", draw);
    draw();
    return view.close;
  },
};
"""


class FigureWidget(anywidget.AnyWidget):
    """Draws the first frame of `payload`, the JSON from `figures.make_payload`."""

    _esm = "\n".join([*map(read_asset, SCRIPTS), _RENDER_SCRIPT])
    _css = read_asset("view.css")
    # A string, because JupyterLite drops None from dictionaries.
    payload = traitlets.Unicode().tag(sync=True)


def make_mime_bundle(widget: ipywidgets.Widget, text: str) -> dict[str, object]:
    """Return the notebook output that displays `widget`, with `text` as its plain-text form."""
    view = {"version_major": 2, "version_minor": 1, "model_id": widget.model_id}
    return {"application/vnd.jupyter.widget-view+json": view, "text/plain": text}
