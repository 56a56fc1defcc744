"""The exceptions that users are meant to read."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


class SourceChanged(UserError):
    """A file or code changed under a running command, which must stop rather than mix two versions."""

    def __str__(self) -> str:
        return f"While this command was running, {self.args[0]}. Start it again; in Python, restart the interpreter."


def choose_from(word: str, options: Iterable[str]) -> str:
    """The remedy for a mistyped `word`: the closest option, or else all of them."""
    options = sorted(options)
    if close := difflib.get_close_matches(word, options, n=1, cutoff=0.75):
        return f"Did you mean {close[0]}?"
    shown = options if len(options) <= 30 else [*options[:30], "..."]
    return f"Choose from: {', '.join(shown)}."
