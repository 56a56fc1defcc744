"""What tests in several folders use."""

import io
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np

from glnpipe.cli import dispatch
from glnpipe.config.compose import Composer
from glnpipe.learners import saving
from glnpipe.support.code import unload_if_edited

GLNPIPE = [sys.executable, "-m", "glnpipe"]
FEW_CELLS = "learner.solved_neurons=6"  # for tests of something else, whose time would go into solving cells
compose = Composer()


def cli(*arguments, fails=False, **environment):
    """Run the command as a user would, and return what it printed."""
    done = subprocess.run(
        [*GLNPIPE, *arguments], capture_output=True, text=True, env=os.environ | environment, timeout=300
    )
    output = done.stdout + done.stderr
    assert bool(done.returncode) == fails, output
    assert "Traceback" not in output, output
    return output


def command(*arguments):
    """As `cli`, but in this process, which is quicker. Bad input raises `UserError`."""
    unload_if_edited()
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        dispatch(list(arguments))
    return printed.getvalue()


def learner(*overrides):
    return saving.make_learner(compose(["device=cpu", *overrides]))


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
