"""One cell that is a live widget under a kernel, and precomputed frames in the static site."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from companion._validation import (
    check_size_limit,
    format_value,
    to_python_scalar,
    validate_integer,
    validate_number,
)
from companion.plots.figures import Figure, as_figure, make_payload, render_static_html
from companion.results import format_cell
from companion.studies import is_building_site

if TYPE_CHECKING:
    from ipywidgets import Widget

MAX_FRAMES = 1000
_WIDGET_STYLE = {"style": {"description_width": "initial"}, "layout": {"width": "min(95%, 600px)"}}


class Slider:
    """A slider over `values`, which may be a dict from label to value.

    It starts at the label `value`, or at the number nearest to `value`. `label` is its caption.
    """

    kind = "slider"

    def __init__(self, values: Iterable[object], value: object = None, label: str = "") -> None:
        items = values.values() if isinstance(values, Mapping) else values
        self.values: list = list(map(to_python_scalar, items))
        self.labels = list(map(format_cell, values if isinstance(values, Mapping) else self.values))
        self.label = label
        self.index = 0
        if len(self.values) < 2:
            raise ValueError(f"a control needs at least two values; got {self.values}")
        if isinstance(value, str) and value in self.labels:
            self.index = self.labels.index(value)
        elif isinstance(value, int | float | np.number):
            self.index = int(np.argmin([abs(candidate - value) for candidate in self.values]))
        elif value is not None:
            raise ValueError(
                f"value must be a number or one of {self.labels}; got {format_value(value)}"
            )

    def widget(self, label: str) -> "tuple[Widget, Widget]":
        """The ipywidget to observe and the one to display, with the caption `label`."""
        import ipywidgets as widgets

        widget_type = widgets.Dropdown if self.kind == "choice" else widgets.SelectionSlider
        options = list(zip(self.labels, itertools.count()))
        control = widget_type(options=options, value=self.index, description=label, **_WIDGET_STYLE)
        return control, control

    def read(self, position: int | str) -> object:
        """The control's value when the observed widget's value is `position`."""
        return self.values[int(position)]


class LogSlider(Slider):
    """A slider over `steps` values from `low` to `high`, evenly spaced in the logarithm.

    They are rounded to two significant digits. The initial `value` replaces the nearest one.
    """

    def __init__(
        self, low: float, high: float, steps: int = 25, value: float | None = None, label: str = ""
    ) -> None:
        low = validate_number("low", low, 0, ends="(]")
        high = validate_number("high", high, low, ends="(]")
        grid = np.geomspace(low, high, validate_integer("steps", steps, 2))
        values = [float(f"{point:.2g}") for point in grid]
        if value is not None:
            distances = np.abs(np.log(grid / validate_number("value", value, low, high)))
            values[distances.argmin()] = value
        distinct_values = {int(point) if point % 1 == 0 else point for point in values}
        super().__init__(sorted(distinct_values), value, label)


class Choice(Slider):
    """A menu of `values`, which may be a dict from label to value. It starts at `value`."""

    kind = "choice"


class Steps(Slider):
    """Steps 0 to ``count - 1`` of an algorithm, with Back and Next buttons."""

    kind = "steps"

    def __init__(self, count: int, label: str = "step") -> None:
        steps = range(validate_integer("count", count, 2))
        super().__init__({f"{step + 1} of {count}": step for step in steps}, label=label)

    def widget(self, label: str) -> "tuple[Widget, Widget]":
        """The slider to observe, and a box to display that adds the buttons."""
        import ipywidgets as widgets

        slider, _ = super().widget(label)
        back_button = widgets.Button(description="Back")
        next_button = widgets.Button(description="Next")
        last_index = len(self.values) - 1
        back_button.on_click(lambda _: setattr(slider, "value", max(slider.value - 1, 0)))
        next_button.on_click(lambda _: setattr(slider, "value", min(slider.value + 1, last_index)))
        return slider, widgets.HBox([slider, back_button, next_button])


class Text(Choice):
    """A text box under a kernel; in the static site, a menu of the examples in `values`."""

    def widget(self, label: str) -> "tuple[Widget, Widget]":
        """The text box, both to observe and to display."""
        import ipywidgets as widgets

        text_box = widgets.Text(self.values[self.index], description=label, **_WIDGET_STYLE)
        return text_box, text_box

    def read(self, position: int | str) -> object:
        """The text `position` itself."""
        return position


class Explorer:
    """The result of `explore`. Calling it with some of the controls' values returns that frame."""

    def __init__(self, function: Callable[..., object], controls: Mapping[str, Slider]) -> None:
        self.function = function
        self.controls = controls

    def __call__(self, **values: object) -> Figure:
        initial = {name: control.values[control.index] for name, control in self.controls.items()}
        return as_figure(self.function(**initial | values))

    @cached_property
    def widget(self) -> "Widget":
        """The controls above a figure that is recomputed whenever one of them changes."""
        import ipywidgets as widgets

        from companion.plots.live import FigureWidget

        view = FigureWidget(payload=make_payload([self()]))
        inputs: dict[str, Widget] = {}

        def redraw(_: object) -> None:
            values = {name: self.controls[name].read(inputs[name].value) for name in inputs}
            try:
                figure = self(**values)
            except Exception as error:  # a stale figure would not match the controls
                figure = as_figure(f"{type(error).__name__}: {error}")
            view.payload = make_payload([figure])

        children = []
        for name, control in self.controls.items():
            inputs[name], container = control.widget(control.label or name)
            inputs[name].observe(redraw, "value")
            children.append(container)
        return widgets.VBox([*children, view])

    def to_html(self) -> str:
        """HTML with every frame precomputed, and controls that need no kernel."""
        grids = [control.values for control in self.controls.values()]
        frame_count = math.prod(map(len, grids))
        check_size_limit("the number of frames", frame_count, MAX_FRAMES, "use fewer values")
        frames = (self(**dict(zip(self.controls, values))) for values in itertools.product(*grids))
        controls = (
            {"kind": c.kind, "label": c.label or name, "labels": c.labels, "index": c.index}
            for name, c in self.controls.items()
        )
        return render_static_html(frames, controls)

    def __repr__(self) -> str:
        return f"<Explorer of {', '.join(self.controls)}; run the cell in a notebook to use it>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        if is_building_site():
            return {"text/html": self.to_html(), "text/plain": repr(self)}
        from companion.plots.live import make_mime_bundle

        return make_mime_bundle(self.widget, repr(self))


def _as_control(name: str, control: object) -> Slider:
    if isinstance(control, Slider):
        return control
    if isinstance(control, str) or not isinstance(control, Iterable):
        raise TypeError(f"{name} must be a control or a list; got {format_value(control)}")
    values = control if isinstance(control, Mapping) else list(control)
    is_number = lambda value: isinstance(value, int | float | np.number) and type(value) is not bool
    return Slider(values) if all(map(is_number, values)) else Choice(values)


def explore(function: Callable[..., object], /, **controls: Slider | Iterable[object]) -> Explorer:
    """Display ``function(**values)`` under `controls`, one for each keyword.

    `function` returns a figure, a result, a table, a sentence, an Altair chart, or a tuple of
    these. A plain list becomes a `Slider` if it holds numbers, and a `Choice` otherwise.

    >>> explore(lambda n: f"{n} squared is {n * n}", n=range(5))(n=3)
    3 squared is 9
    """
    return Explorer(function, {name: _as_control(name, item) for name, item in controls.items()})
