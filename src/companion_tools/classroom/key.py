"""The teacher's key.json: each student's identity, and their seed for each exercise."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from companion import checks
from companion_tools.classroom.answers import to_plain_data
from companion_tools.classroom.students import Student

KEY_FORMAT = 1


@dataclass(frozen=True)
class Assignment:
    """One student's exercises. `seeds` and `tasks` are keyed by exercise number."""

    student: Student
    seeds: Mapping[str, int]
    tasks: Mapping[str, checks.Task]

    @property
    def parts(self) -> dict[str, checks.Part]:
        """Every part of every exercise, by the name of its variable in the handout."""
        return {
            qualify_name(name, number): part
            for number, task in self.tasks.items()
            for name, part in task.parts.items()
        }


def qualify_name(name: str, number: str) -> str:
    """The variable `name` of exercise `number` in a handout, where exercises share a namespace."""
    return f"{name}_{number.replace('.', '_')}"


def compute_fingerprint(task: checks.Task) -> str:
    """A hash of the task's data. Floats are rounded, so that it is platform-independent."""
    text = repr(to_plain_data(dict(task.given)))
    rounded = re.sub(r"\d+\.\d+", lambda match: f"{float(match[0]):.4g}", text)
    return hashlib.sha256(rounded.encode()).hexdigest()[:12]


def write_key(path: Path, assignments: Mapping[str, Assignment]) -> None:
    students = {
        stem: {
            "name": assignment.student.name,
            "id": assignment.student.identifier,
            "email": assignment.student.email,
            "exercises": {
                number: {"seed": assignment.seeds[number], "fingerprint": compute_fingerprint(task)}
                for number, task in assignment.tasks.items()
            },
        }
        for stem, assignment in assignments.items()
    }
    key = {"format": KEY_FORMAT, "students": students}
    path.write_text(json.dumps(key, indent=1), encoding="utf-8")


def read_key(path: Path) -> dict[str, Assignment]:
    """The assignments in `path`, by file name stem. "id" and "email" are optional."""
    try:
        key = json.loads(path.read_bytes())
        records = key["students"] if key["format"] == KEY_FORMAT else {}
        students = {
            stem: Student(record["name"], record.get("id", ""), record.get("email", ""))
            for stem, record in records.items()
        }
        variants = {
            stem: {n: (v["seed"], v["fingerprint"]) for n, v in record["exercises"].items()}
            for stem, record in records.items()
        }
    except ValueError, KeyError, TypeError, AttributeError:
        students = {}
    if not students:
        raise ValueError(f"{path} must be the key.json that `handout` wrote")
    return {stem: _restore_assignment(students[stem], variants[stem]) for stem in students}


def _restore_assignment(student: Student, variants: Mapping[str, tuple[int, str]]) -> Assignment:
    seeds = {number: seed for number, (seed, _) in variants.items()}
    tasks = {number: checks.exercise(number, seed) for number, seed in seeds.items()}
    for number, (_, fingerprint) in variants.items():
        if compute_fingerprint(tasks[number]) != fingerprint:
            raise ValueError(
                f"exercise {number} has other numbers here than in the handout; "
                "grade with the installation that made the handout"
            )
    return Assignment(student, seeds, tasks)
