"""What builds the in-browser edition, without downloading anything."""

import json
import os
import re
import subprocess
import sys
import threading
import tomllib
import zipfile
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from urllib.request import ProxyHandler, build_opener

import pytest
from packaging.requirements import Requirement

from companion_tools.lite import application, book, cache, edition, runtime, server

ROOT = Path(__file__).parents[2]
PAGE = """---
jupytext:
  text_representation: {extension: .md, format_name: myst}
kernelspec: {name: python3, display_name: Python 3, language: python}
---

# A page

```{code-cell}
1 + 1
```
"""


def write_file(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def test_the_browser_has_every_dependency_of_the_library():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    pins = dict(re.findall(r"^(\S+)==(\S+)$", (runtime.HERE / "packages.txt").read_text(), re.M))
    for requirement in map(Requirement, project["dependencies"]):
        if not requirement.marker or requirement.marker.evaluate({"sys_platform": "emscripten"}):
            assert pins[requirement.name] in requirement.specifier
    for widgets in "anywidget", "ipywidgets":  # their front ends come from this environment
        assert pins[widgets] == version(widgets)


def test_a_cached_directory_is_built_once_per_key_and_atomically(tmp_path):
    def fail(directory):
        write_file(directory / "half")
        cache.run_command(
            "fetching", [sys.executable, "-c", "raise SystemExit('no route')"], directory
        )

    first = cache.get_cached_directory(
        tmp_path, "thing", "1", lambda directory: write_file(directory / "one")
    )
    assert cache.get_cached_directory(tmp_path, "thing", "1", fail) == first
    with pytest.raises(cache.UnavailableError, match="fetching failed"):
        cache.get_cached_directory(tmp_path, "thing", "2", fail)
    assert "no route" in (tmp_path / "failure.log").read_text() and (first / "one").exists()
    second = cache.get_cached_directory(
        tmp_path, "thing", "2", lambda directory: write_file(directory / "two")
    )
    assert [path.name for path in second.iterdir()] == ["two"] and not first.exists()


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Publishes a tiny library and site with stubs for the downloads, and gives the lock's
    address and the library's wheel."""
    write_file(tmp_path / "app/jupyter-lite.json", '{"jupyter-config-data": {}}')
    write_file(tmp_path / "app/notebooks/index.html", "<head></head>")
    write_file(tmp_path / "python" / runtime.LOCK, '{"info": {}}')
    write_file(tmp_path / "companion/__init__.py")
    write_file(tmp_path / "site/notebooks/book/a.ipynb", '{"cells": [], "metadata": {}}')
    monkeypatch.setattr(application, "prepare", lambda _: tmp_path / "app")
    monkeypatch.setattr(runtime, "prepare", lambda _: tmp_path / "python")

    def run():
        edition.publish(tmp_path, tmp_path / "companion", tmp_path / "site")
        config = json.loads((tmp_path / "site/lite/jupyter-lite.json").read_bytes())
        (kernel,) = config["jupyter-config-data"]["litePluginSettings"].values()
        (wheel,) = (tmp_path / "site/lite/python").glob("*.whl")
        return kernel["loadPyodideOptions"]["lockFileURL"], wheel

    return run


def test_wheel_and_lock_urls_change_only_with_the_library(publish, tmp_path):
    first = publish()
    write_file(tmp_path / "companion/__pycache__/left.pyc")
    assert publish() == first
    write_file(tmp_path / "companion/data/new.txt", "01")
    lock, wheel = publish()
    assert lock != first[0] and wheel != first[1]
    assert zipfile.ZipFile(wheel).read("companion/data/new.txt") == b"01"


def test_a_renamed_page_leaves_no_stale_file(publish, tmp_path):
    publish()
    (tmp_path / "site/notebooks/book/a.ipynb").rename(tmp_path / "site/notebooks/book/b.ipynb")
    publish()
    listing = json.loads((tmp_path / "site/lite/api/contents/book/all.json").read_bytes())
    assert [entry["path"] for entry in listing["content"]] == ["book/b.ipynb"]
    assert [path.name for path in (tmp_path / "site/lite/files/book").iterdir()] == ["b.ipynb"]


def test_notebook_urls_are_percent_encoded():
    assert edition.get_notebook_url(PurePosixPath("book/a b&c.ipynb")).endswith(
        "=book/a%20b%26c.ipynb"
    )


def test_without_npm_the_book_builds_says_so_and_shows_no_button(tmp_path):
    write_file(tmp_path / "book/page.md", PAGE)
    write_file(tmp_path / "_toc.yml", "format: jb-book\nroot: book/page\n")
    write_file(tmp_path / "_config.yml", (ROOT / "_config.yml").read_text(encoding="utf-8"))
    stale_page = write_file(tmp_path / book.SITE / edition.DIRECTORY / "index.html")
    command, empty_path = [sys.executable, "-m", "companion_tools", "book"], {"PATH": ""}
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | empty_path, text=True)
    assert output.splitlines()[-2:] == [
        'No "Run in your browser" edition, because npm is not installed.',
        f"Open {book.SITE / 'index.html'} in a browser.",
    ]
    page = (tmp_path / book.SITE / "book/page.html").read_text(encoding="utf-8")
    assert "Download notebook" in page and "Run in your browser" not in page
    assert not stale_page.exists()


def test_the_server_binds_to_loopback_and_reports_its_errors(tmp_path):
    with pytest.raises(SystemExit, match="make book"):
        server.serve(tmp_path, 0)
    write_file(tmp_path / "index.html")
    write_file(tmp_path / "pyodide.mjs")
    with server.Server(tmp_path, 0) as http_server:
        threading.Thread(target=http_server.serve_forever, daemon=True).start()
        with build_opener(ProxyHandler({})).open(f"{http_server.url}pyodide.mjs") as response:
            headers = response.headers
        http_server.shutdown()
        assert http_server.socket.getsockname()[0] == "127.0.0.1"
        assert (headers["Content-Type"], headers["Cache-Control"]) == (
            "text/javascript",
            "no-cache",
        )
        with pytest.raises(SystemExit, match=f"Cannot use port {http_server.server_port}"):
            server.serve(tmp_path, http_server.server_port)
