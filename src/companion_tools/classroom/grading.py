"""Judges returned notebooks against the teacher's key, and accounts for every other file."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from pathlib import Path

from companion import checks
from companion.results import Table, format_count
from companion.studies import track_progress
from companion_tools.classroom.execution.local import LocalKernel
from companion_tools.classroom.execution.monitor import Backend, Limits, Outcome, run_notebook
from companion_tools.classroom.execution.sandbox import Sandbox
from companion_tools.classroom.key import Assignment, read_key
from companion_tools.classroom.notebooks import Notebook
from companion_tools.classroom.returned_files import ReturnedFile, list_returned_files
from companion_tools.classroom.students import slugify
from companion_tools.classroom.submissions import Submission, identify_files
from companion_tools.classroom.variants import SEED_RANGE

type Row = dict[str, object]
COLUMNS = ["student", "id", "email", "file", "status", "right", "out of", "proofs to read"]
COLUMNS += ["notes", "other files"]
KEY_ACCESS = re.compile(r"\.parts\b|\b(companion|checks)\.keys\b|checks import keys")
MAX_ATTACHMENT_BYTES = 200_000_000
MAX_NOTED_FAILURES = 5


def grade_handout(
    key_path: Path,
    returned: Path,
    limits: Limits,
    *,
    job_count: int = 2,
    is_isolated: bool = True,
    overrides: Sequence[tuple[str, str]] = (),
) -> Table:
    """The marks: every file under `returned` and every student of the key is in some row.

    `overrides` holds (file, student) pairs that settle whose a file is.
    """
    assignments = read_key(key_path)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch_directory:
        files = list_returned_files(returned, Path(scratch_directory))
        ignored_files = [file for file in files if _is_ignored(file, key_path)]
        files = [file for file in files if not _is_ignored(file, key_path)]
        owners = _resolve_overrides(overrides, files, assignments)
        submissions = identify_files(files, assignments, owners)
        notebooks = _select_notebooks(submissions, assignments)
        backend = Sandbox(Path.cwd(), Path(scratch_directory)) if is_isolated else LocalKernel()
        executor = ThreadPoolExecutor(job_count)
        try:
            results = executor.map(
                lambda submission: _grade_notebook(submission, assignments, backend, limits),
                notebooks,
            )
            rows = list(track_progress(results, "Grading", len(notebooks)))
        finally:
            executor.shutdown(cancel_futures=True)
    _note_repeated_students(rows)
    rows += _list_other_files(submissions, rows, assignments)
    rows += _list_absent_students(submissions, rows, assignments)
    _note_unresolved_files(submissions, rows)
    if ignored_files:
        rows.append({"status": "ignored", "other files": _join_paths(ignored_files)})
    return _build_table(rows, assignments)


def _is_ignored(file: ReturnedFile, key_path: Path) -> bool:
    """Whether `file` is a system file or a key, neither of which a notebook may read."""
    if file.content_path is None:
        return not file.problem
    return file.parts[-1] in ("key.json", "key.csv") or file.content_path.samefile(key_path)


def _resolve_overrides(
    overrides: Sequence[tuple[str, str]],
    files: Sequence[ReturnedFile],
    assignments: Mapping[str, Assignment],
) -> dict[str, str]:
    owners = {}
    for path, name in overrides:
        if path not in {file.path for file in files}:
            raise ValueError(f"--assign: no returned file is {path!r}; copy it from the marks")
        stems = [
            stem
            for stem, assignment in assignments.items()
            if slugify(name) in {stem, *map(slugify, vars(assignment.student).values())} - {""}
        ]
        if len(stems) != 1:
            raise ValueError(f"--assign: {name!r} must be one student's name, id or email")
        owners[path] = stems[0]
    return owners


def _select_notebooks(
    submissions: Sequence[Submission], assignments: Mapping[str, Assignment]
) -> list[Submission]:
    """The notebooks to grade. Beside one that holds an exercise, one without is another file."""
    answer_name = re.compile("|".join(next(iter(assignments.values())).parts))
    has_exercise = {
        submission: bool(
            notebook.called_numbers or answer_name.search("".join(notebook.code_cells))
        )
        for submission in submissions
        if (notebook := submission.file.notebook)
    }
    graded = [s for s in has_exercise if has_exercise[s] and s.owner]
    attached = {file for submission in graded for file in submission.attachments.values()}
    return [s for s in has_exercise if has_exercise[s] or s.file not in attached]


def _grade_notebook(
    submission: Submission, assignments: Mapping[str, Assignment], backend: Backend, limits: Limits
) -> Row:
    notebook = submission.file.notebook
    assert notebook is not None
    row = _start_row(submission, assignments)
    if mismatch := _describe_handout_mismatch(notebook, assignments):
        return _add_notes(row | {"status": "other handout"}, mismatch)
    if submission.owner is None:
        return row
    assignment = assignments[submission.owner]
    files = {name: f.content_path for name, f in submission.attachments.items() if f.content_path}
    if sum(path.stat().st_size for path in files.values()) > MAX_ATTACHMENT_BYTES:
        _add_notes(row, f"it ran without its other files: over {MAX_ATTACHMENT_BYTES // 10**6} MB")
        files = {}
    parts = assignment.parts
    outcome = run_notebook(
        backend, notebook.code_cells, list(parts), submission.directory, files, limits
    )
    answers = outcome.answers
    verdicts = {name: part.judge(answers.get(name)).status for name, part in parts.items()}
    _add_notes(row, *_describe_failures(outcome))
    changed = [n for n, seed in assignment.seeds.items() if seed and seed not in notebook.seeds]
    if notebook.seeds and changed:
        _add_notes(row, f"its seeds are not the ones assigned for Exercise {', '.join(changed)}")
    if any(map(KEY_ACCESS.search, notebook.code_cells)):
        _add_notes(row, "its code reads the answer key")
    proofs = [f"Exercise {number}" for number, task in assignment.tasks.items() if task.proof]
    return row | {
        "status": outcome.status,
        "right": sum(verdict == checks.RIGHT for verdict in verdicts.values()),
        "out of": len(verdicts),
        "proofs to read": ", ".join(proofs),
        **verdicts,
    }


def _start_row(submission: Submission, assignments: Mapping[str, Assignment]) -> Row:
    """The file's owner, or else the status and the evidence that say why it has none."""
    row: Row = {"stem": submission.owner, "file": submission.file.path}
    _add_notes(row, submission.file.problem, *submission.notes)
    if submission.owner:
        return row
    is_conflict = submission.evidence and not submission.candidates
    for source, stems in submission.evidence.items():
        names = sorted(assignments[stem].student.name for stem in stems)
        _add_notes(row, f"{source}: {' or '.join(names[:5])}{' or others' * (len(names) > 5)}")
    _add_notes(row, "" if submission.evidence else "nothing in it or its path names a student")
    _add_notes(row, "give it an owner with --assign FILE STUDENT")
    return row | {"status": "conflict" if is_conflict else "unidentified"}


def _add_notes(row: Row, *notes: str) -> Row:
    row["notes"] = "; ".join(filter(None, [str(row.get("notes", "")), *notes]))
    return row


def _describe_handout_mismatch(notebook: Notebook, assignments: Mapping[str, Assignment]) -> str:
    """Why `notebook` is not from this key's handout, or "" if it may be."""
    expected = next(iter(assignments.values())).seeds.keys()
    numbers = set(notebook.title_numbers) or notebook.called_numbers
    if numbers and (numbers != expected if notebook.title_numbers else not numbers & expected):
        return f"it holds Exercises {', '.join(sorted(numbers))}, not {', '.join(expected)}"
    drawn_seeds = {seed for seed in notebook.seeds if seed >= SEED_RANGE[0]}
    if drawn_seeds and all(drawn_seeds.isdisjoint(a.seeds.values()) for a in assignments.values()):
        return "its seeds are not in this key"
    return ""


def _describe_failures(outcome: Outcome) -> Iterator[str]:
    """Notes on the failed cells. Truncation keeps the first failure of each status."""
    seen = Counter[str]()
    ranked = []
    for index, (status, message) in sorted(outcome.failures.items()):
        text = message or status
        ranked.append((seen[status], index, text.rstrip(": ")))
        seen[status] += 1
    for _, index, text in sorted(sorted(ranked)[:MAX_NOTED_FAILURES], key=itemgetter(1)):
        yield f"code cell {index + 1}: {text}"
    if outcome.status == "unavailable package":
        yield "the marks may be too low for that reason"


def _note_repeated_students(rows: Sequence[Row]) -> None:
    counts = Counter(row["stem"] for row in rows if row["stem"])
    for row in rows:
        if counts[row["stem"]] > 1:
            _add_notes(row, f"one of {counts[row['stem']]} notebooks")


def _list_other_files(
    submissions: Sequence[Submission], rows: list[Row], assignments: Mapping[str, Assignment]
) -> list[Row]:
    """Add each file that was not graded to its student's row, and return rows for the rest."""
    rows_by_stem = {row["stem"]: row for row in reversed(rows) if row["stem"]}
    uploaders = {file: s.owner for s in submissions for file in s.attachments.values()}
    listed_paths = {row["file"] for row in rows}
    new_rows = []
    # Files with a problem go first, so that a student's other files can join that row.
    for submission in sorted(submissions, key=lambda s: not s.file.problem):
        file = submission.file
        stem = uploaders.get(file, submission.owner)
        if file.path in listed_paths and file.notebook:
            continue
        if stem in rows_by_stem and not file.problem:
            row = rows_by_stem[stem]
            row["other files"] = f"{row.get('other files', '')}; {file.path}".removeprefix("; ")
            continue
        row = {"status": "no notebook"} | _start_row(submission, assignments)
        new_rows.append(row | {"status": "corrupt"} if file.problem else row)
        if stem:
            rows_by_stem.setdefault(stem, new_rows[-1])
    return new_rows


def _list_absent_students(
    submissions: Sequence[Submission], rows: Sequence[Row], assignments: Mapping[str, Assignment]
) -> list[Row]:
    """A "missing" row for each student who has no row."""
    anonymous_count = sum(
        not s.is_uploader_listed or (not s.evidence and bool(s.file.notebook or s.file.problem))
        for s in submissions
    )
    note = f"{format_count(anonymous_count, 'file')} from an unknown sender may be theirs"
    stems = assignments.keys() - {row["stem"] for row in rows}
    return [{"stem": s, "status": "missing", "notes": note * bool(anonymous_count)} for s in stems]


def _note_unresolved_files(submissions: Sequence[Submission], rows: Sequence[Row]) -> None:
    """Point each student's rows to the files without an owner that may be theirs."""
    paths_without_owner = {row["file"] for row in rows if not row["stem"]}
    unowned = [s for s in submissions if s.file.path in paths_without_owner]
    for row in rows:
        if files := [s.file for s in unowned if row["stem"] in s.possible_owners]:
            _add_notes(row, f"see {_join_paths(files)}")
            if row["status"] in ("missing", "no notebook"):
                row["status"] = "unresolved"


def _join_paths(files: Sequence[ReturnedFile]) -> str:
    return "; ".join(file.path for file in files)


def _build_table(rows: list[Row], assignments: Mapping[str, Assignment]) -> Table:
    for row in rows:
        if assignment := assignments.get(str(row.get("stem") or "")):
            student = assignment.student
            row |= {"student": student.name, "id": student.identifier, "email": student.email}
    rows.sort(key=lambda row: (not row.get("stem"), row.get("stem") or ""))
    columns = [*COLUMNS, *next(iter(assignments.values())).parts]
    return Table({name: [_clean_cell(row.get(name, "")) for row in rows] for name in columns})


def _clean_cell(value: object) -> object:
    """Text within a spreadsheet's cell size, without control characters or lone surrogates."""
    if not isinstance(value, str):
        return value
    text = re.sub("[\0-\x1f\ud800-\udfff]", " ", value)
    return text if len(text) <= 30_000 else f"{text[:30_000]}…"
