"""Prediction of held-out sequences from a fit."""

import warnings
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from companion._kernels.chain_prediction import TreeMixture
from companion._validation import check_size_limit, format_value, validate_choice
from companion.chains.counts import MAX_TABLE_SIZE
from companion.sequences import Alphabet, Sample, as_sample, is_textual


def predict_sample(
    mixture: TreeMixture,
    alphabet: Alphabet,
    initial_counts: np.ndarray,
    test: object,
    adaptive: bool,
    has_all_symbols: bool,
) -> np.ndarray:
    """Return [position, symbol] for `test`, or [position, 1] for the symbols that occur.

    `initial_counts` [symbol] counts the first symbols of a panel, and is otherwise zero.
    """
    validate_choice("adaptive", adaptive, [True, False])
    sample = _parse_test(test, alphabet)
    if has_all_symbols:
        advice = "use compute_log_loss, or pass a part of test"
        check_size_limit("positions × symbols", sample.size * len(alphabet), MAX_TABLE_SIZE, advice)
    is_unknown = sample.codes >= len(alphabet)
    codes = sample.codes * ~is_unknown
    times = np.arange(sample.size)
    # The past restarts after an unknown symbol, as it does after a gap.
    is_restart = (sample.offsets() == 0) | np.roll(is_unknown, 1)
    past_lengths = times - np.maximum.accumulate(times * is_restart)
    sequence_ids = np.repeat(sample.origins, sample.lengths)
    is_update = (past_lengths >= mixture.depth) & ~is_unknown & adaptive
    probabilities = mixture.predict(codes, past_lengths, sequence_ids, is_update, has_all_symbols)
    # A first symbol follows `initial_counts`, with the root's prediction as one more observation.
    starts = np.flatnonzero(np.diff(sequence_ids, prepend=-1))
    start_counts = initial_counts if has_all_symbols else initial_counts[codes[starts], None]
    probabilities[starts] = (probabilities[starts] + start_counts) / (initial_counts.sum() + 1)
    if not has_all_symbols:  # The root's estimate for a symbol with count 0.
        probabilities[is_unknown] = 1 / (2 * int(mixture.table.total[0]) + len(alphabet) + 1)
    return probabilities


def _parse_test(test: object, alphabet: Alphabet) -> Sample:
    """Return `test` over `alphabet` followed by its unknown symbols, with a warning if any."""
    test = list(test) if isinstance(test, Iterator) else test
    try:
        return as_sample(test, alphabet, "test")
    except ValueError:
        unknown = [symbol for symbol in _list_symbols(test, alphabet) if symbol not in alphabet]
    sample = as_sample(test, [*alphabet, *unknown], "test")
    warnings.warn(
        f"test holds {format_value(unknown)}, outside the fit's alphabet {format_value(alphabet)}. "
        "Each is scored as a symbol with count 0, and the past restarts after it. To model them, "
        "list all symbols in alphabet= when fitting",
        stacklevel=4,
    )
    return sample


def _list_symbols(test: object, alphabet: Alphabet) -> Alphabet:
    """Return the symbols of `test`. Strings in a list are sequences if `alphabet` is textual."""
    is_collection = isinstance(test, Iterable) and not isinstance(test, str | Mapping)
    if is_collection and not hasattr(test, "columns"):
        items = list(test)  # type: ignore[call-overload]
        if all(isinstance(item, str) for item in items):
            test = "".join(items) if is_textual(alphabet) else [items]
    return as_sample(test, name="test").alphabet
