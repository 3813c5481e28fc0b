"""The workbench for sequences of symbols."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from companion import chains, datasets, plots
from companion.chains.counts import get_default_depth
from companion.plots import LogSlider, Slider
from companion.results import Table, format_count
from companion.sequences import as_sample
from companion.workbench.interface import Workbench, make_workbench
from companion.workbench.steps import Estimator, WorkbenchSpec

MAX_LISTED_SEQUENCES = 10
MAX_DRAWN_SYMBOLS = 30


def for_sequences(example: str = "") -> Workbench:
    """A workbench that selects a context tree. It starts with the text `example` pasted in.

    >>> for_sequences("0110" * 50).fit.contexts
    ('00', '10', '01', '11')
    """
    spec = WorkbenchSpec(datasets.read_sequences, _summarize, _make_estimators, "tree")
    return make_workbench(spec, example)


def _summarize(data: datasets.Sequences) -> plots.Figure:
    x = as_sample(data)
    counts = np.bincount(x.codes, minlength=len(x.alphabet))
    frequent = np.sort(np.argsort(-counts, kind="stable")[:MAX_DRAWN_SYMBOLS])
    bars = plots.bars([x.alphabet[index] for index in frequent], counts[frequent])
    title = "Symbols" if len(frequent) == len(counts) else f"The {len(frequent)} commonest symbols"
    caption = f"The first {MAX_LISTED_SEQUENCES} sequences" * (len(data) > MAX_LISTED_SEQUENCES)
    size = f"{format_count(len(data), 'sequence')}, {format_count(x.size, 'symbol')}"
    gaps = f", split at {format_count(x.gap_count, 'gap')}" * bool(x.gap_count)
    return plots.stack(
        "\n".join([f"{size}, over an alphabet of {len(counts):,}{gaps}.", *data.notes]),
        plots.row(
            Table(data.table().head(MAX_LISTED_SEQUENCES).columns, caption),
            plots.chart(bars, x="symbol", y="count", title=title, height=130),
        ),
    )


def _make_automatic_slider(values: Sequence[float], default: float, label: str) -> Slider:
    """A slider that passes None at the value nearest `default`, where it starts.

    A given parameter selects the textbook's procedure, and None the calibrated default.
    """
    nearest = min(values, key=lambda value: abs(value - default))
    pairs = (("automatic", None) if v == nearest else (f"{v:g}", v) for v in values)
    return Slider(dict(pairs), "automatic", label)


def _make_estimators(data: datasets.Sequences) -> dict[str, Estimator]:
    x = as_sample(data)
    depths = range(min(max(int(x.lengths.max()), 2), 31))

    def make_estimator(
        call: str, depth: int = get_default_depth(x), **controls: Slider
    ) -> Estimator:
        make_slider = _make_automatic_slider if call.startswith("chains.") else Slider
        controls["depth"] = make_slider(depths, depth, "greatest depth")
        fields = ", ".join(f"{name}={{{name}}}" for name in controls)
        code = f"fit = {call.format(fields)}"
        return Estimator(code, controls, lambda variables: variables["fit"].figure())

    def make_threshold_slider(fit: Callable[..., chains.Fit]) -> Slider:
        default = float(f"{fit(x, 0).settings['threshold']:.3g}") or 1
        values = LogSlider(default / 100, default * 100, 41, default).values
        return _make_automatic_slider(values, default, "threshold δ")

    estimators = {
        "penalised likelihood (BIC)": make_estimator(
            "chains.fit_bic(data, {})", c=LogSlider(0.005, 50, 41, 0.5, "penalty constant c")
        ),
        "algorithm Context": make_estimator(
            "chains.fit_context(data, {})", threshold=make_threshold_slider(chains.fit_context)
        ),
        "per-child test": make_estimator(
            "chains.fit_per_child(data, {})", threshold=make_threshold_slider(chains.fit_per_child)
        ),
        "context tree weighting": make_estimator("chains.fit_ctw(data, {})"),
        "smallest maximizer (bootstrap)": make_estimator(
            "chains.fit_smc(data, {}, rng=0)",
            get_default_depth(x, 0.6),
            level=Slider([0.001, 0.005, 0.01, 0.05, 0.1], 0.01, "level of the test"),
        ),
    }
    if len(x.alphabet) > 15 and all(re.fullmatch("[A-Z]", str(a)) for a in x.alphabet):
        estimators["protein family: PST"] = make_estimator(
            "proteins.fit_pst(data, {})",
            20,
            p_min=LogSlider(1e-5, 0.1, 21, 1e-4, "least frequency p_min"),
            ratio=Slider([1.01, 1.05, 1.1, 1.2, 1.5, 2, 3, 5], 1.05, "ratio"),
        )
        estimators["protein family: sparse PST"] = make_estimator(
            "proteins.fit_spst(data, {})",
            20,
            r_max=LogSlider(0.38, 38, 21, 3.8, "merging threshold r_max"),
            n_min=Slider([1, 2, 3, 5, 10, 20, 50], 3, "least count n_min"),
        )
    return estimators
