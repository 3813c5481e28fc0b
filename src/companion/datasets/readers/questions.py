"""The error for input that can be read in more than one way."""

import json
from collections.abc import Mapping

HEADER_CHOICES = {"it is a header": True, "it is data": False}


class AmbiguousInputError(ValueError):
    """The input has several readings, and the keyword argument `option` selects one.

    `cause` describes the ambiguity. `choices` maps the description of each reading to the value
    of `option` that selects it.
    """

    def __init__(self, cause: str, option: str, choices: Mapping[str, object]) -> None:
        super().__init__(cause, option, choices)
        self.cause = cause
        self.option = option
        self.choices = dict(choices)

    def __str__(self) -> str:
        advice = []
        for description, value in self.choices.items():
            literal = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else value
            advice.append(f"{self.option}={literal} ({description})")
        return f"{self.cause}; pass {' or '.join(advice)}"
