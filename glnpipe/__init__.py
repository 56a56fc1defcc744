"""Continual-learning experiments with Gated Linear Networks."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glnpipe.api import run
    from glnpipe.data.encoders import Encoder
    from glnpipe.estimator import GLNClassifier
    from glnpipe.learners import Learner
    from glnpipe.results.record import load_results
    from glnpipe.support.errors import UserError

__all__ = ["Encoder", "GLNClassifier", "Learner", "UserError", "load_results", "run"]
_MODULES = ["data.encoders", "estimator", "learners", "support.errors", "results.record", "api"]


def __getattr__(name: str) -> Any:
    """Import on first use, which keeps the command line quick."""
    if name not in __all__:
        raise AttributeError(f"module 'glnpipe' has no attribute {name!r}")
    return getattr(importlib.import_module(f"glnpipe.{_MODULES[__all__.index(name)]}"), name)
