"""Accepted forms of protein input, and the errors for invalid input."""

import numpy as np
import pytest

from companion import datasets, proteins
from companion.proteins import growth

FAMILY = ["MKVLAGPPGTGKT", "MRVLLGPPGSGKT", "MKILAGPPGTGKS"] * 3
MODEL = proteins.fit_spst(FAMILY)


@pytest.mark.parametrize("text", ["mkvlagpp", "MK--VL.AGPP", "MKVLAGPP*", "MKVL\nagpp*-\n"])
def test_case_gaps_and_a_final_stop_change_nothing(text):
    for scorer in MODEL, proteins.SegmentScorer(MODEL):
        assert scorer.score(text) == scorer.score(["MKVLAGPP"])
    assert np.array_equal(proteins.fit_pst(text).counts, proteins.fit_pst("MKVLAGPP").counts)


@pytest.mark.parametrize("letter", "XBZUOJx")
def test_unknown_residues_get_the_floor_and_split_a_training_sequence(letter):
    assert MODEL.score(letter * 30) == pytest.approx(np.log(0.001))
    assert MODEL.score(FAMILY[0] + letter) < MODEL.score(FAMILY[0])
    assert proteins.SegmentScorer(MODEL).score(letter * 30) == 0
    for fit in proteins.fit_spst, lambda family: proteins.fit_pst(family, p_min=0.08):
        assert fit(letter.join(FAMILY)).nodes == fit(FAMILY).nodes


def test_containers_and_alphabets():
    scores = MODEL.score(FAMILY)
    for x in dict(enumerate(FAMILY)), iter(FAMILY), np.array(FAMILY), proteins.encode(FAMILY):
        assert list(MODEL.score(x)) == list(scores)
    assert MODEL.score([list(x) for x in FAMILY]) == pytest.approx(scores)
    assert MODEL.score([]).shape == (0,) and MODEL.score(["A", "C"]).shape == (2,)
    weather = proteins.fit_spst([["sun", "rain"] * 9], depth=1, alphabet=["sun", "rain"])
    assert weather.contexts == ((("sun",),), (("rain",),))
    assert weather.table()["context"][1] == "sun"
    assert proteins.count("aA-*", "", alphabet="aA-*").tolist() == [1, 1, 1, 1]
    assert proteins.count(["αβα", "β"], "α", alphabet="αβ").tolist() == [0, 1]
    assert proteins.fit_pst("A" * 70_000, depth=2).counts[0, 0] == 70_000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MODEL.score(["MK", "M1K"]), r"sequences\[1\] holds '1'"),
        (lambda: proteins.fit_pst("ac*g", alphabet="acgt"), r"holds '\*'"),
        (lambda: proteins.fit_pst("family.fasta"), "file name"),
        (lambda: proteins.fit_spst(["kinase.fa", "data/globin.fa.gz"]), "file name"),
        (lambda: MODEL.score("MKé"), "holds 'é'"),
        (lambda: MODEL.score("m-K é1"), "holds 'é'"),
        (lambda: MODEL.score(["MK", "--*"]), "no residues"),
        (lambda: MODEL.score(["MK", None]), "only strings"),
        (lambda: MODEL.score(None), "sequences must"),
        (lambda: MODEL.score(b"MK"), "sequences must"),
        (lambda: MODEL.score("MK", window=0), "window"),
        (lambda: MODEL.score(proteins.encode("ac", "ac")), "another alphabet"),
        (lambda: MODEL.profile(FAMILY), "one sequence"),
        (lambda: proteins.fit_pst([]), "family"),
        (lambda: proteins.fit_spst("XXX"), "known residue"),
        (lambda: proteins.fit_spst("acgx", alphabet="acgt"), "holds 'x'"),
        (lambda: proteins.fit_spst(FAMILY, gamma=0.06), "gamma"),
        (lambda: proteins.fit_spst(FAMILY, gamma=0), "gamma"),
        (lambda: proteins.fit_spst(FAMILY, r_max=-1), "r_max"),
        (lambda: proteins.fit_spst(FAMILY, depth=10**6), "depth"),
        (lambda: proteins.fit_pst(FAMILY, p_min=float("nan")), "p_min"),
        (lambda: proteins.fit_pst([[1]], alphabet=range(99)), "limit"),
        (lambda: proteins.count(FAMILY, "A1"), "context"),
        (lambda: proteins.count(FAMILY, 3), "context"),
        (lambda: proteins.merges(proteins.fit_pst(FAMILY)), "fit_spst"),
        (lambda: proteins.merges(MODEL, "WWW"), "node"),
        (lambda: proteins.SegmentScorer(FAMILY), "model"),
        (lambda: proteins.SegmentScorer(MODEL, background=[1, 1]), "background"),
        (lambda: proteins.SuffixTree.from_laws({"": [0.5, 0.6]}, "01"), "sum 1"),
        (lambda: proteins.SuffixTree.from_laws({"0": [0.5, 0.5]}, "01"), "parent"),
        (lambda: proteins.SuffixTree.from_laws([1], "01"), "laws"),
        (lambda: proteins.equivalence([], [1]), "members"),
        (lambda: proteins.equivalence([1], [np.nan]), "others"),
        (lambda: proteins.fit_classifier(FAMILY), "dict"),
        (lambda: proteins.fit_classifier({"a": FAMILY}, others=[]), "others"),
    ],
)
def test_invalid_input_raises(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_tree_past_the_node_limit_raises_value_error(monkeypatch):
    monkeypatch.setattr(growth, "MAX_CELLS", 400)
    with pytest.raises(ValueError, match="lower depth"):
        proteins.fit_spst(FAMILY)


def test_training_splits_a_protein_at_an_inner_stop():
    family = datasets.read_sequences(b">whole\nMKVLAGHEW*\n>broken\nMKVLA*GHEW\n")
    model = proteins.fit_pst(family, depth=2)
    expected = proteins.fit_pst(["MKVLAGHEW", "MKVLA", "GHEW"], depth=2)
    assert model.nodes == expected.nodes and np.array_equal(model.counts, expected.counts)
    assert proteins.count(family, "A").sum() == 1
    assert model.score("MK*V") == model.score("MKXV")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_raises_type_error_and_its_column_is_accepted(library):
    frame = pytest.importorskip(library).DataFrame({"sequence": FAMILY})
    with pytest.raises(TypeError, match="column"):
        proteins.fit_spst(frame)
    assert proteins.fit_spst(frame["sequence"]).nodes == MODEL.nodes
