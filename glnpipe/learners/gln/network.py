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
        self.gatings, self.layers = [copy.deepcopy(self.gating) for _ in self.sizes], []
        for index, inputs, neurons in self._shapes(features):
            self.gatings[index].build(features, neurons, np.random.default_rng([self.seed, index]))
            average, may_relearn = index > 0 and self.upper_lr is not None, index == 0 and self.may_relearn
            self.layers.append(Layer(inputs, neurons, self.gatings[index].regions, average, may_relearn))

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
            batch = Batch(inputs, base, heads, known, (weights * self._rate(index, inputs)).astype(np.float32))
            values, base = self._forward(index, batch, gating.follow(z, heads), learn=True), np.zeros_like(base)
        if self.rule and any(np.isnan(layer.memory).any() for layer in self.layers):
            raise UserError("learner.rule returned NaN or an infinite step. Look for a division by zero in it.")
        return values[..., 0].T

    def _rate(self, index: int, inputs: np.ndarray) -> Any:
        if index > 0 and self.upper_lr is not None:
            return self.upper_lr
        if not self.normalise:
            return self.lr
        if index > 0:
            return self.lr / (padded(self.sizes[index - 1] + 1) * LOGIT_LIMIT**2)  # above any input's squared length
        return self.lr / lengths(inputs[0]) ** 2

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
