import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from glnpipe import models
from glnpipe.compose import Composer

GLNPIPE = [sys.executable, "-m", "glnpipe"]
compose = Composer()

# Set before anything is compiled or logged: compiled code outlives the session, and W&B reaches no server.
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parent.parent / ".pytest_cache" / "compiled"))
os.environ.update(WANDB_MODE="disabled", WANDB_ERROR_REPORTING="false", WANDB_BASE_URL="http://127.0.0.1:9")
for name in ("WANDB_API_KEY", "GLNPIPE_STORAGE"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session", autouse=True)
def private_directories(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for name in ("GLNPIPE_CACHE", "GLNPIPE_DATA", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "NETRC"):
        os.environ[name] = str(home / name)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cli(*arguments, fails=False, **environment):
    """Run the command as a user would, and return what it printed."""
    done = subprocess.run(
        [*GLNPIPE, *arguments], capture_output=True, text=True, env=os.environ | environment, timeout=300
    )
    output = done.stdout + done.stderr
    assert bool(done.returncode) == fails, output
    assert "Traceback" not in output, output
    return output


def learner(*overrides):
    return models.make_learner(compose(["device=cpu", *overrides]))


def blobs(samples=300, features=12, classes=4, seed=0, spread=1.0):
    """A stream of Gaussian classes that arrive one after another."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, np.minimum(2 + np.arange(samples) * classes // samples, classes))
    centres = np.random.default_rng(99).normal(size=(classes, features))
    return (centres[y] + spread * rng.normal(size=(samples, features))).astype(np.float32), y


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return str(path)
