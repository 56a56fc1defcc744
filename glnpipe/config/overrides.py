"""Hydra's `key=value` overrides as text."""

import functools
import re
from collections.abc import Iterable
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from glnpipe.support.errors import UserError

_parser = functools.cache(OverridesParser.create)


@functools.lru_cache(1024)
def parse(override: str) -> Override:
    try:
        return _parser().parse_override(override)
    except HydraException as error:
        raise UserError(
            f"Cannot read {override} ({str(error).splitlines()[0]}). Write key=value, and a list as key=[1,2]."
        ) from error


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def render(value: Any) -> str:
    """A value as Hydra reads it back."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(render, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{render(item)}' for key, item in value.items())}}}"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int | float):
        return repr(value)
    word = re.fullmatch(r"[A-Za-z_][\w./-]*", str(value), re.ASCII)
    return (
        str(value) if word and str(value).lower() not in ("null", "true", "false", "nan", "inf") else quoted(str(value))
    )


def from_mapping(values: dict[str, Any]) -> list[str]:
    return [f"{key}={render(value)}" for key, value in values.items()]


def forgiving(argument: str) -> str:
    """Quote a value that is plainly text but that Hydra's grammar rejects, such as the path `données (1).csv`."""
    key, equals, value = argument.partition("=")
    if equals and not key.startswith("-") and not re.match(r"""[\[{'"]|(tag|interval|range|choice|int)\(""", value):
        try:
            parse(argument)
        except UserError:
            return f"{key}={quoted(value)}"
    return argument


def as_overrides(given: Iterable[Any]) -> list[str]:
    """What a Python caller gave as overrides."""
    if isinstance(given, str | dict) or not all(isinstance(item, str) for item in given):
        raise UserError(f"Overrides are separate strings, such as 'scenario=ci', 'learner.lr=20'; not {given!r}.")
    return list(map(forgiving, given))


def merged(*layers: Iterable[str]) -> list[str]:
    """One override for each key; the last wins."""
    return list({key_of(override): override for layer in layers for override in layer}.values())
