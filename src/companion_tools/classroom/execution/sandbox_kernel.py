"""Runs inside the sandbox: unpacks a submission, and executes its cells on IPython."""

import io
import json
import os
import sys
import time
import zipfile
from collections.abc import Callable

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from companion_tools.classroom.execution.recorder import Job, Recorder

HOME = "/submission"


def sleep(seconds: float, sleep_uninterruptibly: Callable[[float], None] = time.sleep) -> None:
    """`time.sleep` in short steps, since Pyodide checks for interrupts only between bytecodes."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        sleep_uninterruptibly(0.001)


class SandboxShell(InteractiveShell):
    def system(self, command: str) -> None:
        """Ignore ``!command``: there is no shell, and the rest of the cell should still run."""

    def ask_exit(self) -> None:
        """Ignore ``exit()``, so that later cells keep the variables."""


async def main(
    package: bytes,
    write_line: Callable[[str], object],
    set_alarm: Callable[[float | None], object],
) -> None:
    """`package` is a zip file with job.json and the submission's files under ``submission/``."""
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        job: Job = json.loads(archive.read("job.json"))
        archive.extractall("/", [name for name in archive.namelist() if name != "job.json"])
    directory = f"{HOME}/{job['directory']}"
    os.makedirs(directory, exist_ok=True)
    os.chdir(directory)
    time.sleep = sleep  # type: ignore[assignment]
    shell = SandboxShell.instance(config=Config(HistoryManager={"enabled": False}))
    Recorder(shell, job, write_line, set_alarm).install()
    sys.path.insert(0, directory)
    for _, source in job["cells"]:
        await run_cell(shell, source)


async def run_cell(shell: InteractiveShell, source: str) -> None:
    """Run `source`, on the event loop if it has a top-level ``await``."""
    try:
        code = shell.transform_cell(source)
    except Exception:  # run_cell reports it
        code = ""
    if shell.should_run_async(source, transformed_cell=code):
        result = await shell.run_cell_async(source, transformed_cell=code)
        shell.events.trigger("post_run_cell", result)
    else:
        shell.run_cell(source)
