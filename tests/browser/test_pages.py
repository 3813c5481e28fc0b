"""Every page of the built site, found by itself. COMPANION_SITE names another site to test, and
COMPANION_SCREENSHOTS a directory for screenshots of each page."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
from axe_playwright_python.sync_playwright import Axe

ROOT = Path(__file__).parents[2]
SITE = Path(os.environ.get("COMPANION_SITE", ROOT / "_build/html")).resolve()
PAGES = sorted(
    path.relative_to(SITE).as_posix()
    for directory in ("book", "exercises")
    for path in (SITE / directory).rglob("*.html")
)

WAIT_UNTIL_RENDERED = """async () => {
  await window.MathJax?.startup?.promise;
  const frame = () => new Promise(requestAnimationFrame);
  do { await frame(); await frame(); } while (document.querySelector('.companion [aria-busy=true]'));
}"""
EXPAND_ALL = """() => {
  document.querySelectorAll('article details').forEach(details => details.open = true);
  document.querySelectorAll('article .toggle-hidden').forEach(box => box.classList.remove('toggle-hidden'));
}"""
FIND_LAYOUT_ERRORS = r"""() => {
  const faults = [], all = selector => [...document.querySelectorAll(selector)];
  const extra = document.documentElement.scrollWidth - innerWidth;
  if (extra > 0) faults.push(`the page scrolls sideways by ${extra}px`);
  for (const math of all('article .math')) {
    const drawn = math.querySelector('mjx-container'), text = math.textContent.trim().slice(0, 60);
    if (!drawn || math.querySelector('mjx-merror, [mathcolor=red]')) faults.push(`unrendered: ${text}`);
    else if (math.tagName === 'DIV' ? drawn.querySelector('mjx-math').getBoundingClientRect().width > math.clientWidth + 2
             : drawn.getBoundingClientRect().right > innerWidth && !math.closest('table'))
      faults.push(`equation too wide: ${text}`);
  }
  for (const link of all('.prev-next-area a'))
    if (link.scrollWidth > link.clientWidth + 1) faults.push(`clipped link: ${link.innerText}`);
  const prose = document.querySelector('article').cloneNode(true);
  prose.querySelectorAll('pre, code, script, .math, .cell_output').forEach(node => node.remove());
  const raw = prose.textContent.match(/.{0,30}(:::|\$|```|\{admonition\}|\*\*).{0,30}/);
  if (raw) faults.push(`raw markup: ${raw[0]}`);
  for (const figure of all('.companion')) {
    if (!figure.querySelector('.companion-panel')) faults.push('an empty figure');
    for (const chart of figure.querySelectorAll('.companion-chart')) {
      const svg = chart.querySelector('svg'), name = chart.ariaLabel;
      if (!svg || !name || name.startsWith('Vega')) faults.push('a chart without a drawing or a description');
      else if (svg.getBoundingClientRect().width > chart.clientWidth + 3) faults.push(`chart too wide: ${name}`);
    }
  }
  return faults;
}"""
# Moves each control alone through a few positions, from the first frame and from the two corners.
FIND_INEFFECTIVE_CONTROLS = """async () => {
  const ineffective = [];
  for (const explorer of document.querySelectorAll('.companion')) {
    const inputs = [...explorer.querySelectorAll('input, select')];
    const figure = explorer.querySelector('.companion-figure');
    const last = input => input.options ? input.options.length - 1 : +input.max;
    const set = async (input, value) => {
      input.value = value;
      input.dispatchEvent(new Event('input'));
      while (figure.ariaBusy === 'true') await new Promise(resolve => setTimeout(resolve));
    };
    const drawings = () => [...figure.querySelectorAll('svg, table')];
    const takeSnapshot = () => (drawings().length ? drawings() : [figure])
      .map(drawing => drawing.innerHTML.replace(/(clip|gradient_)\\d+/g, '')).join();
    const initial = inputs.map(input => input.value);
    for (const input of inputs) {
      let hasEffect = false;
      for (const corner of [(_, i) => initial[i], () => 0, last]) {
        if (hasEffect) break;
        for (const [i, other] of inputs.entries()) await set(other, corner(other, i));
        const before = takeSnapshot();
        for (const value of [0, last(input) >> 1, last(input)]) {
          await set(input, value);
          hasEffect ||= takeSnapshot() !== before;
        }
      }
      if (!hasEffect) ineffective.push(input.labels[0].textContent);
    }
    for (const [i, input] of inputs.entries()) await set(input, initial[i]);
  }
  return ineffective;
}"""

FIND_ACCESSIBILITY_ERRORS = """async ({ everyRule, withSidebar }) => {
  const visualRules = ['color-contrast', 'link-in-text-block', 'scrollable-region-focusable'];
  const severeRules = axe._audit.rules.filter(rule => rule.enabled && /serious|critical/.test(rule.impact)
    && !rule.tags.includes('experimental')).map(rule => rule.id);
  // A chart is one labelled image, and MathJax's glyphs have a MathML twin for screen readers.
  document.querySelectorAll('.companion-chart svg, mjx-math').forEach(drawing => drawing.remove());
  const exclude = withSidebar ? [] : ['.bd-sidebar-primary'];
  const found = await axe.run({ exclude }, { runOnly: everyRule ? severeRules : visualRules, resultTypes: ['violations'], preload: false });
  return found.violations.map(({ id, nodes: [node] }) => `${id}: ${node.html.slice(0, 150)} ${node.failureSummary}`);
}"""


def test_the_site_is_built():
    assert PAGES, "run `make book` first"


@pytest.mark.parametrize("name", PAGES)
def test_page(page, name):
    page.goto((SITE / name).as_uri())
    page.evaluate(EXPAND_ALL)
    page.evaluate(WAIT_UNTIL_RENDERED)
    assert page.evaluate(FIND_INEFFECTIVE_CONTROLS) == []
    faults = []
    for width, theme in (1280, "dark"), (1280, "light"), (390, "light"), (390, "dark"):
        set_view(page, width, theme)
        faults += [f"{width}px {theme}: {fault}" for fault in page.evaluate(FIND_LAYOUT_ERRORS)]
        if directory := os.environ.get("COMPANION_SCREENSHOTS"):
            path = f"{directory}/{name[:-5].replace('/', '-')}-{width}-{theme}.png"
            page.screenshot(path=path, full_page=True)
    page.evaluate(Axe().axe_script)
    # Every page has the same sidebar, so it is audited once.
    audit = {"withSidebar": name == "book/index.html"}
    faults += page.evaluate(FIND_ACCESSIBILITY_ERRORS, audit | {"everyRule": False})
    set_view(page, 1280, "light")
    faults += page.evaluate(FIND_ACCESSIBILITY_ERRORS, audit | {"everyRule": True})
    assert not faults, "\n".join(faults)
    assert find_broken_links(page) == []


def set_view(page, width, theme):
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(color_scheme=theme, reduced_motion="reduce")
    page.wait_for_function(f"document.documentElement.dataset.theme === '{theme}'")
    animations = "document.getAnimations().filter(a => a.timeline === document.timeline)"
    page.evaluate(f"Promise.allSettled({animations}.map(a => a.finished))")
    page.evaluate(WAIT_UNTIL_RENDERED)


def test_planted_faults_are_found(page):
    page.goto((SITE / PAGES[0]).as_uri())
    page.evaluate(WAIT_UNTIL_RENDERED)
    planted = '<p style="color: #eee">$faint$</p><img width="9" height="9">'
    page.locator("article h1").last.evaluate("(h, html) => h.outerHTML += html", planted)
    page.evaluate(Axe().axe_script)
    found = page.evaluate(FIND_LAYOUT_ERRORS) + page.evaluate(
        FIND_ACCESSIBILITY_ERRORS, {"everyRule": True}
    )
    assert all(kind in str(found) for kind in ["raw markup", "color-contrast", "image-alt"])


def find_broken_links(page):
    broken = []
    for link in set(page.evaluate("[...document.querySelectorAll('a[href]')].map(a => a.href)")):
        url = urlsplit(link)
        # Only a preview leaves links to .md files; in the book they fail the build.
        if url.scheme == "file" and ".md" not in url.fragment:
            path = Path(url2pathname(url.path))
            anchor = f'id="{unquote(url.fragment)}"'
            if not path.exists() or (
                url.fragment and anchor not in path.read_text(encoding="utf-8")
            ):
                broken.append(link)
    return broken
