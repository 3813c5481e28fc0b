"""Scoring and fitting on the full protein database."""

import math
from pathlib import Path

import numpy as np
from measure import Row, seconds

from companion import datasets, proteins
from companion_tools.protein_table import DATABASE


def make_python_scorer(model):
    """Return a plain Python baseline for S: nested dicts, and one descent for each residue."""
    log_probabilities = np.log(model.smooth(model.probabilities)).tolist()
    nodes = [({}, dict(zip(model.alphabet, row))) for row in log_probabilities]
    for (children, _), row in zip(nodes, model.children.tolist()):
        children.update((a, nodes[child]) for a, child in zip(model.alphabet, row) if child)
    root = nodes[0]
    floor = math.log(model.settings["gamma"])

    def score_sequence(sequence):
        total = 0.0
        for t, letter in enumerate(sequence):
            node = root
            while t and (child := node[0].get(sequence[t - 1])):
                node = child
                t -= 1
            total += node[1].get(letter, floor)
        return total / len(sequence)

    return score_sequence


def rows():
    data = datasets.swiss_prot(Path(__file__).parents[2] / DATABASE)
    database = list(data.sequences.values())
    family = list(data.members("7tm_1").values())
    model = proteins.fit_spst(family)
    subset = database[::10]
    score_in_python = make_python_scorer(model)
    unambiguous = [x for x in subset[:200] if set(x) <= set(proteins.AMINO_ACIDS)]
    assert np.allclose(model.score(unambiguous), list(map(score_in_python, unambiguous)))

    scan_time = seconds(lambda: model.score(database), 2)
    fraction = sum(map(len, subset)) / sum(map(len, database))
    python_time = seconds(lambda: list(map(score_in_python, subset))) / fraction
    name = "SPST scores of 46,871 proteins; Python walk, scaled from a tenth"
    yield Row(name, scan_time, python_time, 25)
    yield Row("The same, ten times the database", seconds(lambda: model.score(database * 10)))
    yield Row("F-SPST scores, window 80", seconds(lambda: model.score(database, window=80)))
    scorer = proteins.SegmentScorer(model)
    yield Row("Segment scores", seconds(lambda: scorer.score(database)))
    for fit in proteins.fit_spst, proteins.fit_pst:
        fit_time = seconds(lambda fit=fit: fit(family))
        tree = fit(family)
        scan_time = seconds(lambda tree=tree: tree.score(database))
        name = f"{tree.method} fit of the largest family; one scan with it"
        yield Row(name, fit_time, scan_time, 1)
    rng = np.random.default_rng(0)
    for size in 500, 5000:
        sample = [database[i] for i in rng.choice(len(database), size, replace=False)]
        fit_sample = lambda sample=sample: proteins.fit_spst(sample, depth=3)
        yield Row(f"SPST fit of {size:,} unrelated proteins, depth 3", seconds(fit_sample))
