"""The default backend: the browser's Python under Deno, with no file, network or environment."""

import json
import os
import subprocess
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import companion
import companion_tools
from companion_tools.classroom.execution.recorder import Job
from companion_tools.lite import runtime
from companion_tools.lite.book import CACHE
from companion_tools.lite.cache import UnavailableError

AVAILABLE_PACKAGES = "the standard library, `companion`, NumPy, networkx, Altair and ipywidgets"
DENO_FLAGS = ["--no-prompt", "--no-remote", "--no-npm", "--no-config", "--no-lock", "--deny-import"]
WASM_PAGE_BYTES = 65_536
REMEDY = (
    "Install Node.js 26 and run `make book` in the repository's root, which sets isolation up. To "
    "run the notebooks with your own permissions instead, pass --no-isolation"
)


class Sandbox:
    """Prepares the runtime once, in `cache_root`, and starts one process for each job."""

    # The runtime's own memory, which comes on top of the notebook's limit.
    overhead_bytes = 600_000_000
    remedy = REMEDY

    def __init__(self, cache_root: Path, scratch_directory: Path) -> None:
        try:
            import deno

            self.executable = deno.find_deno_bin()
            self.runtime_directory = runtime.prepare(cache_root / CACHE)
        except (ImportError, FileNotFoundError, UnavailableError) as error:
            raise RuntimeError(f"isolation cannot start: {error}. {REMEDY}") from None
        self.wheels = []
        for package in companion, companion_tools:
            directory = scratch_directory.resolve() / package.__name__
            directory.mkdir()
            self.wheels.append(runtime.write_wheel(Path(package.__path__[0]), directory))

    def start(
        self,
        job: Job,
        files: Mapping[str, Path],
        memory_bytes: int,
        directory: Path,
        events: IO[bytes],
        errors: IO[bytes],
    ) -> subprocess.Popen[bytes]:
        """Start `job`. The submission's `files` are copied into the process's own memory."""
        package_path = directory / "package.zip"
        with zipfile.ZipFile(package_path, "w") as package:
            package.writestr("job.json", json.dumps(job))
            for name, path in files.items():
                package.writestr(f"submission/{name}", path.read_bytes())
        # Deno escapes a comma in a permission's path by doubling it.
        readable = [str(path).replace(",", ",,") for path in (self.runtime_directory, *self.wheels)]
        command = [self.executable, "run", *DENO_FLAGS, f"--allow-read={','.join(readable)}"]
        command.append(f"--v8-flags=--wasm-max-mem-pages={memory_bytes // WASM_PAGE_BYTES}")
        script = Path(__file__).with_name("sandbox.mjs")
        # Web storage needs no permission. A path below a regular file leaves it nowhere to write.
        environment = dict.fromkeys(["DENO_DIR", "TMPDIR", "TMP"], str(package_path / "none"))
        environment |= {"DENO_NO_UPDATE_CHECK": "1", "NO_COLOR": "1"}
        if os.name == "nt":
            environment["SYSTEMROOT"] = os.environ["SYSTEMROOT"]
        with package_path.open("rb") as stdin:
            return subprocess.Popen(
                [*command, script, self.runtime_directory, *self.wheels],
                stdin=stdin,
                stdout=events,
                stderr=errors,
                cwd=directory,
                env=environment,
            )
