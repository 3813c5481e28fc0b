"""Print the tables of book/reference/calibration-prediction.md, or only those named."""

import sys
import sysconfig
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from companion import chains, datasets
from companion.results import Table
from companion.studies import monte_carlo

ESTIMATORS = {
    "fit_ctw": chains.fit_ctw,
    "fit_bic": chains.fit_bic,
    "fit_context": chains.fit_context,
    "fit_per_child": chains.fit_per_child,
}
EXAMPLE = chains.VLMC({"1": [0.2, 0.8], "00": [0.5, 0.5], "010": [0.3, 0.7], "110": [0.7, 0.3]})


def make_random_chain(size, split_count, rng):
    """A tree grown by splitting random leaves above depth 4, with uniformly drawn laws."""
    alphabet = "abcdefghijklmnopqrst"[:size]
    leaves = [""]
    for _ in range(split_count):
        word = str(rng.choice([leaf for leaf in leaves if len(leaf) < 4]))
        leaves.remove(word)
        leaves += [letter + word for letter in alphabet]
    return chains.VLMC(dict(zip(leaves, rng.dirichlet(np.ones(size), len(leaves)))), alphabet)


def compute_kneser_ney_loss(training, test, size, depth=4, discount=0.75):
    """The log loss of interpolated Kneser–Ney smoothing on 5-grams."""
    rows = defaultdict(Counter)
    grams = [training[t - depth : t + 1] for t in range(depth, len(training))]
    for _ in range(depth + 1):
        for gram in grams:
            rows[gram[:-1]][gram[-1]] += 1
        grams = [gram[1:] for gram in set(grams)]  # Shorter grams count their distinct extensions.
    probabilities = []
    for t, symbol in enumerate(test):
        probability = 1 / size
        for length in range(min(t, depth) + 1):
            if row := rows.get(test[t - length : t]):
                discounted = max(row[symbol] - discount, 0)
                probability = (discounted + discount * len(row) * probability) / row.total()
        probabilities.append(probability)
    return -np.log(probabilities).mean()


def measure_excess_losses(size, split_count, rng):
    chain = make_random_chain(size, split_count, rng)
    training, test = (chain.simulate(10_000, rng=rng) for _ in range(2))
    fit = chains.fit_ctw(training)
    losses = [
        fit.compute_log_loss(test),
        fit.compute_log_loss(test, adaptive=False),
        chains.fit_bic(training).compute_log_loss(test),
        compute_kneser_ney_loss(str(training), str(test), size),
    ]
    return np.array(losses) + chain.log_probability(test) / len(test)


def study_excess():
    names = ["fit_ctw", "fit_ctw, not adaptive", "fit_bic", "Kneser–Ney"]
    for size, split_count, repeats in (2, 5, 60), (4, 4, 20), (5, 4, 20), (20, 3, 20):
        trial = partial(measure_excess_losses, size, split_count)
        excess = np.mean(monte_carlo(trial, repeats, rng=size), axis=0)
        row = {"letters": size, "contexts": 1 + split_count * (size - 1), "chains": repeats}
        yield row | dict(zip(names, excess)) | {"ratio": excess[0] / excess[-1]}


def study_real_data():
    proteins = datasets.read_sequences(Path(datasets.__file__).parent / "data/proteins.fasta.gz")
    samples = {
        "Brazilian rhythm": datasets.portuguese("BP"),
        "European rhythm": datasets.portuguese("EP"),
        "300 proteins": dict(list(proteins.items())[:300]),
        "Python's licence": Path(sysconfig.get_path("stdlib"), "LICENSE.txt").read_text(),
    }
    for name, x in samples.items():
        losses = {key: chains.cross_validate(x, fit).log_loss for key, fit in ESTIMATORS.items()}
        yield {"data": name} | losses


def study_intervals():
    def run_trial(make_chain, n, rng):
        chain = make_chain(rng)
        fit = chains.fit_ctw(chain.simulate(n, rng=rng))
        low, high = fit.estimate_entropy_interval(draws=100, rng=rng)
        return low <= chain.entropy_rate() <= high, high - low

    cases = {
        "Example 2.5": (lambda rng: EXAMPLE, 1000),
        "random trees, 4 letters": (partial(make_random_chain, 4, 3), 5000),
    }
    for name, (make_chain, n) in cases.items():
        results = monte_carlo(partial(run_trial, make_chain, n), 100, rng=0)
        coverage, width = np.mean(results, axis=0)
        yield {"chain": name, "n": n, "coverage": coverage, "mean width": width}


def study_panels():
    laws = {"a": [0.8, 0.195, 0.005], "b": [0.05, 0.85, 0.1], "c": [0, 0, 1]}
    chain = chains.VLMC(laws, initial={"": [1, 0, 0]})
    rng = np.random.default_rng(0)
    for length in 12, 16:
        panel = [chain.simulate(length, rng=rng) for _ in range(2000)]
        for name in "fit_bic", "fit_ctw":
            model = ESTIMATORS[name](panel).model
            yield {
                "length": length,
                "estimator": name,
                "finite": sum(np.isfinite(model.log_probability(x)) for x in panel),
                "start in a": sum(model.simulate(1, rng=rng)[0] == "a" for _ in range(1000)) / 1000,
                "p(c|a)": model.predict("a")[2],
                "from all transitions": chains.count(panel, 1).estimate("a")[2],
            }


if __name__ == "__main__":
    for study in sys.argv[1:] or ["excess", "real_data", "intervals", "panels"]:
        print(Table.from_rows(list(globals()[f"study_{study}"]()), study), end="\n\n", flush=True)
