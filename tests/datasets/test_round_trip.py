"""Random data in every layout, separator and encoding are read back, perhaps after questions."""

import csv
import io
import itertools

import numpy as np
import openpyxl
import pytest

from companion import datasets
from companion.datasets.readers import grids
from datasets.reading import find_readings, list_pieces, list_trials

DIALECTS = [
    *itertools.product(",;\t ", ["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    (None, "xlsx"),
]
ALPHABETS = ["ab", "012", ["sol", "névoa", "chuva"], ["at work", "at home", "idle"], ["-1", "10"]]


def write_rows(rows, separator, encoding):
    """A file with `rows`. Semicolons come with decimal commas."""
    if encoding == "xlsx":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(file := io.BytesIO())
        return file.getvalue()
    if separator == ";":
        rows = [[str(x).replace(".", ",") if isinstance(x, float) else x for x in r] for r in rows]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


def make_sequence_layouts(sequences, rng):
    """The rows of each layout."""
    length = max(map(len, sequences.values()))
    long = [[name, t, x] for name, row in sequences.items() for t, x in enumerate(row)]
    shuffled = [long[index] for index in rng.permutation(len(long))]
    named = [[name, *row] for name, row in sequences.items()]
    return {
        "long": [["id", "time", "state"], *shuffled],
        "long with other headings": [["bird", "nth", "syllable"], *shuffled],
        "long with an index": [["", "id", "t", "state"], *([i, *r] for i, r in enumerate(long))],
        "wide": [["id", *(f"week {t}" for t in range(length))], *named],
        "wide with numbered columns": [["", *range(length)], *named],
        "wide without a header": named,
        "lines": list(sequences.values()),
        "columns": [list(sequences), *itertools.zip_longest(*sequences.values(), fillvalue="")],
        "arrows": [["user", "route"], *([k, " > ".join(x)] for k, x in sequences.items())],
    }


@pytest.mark.parametrize(("separator", "encoding"), DIALECTS)
@pytest.mark.parametrize("seed", range(3))
def test_sequences(seed, separator, encoding):
    rng = np.random.default_rng([seed, DIALECTS.index((separator, encoding))])
    alphabet = list(ALPHABETS[rng.integers(len(ALPHABETS))])
    lengths = rng.integers(8, 30, rng.integers(3, 7))
    lengths = lengths if rng.random() < 0.5 and separator != " " else [lengths[0]] * len(lengths)
    sequences = {f"p{i}": rng.choice(alphabet, n).tolist() for i, n in enumerate(lengths)}
    expected = sorted(list_pieces(sequences).values())
    for layout, rows in make_sequence_layouts(sequences, rng).items():
        readings = find_readings(datasets.read_sequences, write_rows(rows, separator, encoding))
        assert expected in [sorted(list_pieces(x).values()) for x in readings], (layout, rows[:3])


def make_spike_layouts(trials, rng):
    """The rows of each layout, and the number of trials that it holds."""
    trains = trials[0]
    pairs = sorted(([name, t] for name, times in trains.items() for t in times), key=lambda r: r[1])
    triples = [[k, n, t] for k, trial in enumerate(trials) for n in trial for t in trial[n]]
    shuffled = [triples[index] for index in rng.permutation(len(triples))]
    columns = itertools.zip_longest(*trains.values(), fillvalue="NaN")
    return {
        "table": ([["unit", "time"], *pairs], 1),
        "table without a header": (pairs, 1),
        "table with other headings": ([["quando", "quem"], *(row[::-1] for row in pairs)], 1),
        "table with amplitudes": ([["cell", "t", "a"], *([*r, rng.random()] for r in pairs)], 1),
        "trials": ([["sweep", "neuron", "time"], *shuffled], len(trials)),
        "trials with another heading": ([["série", "neuron", "time"], *triples], len(trials)),
        "columns": ([list(trains), *columns], 1),
        "lines": (list(trains.values()), 1),
        "named lines": ([[f"u{name}", *times] for name, times in trains.items()], 1),
    }


@pytest.mark.parametrize(("separator", "encoding"), DIALECTS)
@pytest.mark.parametrize("seed", range(3))
def test_spikes(seed, separator, encoding):
    rng = np.random.default_rng([seed, DIALECTS.index((separator, encoding))])
    names = [f"{rng.choice(['', 'n'])}"] * rng.integers(2, 5)
    decimals = rng.choice([0, 2, 4])
    make_train = lambda: np.unique(rng.uniform(2, 900, rng.integers(5, 25)).round(decimals))
    trials = [{f"{x}{i}": make_train().tolist() for i, x in enumerate(names)} for _ in range(2)]
    for layout, (rows, trial_count) in make_spike_layouts(trials, rng).items():
        expected = [list(trial.values()) for trial in trials[:trial_count]]
        readings = find_readings(datasets.read_spikes, write_rows(rows, separator, encoding))
        found = [[list(trial.values()) for trial in list_trials(x)] for x in readings]
        assert expected in found, (layout, rows[:3])
    counts = rng.poisson(0.5, (40, len(names)))
    header = [f"u{index}" for index in range(len(names))]
    timed = [["time", *header], *([i / 4, *row] for i, row in enumerate(counts.tolist()))]
    for rows in counts.tolist(), [header, *counts.tolist()], timed:
        readings = find_readings(datasets.read_spikes, write_rows(rows, separator, encoding))
        assert counts.T.tolist() in [list(list_trials(x)[0].values()) for x in readings], rows[:3]


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", ", "])
def test_large_tables_are_split_as_small_ones_are(separator, monkeypatch):
    labels = np.random.default_rng(0).choice(["007", "7.0", '"a, b"', "é", "#1"], 8_000)
    rows = [f"{label}{separator}{index / 8}" for index, label in enumerate(labels)]
    content = "\n".join([f"unit{separator}time", *rows]).encode()
    times = datasets.read_spikes(content)
    monkeypatch.setattr(grids, "_split_rectangular", lambda *_: None)
    assert times == datasets.read_spikes(content)
    assert set(times) == {"007", "7", "a, b", "é", "#1"}
