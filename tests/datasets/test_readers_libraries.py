"""Other libraries' objects give the same results as plain ones, and none is imported for it."""

import subprocess
import sys

import numpy as np
import pytest

from companion import chains, neurons, spacetime

SPIKES = neurons.GLNetwork([[0, 0.5], [0, 0]], baseline=0.1).simulate(5_000, rng=0)
WORDS = ["NA", "n", "n", "NA", "=1+1"] * 40
frames = pytest.mark.parametrize("library", ["pandas", "polars"])


def assert_same_estimates(spikes):
    graphs = [neurons.estimate_graph(x).sensitivity for x in (spikes, SPIKES)]
    np.testing.assert_array_equal(*graphs)
    np.testing.assert_array_equal(*(spacetime.fit_lasso(x).coefficients for x in (spikes, SPIKES)))


@frames
def test_columns_of_symbols(library):
    module = pytest.importorskip(library)
    for values in WORDS, [*"abb"] * 50, [0, 1, 1] * 50:
        column = module.DataFrame({"x": values})["x"]
        assert chains.fit_bic([column], 2).contexts == chains.fit_bic([values], 2).contexts
    assert chains.fit_bic(column, 2).contexts == chains.fit_bic(values, 2).contexts
    assert chains.count(module.Series(["a", None, "b"]), 0).sample.gap_count == 1


@frames
def test_columns_of_times_and_frames_of_bins(library):
    module = pytest.importorskip(library)
    times = [module.Series(np.flatnonzero(train)) for train in SPIKES.T]
    assert np.array_equal(neurons.bin_spikes(times, 1, 0, len(SPIKES)), SPIKES)
    assert_same_estimates(module.DataFrame({"a": SPIKES[:, 0], "b": SPIKES[:, 1].astype(int)}))


@pytest.mark.parametrize("kind", ["csr_array", "csc_matrix", "coo_array"])
def test_sparse_rasters(kind):
    assert_same_estimates(getattr(pytest.importorskip("scipy.sparse"), kind)(SPIKES))


def test_neo_spike_trains():
    neo, units = pytest.importorskip("neo"), pytest.importorskip("quantities")
    first, second = (10 * np.flatnonzero(train) + 5 for train in SPIKES.T)
    trains = [
        neo.SpikeTrain(first, units="ms", t_stop=50_000),
        neo.SpikeTrain(second / 1000, units="s", t_stop=50),
    ]
    assert np.array_equal(neurons.bin_spikes(trains, 10 * units.ms), SPIKES)


@pytest.mark.skipif(sys.platform == "emscripten", reason="needs a subprocess")
def test_none_of_them_is_imported():
    code = "import sys, companion.workbench; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert {"pandas", "polars", "scipy", "neo", "vl_convert"}.isdisjoint(loaded.stdout.split())
