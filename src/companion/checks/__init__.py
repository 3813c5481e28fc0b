"""Answer checks for the exercises.

>>> task = exercise("2.5")
>>> task.check(counts=None).verdicts["counts"].status
'not answered'
"""

import re
from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules

from companion._validation import validate_integer
from companion.checks import keys
from companion.checks.parts import BLANK, RIGHT, WRONG, Part, Verdict
from companion.checks.tasks import Report, Task

__all__ = ["exercise", "Task", "Report", "Part", "Verdict", "RIGHT", "WRONG", "BLANK"]


def exercise(number: str, seed: int = 0, *, variable: str = "task") -> Task:
    """The `Task` of the exercise with this `number`, such as "2.5".

    `seed` 0 is the textbook's version, and any other seed a variant with its own answers.
    `variable` is the name under which the task displays its data.
    """
    match = re.fullmatch(r"(\d)\.(\d+)", number) if isinstance(number, str) else None
    for module_info in iter_modules(keys.__path__):
        if match and module_info.name.startswith(f"chapter{match[1]}"):
            module = import_module(f"{keys.__name__}.{module_info.name}")
            if build_task := getattr(module, f"build_exercise_{match[2]}", None):
                return replace(build_task(validate_integer("seed", seed)), variable=variable)
    raise ValueError(f"number must be a string that names an exercise, like '2.5'; got {number!r}")
