from inspect import getmodule

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion._kernels import gram_matrices
from companion.reference import lasso as reference
from companion.spacetime import Cumulative, Functions, Hawkes, ShortMemory, fit_lasso, moments
from spacetime.lasso.reference_design import build_design_matrix

dictionaries = st.builds(ShortMemory, st.integers(1, 13), st.booleans()) | st.builds(
    lambda pieces, width, constant: Cumulative(pieces * width, width, constant),
    st.integers(1, 4),
    st.integers(1, 3),
    st.booleans(),
)


def assert_equals_reference(trials, dictionary):
    result = moments(trials, dictionary)
    design, responses = build_design_matrix(trials, dictionary)
    assert result.observations == len(design)
    gram, b = reference.compute_moments(design, responses)
    np.testing.assert_array_equal(result.gram, gram)
    np.testing.assert_array_equal(result.b, b)
    np.testing.assert_array_equal(result.rates, responses.mean(axis=0))


@settings(max_examples=200)
@given(
    dictionaries, st.integers(1, 4), st.lists(st.integers(1, 25), max_size=3), st.integers(0, 99)
)
def test_b_and_g_equal_the_design_matrix(dictionary, neurons, lengths, seed):
    rng = np.random.default_rng(seed)
    rates = rng.choice([0, 0.1, 0.5, 1], neurons)
    lengths = [*lengths, max(dictionary.memory + 1, neurons) + seed % 7]
    assert_equals_reference([rng.random((n, neurons)) < rates for n in lengths], dictionary)


@pytest.mark.parametrize("dictionary", [Cumulative(4, 2), ShortMemory(3)])
def test_sums_span_chunks_and_exceed_uint8(dictionary, monkeypatch):
    monkeypatch.setattr(gram_matrices, "CHUNK_CELLS", 100)
    monkeypatch.setattr(getmodule(Cumulative), "BLOCK_CELLS", 1000)
    spikes = np.random.default_rng(0).random((3000, 3)) < [1, 0.6, 0.02]
    assert_equals_reference([np.asfortranarray(spikes), spikes[::-2]], dictionary)


def test_counts_above_65535_and_pieces_above_255():
    result = moments(np.ones((70_600, 1), bool), Cumulative(600, 300))
    np.testing.assert_array_equal(result.gram, np.outer([1, 300, 300], [1, 300, 300]))
    fit = fit_lasso(result, d=1e-6, refit=True)
    np.testing.assert_allclose(fit.predict(np.ones((601, 1), bool), clip=False), [[1]])


def test_custom_functions_reproduce_cumulative_dictionary():
    spikes = np.random.default_rng(1).random((400, 2)) < 0.4
    functions = {
        f"{j}, {piece}": lambda x, j=j, piece=piece: x[piece, j].sum(axis=0)
        for j in range(2)
        for piece in (slice(2, 4), slice(0, 2))
    }
    custom = moments(spikes, Functions(functions, 4, 2))
    built_in = moments(spikes, Cumulative(4, 2))
    np.testing.assert_array_equal(custom.gram, built_in.gram)
    np.testing.assert_array_equal(custom.b, built_in.b)
    assert custom.d() == built_in.d()


def test_d_uses_the_width_and_counts_the_constant():
    result = moments(np.zeros((1008, 3), bool), Cumulative(8, 4))
    assert result.d(0.1) == pytest.approx(4 * np.sqrt(np.log(2 * 7 / 0.1) / 2000))


def test_columns_name_the_neurons():
    frame = pd.DataFrame({"a": [0, 1, 1], "b": [1, 0, 0]})
    assert moments([frame, frame], ShortMemory(1)).labels == ("a", "b")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: Cumulative(0), "memory must be a whole number"),
        (lambda x: Cumulative(10**6), "memory must be a whole number"),
        (lambda x: Cumulative(10, 3), "width must divide"),
        (lambda x: ShortMemory(3, "yes"), "spontaneous"),
        (lambda x: moments(x, "hawkes"), "dictionary must be"),
        (lambda x: moments(x, Cumulative), "dictionary must be"),
        (lambda x: moments(x, Cumulative(50)), "memory must be below the length"),
        (lambda x: moments(x.T, Cumulative(1)), "transposed"),
        (lambda x: moments(x * 2, Cumulative(1)), "binary"),
        (lambda x: moments(np.zeros((2000, 50), bool), Cumulative(100)), "dictionary's size"),
        (lambda x: moments(np.zeros((2000, 500), bool), Cumulative(500, 500)), "neurons²"),
        (lambda x: Functions([len], 1), "dict from name to function"),
        (lambda x: Functions({"f": len}, 1, sources={"g": 0}), "sources must map"),
        (lambda x: moments(x, Functions({"f": len}, 1, sources={"f": 2})), "sources"),
        (lambda x: moments(x, Functions({"f": lambda p: p[-2, 0]}, 1)), "must work on"),
        (lambda x: moments(x, Functions({"f": lambda p: p[0, 0] or p[0, 1]}, 1)), "must work on"),
        (lambda x: moments(np.zeros((3000, 3000), bool), ShortMemory()), "past the limit"),
        (lambda x: moments(x, Functions({"f": lambda p: p[:, 0].any()}, 2)), "each case"),
        (lambda x: moments(x, Functions({"f": lambda p: 2 * p[-1, 0]}, 1)), "values of 'f'"),
        (lambda x: moments(x, Functions({"f": lambda p: np.nan * p[0, 0]}, 1)), "finite"),
    ],
)
def test_error_names_the_invalid_argument(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(np.ones((50, 2), bool))


def test_wide_windows_fit_the_browsers_32_bits():
    """Every window of these rasters at every offset would be a view of over 2 GB."""
    kernel = np.zeros((60, 60, 20))
    kernel[0, 1, 19] = 0.5
    spikes = Hawkes(0.05, kernel).simulate(35_000, rng=0)
    data = moments(spikes, Cumulative(20, spontaneous=False))
    assert data.b[19, 1] == pytest.approx((spikes[:-20, 0] & spikes[20:, 1]).mean())
    assert data.b[19, 1] / data.rates[0] == pytest.approx(0.55, abs=0.05)
