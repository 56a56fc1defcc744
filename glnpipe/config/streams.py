"""The settings that decide which samples a run learns and scores."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from glnpipe.config.component import Component, Fraction, Section

ClassOrder = list[int | str] | Literal["random", "icarl"] | None


class Holdout(Section):
    """The shares of each class that are set aside, and the seed that picks them."""

    validation: Fraction = 0.1
    test: Fraction = 0.2
    seed: NonNegativeInt = 0


class Scenario(Component):
    """A function that returns a table of counts, and the settings that apply to every such table."""

    class_order: ClassOrder = None
    shuffle: bool = True
    phases: PositiveInt | None = None
    per_class: PositiveInt | None = None
    imbalance: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 1.0
    reuse: bool = False

    @field_validator("class_order", mode="before")
    @classmethod
    def _is_a_list_or_a_known_order(cls, order: Any) -> Any:
        if isinstance(order, str | int | float) and order not in ("random", "icarl"):
            raise ValueError("it must be random, icarl, null, or a list of all classes, as in [2,0,1]")
        return order
