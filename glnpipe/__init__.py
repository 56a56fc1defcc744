"""Continual-learning experiments with Gated Linear Networks."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glnpipe.commands import run
    from glnpipe.data.encoders import Encoder
    from glnpipe.errors import UserError
    from glnpipe.estimator import GLNClassifier
    from glnpipe.learners import Learner
    from glnpipe.results import load_results

__all__ = ["Encoder", "GLNClassifier", "Learner", "UserError", "load_results", "run"]
_MODULES = ["data.encoders", "estimator", "learners", "errors", "results", "commands"]


def __getattr__(name: str) -> Any:
    """Import on first use, which keeps the command line quick."""
    if name not in __all__:
        raise AttributeError(f"module 'glnpipe' has no attribute {name!r}")
    return getattr(importlib.import_module(f"glnpipe.{_MODULES[__all__.index(name)]}"), name)
