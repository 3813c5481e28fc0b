"""The vector b and the Gram matrix G, which are all that the LASSO needs from a recording."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from companion._kernels.gram_matrices import sum_cumulative_products, sum_products
from companion._validation import check_size_limit, format_value, validate_number
from companion.rasters import Labels, LabelsLike, Spikes, as_named_trials
from companion.results import Immutable
from companion.spacetime.lasso.dictionaries import Cumulative, Dictionary
from companion.studies import track_progress

MAX_COEFFICIENTS = 2**22
MAX_COINCIDENCES = 2**24


@dataclass(frozen=True, eq=False, repr=False)
class Moments(Immutable):
    """`b` [function, target] of (5.28) and `gram` of (5.29), as means over T = `observations`
    bins. `rates` is each neuron's mean over the same bins, and `labels` its name."""

    dictionary: Dictionary
    observations: int
    gram: np.ndarray
    b: np.ndarray
    rates: np.ndarray
    labels: Labels

    @property
    def neurons(self) -> int:
        """The number of neurons."""
        return len(self.rates)

    def d(self, delta: float = 0.05) -> float:
        """d_δ of Theorem 5.27: with probability 1 − `delta`, a target has max |b − b̄| ≤ d_δ."""
        level = math.log(2 * len(self.gram)) - math.log(validate_number("delta", delta, 0, 1, "()"))
        return self.dictionary.sup_norm * math.sqrt(level / (2 * self.observations))

    @property
    def variances(self) -> np.ndarray:
        """[function]: its variance, or its mean square if the dictionary has no constant."""
        means = self.gram[0] * self.dictionary.spontaneous
        return np.maximum(self.gram.diagonal() - means**2, 0)

    def compute_noise_levels(self, delta: float = 0.05) -> np.ndarray:
        """The data-driven d [function, target], from Bernstein's inequality; 0 for the constant.

        `delta` bounds the probability that noise exceeds any of them, for all targets together.
        """
        level = math.log(2 * self.b.size) - math.log(validate_number("delta", delta, 0, 1, "()"))
        level /= self.observations
        levels = np.sqrt(2 * level * np.outer(self.variances, self.rates))
        levels += self.dictionary.sup_norm * level / 3
        levels[: int(self.dictionary.spontaneous)] = 0
        return levels

    def __repr__(self) -> str:
        sizes = f"{self.neurons:,} neurons, T = {self.observations:,}, M = {len(self.gram):,}"
        return f"b and G for {self.dictionary}: {sizes}."


def moments(spikes: Spikes, dictionary: Dictionary, *, labels: LabelsLike = None) -> Moments:
    """b and G of `dictionary` on `spikes`, a raster [time, neuron] or a list of trials.

    The first `memory` bins of each trial serve only as a past. Pass the result to `fit_lasso` or
    `lasso_path` instead of the spikes, to try many penalties on one pass over the data.
    The neurons are called 0, 1, ... unless `labels` or a data frame's columns name them.

    >>> moments([[1], [1], [0], [1], [0]], Cumulative(memory=1)).gram.tolist()
    [[1.0, 0.75], [0.75, 0.75]]
    """
    if not isinstance(dictionary, Dictionary):
        kinds = "a ShortMemory, Cumulative or Functions"
        raise TypeError(f"dictionary must be {kinds}; got {format_value(dictionary)}")
    memory = dictionary.memory
    trials, labels = as_named_trials(spikes, labels)
    trials = drop_short_trials(trials, memory)
    neurons = len(labels)
    size = max(len(dictionary.describe(neurons)), neurons) * neurons
    check_size_limit("neurons × max(M, neurons)", size, MAX_COEFFICIENTS, "use fewer neurons")
    if isinstance(dictionary, Cumulative):
        check_size_limit("memory × neurons²", memory * neurons**2, MAX_COINCIDENCES, "widen bins")
        progress = partial(track_progress, description="b and G")
        gram, b = sum_cumulative_products(trials, memory, dictionary.width, progress)
        spike_counts = b[0]
        if not dictionary.spontaneous:
            gram = gram[1:, 1:]
            b = b[1:]
    else:
        responses = np.concatenate([trial[memory:] for trial in trials])
        gram, b = sum_design_products(trials, dictionary, responses)
        spike_counts = np.count_nonzero(responses, axis=0)
    T = sum(len(trial) - memory for trial in trials)
    return Moments(dictionary, T, gram / T, b / T, spike_counts / T, labels)


def drop_short_trials(trials: Sequence[np.ndarray], memory: int) -> list[np.ndarray]:
    """The trials with more than `memory` bins. Raises ValueError if there is none."""
    if (length := max(map(len, trials))) <= memory:
        raise ValueError(f"memory must be below the length, {length:,} bins; got {memory}")
    return [trial for trial in trials if len(trial) > memory]


def sum_design_products(
    trials: Sequence[np.ndarray], dictionary: Dictionary, responses: np.ndarray
) -> list[np.ndarray]:
    """ΦᵀΦ and Φᵀ`responses`, where Φ is the design matrix of `dictionary` on `trials`."""
    size = dictionary.size(trials[0].shape[1])
    blocks = (block for trial in trials for block in dictionary._iterate_design(trial))
    return sum_products(track_progress(blocks, "b and G"), responses, size)
