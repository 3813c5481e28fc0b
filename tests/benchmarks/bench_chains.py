"""Chapter 2 beside `vlmc` and a tight Python loop.

Set G4L_PYTHON to a Python 3.8 with `g4l-smc` and `pillow<10` to time the authors' package too.
"""

import os
import subprocess
import sys
import tempfile
from bisect import bisect
from pathlib import Path

import numpy as np
import vlmc
from measure import Row, seconds

from companion import chains, datasets

EXAMPLE = chains.VLMC({"1": [0.2, 0.8], "00": [0.5, 0.5], "010": [0.3, 0.7], "110": [0.7, 0.3]})
PEAK_MEMORY_SCRIPT = """
import sys, numpy as np
x = np.load(sys.argv[1])
{}
print(int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1024)
"""


def make_chain(size):
    """Example 2.5, or a random chain with one branch of depth 2."""
    if size == 2:
        return EXAMPLE
    contexts = [(a,) for a in range(1, size)] + [(a, 0) for a in range(size)]
    laws = np.random.default_rng(0).dirichlet(np.full(size, 3), len(contexts))
    return chains.VLMC(dict(zip(contexts, laws)))


def measure_estimators():
    grid = [
        (2, d, n, target)
        for n, target in [(10**3, 0.2), (10**5, 8), (10**6, 20)]
        for d in (6, 12, 30)
    ]
    for size, depth, n, target in [*grid, (4, 10, 10**6, 20), (20, 5, 10**6, 20)]:
        x = np.asarray(make_chain(size).simulate(n, rng=0))
        sequences = [x.tolist()]
        peer_time = seconds(lambda: vlmc.VLMC(size, max_depth=depth, method="bic").fit(sequences))
        for name, fit in ("BIC", chains.fit_bic), ("Context", chains.fit_context):
            library_time = seconds(lambda: fit(x, depth).contexts, 0.5)
            yield Row(
                f"{name}, {size} letters, depth {depth}, n = {n:,} (`vlmc`)",
                library_time,
                peer_time,
                target,
            )
    x = np.asarray(EXAMPLE.simulate(10**7, rng=0))
    for depth in 12, 30:
        yield Row(
            f"BIC, 2 letters, depth {depth}, n = 10,000,000",
            seconds(lambda: chains.fit_bic(x, depth)),
        )


def measure_peak_memory():
    fits = (
        "from companion import chains; chains.fit_bic(x, 30).contexts",
        "import vlmc; vlmc.VLMC(2, max_depth=30, method='bic').fit([x.tolist()])",
    )
    if sys.platform != "linux":  # the peak is read from /proc
        return
    with tempfile.TemporaryDirectory() as directory:
        np.save(path := Path(directory, "x.npy"), EXAMPLE.simulate(10**7, rng=0).codes)
        run_script = lambda fit: subprocess.check_output(
            [sys.executable, "-c", PEAK_MEMORY_SCRIPT.format(fit), path]
        )
        yield Row(
            "Peak memory, depth 30, n = 10,000,000 (`vlmc`)",
            *map(float, map(run_script, fits)),
            5,
            "MB",
        )


def measure_selection():
    corpus = datasets.portuguese("BP")
    library_time = seconds(lambda: chains.fit_smc(corpus, 4, resamples=200, rng=0))
    label = "Champions and bootstrap, Brazilian corpus"
    if python := os.environ.get("G4L_PYTHON"):
        script = Path(__file__).with_name("g4l_peer.py")
        output = subprocess.check_output(
            [python, script], input="".join(map(str, corpus)), text=True, stderr=subprocess.DEVNULL
        )
        yield Row(f"{label} (`g4l-smc`)", library_time, float(output.split()[-1]), 500)
    else:
        yield Row(label, library_time)


def simulate_with_loop(chain, n):
    """One table look-up and one bisection a symbol."""
    bounds = np.cumsum(chain.automaton.laws, axis=1)[:, :-1].tolist()
    successors = chain.automaton.successors.tolist()
    state = int(chain.stationary_law().argmax())
    x = []
    for u in np.random.default_rng(0).random(n).tolist():
        symbol = bisect(bounds[state], u)
        x.append(symbol)
        state = successors[state][symbol]
    return x


def measure_simulation():
    make_cycle = lambda period: {(a,): np.eye(period)[(a + 1) % period] for a in range(period)}
    cases = {
        "Example 2.5": (EXAMPLE, 6),
        "Brazilian tree": (chains.fit_bic(datasets.portuguese("BP"), 4).model, 6),
        "20 letters": (make_chain(20), 6),
        "period 2": (chains.VLMC(make_cycle(2)), 0.5),
        "period 20": (chains.VLMC(make_cycle(20)), 0.5),
        "sticky": (chains.VLMC({"0": [0.9999, 0.0001], "1": [0.0001, 0.9999]}), 0.5),
        "depth 100": (chains.Renewal([0.01]).truncate(100), 0.5),
    }
    for name, (chain, target) in cases.items():
        library_time = seconds(lambda: chain.simulate(10**6, rng=0), 0.5)
        peer_time = seconds(lambda: simulate_with_loop(chain, 10**6))
        yield Row(f"Simulation, {name}, n = 1,000,000 (loop)", library_time, peer_time, target)
    yield Row(
        "Simulation, Example 2.5, n = 10,000,000", seconds(lambda: EXAMPLE.simulate(10**7, rng=0))
    )


def rows():
    for group in measure_estimators, measure_peak_memory, measure_selection, measure_simulation:
        yield from group()
