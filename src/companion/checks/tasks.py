"""An exercise with its data, and the report on a set of answers."""

import html
from collections.abc import Mapping
from dataclasses import dataclass

from companion.checks.parts import BLANK, RIGHT, WRONG, Part, Verdict


@dataclass(frozen=True, repr=False)
class Report:
    """`verdicts` maps each checked part's name to its `Verdict`. True if all are right."""

    verdicts: Mapping[str, Verdict]

    def __bool__(self) -> bool:
        return all(verdict.status == RIGHT for verdict in self.verdicts.values())

    def __repr__(self) -> str:
        symbols = {RIGHT: "✓", WRONG: "✗", BLANK: "○"}
        return "\n".join(
            f"{symbols[verdict.status]} {name}: {verdict.status}. {verdict.message}".strip()
            for name, verdict in self.verdicts.items()
        )

    def _repr_html_(self) -> str:
        return f'<p style="white-space: pre-line">{html.escape(repr(self))}</p>'


@dataclass(frozen=True, repr=False)
class Task:
    """An exercise's data (`given`, also as attributes) and its answers (`parts`).

    `proof` says that it also asks for an argument, which only a person can judge.
    """

    given: Mapping[str, object]
    parts: Mapping[str, Part]
    proof: bool = False
    variable: str = "task"

    def __getattr__(self, name: str) -> object:
        if name not in vars(self).get("given", ()):
            raise AttributeError(f"this exercise gives no {name!r}")
        return self.given[name]

    def check(self, **answers: object) -> Report:
        """Judge the `answers`, given by part name, and return a `Report`."""
        if not answers or answers.keys() - self.parts.keys():
            raise ValueError(f"this exercise asks for {list(self.parts)}; got {list(answers)}")
        return Report({name: self.parts[name].judge(answer) for name, answer in answers.items()})

    def __repr__(self) -> str:
        lines = [f"{self.variable}.{name} = {value!r}" for name, value in self.given.items()]
        return "\n".join([*lines, f"Asks for: {', '.join(self.parts)}"])
