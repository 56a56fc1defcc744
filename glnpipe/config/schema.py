"""The typed schema of conf/. A component's own options are typed by its constructor."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from glnpipe.config.component import Component, Fraction, Section, explained
from glnpipe.config.streams import Holdout, Scenario

LEARNER_GROUPS = "learner", "gating", "model"
MAX_LAYERS = 100
MIN_LABEL_LAG = 100  # among fewer samples, no rank is rare enough to raise an alarm in time
Neurons = Annotated[int, Field(ge=1, le=100_000)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Model(Section):
    name: str
    gated: bool = True
    depth: Annotated[int, Field(ge=1, lt=MAX_LAYERS)] | None = None
    width: Neurons | None = None
    layers: Annotated[list[Neurons], Field(max_length=MAX_LAYERS)] = [1]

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
    project: Annotated[str, Field(pattern=r"^[^/\\#?%:,]{1,128}$")] | None = None
    entity: str | None = None


class Sweep(Section):
    trials: Annotated[int, Field(ge=1, le=100_000)] = 20
    workers: Annotated[int, Field(ge=1, le=10_000)] | None = None
    sampler: Literal["tpe", "random", "grid"] = "tpe"
    seed: Seed | None = None
    random_trials: NonNegativeInt | None = None
    objectives: Annotated[list[str], Field(min_length=1, max_length=2)] = ["final_accuracy"]
    directions: list[Literal["maximize", "minimize"]] | None = None  # from others' files; only checked
    seeds: Annotated[int, Field(ge=1, le=1000)] = 1
    prune: Fraction | None = None
    prune_after: PositiveInt = 3
    tune_phases: PositiveInt | None = None
    confirm: Annotated[int, Field(ge=0, le=1000)] = 3
    allow_changes: bool = False


class Config(Section):
    dataset: Component
    holdout: Holdout = Field(default_factory=Holdout)
    encoder: Component
    scenario: Scenario
    learner: Component
    gating: Component | None = None
    model: Model | None = None
    seed: Seed = 0
    split: Literal["test", "validation"] = "test"
    score_every: PositiveInt | None = None
    novelty: bool = False
    label_lag: Annotated[int, Field(ge=MIN_LABEL_LAG)] | None = None
    keep_model: bool = False
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    output: str | None = None
    wandb: Wandb = Field(default_factory=Wandb)
    sweep: Sweep = Field(default_factory=Sweep)

    @field_validator("score_every", mode="before")
    @classmethod
    def _is_no_switch(cls, samples: Any) -> Any:
        if samples is True:  # which would count as 1
            raise ValueError("it must be a number of samples, as in score_every=1000")
        return samples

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


def is_shared(key: str) -> bool:
    """Whether a setting belongs to every scenario, as `scenario.class_order` does, and not to the chosen one."""
    section, _, name = key.partition(".")
    return section == "scenario" and name in Scenario.model_fields.keys() - Component.model_fields.keys()


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat
