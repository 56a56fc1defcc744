"""The one exception that users are meant to read."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


def choose_from(word: str, options: Iterable[str]) -> str:
    """The remedy for a mistyped `word`: the closest option, or else all of them."""
    options = sorted(options)
    if close := difflib.get_close_matches(word, options, n=1, cutoff=0.75):
        return f"Did you mean {close[0]}?"
    return f"Choose from: {', '.join(options[:30])}{', ...' * (len(options) > 30)}."
