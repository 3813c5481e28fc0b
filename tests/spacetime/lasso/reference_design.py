"""The reference design matrix for a dictionary of the library."""

from functools import partial

from companion.reference import lasso as reference
from companion.spacetime import Cumulative


def compute_features(past, dictionary):
    if isinstance(dictionary, Cumulative):
        return reference.compute_cumulative_features(past, dictionary.width, dictionary.spontaneous)
    return reference.compute_short_memory_features(past, dictionary.spontaneous)


def build_design_matrix(trials, dictionary):
    features = partial(compute_features, dictionary=dictionary)
    return reference.build_design_matrix(trials, dictionary.memory, features)
