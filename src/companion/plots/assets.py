"""The JavaScript and CSS files that are installed with this package."""

from importlib.resources import files

SCRIPTS = ("vega.js", "view.js")


def read_asset(name: str) -> str:
    """Return the text of the installed file `name`."""
    return files("companion.plots").joinpath(name).read_text(encoding="utf-8")
