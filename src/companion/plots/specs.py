"""Building blocks of Vega-Lite specifications, and the shared theme.

Specifications are plain dicts, because importing Altair would delay a notebook's first chart by
over a second where JupyterLab is installed. The tests validate them against Altair's schema.
"""

import json
import re

type Spec = dict[str, object]
# Okabe and Ito's colours, which stay distinct under colour blindness and on light or dark pages.
COLORS = ["#3b8fd0", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#c2b400", "#8c8c8c"]
GREY = COLORS[-1]
_TEXT = {"labelColor": "currentColor", "titleColor": "currentColor", "labelFontSize": 12}
_TEXT |= {"titleFontSize": 12, "titleFontWeight": 600}
_LINES = {"domainColor": GREY, "tickColor": GREY, "gridColor": GREY, "gridOpacity": 0.2}
# Tick label expressions: by default Vega rounds 1.5 to a second "2", and writes 80,000 as 8e+4.
INTEGER_LABELS = "datum.value % 1 ? '' : format(datum.value, ',d')"
NUMBER_LABELS = (
    "datum.label && format(datum.value, "
    "datum.value && !inrange(abs(datum.value), [1e-4, 1e6]) ? '.3~e' : ',.6~r')"
)
CONFIG = {
    "aria": False,  # each chart has one description instead
    "background": "transparent",
    "view": {"stroke": None},
    "axis": {**_TEXT, **_LINES, "labelOverlap": True, "labelSeparation": 6},
    "legend": {**_TEXT, "orient": "top", "labelLimit": 300},
    "text": {"color": "currentColor", "fontSize": 12},
    "range": {"category": COLORS},
}

# Vega keys plain JavaScript objects by label, so the properties of Object.prototype break it.
INHERITED_PROPERTY = re.compile(
    r"constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf"
    r"|__(proto|(define|lookup)[GS]etter)__"
)
# Characters that XML forbids, which abort the SVG renderer, and their visible replacements.
XML_REPLACEMENTS = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n\r"}
XML_REPLACEMENTS |= dict.fromkeys([*range(0xD800, 0xE000), 0xFFFE, 0xFFFF], 0xFFFD)


def escape_labels(value: object) -> object:
    """Return the JSON `value` with every string safe to draw.

    A control character becomes its Unicode picture; an inherited property gets a zero-width space.
    """
    if isinstance(value, dict):
        return {key: escape_labels(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(escape_labels, value))
    if not isinstance(value, str):
        return value
    text = value if value.isprintable() else value.translate(XML_REPLACEMENTS)
    return text + "\u200b" if INHERITED_PROPERTY.fullmatch(text) else text


def encode_nominal(field: str, **options: object) -> Spec:
    """Return the channel definition that maps the categorical column `field`."""
    return {"field": field, "type": "nominal", **options}


def encode_quantitative(field: str, **options: object) -> Spec:
    """Return the channel definition that maps the numeric column `field`."""
    return {"field": field, "type": "quantitative", **options}


def make_layer_spec(dataset: str, mark: str, encoding: Spec, **style: object) -> Spec:
    """Return a layer that draws one `mark`, with the properties `style`, per row of `dataset`."""
    return {"data": {"name": dataset}, "mark": {"type": mark, **style}, "encoding": encoding}


def serialize_layers(*layers: Spec) -> str:
    """Return the JSON specification of a chart with `layers`, the first one at the bottom."""
    return json.dumps({"layer": escape_labels(layers)})
