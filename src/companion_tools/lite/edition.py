"""Puts JupyterLite, the browser's Python, the library and the notebooks into the built site."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from companion_tools.lite import application, runtime
from companion_tools.lite.cache import compute_digest

VARIABLE = "COMPANION_LITE"  # names the cache, and so asks the Sphinx extension for this edition
DIRECTORY = "lite"
STATIC = Path(__file__).parent / "static"
KERNEL = {"name": "python", "display_name": "Python (Pyodide)", "language": "python"}
WELCOME = {
    "cell_type": "markdown",
    "id": "welcome",
    "metadata": {},
    "source": "*Press **Run all** above, or Shift+Enter in one cell at a time. Python takes a "
    "little while to start. It runs on your own device, and your changes stay in this browser.*",
}


def get_notebook_url(notebook: PurePosixPath) -> str:
    """What opens `notebook`, relative to the site's root."""
    return f"{DIRECTORY}/notebooks/index.html?path={quote(str(notebook))}"


def publish(cache: Path, library: Path, site: Path) -> None:
    """Write the edition into `site`, from the notebooks that the site offers for download."""
    directory = site / DIRECTORY
    shutil.rmtree(directory, ignore_errors=True)
    # Copies keep their dates, so a browser need not fetch the same files again.
    shutil.copytree(application.prepare(cache), directory)
    shutil.copytree(runtime.prepare(cache), directory / "python")
    runtime.write_wheel(library, directory / "python")
    _configure(directory, packages=runtime.write_lock(directory / "python"))
    _add_notebooks(site / "notebooks", directory, PurePosixPath())
    shutil.copy(STATIC / "fresh.js", directory)
    for page in directory.glob("*/index.html"):
        script = '<head>\n    <script src="../fresh.js"></script>'
        page.write_bytes(page.read_bytes().replace(b"<head>", script.encode(), 1))


def _configure(directory: Path, packages: list[str]) -> None:
    config = json.loads((directory / "jupyter-lite.json").read_bytes())
    settings = config["jupyter-config-data"]
    settings |= json.loads((STATIC / "settings.json").read_bytes())
    # The URL changes with any wheel, so no cache can answer with an older list of them.
    lock_digest = compute_digest((directory / "python" / runtime.LOCK).read_bytes())
    lock = f"python/{runtime.LOCK}?{lock_digest}"
    settings["litePluginSettings"] = {
        f"{application.KERNEL}:kernel": {
            "pyodideUrl": "./python/pyodide.mjs",
            "disablePyPIFallback": True,
            "loadPyodideOptions": {"lockFileURL": lock, "packages": packages},
        }
    }
    _write_json(directory / "jupyter-lite.json", config)


def _add_notebooks(notebooks: Path, directory: Path, subdirectory: PurePosixPath) -> None:
    """Copy a directory's notebooks, and list it as a Jupyter server would."""
    entries = []
    for source in sorted((notebooks / subdirectory).glob("[!.]*")):
        path = subdirectory / source.name
        entry = {"name": source.name, "path": str(path), "writable": True}
        entry |= dict.fromkeys(["content", "format", "mimetype", "size"])
        date = datetime.fromtimestamp(source.stat().st_mtime, UTC).isoformat()
        entries.append(entry | {"created": date, "last_modified": date})
        if source.is_dir():
            entries[-1]["type"] = "directory"
            _add_notebooks(notebooks, directory, path)
        else:
            text = source.read_bytes()
            entries[-1] |= {"type": "notebook", "size": len(text)}
            metadata = {"kernelspec": KERNEL, "companion_edition": compute_digest(text)}
            notebook = json.loads(text)
            notebook["metadata"] |= metadata
            notebook["cells"].insert(0, WELCOME)
            _write_json(directory / "files" / path, notebook)
    _write_json(directory / "api/contents" / subdirectory / "all.json", {"content": entries})


def _write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value), encoding="utf-8")
