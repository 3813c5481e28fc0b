"""Random data and small models that the keys of several chapters use."""

from collections.abc import Mapping
from typing import SupportsFloat

import numpy as np

from companion import chains


def build_binary_chain(table: Mapping[str, SupportsFloat]) -> chains.VLMC:
    """The chain on {0, 1} for which `table` maps each context to the probability of a 1."""
    return chains.VLMC({word: [1 - float(p), float(p)] for word, p in table.items()})


def draw_bits(rng: np.random.Generator, length: int) -> str:
    return "".join(map(str, rng.integers(2, size=length)))
