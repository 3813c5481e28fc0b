"""Monte Carlo studies and progress bars."""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Executor

import numpy as np

from companion._validation import Seed, make_rng, validate_integer

__all__ = ["monte_carlo"]


def is_building_site() -> bool:
    """Whether this kernel runs a page for the static site, where widgets have no kernel."""
    return os.environ.get("COMPANION_STATIC") == "1"


def track_progress[T](
    items: Iterable[T], description: str, total: int | None = None
) -> Iterable[T]:
    """Return `items`, with a progress bar after two seconds in a notebook or terminal."""
    if is_building_site() or not ("IPython" in sys.modules or sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # the browser's Python has no threads
    return tqdm(items, description, total, delay=2, leave=False, file=sys.stdout)


def monte_carlo[T](
    trial: Callable[[np.random.Generator], T],
    repeats: int,
    *,
    rng: Seed = None,
    executor: Executor | None = None,
) -> list[T]:
    """The results of ``trial(rng)`` on `repeats` independent generators.

    The generators depend on `rng` alone, so an `executor` changes the speed and not the results.

    >>> monte_carlo(lambda rng: int(rng.integers(100)), 3, rng=0)
    [80, 66, 65]
    """
    generators = make_rng(rng).spawn(validate_integer("repeats", repeats, 1, 10**6))
    results = executor.map(trial, generators) if executor else map(trial, generators)
    return list(track_progress(results, "Monte Carlo", len(generators)))
