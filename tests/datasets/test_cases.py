"""One file for each kind of input that is easy to misread."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from companion import chains, neurons, spacetime
from companion.datasets import (
    AmbiguousInputError,
    read_column,
    read_raster,
    read_sequences,
    read_spike_files,
    read_spike_table,
    read_spikes,
    read_text,
)
from datasets.reading import find_readings, list_pieces, list_trials

CASES = Path(__file__).parent / "cases"
SEQUENCES = {
    "wide_states.csv": {
        "p1": ["school school work work"],
        "p2": ["work idle work work"],
        "p3": ["school idle idle work"],
    },
    "wide_with_gaps.csv": {
        "p1": ["in education in education", "work work"],
        "p2": ["work idle work work"],
        "p3": ["in education idle idle work work"],
    },
    "arrow_paths.csv": {
        "v1": ["mail search shop"],
        "v2": ["search shop"],
        "v3": ["search mail mail shop"],
        "v4": ["advert shop"],
    },
    "labels_with_spaces.csv": {
        "1": [
            "sun light rain heavy rain sun sun light rain heavy rain light rain sun heavy rain "
            "sun sun"
        ]
    },
    "pandas_nan_column.csv": {"x": ["0 1", "1 0 0 1"]},
    "savetxt_symbols.txt": {"1": [" ".join("011021001220")]},
    "genome_with_gap.fasta": {"contig": [" ".join("ACGTACGT"), " ".join("GGCATTCA")]},
    "repeated_title.a3m": {
        "query": [" ".join("MKVLAGHEW")],
        "hit kinase fragment": ["M K V L"],
        "hit kinase fragment (2)": ["A G H D W"],
    },
    "inner_stop.fasta": {
        "whole": [" ".join("MKVLAGHEWTRD")],
        "broken": ["M K V L A", " ".join("GHEWTRD")],
        "other": [" ".join("MKVLSGHEWTKD")],
    },
    "pir.fa": {"EXAMPLE": [" ".join("MKVLAGHEWT")]},
}
SPIKES = {
    "two_probes.csv": [{"left/0": [0.11, 0.41], "left/1": [0.23], "right/0": [0.16, 0.32]}],
    "trial_num.csv": [{"a": [0.1, 0.9], "b": [0.5]}, {"a": [0.2, 0.8], "b": [0.3]}],
    "raster_two_trials.csv": [{"a": [1, 0, 0], "b": [0, 0, 1]}, {"a": [1, 0, 0], "b": [1, 0, 1]}],
    "binned_counts.csv": [{"left": [0, 0, 1, 0], "right": [2, 0, 0, 0]}],
    "one_train_a_line.txt": [{"0": [0.5, 1.5, 2.5], "1": [], "2": [0.7, 1.1]}],
    "wide_spike_times.csv": [{"n1": [0.1, 0.5, 0.9], "n2": [0.2, 0.7]}],
    "r_times.csv": [{"r_times": [0.49, 1.79]}],
    "excel_unicode.txt": [{"a": [0.5], "b": [1.5]}],
}


@pytest.mark.parametrize("read", [read_sequences, read_text])
@pytest.mark.parametrize("file_name", SEQUENCES)
def test_sequence_files(file_name, read):
    assert list_pieces(read(CASES / "sequences" / file_name)) == SEQUENCES[file_name]


@pytest.mark.parametrize(
    "file_name",
    ["wide_states.csv", "wide_with_gaps.csv", "arrow_paths.csv", "pandas_nan_column.csv"],
)
def test_read_column_agrees_on_tables(file_name):
    assert list_pieces(read_column(CASES / "sequences" / file_name)) == SEQUENCES[file_name]


def test_alphabets_keep_spaces_and_omit_gaps():
    fit = lambda name: chains.fit_bic(read_sequences(CASES / "sequences" / name), 1)
    assert fit("labels_with_spaces.csv").alphabet == ("heavy rain", "light rain", "sun")
    assert fit("wide_with_gaps.csv").alphabet == ("idle", "in education", "work")
    assert fit("genome_with_gap.fasta").alphabet == tuple("ACGT")


def test_na_raises_a_question():
    path = CASES / "sequences" / "padded_with_na.txt"
    with pytest.raises(AmbiguousInputError, match=r"missing=\['NA'\]") as error:
        read_sequences(path)
    assert pickle.loads(pickle.dumps(error.value)).choices == error.value.choices
    lengths = [list(map(len, x.values())) for x in find_readings(read_sequences, path)]
    assert lengths == [[4, 6, 5], [6, 6, 6]]


@pytest.mark.parametrize("file_name", SPIKES)
def test_spike_files(file_name):
    assert list_trials(read_spikes(CASES / "spikes" / file_name)) == SPIKES[file_name]


@pytest.mark.parametrize("read", [read_spike_table, read_spike_files, read_raster])
@pytest.mark.parametrize("file_name", SPIKES)
def test_specific_readers_agree_or_raise_value_error(file_name, read):
    try:
        recording = read(CASES / "spikes" / file_name)
    except ValueError as error:
        assert file_name in str(error) or "read_spikes" in str(error)
    else:
        assert list_trials(recording) == SPIKES[file_name]


def test_numbered_header_raises_a_question():
    readings = find_readings(read_spikes, CASES / "spikes" / "pandas_times.csv")
    assert [len(times["pandas_times"]) for times in readings] == [3, 4]


def test_trial_files_are_matched_by_name():
    trials = read_spikes([CASES / "spikes" / f"trial{number}.csv" for number in (1, 2)])
    expected = [{"a": [0.5], "b": [1.5], "c": []}, {"a": [], "b": [1.5], "c": [0.5]}]
    assert list_trials(trials) == expected and trials.names == ("a", "b", "c")
    rasters = np.array(neurons.bin_spikes(trials, 1), int)
    assert rasters.tolist() == [[[1, 0, 0], [0, 1, 0]], [[0, 0, 1], [0, 1, 0]]]


def test_estimators_accept_binned_trials():
    trials = read_spikes(b"trial,a,b\n" + b"1,0,2\n1,1,0\n" * 30 + b"2,1,1\n2,0,0\n" * 20)
    assert neurons.estimate_graph(trials).labels == ("a", "b")
    assert spacetime.fit_lasso(trials).labels == ("a", "b")


def test_results_show_roles_and_are_immutable():
    times = pickle.loads(pickle.dumps(read_spikes(b"unit,time_ms,amp\na,500,1.5\na,1500,2.5")))
    assert "Ignored: 'amp'" in repr(times) and times.table()["rate (Hz)"] == (2,)
    assert times["a"].tolist() == [0.5, 1.5] and not times["a"].flags.writeable
    sequences = pickle.loads(pickle.dumps(read_sequences(b"id,age,t1,t2\np,31,up,down")))
    assert "Ignored: 'age'" in repr(sequences) and dict(sequences) == {"p": ("up", "down")}
    with pytest.raises(TypeError, match="immutable"):
        sequences.by_name["q"] = "ab"
