import pickle

import numpy as np
import pytest

from companion import chains
from companion.sequences import as_sample

CHAIN = chains.VLMC({"1": [0.2, 0.8], "00": [0.5, 0.5], "10": [0.3, 0.7]})


@pytest.mark.parametrize(
    ("x", "alphabet", "expected"),
    [
        ("abca", None, [list("abca")]),
        ("a\0", None, [["a", "\0"]]),
        (list("abca"), None, [list("abca")]),
        (iter("aé"), None, [["a", "é"]]),
        ([7, -3, 7], None, [[7, -3, 7]]),
        (np.array([-128, 127, 0], np.int8), None, [[-128, 127, 0]]),
        (np.array([10**12, 5]), None, [[10**12, 5]]),
        (np.array([2**64 - 1, 2**64 - 3], np.uint64), None, [[2**64 - 1, 2**64 - 3]]),
        (np.array([True, False]), None, [[True, False]]),
        (np.array([0.5, 2.0]), None, [[0.5, 2.0]]),
        (np.array(list("ab")), None, [["a", "b"]]),
        (np.array([[0, 1], [1, 2]]), None, [[0, 1], [1, 2]]),
        ([np.array([4, 5]), [5, 6], []], None, [[4, 5], [5, 6], []]),
        ([1, "a", 2.5], None, [[1, "a", 2.5]]),
        (["sun", "rain"], ["rain", "sun"], [["sun", "rain"]]),
        ({"x": "ab", "y": "b"}, None, [["a", "b"], ["b"]]),
        (["ab", "b"], "ab", [["a", "b"], ["b"]]),
        ([(0, 1), (1, 1)], [(0, 1), (1, 1)], [[(0, 1), (1, 1)]]),
        (np.array([1, 0]), "ab", [["b", "a"]]),
        ([1, 2], "21", [["1", "2"]]),
    ],
)
def test_supported_inputs_are_parsed_as_sequences(x, alphabet, expected):
    assert [list(sequence) for sequence in as_sample(x, alphabet)] == expected


def test_symbols_convert_to_alphabet_indices():
    x = CHAIN.simulate(50, rng=0)
    assert len(x) == 50 and "".join(map(str, np.asarray(x))) == str(x)
    assert CHAIN.log_likelihood(np.asarray(x)) == CHAIN.log_likelihood(x)


def test_results_do_not_alias_their_inputs():
    x = np.array([0, 1] * 20, np.uint8)
    law = np.array([0.5, 0.5])
    counts = chains.count(x, 1)
    chain = chains.VLMC({"": law}, "01")
    x[:] = 0
    law[:] = 0
    assert counts.sample[0][1] == 1 and chain.predict("").sum() == 1


@pytest.mark.parametrize(
    "x",
    [
        [0, 1, None, 1, 0],
        np.array([0, 1, np.nan, 1, 0]),
        ["a", "b", float("nan"), "b", "a"],
        np.ma.masked_equal([0, 1, 9, 1, 0], 9),
    ],
)
def test_no_count_crosses_a_missing_value(x):
    counts = chains.count(x, 1)
    assert [counts[[a]].tolist() for a in counts.alphabet] == [[0, 1], [1, 0]]


def test_counts_too_wide_for_a_table_still_display():
    assert chains.count(np.arange(9_000), 1)._repr_html_() is None


def test_a_renewal_symbol_is_found_in_a_raw_sample():
    assert chains.renewal_symbol("001" * 200) == "1"


def test_the_shape_of_predictions_follows_the_input():
    assert CHAIN.predict("01").shape == CHAIN.predict([0, 1]).shape == (2,)
    assert CHAIN.predict(["01"]).shape == CHAIN.predict([[1]]).shape == (1, 2)
    assert CHAIN.predict(np.ones((5, 3), int)).shape == (5, 2)
    assert CHAIN.predict(["1", "00"]).shape == (2, 2) and CHAIN.predict(["0", "1"]).shape == (2,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: chains.count(["sun", "rain"]), r"ambiguous.*\[x\].*list\(s\)"),
        (lambda: chains.count(""), "at least one symbol"),
        (lambda: chains.count([]), "at least one symbol"),
        (lambda: chains.count(5), "x must be a sequence"),
        (lambda: chains.count({0, 1}), "x must be a sequence"),
        (lambda: chains.count([0, [1]]), "hashable"),
        (lambda: chains.count(np.zeros((9, 1))), "shape"),
        (lambda: chains.count(np.arange(70_000)), "limit"),
        (lambda: chains.count(np.arange(60_000), 1).table(), "limit"),
        (lambda: chains.count(np.arange(4_000_000) % 200, 1000), "limit"),
        (lambda: chains.count("0101", 4), "depth must be below"),
        (lambda: chains.count("0101", 1.5), "depth must be a whole number"),
        (lambda: chains.count("01" * 9999, 5000), "from 0 to 1,000"),
        (lambda: chains.count("012", alphabet="01"), "'2', which is not in the alphabet"),
        (lambda: chains.count("01", alphabet="001"), "each symbol once"),
        (lambda: chains.count("0101", 1)["01"], "at most depth=1"),
        (lambda: chains.fit_bic(chains.count("0101", 1), 2), "was counted with depth=1"),
        (lambda: chains.fit_bic("0101", 1, c=1, penalty=1), "not both"),
        (lambda: chains.fit_bic("0101", 1, c=-1), "c must"),
        (lambda: chains.fit_context("0101", 1, float("nan")), "threshold must"),
        (lambda: chains.fit_ctw("0101", 1, beta=0.2), "beta must"),
        (lambda: chains.champions("0101", 1, incidence=lambda w, a: a == "0"), "forbids '1'"),
        (lambda: chains.fit_smc("0101", 1, renewal="1"), "too few blocks"),
        (lambda: chains.fit_smc("0101", 1, fractions=(0.9, 0.3)), "fractions"),
        (lambda: chains.Tree(["0", "10"]), "'0' is a suffix of '10'"),
        (lambda: chains.Tree([]), "must hold a word"),
        (lambda: chains.VLMC({"0": [0.5, 0.6], "1": [1, 0]}), "row of 0 must sum to 1"),
        (lambda: chains.VLMC({"0": [-1, 2], "1": [1, 0]}), r"in \[0, 1\]"),
        (lambda: chains.VLMC({"0": [1, 0], "1": [1]}), "must list 2 numbers"),
        (lambda: chains.VLMC({"1": [0.5, 0.5], "00": [0.5, 0.5]}), r"none is given for \.\.\.10"),
        (lambda: chains.VLMC({"": [0.5, 0.5]}), "give alphabet="),
        (lambda: chains.VLMC({"0": [1, 0], "1": [0, 1]}).simulate(3), "several stationary laws"),
        (lambda: CHAIN.predict("0"), "no context ends the past"),
        (lambda: CHAIN.predict([0, 1, None]), "pasts must hold no missing value"),
        (lambda: CHAIN.simulate(-1), "n must"),
        (lambda: CHAIN.simulate(10**12), "n must"),
        (lambda: CHAIN.simulate(5, rng="seed"), "rng must"),
        (lambda: chains.Renewal([0.5, 2]), "q must"),
        (lambda: chains.Renewal(lambda k: [0.1, 0.2]), "q must return one"),
        (lambda: chains.count("0101", 2).log_likelihood(["0", "00", "1"]), "no tree"),
        (lambda: chains.count("0101", 2).log_likelihood([]), "must hold a word"),
        (lambda: chains.fit_bic(chains.count("0101", 1), alphabet=2), "alphabet must"),
        (lambda: chains.fit_smc("0101", 1, fractions=(0.3, [1, 2])), "fractions"),
        (lambda: chains.VLMC({"": [[0.5], [0.5]]}, "01"), "must list 2 numbers"),
        (lambda: chains.VLMC({"": [1, [0]]}, "01"), "must list 2 numbers"),
        (lambda: chains.VLMC({"": [1, 0]}, "01", fallback=[1]), "fallback must"),
        (lambda: chains.VLMC({"sun": [1]}, ["sun"]), "tuple of symbols"),
        (lambda: chains.VLMC.from_dict(CHAIN.to_dict() | {"transitions": 3}), "to_dict"),
        (lambda: chains.loss_of_memory(chains.fit_bic("0101")), r"VLMC.*\.model"),
        (lambda: chains.memory_coefficients({"": [1]}, 3), "chain must be a VLMC"),
        (lambda: chains.consistency_bound(CHAIN, n=10**200, depth=2, penalty=1), "n must"),
    ],
)
def test_invalid_input_raises_a_descriptive_error(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("is_unpickled", [False, True])
def test_results_are_immutable(is_unpickled):
    fit = chains.fit_smc(CHAIN.simulate(500, rng=0), 2, resamples=5, rng=0)
    renewal = chains.Renewal([0.2, 0.5])
    expected = fit.table().to_csv(), fit.model.entropy_rate()  # Fills the cached properties.
    if is_unpickled:
        fit, renewal = pickle.loads(pickle.dumps((fit, renewal)))
    automaton = fit.model.automaton
    arrays = [fit.deltas, fit.p_values, fit.champions.c_min, fit.champions.sizes, renewal.q]
    arrays += [fit.model.stationary_law(), *fit.model.transitions.values()]
    arrays += [automaton.laws, automaton.successors, automaton.is_safe, *automaton.closed_classes]
    assert not any(array.flags.writeable for array in arrays)
    with pytest.raises(TypeError, match="immutable"):
        fit.settings["level"] = 0.5
    log_likelihood = fit.log_likelihood
    fit.counts.nodes().log_likelihood[:] = 0
    fit.counts[""][:] = 0
    fit.model.transitions.clear()
    assert fit.log_likelihood == log_likelihood and fit.counts[""].sum() == 498
    assert (fit.table().to_csv(), fit.model.entropy_rate()) == expected
