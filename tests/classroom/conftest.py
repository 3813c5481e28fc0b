import csv
import json
from pathlib import Path

import pytest

from companion_tools.classroom.__main__ import main

ROOT = Path(__file__).parents[2]


class Course:
    """Runs the two commands in a temporary directory."""

    def __init__(self, directory):
        self.directory = directory
        self.returned = directory / "returned"
        self.marks_path = directory / "marks.csv"

    def hand_out(self, class_list, *numbers, week="week", seed=1):
        path = self.directory / "class.csv"
        path.write_text("\n".join(class_list), encoding="utf-8")
        output_directory = self.directory / week
        main(["handout", str(path), *numbers, "--out", str(output_directory), "--seed", str(seed)])
        return output_directory

    def make_notebook(self, stem, *cells, week="week", anonymous=False):
        """The student's handout as bytes, with `cells` appended."""
        notebook = json.loads((self.directory / week / f"students/{stem}.ipynb").read_bytes())
        if anonymous:
            notebook = {"cells": []}
        notebook["cells"] += [{"cell_type": "code", "source": source} for source in cells]
        return json.dumps(notebook).encode()

    def hand_in(self, files):
        for name, content in files.items():
            (self.returned / name).parent.mkdir(parents=True, exist_ok=True)
            (self.returned / name).write_bytes(content)

    def grade(self, *options, key="week/key.json", returned=""):
        paths = [self.directory / key, self.returned / returned, "--out", self.marks_path]
        main(["grade", *map(str, paths), *options])
        with self.marks_path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC))


@pytest.fixture
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    return Course(tmp_path)
