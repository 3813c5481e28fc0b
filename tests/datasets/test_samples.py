"""Gaps, names, frames and numeric alphabets in `as_sample`."""

import io
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion import chains
from companion.sequences import as_sample, as_symbols

each_frame_library = pytest.mark.parametrize("library", ["pandas", "polars"])


def list_pieces(sample):
    return [(sample.names[origin], list(piece)) for origin, piece in zip(sample.origins, sample)]


@given(st.lists(st.lists(st.sampled_from([0, 1, 2, None])), min_size=1))
def test_sequences_are_split_at_missing_values(sequences):
    expected = []
    for name, sequence in enumerate(sequences):
        runs = itertools.groupby(sequence, lambda symbol: symbol is None)
        expected += [(name, list(run)) for is_gap, run in runs if not is_gap] or [(name, [])]
    arrays = [np.array(sequence, float) for sequence in sequences]
    for x in sequences, arrays, list(map(np.ma.masked_invalid, arrays)):
        sample = as_sample(x)
        assert list_pieces(sample) == expected
        assert sample.gap_count == len(expected) - len(sequences)
        assert sample.missing_count == sum(sequence.count(None) for sequence in sequences)


@pytest.mark.parametrize(
    ("x", "alphabet", "expected"),
    [
        (["a", "b", "", "a"], None, ["ab", "a"]),
        (["a", "b", "", "a"], "ab", ["ab", "a"]),
        (["", "a"], "ab", ["", "a"]),
        (["a", float("nan"), float("nan"), "b"], None, ["a", "b"]),
        ([0, None, 1], "ab", ["a", "b"]),
        ("NNACGTNNNGAN", None, ["ACGT", "GA"]),
        ("acgunnga", None, ["acgu", "ga"]),
        ("ACGT" * 9 + "RAC", None, ["ACGT" * 9, "AC"]),
        ("ANRA", "ACGT", ["A", "A"]),
        ("ACGTNNA", "ACGTN", ["ACGTNNA"]),
        ("YNNY", None, ["YNNY"]),
        ("MKNACGT", None, ["MKNACGT"]),
        ("MKVLAN*GHEWTRD*", None, ["MKVLAN", "GHEWTRD"]),
        ("a*b", None, ["a*b"]),
    ],
)
def test_gap_symbols(x, alphabet, expected):
    sample = as_sample(x, alphabet)
    assert list(map(str, sample)) == expected == list(map(str, as_sample(sample)))


def test_gap_code_does_not_collide_with_the_last_of_256_symbols():
    sample = as_sample([*range(256), None, 255])
    assert sample.codes.dtype == np.uint8 and sample.lengths.tolist() == [256, 1]


def test_no_count_crosses_a_gap():
    counts = chains.count({"p": ["a", "a", None, "b", "b"]}, 1)
    assert counts["a"].tolist() == [1, 0] and counts.sample.names == ("p",)
    with pytest.raises(ValueError, match="past must hold no missing value"):
        as_symbols([0, 1, None], name="past")


def test_samples_are_immutable_after_unpickling():
    sample = pickle.loads(pickle.dumps(as_sample({"p": [0, None, 1]})))
    assert list_pieces(sample) == [("p", [0]), ("p", [1])]
    arrays = sample.codes, sample.lengths, sample.origins, sample.starts, sample[0].codes
    assert not any(array.flags.writeable for array in arrays)


@each_frame_library
def test_wide_frame_has_one_sequence_per_row(library):
    make_frame = pytest.importorskip(library).DataFrame
    columns = {"id": ["p", "q"], "jan": ["a", "b"], "feb": [None, "b"], "mar": ["b", "a"]}
    expected = [("p", ["a"]), ("p", ["b"]), ("q", ["b", "b", "a"])]
    assert list_pieces(as_sample(make_frame(columns))) == expected
    assert list_pieces(as_sample(make_frame({"x": [0, 1]}))) == [("x", [0, 1])]
    long_frame = make_frame({"id": [1, 1, 2], "time": [1, 2, 1], "state": [1, 2, 2]})
    with pytest.raises(ValueError, match=r"datasets.read_sequences\(x\)"):
        as_sample(long_frame)


def test_numeric_alphabet_converts_to_values():
    x = as_symbols([-1, -1, 1, -1])
    np.savetxt(file := io.StringIO(), x, fmt="%d")
    assert np.mean(x) == -0.5 and file.getvalue().split() == ["-1", "-1", "1", "-1"]
    assert np.asarray(as_symbols("bab")).tolist() == [1, 0, 1]
    assert pytest.importorskip("pandas").Series(x).tolist() == [-1, -1, 1, -1]


def test_integers_are_not_indices_into_a_numeric_alphabet():
    model = chains.VLMC({(): [0.2, 0.3, 0.5]}, alphabet=(5, 7, 9))
    with pytest.raises(ValueError, match="holds 1, which is not in the alphabet"):
        model.log_likelihood([1, 2, 1, 2])
