"""The JupyterLite application, which is the same whatever the pages and the library hold."""

import json
import sys
from importlib.metadata import version
from pathlib import Path

from companion_tools.lite.cache import compute_digest, get_cached_directory, run_command

# This release of the kernel works only with the release of Pyodide named in runtime.py.
BUILDER = ["jupyterlite-core==0.9.0", "jupyterlite-pyodide-kernel==0.9.0", "doit==0.37.0"]
EXTENSIONS = "share/jupyter/labextensions"
KERNEL = "@jupyterlite/pyodide-kernel-extension"
WIDGETS = {"jupyterlab-widgets": "@jupyter-widgets/jupyterlab-manager", "anywidget": "anywidget"}


def prepare(cache: Path) -> Path:
    key = compute_digest(Path(__file__).read_bytes(), *map(version, WIDGETS))
    return get_cached_directory(cache, "application", key, _build_application)


def list_kernel_wheels(application: Path) -> list[Path]:
    wheels = (application / "extensions" / KERNEL).rglob("*.whl")
    return [wheel for wheel in wheels if not wheel.name.startswith("widgetsnbextension-3")]


def _build_application(directory: Path) -> None:
    # The builder stays out of the environment, where its kernel would disturb JupyterLab.
    builder, project = directory.with_name("builder"), directory.with_name("project")
    project.mkdir()
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"]
    run_command("downloading JupyterLite", [*pip, "--target", builder, *BUILDER], project)
    extensions = [Path(sys.prefix, EXTENSIONS, name) for name in WIDGETS.values()]
    options = {
        "output_dir": str(directory),
        "federated_extensions": list(map(str, [*extensions, builder / EXTENSIONS / KERNEL])),
        "ignore_sys_prefix": ["federated_extensions"],
        # The kernel's own steps would list packages; the edition does that itself.
        "disable_addons": [
            f"jupyterlite-pyodide-kernel-{step}" for step in ("piplite", "pyodide", "pyodide-lock")
        ],
        "no_sourcemaps": True,
    }
    config = json.dumps({"LiteBuildConfig": options})
    (project / "jupyter_lite_config.json").write_text(config, encoding="utf-8")
    command = [sys.executable, "-m", "jupyterlite_core", "build"]
    run_command("building JupyterLite", command, project, PYTHONPATH=str(builder))
