"""The equivalence number, the classifier, the bundled data and the stored study."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion import datasets, proteins
from companion.datasets.protein_families import DATA
from companion.proteins.residues import COMPOSITION
from companion_tools import protein_table

SCORES = st.lists(st.integers(0, 30), min_size=1, max_size=12)


@pytest.fixture(scope="module")
def dataset():
    return datasets.swiss_prot()


@pytest.fixture(scope="module")
def experiment():
    return protein_table.Experiment(
        datasets.swiss_prot(Path(__file__).parents[2] / protein_table.DATABASE)
    )


@given(SCORES, SCORES)
def test_equivalence_is_the_lowest_threshold_without_excess_false_positives(members, others):
    def count_errors(threshold):
        return sum(s <= threshold for s in members), sum(s > threshold for s in others)

    error_counts = map(count_errors, range(-1, 31))
    false_negatives, false_positives = next(pair for pair in error_counts if pair[1] <= pair[0])
    detection = proteins.equivalence(members, others)
    assert (detection.false_negatives, detection.false_positives) == (
        false_negatives,
        false_positives,
    )
    assert detection.rate == 1 - false_negatives / len(members)
    assert false_negatives == false_positives or detection.threshold in members + others
    assert (detection.at(7).false_negatives, detection.at(7).false_positives) == count_errors(7)


def test_equal_scores_detect_nothing():
    detection = proteins.equivalence([1, 1], [1, 1, 1])
    assert detection.rate == 0 and "0.0%" in repr(detection.figure())


@pytest.mark.parametrize("calibrated", [False, True])
def test_classifier_on_unseen_proteins(dataset, calibrated):
    splits = {name: dataset.split(name, 0) for name in ("arf", "7tm_2", "ATP-synt_C")}
    others = list(dataset.others().values())
    training = {name: split[0] for name, split in splits.items()}
    classifier = proteins.fit_classifier(training, others[::2] if calibrated else None)
    for name, (_, held_out) in splits.items():
        assert classifier.classify(held_out).count(name) >= 0.8 * len(held_out)
    assert classifier.classify(others[1::2]).count(None) >= 0.98 * len(others[1::2])
    if calibrated:
        passing = classifier.score(others[::2]) > classifier.table()["threshold"]
        assert passing.mean(axis=0).max() <= 0.001
    assert pickle.loads(pickle.dumps(classifier)).classify(["XXX", "W"]) == [None, None]
    assert classifier.classify([]) == []


def test_a_tiny_family_rejects_unrelated_proteins(dataset):
    classifier = proteins.fit_classifier({"P-loop": ["GPPGTGKTLLAKA"] * 3})
    assert np.mean([name is None for name in classifier.classify(dataset.others())]) > 0.995


def test_a_split_is_a_reproducible_partition(dataset):
    training, held_out = dataset.split("AAA", 3)
    assert (len(training), len(held_out)) == (108, 27)
    assert training | held_out == dataset.members("AAA")
    assert held_out == dataset.split("AAA", 3)[1] != dataset.split("AAA", 4)[1]
    with pytest.raises(ValueError, match="family must be one of"):
        dataset.members("AAAA")
    with pytest.raises(ValueError, match="every member"):
        datasets.swiss_prot(b">P1\nMK\n")


def test_the_bundle_is_drawn_from_the_full_database(dataset, experiment):
    assert len(experiment.data.sequences) == 46_871 and dataset.domains == experiment.data.domains
    assert list(dataset.others().items()) == list(experiment.data.others().items())[::15]
    for family, domains in dataset.domains.items():
        members = dataset.members(family)
        assert members == experiment.data.members(family)
        assert all(0 <= d.start < d.stop <= len(members[a]) for a in members for d in domains[a])
    assert sum(len(f.read_bytes()) for f in DATA.iterdir() if "protein" in f.name) < 2_000_000
    letters = proteins.count(experiment.residues, "")
    assert tuple(np.round(1000 * letters / letters.sum())) == COMPOSITION


@pytest.mark.parametrize(("family", "split"), [("arf", 0), ("beta-lactamase", 3)])
def test_stored_rows_are_what_the_library_computes(experiment, family, split):
    stored = [r for r in datasets.protein_results() if (r["family"], r["split"]) == (family, split)]
    assert list(experiment.evaluate_methods(family, split)) == stored


def test_the_defaults_are_the_tuned_settings_and_stored_rates_reach_80_percent():
    best = max(datasets.protein_results("tuning"), key=lambda row: row["held out %"])
    defaults = proteins.SegmentScorer
    assert (defaults.shrinkage, defaults.word) == (best["shrinkage"], best["word"])
    *_, segment = protein_table.summarize_study(list(datasets.protein_results()))
    assert min(segment["held out, tuning half"], segment["held out, test half"]) >= 80


def test_segment_scorer_detects_80_percent_of_held_out_members(dataset):
    """Run the default scorer on one split of all 20 families, against the bundled proteins."""
    experiment = protein_table.Experiment(dataset)
    rows = {"tuning": [], "test": []}
    for family in dataset.families:
        training, held_out = dataset.split(family, 0)
        scorer = proteins.SegmentScorer(proteins.fit_spst(training))
        half = "tuning" if family in experiment.tuning_families else "test"
        rows[half].append(experiment.count_detections(family, held_out, scorer.score))
    rates = {half: protein_table.compute_held_out_rate(rows[half]) for half in rows}
    assert min(rates.values()) >= 80, rates


def test_command_writes_the_result_tables(dataset, tmp_path, monkeypatch, capsys):
    domains = {name: dataset.domains[name] for name in ("arf", "7tm_3")}
    sequences = dataset.members("arf") | dataset.members("7tm_3") | dataset.members("bZIP")
    with pytest.raises(SystemExit):
        protein_table.main(["--database", str(tmp_path / "none"), "--out", str(tmp_path)])
    monkeypatch.setattr(datasets, "swiss_prot", lambda _: datasets.ProteinSet(sequences, domains))
    monkeypatch.setattr(protein_table, "SPLITS", [0])
    protein_table.main(["--out", str(tmp_path)])
    lines = (tmp_path / "protein_study.csv").read_text().splitlines()
    assert lines[0] == (DATA / "protein_study.csv").read_text().splitlines()[0]
    assert len(lines) == 9 and lines[-1].startswith('"7tm_3","test",0,"segment",13,')
    assert "held out, test half" in capsys.readouterr().out
