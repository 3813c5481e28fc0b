import gzip
import io
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion import datasets, neurons
from companion.datasets import read_raster, read_spike_table

BITS = [[0, 1, 0], [1, 0, 0], [0, 0, 1], [1, 1, 0]]


def to_lists(times):
    return {name: values.tolist() for name, values in times.items()}


def read_one(source, **options):
    return datasets.read_spike_files({"a": source}, **options)


def format_with_savetxt(array, **options):
    np.savetxt(file := io.StringIO(), array, **options)
    return file.getvalue()


@given(
    st.lists(st.tuples(st.integers(0, 12), st.floats(-1e9, 1e9)), min_size=1),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", "."), (" ", ",")]),
)
def test_table_round_trip(spikes, marks):
    rows = [f"{time!r}".replace(".", marks[1]) + f"{marks[0]}u{unit}" for unit, time in spikes]
    text = "\n".join([f"time{marks[0]}neuron", *rows])
    expected = [
        (f"u{neuron}", sorted(time for unit, time in spikes if unit == neuron))
        for neuron in sorted({unit for unit, _ in spikes})
    ]
    times = read_spike_table(text.encode(), decimal=marks[1], restarts="unsorted")
    assert list(to_lists(times).items()) == expected


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1,0.5\n2,1234.5", {}),
        ("0,5;1\n1234,5;2", {}),
        ('Cluster ID,Spike_Times\n1,0.5\n2,"1,234.5"', {}),
        ("unit;t\n1;0,5\n2;1.234,5", {}),
        ("unit;t\n1;0,5\n2;1\xa0234,5", {}),
        ("Saved,today\nRate,30000\nunit,t,note\n1.0,0.5,\n2,1234.5,ok", {}),
        ("wer,wann\n1,0.5\n2,1234.5", {"neuron": "WER", "time": 1}),
        ("trial,unit,t\n1,1,0.5\n2,2,1234.5", {}),
        ("trial,unit,t\n1,1,0.5\n2,1,0.7\n1,2,1234.5", {"trial": 1}),
        (format_with_savetxt([[1, 0.5], [2, 1234.5]]), {}),
        (format_with_savetxt([[0.5, 1], [1234.5, 2]], header="time neuron"), {}),
    ],
)
def test_tables(text, options):
    assert to_lists(read_spike_table(text.encode(), **options)) == {"1": [0.5], "2": [1234.5]}


def test_the_decimal_mark_can_be_given():
    text = b"unit;t\na;1,250\na;2,500"
    assert to_lists(read_spike_table(text, decimal=",")) == {"a": [1.25, 2.5]}
    assert to_lists(read_spike_table(text, decimal=".")) == {"a": [1250, 2500]}
    with pytest.raises(ValueError, match="line 2.*'0.5'"):
        read_spike_table(b"unit;t\na;0.5", decimal=",")


@pytest.mark.parametrize(
    ("heading", "unit", "rate"),
    [("Time (s)", "s", 1), ("time_ms", "ms", 1e3), ("t [µs]", "us", 1e6), ("times", None, 1)],
)
def test_units_and_rates(heading, unit, rate):
    times = read_spike_table(f"neuron,{heading}\na,1\na,3".encode())
    assert times.unit == unit and list(times.table().columns.values())[-1] == (rate,)
    assert read_one(f"{heading}\n1\n3".encode()) == times == pickle.loads(pickle.dumps(times))


def test_units_must_agree():
    with pytest.raises(ValueError, match="different time units"):
        datasets.read_spike_files({"a": b"time (s)\n1", "b": b"time (ms)\n1"})
    with pytest.raises(ValueError, match="different time units"):
        read_one(b"time (s)\n1", unit="ms")


@pytest.mark.parametrize(
    "text",
    [
        "0.5 1.5\n2.5 30",
        "0.5,1.5,2.5,30",
        "0,5; 1,5; 2,5; 30",
        "Unit 3\nRate: 1.5 Hz\ntime\n0,5\n1,5\n2,5\n30",
        "# unit 3, sorted at 2.5 sd\n0.5\n1.5\n2.5\n3e1",
        "Unit 3, tetrode 2, day 1\n0.5\n1.5\n2.5\n3e1",
        "amplitude,time\n9,0.5\n8,1.5\n9,2.5\n7,30",
    ],
)
def test_one_neurons_file(text):
    assert to_lists(read_one(text.encode())) == {"a": [0.5, 1.5, 2.5, 30]}


def test_directory_of_neurons(tmp_path):
    files = {"u10.txt": b"3", "u2.txt.gz": gzip.compress(b"1\n2"), "u3.csv": b"", ".hidden": b"\0"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    times = datasets.read_spike_files(tmp_path)
    assert list(to_lists(times).items()) == [("u2", [1, 2]), ("u3", []), ("u10", [3])]
    assert neurons.bin_spikes(times, 1).sum(axis=0).tolist() == [2, 0, 1]
    with pytest.raises(ValueError, match="names repeat"):
        datasets.read_spike_files([tmp_path / "u10.txt"] * 2)


@pytest.mark.parametrize(
    ("text", "options", "names"),
    [
        ("010\n100\n001\n110", {}, "012"),
        (format_with_savetxt(BITS), {}, "012"),
        (format_with_savetxt(BITS, delimiter=",", header="a,b,c"), {}, "abc"),
        (",0,1,2\n0,0,1,0\n1,1,0,0\n2,0,0,1\n3,1,1,0", {}, "012"),
        ("1,2,3\n0,1,0\n1,0,0\n0,0,1\n1,1,0", {}, "123"),
        ("a;b;c\nFALSE;TRUE;0,0\ntrue;0;0\n0;0;1,0\n1;1;0", {}, "abc"),
        ("a,0,1,0,1\nb,1,0,0,1\nc,0,0,1,0", {"rows": "neurons"}, "abc"),
        ("bin,1,2,3,4\na,0,1,0,1\nb,1,0,0,1\nc,0,0,1,0", {"rows": "neurons"}, "abc"),
    ],
)
def test_rasters(text, options, names):
    raster = read_raster(text.encode(), **options)
    assert raster.names == tuple(names) and np.array_equal(raster, BITS)
    assert np.array_equal(neurons.as_trials(raster.spikes)[0], BITS)


@pytest.mark.parametrize("separator", [",", "\t", " ", ", ", ""])
@pytest.mark.parametrize("size", [1, 3])
def test_long_rasters(separator, size):
    spikes = np.random.default_rng(0).random((12_000, size)) < 0.3
    text = format_with_savetxt(spikes, fmt="%d", delimiter=separator)
    assert np.array_equal(read_raster(text.encode()), spikes)
    if separator:
        with pytest.raises(ValueError, match="line 12000.*'x'"):
            read_raster(f"{text[:-2]}x\n".encode())


def test_a_wide_raster():
    spikes = np.random.default_rng(0).random((70_000, 2)) < 0.3
    text = format_with_savetxt(spikes.T, fmt="%d", delimiter=",")
    assert np.array_equal(read_raster(text.encode(), rows="neurons"), spikes)


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_spike_table, "unit;t\na;1,250\na;2,500", "line 2.*decimals or thousands"),
        (read_spike_table, "unit;t\na;999\na;2.500", "line 3.*decimals or thousands"),
        (read_spike_table, "unit\tt\na\t1.5\na\t2,5", "decimals or thousands"),
        (read_spike_table, "unit,t\na,0,5\na,1,5", "unquoted decimal comma"),
        (read_spike_table, "unit,t\na,1\n\na,NaN", "line 4.*'NaN'"),
        (read_spike_table, "unit,t\n-,ms\na,1", "line 2.*'ms'"),
        (read_spike_table, "unit,t\na,1\n,2", "line 3.*empty"),
        (read_spike_table, "unit,t\na,1\nA,2", "both 'A' and 'a'"),
        (read_spike_table, "unit,t\na,1\na,2\nTotal,3", "totals"),
        (read_spike_table, "unit,cell,t\na,b,1", "2 columns for the neuron"),
        (read_spike_table, "who,when\n1,1\n2,5", "layout="),
        (read_spike_table, "1,250\n2,300", 'decimal=","'),
        (read_spike_table, "trial,unit,t\n1,a,1\n1,a,3\n2,a,2", "clock restarts"),
        (read_one, "1\n2\n0.5", "line 3: the time goes back"),
        (read_one, "0.5 80\n1.5 75", "no other column"),
        (read_one, "12 ms\n15 ms", "line 1.*'ms'"),
        (read_one, "1\n2\nend", "line 3.*'end'"),
        (read_one, "12,40", "decimal comma"),
        (read_raster, "0,1,0\n1,0,0", 'rows="neurons"'),
        (read_raster, "a,b\n0,1\n0.5,0", "line 3.*'a'; got 0.5"),
        (read_raster, "a,b\n0,1\n,1", "line 3.*got ''"),
        (read_raster, "#DIV/0!,1\n0,1\n1,0", "line 1"),
        (read_raster, "0,1\n0,1,1\n1,0,0\n1,1,1", "line 2.*3 cells"),
        (read_raster, "TRUE,\nTRUE,FALSE\nFALSE,TRUE\nTRUE,TRUE", "line 2"),
        (read_raster, "a,a\n0,1\n1,0", "two neurons named 'a'"),
        (read_raster, "bin,a\n0,1\n1,0\n3,1", "line 4.*skip"),
    ],
)
def test_invalid_or_ambiguous_input_raises_value_error(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text.encode())
