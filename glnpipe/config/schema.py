"""The typed schema of conf/. A component's own options are typed by its constructor."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self

from hydra.utils import get_object
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from glnpipe.config.migrations import current_target
from glnpipe.support.errors import UserError

Fraction = Annotated[float, Field(gt=0, lt=1)]
Objective = Literal["final_accuracy", "average_accuracy", "prequential_accuracy", "bwt", "forgetting"]


@contextmanager
def explained(prefix: str = "") -> Iterator[None]:
    """Turn pydantic's complaint into one line that names the key."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(filter(None, [prefix, *(part for part in first["loc"] if str(part).isidentifier())]))  # type: ignore[list-item]
        if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            raise UserError(f"There is no setting {key}. Remove it.") from error
        if first["type"].startswith("missing"):
            raise UserError(f"{key} is missing. Give it a value.") from error
        problem = first["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        if first["type"] == "list_type":
            problem += f", as in [{first['input']}]"
        raise UserError(f"{key}={first['input']}: {problem}.") from error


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
        try:
            return get_object(self.target)
        except (ImportError, ValueError) as error:
            cause = error.__cause__ or error
            raise UserError(
                f"Cannot import {self.target} ({cause}). Check _target_ and the working directory."
            ) from error

    def takes(self, parameter: str) -> bool:
        return parameter in inspect.signature(self.load()).parameters

    def build(self, group: str, **context: Any) -> Any:
        """Call the target with its options, and with whatever part of `context` it asks for."""
        arguments = self.options | {key: value for key, value in context.items() if self.takes(key)}
        try:
            inspect.signature(self.load()).bind(**arguments)
        except TypeError as error:
            raise UserError(f"{group}={self.name}: {error}. Add or remove that setting.") from error
        if inspect.isabstract(self.load()):
            raise UserError(f"{self.target} lacks {' and '.join(sorted(self.load().__abstractmethods__))}. Define it.")
        with explained(group):
            return self.load()(**arguments)


class Holdout(Section):
    validation: Fraction = 0.1
    test: Fraction = 0.2
    seed: NonNegativeInt = 0


class Scenario(Component):
    class_order: list[int | str] | None = None
    shuffle: bool = True
    phases: PositiveInt | None = None
    per_class: PositiveInt | None = None


class Model(Section):
    name: str
    gated: bool = True
    depth: PositiveInt | None = None
    width: PositiveInt | None = None
    layers: list[PositiveInt] = [1]

    @field_validator("layers")
    @classmethod
    def _ends_in_one(cls, layers: list[int]) -> list[int]:
        if layers[-1:] != [1]:
            raise ValueError(f"the last layer must have 1 neuron, as in {str([*layers, 1]).replace(' ', '')}")
        return layers

    @model_validator(mode="after")
    def _stack(self) -> Self:
        if self.depth and self.width:
            self.layers = [self.width] * self.depth + [1]
        return self


class Wandb(Section):
    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    project: Annotated[str, Field(pattern=r"^[^/\\#?%:,]{1,128}$")] = "glnpipe"
    entity: str | None = None


class Sweep(Section):
    trials: Annotated[int, Field(ge=1, le=100_000)] = 20
    workers: PositiveInt = 1
    sampler: Literal["tpe", "random", "grid"] = "tpe"
    objectives: Annotated[list[Objective], Field(min_length=1, max_length=2)] = ["final_accuracy"]
    seeds: PositiveInt = 1
    prune: Fraction | None = None
    prune_after: PositiveInt = 3
    tune_phases: PositiveInt | None = None
    confirm: NonNegativeInt = 3


class Config(Section):
    dataset: Component
    holdout: Holdout = Field(default_factory=Holdout)
    encoder: Component
    scenario: Scenario
    learner: Component
    gating: Component | None = None
    model: Model | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    split: Literal["test", "validation"] = "test"
    keep_model: bool = False
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    output: str | None = None
    wandb: Wandb = Field(default_factory=Wandb)
    sweep: Sweep = Field(default_factory=Sweep)

    @classmethod
    def parse(cls, values: Any) -> Self:
        """Validate plain values, and drop the sections that the learner has no use for."""
        with explained():
            config = cls.model_validate(values)
        if not config.learner.takes("layers"):
            config.model = None
        if not config.learner.takes("gating") or (config.model and not config.model.gated):
            config.gating = None
        return config

    def settings(self) -> dict[str, Any]:
        """All that decides what a run produces, as plain values."""
        return self.model_dump(by_alias=True, exclude={"device", "output", "wandb", "sweep"})


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat
