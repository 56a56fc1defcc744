"""The settings that decide which samples a run learns and scores."""

from pydantic import NonNegativeInt, PositiveInt

from glnpipe.config.component import Component, Fraction, Section


class Holdout(Section):
    validation: Fraction = 0.1
    test: Fraction = 0.2
    seed: NonNegativeInt = 0


class Scenario(Component):
    class_order: list[int | str] | None = None
    shuffle: bool = True
    phases: PositiveInt | None = None
    per_class: PositiveInt | None = None
