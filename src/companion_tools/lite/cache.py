"""Directories that are built once for each cache key, and the commands that build them."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path


class UnavailableError(Exception):
    """The in-browser edition cannot be made here. The message says why, in one line."""


def compute_digest(*parts: str | bytes) -> str:
    hashes = (hashlib.sha256(p.encode() if isinstance(p, str) else p).digest() for p in parts)
    return hashlib.sha256(b"".join(hashes)).hexdigest()[:12]


def get_cached_directory(
    cache: Path, name: str, key: str, populate: Callable[[Path], None]
) -> Path:
    """The directory that `populate` fills. It is rebuilt if `key` changes or `populate` failed."""
    directory = cache.resolve() / f"{name}-{key}"
    if not directory.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory.parent) as scratch:
            (staging_directory := Path(scratch, name)).mkdir()
            populate(staging_directory)
            for stale_directory in cache.glob(f"{name}-*"):
                shutil.rmtree(stale_directory)
            staging_directory.rename(directory)
    return directory


def run_command(
    purpose: str, command: Sequence[str | Path], directory: Path, **variables: str
) -> None:
    """Run `command` in a staging directory, and save its output only if it fails."""
    environment = os.environ | variables
    result = subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, check=False
    )
    if result.returncode:
        log = directory.parents[1] / "failure.log"  # outlives the staging directory
        log.write_bytes(result.stdout + result.stderr)
        raise UnavailableError(f"{purpose} failed (see {log})")
