import itertools

import pytest

from companion import chains, datasets, rhythm
from rhythm.oracles import enumerate_substrings


@pytest.mark.parametrize("length", range(1, 7))
def test_incidence_allows_exactly_what_some_text_contains(length):
    words = map("".join, itertools.product("01234", repeat=length))
    allowed = {word for word in words if rhythm.incidence(word[:-1], word[-1])}
    assert allowed == enumerate_substrings(length)


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("1000", "1234"),  # Restriction 1 forbids 0.
        ("300", "0234"),  # Restriction 2 forbids 1.
        ("200", "014"),  # Restriction 3 forbids 2 and 3; the unlisted 20*4 is allowed.
        ("4", "23"),  # Restriction 4.
        ("10", "01234"),  # The unlisted 10*1 is allowed.
        ("0000", "014"),  # By restriction 1, only 2 can precede four zeros.
    ],
)
def test_listed_incidence_applies_only_the_four_listed_restrictions(word, expected):
    assert "".join(a for a in "01234" if rhythm.listed_incidence(word, a)) == expected


@pytest.mark.parametrize(("variety", "expected"), [("BP", False), ("EP", True)])
def test_textbook_procedure_splits_context_2_only_in_european_corpus(variety, expected):
    options = {"incidence": rhythm.listed_incidence, "df": "transitions"}
    fit = chains.fit_smc(datasets.portuguese(variety), 4, rng=0, **options)
    assert ("2" in fit.tree.inner_nodes) == expected


def test_incidence_accepts_integers_and_rejects_unknown_symbols():
    assert rhythm.incidence((2, 0), 1) and not rhythm.incidence((2, 0), 4)
    with pytest.raises(ValueError, match="word holds '5'"):
        rhythm.incidence("25", "0")
    with pytest.raises(ValueError, match="symbol"):
        rhythm.incidence("2", "01")


def test_violations_report_count_and_first_position():
    table = rhythm.violations(["2102", "2111004", "40", "300001"])
    assert table["count"] == (1, 1, 0, 1, 2, 0)
    assert table["first"] == ((3, 0), (3, 0), None, (2, 0), (1, 1), None)


@pytest.mark.parametrize("variety", ["BP", "EP"])
def test_corpus_satisfies_all_restrictions(variety):
    corpus = datasets.portuguese(variety)
    assert rhythm.violations(corpus)["count"] == (0,) * 6
    path = chains.champions(corpus, 4, incidence=rhythm.incidence)
    # 00, 10, 20, 30, 1, 2, 3 and 4 allow 5, 4, 2, 4, 4, 2, 4 and 2 symbols.
    assert (path[1].size, path[1].df) == (8, 27 - 8)
