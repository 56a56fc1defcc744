"""The identity of a result: its settings, and its sources, which are the features, files and code that it used.

Finished runs and studies are reused only under the identity that they were made with.
"""

import functools
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from glnpipe.config.schema import Config, flatten
from glnpipe.support.code import code_digest, is_own_code
from glnpipe.support.constants import changed_constants
from glnpipe.support.files import bundled, digest, file_digest, named_path

CODE = "the code of "  # how the description of such a source begins
_PIPELINE = "glnpipe.experiment.Experiment"


def identity(config: Config, sources: dict[str, str]) -> str:
    return digest([config.settings(), sources])


class Sources:
    """Finds a run's sources from its settings. Each is read once, so all runs of a command agree on it."""

    def __init__(self) -> None:
        self._found: dict[tuple[Callable, str | Path], Any] = {}

    def __call__(self, config: Config, features: str) -> dict[str, str]:
        """A digest of each source, by its description. The key of the `features` covers data set and encoder."""
        sources = {f"the features of {config.dataset.name} under encoder={config.encoder.name}": features}
        for key, text in [("_target_", _PIPELINE), *_texts(config)]:
            if key.endswith("_target_") or is_own_code(text):
                name = "glnpipe" if text == _PIPELINE else text
                sources[f"{CODE}{name}"] = self._read(code_digest, text)
            elif (path := named_path(text)) and path.is_file():
                sources[f"the file {path.name} of {key}"] = self._read(file_digest, path)
        return sources

    def constants(self, config: Config) -> dict[str, str]:
        """The `changed_constants` of all the code that a run names."""
        code = [text for key, text in _texts(config) if key.endswith("_target_") or is_own_code(text)]
        return {name: value for text in code for name, value in self._read(changed_constants, text).items()}

    def _read(self, reader: Callable, source: str | Path) -> Any:
        if (reader, source) not in self._found:
            self._found[reader, source] = reader(source)
        return self._found[reader, source]


def _texts(config: Config) -> Iterator[tuple[str, str]]:
    """The settings that may name a file or code."""
    for key, value in flatten(config.settings()).items():
        if key.startswith(("scenario.", "learner.", "gating.")) and not key.endswith((".name", ".class_order")):
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, str):
                    yield key, item


def changes(old: dict[str, Any], new: dict[str, Any]) -> str | None:
    """How the sources of earlier work differ from today's, in words; None if they are the same."""
    if not old:
        return "an earlier version of glnpipe did not record its code"
    changed = [name for name in new if old.get(name) != new[name]] or [name for name in old if name not in new]
    return f"{' and '.join(changed)} changed" if changed else None


@functools.cache
def commits(directory: Path) -> dict[str, str]:
    """The commits of glnpipe and of the user's `directory`, where those are git checkouts."""
    checkouts = {"project": directory}
    if (bundled("conf").parent / ".git").exists():
        checkouts["glnpipe"] = bundled("conf").parent
    found = {name: _commit(path) for name, path in checkouts.items()}
    return {name: commit for name, commit in found.items() if commit}


def _commit(directory: Path) -> str:
    command = ["git", "describe", "--always", "--abbrev=40", "--exclude=*", "--dirty"]
    try:
        return subprocess.run(command, cwd=directory, capture_output=True, text=True).stdout.strip()
    except OSError:  # there is no git
        return ""
