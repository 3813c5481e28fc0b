"""Exports whose headings, dates, padding or markers are not the library's own."""

import datetime

import numpy as np
import pytest

from companion import datasets
from datasets.reading import find_readings, list_pieces, list_trials

DAYS = [datetime.date(2020, 1, 20) + datetime.timedelta(days) for days in range(24)]
WEATHER = ["sol", "chuva", "sol", "não medido", "chuva", "chuva"] * 4
ONE_PIECE = [[" ".join(WEATHER)]]


def encode_lines(*lines, encoding="utf-8"):
    return "\n".join(lines).encode(encoding)


def read_pieces(content, **options):
    return list(list_pieces(datasets.read_sequences(content, **options)).values())


def list_readings(read, convert, text):
    return list(map(convert, find_readings(read, encode_lines(*text.split("|")))))


@pytest.mark.parametrize("heading", ["Date", "Datum", "Data", ""])
@pytest.mark.parametrize(
    "date_format", ["%d.%m.%Y", "%d-%b-%y", "%Y-%m-%d", "%m/%d/%Y %I:%M %p", "%b %d, %Y"]
)
def test_dates_give_the_order_under_any_heading(heading, date_format):
    rows = [f"{day:{date_format}};{sky}" for day, sky in zip(DAYS, WEATHER)]
    assert read_pieces(encode_lines(f"{heading};Wetter", *rows[::-1])) == ONE_PIECE


def test_constants_counters_and_measurements_are_not_symbols():
    rows = [f"{i};{DAYS[i]:%d/%m/%Y};São Paulo;{sky};{i % 13},5" for i, sky in enumerate(WEATHER)]
    content = encode_lines("N;Data;Estação;Tempo;Chuva (mm)", *rows, encoding="cp1252")
    assert read_pieces(content) == ONE_PIECE
    rows = [f"{i / 2:.18e} {i % 3:.18e}" for i in range(24)]
    assert read_pieces(encode_lines(*rows)) == [[" ".join("012" * 8)]]


def test_weekends_are_not_gaps_in_a_series_of_weekdays():
    rows = [f"{day},{'ab'[i % 2]}" for i, day in enumerate(DAYS[:12]) if day.weekday() < 5]
    assert read_pieces(encode_lines("date,move", *rows)) == [["a b a b a b a b a b"]]
    del rows[7]
    assert read_pieces(encode_lines("date,move", *rows)) == [["a b a b a b a", "a b"]]


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("period,state|2021Q1,c|2020Q4,b|2020Q3,a", [{"state": ["a b c"]}]),
        ("time,state|10:00,c|9:50,b|9:40,a", [{"state": ["a b c"]}]),
        ("time,state|23:57,a|23:58,b|23:59,c|00:00,d|00:01,e", [{"state": ["a b c d e"]}]),
        (
            "date,time,state|2020-01-02,08:00,c|2020-01-01,09:00,b|2020-01-01,08:00,a",
            [{"state": ["a b c"]}],
        ),
        (
            "subject,trial,stimulus,response|p,1,a,b|p,2,b,b|q,1,a,a|q,2,a,b",
            [{"p": ["a b"], "q": ["a a"]}, {"p": ["b b"], "q": ["a b"]}],
        ),
        ("[0, 1, 1, 0]", [{"1": ["0 1 1 0"]}]),
        ("['up' 'down'| 'up' 'up']", [{"1": ["up down up up"]}]),
        (' [1] "a" "b" "a"| [4] "b" "b"', [{"1": ["a b a b b"]}]),
        (',SPS|1,"(A,2)-(B,1)"|2,"(B,3)"', [{"1": ["A A B"], "2": ["B B B"]}]),
        ("id,x|u,\"['a,b', 'c d']\"|v,\"['a,b']\"", [{"u": ["a,b c d"], "v": ["a,b"]}]),
        ("id,t1,t2,t3,t4|p,A,*,B,%", [{"p": ["A", "B"]}, {"p": ["A * B %"]}]),
        ("id,t1,t2,t3|p,A,.,B", [{"p": ["A", "B"]}, {"p": ["A . B"]}]),
        ("id,job1,job2,home1,home2|p,E,U,S,M", [{"p": ["E U"]}, {"p": ["S M"]}]),
        ("id,born,t1,t2|p,1990-01-02,a,b|q,1991-03-04,b,b", [{"p": ["a b"], "q": ["b b"]}]),
        ("id,born,visit,state|p,1990-01-02,2,b|p,1990-01-02,1,a", [{"p": ["a b"]}]),
        (
            "path,conversions,revenue|mail > shop,1,0.25|ad > mail,2,3.5|shop,1,2.5",
            [{"1": ["mail shop"], "2": ["ad mail"], "3": ["shop"]}],
        ),
        (
            "entry,date,path|x,2020-01-01,mail > shop|y,2020-01-05,shop > ad",
            [{"x": ["mail shop"], "y": ["shop ad"]}],
        ),
        (
            "bird,bout,state|a,1,x|a,1,y|a,2,y|b,1,x|b,2,y",
            [{"a/1": ["x y"], "a/2": ["y"], "b/1": ["x"], "b/2": ["y"]}, {"state": ["x y y x y"]}],
        ),
    ],
)
def test_sequence_readings(text, readings):
    found = list_readings(datasets.read_sequences, list_pieces, text)
    assert all(reading in found for reading in readings) and (len(readings) > 1) == (len(found) > 1)


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("3 7 3 7|0.1 0.2 0.3 0.4", {"3": [0.1, 0.3], "7": [0.2, 0.4]}),
        ("0.1,0.2,0|0.5,0,0|0.7,0,0", {"0": [0.1, 0.5, 0.7], "1": [0.2], "2": []}),
        ("0.1,0.5,0.7|0.2,0,0", {"0": [0.1, 0.5, 0.7], "1": [0.2]}),
        ('id,spike_times|1,"[0.1, 0.2]"|2,[]|3,[0.3]', {"1": [0.1, 0.2], "2": [], "3": [0.3]}),
        ("1 5.1 5.5 5.7|2 5.2 6.5", {"1": [5.1, 5.5, 5.7], "2": [5.2, 6.5]}),
        ("1 5.1 5.5 5.7|2 5.2 6.5", {"0": [1, 5.1, 5.5, 5.7], "1": [2, 5.2, 6.5]}),
        ('id,spike_times|3,"[0.1 0.2| 0.3| 0.4]"|7,[0.5]', {"3": [0.1, 0.2, 0.3, 0.4], "7": [0.5]}),
    ],
)
def test_spike_readings(text, reading):
    assert [reading] in list_readings(datasets.read_spikes, list_trials, text)


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (datasets.read_sequences, '{"a": ["A", "B"], "b": ["B"]}', "JSON"),
        (datasets.read_spikes, "unit,rate,snr|1,2.5,3.2|2,3.1,4.4", "no heading"),
        (datasets.read_sequences, ",job,job|t,0,1|id,,|p,a,b|q,b,b", "second row of headings"),
        (datasets.read_sequences, "[[0, 1], [1, 1]]", "JSON"),
        (datasets.read_spikes, '[{"unit": 1, "time": 0.5}]', "JSON"),
        (datasets.read_sequences, "id,t,state|1,1,A|1,2,B|id,t,state|2,1,B", "repeats the header"),
        (datasets.read_spikes, "neuron,isi|1,0.5|1,0.2|1,0.7|1,0.1|1,0.3", "do not increase"),
    ],
)
def test_other_content_raises_value_error(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(encode_lines(*text.split("|")))


@pytest.mark.parametrize("name", ["Núcleo", "Estação", "São Paulo", "Año", "Größe", "été"])
def test_accents_above_a_table_of_numbers(name):
    rows = [f"{i},{i * 37 % 100};{i},{i * 91 % 100}" for i in range(1, 200)]
    content = encode_lines(f"{name};b", *rows, encoding="cp1252")
    assert datasets.read_spikes(content, layout="columns").names == (name, "b")


def test_bars_separate_columns_below_a_header():
    assert read_pieces(b"id|t|job\np|2|b\np|1|a\nq|1|b") == [["a b"], ["b"]]
    assert datasets.read_spikes(b"unit|time\n1|0.5\n2|0.75")["2"].tolist() == [0.75]


def test_frames_with_array_cells_and_index_levels():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"id": [3, 7], "spike_times": [np.array([0.1, 0.5]), np.array([0.2])]})
    assert list_trials(datasets.read_spikes(frame)) == [{"3": [0.1, 0.5], "7": [0.2]}]
    frame = pandas.DataFrame({"id": [*"ppqq"], "t": [2, 1, 1, 2], "state": [*"abba"]})
    assert read_pieces(frame.set_index(["id", "t"])) == [["b a"], ["b a"]]


def test_nest_files_of_threads_keep_the_neuron_numbers():
    bodies = "1\t500\n3\t750", "2\t250", ""
    files = {f"recorder-{i}": encode_lines("sender\ttime_ms", x) for i, x in enumerate(bodies)}
    recording = datasets.read_spikes(files, files="neurons")
    assert list_trials(recording) == [{"1": [0.5], "2": [0.25], "3": [0.75]}]


def test_phy_noise_clusters_are_left_out(tmp_path):
    np.save(tmp_path / "spike_times.npy", [10, 20, 30])
    np.save(tmp_path / "spike_clusters.npy", [1, 2, 3])
    (tmp_path / "cluster_group.tsv").write_text("cluster_id\tgroup\n1\tgood\n2\tnoise\n3\tmua\n")
    recording = datasets.read_spikes(tmp_path)
    assert list_trials(recording) == [{"1": [10], "3": [30]}] and "noise: 2" in repr(recording)
