"""Columns that change the meaning of a table get a role or raise a question."""

import string

import pytest

from companion import datasets
from companion.sequences import as_sample
from datasets.reading import find_readings, list_pieces, list_trials


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("subject,trial,choice|1,2,R|1,1,L|2,1,R|2,2,R", [{"1": ["L R"], "2": ["R R"]}]),
        (
            "id,bout,state|a,1,x|a,1,y|a,2,y|b,1,x",
            [{"a/1": ["x y"], "a/2": ["y"], "b/1": ["x"]}, {"a": ["x y y"], "b": ["x"]}],
        ),
        (
            "bird,t,state|a,1,x|a,2,x|b,1,y|b,2,x",
            [{"a": ["x x"], "b": ["y x"]}, {"state": ["x x y x"]}],
        ),
        (
            "id,onset,state|a,2.5,y|a,0.1,x|b,0.3,y",
            [{"a": ["x y"], "b": ["y"]}, {"a": ["y x"], "b": ["y"]}],
        ),
        (
            "id,state|ann,x|Ann,y|ann,x",
            [{"ann": ["X Y X"]}, {"ann": ["x y x"]}, {"ann": ["x x"], "Ann": ["y"]}],
        ),
        ("year,month,state|2020,11,a|2020,12,b|2021,1,a|2021,3,b", [{"state": ["a b a", "b"]}]),
        ("id,t1,t10,t2|p,a,c,b", [{"p": ["a b c"]}]),
        ("id,feb,jan,mar|p,b,a,c", [{"p": ["a b c"]}]),
        ("id,w52,w1,w2|p,a,b,c", [{"p": ["a b c"]}]),
        ("S-S-M|S-M-M-D|M-D", [{"1": ["S S M"], "2": ["S M M D"], "3": ["M D"]}]),
        ("mail > shop|shop > mail > shop", [{"1": ["mail shop"], "2": ["shop mail shop"]}]),
        (
            "id,state|1,part-time|2,idle|3,part-time|4,idle",
            [{"state": ["part-time idle part-time idle"]}],
        ),
    ],
)
def test_sequence_readings(text, readings):
    content = text.replace("|", "\n").encode()
    found = list(map(list_pieces, find_readings(datasets.read_sequences, content)))
    assert all(reading in found for reading in readings) and (len(readings) > 1) == (len(found) > 1)


def test_one_column_of_labels_with_spaces():
    labels = ("light rain", "heavy rain") * 6
    assert datasets.read_sequences("\n".join(["sky", *labels]).encode())["sky"] == labels


def test_neurons_named_by_letters_include_t():
    content = "\n".join([",".join(string.ascii_lowercase), *["0,1," * 13, "1,0," * 13] * 20])
    assert datasets.read_spikes(content.encode()).names == tuple(string.ascii_lowercase)


def test_binned_rates_are_not_read_as_spike_times():
    with pytest.raises(ValueError, match="line 2: expected a spike count in 'a'"):
        datasets.read_spikes(b"time,a,b\n0,0.5,2.5\n1,1.5,0.25\n2,0.75,3.5")


def test_pivoted_frame_is_in_time_order():
    frame = pytest.importorskip("pandas").DataFrame({"t1": ["a"], "t10": ["c"], "t2": ["b"]})
    assert str(as_sample(frame)[0]) == "abc"


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("channel,time|1,0.1|2,0.2|1,0.3", [[{"1": [0.1, 0.3], "2": [0.2]}]]),
        ("unit,time,area|1,0.1,V1|2,0.2,V2|1,0.3,V1", [[{"1": [0.1, 0.3], "2": [0.2]}]]),
        ("contrast,unit,t|0.5,a,1|0.5,a,9|1.5,a,2|1.5,a,8", [[{"a": [1, 9]}, {"a": [2, 8]}]]),
        ("neuron,bin,count|a,0,1|a,1,0|b,0,0|b,1,2", [[{"a": [0], "b": [1, 1]}]]),
        ("unit,times|a,0.1 0.5|b,0.2", [[{"a": [0.1, 0.5], "b": [0.2]}]]),
        ("unit,time|a,1|a,5|a,9|b,2|b,8", [[{"a": [1, 5, 9], "b": [2, 8]}]]),
        (
            "unit,time|a,1|b,5|a,9|a,2|b,3",
            [[{"a": [1, 9], "b": [5]}, {"a": [2], "b": [3]}], [{"a": [1, 2, 9], "b": [3, 5]}]],
        ),
        (
            "side,unit,time|1,1,1|1,1,9|2,1,3|2,1,4",
            [
                [{"1/1": [1, 9], "2/1": [3, 4]}],
                [{"1": [1, 9]}, {"1": [3, 4]}],
                [{"1": [1, 3, 4, 9]}],
            ],
        ),
    ],
)
def test_spike_readings(text, readings):
    content = text.replace("|", "\n").encode()
    found = list(map(list_trials, find_readings(datasets.read_spikes, content)))
    assert all(reading in found for reading in readings) and (len(readings) > 1) == (len(found) > 1)
