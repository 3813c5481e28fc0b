"""Runs in the student's kernel: times each cell, and reports its errors and answers as events.

Each event is a line of JSON. The first, ``ready``, is written before any student's code runs.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import TypedDict

from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

from companion_tools.classroom.answers import serialize_answer

IGNORED_MAGICS = ["pip", "conda", "uv", "matplotlib"]


class Job(TypedDict):
    """`cells` holds (index, source). `timeout` is for each cell, `budget` for all, in seconds."""

    cells: list[tuple[int, str]]
    answer_names: list[str]
    directory: str
    timeout: float
    budget: float


class Recorder:
    """Hooks into `shell`, outside its namespace, so that ``%reset`` does not remove it.

    ``set_alarm(seconds)`` schedules a KeyboardInterrupt, and ``set_alarm(None)`` cancels it.
    """

    def __init__(
        self,
        shell: InteractiveShell,
        job: Job,
        write_line: Callable[[str], object],
        set_alarm: Callable[[float | None], object],
    ) -> None:
        self.shell = shell
        self.job = job
        self.write_line = write_line
        self.set_alarm = set_alarm
        self.pending_indices = [index for index, _ in reversed(job["cells"])]
        self.serialized_answers: dict[str, str] = {}
        self.deadline = time.monotonic() + job["budget"]
        self.depth = 0  # magics such as %%capture run a cell within a cell

    def install(self) -> None:
        sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
        # IPython would keep all printed text in its history, which an endless loop fills.
        vars(self.shell)["_tee"] = lambda channel: nullcontext()
        self.shell.ast_node_interactivity = "none"
        self.shell.InteractiveTB.set_mode("Minimal")  # formatting a traceback takes seconds
        for name in IGNORED_MAGICS:
            self.shell.magics_manager.magics["line"][name] = lambda line: None
        self.shell.events.register("pre_run_cell", self.start_cell)
        self.shell.events.register("post_run_cell", self.finish_cell)
        self.write_line(json.dumps({"ready": True}))

    def start_cell(self, info: object) -> None:
        self.depth += 1
        if self.depth == 1:
            # At most half of the remaining budget, so that every later cell gets some time.
            timeout = min(self.job["timeout"], (self.deadline - time.monotonic()) / 2)
            self.write_line(json.dumps({"start": self.pending_indices[-1], "timeout": timeout}))
            self.set_alarm(timeout)

    def finish_cell(self, result: ExecutionResult) -> None:
        if self.depth != 1:  # a nested cell, or the cell that installed the hooks
            self.depth = max(self.depth - 1, 0)
            return
        self.depth = 0
        self.set_alarm(None)
        event: dict[str, object] = {"finish": self.pending_indices.pop()}
        event["answers"] = self._collect_changed_answers()
        if error := result.error_before_exec or result.error_in_exec:
            kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
            event["error"] = [kind, str(error)[:200]]
        self.write_line(json.dumps(event))

    def _collect_changed_answers(self) -> dict[str, str]:
        """A deleted variable is not reported, so it keeps its last value."""
        namespace = self.shell.user_ns
        names = namespace.keys() & self.job["answer_names"]
        current = {name: serialize_answer(namespace[name]) for name in names}
        changed = dict(current.items() - self.serialized_answers.items())
        self.serialized_answers |= changed
        return changed
