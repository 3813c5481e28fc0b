import csv
import io
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

from companion import chains, checks, studies
from companion.checks import Part
from companion.results import Table, Verbatim, freeze_value


def test_an_executor_changes_no_result():
    trial = lambda rng: rng.random()
    sequential = studies.monte_carlo(trial, 20, rng=3)
    with ThreadPoolExecutor(2) as executor:
        assert studies.monte_carlo(trial, 20, rng=3, executor=executor) == sequential
    assert len(set(sequential)) == 20


def test_the_site_shows_no_progress_bar(monkeypatch):
    items = [1, 2]
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert studies.track_progress(items, "work") is not items
    monkeypatch.setenv("COMPANION_STATIC", "1")
    assert studies.track_progress(items, "work") is items


def test_text_stays_text_in_a_table():
    table = Table({"=h": ["=1+1", "</script>", "NA", " @x"], "n": [-1, 2.5, 3, 4]})
    rows = list(csv.reader(io.StringIO(table.to_csv())))
    assert rows == [["'=h", "n"], ["'=1+1", "-1"], ["</script>", "2.5"], ["NA", "3"], ["' @x", "4"]]
    assert "&lt;/script&gt;" in table._repr_html_()


@pytest.mark.parametrize(
    "contexts",
    [["0000", "0010", "001"], ["0", "1"], ["1E5", "1 2", "-1", "1/2", "MAR1", ".5"], ["NA", "nan"]],
)
def test_contexts_stay_text_in_csv(contexts):
    pandas = pytest.importorskip("pandas")
    columns = {"context": map(Verbatim, contexts), "id": ["007"] * len(contexts)}
    text = Table(columns | {"p": [0.5] * len(contexts)}).to_csv()
    frame = pandas.read_csv(io.StringIO(text))
    assert frame["context"].tolist() == [f"'{context}" for context in contexts]
    assert frame["p"].dtype == float and text.count('"007"') == len(contexts)


def test_fitted_contexts_survive_a_csv_round_trip():
    pandas = pytest.importorskip("pandas")
    fit = chains.fit_bic("0001001" * 200, 4)
    for table in fit.table(), fit.model.table():
        frame = pandas.read_csv(io.StringIO(table.to_csv()))
        assert frame["context"].tolist() == [f"'{context}" for context in table["context"]]


def test_unambiguous_contexts_are_written_unchanged():
    contexts = ["λ", "ACGT", "NAG", "state1 state2", "[ILV]G"]
    assert "'" not in Table({"context": map(Verbatim, contexts)}).to_csv()


def test_arrays_and_dicts_are_frozen_at_every_index_of_a_tuple():
    _, array, (_, mapping) = freeze_value((None, np.zeros(2), ("a", {"k": np.zeros(2)})))
    assert not array.flags.writeable and not mapping["k"].flags.writeable
    with pytest.raises(TypeError, match="immutable"):
        mapping["k"] = 1


@pytest.mark.parametrize(
    ("part", "right", "wrong"),
    [
        (Part(2 / 1875), [Fraction(2, 1875), 0.001067], [0, 0.0011, "x", [2 / 1875], np.nan]),
        (Part(1000), [1000.0], [1001]),
        (Part(0.5, standard_error=0.01), [0.54], [0.56]),
        (
            Part({"0", "01"}),
            [["01", "0"], {(0,), (0, 1)}, chains.Tree(["0", "01"])],
            [{"0", "10"}, "001"],
        ),
        (Part({""}), [["λ"], [()]], [set()]),
        (Part("the root"), [" The  Root"], ["root", 3]),
        (Part(False), [np.False_], [True, 0]),
    ],
)
def test_answers_in_their_usual_spellings(part, right, wrong):
    assert {part.judge(answer).status for answer in right} == {checks.RIGHT}
    assert {part.judge(answer).status for answer in wrong} == {checks.WRONG}
    assert part.judge(None).status == checks.BLANK


@pytest.mark.parametrize("number", [2.5, "2.99", "9.1", "two"])
def test_an_unknown_exercise_is_named(number):
    with pytest.raises(ValueError, match="names an exercise"):
        checks.exercise(number)
