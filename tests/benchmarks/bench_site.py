"""Every explorer's step in the built site and under a kernel, and every page's weight.

It needs `make book` and Chromium. A step is one notch of one control, until the page is laid out.
"""

import gzip
import json
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import explorer_steps
from measure import Row
from playwright.sync_api import sync_playwright

from browser.conftest import FLAGS, find_chromium
from browser.test_lite import wait_for_kernel
from browser.test_pages import EXPAND_ALL, PAGES, ROOT, SITE, WAIT_UNTIL_RENDERED
from companion_tools import editions
from companion_tools.lite import edition, runtime
from companion_tools.lite.server import Server

STEPS = """async () => {
  const medians = [];
  for (const input of document.querySelectorAll('.companion input, .companion select')) {
    const figure = input.closest('.companion').querySelector('.companion-figure');
    const size = input.options ? input.options.length : +input.max + 1, start = +input.value;
    const times = [];
    for (const notches of [1, 2, 3, 4, 0]) {
      const began = performance.now();
      input.value = (start + notches) % size;
      input.dispatchEvent(new Event('input'));
      while (figure.ariaBusy === 'true') await scheduler.yield();
      figure.getBoundingClientRect();
      times.push(performance.now() - began);
      await new Promise(requestAnimationFrame);
    }
    medians.push([times.sort((a, b) => a - b)[2] / 1000, input.labels[0].textContent]);
  }
  return medians;
}"""

LIVE_STEP = """async () => {
  const figure = document.querySelector('.companion-figure'), times = [];
  for (let step = 0; step < 9; step++) {
    const before = figure.querySelector('[role=status]').textContent, began = performance.now();
    const key = new KeyboardEvent('keydown', { key: 'ArrowLeft', bubbles: true });
    document.querySelector('.noUi-handle').dispatchEvent(key);
    do await new Promise(resolve => setTimeout(resolve));
    while (figure.querySelector('[role=status]').textContent === before || figure.ariaBusy === 'true');
    times.push(performance.now() - began);
    await new Promise(resolve => setTimeout(resolve, 400));
  }
  return times.sort((a, b) => a - b)[4] / 1000;
}"""


def summarize_rows(work, measured, budget=None, unit="s"):
    """The median, and the worst against its budget; any others past the budget are named too."""
    worst, *others = sorted(measured, reverse=True)
    yield Row(
        f"{work}, median of {len(measured)}", statistics.median(v for v, _ in measured), unit=unit
    )
    for value, name in [worst, *(other for other in others if budget and other[0] > budget)]:
        yield Row(f"{work}, worst ({name})", value, budget, budget and 1, unit)


def measure_site():
    steps = []
    weights = []
    sizes = {}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS).new_page()
        files = set()
        page.on("request", lambda request: files.add(url2pathname(urlsplit(request.url).path)))
        for name in PAGES:
            files.clear()
            page.goto((SITE / name).as_uri())
            page.evaluate(EXPAND_ALL)
            page.evaluate(WAIT_UNTIL_RENDERED)
            steps += [
                (value, f"{Path(name).stem}: {label}") for value, label in page.evaluate(STEPS)
            ]
            sizes |= {
                file: len(gzip.compress(Path(file).read_bytes())) for file in files - sizes.keys()
            }
            weights.append((sum(map(sizes.get, files)) / 1e6, Path(name).stem))
    yield from summarize_rows("A control's step in the site", steps, 0.05)
    yield from summarize_rows("A page with all that it loads, gzipped", weights, 2.5, "MB")


def measure_python():
    """Python's part of a step; drawing it then costs what it does in the site."""
    pages = {}
    for source in editions.list_sources(ROOT):
        cells = [c.source for c in editions.build_notebook(source).cells if c.cell_type == "code"]
        if any("explore(" in cell for cell in cells):
            pages[source.stem] = cells
    yield from summarize_rows(
        "Python's part of a step, locally", list(explorer_steps.measure_steps(pages)), 0.2
    )
    if (python := SITE / edition.DIRECTORY / "python").is_dir():
        with tempfile.TemporaryDirectory() as host:
            Path(host, "pages.json").write_text(json.dumps(pages))
            command = runtime.make_node_command(python, host, explorer_steps.__file__)
            subprocess.run(command, check=True)
            steps = json.loads(Path(host, "steps.json").read_text())
        yield from summarize_rows("Python's part of a step, on the browser's Python", steps)


def measure_browser():
    """The landing page's notebook, from its address to its tree, and then a step of its slider."""
    with sync_playwright() as playwright, Server(SITE, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS).new_page()
        page.set_default_timeout(180_000)
        start = time.perf_counter()
        page.goto(server.url + edition.get_notebook_url("book/index.ipynb"))
        wait_for_kernel(page)
        page.get_by_role("button", name="Run all", exact=True).click()
        page.locator("svg.marks").wait_for()
        yield Row("In the browser, from the click to the first tree", time.perf_counter() - start)
        yield Row("In the browser, a whole step of that slider", page.evaluate(LIVE_STEP))
        server.shutdown()


def rows():
    if PAGES and find_chromium():
        yield from measure_site()
        if (SITE / edition.DIRECTORY).is_dir():
            yield from measure_browser()
    yield from measure_python()
