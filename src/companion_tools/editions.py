"""Turns a MyST page into the notebooks that people download, in which no directive shows."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import jupytext
import nbformat
from nbformat import NotebookNode

from companion_tools import api

SOLUTION = re.compile(r"^## Solution\b", re.MULTILINE)
ADMONITION = re.compile(
    r"^:::\{admonition\} ([^\n]*)\n(?::class: ([^\n]*)\n)?(.*?)^:::$", re.M | re.S
)
LINK = re.compile(r"\[([^\]]*)\]\((?!\w+:)([^)#]+)\.md(#[^)]*)?\)")
MYST_ONLY = re.compile(r"^(:::|```)\{|\{[\w:-]+\}`|^\([\w-]+\)=$", re.MULTILINE)
CODE_SPAN = re.compile(r"(?<![}`])`[^`\n]+`")
CODE_OR_MATH = re.compile(r"(`+).*?\1|(?<!\\)(\$\$?).+?\2", re.DOTALL)
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def is_notebook(path: Path) -> bool:
    return path.is_file() and path.read_text(encoding="utf-8").startswith("---\njupytext:")


def list_sources(root: Path) -> list[Path]:
    """Every page and exercise that has code."""
    paths = [*(root / "book").rglob("*.md"), *(root / "exercises").rglob("*.md")]
    return sorted(filter(is_notebook, paths))


def is_exercise(source: Path) -> bool:
    return source.parent.parent.name == "exercises"


def _convert_to_plain_markdown(text: str, source: Path) -> str:
    def convert_admonition(match: re.Match[str]) -> str:
        title = match[1]
        classes = match[2] or ""
        body = match[3].strip()
        if "dropdown" in classes.split():
            return f"<details><summary><b>{title}</b></summary>\n\n{body}\n\n</details>"
        # Jupyter would take the ">" of each further line of a formula for a part of it.
        body = CODE_OR_MATH.sub(lambda m: m[0] if m[1] else re.sub(r"\s*\n\s*", " ", m[0]), body)
        return "\n".join(f"> {line}".rstrip() for line in [f"**{title}**", "", *body.split("\n")])

    def convert_link(match: re.Match[str]) -> str:
        has_notebook = is_notebook(source.parent / f"{match[2]}.md")
        return f"[{match[1]}]({match[2]}.ipynb)" if has_notebook else match[1]

    text = LINK.sub(convert_link, ADMONITION.sub(convert_admonition, text))
    if directive := MYST_ONLY.search(CODE_SPAN.sub("", text)):
        raise ValueError(
            f"{source}: a notebook cannot show {directive[0]!r}; use :::{{admonition}}"
        )
    return text


def build_notebook(
    source: Path, *, solved: bool = True, assertions: bool = False, seed: int = 0
) -> NotebookNode:
    """One edition of `source`.

    An exercise that is not `solved` ends before its "Solution" heading; one that is omits the
    student's blank cells. `assertions` keeps the hidden cells that check the prose.
    """
    cells = []
    for cell in jupytext.read(source, fmt="md:myst").cells:
        tags = set(cell.metadata.get("tags", []))
        if ("remove-cell" in tags and not assertions) or ("student" in tags and solved):
            continue
        if "parameters" in tags:
            cell.source = re.sub(r"^seed = 0", f"seed = {seed:d}", cell.source)
        if cell.cell_type == "markdown":
            cell.source = api.expand_markers(_convert_to_plain_markdown(cell.source, source))
            if not solved and SOLUTION.search(cell.source):
                cell.source = SOLUTION.split(cell.source)[0].strip()
                cells += [cell] if cell.source else []
                break
        cells.append(cell)
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"  # the same source must give the same bytes
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})


def get_download_paths(root: Path, source: Path) -> dict[str, PurePosixPath]:
    """Where each edition of `source` goes, relative to the notebook directory."""
    path = PurePosixPath(source.relative_to(root).with_suffix(".ipynb").as_posix())
    if not is_exercise(source):
        return {"notebook": path}
    return {"student notebook": path, "solved notebook": path.with_stem(f"{path.stem}-solved")}


def render_editions(root: Path, *, assertions: bool = False) -> Iterator[tuple[PurePosixPath, str]]:
    for source in list_sources(root):
        for kind, path in get_download_paths(root, source).items():
            edition = build_notebook(
                source, solved=kind != "student notebook", assertions=assertions
            )
            yield path, nbformat.writes(edition)


def write_all(root: Path, directory: Path, *, assertions: bool = False) -> list[Path]:
    """Write every edition into `directory`. Notebooks that someone changed are kept, and listed."""
    manifest_path = directory / ".written.json"
    digests = (
        json.loads(manifest_path.read_text(encoding="utf-8")) if manifest_path.exists() else {}
    )
    compute_digest = lambda content: hashlib.sha256(content).hexdigest()
    modified_paths = []
    for name, text in render_editions(root, assertions=assertions):
        path = directory / name
        if path.exists() and compute_digest(path.read_bytes()) != digests.get(str(name)):
            modified_paths.append(path)
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        digests[str(name)] = compute_digest(text.encode())
    manifest_path.write_text(json.dumps(digests), encoding="utf-8")
    return modified_paths
