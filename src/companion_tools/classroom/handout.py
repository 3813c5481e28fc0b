"""One notebook for each student, with their own numbers, and the teacher's key."""

import ast
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from pathlib import Path

import nbformat
import numpy as np
from nbformat import NotebookNode

from companion import checks
from companion.results import Table, format_count
from companion_tools import editions
from companion_tools.classroom.answers import to_plain_data
from companion_tools.classroom.execution.sandbox import AVAILABLE_PACKAGES
from companion_tools.classroom.key import Assignment, qualify_name, write_key
from companion_tools.classroom.students import Student
from companion_tools.classroom.variants import Variant, choose_variants

INSTRUCTIONS = (
    "Keep the names of the file and of the answers. For grading, the cells are run from top to "
    "bottom on the Python of the book's in-browser edition, without a network. "
    f"You may import {AVAILABLE_PACKAGES}. Other packages, such as SciPy, pandas, SymPy and "
    "Matplotlib, are not available. If your code reads a file, hand it in with the notebook."
)
LINK_TO_NOTEBOOK = re.compile(r"\[([^\]]*)\]\([^)]*\.ipynb\)")
EXERCISE_CALL = re.compile(r"(checks\.exercise\([^()]*)\)")
TASK_MENTION = re.compile(r"\btask(?=\.\w|`)")


def write_handout(
    root: Path,
    students: Mapping[str, Student],
    numbers: Sequence[str],
    output_directory: Path,
    seed: int | None = None,
) -> list[str]:
    """Fill a new `output_directory` with students/*.ipynb, key.json and key.csv.

    Returns a warning for each exercise that has fewer distinct answers than there are students.
    """
    templates = dict(_read_template(root, number) for number in numbers)
    if not students:
        raise ValueError("the class list has no students")
    if output_directory.exists() and (
        output_directory.is_file() or any(output_directory.iterdir())
    ):
        raise FileExistsError(
            f"{output_directory} is not empty; choose a new directory, so that no work is lost"
        )
    rng = np.random.default_rng(seed)
    variants = {}
    warnings = []
    for number, cells in templates.items():
        has_seed = any("parameters" in cell.metadata.get("tags", []) for cell in cells)
        distinct = choose_variants(number, len(students), rng) if has_seed else []
        distinct = distinct or [Variant(0, checks.exercise(number))]
        variants[number] = [distinct[i % len(distinct)] for i in rng.permutation(len(students))]
        if len(distinct) < len(students):
            warnings.append(
                f"Exercise {number} has {format_count(len(distinct), 'set', 'different sets')} of "
                f"answers for {len(students)} students, so up to "
                f"{math.ceil(len(students) / len(distinct))} students share theirs."
            )
    assignments = {
        stem: Assignment(
            student,
            {number: variants[number][index].seed for number in templates},
            {number: variants[number][index].task for number in templates},
        )
        for index, (stem, student) in enumerate(students.items())
    }
    (output_directory / "students").mkdir(parents=True)
    for stem, assignment in assignments.items():
        notebook = _build_notebook(stem, assignment, templates)
        nbformat.write(notebook, output_directory / "students" / f"{stem}.ipynb")
    write_key(output_directory / "key.json", assignments)
    rows = [row for assignment in assignments.values() for row in _list_answers(assignment)]
    Table.from_rows(rows).to_csv(output_directory / "key.csv")
    return warnings


def _read_template(root: Path, number: str) -> tuple[str, list[NotebookNode]]:
    """The canonical form of `number` ("2.05" is "2.5"), and its student notebook's cells."""
    checks.exercise(number)
    chapter, index = map(int, number.split("."))
    path = root / "exercises" / f"chapter{chapter}" / f"{chapter}-{index:02d}.md"
    if not path.exists():
        raise ValueError(f"{path} is missing; run this command from the repository's root")
    return f"{chapter}.{index}", editions.build_notebook(path, solved=False).cells


def _list_answers(assignment: Assignment) -> Iterator[dict[str, object]]:
    for name, part in assignment.parts.items():
        expected = to_plain_data(part.expected)
        if isinstance(expected, float):
            expected = float(f"{expected:.12g}")  # without floating-point noise
        yield {
            "student": assignment.student.name,
            "answer": name,
            "expected": expected if type(expected) in (int, float) else repr(expected),
        }


def _build_notebook(
    stem: str, assignment: Assignment, templates: Mapping[str, list[NotebookNode]]
) -> NotebookNode:
    # In a code block, a name is neither Markdown, HTML nor mathematics.
    title = f"# Exercises {', '.join(templates)}\n\n    {assignment.student.name}\n\n"
    cells = [nbformat.v4.new_markdown_cell(title + INSTRUCTIONS)]
    for number, template in templates.items():
        # Exercises share one namespace, so with several each needs its own `task` and `seed`.
        names = [*assignment.tasks[number].parts, *(["task", "seed"] if len(templates) > 1 else [])]
        new_names = {name: qualify_name(name, number) for name in names}
        cells += [_adapt_cell(cell, assignment.seeds[number], new_names) for cell in template]
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"
    metadata = {"kernelspec": editions.KERNEL, "companion": {"student": stem}}
    return nbformat.v4.new_notebook(cells=cells, metadata=metadata)


def _adapt_cell(template: NotebookNode, seed: int, new_names: Mapping[str, str]) -> NotebookNode:
    cell = deepcopy(template)
    task_name = new_names.get("task", "task")
    if "parameters" in cell.metadata.get("tags", []):
        cell.source = f"seed = {seed}  # your own numbers; do not change this"
        cell.metadata.tags = []
    if cell.cell_type == "code":
        cell.source = _rename_variables(cell.source, new_names)
        if "task" in new_names:
            cell.source = EXERCISE_CALL.sub(rf'\1, variable="{task_name}")', cell.source)
    else:
        cell.source = LINK_TO_NOTEBOOK.sub(r"\1", cell.source)
    cell.source = TASK_MENTION.sub(task_name, cell.source)
    return cell


def _rename_variables(code: str, new_names: Mapping[str, str]) -> str:
    lines = code.encode().split(b"\n")  # column offsets count UTF-8 bytes
    nodes = [n for n in ast.walk(ast.parse(code)) if isinstance(n, ast.Name) and n.id in new_names]
    for node in sorted(nodes, key=lambda node: -node.col_offset):
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = (
            line[: node.col_offset] + new_names[node.id].encode() + line[node.end_col_offset :]
        )
    return b"\n".join(lines).decode()
