"""From scores to decisions: the equivalence number, and a choice among several families."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from companion._validation import format_value, validate_floats, validate_number
from companion.proteins.growth import fit_spst
from companion.proteins.residues import AMINO_ACIDS, Letters, Residues, Sequences, encode
from companion.proteins.segments import SegmentScorer
from companion.results import Displayable, Drawable, Table, Tabular, format_cell
from companion.studies import track_progress


@dataclass(frozen=True, eq=False, repr=False)
class Detection(Drawable):
    """The scores of a family's `members` and of `others`. A score above `threshold` is detected."""

    members: np.ndarray
    others: np.ndarray
    threshold: float

    @property
    def false_negatives(self) -> int:
        """The number of members that are not detected."""
        return int((self.members <= self.threshold).sum())

    @property
    def false_positives(self) -> int:
        """The number of others that are detected."""
        return int((self.others > self.threshold).sum())

    @property
    def rate(self) -> float:
        """The fraction of the members that is detected."""
        return 1 - self.false_negatives / len(self.members)

    def at(self, threshold: float) -> Detection:
        """The same scores under another `threshold`."""
        return replace(self, threshold=validate_number("threshold", threshold))

    def figure(self) -> Displayable:
        """Histograms of both groups' scores, with the threshold."""
        from companion.proteins._figures import draw_detection

        return draw_detection(repr(self), self.threshold, others=self.others, members=self.members)

    def __repr__(self) -> str:
        return (
            f"Threshold {format_cell(self.threshold)} detects {self.rate:.1%} of "
            f"{len(self.members):,} members. False negatives: {self.false_negatives:,}. "
            f"False positives: {self.false_positives:,}."
        )


def equivalence(members: ArrayLike, others: ArrayLike) -> Detection:
    """Set the threshold where false positives and false negatives are equally many.

    `members` and `others` are lists of scores. As many scores pass as there are members. Scores
    that tie at the threshold all fail, so a tie never raises the rate.

    >>> equivalence([9, 8, 3], [5, 2, 1])
    Threshold 4 detects 66.7% of 3 members. False negatives: 1. False positives: 1.
    """
    members = validate_floats("members", members)
    others = validate_floats("others", others)
    for name, scores in ("members", members), ("others", others):
        if scores.ndim != 1 or not len(scores):
            raise ValueError(f"{name} must be a non-empty list of scores; got shape {scores.shape}")
    below, above = np.sort(np.append(members, others))[len(others) - 1 : len(others) + 1]
    midpoint = below / 2 + above / 2
    return Detection(members, others, float(midpoint if midpoint < above else below))


@dataclass(frozen=True, eq=False, repr=False)
class Classifier[Name: Hashable](Tabular):
    """`scorers` and `thresholds` by family name, as `fit_classifier` returns them."""

    scorers: Mapping[Name, SegmentScorer]
    thresholds: Mapping[Name, float]
    false_rate: float

    def score(self, sequences: Sequences) -> np.ndarray:
        """The segment scores of `sequences`, as [sequence, family]."""
        residues = encode(sequences, next(iter(self.scorers.values())).model.alphabet)
        scorers = track_progress(self.scorers.values(), "Families")
        return np.column_stack([scorer.score(residues) for scorer in scorers])

    def classify(self, sequences: Sequences) -> list[Name | None]:
        """For each of `sequences`, the best-scoring family whose threshold it passes, or None."""
        scores = self.score(sequences)
        scores[scores <= list(self.thresholds.values())] = -1
        names = [None, *self.scorers]  # None gets the score 0
        return [names[index] for index in np.insert(scores, 0, 0, axis=1).argmax(axis=1)]

    def table(self) -> Table:
        """One row for each family, with its number of nodes and its threshold."""
        sizes = [len(scorer.model) for scorer in self.scorers.values()]
        thresholds = self.thresholds.values()
        return Table({"family": self.scorers, "nodes": sizes, "threshold": thresholds})


def fit_classifier[Name: Hashable](
    families: Mapping[Name, Sequences],
    others: Sequences | None = None,
    false_rate: float = 0.001,
    *,
    alphabet: Letters = AMINO_ACIDS,
    **settings: float,
) -> Classifier[Name]:
    """Fit SPST with `settings`, and a `SegmentScorer`, to each of `families`, a dict by name.

    A family's threshold passes at most `false_rate` of `others`, sequences that belong to no
    family. By default these are the reversed training sequences, which have the right lengths and
    composition and none of the motifs. A few sequences cannot estimate a small rate, so no
    threshold is below log(1000 / false_rate), which guarantees that rate on 1,000 random letters.

    >>> families = {"P-loop": ["GPPGTGKTLLAKA"] * 9, "zipper": ["NRIAAQKCRQKK"] * 9}
    >>> fit_classifier(families).classify(["MMGPPGTGKTLL", "RIAAQKCRQ", "WWWWWW"])
    ['P-loop', 'zipper', None]
    """
    if not isinstance(families, Mapping) or not families:
        raise TypeError(f"families must be a non-empty dict by name; got {format_value(families)}")
    false_rate = validate_number("false_rate", false_rate, 0, 1, "()")
    encoded = {name: encode(families[name], alphabet, f"families[{name!r}]") for name in families}
    if others is None:
        others = _reverse_sequences(list(encoded.values()))
    decoys = encode(others, alphabet, "others")
    if not len(decoys):
        raise ValueError("families, and others if given, must hold sequences; got none")
    scorers = {}
    thresholds = {}
    for name in track_progress(encoded, "Families"):
        scorers[name] = SegmentScorer(fit_spst(encoded[name], alphabet=alphabet, **settings))  # type: ignore[arg-type]
        quantile = np.sort(scorers[name].score(decoys))[-1 - int(false_rate * len(decoys))]
        thresholds[name] = max(float(quantile), math.log(1000 / false_rate))
    return Classifier(scorers, thresholds, false_rate)


def _reverse_sequences(families: list[Residues]) -> Residues:
    codes = np.concatenate([family.codes for family in families])
    lengths = np.concatenate([family.lengths for family in families])
    return Residues(np.roll(codes[::-1], 1), lengths[::-1], families[0].alphabet)
