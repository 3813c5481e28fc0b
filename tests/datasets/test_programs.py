"""Files as other programs save them. pandas, Polars, NumPy and openpyxl write theirs here; those of
R, MATLAB, NEST, Brian and phy imitate their default output."""

import datetime
import io

import numpy as np
import openpyxl
import pytest

from companion import datasets
from datasets.reading import find_readings, list_pieces, list_trials

STATES = {"ann": ["work", "idle", "work", "work"], "bob": ["idle", "idle", "work", "idle"]}
PIECES = [["work idle work work"], ["idle idle work idle"]]
LONG = {
    "person_id": [name for name in STATES for _ in range(4)][::-1],
    "date": [datetime.date(2020, month, 1) for month in [1, 2, 3, 4] * 2][::-1],
    "activity": [state for row in STATES.values() for state in row][::-1],
}
UNITS = [3, 7, 3, 7, 3]
TIMES = [0.0125, 0.25, 0.5, 1.75, 2.125]
TRAINS = [[0.0125, 0.5, 2.125], [0.25, 1.75]]
PADDED_TRAINS = [TRAINS[0], [*TRAINS[1], None]]
MATRIX = np.array([[0, 1, 2, 2, 1, 0], [2, 2, 1, 0, 0, 1], [1, 0, 0, 2, 1, 1]])
MATRIX_PIECES = [[" ".join(map(str, row))] for row in MATRIX]
SAMPLES = (np.array(TIMES) * 30_000).astype(np.uint64)


def save(write, *args, **options):
    write(file := io.BytesIO(), *args, **options)
    return file.getvalue()


def save_workbook(*sheets):
    workbook = openpyxl.Workbook()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    return save(workbook.save)


def format_spikes(header, row_format, scale=1):
    rows = [
        row_format.format(u=u, t=t * scale, i=i) for i, (u, t) in enumerate(zip(UNITS, TIMES), 1)
    ]
    return "\n".join([*header, *rows, ""]).encode()


def import_pandas():
    return pytest.importorskip("pandas")


def import_polars():
    return pytest.importorskip("polars")


# Each file's writer, its content, and whether it may raise a question.
SEQUENCE_FILES = {
    "pandas long": (lambda: save(import_pandas().DataFrame(LONG).to_csv), PIECES, False),
    "pandas frame": (lambda: import_pandas().DataFrame(LONG), PIECES, False),
    "pandas wide": (lambda: save(import_pandas().DataFrame(STATES).T.to_csv), PIECES, False),
    "pandas wide frame": (lambda: import_pandas().DataFrame(STATES).T, PIECES, False),
    "pandas columns": (lambda: save(import_pandas().DataFrame(STATES).to_csv), PIECES, True),
    "pandas series": (
        lambda: save(import_pandas().Series(STATES["ann"]).to_csv),
        PIECES[:1],
        False,
    ),
    "pandas integer series": (
        lambda: save(import_pandas().Series(MATRIX[0]).to_csv),
        MATRIX_PIECES[:1],
        False,
    ),
    "pandas matrix": (lambda: save(import_pandas().DataFrame(MATRIX).to_csv), MATRIX_PIECES, False),
    "pandas bare matrix": (
        lambda: save(import_pandas().DataFrame(MATRIX).to_csv, index=False),
        MATRIX_PIECES,
        False,
    ),
    "pandas lists": (
        lambda: save(import_pandas().DataFrame({"id": [*STATES], "x": [*STATES.values()]}).to_csv),
        PIECES,
        False,
    ),
    "pandas workbook": (lambda: save(import_pandas().DataFrame(LONG).to_excel), PIECES, False),
    "Polars long": (lambda: save(import_polars().DataFrame(LONG).write_csv), PIECES, False),
    "Polars frame": (lambda: import_polars().DataFrame(LONG), PIECES, False),
    "Polars null": (
        lambda: save(import_polars().DataFrame({"state": ["a", "b", None, "b"]}).write_csv),
        [["a b", "b"]],
        False,
    ),
    "NumPy savetxt": (lambda: save(np.savetxt, MATRIX), MATRIX_PIECES, False),
    "NumPy save": (lambda: save(np.save, MATRIX), MATRIX_PIECES, False),
    "NumPy NaN": (lambda: save(np.save, [0, 1, np.nan, 1]), [["0 1", "1"]], False),
    "NumPy strings": (lambda: save(np.save, list(STATES.values())), PIECES, False),
    "R write.csv": (
        lambda: b'"","V1","V2","V3"\n"1","a","b",NA\n"2","b",NA,"a"\n',
        [["a b"], ["b", "a"]],
        True,
    ),
    "R write.table": (lambda: b'"x"\n"1" "a"\n"2" "b"\n"3" "a"\n', [["a b a"]], False),
    "R write": (lambda: b"1 2 2 1 1\n2 1 1 2 2\n1 2\n", [["1 2 2 1 1 2 1 1 2 2 1 2"]], True),
    "TraMineR": (
        lambda: b'"","Sequence"\n"1","S-S-M-M"\n"2","S-M-D"\n',
        [["S S M M"], ["S M D"]],
        False,
    ),
    "covariates": (
        lambda: b"id,sex,Jul.93,Aug.93,Sep.93\n1,1,1,2,2\n2,2,3,3,1\n",
        [["1 2 2"], ["3 3 1"]],
        False,
    ),
    "skipped year": (
        lambda: b"pid,year,status\n1,2001,a\n1,2002,b\n1,2004,b\n2,2001,b\n2,2002,a\n",
        [["a b", "b"], ["b a"]],
        False,
    ),
    "Excel dates": (
        lambda: b"Date;Sky\r\n31/01/2020;sun\r\n02/02/2020;fog\r\n01/02/2020;sun\r\n",
        [["sun sun fog"]],
        False,
    ),
    "Excel sheets": (
        lambda: save_workbook(
            [["Notes"]], [["Diary"], [], ["id", 1, 2, 3, 4]] + [[k, *x] for k, x in STATES.items()]
        ),
        PIECES,
        True,
    ),
    "MATLAB writematrix": (lambda: b"0,1,2,2,1,0\r\n", MATRIX_PIECES[:1], False),
}
SPIKE_FILES = {
    "pandas table": (
        lambda: save(import_pandas().DataFrame({"unit": UNITS, "time": TIMES}).to_csv),
        False,
    ),
    "pandas frame": (
        lambda: import_pandas().DataFrame({"unit_id": UNITS, "spike_time": TIMES}),
        False,
    ),
    "pandas pairs": (lambda: save(import_pandas().DataFrame(np.c_[UNITS, TIMES]).to_csv), False),
    "pandas rows": (lambda: save(import_pandas().DataFrame(PADDED_TRAINS).to_csv), True),
    "pandas columns": (
        lambda: save(import_pandas().DataFrame(PADDED_TRAINS, ["a", "b"]).T.to_csv),
        False,
    ),
    "pandas lists": (
        lambda: save(
            import_pandas().DataFrame({"id": [3, 7], "spike_times": TRAINS}).to_csv, index=False
        ),
        False,
    ),
    "Polars table": (
        lambda: save(import_polars().DataFrame({"cell": UNITS, "t": TIMES}).write_csv),
        False,
    ),
    "NumPy pairs": (lambda: save(np.save, np.c_[TIMES, UNITS]), False),
    "NumPy records": (
        lambda: save(np.save, np.rec.fromarrays([UNITS, TIMES], names="neuron,time")),
        False,
    ),
    "R write.table": (lambda: format_spikes(['"neuron" "time"'], '"{i}" {u} {t}'), False),
    "R write.csv2": (
        lambda: format_spikes(['"";"neuron";"time"'], '"{i}";{u};{t}').replace(b".", b","),
        False,
    ),
    "Excel": (
        lambda: save_workbook(
            [["Rat 4"], [], [None, "Unit", "Time (s)"]] + [[None, *r] for r in zip(UNITS, TIMES)]
        ),
        False,
    ),
    "MATLAB save -ascii": (lambda: format_spikes([], "   {u:.7e}   {t:.7e}"), False),
    "MATLAB NaN padding": (lambda: b"0.0125,0.25\n0.5,1.75\n2.125,NaN\n", True),
    "NEST 3": (
        lambda: format_spikes(
            ["# NEST version: 3.8.0", "# RecordingBackendASCII version: 2", "sender\ttime_ms"],
            "{u}\t{t:.3f}",
            1000,
        ),
        False,
    ),
    "NEST 2": (lambda: format_spikes([], "{u}\t{t:.4f}\t"), False),
    "Brian": (lambda: format_spikes([",t,i"], "{i},{t},{u}"), False),
    "Plexon": (lambda: format_spikes(["Channel,Unit,Timestamp,PC 1"], "{u},1,{t},-{i}.5"), False),
}


@pytest.mark.parametrize(("write", "expected", "asks"), SEQUENCE_FILES.values(), ids=SEQUENCE_FILES)
def test_sequence_files(write, expected, asks):
    read = datasets.read_sequences
    readings = find_readings(read, write()) if asks else [read(write())]
    assert sorted(expected) in [sorted(list_pieces(x).values()) for x in readings]


@pytest.mark.parametrize(("write", "asks"), SPIKE_FILES.values(), ids=SPIKE_FILES)
def test_spike_files(write, asks):
    read = datasets.read_spikes
    readings = find_readings(read, write()) if asks else [read(write())]
    assert [TRAINS] in [[list(trial.values()) for trial in list_trials(x)] for x in readings]


def test_phy_directory(tmp_path):
    np.save(tmp_path / "spike_times.npy", SAMPLES[:, None])
    np.save(tmp_path / "spike_clusters.npy", np.array(UNITS, np.int32))
    expected = [dict(zip("37", TRAINS))]
    assert datasets.read_spikes(tmp_path).unit == "samples"
    assert list_trials(datasets.read_spikes(tmp_path.iterdir(), sampling_rate=30_000)) == expected
    (tmp_path / "params.py").write_text("dat_path = 'a.bin'\nsample_rate = 30000.\n")
    (tmp_path / "a.bin").write_bytes(bytes(9))
    times = datasets.read_spikes(tmp_path / "spike_times.npy")
    assert list_trials(times) == expected and "rate (Hz)" in repr(times)


def test_clock_in_samples():
    rows = [f"{sample},{unit},0" for sample, unit in zip(SAMPLES, UNITS)]
    content = "\n".join(["sample_index,unit_index,segment_index", *rows]).encode()
    assert datasets.read_spikes(content).unit == "samples"
    assert datasets.read_spikes(content, sampling_rate=30_000)["7"].tolist() == TRAINS[1]


def test_files_of_several_neurons_raise_a_question():
    files = {"left": b"unit,t\n1,0.5\n2,0.7", "right": b"unit,t\n1,0.6"}
    assert list(map(list_trials, find_readings(datasets.read_spikes, files))) == [
        [{"1": [0.5], "2": [0.7]}, {"1": [0.6], "2": []}],
        [{"left/1": [0.5], "left/2": [0.7], "right": [0.6]}],
    ]


def test_pickled_arrays_are_not_loaded():
    with pytest.raises(ValueError, match="not a .npy array of numbers or text"):
        datasets.read_spikes(save(np.save, np.array(TRAINS, object)))
