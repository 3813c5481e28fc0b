"""Import layers, checked on full module names, including function-level and type-only imports."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import companion

SOURCE_ROOT = Path(companion.__file__).parents[1]
TOPICS = ["chains", "proteins", "rhythm", "neurons", "spacetime"]
CORE = ["sequences", "rasters", "results", "studies", "_validation", "_numerics"]
# Lowest layer first. Packages of one layer do not import each other, except for CORE.
LAYERS = [
    ["reference"],
    CORE,
    ["_kernels"],
    ["plots", "datasets"],
    ["chains", "proteins", "neurons"],
    ["rhythm", "spacetime"],
    ["checks", "workbench"],
    ["companion_tools"],
]
LAYER_INDEX = {package: index for index, layer in enumerate(LAYERS) for package in layer}
MODULE_PATHS = {
    ".".join(path.relative_to(SOURCE_ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE_ROOT.glob("companion*/**/*.py")
}


def find_imports(source):
    """Full names of the imported modules. ``from a import b`` gives ``a.b`` if it is a module."""
    modules = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "use absolute imports"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            modules.update(name if name in MODULE_PATHS else node.module for name in names)
    return modules


IMPORTS = {name: find_imports(path.read_bytes()) for name, path in MODULE_PATHS.items()}


def get_package(module):
    return module.removeprefix("companion.").split(".")[0]


def find_layer_violations(module, imports):
    importer = get_package(module)
    packages = {get_package(name) for name in imports if name in MODULE_PATHS}
    peers = set(CORE) if importer in CORE else {importer}
    others = packages - peers - {"companion"}
    return {package for package in others if LAYER_INDEX[package] >= LAYER_INDEX[importer]}


def get_external_imports(package):
    modules = [name for name in IMPORTS if get_package(name) == package]
    imports = {name for module in modules for name in IMPORTS[module]}
    return {name.split(".")[0] for name in imports - MODULE_PATHS.keys()}


def test_modules_import_only_from_lower_layers():
    violations = {name: find_layer_violations(name, imports) for name, imports in IMPORTS.items()}
    assert {name: packages for name, packages in violations.items() if packages} == {}


@pytest.mark.parametrize(
    ("module", "source", "expected"),
    [
        ("companion.neurons.graphs", "from companion import workbench", {"workbench"}),
        ("companion.plots.trees", "def f():\n from companion.chains import Tree", {"chains"}),
        ("companion.results", "if TYPE_CHECKING:\n import companion.plots", {"plots"}),
        ("companion.proteins.models", "from companion.chains.trees import Tree", {"chains"}),
        ("companion.rhythm.encoding", "from companion import chains, plots", set()),
    ],
)
def test_layer_violations_are_detected(module, source, expected):
    assert find_layer_violations(module, find_imports(source)) == expected


def test_import_graph_is_acyclic():
    graph = {name: imports & MODULE_PATHS.keys() for name, imports in IMPORTS.items()}
    assert set(TopologicalSorter(graph).static_order()) == set(MODULE_PATHS)


@pytest.mark.parametrize("package", ["reference", "_kernels"])
def test_algorithms_import_only_numpy_and_the_standard_library(package):
    assert get_external_imports(package) - sys.stdlib_module_names == {"numpy"}


def test_library_imports_no_compiler_and_no_scipy():
    packages = LAYER_INDEX.keys() - {"companion_tools"}
    imports = {name for package in packages for name in get_external_imports(package)}
    assert "numpy" in imports
    assert not imports & {"numba", "cython", "ctypes", "scipy"}


@pytest.mark.parametrize("topic", TOPICS)
def test_topics_import_no_drawing_library(topic):
    assert not get_external_imports(topic) & {"altair", "ipywidgets", "anywidget", "matplotlib"}


def test_importing_loads_no_plotting_library_and_no_scipy():
    script = f"import sys; from companion import datasets, {', '.join(TOPICS)}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"companion.plots", "altair", "ipywidgets", "networkx", "scipy", "pooch"}
