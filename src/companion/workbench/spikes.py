"""The workbench for spike trains."""

import re
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from companion import datasets, neurons, plots
from companion.datasets import Raster, SpikeTimes
from companion.datasets.readers.spikes import Recording
from companion.plots import Choice, LogSlider, Slider
from companion.results import Table, format_count
from companion.spacetime.connectivity.trains import read_trains
from companion.workbench.interface import Workbench, make_workbench
from companion.workbench.steps import Estimator, Variables, WorkbenchSpec

if TYPE_CHECKING:
    from ipywidgets import Widget

MAX_DEFAULT_CELLS = 20_000_000
MAX_NETWORK_NEURONS = 40
MAX_MATRIX_NEURONS = 100
MAX_CORRELOGRAMS = 4
CONNECTIVITY = "fit = spacetime.infer_connectivity(data, level={level})"
GRAPH = """\
fit = neurons.estimate_graph(
    spikes, epsilon={epsilon}, xi={xi}, prune={prune}, labels=data.names
)"""
LASSO = """\
fit = spacetime.fit_lasso(
    spikes, spacetime.Cumulative(memory={memory}), gamma={gamma}, labels=data.names
)"""


def for_spikes(example: str = "") -> Workbench:
    """A workbench that estimates which neuron drives which. It starts with `example` pasted in.

    >>> for_spikes("left,right\\n" + "1,0\\n0,1\\n0,0\\n" * 50).fit.labels
    ('left', 'right')
    """
    spec = WorkbenchSpec(datasets.read_spikes, _summarize, _make_estimators, "graph", True)
    return make_workbench(spec, example)


class NumberField(Slider):
    """A text field for any number."""

    def __init__(self, value: float, label: str) -> None:
        super().__init__([value, value], label=label)

    def widget(self, label: str) -> tuple["Widget", "Widget"]:
        import ipywidgets as widgets

        style = {"description_width": "initial"}
        field = widgets.FloatText(self.values[0], step=None, description=label, style=style)
        return field, field

    def read(self, position: int | str) -> object:
        return position


def _summarize(data: Recording) -> plots.Figure:
    table = data.table()
    text = f"{format_count(len(table), 'neuron')} and {format_count(sum(table['spikes']), 'spike')}"
    if len(data.trials) > 1:
        text += f", in {len(data.trials):,} trials"
    duration = sum(trial.duration for trial in data.trials)
    default_unit = "bins" if isinstance(data.trials[0], Raster) else "units of time"
    text += f", over {duration:,.6g} {data.unit or default_unit}."
    rate = list(table.columns)[-1]
    names = _shorten_names(data.names)
    bars = plots.bars(names[:MAX_NETWORK_NEURONS], table[rate][:MAX_NETWORK_NEURONS])
    chart = plots.chart(bars, x="neuron", y=rate, height=130)
    lines = [text, *data.notes]
    if obstacle := _find_connectivity_obstacle(data):
        lines.append(f"The test for synapses is not offered: {obstacle}.")
    return plots.stack("\n".join(lines), plots.row(Table(table.columns), chart))


def _find_connectivity_obstacle(data: Recording) -> str:
    """Why `infer_connectivity` refuses `data`, or "" if it accepts them."""
    if isinstance(data.trials[0], Raster):
        return "it needs spike times, and these spikes are binned"
    try:
        read_trains(data, None, None)
    except ValueError as error:
        cause = re.split(r"[;.] (?:pass|Check|check) ", str(error))[0]
        return cause + ". Set the unit under Reading options" * (data.unit in (None, "samples"))
    return ""


def _make_bin_controls(trials: list[SpikeTimes]) -> dict[str, Slider]:
    """The width is `choose_width`'s, bounded by the raster size and rounded to clock ticks."""
    times = np.unique(np.concatenate([train for trial in trials for train in trial.times]))
    duration = times[-1] - times[0]
    start = 0.0 if 0 <= times[0] <= duration / 10 else float(times[0])
    min_width = float(f"{duration * len(trials) * len(trials[0]) / MAX_DEFAULT_CELLS:.2g}")
    width = max(neurons.choose_width(trials, start=start), min_width)
    intervals = np.diff(times)
    tick = float(f"{intervals.min():.6g}")
    if np.abs(intervals / tick - np.round(intervals / tick)).max() < 0.01:
        width = max(int(width / tick + 1e-6), 1) * tick
    unit = trials[0].unit or "the file's unit"
    return {
        "width": NumberField(float(f"{width:.6g}"), f"bin width ({unit})"),
        "start": NumberField(start, f"first bin starts at ({unit})"),
    }


def _make_estimators(data: Recording) -> dict[str, Estimator]:
    binning = "spikes = [trial.spikes for trial in data.trials]\n"
    bins = {}
    if timed_trials := [trial for trial in data.trials if isinstance(trial, SpikeTimes)]:
        binning = "spikes = neurons.bin_spikes(data.trials, width={width}, start={start})\n"
        bins = _make_bin_controls(timed_trials)
    thresholds = {str(value): value for value in LogSlider(0.005, 0.5, 31, 0.05).values}
    graph = {
        "epsilon": Slider({"automatic": None} | thresholds, label="threshold ε"),
        "xi": Slider([0.001, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4], label="cut-off ξ"),
        "prune": Choice({"no": False, "yes": True}, label="prune"),
    }
    penalties = {str(value): value for value in LogSlider(0.02, 20, 31, 2).values}
    lasso = {
        "gamma": Slider({"automatic": None} | penalties, label="penalty γ"),
        "memory": Slider([1, 2, 3, 5, 10, 15, 20, 30, 50], 10, "memory in bins"),
    }
    estimators = {}
    if not _find_connectivity_obstacle(data):
        levels = Slider([1e-12, 1e-9, 1e-6, 0.001, 0.01, 0.05, 0.2, 0.5], 0.05, "family-wise level")
        estimators["synapses"] = Estimator(CONNECTIVITY, {"level": levels}, _draw_connectivity)
    return estimators | {
        "interaction graph": Estimator(binning + GRAPH, graph | bins, _draw_graph),
        "LASSO": Estimator(binning + LASSO, lasso | bins, _draw_lasso),
    }


def _shorten_names(names: tuple[str, ...]) -> tuple[str, ...]:
    """`names` without the leading words that all of them share, as file names do."""
    common = takewhile(lambda letters: len(set(letters)) == 1, zip(*names))
    prefix = re.sub(r"[^\W_]*$", "", "".join(letters[0] for letters in common))
    shortened = tuple(name.removeprefix(prefix) for name in names)
    return shortened if all(shortened) else names


def _draw_connectivity(variables: Variables) -> plots.Figure:
    """The links, and the correlograms of the most significant ones."""
    fit = replace(variables["fit"], labels=_shorten_names(variables["data"].names))
    links = fit.table().head(MAX_CORRELOGRAMS)
    correlograms = [fit.correlogram(link["source"], link["target"]) for link in links]
    return plots.stack(fit.figure(), *correlograms)


def _draw_graph(variables: Variables) -> plots.Figure:
    fit = replace(variables["fit"], labels=_shorten_names(variables["data"].names))
    return _draw_result(variables, fit.figure())


def _draw_lasso(variables: Variables) -> plots.Figure:
    names = _shorten_names(variables["data"].names)
    if len(names) > MAX_MATRIX_NEURONS:
        return _draw_result(variables, plots.stack())
    weights = variables["fit"].weights
    matrix = plots.matrix(weights, x="target", y="source", rows=names, columns=names)
    return _draw_result(variables, matrix, is_signed=True)


def _draw_result(
    variables: Variables, matrix: plots.Figure, is_signed: bool = False
) -> plots.Figure:
    data = variables["data"]
    text = repr(variables["fit"])
    kept_count = sum(map(np.count_nonzero, variables["spikes"]))
    lost = 1 - kept_count / max(sum(data.table()["spikes"]), 1)
    if isinstance(data.trials[0], SpikeTimes) or 0 < lost < 1:
        text += f"\n{lost:.1%} of the spikes share a bin with an earlier one, or precede the bins."
    if len(data.names) > MAX_NETWORK_NEURONS:
        return plots.stack(text, *[matrix] * (len(data.names) <= MAX_MATRIX_NEURONS))
    graph = variables["fit"].to_networkx()
    labels = _shorten_names(data.names)
    if max(map(len, labels)) > 4:  # too long for a node's disc
        text += "\nNodes: " + ", ".join(f"{i} is {name}" for i, name in enumerate(labels, 1)) + "."
        labels = tuple(str(i + 1) for i in range(len(labels)))
    for node, label in zip(graph, labels):
        graph.nodes[node]["label"] = label
    network = plots.network(graph, edge_colors=plots.SIGNS if is_signed else None)
    return plots.stack(text, plots.row(network, matrix))
