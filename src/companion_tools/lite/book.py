"""Builds the whole site, with the in-browser edition where that can be made."""

import os
import subprocess
import sys
from pathlib import Path

from companion_tools.lite import edition, runtime
from companion_tools.lite.cache import UnavailableError

SITE = Path("_build/html")
CACHE = Path("_build/lite")


def build(root: Path) -> None:
    try:
        runtime.prepare(root / CACHE)
    except UnavailableError as reason:
        cache = ""
        messages = [f'No "Run in your browser" edition, because {reason}.']
        messages.append(f"Open {SITE / 'index.html'} in a browser.")
    else:
        cache = str(root / CACHE)
        messages = [f"Run `make serve` and open its address; or, just to read, {SITE}/index.html."]
    command = [str(Path(sys.executable).with_name("jupyter-book")), "build", "-W", "--keep-going"]
    command.append(str(root))
    if subprocess.run(command, env=os.environ | {edition.VARIABLE: cache}, check=False).returncode:
        raise SystemExit("The book failed to build.")
    print(*messages, sep="\n")
