"""The index from the textbook's numbered items to pages and functions."""

import pkgutil
import re
from pathlib import Path

import pytest

COVERAGE_DIRECTORY = Path(__file__).parents[2] / "book/reference/coverage"
ROWS = [
    [cell.strip() for cell in line.strip("| ").split(" | ")]
    for path in sorted(COVERAGE_DIRECTORY.glob("*.md"))
    for line in path.read_text(encoding="utf-8").splitlines()
    if line.startswith("| ") and not line.startswith("| Textbook")
]
STATEMENTS = "Definition|Assumption|Theorem|Proposition|Lemma|Corollary|Example|Remark"
# The last number of each of the textbook's counters, by chapter.
COUNTERS = {
    STATEMENTS: {2: 28, 4: 13, 5: 37},
    "Exercise": {2: 10, 3: 4, 4: 5, 5: 9},
    "Figure": {2: 1, 3: 6, 4: 5},
    "Table": {3: 6},
}


@pytest.mark.parametrize("kinds", COUNTERS)
def test_every_numbered_item_is_listed(kinds):
    listed = {m[2] for row in ROWS if (m := re.match(rf"({kinds}) (\d\.\d+)\b", row[0]))}
    numbers = {
        f"{chapter}.{k + 1}" for chapter, last in COUNTERS[kinds].items() for k in range(last)
    }
    assert listed == numbers


def test_every_page_exists_and_names_its_item():
    invalid_items = []
    for item, pages, _ in ROWS:
        texts = [
            (COVERAGE_DIRECTORY / link).read_text(encoding="utf-8")
            for link in re.findall(r"\]\(([^)#]+)", pages)
        ]
        number = re.search(r"\d\.\d+", item)
        if not texts or (
            number and not any(re.search(rf"{re.escape(number[0])}\b", t) for t in texts)
        ):
            invalid_items.append(item)
    assert not invalid_items


def test_every_function_exists():
    names = {name for _, _, code in ROWS for name in re.findall(r"`([\w.]+)", code)}
    assert len(names) > 50
    for name in names:
        owner, _, member = f"companion.{name}".rpartition(".")
        owner_object = pkgutil.resolve_name(owner)
        assert hasattr(owner_object, member) or member in getattr(
            owner_object, "__dataclass_fields__", ()
        ), name
