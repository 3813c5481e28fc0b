"""Parses a returned notebook: its code, and what it says about its owner and its handout."""

import json
import re
from dataclasses import dataclass

TITLE = re.compile(r"# Exercises (\d\.\d+(?:, \d\.\d+)*)\s*\n")
SEED = re.compile(r"^seed(?:_\d_\d+)? = (\d{1,20})\b", re.MULTILINE)
EXERCISE_CALL = re.compile(r"""\bexercise\(["'](\d\.\d+)["']""")


@dataclass(frozen=True)
class Notebook:
    """`stem` is the student in the metadata. `title_numbers` are the exercises in the title."""

    code_cells: list[str]
    stem: str
    title_numbers: list[str]

    @property
    def seeds(self) -> set[int]:
        return {int(seed) for cell in self.code_cells for seed in SEED.findall(cell)}

    @property
    def called_numbers(self) -> set[str]:
        """The exercises that the code loads."""
        return {number for cell in self.code_cells for number in EXERCISE_CALL.findall(cell)}


def parse_notebook(content: bytes) -> Notebook | None:
    """The notebook in `content`, or None if it is not one."""
    try:
        document = json.loads(content)
        cells = [(cell["cell_type"], "".join(cell.get("source", ""))) for cell in document["cells"]]
        stem = str((document.get("metadata") or {}).get("companion", {}).get("student", ""))
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        return None
    titles = [TITLE.match(source) for kind, source in cells if kind == "markdown"]
    numbers = next((title[1].split(", ") for title in titles if title), [])
    return Notebook([source for kind, source in cells if kind == "code"], stem, numbers)
