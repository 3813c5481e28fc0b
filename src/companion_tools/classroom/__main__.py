"""The two commands of a course."""

import argparse
from collections import Counter
from pathlib import Path

from companion._validation import validate_integer, validate_number
from companion.results import format_count
from companion_tools.classroom.class_list import read_class_list
from companion_tools.classroom.execution.monitor import Limits
from companion_tools.classroom.grading import grade_handout
from companion_tools.classroom.handout import write_handout
from companion_tools.classroom.students import assign_stems


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m companion_tools.classroom")
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("handout", help="write a notebook for each student, and a key")
    command.add_argument("students", type=Path, help="one name a line, or a table of students")
    command.add_argument("exercises", nargs="+", help="such as 2.5 2.9")
    command.add_argument("--out", type=Path, required=True, help="a new directory")
    command.add_argument("--seed", type=int, help="makes the same variants again")
    command.add_argument("--encoding", help="of the class list; detected by default")
    command.set_defaults(run=_run_handout)

    command = commands.add_parser("grade", help="run returned notebooks in isolation and mark them")
    command.add_argument("key", type=Path, help="the handout's key.json")
    command.add_argument("returned", type=Path, help="a directory, an archive or one notebook")
    command.add_argument("--out", type=Path, required=True, help="a new CSV file")
    command.add_argument("--timeout", type=float, default=120, help="seconds for each cell")
    command.add_argument("--memory", type=int, default=2000, help="megabytes for each notebook")
    command.add_argument("--jobs", type=int, default=2, help="notebooks to run at once")
    command.add_argument(
        "--assign",
        nargs=2,
        action="append",
        default=[],
        metavar=("FILE", "STUDENT"),
        help="grade FILE, as the marks name it, for STUDENT (a name, id or email); repeatable",
    )
    command.add_argument(
        "--no-isolation",
        action="store_true",
        help="run students' code through papermill, with your files, network and permissions",
    )
    command.set_defaults(run=_run_grade)

    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except (ValueError, OSError, RuntimeError) as error:
        parser.exit(1, f"error: {error}\n")


def _run_handout(arguments: argparse.Namespace) -> None:
    students = assign_stems(read_class_list(arguments.students, arguments.encoding))
    output_directory = arguments.out
    seed = None if arguments.seed is None else validate_integer("--seed", arguments.seed)
    warnings = write_handout(Path.cwd(), students, arguments.exercises, output_directory, seed)
    print(
        f"Wrote {format_count(len(students), 'notebook')} in {output_directory / 'students'}, for:"
    )
    print(*(student.name for student in students.values()), sep="; ")
    print(*warnings, f"Keep {output_directory / 'key.json'} and key.csv to yourself.", sep="\n")


def _run_grade(arguments: argparse.Namespace) -> None:
    marks_path = arguments.out
    if marks_path.exists():
        raise FileExistsError(f"{marks_path} exists; choose a new name, so that no marks are lost")
    marks_path.parent.mkdir(parents=True, exist_ok=True)
    limits = Limits(
        timeout=validate_number("--timeout", arguments.timeout, 0, 86_400, ends="(]"),
        memory_bytes=validate_integer("--memory", arguments.memory, 300, 4000) * 10**6,
    )
    marks = grade_handout(
        arguments.key,
        arguments.returned,
        limits,
        job_count=validate_integer("--jobs", arguments.jobs, 1),
        is_isolated=not arguments.no_isolation,
        overrides=arguments.assign,
    )
    marks.to_csv(marks_path)
    counts = Counter(marks["status"])
    print(f"Wrote {marks_path}: {', '.join(f'{n} {status}' for status, n in counts.items())}.")


if __name__ == "__main__":
    main()
