"""The test of each ordered pair: its most significant window, then indirect causes discounted."""

from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist

import numpy as np

from companion._kernels.correlogram_backgrounds import BackgroundModels, compute_softmax
from companion._kernels.correlogram_counts import (
    compute_autocorrelations,
    compute_dispersions,
    join_lags,
    predict_shared_input,
)
from companion.reference import connectivity as reference
from companion.reference.connectivity import AMPLITUDES, LAGS, MAX_LAG, PEAK_WIDTHS
from companion.results import Immutable
from companion.studies import track_progress

# The first and last lag, in ms: short windows for fast synapses, long ones for slow synapses.
WINDOWS = ((1, 2), (2, 3), (3, 4), (4, 5), (5, 6), (1, 4), (2, 5), (4, 7), (6, 9), (2, 8), (4, 11))
WINDOW_MASKS = np.array([(first <= LAGS) & (last >= LAGS) for first, last in WINDOWS])
RESPONSE_MASKS = np.array([(first <= LAGS) & (last + 3 >= LAGS) for first, last in WINDOWS])
TYPICAL_WINDOW = WINDOWS.index((2, 5))
IS_FLANK = abs(LAGS) > np.max(WINDOWS)  # beyond the windows of both directions
NUISANCE_PRIORS = np.array([0.86, 0.05, 0.04, 0.04, 0.01])
HAS_DIP = np.array([False, True, False, False, True])
HAS_REVERSE_LINK = np.array([False, False, True, True, True])
PSEUDOCOUNT = 2  # the weight of the initial distribution of shapes, in pairs
MAX_TRAINING_PAIRS = 2000
CHUNK_SIZE = 128  # unordered pairs

# The test of one window. `variance` is that of `expected`; bursts multiply the Poisson variance
# of `observed` by `dispersion`.
TEST_DTYPE = np.dtype(
    [(name, float) for name in ("observed", "expected", "variance", "dispersion")]
)


@dataclass(frozen=True, eq=False)
class PairTests(Immutable):
    """Arrays [source, target], except for `priors` [model]."""

    selected: np.ndarray  # TEST_DTYPE, for the most significant window
    typical: np.ndarray  # TEST_DTYPE, for TYPICAL_WINDOW
    window_indices: np.ndarray
    is_secondary: np.ndarray  # whether a reverse link was assumed
    priors: np.ndarray


@cache
def build_covariances() -> np.ndarray:
    """Covariances [model, lag, lag] of each shape with each nuisance; nuisances vary fastest."""
    sums = reference.build_shape_covariances()[:, None] + reference.build_nuisance_covariances()
    return sums.reshape(-1, len(LAGS), len(LAGS))


@cache
def build_models() -> BackgroundModels:
    return BackgroundModels(build_covariances(), WINDOWS)


def compute_z_scores(tests: np.ndarray) -> np.ndarray:
    """The quasi-Poisson z-score of each element of `tests`, an array of TEST_DTYPE."""
    observed, expected = (tests[name] / tests["dispersion"] for name in ("observed", "expected"))
    return reference.compute_z_score(
        observed, expected, tests["variance"] / tests["dispersion"] ** 2
    )


def compute_critical_z(level: float) -> float:
    """The |z| that a pair exceeds in some window with probability at most `level` (Bonferroni)."""
    return -NormalDist().inv_cdf(level / (2 * len(WINDOWS)))


def compute_detectable_excess(tests: np.ndarray, critical_z: float) -> np.ndarray:
    """The excess over the expected count at which each of `tests` reaches `critical_z`."""
    trial = tests.copy()
    log_excess = np.zeros(tests.shape)
    for step in 8 / 2 ** np.arange(14):  # bisection on (−16, 16)
        trial["observed"] = tests["expected"] + np.exp(log_excess)
        log_excess += np.where(compute_z_scores(trial) < critical_z, step, -step)
    return np.exp(log_excess)


def estimate_priors(correlograms: np.ndarray) -> np.ndarray:
    """Prior probabilities [model], with the shapes' frequencies fitted to `correlograms`
    [pair, lag] by expectation-maximisation. The line starts with 8 times the weight of another."""
    # Both orientations count, so that a link in either direction is a nuisance and not a shape.
    oriented = [correlograms, correlograms[:, ::-1]]
    logs = np.logaddexp(*map(build_models().compute_log_likelihoods, oriented))
    likelihoods = compute_softmax(logs).reshape(-1, len(NUISANCE_PRIORS), len(correlograms))
    likelihoods = NUISANCE_PRIORS @ likelihoods  # [shape, pair]
    initial = np.append(8.0, np.ones(len(likelihoods) - 1))
    initial /= initial.sum()
    frequencies = initial
    for _ in range(30):
        totals = frequencies * (likelihoods @ (1 / (frequencies @ likelihoods)))
        frequencies = (totals + PSEUDOCOUNT * initial) / (len(correlograms) + PSEUDOCOUNT)
    # A narrow, shifted peak resembles a link. Links are sparse, so such peaks count as background
    # only if a third of all pairs have one. Otherwise their weight goes to the centred peaks.
    peaks = frequencies[1:].reshape(-1, 2, len(AMPLITUDES))  # a view [width, shift, amplitude]
    narrow = peaks[: sum(width < 8 for width in PEAK_WIDTHS)]
    if narrow[:, 1].sum() < 1 / 3:
        narrow[:, 0] += narrow[:, 1]
        narrow[:, 1] = 1e-9
    return np.outer(frequencies, NUISANCE_PRIORS).ravel()


def condition_priors(
    priors: np.ndarray, correlograms: np.ndarray, is_secondary: np.ndarray | bool
) -> np.ndarray:
    """Unnormalised priors [model, pair], from `priors` [model] and `correlograms` [pair, lag].

    A secondary pair must have a reverse link. A dip is more probable if the count at lag 0 is
    low. Otherwise it is improbable, or a dip inside a peak would explain away reciprocal links.
    """
    has_dip, has_link = (
        np.resize(flags, (1, len(priors))).T for flags in (HAS_DIP, HAS_REVERSE_LINK)
    )
    is_low = correlograms[:, MAX_LAG] <= 0.6 * np.median(correlograms, axis=1)
    dip_factors = np.where(has_dip, np.where(is_low, 10, 1e-3), 1)
    return priors[:, None] * dip_factors * np.where(~has_link & is_secondary, 1e-200, 1)


def predict_counts(correlograms: np.ndarray, priors: np.ndarray) -> tuple[np.ndarray, ...]:
    """Expected counts and their variances [window, pair], and `is_secondary` [pair].

    The second half of `correlograms` [pair, lag] holds the reversed pairs of the first half.
    On a central peak, excitation in one direction resembles inhibition in the other. So the
    direction that explains the correlogram less well is secondary: it is tested given a link
    in the other direction.
    """
    models = build_models()
    log_likelihoods, totals = models.predict_windows(correlograms)
    fits = log_likelihoods.max(axis=1) + np.log(condition_priors(priors, correlograms, False))
    best_fits = fits[~np.resize(HAS_REVERSE_LINK, len(priors))].max(axis=0)
    is_secondary = best_fits < np.roll(best_fits, len(best_fits) // 2)
    log_priors = np.log(condition_priors(priors, correlograms, is_secondary))
    log_likelihoods += log_priors.astype(np.float32)[:, None]
    return *models.average_predictions(log_likelihoods, totals), is_secondary


def select_windows(tests: np.ndarray, correlograms: np.ndarray) -> np.ndarray:
    """The index [pair] of the most significant of `tests` [window, pair] that have the pair's sign.

    The trough beside a peak can have the largest |z|. So of the windows with |z| ≥ 3, the one
    that departs furthest from the median of `correlograms` [pair, lag] determines the sign.
    """
    z_scores = compute_z_scores(tests)
    widths = WINDOW_MASKS.sum(axis=1, keepdims=True)
    excess = (tests["observed"] - widths * np.median(correlograms, axis=1)) / np.sqrt(widths)
    is_candidate = abs(z_scores) >= np.minimum(abs(z_scores).max(axis=0), 3)
    leading = np.where(is_candidate, np.sign(z_scores) * excess, -np.inf).argmax(axis=0)
    signs = np.sign(z_scores[leading, np.arange(len(leading))])
    return (signs * z_scores).argmax(axis=0)


def run_pair_tests(counts: np.ndarray) -> PairTests:
    """Test every window of every ordered pair of `counts` [source, target, lag]."""
    shape = counts.shape[:2]
    autocorrelations = compute_autocorrelations(counts)
    widths = WINDOW_MASKS.sum(axis=1).tolist()
    dispersions = {width: compute_dispersions(autocorrelations, width) for width in {1, *widths}}
    pairs = np.array(np.triu_indices(len(counts), 1))
    sources, targets = pairs[:, :: pairs.shape[1] // MAX_TRAINING_PAIRS + 1]
    training = join_lags(counts, sources, targets) / dispersions[1][sources, targets, None]
    priors = estimate_priors(training)
    selected = np.ones(shape, TEST_DTYPE)  # the diagonal keeps these values, which give z = 0
    typical = np.ones(shape, TEST_DTYPE)
    window_indices = np.zeros(shape, np.intp)
    is_secondary = np.zeros(shape, bool)
    for start in track_progress(range(0, pairs.shape[1], CHUNK_SIZE), "Testing pairs"):
        chunk = pairs[:, start : start + CHUNK_SIZE]
        index = tuple(np.hstack([chunk, chunk[::-1]]))
        correlograms = join_lags(counts, *index)
        scales = dispersions[1][index]  # counts divided by these have Poisson variance
        scaled = correlograms / scales[:, None]
        expected, variances, is_secondary[index] = predict_counts(scaled, priors)
        tests = np.empty(expected.shape, TEST_DTYPE)
        tests["observed"] = WINDOW_MASKS @ correlograms.T
        tests["expected"] = expected * scales
        tests["variance"] = variances * scales**2
        tests["dispersion"] = [dispersions[width][index] for width in widths]
        best = select_windows(tests, correlograms)
        window_indices[index] = best
        selected[index] = tests[best, np.arange(len(best))]
        typical[index] = tests[TYPICAL_WINDOW]
    return PairTests(selected, typical, window_indices, is_secondary, priors)


def discount_indirect_paths(counts: np.ndarray, tests: PairTests, critical_z: float) -> PairTests:
    """Add to the expected count of each significant pair what stronger links predict.

    A link's response is its excess count [lag] per source spike. Convolving two responses
    predicts a chain source → k → target, or a common input source ← k → target. Convolving a
    reverse link with the target's autocorrelation predicts the effect of the target's bursts
    and refractory period. The prediction is rough, so half of its peak also counts as a standard
    error at each lag. But the discount never exceeds that of twice the prediction's total over all
    lags. A correction never makes a pair more significant.
    """
    spike_counts = counts[..., 0].diagonal()
    autocorrelations = compute_autocorrelations(counts)
    selected = tests.selected.copy()
    strengths = abs(compute_z_scores(selected))
    is_candidate = strengths > critical_z
    # The strongest pair comes first, but a secondary direction always follows its primary one.
    ranks = np.where(tests.is_secondary, np.minimum(strengths, strengths.T - 1), strengths)
    candidates = np.argwhere(is_candidate)[np.argsort(-ranks[is_candidate], kind="stable")]
    inputs: list[dict[int, np.ndarray]] = [{} for _ in counts]  # [target][source] is a response
    for source, target in track_progress(candidates.tolist(), "Checking indirect paths"):
        correlogram = join_lags(counts, source, target)
        test = selected[source, target]  # a view
        window_index = tests.window_indices[source, target]
        first, last = WINDOWS[window_index]
        width = last - first + 1
        indirect = np.zeros(len(LAGS))
        if target in inputs[source]:
            # A strong reverse link can distort the background, so the median must be rejected too.
            _shift_expected(test, width * np.median(correlogram) - test["expected"])
            reverse = spike_counts[target] * inputs[source][target][::-1]
            indirect += np.convolve(reverse, autocorrelations[target], "same")
        for other, response in inputs[target].items():
            if source in inputs[other]:
                indirect += spike_counts[source] * np.convolve(
                    inputs[other][source], response, "same"
                )
            if other in inputs[source]:
                common = spike_counts[other] * inputs[source][other][::-1]
                indirect += np.convolve(common, response, "same")
        extreme = test.copy()
        _shift_expected(extreme, 2 * np.sign(compute_z_scores(test)) * abs(indirect).sum())
        _shift_expected(test, indirect @ WINDOW_MASKS[window_index])
        test["variance"] += (width * abs(indirect[LAGS > 0]).max() / 2) ** 2
        if abs(compute_z_scores(extreme)) > abs(compute_z_scores(test)):
            selected[source, target] = extreme
        if abs(compute_z_scores(test)) > critical_z:
            excess = correlogram - test["expected"] / width
            support = (max(first - 1, 1) <= LAGS) & (last + 3 >= LAGS)
            inputs[target][source] = support * excess / spike_counts[source]
    return replace(tests, selected=selected)


def discount_shared_input(counts: np.ndarray, tests: PairTests) -> PairTests:
    """Move each expected count to what the other neurons predict, if that is less significant.

    An input that reaches two neurons with unequal latencies gives an off-centre peak, which
    the pair's own correlogram cannot distinguish from a synapse. The move is at most the height
    of the predicted shape at each lag, so it vanishes in a recording without shared input.
    """
    selected = tests.selected.copy()
    typical = tests.typical.copy()
    for source, shapes in enumerate(predict_shared_input(counts)):
        correlograms = join_lags(counts, source, np.arange(len(counts)))
        window_indices = tests.window_indices[source]
        shifts = _compute_shifts(selected[source], window_indices, correlograms, shapes)
        _shift_expected(selected[source], shifts)
        # The typical test gives the detectable excitation, so only an increase applies to it.
        shifts = _compute_shifts(typical[source], TYPICAL_WINDOW, correlograms, shapes)
        typical["expected"][source] += np.maximum(shifts, 0)
    return replace(tests, selected=selected, typical=typical)


def _compute_shifts(
    tests: np.ndarray,
    window_indices: np.ndarray | int,
    correlograms: np.ndarray,
    shapes: np.ndarray,
) -> np.ndarray:
    """The count [target] that `shapes` predict in each window, less the expected count of `tests`.

    `correlograms` and `shapes` are [target, lag]. The shapes underestimate the pairs that are most
    strongly driven, so each gets a gain from 1 to 2, fitted outside the window and its tail.
    """
    baselines = correlograms[:, IS_FLANK].mean(axis=1, keepdims=True)
    shapes = shapes - shapes[:, IS_FLANK].mean(axis=1, keepdims=True)
    regressors = shapes * ~RESPONSE_MASKS[window_indices]
    norms = np.maximum(np.vecdot(regressors, regressors), 1e-30)
    gains = np.clip(np.vecdot(regressors, correlograms - baselines) / norms, 1, 2)
    shapes *= gains[:, None]
    masks = WINDOW_MASKS[window_indices]
    bounds = masks.sum(axis=-1) * abs(shapes).max(axis=1)
    return np.clip(np.vecdot(masks, baselines + shapes) - tests["expected"], -bounds, bounds)


def _shift_expected(tests: np.ndarray, shifts: np.ndarray | float) -> None:
    """Add `shifts` to the expected counts in place, but only towards the observed counts."""
    gaps = np.maximum(tests["observed"], 1 / 4) - tests["expected"]
    tests["expected"] += np.clip(shifts, np.minimum(gaps, 0), np.maximum(gaps, 0))


def compute_null_band(counts: np.ndarray, tests: PairTests, source: int, target: int) -> np.ndarray:
    """Pointwise 95% limits [lower or upper, lag] of a pair's correlogram if it has no link."""
    correlogram = join_lags(counts, source, target)
    dispersion = compute_dispersions(compute_autocorrelations(counts)[[source, target]], 1)[0, 1]
    scaled = correlogram / dispersion
    priors = condition_priors(tests.priors, scaled[None], tests.is_secondary[source, target])[:, 0]
    window_index = tests.window_indices[source, target]
    window = WINDOWS[window_index]
    curve = (
        dispersion * reference.predict_window_count(scaled, window, build_covariances(), priors)[2]
    )
    mask = WINDOW_MASKS[window_index]
    test = tests.selected[source, target]
    curve[mask] *= test["expected"] / curve[mask].sum()  # includes the discounts
    # √count has the variance dispersion / 4. In the window, the prediction's error adds to it.
    errors = np.sqrt(dispersion + mask * test["variance"] / test["expected"] / mask.sum()) / 2
    return np.maximum(np.sqrt(curve) + np.outer([-1.96, 1.96], errors), 0) ** 2
