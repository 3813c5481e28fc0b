"""A local log-odds score on the same trees, which detects more held-out members than S and S′."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from companion._kernels import proteins_scores as kernel
from companion._validation import format_value, validate_integer, validate_number
from companion.proteins.models import SuffixTree
from companion.proteins.residues import Residues, Sequences, encode, encode_one, make_background
from companion.results import format_cell, freeze_value


@dataclass(frozen=True, eq=False, repr=False)
class SegmentScorer:
    """The largest sum of log[q(xᵢ|context) / background(xᵢ)] over a segment of a sequence.

    q is the law at a node of `model`, shrunk towards its parent's: the parent's q counts as
    `shrinkage` observations for each distinct letter seen at the node. It is then smoothed as in
    (3.9). A residue that completes a word of `word` letters seen earlier in the same sequence adds
    at most 0, so that a repeat counts only once; `word=0` turns this off.

    `background` [letter] defaults to the composition of Swiss-Prot, and to the uniform distribution
    in another alphabet.

    >>> from companion.proteins import fit_spst
    >>> scorer = SegmentScorer(fit_spst(["GPPGTGKTLLAKA"] * 9))
    >>> scorer.segment("MWWGPPGTGKTWW")
    slice(3, 11, None)
    """

    model: SuffixTree
    shrinkage: float = 8.0
    word: int = 3
    background: ArrayLike | None = None
    _scanner: kernel.Scanner = field(init=False)

    def __post_init__(self) -> None:
        model = self.model
        if not isinstance(model, SuffixTree) or model.family is None:
            raise TypeError(f"model must come from fit_pst or fit_spst; got {format_value(model)}")
        word = validate_integer("word", self.word, 0, 4)
        background = make_background(self.background, model.alphabet)
        shrinkage = validate_number("shrinkage", self.shrinkage, 0, 1e9)
        laws = kernel.shrink_distributions(model.counts, model.parents, model.levels, shrinkage)
        log_odds = np.log(model.smooth(laws) / background)
        min_value = np.log(model.settings["gamma"] / background.max())
        scanner = kernel.Scanner(model.children, model.levels, log_odds, min_value)
        vars(self).update(word=word, background=freeze_value(background), _scanner=scanner)

    def _compute_log_odds(self, residues: Residues) -> np.ndarray:
        values = self._scanner.scan_positions(residues.codes)
        if self.word:
            width = self._scanner.width
            repeats = kernel.find_repeats(residues.codes, residues.lengths, width, self.word)
            values[repeats] = np.minimum(values[repeats], 0)
        return values

    def score(self, sequences: Sequences) -> np.ndarray:
        """The log-odds in nats of the best segment, which is at least 0, as an array [sequence]."""
        return encode(sequences, self.model.alphabet)._score_chunks(
            lambda chunk: kernel.sum_best_segments(self._compute_log_odds(chunk), chunk.starts)
        )

    def profile(self, sequence: Sequences) -> np.ndarray:
        """The log-odds of each residue of one `sequence`, after the rule on repeats."""
        return self._compute_log_odds(encode_one(sequence, self.model.alphabet))[1:]

    def segment(self, sequence: Sequences) -> slice:
        """The slice of the best segment of one `sequence`, counting residues and not gaps."""
        totals = np.append(0, self.profile(sequence).cumsum())
        stop = int((totals - np.minimum.accumulate(totals)).argmax())
        return slice(stop - int(totals[stop::-1].argmin()), stop)

    def __reduce__(self) -> tuple[object, ...]:
        return SegmentScorer, (self.model, self.shrinkage, self.word, self.background)

    def __repr__(self) -> str:
        shrinkage = format_cell(self.shrinkage)
        return f"Segment score, shrinkage {shrinkage}, word {self.word}, on {self.model}"
