import gc
import os
import sys
from pathlib import Path

import pytest

# Set before anything is compiled or logged: compiled code outlives the tests, and W&B reaches no server.
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parent / ".pytest_cache" / "compiled"))
os.environ["GLNPIPE_CACHE"] = str(Path(__file__).parent / ".pytest_cache")  # until the tests have their own
os.environ.update(WANDB_MODE="disabled", WANDB_ERROR_REPORTING="false", WANDB_BASE_URL="http://127.0.0.1:9")
for name in ("WANDB_API_KEY", "GLNPIPE_STORAGE"):
    os.environ.pop(name, None)
# Tests run side by side, so idle threads must sleep, not spin.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")
os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # or each process would search every installed package for one
gc.set_threshold(100_000)  # as in the command


def pytest_collection_modifyitems(items):
    """The tests that compile kernels come first, and so fall to one process. Side by side, each would compile them."""
    compiling = "learners/", "cli/test_main", "report/test_caveats", "report/test_figures", "test_estimator"
    items.sort(key=lambda item: not item.nodeid.removeprefix("tests/").startswith(compiling))


def pytest_collection_finish():
    gc.freeze()  # the libraries' objects need not be searched again and again


def pytest_sessionfinish():
    gc.unfreeze()  # or Triton reports its objects as leaks


@pytest.fixture(scope="session", autouse=True)
def private_directories(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for name in ("GLNPIPE_CACHE", "GLNPIPE_DATA", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "NETRC"):
        os.environ[name] = str(home / name)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """Each test has a directory of its own, and the modules that it writes there end with it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    loaded = set(sys.modules)
    yield
    for name in set(sys.modules) - loaded:
        if str(getattr(sys.modules[name], "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes a second, and has its own tests."""
    monkeypatch.setattr("glnpipe.report.figures.write_figures", lambda *_: {})
