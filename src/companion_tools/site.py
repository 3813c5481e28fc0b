"""The Sphinx extension: self-hosted charts, folded solutions, and links to the notebooks."""

import hashlib
import html
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

import companion
from companion_tools import api, editions
from companion_tools.lite import edition as lite

LIBRARY = Path(companion.__file__).parent
STATIC = Path(__file__).parent / "static"
CHART_SCRIPTS = ["vega.js", "view.js", "site.js"]
# These do nothing while a page is read, but do not tell Sphinx that pages may run in parallel.
UNDECLARED_PARALLEL_EXTENSIONS = [
    "sphinx_multitoc_numbering",
    "sphinx-mathjax-offline",
    "sphinx_jupyterbook_latex",
]
KERNEL_CONFIG = {"HistoryManager": {"enabled": False}, "IPKernelApp": {"log_level": "ERROR"}}
# A browser may break the line on either side of a formula, which would strand this punctuation.
INLINE_MATH = re.compile(r'\(?<span class="math [^"]*">[^<]*</span>[.,;:?)]+')


def _compute_library_digest() -> str:
    files = (p for p in LIBRARY.rglob("*") if p.is_file() and p.suffix != ".pyc")
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()


def _configure(app: Sphinx, config: Config) -> None:
    config.html_static_path += [
        str(STATIC),
        *(str(LIBRARY / "plots" / n) for n in [*CHART_SCRIPTS, "view.css"]),
    ]
    config.html_favicon = str(STATIC / "favicon.svg")
    if config.companion_lite:
        config.html_static_path.append(str(lite.STATIC / "site"))
        app.add_css_file("run-button.css")
        app.add_js_file("run-button.js", loading_method="defer")
    # The kernels inherit these. Pages run in parallel, so each uses one thread.
    os.environ.update(COMPANION_STATIC="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    if data := os.environ.get("COMPANION_DATA"):  # each page runs in its own directory
        os.environ["COMPANION_DATA"] = os.path.abspath(data)
    os.environ["IPYTHONDIR"] = str(_write_kernel_profile(Path(app.doctreedir)))
    # Jupyter Book always asks for one process. Kernels often block on I/O, so exceed the cores.
    app.parallel = int(os.environ.get("COMPANION_JOBS", min((os.cpu_count() or 1) + 1, 8)))
    for name in UNDECLARED_PARALLEL_EXTENSIONS:
        app.extensions[name].parallel_read_safe = True


def _write_kernel_profile(cache: Path) -> Path:
    """IPython settings of the build's own, so that the builder's cannot change a page."""
    (profile := cache / "ipython/profile_default").mkdir(parents=True, exist_ok=True)
    (profile / "ipython_kernel_config.json").write_text(json.dumps(KERNEL_CONFIG), encoding="utf-8")
    return profile.parent


def _expand_markers(app: Sphinx, docname: str, source: list[str]) -> None:
    source[0] = api.expand_markers(source[0])


def _fold_solution(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    if not docname.startswith("exercises/"):
        return
    for section in doctree.findall(nodes.section):
        if section[0].astext() == "Solution":
            opening = '<details class="companion-solution"><summary>Show the solution</summary>'
            section.insert(1, nodes.raw("", opening, format="html"))
            section.append(nodes.raw("", "</details>", format="html"))


def _finish_page(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    # sphinx-thebe, which Jupyter Book always loads, declares a constant twice.
    scripts = context["script_files"]
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename}{s.attributes}".lower()]
    if doctree is None:
        return
    context["body"] = INLINE_MATH.sub(r'<span class="text-nowrap">\g<0></span>', context["body"])
    if 'class="companion ' in context["body"]:
        for script in CHART_SCRIPTS:
            app.add_js_file(script, loading_method="defer")
    root = Path(app.srcdir)
    if editions.is_notebook(source := root / f"{page}.md"):
        make_url = lambda path: html.escape(context["pathto"](path, 1))
        paths = editions.get_download_paths(root, source)
        links = [
            f'<a href="{make_url(f"notebooks/{path}")}" download>Download {kind}</a>'
            for kind, path in paths.items()
        ]
        if app.config.companion_lite:
            href = make_url(lite.get_notebook_url(next(iter(paths.values()))))
            links.insert(0, f'<a class="companion-run" href="{href}">Run in your browser</a>')
        link_bar = f'</h1>\n<p class="companion-links">{" ".join(links)}</p>'
        context["body"] = context["body"].replace("</h1>", link_bar, 1)


def _write_notebooks(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.format == "html":
        directory = Path(app.outdir, "notebooks")
        shutil.rmtree(directory, ignore_errors=True)
        editions.write_all(Path(app.srcdir), directory)
        if app.config.companion_lite:
            lite.publish(Path(app.config.companion_lite), LIBRARY, Path(app.outdir))
        else:  # an edition that an earlier build left would be stale
            shutil.rmtree(Path(app.outdir, lite.DIRECTORY), ignore_errors=True)


def setup(app: Sphinx) -> dict[str, Any]:
    # Sphinx runs a page again when its source changes, and every page when these do.
    app.add_config_value("companion_library", _compute_library_digest(), "env")
    app.add_config_value("companion_data", os.environ.get("COMPANION_DATA", ""), "env")
    # The cache of the in-browser edition. Without one, the site has no such edition and no button.
    app.add_config_value("companion_lite", os.environ.get(lite.VARIABLE, ""), "html")
    app.add_css_file("view.css")
    app.add_css_file("book.css")
    # The theme's icons would otherwise search every mark that a slider redraws.
    app.add_js_file(None, body="window.FontAwesomeConfig = { observeMutations: false };")
    app.add_js_file("book.js", loading_method="defer")
    app.connect("config-inited", _configure)
    app.connect("source-read", _expand_markers)
    app.connect("doctree-resolved", _fold_solution)
    app.connect("html-page-context", _finish_page, priority=900)
    app.connect("build-finished", _write_notebooks)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
