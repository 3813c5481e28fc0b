"""The Smallest Maximizer Criterion, with the bootstrap test of section 2.3.3."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from companion._kernels.chain_bootstrap import BlockResampler, compute_welch_p_values
from companion._kernels.chain_trees import find_deepest_nodes
from companion._validation import (
    Seed,
    check_size_limit,
    make_rng,
    validate_floats,
    validate_integer,
    validate_number,
)
from companion.chains.champion_trees import Champions, Incidence, champions
from companion.chains.counts import Counts, as_counts, get_default_depth
from companion.chains.criteria import compute_noise_threshold, fit_bic
from companion.chains.fits import Fit
from companion.results import Table
from companion.sequences import as_sample, as_symbols
from companion.studies import track_progress

MIN_RENEWALS = 100
MIN_RESAMPLES = 200
MAX_RESAMPLES = 3200
MAX_DELTAS = 50_000_000


@dataclass(frozen=True, eq=False, repr=False)
class SMCFit(Fit):
    """The champion numbered `index` in `champions`.

    `deltas` [size, resample, champion] holds each champion's log-likelihood less its successor's,
    over size^0.9, on resamples of the two `resample_sizes`; `p_values` holds the tests. Blocks end
    at the symbol `renewal`, or have a fixed length if that is None. If no test rejects, `decided`
    is False and the fit is the largest champion. `stable` says whether every test that led to the
    selection was significant, in one direction or the other; if not, another seed may differ.
    """

    champions: Champions
    index: int
    renewal: Hashable | None
    resample_sizes: tuple[int, int]
    deltas: np.ndarray
    p_values: np.ndarray
    stable: bool
    _is_tested: np.ndarray  # [champion − 1] Whether the selection used its p-value.

    @property
    def decided(self) -> bool:
        return self.index < len(self.p_values)

    @property
    def tests(self) -> Table:
        """The table of champions, with each one's test against its successor."""
        columns = dict(zip(["mean Δ(n₁)", "mean Δ(n₂)"], self.deltas.mean(axis=1)))
        columns["p-value"] = self.p_values
        tests = {name: [*column.tolist(), math.nan] for name, column in columns.items()}
        if not self._is_tested.all():
            tests["skipped"] = [*(~self._is_tested).tolist(), False]
        is_selected = [index == self.index for index in range(len(self.champions))]
        return Table({**self.champions.table().columns, **tests, "selected": is_selected})

    def summary(self) -> str:
        text = super().summary()
        if not self.decided:
            text += " No test rejected, so this is the largest champion."
        if not self.stable:
            text += " The decision is not stable: another seed may select another champion."
        return text


def fit_smc(
    x: object,
    depth: int | None = None,
    *,
    resamples: int | None = None,
    fractions: tuple[float, float] = (0.3, 0.9),
    level: float = 0.01,
    renewal: Hashable | None = ...,
    incidence: Incidence | None = None,
    df: str = "parameters",
    alphabet: object = None,
    rng: Seed = None,
) -> SMCFit:
    """The smallest champion whose log-likelihood ratio to its successor does not grow with n.

    Each champion is refitted on `resamples` resamples at both `fractions` of the sample, and a
    one-sided Welch test at `level` compares the two sets of scaled log-likelihood ratios.

    Resamples are made of blocks that end at the symbol `renewal`. By default that is
    `renewal_symbol(x)`. When there is none, or with ``renewal=None``, blocks have length
    n^(1/3) + depth. Every symbol keeps the past it had in the sample, so joining blocks creates no
    new transition.

    With `resamples` (the textbook takes 200) this is the procedure as printed. Without it:

    - A step to the successor is taken without the test if BIC or `Champions.select` takes it.
      Otherwise it is refused if noise explains its log-likelihood ratio. The test decides the rest.
    - The resamples double from 200 until the decision is `stable`, up to 3,200.
    - The default `depth` is at least the height of the BIC tree.

    `champions` explains the other arguments.
    """
    level = validate_number("level", level, 0, 1, "()")
    rng = make_rng(rng)
    if validate_floats("fractions", fractions).shape != (2,):
        raise ValueError(f"fractions must be two increasing numbers; got {fractions!r}")
    larger = validate_number("fractions[1]", fractions[1], 0, 1, "(]")
    smaller = validate_number("fractions[0]", fractions[0], 0, larger, "()")
    if resamples is None and depth is None and not isinstance(x, Counts):
        x = as_sample(x, alphabet)
        depth = max(get_default_depth(x, power=0.6), fit_bic(x).tree.height)
        counts = replace(as_counts(x, depth, None), _is_default_depth=True)
    else:
        counts = as_counts(x, depth, alphabet, power=0.6)
    path = champions(counts, incidence=incidence, df=df)
    renewal = renewal_symbol(counts) if renewal is ... else renewal
    is_adaptive = resamples is None
    all_steps = np.ones(len(path) - 1, bool)
    is_tested, is_noise = _screen_steps(path) if is_adaptive else (all_steps, ~all_steps)
    resamples = MIN_RESAMPLES if resamples is None else resamples
    resamples = validate_integer("resamples", resamples, 2, 100_000)
    check_size_limit("the table of tests", 2 * resamples * len(path), MAX_DELTAS, "lower the depth")
    max_resamples = min(MAX_RESAMPLES, MAX_DELTAS // (2 * len(path))) if is_adaptive else resamples
    resampler = _make_resampler(path, renewal)
    n1, n2 = (math.ceil(fraction * len(resampler.cells)) for fraction in (smaller, larger))
    deltas = np.zeros((2, 0, len(path) - 1))
    while True:
        batch_size = resamples - deltas.shape[1]
        sizes = track_progress([n1] * batch_size + [n2] * batch_size, "Bootstrap")
        rows = [-resampler.draw_log_ratios(size, rng) / size**0.9 for size in sizes]
        deltas = np.hstack([deltas, np.reshape(rows, (2, batch_size, len(path) - 1))])
        p_values = compute_welch_p_values(*deltas)
        # The first champion whose Δ rises significantly, and the first whose Δ may not fall.
        index, first_plausible = (
            int(np.argmax(np.append(is_noise | is_tested & (p_values < bound), True)))
            for bound in (level, max(level, 1 - level))
        )
        stable = index == first_plausible
        if stable or 2 * resamples > max_resamples:
            break
        resamples *= 2
    settings = {"resamples": resamples, "level": level}
    fields = "Smallest maximizer", settings, counts, path._nodes, path[index]._is_inner
    return SMCFit(*fields, path, index, renewal, (n1, n2), deltas, p_values, stable, is_tested)


def _screen_steps(path: Champions) -> tuple[np.ndarray, np.ndarray]:
    """Return two masks [champion − 1]: the steps that need the test, and those that are noise.

    The test errs at both ends. It takes a log-likelihood ratio below about 9 per degree of freedom
    for noise. And a zero count is zero in every resample, so a ratio that comes from one grows
    linearly with the size of the resample, however small it is.
    """
    is_real = (path.c_min[:-1] > 0.5) | path._test_steps()
    extra_df = np.maximum(np.diff(path.df), 0).tolist()
    thresholds = [compute_noise_threshold(df, path.counts.n) for df in extra_df]
    is_small = np.diff(path.log_likelihoods) <= thresholds
    return ~is_real & ~is_small, ~is_real & is_small


def renewal_symbol(x: object) -> Hashable | None:
    """The rarest symbol of `x` that occurs 100 times or more and in no inner node of the BIC tree.

    The fitted chain then ignores everything before that symbol. Returns None if there is none.
    """
    fit = fit_bic(x)
    inner_symbols = set().union(*fit.tree.inner_nodes)
    counts = dict(zip(fit.alphabet, np.bincount(fit.counts.sample.codes).tolist()))
    candidates = [a for a, n in counts.items() if n >= MIN_RENEWALS and a not in inner_symbols]
    return min(candidates, key=counts.__getitem__, default=None)


def _make_resampler(path: Champions, renewal: Hashable | None) -> BlockResampler:
    """Split the counted transitions into blocks. Each sequence starts a new block."""
    counts = path.counts
    codes = counts.sample.codes
    offsets = counts.sample.offsets()
    first_offset = counts.depth if counts.convention == "common-depth" else 0
    times = np.flatnonzero(offsets >= first_offset)
    if renewal is None:
        block_length = round(counts.n ** (1 / 3)) + counts.depth
        is_start = (offsets[times] - first_offset) % block_length == 0
    else:
        code = as_symbols([renewal], counts.alphabet, "renewal").codes[0]
        is_start = (offsets[times] == first_offset) | (codes[times - 1] == code)
        if is_start.sum() < 10:
            raise ValueError(f"renewal={renewal!r} gives too few blocks (under 10); pass None")
    deepest_nodes = find_deepest_nodes(path._nodes.find_children, 0, codes, times, offsets[times])
    cells = path._nodes.find_cells(deepest_nodes, codes[times])
    return BlockResampler(path._nodes, path._first_champion, cells, np.flatnonzero(is_start))
