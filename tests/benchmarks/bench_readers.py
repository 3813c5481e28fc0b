"""Reading files, against the quickest common way that makes none of the readers' checks."""

import io

import numpy as np
from measure import Row, seconds

from companion import datasets


def read_fasta_by_lines(content):
    records = {}
    for line in io.StringIO(content.decode()):
        if line.startswith(">"):
            pieces = records[line[1:].split()[0]] = []
        else:
            pieces.append(line.strip().upper())
    return {name: "".join(pieces) for name, pieces in records.items()}


def read_trains_with_loadtxt(content):
    neurons, times = np.loadtxt(io.BytesIO(content), delimiter=",", skiprows=1, unpack=True)
    return {neuron: np.sort(times[neurons == neuron]) for neuron in np.unique(neurons)}


def read_raster_with_loadtxt(content):
    return np.loadtxt(io.BytesIO(content), np.uint8, delimiter=",").astype(bool)


def make_fasta(count, rng):
    letters = rng.choice(np.frombuffer(b"ACDEFGHIKLMNPQRSTVWY", np.uint8), (count, 7, 60))
    lines = letters.view("S60")[..., 0].tolist()
    return b"".join(b">P%d a protein\n%b\n" % (i, b"\n".join(x)) for i, x in enumerate(lines))


def make_spike_table(count, rng):
    rows = zip(rng.integers(20, size=count), rng.exponential(0.01, count).cumsum())
    return ("neuron,time\n" + "".join(f"{neuron},{time:.5f}\n" for neuron, time in rows)).encode()


def make_raster(bins, rng):
    characters = np.full((bins, 40), ord(","), np.uint8)
    characters[:, ::2] = ord("0") + (rng.random((bins, 20)) < 0.05)
    characters[:, -1] = ord("\n")
    return characters.tobytes()


def rows():
    rng = np.random.default_rng(0)
    for label, make_content, base_size, reader, peer in [
        ("FASTA, {:,} proteins, against a loop over lines",
         make_fasta, 10_000, datasets.read_fasta, read_fasta_by_lines),
        ("Table of {:,} spikes, against numpy.loadtxt",
         make_spike_table, 100_000, datasets.read_spike_table, read_trains_with_loadtxt),
        ("Raster of {:,} bins × 20, against numpy.loadtxt",
         make_raster, 100_000, datasets.read_raster, read_raster_with_loadtxt),
    ]:  # fmt: skip
        for size in base_size, 10 * base_size:
            content = make_content(size, rng)
            times = (seconds(lambda read=read, x=content: read(x)) for read in (reader, peer))
            yield Row(label.format(size), *times)
