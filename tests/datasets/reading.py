"""Helpers that follow a reader's questions, and convert results to plain data."""

from companion import datasets
from companion.sequences import as_sample


def list_pieces(sequences):
    """The gap-free pieces of each sequence, as space-separated text."""
    sample = as_sample(sequences)
    pieces = {name: [] for name in sample.names}
    for origin, piece in zip(sample.origins, sample):
        pieces[sample.names[origin]].append(" ".join(piece))
    return pieces


def list_trials(recording):
    """For each trial, a dict from neuron to its times or its counts."""
    return [
        dict(zip(trial.names, trial.counts.T.tolist()))
        if isinstance(trial, datasets.Raster)
        else {name: times.tolist() for name, times in trial.items()}
        for trial in recording.trials
    ]


def find_readings(read, source, **options):
    """Every result that some series of answers to the questions of `read` leads to.

    The first call must return or ask. A wrong answer may raise any ValueError.
    """
    try:
        return [read(source, **options)]
    except datasets.AmbiguousInputError as error:
        question = error
    readings = []
    for value in question.choices.values():
        assert question.option not in options or options[question.option] != value, question
        try:
            readings += find_readings(read, source, **options | {question.option: value})
        except ValueError:
            continue
    return readings
