"""Handouts and their keys."""

import csv
import itertools
import json
import re
from pathlib import Path

import nbformat
import numpy as np
import pytest

from companion import checks
from companion_tools import editions
from companion_tools.classroom.answers import parse_answer, serialize_answer
from companion_tools.classroom.key import read_key
from companion_tools.classroom.variants import choose_variants

ROOT = Path(__file__).parents[2]
NUMBERS = [
    "{}.{}".format(*map(int, source.stem.split("-")))
    for source in editions.list_sources(ROOT)
    if editions.is_exercise(source)
]
THIRTY = [f"Student {index}" for index in range(30)]


def test_thirty_students_get_their_own_numbers_and_no_solution(course, capsys):
    week = course.hand_out(THIRTY, "2.5")
    key = json.loads((week / "key.json").read_text())["students"]
    seeds = {stem: student["exercises"]["2.5"]["seed"] for stem, student in key.items()}
    assert len({checks.exercise("2.5", seed).x for seed in seeds.values()}) == 30
    for stem, seed in seeds.items():
        text = (week / f"students/{stem}.ipynb").read_text(encoding="utf-8")
        assert f"seed = {seed} " in text and "Solution" not in text
        assert "You may import the standard library" in text
    assert "share" not in capsys.readouterr().out


@pytest.mark.parametrize("number", ["2.5", "2.7", "2.8", "4.3", "5.2", "5.4", "5.5", "5.7"])
def test_no_variant_accepts_the_answers_of_another(number):
    variants = choose_variants(number, 30, np.random.default_rng(0))
    tasks = [checks.exercise(number), *(variant.task for variant in variants)]
    assert len(variants) >= 3
    for task, other in itertools.permutations(tasks, 2):
        assert not task.check(**{name: part.expected for name, part in other.parts.items()})


def test_too_few_variants_are_reported_and_spread_evenly(course, capsys):
    assignments = read_key(course.hand_out(THIRTY, "4.3", "2.4") / "key.json")
    output = capsys.readouterr().out
    assert "Exercise 4.3 has 18 different sets of answers for 30 students, so up to 2" in output
    assert "Exercise 2.4 has 1 set of answers" in output
    _, counts = np.unique([a.tasks["4.3"].p for a in assignments.values()], return_counts=True)
    assert len(counts) == 18 and counts.max() == 2


def test_each_exercise_keeps_its_data_in_any_cell_order(course):
    week = course.hand_out(["A"], "2.5", "2.9", "2.1")
    (assignment,) = read_key(week / "key.json").values()
    cells = nbformat.read(week / "students/a.ipynb", 4).cells
    assert not re.search(r"\btask[.`]", "\n".join(cell.source for cell in cells))
    sources = [cell.source for cell in cells if cell.cell_type == "code"]
    namespace = {}
    for source in [*sources, *np.random.default_rng(0).choice(sources, 40)]:
        exec(source, namespace)
    assert not {"task", "seed"} & namespace.keys()
    for number, task in assignment.tasks.items():
        name = f"task_{number.replace('.', '_')}"
        assert namespace[name].x == task.x
        assert f"{name}.x = " in repr(namespace[name])


def test_numbers_stay_numbers_in_the_readable_key(course):
    week = course.hand_out(["A"], "3.4", "4.5")
    with (week / "key.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC))
    parts = read_key(week / "key.json")["a"].parts
    assert {row["answer"]: row["expected"] for row in rows} == pytest.approx(
        {name: part.expected for name, part in parts.items()}, rel=1e-11
    )
    assert rows[0]["expected"] < 0


@pytest.mark.parametrize("number", NUMBERS)
def test_every_exercise_can_be_handed_out_and_its_answers_serialized(number, course):
    week = course.hand_out(["A"], number)
    text = (week / "students/a.ipynb").read_text(encoding="utf-8")
    for name, part in read_key(week / "key.json")["a"].parts.items():
        assert part.judge(parse_answer(serialize_answer(part.expected))).status == checks.RIGHT
        assert f"{name} = None" in text


def test_nothing_is_overwritten(course, capsys):
    week = course.hand_out(["A"], "2.5")
    (week / "students/a.ipynb").write_text("work")
    course.marks_path.write_text("marks")
    for command in lambda: course.hand_out(["A"], "2.5"), course.grade:
        with pytest.raises(SystemExit):
            command()
        assert "choose a new" in capsys.readouterr().err
    assert (week / "students/a.ipynb").read_text() == "work"
    assert course.marks_path.read_text() == "marks"


def test_a_key_with_other_numbers_is_refused(course, capsys):
    key = course.hand_out(["A"], "2.5") / "key.json"
    key.write_text(re.sub(r'"seed": \d+', '"seed": 0', key.read_text()))
    with pytest.raises(SystemExit):
        course.grade()
    assert "other numbers" in capsys.readouterr().err


def test_a_released_key_of_every_exercise_opens():
    assignments = read_key(Path(__file__).parent / "released/key_all_exercises.json")
    assert [len(assignment.tasks) for assignment in assignments.values()] == [28, 28]
