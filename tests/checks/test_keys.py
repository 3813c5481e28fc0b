"""Every exercise's key, over 200 seeds: its data, and the verdicts on right and wrong answers."""

import hashlib
import re
from decimal import ROUND_DOWN, ROUND_HALF_DOWN, ROUND_HALF_UP, Decimal
from functools import cache

import numpy as np
import pytest

from companion import checks
from companion.checks import RIGHT, WRONG, Verdict

# Digests of each exercise's data and part names. Stored grading keys depend on them.
DIGESTS = {
    "2.1": "71ef0869cef5",
    "2.2": "9c410936237e",
    "2.3": "73caf88164be",
    "2.4": "41522b424b4d",
    "2.5": "52b1fc4bfa34",
    "2.6": "eb0b7e69cd29",
    "2.7": "10e7e64c87ce",
    "2.8": "79c00f7e92db",
    "2.9": "52c2be2a1593",
    "2.10": "bc1699bbfd84",
    "3.1": "2a876ecdbba0",
    "3.2": "a117fc797e0e",
    "3.3": "e81e94f91334",
    "3.4": "2ca2a273528a",
    "4.1": "f4aa5f1e2da9",
    "4.2": "a74f707bdc84",
    "4.3": "acdf75b76512",
    "4.4": "a0f2eea2dd8e",
    "4.5": "8d029bcdea55",
    "5.1": "d49e429e872c",
    "5.2": "f7ea7966b794",
    "5.3": "ddb22a97149c",
    "5.4": "6ccf3c2dc6c2",
    "5.5": "602f47d6b6b0",
    "5.6": "a9394e5e0ce0",
    "5.7": "9bcb32b8d1b5",
    "5.8": "7afe920cc087",
    "5.9": "edf8eb2ceb69",
}
WITHOUT_VARIANTS = {"2.4", "3.3", "4.4"}
each_exercise = pytest.mark.parametrize("number", DIGESTS)


@cache
def build_tasks(number):
    # Handouts draw their seeds from the whole 31-bit range.
    seeds = [0] if number in WITHOUT_VARIANTS else [*range(190), *range(2**31 - 10, 2**31)]
    return [checks.exercise(number, seed) for seed in seeds]


def compute_digest(number):
    text = repr([(dict(task.given), list(task.parts)) for task in build_tasks(number)])
    rounded = re.sub(r"\d+\.\d+", lambda match: f"{float(match[0]):.8e}", text)
    return hashlib.sha256(rounded.encode()).hexdigest()[:12]


@cache
def list_distinct_parts(number):
    """(name, part) over all seeds, without repeats."""
    return list(
        {
            (name, repr(part.expected), repr(part.slips), repr(part.standard_error)): (name, part)
            for task in build_tasks(number)
            for name, part in task.parts.items()
        }.values()
    )


def list_inexact_parts(number):
    parts = list_distinct_parts(number)
    return [(name, part) for name, part in parts if str(part.precision) not in ("None", "exact")]


def round_values(values, part, extra_digits=0, mode=ROUND_HALF_UP):
    """Round in decimal arithmetic, to the digits that `part` asks for plus `extra_digits`."""

    def round_value(value):
        decimal = Decimal(f"{value:.12g}" if abs(value) > 1e-12 else 0)
        exponent = -part.decimals if part.decimals else decimal.adjusted() - 2
        return float(decimal.quantize(Decimal(1).scaleb(exponent - extra_digits), mode))

    array = np.asarray(values, dtype=float)
    return np.reshape([round_value(value) for value in array.flat], array.shape).tolist()


def is_equal(first, second):
    if isinstance(first, set):
        return first == second
    return np.allclose(first, second, rtol=1e-9, atol=1e-12)


@each_exercise
def test_data_and_part_names_are_unchanged(number):
    assert compute_digest(number) == DIGESTS[number]


@each_exercise
def test_every_correct_rounding_is_right(number):
    for name, part in list_distinct_parts(number):
        assert part.judge(part.expected) == Verdict(RIGHT, ""), name
    for name, part in list_inexact_parts(number):
        for extra_digits, mode in (0, ROUND_HALF_UP), (0, ROUND_HALF_DOWN), (1, ROUND_HALF_UP):
            answer = round_values(part.expected, part, extra_digits, mode)
            assert part.judge(answer) == Verdict(RIGHT, ""), (name, part.expected, answer)


@each_exercise
def test_an_error_of_three_percent_is_wrong(number):
    for name, part in list_distinct_parts(number):
        if part.precision is None or name == "pulse":  # every multiple of a right pulse is right
            continue
        expected = np.asarray(part.expected, dtype=float)
        # A correct simulation can be 3% off, so there the 3% go beyond its sampling error.
        error = 0.03 * expected * (abs(expected) > 1e-12) + 4.5 * part.standard_error
        errors = [error if error.any() else 0.001]
        if not part.flaw and np.count_nonzero(error) > 1:
            smallest = abs(error[error != 0]).min()
            errors.append(np.where(abs(error) == smallest, error, 0))
        for answer in [expected + sign * error for error in errors for sign in (1, -1)]:
            assert part.judge(answer).status == WRONG, (name, expected, answer)


@each_exercise
def test_every_slip_is_wrong_and_named(number):
    slip_count = 0
    collision_count = 0
    for name, part in list_distinct_parts(number):
        is_inexact = str(part.precision) not in ("None", "exact")
        for slip in part.slips.values():
            if is_equal(slip, part.expected):
                continue
            slip_count += 1
            messages = [key for key, other in part.slips.items() if is_equal(slip, other)]
            assert part.judge(slip) == Verdict(WRONG, messages[0]), (name, part.expected, slip)
            if not is_inexact:
                continue
            rounded = round_values(slip, part)
            if rounded == round_values(part.expected, part):
                collision_count += 1
                rounded = round_values(slip, part, extra_digits=1)
            assert part.judge(rounded).message in part.slips, (name, part.expected, slip)
    # A slip that rounds to the right answer cannot be detected until a further digit is given.
    assert collision_count < 0.005 * slip_count


@each_exercise
def test_too_few_digits_are_a_near_miss(number):
    for name, part in list_inexact_parts(number):
        if part.flaw or part.standard_error:
            continue
        for extra_digits, mode in (-1, ROUND_HALF_UP), (0, ROUND_DOWN):
            answer = round_values(part.expected, part, extra_digits, mode)
            verdict = part.judge(answer)
            if verdict.status == RIGHT:
                is_allowed = np.isclose(answer, part.expected, rtol=2.001e-3)
                for tie_mode in ROUND_HALF_UP, ROUND_HALF_DOWN:
                    is_allowed |= np.equal(answer, round_values(part.expected, part, 0, tie_mode))
                assert is_allowed.all(), (name, answer)
            elif verdict.message in part.slips:
                assert np.allclose(answer, part.slips[verdict.message], rtol=5e-3), (name, answer)
            else:
                assert "more digits" in verdict.message, (name, part.expected, answer)
