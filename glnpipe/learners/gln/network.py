"""Layers of gated neurons, with a network of its own for each class."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glnpipe.learners.gln import rules
from glnpipe.learners.gln.cell import LOGIT_LIMIT, Batch, Rule
from glnpipe.learners.gln.fast.nearest import lengths
from glnpipe.learners.gln.gating.base import MAX_REGIONS, Gating, Route, checked
from glnpipe.learners.gln.layer import Layer, as_inputs, padded
from glnpipe.learners.state import Stateful
from glnpipe.support.errors import UserError


@dataclass
class Network(Stateful):
    """Maps scaled samples `z` and their `base` predictions to logits. `GLN` describes the settings.

    No layer depends on a later one, so each takes a whole batch in turn.
    """

    sizes: list[int]
    gating: Gating
    lr: float
    upper_lr: float | None
    normalise: bool
    saturate: bool
    decay: float
    rule: Rule | None
    may_relearn: bool  # see `Layer`; the first layer's cells must then depend on their inputs and labels alone
    seed: int

    learned = "gatings", "layers"

    def __post_init__(self) -> None:
        regions, name = getattr(self.gating, "regions", None), type(self.gating).__name__
        if not isinstance(regions, int | np.integer) or not 1 <= regions <= MAX_REGIONS:
            raise UserError(f"{name} must set `regions`, from 1 to {MAX_REGIONS}, in its constructor.")
        if self.rule:
            _ = self._rules  # so that a faulty one is refused before any work

    @cached_property
    def _rules(self) -> list[Rule]:
        """Of the first layer, and of those above it."""
        if self.rule:
            return [rules.compile_own(self.rule)] * 2
        return [rules.compile_logistic(self.saturate, decay) for decay in (self.decay, 0.0)]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_rules"}

    def _shapes(self, features: int) -> Iterator[tuple[int, int, int]]:
        """Each layer's number, inputs and neurons."""
        return zip(range(len(self.sizes)), [features, *self.sizes], self.sizes, strict=False)

    def build(self, features: int) -> None:
        self._build_gatings(features)
        self.layers = [
            Layer(inputs, neurons, self.gatings[index].regions, self._averages(index), index == 0 and self.may_relearn)
            for index, inputs, neurons in self._shapes(features)
        ]

    def _build_gatings(self, features: int) -> None:
        self.gatings = [copy.deepcopy(self.gating) for _ in self.sizes]
        for index, gating in enumerate(self.gatings):
            gating.build(features, self.sizes[index], np.random.default_rng([self.seed, index]))

    def _averages(self, index: int) -> bool:
        """Whether a layer begins as an average of the one below, and learns at `upper_lr`."""
        return index > 0 and self.upper_lr is not None

    def bytes_needed(self, features: int, classes: int, samples: int, batch: int) -> int:
        total = 0
        for index, inputs, neurons in self._shapes(features):
            may_relearn = index == 0 and self.may_relearn
            total += Layer.bytes_needed(inputs, neurons, self.gating.regions, may_relearn, classes, samples)
            total += self.gating.memory(features, neurons) + 12 * neurons * classes * batch
        return total

    def predict(self, z: np.ndarray, base: np.ndarray) -> np.ndarray:
        """The last neuron's unclipped logits: [samples, classes]."""
        values = z[None]
        for index, gating in enumerate(self.gatings):
            batch = Batch(as_inputs(values), base)
            values, base = self._forward(index, batch, gating.route(z), learn=False), np.zeros_like(base)
        return values[..., 0].T

    def learn(
        self, z: np.ndarray, base: np.ndarray, heads: np.ndarray, known: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """As `predict`, while each sample is learned after its prediction. `weights` scale the samples' rates."""
        values = z[None]
        for index, gating in enumerate(self.gatings):
            inputs = as_inputs(values)
            batch = Batch(inputs, base, heads, known, self._rates(index, inputs, weights))
            values, base = self._forward(index, batch, gating.follow(z, heads), learn=True), np.zeros_like(base)
        if self.rule:
            self._check_steps([layer.memory for layer in self.layers])
        return values[..., 0].T

    def _check_steps(self, memories: list[np.ndarray]) -> None:
        if any(np.isnan(memory).any() for memory in memories):
            raise UserError("learner.rule returned NaN or an infinite step. Look for a division by zero in it.")

    def _rates(self, index: int, inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        rate: Any = self.lr
        if self._averages(index):
            rate = self.upper_lr
        elif self.normalise and index > 0:
            rate = self.lr / (padded(self.sizes[index - 1] + 1) * LOGIT_LIMIT**2)  # above any input's squared length
        elif self.normalise:
            rate = self.lr / self._lengths(inputs[0]) ** 2
        return (weights * rate).astype(np.float32)

    def _lengths(self, inputs: np.ndarray) -> np.ndarray:
        return lengths(inputs)

    def _forward(self, index: int, batch: Batch, route: Route, learn: bool) -> np.ndarray:
        route = checked(route, self.gatings[index], self.sizes[index], len(batch.base))
        return self.layers[index].forward(batch, route, self._rules[index > 0], learn)

    def linear_form(self, z: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """At one sample, and clipping aside, each class's logit is `slopes . z + share * base + bias`."""
        slopes, bias = np.ones((classes, 1)), np.zeros(classes)
        for index, inputs, neurons in reversed(list(self._shapes(len(z)))):
            route = checked(self.gatings[index].route(z[None]), self.gatings[index], neurons, 1)
            row = np.einsum("cn,cnw->cw", slopes, self.layers[index].active(route, self._rules[index > 0], classes))
            share, slopes, bias = slopes.sum(1), row[:, :inputs], bias + row[:, inputs]
        return slopes, share, bias
