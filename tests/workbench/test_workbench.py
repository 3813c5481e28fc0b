import csv
import gzip
import io
import json

import ipywidgets
import networkx as nx
import numpy as np
import pytest

from companion import chains, neurons, workbench
from companion.workbench.spikes import _shorten_names

LABELS = ["NA", "n", "</script>", "=1+1"]
RNG = np.random.default_rng(0)
SYMBOLS = [LABELS[code] for code in np.cumsum(RNG.integers(1, 3, 600)) % 4]
DIARY = "Diary\n\nday;who;sky\n" + "".join(f"{i};{i // 300};{s}\n" for i, s in enumerate(SYMBOLS))
WEIGHTS = np.zeros((4, 4))
WEIGHTS[2, 3] = 0.4
SPIKES = neurons.GLNetwork(WEIGHTS, baseline=0.15).simulate(20_000, rng=0)
TABLE = "unit;time (s)\n" + "".join(
    f"{LABELS[neuron]};{step / 100:.2f}\n".replace(".", ",") for step, neuron in np.argwhere(SPIKES)
)
TIMES = np.random.default_rng(1).uniform(0, 200, (2, 1000))
PRECISE_TABLE = "unit,time (s)\n" + "".join(
    f"{name},{time:.4f}\n"
    for name, train in [("a", TIMES[0]), ("b", [*TIMES[1], *TIMES[0, :100] + 0.003])]
    for time in sorted(train)
)
RASTER = "\n".join(",".join(map(str, row)) for row in [LABELS, *SPIKES.astype(int)])
TRAINS = {
    f"u{neuron + 8}.txt": "\n".join(map(str, np.flatnonzero(train))).encode()
    for neuron, train in enumerate(SPIKES.T)
}
PROTEINS = "".join(
    f">p{i}\nMKVLA{''.join(RNG.choice(list('ACDEFGHIKLMNPQRSTVWY'), 30))}\n" for i in range(12)
)


def set_controls(bench, **values):
    for name, value in values.items():
        bench.controls[name].value = value
    return bench


def load_workbench(make, files, **values):
    bench = make()
    bench.load(files)
    return set_controls(bench, **values)


def select_answer(bench, prefix):
    assert bench.fit is None and "question" in bench.message
    control = bench.controls["answer"]
    control.value = next(option for option in control.options if option.startswith(prefix))


def read_csv_rows(bench):
    return list(csv.reader(io.StringIO(bench.export("csv").removeprefix("\ufeff"))))


@pytest.mark.parametrize(
    ("make", "source", "options"),
    [
        (workbench.for_sequences, DIARY, {"column": "sky", "id": "who", "missing": "?"}),
        (workbench.for_sequences, {"it's.fa.gz": gzip.compress(PROTEINS.encode())}, {}),
        (
            workbench.for_sequences,
            {"d.csv": DIARY.encode("utf-16")},
            {"encoding": "utf-16", "column": "2", "id": "who", "missing": "?"},
        ),
        (workbench.for_spikes, TABLE, {}),
        (workbench.for_spikes, PRECISE_TABLE, {}),
        (workbench.for_spikes, {"raster.csv": RASTER.encode()}, {}),
        (workbench.for_spikes, TRAINS, {"unit": "ms"}),
        (workbench.for_spikes, {"trial1.csv": TABLE.encode(), "trial2.csv": TABLE.encode()}, {}),
    ],
    ids=[
        "pasted diary",
        "proteins",
        "UTF-16",
        "pasted spikes",
        "synapses",
        "raster",
        "files",
        "trials",
    ],
)
def test_the_script_reproduces_every_estimator(make, source, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if isinstance(source, str):
        bench = set_controls(make(source), **options)
    else:
        bench = load_workbench(make, source, **options)
        for name, content in source.items():
            (tmp_path / name).write_bytes(content)
    assert bench.fit is not None, bench.message
    for estimator in bench.controls["estimator"].options:
        set_controls(bench, estimator=estimator)
        before = bench.code
        moved = {"depth", "epsilon", "gamma", "c", "threshold", "level"} & bench.controls.keys()
        set_controls(bench, **{name: abs(bench.controls[name].value - 1) for name in moved})
        assert bench.fit is not None and bench.code != before, bench.message
        exec(bench.export("py"), variables := {})
        assert repr(variables["fit"]) == repr(bench.fit)
        assert variables["fit"].table().to_csv() == bench.fit.table().to_csv()
        assert len(read_csv_rows(bench)) and len(nx.parse_graphml(bench.export("graphml")))


def test_a_tree_and_its_exports_keep_labels_as_text():
    bench = workbench.for_sequences(DIARY)
    for answer in "'sky'", "do not split", "it is a symbol":
        select_answer(bench, answer)
    assert bench.fit.contexts == chains.fit_bic([SYMBOLS]).contexts
    assert sorted(row[0] for row in read_csv_rows(bench)[1:]) == ["'=1+1", "'NA", "</script>", "n"]
    nodes = {n["label"]: n for _, n in nx.parse_graphml(bench.export("graphml")).nodes(data=True)}
    after = [
        b for a, b in zip(SYMBOLS[bench.fit.depth - 1 :], SYMBOLS[bench.fit.depth :]) if a == "n"
    ]
    assert nodes.keys() == {"λ", *LABELS} and nodes["n"]["count"] == len(after)
    assert nodes["n"]["p(</script>)"] == pytest.approx(after.count("</script>") / len(after))


@pytest.mark.parametrize("estimator", ["interaction graph", "LASSO"])
@pytest.mark.parametrize("text", [TABLE, RASTER], ids=["times", "raster"])
def test_a_graph_and_its_exports_keep_labels_as_text(estimator, text):
    bench = set_controls(workbench.for_spikes(text), estimator=estimator)
    graph = nx.parse_graphml(bench.export("graphml"))
    assert set(graph) == set(LABELS) and graph.has_edge("</script>", "=1+1")
    assert ["</script>", "'=1+1"] in [row[:2] for row in read_csv_rows(bench)]


@pytest.mark.parametrize("estimator", ["interaction graph", "LASSO"])
@pytest.mark.parametrize("size", [1, 50, 101])
def test_any_number_of_neurons_is_shown(estimator, size):
    spikes = np.random.default_rng(0).random((200, size)) < 0.1
    rows = [[f"day_1_unit_{i}" for i in range(size)], *spikes.astype(int)]
    bench = workbench.for_spikes("\n".join(",".join(map(str, row)) for row in rows))
    set_controls(bench, estimator=estimator)
    assert list(nx.parse_graphml(bench.export("graphml"))) == rows[0]


@pytest.mark.parametrize(
    ("names", "drawn"),
    [("day_1_u10 day_1_u11", "u10 u11"), ("a_x b_x", "a_x b_x"), ("u_ u_1", "u_ u_1")],
)
def test_drawings_drop_the_words_that_all_names_begin_with(names, drawn):
    assert _shorten_names(tuple(names.split())) == tuple(drawn.split())


def test_the_synapse_test_is_the_default_wherever_it_applies():
    bench = workbench.for_spikes(PRECISE_TABLE)
    assert "infer_connectivity" in bench.code
    assert list(nx.parse_graphml(bench.export("graphml")).edges) == [("a", "b")]
    assert [row[:2] for row in read_csv_rows(bench)[1:]] == [["a", "b"]]
    coarse = workbench.for_spikes(TABLE)
    assert "estimate_graph" in coarse.code and "resolution of 1 ms" in coarse._summary.payload


def test_context_starts_at_the_calibrated_threshold():
    noise = "".join(map(chr, np.random.default_rng(0).integers(0x4E00, 0x4E40, 10_000)))
    bench = set_controls(workbench.for_sequences(noise), estimator="algorithm Context")
    assert "threshold=None" in bench.code and bench.fit.size == 1


def test_control_characters_leave_the_graphml_valid():
    bench = workbench.for_spikes("a\x1b,b\n" + "0,1\n1,0\n" * 20)
    assert set(nx.parse_graphml(bench.export("graphml"))) == {"a␛", "b"}


def test_bin_width_matches_the_clock_and_persists_across_estimators():
    bench = workbench.for_spikes(TABLE)
    assert bench.controls["width"].value == 0.01
    set_controls(bench, width=0.02, estimator="LASSO")
    assert "width=0.02" in bench.code


@pytest.mark.parametrize(
    ("make", "text", "names"),
    [
        (workbench.for_sequences, "# STOCKHOLM 1.0\na ACGT\n//", ["a"]),
        (workbench.for_sequences, "0 1 1 0 1", ["1"]),
        (workbench.for_sequences, "ACGTACGTAC" * 5_000, ["1"]),
        (workbench.for_sequences, "sun\nrain\n" * 9, ["1"]),
        (workbench.for_sequences, "sky\n" + "sun\nrain\n" * 9, ["sky"]),
        (workbench.for_sequences, "id,t1,t2,t3\np,a,,b\nq,b,a,a", ["p", "q"]),
        (workbench.for_spikes, "0.5\n1.5\n2.5", ["the text"]),
        (workbench.for_spikes, "0,0.5\n1,1.5\n0,2.5\n1,3.5", ["0", "1"]),
        (workbench.for_spikes, "unit,t\n0,0\n1,1\n0,1\n1,2", ["0", "1"]),
        (workbench.for_spikes, "01\n10\n11\n00", ["0", "1"]),
        (workbench.for_spikes, "trial,a\n" + "1,0\n1,2\n" * 20 + "2,1\n2,0\n" * 20, ["a"]),
    ],
    ids=range(11),
)
def test_formats_are_detected(make, text, names):
    bench = make(text)
    assert bench.fit is not None, bench.message
    assert list(getattr(bench.data, "names", bench.data)) == names


def test_error_clears_the_previous_result():
    bench = workbench.for_spikes(TABLE)
    set_controls(bench, width=0)
    assert bench.fit is None and not bench.code and "width" in bench.message
    with pytest.raises(ValueError, match="no result"):
        bench.export("csv")
    assert set_controls(bench, width=0.01).fit is not None
    set_controls(bench, encoding="utf-16")
    bench.load({"plain.csv": TABLE.encode()})  # The previous options are cleared.
    assert bench.fit is not None and "encoding" not in bench.code
    set_controls(bench, neuron="no such column")
    assert bench.data is bench.fit is None and "no such column" in bench.message
    assert "Nothing to read" in set_controls(workbench.for_spikes(TABLE), paste="").message


def test_answers_enter_the_script_and_are_cleared_with_the_file():
    content = "\n".join(["side,unit,t", *(f"{'lr'[i % 2]},1,{i}.5" for i in range(60))]).encode()
    bench = load_workbench(workbench.for_spikes, {"a.csv": content})
    select_answer(bench, "it tells neurons apart")
    assert bench.data.names == ("l/1", "r/1") and "roles={'side': 'neuron'}" in bench.code
    assert not bench.controls["answer"].options
    bench.load({"b.csv": content})
    select_answer(bench, "ignore it")
    assert bench.data.names == ("1",)


@pytest.mark.parametrize(
    ("make", "text"), [(workbench.for_sequences, "a"), (workbench.for_sequences, "aaaa")]
)
def test_tiny_samples_give_the_root(make, text):
    assert make(text).fit.size == 1


def test_the_site_shows_a_working_explorer(monkeypatch):
    monkeypatch.setenv("COMPANION_STATIC", "1")
    monkeypatch.setattr(ipywidgets.Widget, "__init__", None)  # the site must hold no widget
    bench = workbench.for_spikes(RASTER)
    page = bench._repr_mimebundle_()["text/html"]
    scripts = [part.partition("</script>")[0] for part in page.split('application/json">')[1:]]
    summary, explorer = map(json.loads, scripts)
    assert page.count("</script>") == 2 and "</script>" in json.dumps(summary)
    assert len(explorer["frames"]) > 20 and explorer["frames"][0] != explorer["frames"][-1]
    assert bench.fit.epsilon == neurons.estimate_graph(bench.data).epsilon
