"""The forms in which students write answers, and the messages that they get."""

from collections import Counter
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from companion import checks, proteins
from companion.checks import RIGHT, WRONG, Part, Verdict

SPST = [("ag", "at"), ("ct", "at"), ("a", "g"), ("cg", "g"), ("t", "g")]
SPST += [(letter, "c") for letter in "acgt"]
TREE = ["000", "100", "10", "1"]


def judge_answer(number, name, answer):
    return checks.exercise(number).parts[name].judge(answer)


@pytest.mark.parametrize(
    ("number", "name", "answer"),
    [
        ("2.1", "probability", 0.00107),
        ("2.1", "probability", 1.067e-3),
        ("2.1", "probability", Fraction(2, 1875)),
        ("2.1", "probability", Decimal("0.00107")),
        ("2.1", "probability", np.array(0.00107)),
        ("2.1", "probability", 0.4**2 * 0.6**2 * 0.667**2 * 0.333 * 0.5**3),
        ("5.7", "smallest", 0.187),
        ("5.7", "smallest", 0.188),
        ("5.7", "smallest", np.float32(0.187)),
        ("5.7", "smallest", np.float32(0.188)),
        ("3.4", "pst_score", -0.83086),
        ("3.4", "spst_score", -1.0178),
        ("4.3", "after_one", 0),
        ("4.3", "after_one", 0.1 + 0.2 - 0.3),
        ("2.10", "depth", 3.0),
        ("2.10", "depth", 0.3 / 0.1),
        ("2.10", "depth", np.int8(3)),
        ("3.3", "reachable", np.False_),
        ("3.3", "reachable", np.array(False)),
        ("2.5", "counts", ((3, 3), (3.0, 1))),
        ("2.5", "counts", Counter({"11": 1, "00": 3, "01": 3, "10": 3})),
        ("2.5", "counts", {(1, 1): 1, (0, 0): 3, (0, 1): 3, ("1", "0"): 3}),
        ("2.5", "counts", {1: {1: 1, 0: 3}, 0: {0: 3, 1: 3}}),
        ("2.5", "estimates", {"1": (0.75, Fraction(1, 4)), "0": np.array([0.5, 0.5])}),
        ("2.6", "best", {"a": 0.5, "b": 0.3, "c": 0.2}.values()),
        ("2.6", "best", np.array([[0.5], [0.3], [0.2]])),
        ("5.4", "inhibitory", [[True, True], [False, True]]),
        ("2.4", "contexts", tuple(TREE)),
        ("2.4", "contexts", np.array(TREE)),
        ("2.4", "contexts", dict.fromkeys(TREE)),
        ("2.4", "contexts", {"000", 100, 10, 1}),
        ("2.4", "contexts", [[0, 0, 0], (1, 0, 0), "1 0", np.ones(1)]),
        ("3.1", "words", ["GG", "ca", ("c", "g"), ["g", "a"]]),
        ("2.8", "example", [0, 1, 0, 1]),
        ("4.4", "pulse", (Fraction(1, 3), 1 / 3)),
        ("5.2", "shares", [0.5, 0, 1, 0, 0.667, 1, 1]),
    ],
)
def test_right_answer_is_accepted(number, name, answer):
    assert judge_answer(number, name, answer) == Verdict(RIGHT, "")


@pytest.mark.parametrize(
    ("number", "name", "answer", "message"),
    [
        ("2.1", "probability", 0.00106, "more digits (three significant digits or more)"),
        ("2.1", "probability", 0.0011, "more digits"),
        ("2.1", "probability", 0.001, "more digits"),
        ("3.4", "pst_score", -0.8308, "more digits (five decimal places or more)"),
        ("4.5", "bound", round(0.2**5, 3), "more digits"),
        ("5.2", "shares", [0.5, 0, 1, 0, 0.66, 1, 1], "more digits"),
        ("5.2", "shares", [0.5, 0, 1, 0, 0.687, 1, 1], "mix to"),
        ("5.7", "smallest", 0.1875 * 1.03, "none of the usual slips"),
        ("5.7", "diagonal", 0.56, "equals its own square"),
        ("4.3", "after_zero", 0, "none of the usual slips"),
        ("2.10", "depth", 3.001, "none of the usual slips"),
        ("5.7", "diagonal", "3/4", "without quotes"),
        ("5.7", "diagonal", "0.5", "without quotes"),
        ("2.6", "best", ["1/2", 0.3, 0.2], "without quotes"),
        ("2.6", "best", "[0.5, 0.3, 0.2]", "without quotes"),
        ("5.2", "shares", ["1/2", 0, 1, 0, "2/3", 1, 1], "without quotes"),
        ("4.4", "pulse", ["1/2", "1/2"], "without quotes"),
        ("3.3", "reachable", "False", "without quotes"),
        ("5.7", "diagonal", "75%", "percent sign"),
        ("5.7", "diagonal", 75, "percentage"),
        ("2.6", "best", [50, 30, 20], "percentage"),
        ("5.7", "diagonal", (0, 75), "decimal separator"),
        ("2.6", "best", [0, 5, 0, 3, 0, 2], "decimal separator"),
        ("5.7", "diagonal", np.array([0.75]), ".item()"),
        ("5.7", "smallest", np.complex128(0.1875), ".real"),
        ("2.6", "best", [0.5, None, 0.2], "no None"),
        ("2.6", "best", [0.2, 0.3, 0.5], "none of the usual slips"),
        ("2.5", "counts", {"0>0": 3}, "keys such as '00'"),
        ("2.5", "counts", [[3, 3], [3]], "shape (2, 2)"),
        ("2.4", "contexts", "000, 100, 10, 1", "its own quotes"),
        ("2.4", "contexts", map(str, TREE), "list(...)"),
        ("2.4", "contexts", {"000", "001", "01", "1"}, "backwards"),
        ("3.1", "words", {"ac", "gc", "ag", "gg"}, "older position"),
        ("2.1", "probability", 10**400, "one number"),
        ("2.1", "probability", range(10**9), "too large"),
    ],
)
def test_wrong_answer_gets_its_message(number, name, answer, message):
    verdict = judge_answer(number, name, answer)
    assert verdict.status == WRONG
    assert message in verdict.message


def test_quoted_decimal_is_judged_by_its_value_with_a_note():
    verdict = judge_answer("2.1", "probability", f"{2 / 1875:.3g}")
    assert verdict == Verdict(RIGHT, "Write numbers without quotes.")


@pytest.mark.parametrize(
    "convert",
    [
        lambda letters: letters[::-1],
        lambda letters: tuple(letters[::-1]),
        lambda letters: "{" + ", ".join(letters.upper()) + "}",
        set,
        frozenset,
        sorted,  # what the grader makes of a set
    ],
)
def test_letters_of_a_sparse_context_have_no_order(convert):
    answer = [tuple(map(convert, context)) for context in reversed(SPST)]
    assert judge_answer("3.2", "spst", answer).status == RIGHT
    assert judge_answer("3.2", "spst", [context[::-1] for context in answer]).status == WRONG
    assert judge_answer("3.2", "spst", answer[1:]).status == WRONG


def test_sparse_contexts_may_be_text_or_a_fitted_tree():
    tree = proteins.fit_spst(checks.exercise("3.2").family, 2, 1, 1, alphabet="acgt")
    assert judge_answer("3.2", "spst", tree).status == RIGHT
    assert judge_answer("3.2", "spst", set(map(proteins.spell_context, SPST))).status == RIGHT


def test_counter_may_omit_zero_counts():
    task = checks.exercise("3.2")
    windows = [x[index : index + 3] for x in task.family for index in range(len(x) - 2)]
    assert len(set(windows)) < 64
    assert task.check(counts=Counter(windows), totals=Counter(window[:2] for window in windows))


def test_slip_within_the_tolerance_is_named_unless_it_rounds_to_the_right_answer():
    part = Part(0.50012, {"slip": 0.50043})
    assert part.judge(0.5004) == part.judge(0.50043) == Verdict(WRONG, "slip")
    assert part.judge(0.5).status == part.judge(0.5001).status == RIGHT


def test_smaller_tolerance_asks_for_more_digits():
    part = Part(1 / 3, tolerance=3e-5)
    assert str(part.precision) == "five significant digits"
    assert part.judge(0.33333).status == RIGHT
    assert part.judge(0.333).status == WRONG


def test_self_containing_list_is_rejected():
    answer = []
    answer.append(answer)
    assert "too large" in judge_answer("2.6", "best", answer).message


@pytest.mark.parametrize(
    ("part", "answer", "expected_message"),
    [
        (Part([0.5, 0.25]), {0.5, 0.25}, "A set has no order"),
        (Part({"1", "00", "10"}), {1, 00, 10}, "its own quotes"),
        (Part({"1", "00", "10"}), {"1, 00, 10"}, "its own quotes"),
        (Part(0.0287), "0,0287", "decimal point"),
    ],
)
def test_a_wrong_container_or_spelling_is_named(part, answer, expected_message):
    assert expected_message in part.judge(answer).message
