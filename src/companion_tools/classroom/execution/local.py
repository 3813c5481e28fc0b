"""The --no-isolation backend: papermill and this computer's Python, with the user's permissions."""

import _thread
import json
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

import nbformat
from IPython import get_ipython

from companion_tools.classroom.execution.recorder import Job, Recorder
from companion_tools.editions import KERNEL


class LocalKernel:
    """Starts papermill on a copy of the submission."""

    overhead_bytes = 300_000_000
    remedy = "Check that Jupyter can start the kernel named python3"

    def start(
        self,
        job: Job,
        files: Mapping[str, Path],
        memory_bytes: int,
        directory: Path,
        events: IO[bytes],
        errors: IO[bytes],
    ) -> subprocess.Popen[bytes]:
        """Start `job`. `memory_bytes` is enforced by the caller's monitor alone."""
        working_directory = directory / "submission" / job["directory"]
        working_directory.mkdir(parents=True)
        for name, path in files.items():
            with suppress(OSError):  # an archive may hold a name that is invalid here
                target = directory / "submission" / name
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)
        setup = (
            f"__import__({__name__!r}, fromlist=['']).install_recorder({job!r}, {events.name!r})"
        )
        cells = [nbformat.v4.new_code_cell(setup)]
        for _, source in job["cells"]:
            cells.append(nbformat.v4.new_code_cell(source, metadata={"tags": ["raises-exception"]}))
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
        (directory / "input.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
        command = [sys.executable, "-m", "papermill", "--no-request-save-on-cell-execute"]
        command += ["--no-progress-bar", "--log-level", "ERROR", "--cwd", str(working_directory)]
        return subprocess.Popen(
            [*command, directory / "input.ipynb", directory / "output.ipynb"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            cwd=directory,
        )


def install_recorder(job: Job, events_path: str) -> None:
    """Called by the first cell, in the kernel."""
    timers: list[threading.Timer] = []

    def set_alarm(seconds: float | None) -> None:
        if seconds is None:
            timers.pop().cancel()
        else:
            timers.append(threading.Timer(seconds, _thread.interrupt_main))
            timers[-1].start()

    def write_line(line: str) -> None:
        with open(events_path, "a", encoding="ascii") as events:
            print(line, file=events)

    shell = get_ipython()
    assert shell is not None
    Recorder(shell, job, write_line, set_alarm).install()
