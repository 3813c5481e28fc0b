"""The calibration of the criteria that select a context tree, as Markdown tables.

Run ``python tests/benchmarks/calibrate_criteria.py [STUDY ...]``, with the studies of `STUDIES`.
"""

import sys
from collections import Counter

import numpy as np

from companion import chains, datasets
from companion.sequences import as_sample

# Runs per sample size, for each alphabet size and each of the three distributions.
NULL_RUNS = {10**3: 40, 10**4: 20, 2 * 10**4: 10, 10**5: 5, 10**6: 2}
NULL_ALPHABET_SIZES = [2, 4, 10, 27, 64, 100]
CRITERIA = ["Context", "Per child", "BIC", "CTW", "rₙ", "rₙ, all", "SMC"]


def select_trees(x, rng, with_smc=True):
    """Return each criterion's tree under its defaults, by name."""
    sample = as_sample(x)
    counts = chains.count(sample)
    estimators = chains.fit_context, chains.fit_per_child, chains.fit_bic, chains.fit_ctw
    fits = [estimator(counts) for estimator in estimators]
    path = chains.champions(sample)
    fits += [path.select(), path.select(against="all")]
    if with_smc:
        fits.append(chains.fit_smc(path.counts, rng=rng))
    return {name: fit.tree for name, fit in zip(CRITERIA, fits)}


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def study_independence():
    """Count the runs that find a tree in independent symbols, with p(k) ∝ 1, 1/k or 1/k⁵."""
    print_header("Letters", *CRITERIA)
    for size in NULL_ALPHABET_SIZES:
        errors = Counter()
        totals = Counter()
        for n, run_count in NULL_RUNS.items():
            for exponent in 0, 1, 5:
                weights = 1 / np.arange(1, size + 1) ** exponent
                for run in range(run_count):
                    rng = np.random.default_rng([size, n, exponent, run])
                    x = rng.choice(size, n, p=weights / weights.sum())
                    # The bootstrap is slow, so it runs on a quarter of the samples.
                    with_smc = run % 4 == 0 and (n < 10**6 or exponent == 0)
                    for name, tree in select_trees(x, rng, with_smc).items():
                        errors[name] += len(tree) > 1
                        totals[name] += 1
        print_row(size, *(f"{errors[name]}/{totals[name]}" for name in CRITERIA))


def study_short_samples(run_count=200):
    """Count the false trees of `fit_ctw` on uniform symbols, at its worst size n = |A|^(3/2)."""
    print_header("Letters", "n", "CTW")
    for size in 4, 8, 16, 20, 27, 64, 100, 256:
        n = round(size**1.5)
        samples = np.random.default_rng(size).integers(size, size=(run_count, n))
        print_row(size, f"{n:,}", f"{sum(chains.fit_ctw(x).size > 1 for x in samples)}/{run_count}")


def make_random_chain(size, split_count, height, rng):
    """Split the root, then random leaves shorter than `height`; draw Dirichlet(1) distributions."""
    contexts = [()]
    for _ in range(split_count):
        candidates = [word for word in contexts if len(word) < height]
        word = candidates[rng.integers(len(candidates))]
        contexts.remove(word)
        contexts += [(a, *word) for a in range(size)]
    return chains.VLMC(dict(zip(contexts, rng.dirichlet(np.ones(size), len(contexts)))))


def study_power():
    """Count the runs that recover a random tree exactly, also with Context's plain threshold."""
    print_header("Letters", "Contexts", "n", "Runs", "Context, one threshold", *CRITERIA)
    cases = [(2, 5, 4, 10**4, 20), (5, 3, 2, 10**4, 20), (20, 2, 2, 10**4, 20)]
    cases += [(20, 3, 2, 10**5, 10), (64, 1, 1, 10**4, 10), (100, 1, 1, 2 * 10**4, 10)]
    for size, split_count, height, n, run_count in cases:
        successes = Counter()
        for run in range(run_count):
            rng = np.random.default_rng([size, n, run])
            chain = make_random_chain(size, split_count, height, rng)
            x = chain.simulate(n, rng=rng)
            trees = select_trees(x, rng)
            threshold = chains.fit_context(x, 0).settings["threshold"]
            trees["plain"] = chains.fit_context(x, threshold=threshold).tree
            successes.update(name for name, tree in trees.items() if tree == chain.tree)
        columns = [successes[name] for name in ["plain", *CRITERIA]]
        print_row(size, len(chain.tree), f"{n:,}", run_count, *columns)


def study_stability(seed_count=100):
    """Count the tree sizes that `fit_smc` selects on the Brazilian corpus, over seeds."""
    counts = chains.count(datasets.portuguese("BP"), depth=4)
    print_header("Resamples", "Contexts: seeds", "Stable", "Mean resamples")
    for resamples in 200, None:
        fits = [chains.fit_smc(counts, resamples=resamples, rng=seed) for seed in range(seed_count)]
        sizes = sorted(Counter(fit.size for fit in fits).items())
        print_row(
            resamples or "Default",
            ", ".join(f"{size}: {count}" for size, count in sizes),
            sum(fit.stable for fit in fits),
            round(np.mean([fit.settings["resamples"] for fit in fits])),
        )


STUDIES = {
    "independence": study_independence,
    "short": study_short_samples,
    "power": study_power,
    "stability": study_stability,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        STUDIES[name]()
