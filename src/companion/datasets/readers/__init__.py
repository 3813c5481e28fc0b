"""Readers for files of sequences and spikes.

Every reader takes three steps: `sources` turns bytes into text or cells, `grids` splits them into a
table, and `symbol_roles` or `spike_roles` gives each column a role.
"""

from companion.datasets.readers.questions import AmbiguousInputError
from companion.datasets.readers.recordings import Raster, SpikeTimes, Trials
from companion.datasets.readers.spikes import (
    read_raster,
    read_spike_files,
    read_spike_table,
    read_spikes,
)
from companion.datasets.readers.symbols import (
    Sequences,
    read_column,
    read_fasta,
    read_sequences,
    read_stockholm,
    read_text,
)

__all__ = [
    "read_sequences", "Sequences", "read_spikes", "SpikeTimes", "Raster", "Trials",
    "AmbiguousInputError", "read_fasta", "read_stockholm", "read_text", "read_column",
    "read_spike_table", "read_spike_files", "read_raster",
]  # fmt: skip
