"""The calibration study of `fit_lasso` and `estimate_graph`, as a Markdown table.

Run `python tests/benchmarks/calibrate_spikes.py`. Recording k of each row has the seed k.
"""

from functools import partial

import numpy as np

from companion import neurons, spacetime


def sample_independent(bin_count, rates, rng):
    """Independent spikes. `rates` is [neuron], and the bins of each neuron's spikes are uniform."""
    spikes = np.zeros((bin_count, len(rates)), bool)
    for train, rate in zip(spikes.T, rates):
        train[rng.choice(bin_count, rng.binomial(bin_count, rate), replace=False)] = True
    return spikes, np.zeros((len(rates),) * 2)


def sample_hawkes(bin_count, baseline, kernel, rng):
    process = spacetime.Hawkes(baseline, kernel)
    return process.simulate(bin_count, rng=rng), np.abs(kernel).sum(axis=2) * (1 - np.eye(10))


def sample_ring(bin_count, weight, rng):
    network = neurons.GLNetwork(weight * np.roll(np.eye(3), 1, axis=1), leak=0.5, baseline=0.05)
    return network.simulate(bin_count, rng=rng), network.weights


def sample_drift(bin_count, rng):
    """Five unconnected neurons that share a log rate with SD 0.7, redrawn every 1,000 bins."""
    rates = 0.05 * np.exp(0.7 * rng.standard_normal(bin_count // 1000)).repeat(1000)
    return rng.random((bin_count, 5)) < rates[:, None], np.zeros((5, 5))


CHAIN = np.eye(10, k=1)[:, :, None] * np.full(5, 0.02)
BURSTS = np.eye(10)[:, :, None] * np.array([-0.005, 0.2, 0.15, 0.1, 0.05])
ESTIMATORS = {
    "`fit_lasso`": spacetime.fit_lasso,
    "`gamma=2`": partial(spacetime.fit_lasso, gamma=2),
    "`estimate_graph`": neurons.estimate_graph,
    "`prune=True`": partial(neurons.estimate_graph, prune=True),
    "`epsilon=0.05`": partial(neurons.estimate_graph, epsilon=0.05),
}
CASES = [
    ("5 independent at 10%, n = 10⁵", partial(sample_independent, 10**5, [0.1] * 5), 100),
    ("3 independent at 30%, n = 300", partial(sample_independent, 300, [0.3] * 3), 200),
    (
        "3 independent at 2%, 10%, 30%, n = 10⁵",
        partial(sample_independent, 10**5, [0.02, 0.1, 0.3]),
        100,
    ),
    (
        "5 independent at 0.1% to 2%, n = 6·10⁵",
        partial(sample_independent, 600_000, np.geomspace(0.001, 0.02, 5)),
        40,
    ),
    ("10 unconnected that burst, n = 2·10⁵", partial(sample_hawkes, 200_000, 0.005, BURSTS), 20),
    ("Hawkes chain of 10 at 0.5%, n = 3.6·10⁶", partial(sample_hawkes, 3_600_000, 0.005, CHAIN), 3),
    ("GL ring of 3, weight 0.035, n = 10⁶", partial(sample_ring, 10**6, 0.035), 10),
    ("5 unconnected with a common drift, n = 2·10⁵", partial(sample_drift, 200_000), 10),
]


def format_cell(comparisons):
    """The recordings with a false link, the true links found, and the share of undecided pairs."""
    text = str(sum(result.false_links.any() for result in comparisons))
    if link_count := sum(result.truth.sum() for result in comparisons):
        found = sum((result.graph.connected & result.truth).sum() for result in comparisons)
        text += f"; {found}/{link_count}"
    verdicts = np.array([result.graph.verdicts for result in comparisons])
    share = np.mean(verdicts[verdicts != ""] == "inconclusive")
    return f"{text} ({share:.0%} ?)" if share else text


def main():
    print("| Neurons | Recordings |", " | ".join(ESTIMATORS), "|")
    print("|---" * (len(ESTIMATORS) + 2) + "|")
    for description, sample, count in CASES:
        recordings = (sample(np.random.default_rng(seed)) for seed in range(count))
        results = [
            [estimate(spikes).compare(truth) for estimate in ESTIMATORS.values()]
            for spikes, truth in recordings
        ]
        cells = " | ".join(map(format_cell, zip(*results)))
        print(f"| {description} | {count} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
