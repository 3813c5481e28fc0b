"""What Python spends on one step of each control. It runs locally and on the browser's Python."""

import contextlib
import io
import json
import statistics
import time
from pathlib import Path

from companion.plots import explorers


def measure_step(explorer, name, control):
    times = []
    for offset in range(1, 4):
        start = time.perf_counter()
        value = control.values[(control.index + offset) % len(control.values)]
        explorers.make_payload([explorer(**{name: value})])
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure_steps(pages):
    """`pages` maps each page's name to its cells."""
    for page, cells in pages.items():
        namespace = {"display": print}
        for cell in cells:
            with contextlib.redirect_stdout(io.StringIO()):
                head, found, tail = f"\n{cell}".rpartition("\nexplore(")
                exec(f"{head}\n_explorer = explore({tail}" if found else cell, namespace)
            if explorer := namespace.pop("_explorer", None):
                for name, control in explorer.controls.items():
                    yield measure_step(explorer, name, control), f"{page}: {name}"


async def main():
    pages = json.loads(Path("/host/pages.json").read_text())
    Path("/host/steps.json").write_text(json.dumps(list(measure_steps(pages))))
