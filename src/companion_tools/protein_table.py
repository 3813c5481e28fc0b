"""Rerun Table 3.1 and the held-out study on the full protein database, and store the results.

The segment score's settings are chosen on every second family, with splits of their own. The other
ten families play no part in that choice, and are reported apart.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from companion import datasets, proteins
from companion.datasets.protein_families import DATA, RESULTS, ProteinSet
from companion.results import Table
from companion.studies import track_progress

DATABASE = Path("data/proteins/swissprot_old_accessions.fasta.xz")
SPLITS = range(5)
TUNING_SPLITS = (100, 101)
GRID = [{"shrinkage": k, "word": word} for word, k in product((0, 3, 4), (2, 4, 8))]
type Row = dict[str, Any]  # a table row, whose columns differ in type
type ScoreFunction = Callable[[proteins.Residues], np.ndarray]


class Experiment:
    """A database, encoded once, on which any score is evaluated at the equivalence number."""

    def __init__(self, data: ProteinSet) -> None:
        self.data = data
        self.residues = proteins.encode(data.sequences)
        self.tuning_families = data.families[::2]

    def count_detections(self, family: str, held_out: Iterable[str], score: ScoreFunction) -> Row:
        """Score the database, and count the detected members of `family` and of `held_out`."""
        scores = score(self.residues)
        indices = {name: index for index, name in enumerate(self.data.sequences)}
        member_indices = [indices[name] for name in self.data.members(family)]
        detection = proteins.equivalence(scores[member_indices], np.delete(scores, member_indices))
        is_detected = scores[[indices[name] for name in held_out]] > detection.threshold
        return {
            "members": len(member_indices),
            "found": len(member_indices) - detection.false_negatives,
            "false positives": detection.false_positives,
            "held out": len(is_detected),
            "held out found": int(is_detected.sum()),
        }

    def evaluate_grid(self) -> list[Row]:
        """Return each setting of `GRID` with its mean held-out rate on the tuning families."""
        rates = []
        tasks = list(product(self.tuning_families, TUNING_SPLITS))
        for family, split in track_progress(tasks, "Tuning"):
            training, held_out = self.data.split(family, split)
            model = proteins.fit_spst(training)
            scorers = (proteins.SegmentScorer(model, **settings) for settings in GRID)
            rows = (self.count_detections(family, held_out, scorer.score) for scorer in scorers)
            rates.append([compute_held_out_rate([row]) for row in rows])
        means = np.mean(rates, axis=0).round(2).tolist()
        return [{**settings, "held out %": mean} for settings, mean in zip(GRID, means)]

    def evaluate_methods(self, family: str, split: int, **settings: int) -> Iterator[Row]:
        """Yield one row for each method. `settings` go to the `SegmentScorer`."""
        training, held_out = self.data.split(family, split)
        sparse_model = proteins.fit_spst(training)
        methods: dict[str, ScoreFunction] = {
            "PST": proteins.fit_pst(training).score,
            "SPST": sparse_model.score,
            "F-SPST": partial(sparse_model.score, window=80),
            "segment": proteins.SegmentScorer(sparse_model, **settings).score,
        }
        half = "tuning" if family in self.tuning_families else "test"
        for method, score in methods.items():
            counts = self.count_detections(family, held_out, score)
            yield {"family": family, "half": half, "split": split, "method": method, **counts}


def compute_held_out_rate(rows: Iterable[Row]) -> float:
    """Return the mean percentage of held-out members detected."""
    return 100 * fmean(row["held out found"] / row["held out"] for row in rows)


def summarize_study(study: list[Row]) -> Table:
    """Return each method's mean detection rates over the families and splits of `study`."""
    summaries = []
    for method in dict.fromkeys(row["method"] for row in study):
        rows = [row for row in study if row["method"] == method]
        rate = 100 * fmean(row["found"] / row["members"] for row in rows)
        summary = {"method": method, "all members": rate, "held out": compute_held_out_rate(rows)}
        for half in "tuning", "test":
            half_rows = [row for row in rows if row["half"] == half]
            summary[f"held out, {half} half"] = compute_held_out_rate(half_rows)
        summaries.append(summary)
    return Table.from_rows(summaries, "Mean percentage detected at the equivalence number")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m companion_tools.protein_table", description=__doc__)
    parser.add_argument("--database", type=Path, default=DATABASE, help="default: %(default)s")
    parser.add_argument(
        "--out", type=Path, default=Path(str(DATA)), help="default: the package's data"
    )
    options = parser.parse_args(arguments)
    if not options.out.is_dir():
        parser.error(f"--out must be an existing directory; got {options.out}")
    try:
        experiment = Experiment(datasets.swiss_prot(options.database))
    except (OSError, ValueError) as error:
        parser.error(f"{error}. Run this at the root of the repository, or give --database")
    tuning = experiment.evaluate_grid()
    best = max(tuning, key=lambda row: row["held out %"])
    settings = {name: best[name] for name in GRID[0]}
    study: list[Row] = []
    for family, split in track_progress(list(product(experiment.data.families, SPLITS)), "Study"):
        study += experiment.evaluate_methods(family, split, **settings)
    for name, rows in ("tuning", tuning), ("study", study):
        text = Table.from_rows(rows).to_csv()
        (options.out / RESULTS[name]).write_text(text.replace("\r\n", "\n"), encoding="utf-8")
    print(Table.from_rows(tuning, "Settings tried on the tuning families"), end="\n\n")
    print(summarize_study(study))


if __name__ == "__main__":
    main()
