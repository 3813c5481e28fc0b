"""The conversion of a page's MyST into a notebook's Markdown."""

import inspect

from companion.reference import lasso
from companion_tools import editions

HEAD = "---\njupytext:\n  text_representation: {extension: .md, format_name: myst}\n---\n\n"


def convert_page(directory, text):
    (directory / "page.md").write_text(HEAD + text, encoding="utf-8")
    return editions.build_notebook(directory / "page.md").cells[0].source


def test_a_source_marker_becomes_the_source_of_its_function(tmp_path):
    name = lasso.__all__[0]
    markdown = convert_page(tmp_path, f"<!-- source: companion.reference.lasso.{name} -->\n")
    assert markdown == f"```python\n{inspect.getsource(getattr(lasso, name))}```"


def test_no_blockquote_marker_is_inserted_into_a_formula(tmp_path):
    body = "Costs `$1`, if $a +\nb$:\n\n$$\nx > 0,\n$$\n\n```\n$ a\n$ b\n```"
    assert convert_page(tmp_path, f":::{{admonition}} Rule\n{body}\n:::\n").split("\n> ")[1:] == [
        "Costs `$1`, if $a + b$:\n>",
        "$$ x > 0, $$\n>",
        *["```", "$ a", "$ b", "```"],
    ]
