"""Keeps text as it was typed. Left to Hydra, `output=2024.10` would be a number, and `${x}.csv` a reference."""

import inspect
import re
from typing import Any, get_args

from pydantic import BaseModel

from glnpipe.config.component import load_target, signature
from glnpipe.config.overrides import parse, quoting, value_of
from glnpipe.config.schema import Config
from glnpipe.support.files import named_path


def declared_type(key: str, target: str | None) -> str | None:
    """How the schema, or else the signature of its section's `target`, annotates a setting; None if neither has it."""
    section, _, name = key.partition(".")
    if section not in Config.model_fields:
        return None
    annotation = Config.model_fields[section].annotation
    if not name:
        return str(annotation)
    for model in (annotation, *get_args(annotation)):
        if inspect.isclass(model) and issubclass(model, BaseModel) and name in model.model_fields:
            return str(model.model_fields[name].annotation)
    parameter = signature(load_target(target)).parameters.get(name) if target else None
    return str(parameter.annotation) if parameter else None


def read_value(override: str, annotation: str | None) -> Any:
    """An override's value. If the setting takes text, a word becomes a number only of a kind that it takes too."""
    kinds = set(re.findall(r"\w+", annotation or ""))
    if "float" in kinds:
        kinds.add("int")

    def is_text(word: str) -> bool:
        kind = type(parse(f"key={word}").value())
        return kind in (bool, int, float) and kind.__name__ not in kinds

    text = quoting(value_of(override), is_text) if kinds & {"str", "Path"} else value_of(override)
    value = parse(f"key={text}").value()
    if isinstance(value, str) and named_path(value):
        return literal(value)
    return value


def literal(value: Any) -> Any:
    """A value in which OmegaConf will find no reference to resolve."""
    if isinstance(value, dict):
        return {key: literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(literal, value))
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value
