"""The browser's Python: Pyodide from npm and pinned wheels from pip, trimmed and compiled."""

import hashlib
import json
import re
import shutil
import sys
import tarfile
import zipfile
from collections.abc import Mapping
from importlib.metadata import version
from importlib.util import source_from_cache
from pathlib import Path

from companion_tools.lite import application
from companion_tools.lite.cache import (
    UnavailableError,
    compute_digest,
    get_cached_directory,
    run_command,
)

HERE = Path(__file__).parent
PYODIDE = "314.0.8"
PYTHON = "3.14"
PLATFORM = "pyemscripten_2026_0_wasm32"
LOCK = "pyodide-lock.json"
STDLIB = "python_stdlib.zip"
FILES = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", LOCK, STDLIB]
DISTRIBUTION = "model-selection-companion"
# It has no wheel for the browser, and works without the compiled part of another platform's.
MARKUPSAFE = "markupsafe==3.0.4"
# Each file costs time to unpack: leave out tests, C sources, front ends and most type stubs.
UNUSED = re.compile(
    r"/tests/|\.(pyd|a|c|h|pxd)$|^[^/]*\.data/|^anywidget/(lab|nb)extension/"
    r"|^jedi/third_party/(django-stubs|typeshed/stubs)/"
)


def prepare(cache: Path) -> Path:
    """The directory of Pyodide and its packages, which is downloaded once."""
    if not (shutil.which("npm") and shutil.which("node")):
        raise UnavailableError("npm is not installed")
    build_inputs = [
        (HERE / name).read_bytes() for name in ("packages.txt", "runtime.py", "bytecode.py")
    ]
    kernel = application.list_kernel_wheels(application.prepare(cache))
    key = compute_digest(*build_inputs, *application.BUILDER)
    return get_cached_directory(
        cache, "python", key, lambda directory: _build_runtime(directory, kernel)
    )


def make_node_command(runtime: Path, directory: Path, script: Path) -> list[str | Path]:
    """What runs `script` on the Python in `runtime`, with `directory` mounted at /host."""
    return ["node", HERE / "node.mjs", runtime, directory, script]


def download_wheels(directory: Path, *requirements: str | Path, platform: str = PLATFORM) -> None:
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    target = ["--python-version", PYTHON, "--platform", platform]
    run_command("downloading the wheels", [*pip, *target, *requirements], directory)


def _write_archive(path: Path, files: Mapping[str, bytes]) -> None:
    """A zip file whose bytes depend on `files` alone."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def write_wheel(library: Path, directory: Path) -> Path:
    """The package at `library` as a wheel, named after its content so that it is never stale."""
    files = {
        path.relative_to(library.parent).as_posix(): path.read_bytes()
        for path in sorted(library.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    name, release = DISTRIBUTION.replace("-", "_"), version(DISTRIBUTION)
    metadata = f"Metadata-Version: 2.1\nName: {DISTRIBUTION}\nVersion: {release}\n"
    files[f"{name}-{release}.dist-info/METADATA"] = metadata.encode()
    build = compute_digest(*files, *files.values())
    path = directory / f"{name}-{release}-0{build}-py3-none-any.whl"
    _write_archive(path, files)
    return path


def write_lock(directory: Path) -> list[str]:
    """List the wheels of `directory` for Pyodide, and return their names. All of them are loaded at
    the start, so none needs to state its imports or dependencies."""
    packages = {}
    for wheel in sorted(directory.glob("*.whl")):
        name, release = wheel.name.split("-")[:2]
        name = name.lower().replace("_", "-")
        packages[name] = {
            "name": name,
            "version": release,
            "file_name": wheel.name,
            "sha256": hashlib.sha256(wheel.read_bytes()).hexdigest(),
            "package_type": "package",
            "install_dir": "site",
            "imports": [],
            "depends": [],
        }
    info = json.loads((directory / LOCK).read_bytes())["info"]
    (directory / LOCK).write_text(
        json.dumps({"info": info, "packages": packages}), encoding="utf-8"
    )
    return list(packages)


def _build_runtime(directory: Path, kernel: list[Path]) -> None:
    print("Preparing Python for the browser. This is done once.", flush=True)
    _fetch_pyodide(directory)
    download_wheels(directory, "--requirement", HERE / "packages.txt")
    download_wheels(directory, MARKUPSAFE, platform="win_amd64")
    for wheel in list(directory.glob("*win_amd64.whl")):
        wheel.rename(directory / f"{MARKUPSAFE.replace('==', '-')}-py3-none-any.whl")
    for wheel in kernel:
        shutil.copy(wheel, directory)
    _repack(directory, {})
    _repack(directory, _compile_bytecode(directory))


def _fetch_pyodide(directory: Path) -> None:
    npm = [shutil.which("npm") or "npm", "pack", "--fetch-retries=1", f"pyodide@{PYODIDE}"]
    run_command("downloading Pyodide", npm, directory)
    with tarfile.open(package := directory / f"pyodide-{PYODIDE}.tgz") as archive:
        for name in FILES:
            file = archive.extractfile(f"package/{name}")
            assert file is not None
            (directory / name).write_bytes(file.read())
    package.unlink()


def _compile_bytecode(directory: Path) -> dict[str, dict[str, bytes]]:
    """For each source file that is imported at the start, its compiled file."""
    (output := directory.with_name("bytecode")).mkdir()
    run_command(
        "starting Pyodide", make_node_command(directory, output, HERE / "bytecode.py"), directory
    )
    compiled = {}
    for path in output.rglob("*.pyc"):
        name = path.relative_to(output).as_posix()
        source = Path(source_from_cache(name)).as_posix() if "__pycache__" in name else name[:-1]
        compiled[source] = {name: path.read_bytes()}
    return compiled


def _repack(directory: Path, compiled: Mapping[str, Mapping[str, bytes]]) -> None:
    for path in [*directory.glob("*.whl"), directory / STDLIB]:
        files: dict[str, bytes] = {}
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if not UNUSED.search(name):
                    files |= {name: archive.read(name), **compiled.get(name, {})}
        _write_archive(path, files)
    write_lock(directory)
