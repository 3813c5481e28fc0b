"""Builds a few pages on their own, which is quicker than the book while one writes."""

import json
import shutil
import subprocess
import sys
from pathlib import Path


def build(root: Path, pages: list[Path], directory: Path) -> None:
    """Links to pages that are left out stay unresolved; any other warning fails the build."""
    names = [page.resolve().relative_to(root.resolve()) for page in pages]
    source = directory / "preview"
    shutil.rmtree(source, ignore_errors=True)
    for name in names:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / name, source / name)
    (source / "index.md").write_text("# Preview\n", encoding="utf-8")
    toc = {
        "format": "jb-book",
        "root": "index",
        "chapters": [{"file": n.as_posix()} for n in names],
    }
    (source / "_toc.yml").write_text(json.dumps(toc), encoding="utf-8")
    config = (root / "_config.yml").read_text(encoding="utf-8")
    lenient_config = config.replace(
        "suppress_warnings: [", "suppress_warnings: [myst.xref_missing, "
    )
    (source / "_config.yml").write_text(lenient_config, encoding="utf-8")
    command = [
        str(Path(sys.executable).with_name("jupyter-book")),
        "build",
        "-q",
        "-W",
        "--keep-going",
    ]
    if subprocess.run([*command, source], check=False).returncode:
        raise SystemExit("The preview failed.")
    print(f"Built {source / '_build' / 'html'}")
