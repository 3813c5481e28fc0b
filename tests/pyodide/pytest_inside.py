"""Runs inside Pyodide: pytest, with a skip for each test that uses what the browser lacks.

No test needs a mark. A test file may import an absent package at its top: only the tests that go
on to use it are skipped.
"""

import builtins
import doctest
import os
import re
import site
import socket
import subprocess
import threading
import traceback
from concurrent import futures
from pathlib import Path

import pytest

MISSING_PACKAGES = {"scipy", "sklearn", "pandas", "polars", "neo", "quantities", "vlmc", "pooch"}
MISSING_PACKAGES |= {
    "vl_convert",
    "companion_tools",
    "jupytext",
    "nbformat",
    "papermill",
    "ipykernel",
}
INT64_DTYPE = re.compile(r",\s+dtype=int64")
UNSUPPORTED_CALLS = {
    "a subprocess": [(subprocess.Popen, "__init__"), (futures.ProcessPoolExecutor, "__init__")],
    "a thread": [(threading.Thread, "start")],
    "a socket": [(socket.socket, "__init__")],
}


def make_skip_function(requirement):
    def skip(*_, **__):
        __tracebackhide__ = True
        pytest.skip(f"needs {requirement}", allow_module_level=True)

    return skip


class MissingPackageStub:
    """Stands for an absent package, and for anything in it, until a test calls it."""

    def __init__(self, package):
        self.skip = make_skip_function(package)

    def __getattr__(self, name):
        if name.startswith("_") or name == "pytestmark":
            raise AttributeError(name)
        return self

    def __call__(self, *_, **__):
        __tracebackhide__ = True
        self.skip()

    __mul__ = __rmul__ = __rtruediv__ = __getitem__ = __call__
    __array_ufunc__ = None


def import_for_tests(name, globals=None, locals=None, fromlist=(), level=0, original=__import__):
    """Only the tests get a stub. The library sees what it would see in a browser."""
    package, importer = name.partition(".")[0], str((globals or {}).get("__file__"))
    if package in MISSING_PACKAGES and not level and importer.startswith("/host/tests/"):
        return MissingPackageStub(package)
    return original(name, globals, locals, fromlist, level)


class SkipWhenTheLibraryImports:
    """Names the function that asked, so that one can see that no estimator is among them."""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        try:
            return (yield)
        except Exception as error:
            cause = error.exc_info[1] if isinstance(error, doctest.UnexpectedException) else error
            while cause is not None:
                package = isinstance(cause, ModuleNotFoundError) and str(cause.name).split(".")[0]
                if package in MISSING_PACKAGES:
                    caller = traceback.extract_tb(cause.__traceback__)[-1]
                    pytest.skip(f"{Path(caller.filename).stem}.{caller.name} needs {package}")
                cause = cause.__cause__
            raise


def check_example(checker, expected, actual, flags, original=doctest.OutputChecker.check_output):
    """NumPy prints a 64-bit integer array with its type only where 32 bits are the default."""
    return any(
        original(checker, expected, text, flags) for text in (actual, INT64_DTYPE.sub("", actual))
    )


def main(*names):
    os.chdir("/host")
    os.environ["COLUMNS"] = "120"
    builtins.__import__ = import_for_tests
    doctest.OutputChecker.check_output = check_example
    for requirement, methods in UNSUPPORTED_CALLS.items():
        for owner, method in methods:
            setattr(owner, method, make_skip_function(requirement))
    installed = site.getsitepackages()[0]
    paths = [name.replace("src", installed, name.startswith("src/")) for name in names]
    options = ["-q", "-rsfE", "--tb=short", "--color=no", "--capture=sys", "-c", "pyproject.toml"]
    options += ["-p", "no:cacheprovider", "-p", "no:faulthandler"]
    options += ["-W", "error::FutureWarning"]  # its NumPy is newer, and a reader would see these
    return int(pytest.main([*options, *paths], plugins=[SkipWhenTheLibraryImports()]))
