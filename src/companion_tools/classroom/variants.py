"""Chooses seeds whose answers differ, so that copying a classmate's answers earns nothing."""

import zlib
from dataclasses import dataclass

import numpy as np

from companion import checks
from companion_tools.classroom.answers import to_plain_data

# Two numbers that round alike to three significant digits differ by at most 1%.
RELATIVE_TOLERANCE = 0.011
MAX_CONSECUTIVE_DUPLICATES = 400
SEED_RANGE = (10**6, 2**31)


@dataclass(frozen=True)
class Variant:
    seed: int
    task: checks.Task


class AnswerIndex:
    """The expected answers of several variants of one exercise, for vectorised comparison."""

    def __init__(self, task: checks.Task) -> None:
        self.rows = {name: _encode_answer(part)[None] for name, part in task.parts.items()}

    def add(self, task: checks.Task) -> None:
        for name, part in task.parts.items():
            self.rows[name] = np.vstack([self.rows[name], _encode_answer(part)])

    def match_parts(self, task: checks.Task) -> np.ndarray:
        """Bool [part, variant]: whether the variant has the same answer as `task`."""
        matches = []
        for name, part in task.parts.items():
            row = _encode_answer(part)
            tolerance = RELATIVE_TOLERANCE * np.abs(row) if row.dtype.kind == "f" else 0
            matches.append((np.abs(self.rows[name] - row) <= tolerance).all(axis=1))
        return np.array(matches)


def _encode_answer(part: checks.Part) -> np.ndarray:
    """The expected answer as a vector: its floats, or else one integer hash for exact matching."""
    if np.asarray(part.expected).dtype.kind == "f":
        return np.ravel(np.asarray(part.expected))
    return np.array([zlib.crc32(repr(to_plain_data(part.expected)).encode())], dtype=np.int64)


def choose_variants(number: str, student_count: int, rng: np.random.Generator) -> list[Variant]:
    """Up to `student_count` variants whose answers differ from each other's and the textbook's.

    Twice as many are drawn, and those that share the fewest single parts are kept.
    """
    index = AnswerIndex(checks.exercise(number))
    candidates: list[Variant] = []
    duplicate_count = 0
    while len(candidates) < 2 * student_count and duplicate_count < MAX_CONSECUTIVE_DUPLICATES:
        seed = int(rng.integers(*SEED_RANGE))
        task = checks.exercise(number, seed)
        duplicate_count += 1
        if not index.match_parts(task).all(axis=0).any():
            index.add(task)
            candidates.append(Variant(seed, task))
            duplicate_count = 0
    chosen = []
    shared_part_counts = np.zeros(len(candidates))
    for _ in range(min(student_count, len(candidates))):
        best = int(shared_part_counts.argmin())
        chosen.append(candidates[best])
        shared_part_counts += index.match_parts(candidates[best].task)[:, 1:].sum(axis=0)
        shared_part_counts[best] = np.inf
    return chosen
