"""Cross-validation of an estimator, over whole sequences or contiguous blocks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from companion._validation import format_value, validate_choice, validate_integer
from companion.chains.fits import Fit
from companion.chains.weighting import fit_ctw
from companion.results import Table, Tabular
from companion.sequences import Sample, as_sample
from companion.studies import track_progress


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Tabular):
    """The held-out log loss of each fold, whose parts are "sequences" or "blocks" (`by`).

    `losses` (nats per symbol), `symbol_counts` and `tree_sizes` have shape [fold].
    """

    by: str
    losses: np.ndarray
    symbol_counts: np.ndarray
    tree_sizes: np.ndarray

    @property
    def log_loss(self) -> float:
        """The mean over all symbols, each predicted by the fit that did not see it."""
        return float(np.average(self.losses, weights=self.symbol_counts))

    def summary(self) -> str:
        text = f"Log loss {self.log_loss:.4g} nats per symbol"
        return f"{text}, over {len(self.losses)} folds of {self.by}."

    def table(self) -> Table:
        columns = {
            "fold": list(range(len(self.losses))),
            "held-out symbols": self.symbol_counts.tolist(),
            "contexts": self.tree_sizes.tolist(),
            "log loss": self.losses.tolist(),
        }
        return Table(columns, self.summary())


def cross_validate(
    x: object,
    estimator: Callable[[Sample], Fit] = fit_ctw,
    folds: int = 5,
    *,
    by: str | None = None,
    adaptive: bool = True,
    alphabet: object = None,
) -> CrossValidation:
    """Fit ``estimator(training)`` without each of `folds` parts of `x`, and score that part.

    With ``by="sequences"``, the default if there are at least `folds`, sequence i is held out in
    fold i mod `folds`. With ``by="blocks"`` the folds are consecutive blocks of equal length. Every
    fit has the alphabet of the whole of `x`. `Fit.predict_probabilities` explains `adaptive`.

    >>> round(cross_validate("0110" * 500).log_loss, 2)
    0.0
    """
    if not callable(estimator):
        raise TypeError(f"estimator must be a function like fit_bic; got {format_value(estimator)}")
    sample = as_sample(x, alphabet)
    folds = validate_integer("folds", folds, 2)
    origins, ranks = np.unique(np.repeat(sample.origins, sample.lengths), return_inverse=True)
    if by is None:
        by = "sequences" if len(origins) >= folds else "blocks"
    is_by_sequence = validate_choice("by", by, ["sequences", "blocks"]) == "sequences"
    limit, unit = (len(origins), "sequences") if is_by_sequence else (sample.size, "symbols")
    if folds > limit:
        raise ValueError(f"folds must be at most the number of {unit} in x, {limit}; got {folds}")
    times = np.arange(sample.size, dtype=np.int64)
    fold_ids = ranks % folds if is_by_sequence else times * folds // sample.size
    losses = np.zeros(folds)
    tree_sizes = np.zeros(folds, int)
    for fold in track_progress(range(folds), "Cross-validation"):
        fit = estimator(_select_positions(sample, fold_ids != fold))
        test = _select_positions(sample, fold_ids == fold)
        losses[fold] = fit.compute_log_loss(test, adaptive=adaptive)
        tree_sizes[fold] = fit.size
    return CrossValidation(by, losses, np.bincount(fold_ids), tree_sizes)


def _select_positions(sample: Sample, is_selected: np.ndarray) -> Sample:
    """Return the symbols marked in `is_selected` [position], split where others are omitted."""
    times = np.flatnonzero(is_selected)
    starts = np.flatnonzero((np.diff(times, prepend=-2) > 1) | (sample.offsets()[times] == 0))
    origins = np.repeat(sample.origins, sample.lengths)[times[starts]]
    lengths = np.diff(starts, append=len(times))
    return Sample(sample.codes[times], lengths, sample.alphabet, sample.names, origins)
