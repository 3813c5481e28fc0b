import json
import re
import subprocess
import sys

import altair as alt
import networkx as nx
import numpy as np
import pytest

from companion import chains, datasets, plots
from companion.plots.figures import render_static_html

LABELS = ["NA", "n", "</script>", "=1+1"]


def parse_payload(html):
    return json.loads(re.search(r"<script[^>]*>(.*)</script>", html)[1])


def make_figure_of_each_kind():
    x = [1, 2, 3]
    graph = nx.DiGraph([(0, 1), (1, 0)])
    layers = (
        plots.line(x, x, "a"),
        plots.band(x, 1, x),
        plots.rule(x=2, text="cut"),
        plots.span(1, 2),
    )
    return [
        plots.chart(*layers, plots.points(x, x), plots.text(1, 1, "t"), x="x", y="y", y_log=True),
        plots.chart(plots.bars("ab", [1, 2], "u"), plots.bars("ab", [2, 1], "v"), x="x", y="y"),
        plots.chart(plots.histogram(x), plots.intervals(x, 0, x), plots.rule(y=1), x="x", y="y"),
        plots.chart(plots.line(x, [x, x]), plots.points(1, 1, ring=True), x="x", y="y"),
        plots.chart(plots.line(x, x, steps=True), x="x", y="y", x_domain=(0, 4)),
        plots.network(graph, positions={0: (0, 0), 1: (1, 1)}, x="x", y="y"),
        plots.tree(chains.fit_bic(np.arange(200) % 10, 1)),
        plots.matrix(np.eye(2), x="x", y="y"),
        plots.matrix([["a", ""]], x="x", y="y"),
        plots.network(graph),
        plots.raster(np.eye(3)),
        plots.pruning(chains.fit_bic("00110100001", 2), 4),
    ]


def test_figures_are_valid_altair_charts_alone_and_together():
    figures = make_figure_of_each_kind()
    for figure in [*figures, plots.stack(*figures[:2])]:
        assert figure.to_altair().to_dict(validate=True)["datasets"]


def test_labels_are_escaped(tmp_path):
    pytest.importorskip("vl_convert")
    figure = chains.fit_bic([LABELS * 30], 1).figure()
    html = render_static_html([figure])
    assert html.count("</script>") == 1 and "</script>" in json.dumps(parse_payload(html))
    figure.save(tmp_path / "tree.svg")
    texts = re.findall(r">([^<]+)</text>", (tmp_path / "tree.svg").read_text(encoding="utf-8"))
    assert {"NA", "n", "&lt;/script&gt;", "=1+1"} <= set(texts)


@pytest.mark.parametrize(
    "fit",
    [
        lambda: chains.fit_bic(datasets.portuguese(), 5, c=0),
        lambda: chains.fit_bic(np.arange(9000) % 300, 1, c=0),
    ],
    ids=["deep", "wide"],
)
def test_a_large_tree_is_folded_and_no_leaf_is_lost(fit):
    drawing, note = plots.tree(fit := fit()).panels
    labels = drawing.data["leaves"]["label"]
    leaf_counts = [
        int(match[1]) if (match := re.search(r"\(\+(\d+)\)", label)) else 1 for label in labels
    ]
    assert len(labels) <= 60 and sum(leaf_counts) == fit.size and f"{fit.size} leaves" in note


def test_the_static_explorer_holds_every_frame_in_order():
    explorer = plots.explore(lambda a, b: f"{a}{b}", a=[1, 2, 3], b=plots.Choice("xy", "y"))
    payload = parse_payload(explorer.to_html())
    assert [payload["pool"][frame[0][0]]["text"] for frame in payload["frames"]] == [
        "1x", "1y", "2x", "2y", "3x", "3y",
    ]  # fmt: skip
    assert [control["index"] for control in payload["controls"]] == [0, 1]


def test_the_live_explorer_recomputes_and_shows_errors():
    explorer = plots.explore(
        lambda k, word: f"{word} {6 // k}", k=plots.Steps(4), word=plots.Text("ab")
    )
    explorer.controls["k"].index = 1
    steps, box, view = explorer.widget.children
    slider, back_button, next_button = steps.children
    next_button.click()
    box.value = "typed"
    assert "typed 3" in view.payload
    slider.value = 0
    back_button.click()
    assert "ZeroDivisionError" in view.payload


def test_an_altair_chart_past_5000_rows_is_accepted():
    pandas = pytest.importorskip("pandas")
    chart = alt.Chart(pandas.DataFrame({"x": range(6000)})).mark_tick().encode(x="x:Q")
    assert '"x": 5999' in plots.stack(chart).panels[0].spec


def test_too_many_frames_raise_value_error_before_any_is_computed():
    with pytest.raises(ValueError, match="frames"):
        plots.explore(lambda a, b: 1 / 0, a=range(50), b=range(50)).to_html()


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (chains.fit_context, "\nΔ(λ) = "),
        (chains.fit_per_child, "\nThe largest term of Δ(λ) = "),
        (chains.fit_bic, "\nSo log V(λ) = "),
    ],
)
def test_pruning_shows_the_formula_of_the_criterion(estimator, expected):
    fit = estimator("00110100001", 2)
    explanation, _ = plots.pruning(fit, len(fit.steps) - 1).panels
    assert expected in explanation


def test_displaying_a_figure_imports_neither_altair_nor_jsonschema():
    code = """
import sys
from companion import chains, plots
chart = plots.chart(plots.line([1, 2], [1, 2]), x="x", y="y")
plots.stack(chains.Tree(["0", "1"]), chart, plots.raster([[1]]))._repr_mimebundle_()
assert not {"altair", "jsonschema", "rfc3987_syntax"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_control_characters_are_saved_as_their_pictures(tmp_path):
    pytest.importorskip("vl_convert")
    bars = plots.bars(["a\x01b", "constructor", "\uffff"], [1, 2, 3], label="c\x00")
    plots.chart(bars, x="x\x02", y="y", title="t\x1b").save(tmp_path / "bars.svg")
    texts = re.findall(r">([^<]+)</text>", (tmp_path / "bars.svg").read_text(encoding="utf-8"))
    assert {"a␁b", "constructor\u200b", "\ufffd", "x␂", "t␛"} <= set(texts)
