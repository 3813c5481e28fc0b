"""The in-browser edition from a reader's side: served from a sub-path, with no other host."""

import json
import os
import re
import shutil
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

import companion
from companion_tools.lite import edition
from companion_tools.lite.book import CACHE
from companion_tools.lite.server import Server

from .conftest import skip_or_fail

ROOT = Path(__file__).parents[2]
SITE = Path(os.environ.get("COMPANION_SITE", ROOT / "_build/html")).resolve()
PAGE = "book/chapter2/04-context"
EXERCISE = "exercises/chapter2/2-05"
STARTUP_TIMEOUT = {"timeout": 180_000}  # milliseconds for Python to start on a busy machine
BUTTON = "Run in your browser"


@pytest.fixture(autouse=True)
def _require_browser_edition():
    if not (SITE / edition.DIRECTORY).is_dir():
        skip_or_fail("the site has no in-browser edition; install npm and run `make book`")


@pytest.fixture
def hosted_site(tmp_path):
    """The directory and URL of a copy of the site, two levels below a server's root."""
    directory = shutil.copytree(SITE, tmp_path / "courses/spring")
    with Server(tmp_path, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield directory, f"{server.url}courses/spring/"
        server.shutdown()
    shutil.rmtree(directory)


def open_notebook(page, url):
    page.goto(f"{url}.html")
    page.get_by_role("link", name=BUTTON).click()
    wait_for_kernel(page)


def wait_for_kernel(page):
    idle = (
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
    )
    page.wait_for_function(idle, polling=250, **STARTUP_TIMEOUT)


def run_all_cells(page):
    page.get_by_role("button", name="Run all", exact=True).click()
    last = page.locator(".jp-CodeCell .jp-InputPrompt").last
    expect(last).to_contain_text(re.compile(r"\d"), **STARTUP_TIMEOUT)
    expect(page.locator("[data-mime-type$='stderr'], [data-mime-type$='error']")).to_have_count(0)


def replace_and_run_cell(page, containing, code):
    """Type `code` over the cell that holds the text `containing`, run it and return its output."""
    cells = page.locator(".jp-CodeCell")
    index = next(i for i, text in enumerate(cells.all_inner_texts()) if containing in text)
    cells.nth(index).locator(".cm-content").fill(code)
    page.keyboard.press("Control+Enter")
    return cells.nth(index).locator(".jp-OutputArea")


def test_a_slider_recomputes_the_tree(page, hosted_site):
    open_notebook(page, hosted_site[1] + PAGE)
    run_all_cells(page)
    expect(page.locator(".jp-MarkdownCell mjx-container").first).to_be_visible()
    explorer = page.locator(".jp-CodeCell", has_text="def show_fit").locator(".jp-OutputArea")
    expect(explorer).to_contain_text("This is the true tree.", **STARTUP_TIMEOUT)
    long_context = explorer.locator("svg.marks").get_by_text("010", exact=True)
    expect(long_context).to_be_visible(**STARTUP_TIMEOUT)
    handle = explorer.get_by_role("slider").first
    handle.press("End")
    expect(explorer).to_contain_text("This is not the true tree.", **STARTUP_TIMEOUT)
    expect(long_context).to_have_count(0, **STARTUP_TIMEOUT)


def test_an_exercise_opens_unsolved_and_checks_answers(page, hosted_site):
    open_notebook(page, hosted_site[1] + EXERCISE)
    run_all_cells(page)
    notebook = page.locator(".jp-Notebook")
    expect(notebook).to_contain_text("○ counts: not answered")
    expect(notebook).not_to_contain_text("Solution")
    answers = "task.check(counts=[[3, 3], [3, 1]], likelihood=0.5)"
    report = replace_and_run_cell(page, "counts = None", answers)
    expect(report).to_contain_text("✓ counts: right", **STARTUP_TIMEOUT)
    expect(report).to_contain_text("✗ likelihood: wrong")


def test_a_returning_reader_gets_the_new_library_and_keeps_their_work(page, hosted_site, tmp_path):
    directory, url = hosted_site
    open_notebook(page, url + EXERCISE)
    code = "import companion; print('library:', getattr(companion, 'NEWS', 'old'))"
    expect(replace_and_run_cell(page, "counts = None", code)).to_contain_text(
        "library: old", **STARTUP_TIMEOUT
    )
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")

    library = shutil.copytree(Path(companion.__file__).parent, tmp_path / "companion")
    (library / "__init__.py").write_text("NEWS = 'new'\n")
    source = directory / f"notebooks/{EXERCISE}.ipynb"
    notebook = json.loads(source.read_bytes())
    notebook["cells"][0]["source"] = "# A corrected statement"
    source.write_text(json.dumps(notebook))
    edition.publish(Path(os.environ.get(edition.VARIABLE, ROOT / CACHE)), library, directory)

    open_notebook(page, url + EXERCISE)
    expect(replace_and_run_cell(page, "NEWS", code)).to_contain_text(
        "library: new", **STARTUP_TIMEOUT
    )
    page.get_by_role("button", name="Update").click()
    expect(page.get_by_role("heading", name="A corrected statement")).to_be_visible(
        **STARTUP_TIMEOUT
    )
    backup = page.evaluate("""async () => {
      const { contents } = jupyterapp.serviceManager;
      const listing = await contents.get('exercises/chapter2', { content: true });
      const copy = listing.content.find(file => file.name.includes('-saved-'));
      return JSON.stringify((await contents.get(copy.path, { content: true })).content);
    }""")
    assert "library: new" in backup


def test_opened_as_a_file_the_button_says_what_to_do(page):
    page.goto((SITE / f"{PAGE}.html").as_uri())
    page.get_by_role("button", name=BUTTON).click()
    expect(page.locator(".companion-run-note")).to_contain_text("make serve")


def test_every_button_opens_the_notebook_of_its_own_page():
    pages = [path for part in ("book", "exercises") for path in (SITE / part).rglob("*.html")]
    with_code = {
        path.relative_to(SITE).with_suffix(".ipynb").as_posix(): text
        for path in pages
        if 'class="companion-links"' in (text := path.read_text(encoding="utf-8"))
    }
    assert f"{PAGE}.ipynb" in with_code
    for notebook, text in with_code.items():
        assert f'index.html?path={notebook}">{BUTTON}' in text
        assert (SITE / edition.DIRECTORY / "files" / notebook).is_file()
