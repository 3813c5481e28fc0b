"""The notebooks that readers download."""

import re
import symtable
from pathlib import Path

import pytest

from companion_tools import editions

ROOT = Path(__file__).parents[2]
parametrize_sources = pytest.mark.parametrize(
    "source", editions.list_sources(ROOT), ids=lambda s: s.stem
)


def find_global_names(code):
    """The global names that a cell binds, and those that it reads."""
    tables = [top := symtable.symtable(code, "cell", "exec")]
    for table in tables:
        tables += table.get_children()
    bound = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    symbols = [symbol for table in tables for symbol in table.get_symbols()]
    return bound, {s.get_name() for s in symbols if s.is_global() and s.is_referenced()}


@parametrize_sources
def test_no_visible_cell_needs_a_hidden_one(source):
    visible = {cell.source for cell in editions.build_notebook(source).cells}
    hidden = set()
    for cell in editions.build_notebook(source, assertions=True).cells:
        if cell.cell_type == "code":
            bound, read = find_global_names(cell.source)
            if cell.source in visible:
                hidden -= bound
                assert not hidden & read
            else:
                hidden |= bound


@parametrize_sources
def test_no_directive_or_link_to_a_source_shows(source):
    cells = editions.build_notebook(source).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert not re.search(r"^(:::|\+\+\+|:class:)|\{admonition\}|\.md[)#]", prose, re.MULTILINE)


def test_a_notebook_that_was_changed_is_kept(tmp_path):
    editions.write_all(ROOT, tmp_path)
    changed = tmp_path / "book/index.ipynb"
    changed.write_text("my work")
    assert editions.write_all(ROOT, tmp_path) == [changed]
    assert changed.read_text() == "my work"
