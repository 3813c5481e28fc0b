"""The form that both workbenches share: read, show what was understood, estimate, download."""

import inspect
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

from companion._validation import validate_choice
from companion.datasets import AmbiguousInputError
from companion.plots import Slider
from companion.plots.figures import as_figure, make_payload
from companion.studies import is_building_site
from companion.workbench.exports import format_csv, format_graphml
from companion.workbench.steps import Dataset, Estimate, StaticWorkbench, WorkbenchSpec, render_code

if TYPE_CHECKING:
    from ipywidgets import Widget

# The readers' keywords, with the placeholder of a text field or the values of a menu.
TEXT_OPTIONS = {
    "column": "column of symbols",
    "id": "column of sequence names",
    "order": "column of positions",
    "missing": "label of a missing value",
    "skip": "lines of title",
    "neuron": "column of neurons",
    "time": "column of times",
    "sampling_rate": "in Hz",
}
MENU_OPTIONS: dict[str, list[object]] = {
    "header": [True, False],
    "symbols": ["characters", "words"],
    "lines": ["join", "separate"],
    "cells": ["symbols", "sequences", "paths"],
    "rows": ["bins", "neurons"],
    "unit": ["s", "ms", "us", "samples"],
    "decimal": [".", ","],
    "case": ["keep", "upper", "lower"],
    "encoding": ["utf-8", "utf-16", "utf-16-le", "cp1252", "cp1251", "mac-roman", "shift-jis"],
}
VISIBLE = "flex"  # not None, which JupyterLite omits from its messages
LIVE_UPDATE_SECONDS = 0.25  # After a slower fit, sliders update only on release.
USER_ERRORS = ValueError, TypeError, MemoryError


def make_workbench(spec: WorkbenchSpec, example: str) -> Workbench:
    # Creating any widget would make the static site request scripts from other hosts.
    if is_building_site():
        return cast(Workbench, StaticWorkbench(spec, example))
    return Workbench(spec, example)


class Workbench:
    """Show it in a notebook to use it. Later cells can go on from its `data` and its `fit`.

    Both are None while there is no result, and `message` then says why. `controls` holds the
    ipywidgets by name, and `code` the Python that reproduces `fit`.
    """

    def __init__(self, subject: WorkbenchSpec, example: str = "") -> None:
        import ipywidgets as widgets

        from companion.plots.live import FigureWidget
        from companion.workbench.transfer import Downloads, Upload

        self._spec = subject
        self._files: dict[str, bytes] = {}
        self._answers: dict[str, object] = {}
        self._question: AmbiguousInputError | None = None
        self._is_updating = False
        self._parameters: dict[str, Widget] = {}
        self._parameter_specs: Mapping[str, Slider] = {}
        width = {"width": "min(95%, 600px)"}
        self._paste = widgets.Textarea(example, description="or paste", rows=4, layout=width)
        self._paste.observe(lambda _: self._set_files({}), "value")
        self._options = self._make_option_controls()
        self._answer = widgets.RadioButtons(layout=width)
        self._answer.observe(self._apply_answer, "index")
        self._reset = widgets.Button(description="Change my answers")
        self._reset.on_click(self._clear_answers)
        self._menu = widgets.Dropdown(description="estimator")
        self._menu.observe(self._select_estimator, "value")
        self._sliders = widgets.VBox()
        self._code_view = widgets.HTML()
        self._summary = FigureWidget(payload=_make_payload(""))
        self._result = FigureWidget(payload=_make_payload(""))
        self._downloads = Downloads(self.export, stem=subject.download_stem)
        self._upload = Upload(self.load, self._show_error, multiple=subject.accepts_multiple_files)
        heading = lambda text: widgets.HTML(f"<h3>{text}</h3>")
        result = widgets.VBox([self._result]).add_class("companion-result")
        options = widgets.HBox(list(self._options.values()), layout={"flex_flow": "row wrap"})
        self._fit_panel = widgets.VBox([
            heading("3. Choose an estimator"), self._menu, self._sliders, result,
            heading("4. Take the result with you"), self._downloads, self._code_view,
        ])  # fmt: skip
        self.widget = widgets.VBox([
            heading("1. Choose a file"), self._upload, self._paste,
            heading("2. Check what was understood"), self._summary, self._answer, self._reset,
            widgets.Accordion([options], titles=["Reading options"]), self._fit_panel,
        ]).add_class("companion-workbench")  # fmt: skip
        self._read_data()

    @property
    def controls(self) -> dict[str, "Widget"]:
        inputs = {"paste": self._paste, "answer": self._answer, "estimator": self._menu}
        return inputs | self._options | self._parameters

    def load(self, files: dict[str, bytes]) -> None:
        """Read `files`, a dict from name to content, as if they had been uploaded."""
        self._set_files(dict(files))

    def export(self, suffix: str) -> str:
        """The text of the download "csv", "graphml" or "py". The browser makes the SVG."""
        if self.fit is None:
            raise ValueError(f"there is no result to export: {self.message}")
        if validate_choice("suffix", suffix, ["csv", "graphml", "py"]) == "py":
            return self.code
        if suffix == "csv":
            return format_csv(self.fit.table())
        return format_graphml(self.fit.to_networkx())

    def _make_option_controls(self) -> dict[str, "Widget"]:
        import ipywidgets as widgets

        controls = {}
        for name in inspect.signature(self._spec.reader).parameters:
            if name in TEXT_OPTIONS:
                control = widgets.Text(placeholder=TEXT_OPTIONS[name], continuous_update=False)
            elif name in MENU_OPTIONS:
                menu = [("automatic", ""), *((str(value), value) for value in MENU_OPTIONS[name])]
                control = widgets.Dropdown(options=menu)
            else:
                continue
            control.description = name.replace("_", " ")
            control.observe(self._read_data, "value")
            controls[name] = control
        return controls

    def _set_files(self, files: dict[str, bytes]) -> None:
        """Options and answers are cleared for a new file. Editing pasted text keeps the options."""
        if self._is_updating:
            return
        self._is_updating = True
        if files or self._files:
            for control in self._options.values():
                control.value = ""
        if files:
            self._paste.value = ""
        self._files = files
        self._upload.file_names = ", ".join(files)
        self._is_updating = False
        self._clear_answers()

    def _clear_answers(self, _: object = None) -> None:
        self._answers = {}
        self._read_data()

    def _apply_answer(self, _: object) -> None:
        if self._question and self._answer.index is not None:
            self._answers[self._question.option] = self._question.choices[self._answer.value]
            self._read_data()

    def _show_question(self, question: AmbiguousInputError | None) -> None:
        self._question = None
        self._answer.index = None
        self._answer.options = tuple(question.choices) if question else ()
        self._answer.index = None
        self._answer.layout.display = VISIBLE if question else "none"
        self._reset.layout.display = VISIBLE if self._answers else "none"
        self._question = question

    def _show_error(self, message: str) -> None:
        self.data = None
        self.fit = None
        self.message = message
        self.code = ""
        self._fit_panel.layout.display = "none"
        self._summary.payload = _make_payload(message)
        self._show_question(None)

    def _get_options(self) -> dict[str, object]:
        """The reader's keyword arguments: the fields that are set, and the answers."""
        options: dict[str, object] = {}
        for name, control in self._options.items():
            value = control.value.strip() if name in TEXT_OPTIONS else control.value
            if name in TEXT_OPTIONS and name != "missing" and value.replace(".", "", 1).isdecimal():
                value = float(value) if "." in value else int(value)
            if value != "":
                options[name] = value
        return options | self._answers

    def _read_data(self, _: object = None) -> None:
        if self._is_updating:
            return
        if not (self._files or self._paste.value.strip()):
            return self._show_error("Nothing to read yet. Choose a file, or paste some text.")
        try:
            dataset = Dataset(self._spec, self._files, self._paste.value, **self._get_options())
        except AmbiguousInputError as question:
            self._show_error(f"One question: {question.cause}. Which is right?")
            return self._show_question(question)
        except USER_ERRORS as error:
            return self._show_error(_format_error(error))
        self._dataset = dataset
        self.data = dataset.data
        self._fit_panel.layout.display = VISIBLE
        self._summary.payload = _make_payload(dataset.summary)
        self._show_question(None)
        if self._menu.options != tuple(dataset.estimators):
            self._is_updating = True
            self._menu.options = tuple(dataset.estimators)
            self._menu.index = 0
            self._is_updating = False
        self._select_estimator()

    def _select_estimator(self, _: object = None) -> None:
        if self._is_updating:
            return
        previous = self._parameters
        specs = self._dataset.estimators[self._menu.value].controls
        self._parameters = {name: spec.widget(spec.label)[0] for name, spec in specs.items()}
        for name, control in self._parameters.items():
            # Controls that estimators share, such as the bin width, keep their values.
            if name in previous and self._parameter_specs.get(name) is specs[name]:
                control.value = previous[name].value
            control.observe(self._update_fit, "value")
        self._parameter_specs = specs
        self._sliders.children = list(self._parameters.values())
        for control in previous.values():
            control.close()
        self._update_fit()

    def _update_fit(self, _: object = None) -> None:
        start_time = time.monotonic()
        estimator = self._dataset.estimators[self._menu.value]
        specs = estimator.controls
        values = {name: spec.read(self._parameters[name].value) for name, spec in specs.items()}
        try:
            estimate = Estimate(self._dataset, estimator, **values)
        except USER_ERRORS as error:
            self.fit = None
            self.code = ""
            self.message = _format_error(error)
        else:
            self.fit = estimate.fit
            self.code = estimate.code
            self.message = ""
        self._result.payload = _make_payload(self.message or estimate.figure)
        self._code_view.value = render_code(self.code)
        self._downloads.ready = not self.message
        for control in self._parameters.values():
            if hasattr(control, "readout"):
                control.continuous_update = time.monotonic() - start_time < LIVE_UPDATE_SECONDS

    def __repr__(self) -> str:
        return f"<Workbench: {self.message or self.fit!r}>"

    def _repr_mimebundle_(self, **_: object) -> Mapping[str, object]:
        from companion.plots.live import make_mime_bundle

        # Just after it opens a notebook, JupyterLab may restore an older state of the widgets.
        for view in self._summary, self._result:
            view.send_state("payload")
        return make_mime_bundle(self.widget, repr(self))


def _make_payload(item: object) -> str:
    return make_payload([as_figure(item)])


def _format_error(error: Exception) -> str:
    return f"⚠ {str(error) or 'There is not enough memory for this'}."
