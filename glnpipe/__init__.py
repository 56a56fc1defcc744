"""Continual-learning experiments with Gated Linear Networks."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glnpipe.api import compare, grid, run, sweep
    from glnpipe.data.encoders import Encoder
    from glnpipe.estimator import GLNClassifier
    from glnpipe.learners import Learner
    from glnpipe.learners.alarm import Alarm
    from glnpipe.learners.checks import check_learner
    from glnpipe.learners.gln.gating import Gating
    from glnpipe.results.record import load_results
    from glnpipe.support.errors import UserError

__all__ = [
    "Alarm",
    "Encoder",
    "GLNClassifier",
    "Gating",
    "Learner",
    "UserError",
    "check_learner",
    "compare",
    "grid",
    "load_results",
    "run",
    "sweep",
]
_MODULES = {
    "Alarm": "learners.alarm",
    "Encoder": "data.encoders",
    "GLNClassifier": "estimator",
    "Gating": "learners.gln.gating",
    "Learner": "learners",
    "UserError": "support.errors",
    "check_learner": "learners.checks",
    "compare": "api",
    "grid": "api",
    "load_results": "results.record",
    "run": "api",
    "sweep": "api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, which keeps the command line quick."""
    if name not in _MODULES:
        raise AttributeError(f"module 'glnpipe' has no attribute {name!r}")
    return getattr(importlib.import_module(f"glnpipe.{_MODULES[name]}"), name)
