import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from hypothesis import HealthCheck, settings

# Tests run in parallel, so each uses one thread; kernels inherit this.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Absolute, since some tests change directory; and always set, so that nothing is downloaded.
os.environ["COMPANION_DATA"] = os.path.abspath(
    os.environ.get("COMPANION_DATA") or Path(__file__).parent
)


def reject_external_hosts(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in (None, "", "127.0.0.1", "localhost"):
        raise RuntimeError(f"a test tried to reach {arguments[0]}")


sys.addaudithook(reject_external_hosts)


def pytest_sessionstart():
    """Doctest collection would load second copies of modules, which a monkeypatch then misses."""
    import companion

    for module in pkgutil.iter_modules(companion.__path__):
        import_module(f"companion.{module.name}")


settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
