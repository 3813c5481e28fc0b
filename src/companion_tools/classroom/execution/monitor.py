"""Supervises a backend's process: enforces the limits, and restarts it past a cell that ends it."""

import json
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from companion_tools.classroom.answers import parse_answer
from companion_tools.classroom.execution.local import LocalKernel
from companion_tools.classroom.execution.recorder import Job
from companion_tools.classroom.execution.sandbox import Sandbox

type Backend = Sandbox | LocalKernel
# A notebook's status is the first of these that any of its cells has.
STATUSES = ["unavailable package", "crashed", "out of memory", "timed out", "error"]
STATUS_BY_EXCEPTION = {
    "ModuleNotFoundError": "unavailable package",
    "MemoryError": "out of memory",
    "KeyboardInterrupt": "timed out",
}
BUDGET_IN_TIMEOUTS = 4
MAX_ATTEMPTS = 5
MAX_OUTPUT_BYTES = 20_000_000
STARTUP_SECONDS = 300
GRACE_SECONDS = 5  # for a cell to respond to its interrupt
POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Limits:
    """`timeout` is in seconds for each cell."""

    timeout: float
    memory_bytes: int


@dataclass
class Outcome:
    """By code cell index: the answers that the cell set, and its failure's status and message."""

    answers_by_cell: dict[int, dict[str, object]] = field(default_factory=dict)
    failures: dict[int, tuple[str, str]] = field(default_factory=dict)

    @property
    def answers(self) -> dict[str, object]:
        cells = sorted(self.answers_by_cell)
        return {name: value for i in cells for name, value in self.answers_by_cell[i].items()}

    @property
    def status(self) -> str:
        statuses = (status for status, _ in self.failures.values())
        return min(statuses, key=STATUSES.index, default="ran")


def run_notebook(
    backend: Backend,
    code_cells: Sequence[str],
    answer_names: Sequence[str],
    directory: str,
    files: Mapping[str, Path],
    limits: Limits,
) -> Outcome:
    """Run `code_cells` in `directory`, with `files` at their relative paths.

    A cell that ends the process, or ignores its interrupt, is left out of the next attempt.
    Raises RuntimeError if the backend fails before any student's code has run.
    """
    outcome = Outcome()
    cells = {index: source for index, source in enumerate(code_cells) if source.strip()}
    budget = BUDGET_IN_TIMEOUTS * limits.timeout
    for _ in range(MAX_ATTEMPTS):
        job = Job(
            cells=list(cells.items()),
            answer_names=list(answer_names),
            directory=directory,
            timeout=limits.timeout,
            budget=budget,
        )
        attempt = _Attempt(job, outcome)
        status = attempt.run(backend, files, limits.memory_bytes)
        if not attempt.pending_indices:
            return outcome
        failed_index = attempt.pending_indices[0]
        outcome.failures.setdefault(failed_index, (status, ""))
        del cells[failed_index]
        budget = max(budget - attempt.elapsed_seconds, limits.timeout)
        if cells.keys() <= outcome.answers_by_cell.keys():
            return outcome
    outcome.failures[failed_index] = (status, f"{status}, and the cells after it were not run")
    return outcome


class _Attempt:
    """One process. Its events after ``ready`` are untrusted: they can affect its own row only."""

    def __init__(self, job: Job, outcome: Outcome) -> None:
        self.job = job
        self.outcome = outcome
        self.pending_indices = [index for index, _ in job["cells"]]
        self.ready_time: float | None = None
        self.deadline = time.monotonic() + STARTUP_SECONDS
        self.elapsed_seconds = 0.0

    def run(self, backend: Backend, files: Mapping[str, Path], memory_bytes: int) -> str:
        """Returns the status that applies to the running cell if the process ends early."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
            directory = Path(name)
            output_paths = [directory / "events", directory / "errors"]
            with output_paths[0].open("ab") as events, output_paths[1].open("ab") as errors:
                process = backend.start(self.job, files, memory_bytes, directory, events, errors)
            try:
                status = self._watch(process, output_paths, memory_bytes + backend.overhead_bytes)
            finally:
                for member in _list_process_tree(process):
                    with suppress(psutil.Error):
                        member.kill()
                process.wait()
            if self.ready_time is None:
                cause = output_paths[1].read_text("utf-8", "replace").strip()[-1500:]
                raise RuntimeError(
                    f"the grader's own kernel did not start ({status}):\n{cause}\n{backend.remedy}"
                )
            self.elapsed_seconds = time.monotonic() - self.ready_time
            return status

    def _watch(
        self, process: subprocess.Popen[bytes], output_paths: Sequence[Path], memory_bytes: int
    ) -> str:
        buffer = b""
        with output_paths[0].open("rb") as events:
            while True:
                has_exited = process.poll() is not None
                *lines, buffer = (buffer + events.read(MAX_OUTPUT_BYTES)).split(b"\n")
                for line in lines:
                    with suppress(
                        ValueError, LookupError, TypeError, AttributeError, RecursionError
                    ):
                        self._handle_event(line)
                is_complete = self.ready_time is not None and not self.pending_indices
                output_bytes = sum(path.stat().st_size for path in output_paths)
                if has_exited or is_complete or output_bytes > MAX_OUTPUT_BYTES:
                    return "crashed"
                if time.monotonic() > self.deadline:
                    return "timed out"
                if _measure_memory(process) > memory_bytes:
                    return "out of memory"
                time.sleep(POLL_SECONDS)

    def _handle_event(self, line: bytes) -> None:
        event = json.loads(line)
        now = time.monotonic()
        if self.ready_time is None:
            self.ready_time = now if event["ready"] else None
            self.deadline = now + self.job["timeout"] + GRACE_SECONDS
            return
        index = self.pending_indices[0]
        timeout = self.job["timeout"]
        if event.get("start") == index:
            timeout = min(timeout, event["timeout"])
        elif event["finish"] == index:
            del self.pending_indices[0]
            if index not in self.outcome.answers_by_cell:  # else an earlier attempt recorded it
                answers = {name: parse_answer(text) for name, text in event["answers"].items()}
                self.outcome.answers_by_cell[index] = answers
                if "error" in event:
                    kind, message = event["error"]
                    status = STATUS_BY_EXCEPTION.get(kind, "error")
                    detail = "" if status == "timed out" else f"{kind}: {message}"[:200]
                    self.outcome.failures[index] = (status, detail)
        self.deadline = min(now + timeout, self.ready_time + self.job["budget"]) + GRACE_SECONDS


def _list_process_tree(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    """`process` and its descendants. A Jupyter kernel is not in its parent's process group."""
    with suppress(psutil.Error):
        if process.returncode is None:
            parent = psutil.Process(process.pid)
            return [*parent.children(recursive=True), parent]
    return []


def _measure_memory(process: subprocess.Popen[bytes]) -> int:
    with suppress(psutil.Error):
        return sum(member.memory_info().rss for member in _list_process_tree(process))
    return 0
