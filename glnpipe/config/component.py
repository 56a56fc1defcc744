"""Sections of a config, and components: classes or functions whose options are typed by their signature."""

import inspect
from annotationlib import Format
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from hydra.utils import get_object
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from glnpipe.config.migrations import current_target
from glnpipe.support.errors import UserError

Fraction = Annotated[float, Field(gt=0, lt=1)]


@contextmanager
def explained(prefix: str = "") -> Iterator[None]:
    """Turn pydantic's complaint into one line that names the key."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        names = [str(part) for part in first["loc"] if part not in ("str", "int", "float", "bool")]  # not a union's
        key = ".".join(filter(str.isidentifier, [*prefix.split("."), *names]))
        if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            raise UserError(f"There is no setting {key}. Remove it.") from error
        if first["type"].startswith("missing"):
            raise UserError(f"{key} is missing. Give it a value.") from error
        problem = first["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        if first["type"] == "list_type":
            problem += f", as in [{first['input']}]"
        raise UserError(f"{key}={first['input']}: {problem}.") from error


def load_target(target: str) -> Any:
    """The class or function with a dotted name."""
    try:
        return get_object(current_target(target))
    except (ImportError, ValueError) as error:
        cause = error.__cause__ or error
        raise UserError(f"Cannot import {target} ({cause}). Check its name and the working directory.") from error


def signature(target: Any) -> inspect.Signature:
    """Its annotations may use names that only a type checker imports."""
    return inspect.signature(target, annotation_format=Format.FORWARDREF)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class Component(Section):
    """A class or function, and its options."""

    model_config = ConfigDict(extra="allow")
    name: str
    target: Annotated[str, AfterValidator(current_target)] = Field(alias="_target_")

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}

    def load(self) -> Any:
        return load_target(self.target)

    def takes(self, parameter: str) -> bool:
        """Whether the target names it, or a base class does to which `**kwargs` are handed on."""
        target = self.load()
        for function in [target, *(base.__init__ for base in getattr(target, "__mro__", [])[1:])]:
            parameters = signature(function).parameters
            if parameter in parameters:
                return True
            if all(each.kind != each.VAR_KEYWORD for each in parameters.values()):
                break
        return False

    def build(self, group: str, **context: Any) -> Any:
        """Call the target with its options, and with whatever part of `context` it asks for."""
        arguments = self.options | {key: value for key, value in context.items() if self.takes(key)}
        try:
            signature(self.load()).bind(**arguments)
        except TypeError as error:
            raise UserError(f"{group}={self.name}: {error}. Add or remove that setting.") from error
        if inspect.isabstract(self.load()):
            raise UserError(f"{self.target} lacks {' and '.join(sorted(self.load().__abstractmethods__))}. Define it.")
        with explained(group):
            return self.load()(**arguments)
