"""Runs notebooks and tests on the browser's Python, under Node. `make test-pyodide` calls this.

Name pages, exercises, test files, pytest node ids, modules with examples, or directories of them.
With no name it runs everything.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat

from companion_tools import editions
from companion_tools.lite import runtime
from companion_tools.lite.book import CACHE
from companion_tools.lite.cache import UnavailableError, compute_digest, get_cached_directory

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LIBRARY = ROOT / "src/companion"
DEFAULT_TARGETS = ["book", "exercises", "src/companion", "tests"]
# These test what builds the product, which never runs in a browser.
TOOL_TEST_DIRECTORIES = {"benchmarks", "browser", "classroom", "notebooks", "pyodide", "tools"}
TIMEOUT = 1800  # seconds for one directory


def prepare(cache, directory):
    """The site's Python in `directory`, with today's library and the test tools."""
    pins = HERE / "packages.txt"
    tools = get_cached_directory(
        cache,
        "tests",
        compute_digest(pins.read_bytes()),
        lambda target: runtime.download_wheels(target, "-r", pins),
    )
    for source in runtime.prepare(cache), tools:
        shutil.copytree(source, directory, dirs_exist_ok=True)
    runtime.write_wheel(LIBRARY, directory)
    runtime.write_lock(directory)


def select_targets(name):
    """The notebooks' sources, and pytest's arguments, that `name` stands for."""
    file, separator, test = name.partition("::")
    path = (ROOT / file).resolve()
    if not path.exists() or not path.is_relative_to(ROOT):
        return [], []
    if path.is_relative_to(LIBRARY):
        return [], [path.relative_to(ROOT).as_posix()]
    tests = [
        matches.relative_to(ROOT).as_posix() + separator + test
        for matches in sorted((ROOT / "tests").rglob("test_*.py"))
        if matches.is_relative_to(path)
        and matches.relative_to(ROOT / "tests").parts[0] not in TOOL_TEST_DIRECTORIES
    ]
    return [source for source in editions.list_sources(ROOT) if source.is_relative_to(path)], tests


def write_notebooks(source, host):
    """The solved edition with the page's assertions and, for an exercise, the student's."""
    for kind, path in editions.get_download_paths(ROOT, source).items():
        solved = kind != "student notebook"
        (host / path).parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(
            editions.build_notebook(source, solved=solved, assertions=solved), host / path
        )
        yield str(path)


def plan_jobs(names, host):
    """One script and its arguments for each directory, since Python takes seconds to start."""
    matches = {}
    for name in names:
        sources, tests = select_targets(name)
        if not sources and not tests:
            raise SystemExit(f"{name} holds no notebook and no test of the library.")
        for source in sources:
            key = "notebooks_inside.py", source.parent.relative_to(ROOT).as_posix()
            matches.setdefault(key, []).extend(write_notebooks(source, host))
        for test in tests:
            matches.setdefault(("pytest_inside.py", Path(test).parent.as_posix()), []).append(test)
    return matches


def execute_script(python, host, script, arguments):
    """Whether the script succeeded, and what it printed."""
    command = [*runtime.make_node_command(python, host, HERE / script), *arguments]
    with tempfile.TemporaryFile() as log:
        try:
            status = subprocess.call(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=TIMEOUT
            )
        except subprocess.TimeoutExpired:
            status = log.write(f"\nStopped after {TIMEOUT} s.".encode())
        log.seek(0)
        return status == 0, log.read().decode(errors="replace")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=DEFAULT_TARGETS)
    parser.add_argument("--cache", type=Path, default=ROOT / CACHE)
    arguments = parser.parse_args()
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        python = Path(scratch, "python")
        host = Path(scratch, "host")
        shutil.copytree(ROOT / "tests", host / "tests")
        shutil.copy(ROOT / "pyproject.toml", host)
        job_arguments = plan_jobs(arguments.names, host)
        try:
            prepare(arguments.cache, python)
        except UnavailableError as reason:
            raise SystemExit(f"The browser's Python is unavailable, because {reason}.") from None

        def run_job(job):
            passed, log = execute_script(python, host, job[0], job_arguments[job])
            print(f"\n## {job[1]}\n{log.rstrip()}", flush=True)
            return passed

        workers = int(os.environ.get("COMPANION_JOBS", min(os.cpu_count() or 1, 8)))
        with ThreadPoolExecutor(workers) as pool:
            failed = [
                job[1]
                for job, passed in zip(job_arguments, pool.map(run_job, job_arguments))
                if not passed
            ]
    summary = f"Failures in {', '.join(failed)}" if failed else "Everything passed"
    print(f"\n{summary} ({time.monotonic() - start:.0f} s).")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
