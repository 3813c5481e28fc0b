"""Every exercise source: its solved and student notebooks, and its checks."""

import re
from pathlib import Path

import numpy as np
import papermill
import pytest

from companion import checks
from companion_tools import editions

ROOT = Path(__file__).parents[2]
EXERCISES = [source for source in editions.list_sources(ROOT) if editions.is_exercise(source)]
each_exercise = pytest.mark.parametrize("source", EXERCISES, ids=lambda source: source.stem)


def get_number(source):
    chapter, index = source.stem.split("-")
    return f"{chapter}.{int(index)}"


def list_seeds(source):
    return [0, 7] if ":tags: [parameters]" in source.read_text(encoding="utf-8") else [0]


def run_notebook(notebook, **parameters):
    executed = papermill.execute_notebook(notebook, None, parameters or None, progress_bar=False)
    outputs = [output for cell in executed.cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    return "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs)


@pytest.mark.parametrize(
    ("source", "seed"),
    [pytest.param(s, seed, id=f"{s.stem}-seed{seed}") for s in EXERCISES for seed in list_seeds(s)],
)
def test_solved_notebook(source, seed):
    output_text = run_notebook(
        editions.build_notebook(source, assertions=True), **({"seed": seed} if seed else {})
    )
    for name in checks.exercise(get_number(source), seed).parts:
        assert f"✓ {name}: right" in output_text


@each_exercise
def test_untouched_student_notebook(source):
    student = editions.build_notebook(source, solved=False)
    text = "\n".join(cell.source for cell in student.cells)
    assert "Solution" not in text and "assert" not in text
    assert "Hint 1" in text and "Hint 2" in text
    task = checks.exercise(get_number(source))
    assert task.proof == any("proof" in cell.metadata.get("tags", []) for cell in student.cells)
    output_text = run_notebook(student)
    assert not re.search("[✓✗]", output_text)
    for name in task.parts:
        assert f"○ {name}: not answered" in output_text
        assert re.search(rf"^{name} = None\b", text, re.MULTILINE)


def build_wrong_answer(part):
    if isinstance(part.expected, set | frozenset):
        return [*part.expected, "invalid"]
    if isinstance(part.expected, str):
        return "invalid"
    if isinstance(part.expected, bool | np.bool_):
        return not part.expected
    return np.asarray(part.expected, dtype=float) * 1.25 + 0.0137


@each_exercise
def test_checks_accept_right_and_reject_wrong_answers(source):
    named_slips = {}
    for seed in range(12) if len(list_seeds(source)) > 1 else [0]:
        for name, part in checks.exercise(get_number(source), seed).parts.items():
            assert part.judge(part.expected).status == checks.RIGHT
            assert part.judge(object()).status == checks.WRONG
            assert part.judge(build_wrong_answer(part)).status == checks.WRONG
            for message, slip in part.slips.items():
                # On some data a slip happens to give the right answer, or another slip's.
                is_named = part.judge(slip) == checks.Verdict(checks.WRONG, message)
                named_slips[name, message] = named_slips.get((name, message), False) or is_named
    assert named_slips and all(named_slips.values()), named_slips


@each_exercise
def test_student_cell_states_the_precision_that_is_enforced(source):
    text = source.read_text(encoding="utf-8")
    for seed in list_seeds(source):
        for name, part in checks.exercise(get_number(source), seed).parts.items():
            (line,) = re.findall(rf"^{name} = None\b.*", text, re.MULTILINE)
            stated = re.findall(r"exact|\w+ significant digits|\w+ decimal places", line)
            assert stated == ([str(part.precision)] if part.precision else []), name


@each_exercise
def test_a_seed_gives_a_reproducible_variant(source):
    def list_answers(seed):
        parts = checks.exercise(get_number(source), seed).parts.values()
        return [sorted(p.expected) if isinstance(p.expected, set) else p.expected for p in parts]

    np.testing.assert_equal(list_answers(3), list_answers(3))
    if len(list_seeds(source)) > 1:
        assert len({repr(list_answers(seed)) for seed in range(8)}) >= 4
