"""Hydra's `key=value` overrides as text."""

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from glnpipe.support.errors import UserError
from glnpipe.support.files import named_path

_parser = functools.cache(OverridesParser.create)
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_CALL = re.compile(r"(choice|range|interval|glob|tag|sort|shuffle|int|float|str|bool)\(.*\)")


class AsTyped(str):
    """A value as it was typed, to be passed on without quotes. Whether `1.10` is a number depends on its setting."""


@functools.lru_cache(1024)
def parse(override: str) -> Override:
    try:
        return _parser().parse_override(override)
    except HydraException as error:
        raise UserError(
            f"Cannot read {override} ({str(error).splitlines()[0]}). Write key=value, and a list as key=[1,2]."
        ) from error


def is_override(argument: str) -> bool:
    """As opposed to the name of a file, which may have an `=` in it too."""
    if argument.startswith("~") and "/" not in argument:
        return True
    if path := named_path(argument):
        return path.is_dir() and "=" in argument and "/" not in argument  # a sweep makes folders such as scenario=ci
    return "=" in argument


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def value_of(override: str) -> str:
    return override.partition("=")[2]


def is_varied(override: str) -> bool:
    return parse(override).is_sweep_override()


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def render(value: Any) -> str:
    """A value as Hydra reads it back."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case int() | float() | AsTyped():
            return str(value)
        case list() | tuple():
            return f"[{','.join(map(render, value))}]"
        case dict():
            return f"{{{','.join(f'{key}:{render(item)}' for key, item in value.items())}}}"
    text = value.text if isinstance(value, QuotedString) else str(value)
    is_word = re.fullmatch(r"[A-Za-z_][\w./-]*", text, re.ASCII)
    return text if is_word and text.lower() not in ("null", "true", "false", "nan", "inf") else quoted(text)


def from_mapping(values: dict[str, Any]) -> list[str]:
    return [f"{key}={render(value)}" for key, value in values.items()]


def merged(*layers: Iterable[str]) -> list[str]:
    """One override for each key; the last wins."""
    return list({key_of(override): override for layer in layers for override in layer}.values())


def split(text: str) -> list[str]:
    """Cut text at the commas that are outside quotes and brackets.

    >>> split("1.10, [2,3], 'a,b'")
    ['1.10', '[2,3]', "'a,b'"]
    """
    items, depth = [""], 0
    for piece in re.findall(rf"(?<!\w)(?:{_QUOTED})|\\.|.", text, re.DOTALL):
        depth += (piece in ("(", "[", "{")) - (piece in (")", "]", "}"))
        if piece == "," and depth == 0:
            items.append("")
        else:
            items[-1] += piece
    return [item.strip() for item in items]


def choices(override: str) -> Iterable[str]:
    """The values of an override that has several, each as it was typed."""
    text = value_of(override).strip()
    items = split(text[len("choice(") : -1] if text.startswith("choice(") else text)
    if len(items) > 1:
        return items
    values = parse(override).sweep_iterator()
    return (render(float(f"{value:.12g}") if isinstance(value, float) else value) for value in values)


def quoting(text: str, is_text: Callable[[str], bool]) -> str:
    """Put quotes around the words of a value, in its lists too, for which `is_text` is true."""
    items = []
    for item in split(text):
        if item.startswith("[") and item.endswith("]"):
            items.append(f"[{quoting(item[1:-1], is_text)}]")
        elif item and not item.startswith(("[", "{", "'", '"')) and not _CALL.fullmatch(item) and is_text(item):
            items.append(quoted(item))
        else:
            items.append(item)
    return ",".join(items)


def _is_unreadable(word: str) -> bool:
    try:
        parse(f"key={word}")
    except UserError:
        return True
    return False


def forgiving(override: str) -> str:
    """Quote what is plainly text but is not so in Hydra's grammar, such as the path `R&D (1).csv`."""
    key, equals, value = override.partition("=")
    if re.search(r"[,\[{(']", value) and named_path(value):
        return f"{key}={quoted(value)}"
    if equals and _is_unreadable(value):
        override = f"{key}={quoting(value, _is_unreadable)}"
    parse(override)
    return override


def as_overrides(given: Iterable[Any]) -> list[str]:
    """What a user gave as overrides, in Hydra's grammar."""
    if isinstance(given, str | dict) or not all(isinstance(item, str) for item in given):
        raise UserError(f"Overrides are separate strings, such as 'scenario=ci', 'learner.lr=20'; not {given!r}.")
    return merged(map(forgiving, given))
