"""A student's identity, and the stem that names their notebook."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Student:
    """One row of a class list. `identifier` and `email` are empty if the list has none."""

    name: str
    identifier: str = ""
    email: str = ""


def slugify(text: str) -> str:
    """Lower-case words joined by hyphens, without accents."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", unaccented).casefold()))


def assign_stems(students: Sequence[Student]) -> dict[str, Student]:
    """Map a unique file name stem to each student. Namesakes get their id or email appended."""
    name_counts = Counter(slugify(student.name)[:80] for student in students)
    by_stem: dict[str, Student] = {}
    for student in students:
        stem = slugify(student.name)[:80]
        if not stem:
            raise ValueError(f"the name {student.name!r} has no letter or digit")
        if name_counts[stem] > 1 and (suffix := student.identifier or student.email):
            stem = f"{stem}-{slugify(suffix)[:40]}"
            student = Student(f"{student.name} ({suffix})", student.identifier, student.email)
        if stem in by_stem:
            raise ValueError(
                f"the class list has {student.name!r} twice; add an id or email column"
            )
        by_stem[stem] = student
    return by_stem
