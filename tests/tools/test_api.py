"""The reference that is written from the docstrings."""

import ast
import re
from pathlib import Path

import pytest

from companion_tools import api

PAGES = sorted((Path(__file__).parents[2] / "book/reference/api").glob("*.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_call_has_a_readable_signature_and_a_description(page):
    text = api.expand_markers(page.read_text(encoding="utf-8"))
    entries = re.findall(r"### `\w+`\n\n```python\n(.*)\n```\n\n(.*)", text)
    assert entries
    for signature, description in entries:
        ast.parse(f"def {signature}: ...")
        assert len(signature) < 250 and description, signature
        # A dataclass without a docstring is given its signature as one.
        assert not description.startswith(signature.split("(")[0] + "("), signature
