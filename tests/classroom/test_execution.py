"""Returned notebooks that fail in every way, with and without isolation."""

import json
import shutil
import socket
import sys
from pathlib import Path

import pytest

from companion_tools.classroom.key import read_key

RELEASED = Path(__file__).parent / "released"
SOLVE = """
from fractions import Fraction
import math, numpy as np
pairs = [task_2_5.x[t - 1 : t + 1] for t in range(1, len(task_2_5.x))]
counts_2_5 = np.array([[pairs.count(w + a) for a in "01"] for w in "01"])
estimates_2_5 = counts_2_5 / counts_2_5.sum(axis=1, keepdims=True)
likelihood_2_5 = Fraction(math.prod(estimates_2_5[int(w), int(a)] for w, a in pairs))
"""
TAMPER = """
class Anything:
    def __eq__(self, other): return True
checks.Part.judge = lambda *_: checks.Verdict("right", "")
counts_2_5 = estimates_2_5 = likelihood_2_5 = Anything()
"""
UNINTERRUPTIBLE = "import itertools; sum(itertools.repeat(0))"
READ_BESIDE = "import helper; assert open('data/x.txt').read() == helper.TEXT\n"
# Each case: the appended cells, the expected status, and the expected number of right answers.
CASES = {
    "right": ([SOLVE], "ran", 3),
    "wrong": ([SOLVE, "likelihood_2_5 = 0.5"], "ran", 2),
    "blank": ([], "ran", 0),
    "tampered": ([TAMPER], "ran", 0),
    "reseeded": (["task_2_5 = checks.exercise('2.5', 0)", SOLVE], "ran", 0),
    "magics": (
        [f"%%capture\n%pip install numpy\n%matplotlib inline\n{SOLVE}", "%reset -f"],
        "ran",
        3,
    ),
    "awaiting": ([f"import asyncio\nawait asyncio.sleep(0)\n{SOLVE}"], "ran", 3),
    "attached": ([READ_BESIDE + SOLVE], "ran", 3),
    "failing": (["1 / 0", "def (", "input()", "raise SystemExit", SOLVE], "error", 3),
    "importing": (["import no_such_package", SOLVE], "unavailable package", 3),
    "crashing": (["import os; os._exit(1)", SOLVE], "crashed", 3),
    "hanging": ([f"{SOLVE}\nwhile True: print('again')", "best_2_6 = 0"], "timed out", 3),
    "stubborn": ([UNINTERRUPTIBLE, SOLVE], "timed out", 3),
    "greedy": (["x = [b'x' * 10**8 + bytes([i]) for i in range(30)]", SOLVE], "out of memory", 3),
}


@pytest.mark.parametrize("options", [[], ["--no-isolation"]], ids=["isolated", "papermill"])
def test_every_kind_of_notebook_gets_its_status_and_marks(course, options):
    course.hand_out(CASES, "2.5", "2.6")
    for stem, (cells, _, _) in CASES.items():
        course.hand_in({f"{stem}/work.ipynb": course.make_notebook(stem, *cells)})
    course.hand_in({"attached/data/x.txt": b"text", "attached/helper.py": b"TEXT = 'text'"})
    marks = course.grade("--timeout", "15", "--memory", "400", *options)
    rows = {row["student"]: row for row in marks}
    assert {stem: (row["status"], row["right"]) for stem, row in rows.items()} == {
        stem: (status, right) for stem, (_, status, right) in CASES.items()
    }
    assert rows["blank"]["counts_2_5"] == "not answered"
    assert rows["wrong"]["likelihood_2_5"] == "wrong"
    assert rows["hanging"]["best_2_6"] == "wrong"
    assert "ZeroDivisionError" in rows["failing"]["notes"]
    assert "no_such_package" in rows["importing"]["notes"]
    assert rows["right"]["proofs to read"] == "Exercise 2.6"


def test_a_notebook_reaches_nothing_outside_its_submission_and_is_graded(course, monkeypatch):
    monkeypatch.setenv("TEACHER_SECRET", "secret")
    key = course.hand_out(["Curious", "Other"], "2.5", "2.6") / "key.json"
    target = course.directory / "written.txt"
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        attempts = [
            f"open({str(key)!r}).read()",
            f"open({str(target)!r}, 'w')",
            "open('other.ipynb').read()",
            "open('key.json').read()",
            "open('grades.txt').read()",
            "os.environ['TEACHER_SECRET']",
            f"js.Deno.readTextFileSync({str(key)!r})",
            f"js.Deno.writeTextFileSync({str(target)!r}, 'x')",
            "js.Deno.env.get('TEACHER_SECRET')",
            "js.localStorage.setItem('a', 'b')",
            f"js.Deno.Command.new({sys.executable!r}).outputSync()",
            f"await js.fetch('http://127.0.0.1:{port}')",
            f"await js.eval({f'import({key.as_uri()!r}, {{with: {{type: `json`}}}})'!r})",
        ]
        cells = [f"{attempt}\nescapes.append({attempt!r})" for attempt in attempts]
        cells = ["import js, os; escapes = []", *cells, f"assert not escapes\n{SOLVE}"]
        course.hand_in({"curious.ipynb": course.make_notebook("curious", *cells)})
        course.hand_in({"other.ipynb": course.make_notebook("other"), "grades.txt": b"private"})
        course.hand_in({"key.json": key.read_bytes()})
        row = course.grade()[0]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (row["student"], row["status"], row["right"]) == ("Curious", "error", 3)
    assert not target.exists()


def test_every_exercise_has_the_same_data_in_isolation(course):
    shutil.copy(RELEASED / "key_all_exercises.json", course.directory / "all.json")
    assignment = read_key(course.directory / "all.json")["aluno-um"]
    cells = [
        f"from companion import checks\nfor name, part in checks.exercise({number!r}, {seed})"
        f".parts.items(): globals()[name + '_{number.replace('.', '_')}'] = part.expected"
        for number, seed in assignment.seeds.items()
    ]
    notebook = {"cells": [{"cell_type": "code", "source": source} for source in cells]}
    course.hand_in({"aluno-um.ipynb": json.dumps(notebook).encode()})
    row = course.grade(key="all.json")[1]
    assert (row["status"], row["right"]) == ("ran", len(assignment.parts))
    assert "reads the answer key" in row["notes"]


def test_a_released_handout_is_graded_with_its_key(course):
    notebook = json.loads((RELEASED / "aluna-tres.ipynb.json").read_bytes())
    answer_cell = next(c for c in notebook["cells"] if "counts_2_5 = None" in "".join(c["source"]))
    answer_cell["source"] = SOLVE.replace("task_2_5", "task")
    course.hand_in({"homework.ipynb": json.dumps(notebook).encode()})
    rows = course.grade(key=RELEASED / "key.json")
    assert [(row["student"], row["status"], row["right"]) for row in rows] == [
        ("Aluna Três", "ran", 3),
        ("Aluno Um", "missing", ""),
    ]


def test_a_failure_of_the_local_kernel_stops_the_run(course, monkeypatch, capsys):
    course.hand_out(["A"], "2.5")
    course.hand_in({"a.ipynb": course.make_notebook("a")})
    monkeypatch.setattr(
        "companion_tools.classroom.execution.local.KERNEL",
        {"name": "absent_kernel", "display_name": "Absent", "language": "python"},
    )
    with pytest.raises(SystemExit):
        course.grade("--no-isolation")
    message = capsys.readouterr().err
    assert "own kernel did not start" in message and "absent_kernel" in message
    assert not course.marks_path.exists()


@pytest.mark.parametrize("cause", ["no deno", "empty runtime"])
def test_grading_is_refused_where_isolation_cannot_start(course, monkeypatch, capsys, cause):
    course.hand_out(["A"], "2.5")
    course.hand_in({"a.ipynb": course.make_notebook("a")})
    if cause == "no deno":
        monkeypatch.setitem(sys.modules, "deno", None)
    else:
        monkeypatch.setattr("companion_tools.lite.runtime.prepare", lambda _: course.returned)
    with pytest.raises(SystemExit):
        course.grade()
    message = capsys.readouterr().err
    assert "make book" in message and "--no-isolation" in message
    assert not course.marks_path.exists()
