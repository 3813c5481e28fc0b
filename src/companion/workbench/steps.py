"""Reading and estimating, each with the Python code that repeats it. Nothing here is a widget."""

import html
import io
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from companion import plots
from companion.datasets.readers.cells import make_natural_key
from companion.plots.figures import render_static_html

MODULES = "chains", "datasets", "neurons", "proteins", "spacetime"
type Variables = dict[str, Any]  # the namespace in which an estimator's code ran


@dataclass(frozen=True)
class Estimator:
    """Python `code` that computes `fit` from `data`, with a format field for each of `controls`.

    The workbench executes the code that it shows, so the code reproduces its result. No user text
    enters it. `draw` takes the resulting variables and returns the figure.
    """

    code: str
    controls: Mapping[str, plots.Slider]
    draw: Callable[[Variables], plots.Figure]


@dataclass(frozen=True)
class WorkbenchSpec[Data]:
    """The `reader` of one workbench, and the summary and the estimators for its data."""

    reader: Callable[..., Data]
    summarize: Callable[[Data], plots.Figure]
    make_estimators: Callable[[Data], dict[str, Estimator]]
    download_stem: str
    accepts_multiple_files: bool = False


class Dataset:
    """The `data` in `files`, or else in `text`, with their `summary` and their `estimators`.

    `options` are keyword arguments of the reader. `code` is the call that reads the data.
    """

    def __init__(
        self, spec: WorkbenchSpec, files: Mapping[str, bytes], text: str, **options: object
    ) -> None:
        names = sorted(files, key=make_natural_key)
        sources = [io.BytesIO(files[name]) for name in names]
        for source, name in zip(sources, names):
            source.name = name
        if len(names) > 1 and not spec.accepts_multiple_files:
            raise ValueError(f"Choose one file; got {len(names)}")
        if len(names) > 1:
            self.data = spec.reader(sources, **options)
        else:
            self.data = spec.reader(sources[0] if files else io.StringIO(text), **options)
        source_code = repr(names if len(names) > 1 else names[0]) if files else "io.StringIO(text)"
        arguments = [source_code, *(f"{name}={value!r}" for name, value in options.items())]
        self.code = f"data = datasets.{spec.reader.__name__}({', '.join(arguments)})"
        self.pasted_text = None if files else text
        self.summary = spec.summarize(self.data)
        self.estimators = spec.make_estimators(self.data)


class Estimate:
    """The `fit` at the controls' `values`, its `figure`, and the whole script as `code`."""

    def __init__(self, dataset: Dataset, estimator: Estimator, **values: object) -> None:
        defaults = {name: c.values[c.index] for name, c in estimator.controls.items()}
        fit_code = estimator.code.format(**defaults | values)
        variables = {"data": dataset.data}
        exec(f"{_format_imports(fit_code)}\n{fit_code}", variables)
        self.fit = variables["fit"]
        self.figure = estimator.draw(variables)
        preamble = f"{_format_imports(f'datasets.{fit_code}')}\n"
        if dataset.pasted_text is not None:
            preamble = f"import io\n{preamble}\ntext = {dataset.pasted_text!r}"
        self.code = f"{preamble}\n{dataset.code}\n{fit_code}\nprint(fit)\n"


class StaticWorkbench:
    """A workbench in the static site: its example, with the first threshold as an explorer."""

    def __init__(self, spec: WorkbenchSpec, text: str) -> None:
        self._dataset = Dataset(spec, {}, text)
        self._estimator = next(iter(self._dataset.estimators.values()))
        estimate = Estimate(self._dataset, self._estimator)
        self.data = self._dataset.data
        self.fit = estimate.fit
        self.code = estimate.code

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        name, control = next(iter(self._estimator.controls.items()))
        draw_frame = lambda **value: Estimate(self._dataset, self._estimator, **value).figure
        explorer = plots.explore(draw_frame, **{name: control}).to_html()
        parts = render_static_html([self._dataset.summary]), explorer, render_code(self.code)
        return {"text/html": "".join(parts), "text/plain": repr(self.fit)}


def render_code(code: str) -> str:
    """`code` as HTML. Pasted text of more than 200 characters is elided."""
    placeholder = "text = ...  # the pasted text, which the download holds in full"
    escaped = html.escape(re.sub(r"(?m)^text = .{200,}", placeholder, code))
    style = "overflow-x: auto; line-height: 1.4; padding: 0.5em; background: #8882"
    attributes = f'class="tex2jax_ignore mathjax_ignore" tabindex="0" style="{style}"'
    return f"<pre {attributes}>{escaped}</pre>"


def _format_imports(code: str) -> str:
    modules = ", ".join(module for module in MODULES if re.search(rf"\b{module}\.", code))
    return f"from companion import {modules}"
