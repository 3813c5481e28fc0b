import json
import os
import shutil
import subprocess
import sys
import time
from urllib.parse import urlsplit

import nbformat
import pytest
from playwright.sync_api import sync_playwright

from companion_tools import editions

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-gpu",
]


def skip_or_fail(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def find_chromium():
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, [os.environ.get("CHROMIUM", ""), *names])), None)


@pytest.fixture(scope="package")
def browser():
    if (path := find_chromium()) is None:
        skip_or_fail("browser tests need Chromium on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A tab that fails its test on a console error or a request to another host."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    tab = context.new_page()
    faults = []

    def is_external(url):
        return urlsplit(url).scheme.startswith("http") and urlsplit(url).hostname != "127.0.0.1"

    def abort_request(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    context.route(is_external, abort_request)
    tab.on("pageerror", lambda error: faults.append(f"page error: {error}"))
    tab.on(
        "console",
        lambda m: m.type == "error" and faults.append(f"console: {m.text} {m.location['url']}"),
    )
    tab.faults = faults
    yield tab
    context.close()
    assert not faults


@pytest.fixture
def lab(page, tmp_path):
    """``lab(source)`` opens a page's notebook in a JupyterLab on loopback and runs every cell."""
    notebook_directory = tmp_path / "notebooks"
    runtime_directory = tmp_path / "runtime"
    notebook_directory.mkdir()
    private_directories = {
        f"JUPYTER_{name}_DIR": str(tmp_path / name.lower()) for name in ("RUNTIME", "CONFIG")
    }
    options = [
        "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser",
        f"--notebook-dir={notebook_directory}", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]  # fmt: skip
    command = [sys.executable, "-m", "jupyterlab", *options]
    server = subprocess.Popen(
        command, env=os.environ | private_directories, stderr=subprocess.DEVNULL
    )

    def run_notebook(source, **edition):
        nbformat.write(
            editions.build_notebook(source, **edition), notebook_directory / "page.ipynb"
        )
        deadline = time.monotonic() + 120
        while not list(runtime_directory.glob("jpserver-*-open.html")):
            assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
            time.sleep(0.2)
        server_info = json.loads(next(runtime_directory.glob("jpserver-*.json")).read_text())
        page.set_default_timeout(120_000)
        # Tall enough that JupyterLab draws every cell.
        page.set_viewport_size({"width": 1280, "height": 6000})
        page.goto(f"{server_info['url']}lab/tree/page.ipynb?token={server_info['token']}")
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        page.wait_for_function(f"() => {kernel}?.status === 'idle'")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
        return page

    yield run_notebook
    faults = list(page.faults)
    page.close()
    page.faults[:] = faults  # closing the tab cuts its connections, which is no fault
    server.terminate()
    server.wait(60)
