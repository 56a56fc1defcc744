"""The Gated Linear Network. `learner=gln` and `learner=gln_thesis` are two settings of it."""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ImportString, NonNegativeInt, PositiveInt, validate_call

from glnpipe.learners.base import Heads, Learner
from glnpipe.learners.calibration import Calibration
from glnpipe.learners.gln import rules
from glnpipe.learners.gln.cell import LOGIT_LIMIT, Batch, Rule
from glnpipe.learners.gln.fast.nearest import lengths
from glnpipe.learners.gln.gating import Gating, Prototype
from glnpipe.learners.gln.gating.base import MAX_REGIONS, checked
from glnpipe.learners.gln.inputs import Inputs, Prepared
from glnpipe.learners.gln.layer import Layer, as_inputs, padded
from glnpipe.learners.state import Stateful
from glnpipe.learners.statistics import Discriminant
from glnpipe.support.errors import UserError

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class GLN(Learner, Stateful):
    """One-vs-all networks of gated cells, each of which learns from its own loss, in one pass.

    Args:
        layers: Neurons in each layer; the last has one.
        gating: How a neuron partitions the input space; None gives it one region.
        lr: The learning rate.
        upper_lr: If given, the layers above the first begin as an average, and learn at this rate.
        normalise: Scale features by their range, and divide a step by its input's squared length, so that
            `lr` is a change of the logit whatever the features' scale.
        saturate: Take the error from the clipped logit, so that a confident neuron keeps learning.
        warmup: After n samples, rates are scaled by n / (n + warmup), since the statistics are still settling.
        decay: How quickly a cell of the first layer slows down as its squared errors add up.
        base: The weight of a base prediction, from streaming LDA, which the first layer learns to correct.
        balance: Weight each update by the inverse of its class's recent frequency.
        centroids: For each class, to make synthetic samples from while it is rare in the stream; 0 for none.
        rule: An update rule, or its dotted name, in place of the one that `saturate` and `decay` set.
        seed: Of the gatings.
    """

    learned = "features", "heads", "inputs", "gatings", "layers", "calibration"

    @validate_call(config={"arbitrary_types_allowed": True})
    def __init__(
        self,
        *,
        layers: list[PositiveInt],
        gating: Gating | None,
        lr: Annotated[Amount, Field(gt=0)],
        upper_lr: Amount | None,
        normalise: bool,
        saturate: bool,
        warmup: NonNegativeInt,
        decay: Amount,
        base: Amount,
        balance: bool,
        centroids: NonNegativeInt,
        rule: ImportString[Callable[..., Any]] | None = None,
        seed: int = 0,
    ) -> None:
        self._sizes, self._gating, self._seed = layers, gating or Prototype(prototypes=1), seed
        self._lr, self._upper_lr, self._normalise, self._warmup = lr, upper_lr, normalise, warmup
        self._rule, self._saturate, self._decay = rule, saturate, decay
        self._base, self._balance, self._centroids = base, balance, centroids
        self.heads, self.features = Heads(), 0
        regions = getattr(self._gating, "regions", None)
        if not isinstance(regions, int | np.integer) or not 1 <= regions <= MAX_REGIONS:
            raise UserError(f"{type(gating).__name__} must set `regions`, from 1 to {MAX_REGIONS}, in its constructor.")
        if rule:
            _ = self._rules  # so that a faulty one is refused before any work

    @cached_property
    def _rules(self) -> list[Rule]:
        """Of the first layer, and of those above it."""
        if self._rule:
            return [rules.compile_own(self._rule)] * 2
        return [rules.compile_logistic(self._saturate, decay) for decay in (self._decay, 0.0)]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_rules"}

    def _shapes(self, features: int) -> Iterator[tuple[int, int, bool]]:
        """Each layer's inputs and neurons, and whether its cells depend on nothing but its inputs and labels."""
        yield features, self._sizes[0], not (self._base or self._balance or self._centroids)
        for inputs, neurons in zip(self._sizes, self._sizes[1:], strict=False):
            yield inputs, neurons, False

    def build(self, features: int) -> None:
        """Start afresh, for samples of this width. The first batch does so."""
        self.features, self.heads, self.calibration = features, Heads(), Calibration()
        self.inputs = Inputs(features, self._normalise, self._base, self._balance, self._centroids, self._warmup)
        self.gatings, self.layers = [copy.deepcopy(self._gating) for _ in self._sizes], []
        for index, (inputs, neurons, may_relearn) in enumerate(self._shapes(features)):
            self.gatings[index].build(features, neurons, np.random.default_rng([self._seed, index]))
            average = index > 0 and self._upper_lr is not None
            self.layers.append(Layer(inputs, neurons, self.gatings[index].regions, average, may_relearn))

    def memory(self, features: int, classes: int, samples: int) -> int:
        chunk = self._chunk(features, classes)
        total = 4 * features * (self._centroids * classes + 8 * chunk)
        if self._base:
            total += Discriminant.memory(features)
        for inputs, neurons, may_relearn in self._shapes(features):
            total += self._gating.memory(features, neurons) + 12 * neurons * classes * chunk
            total += Layer.bytes_needed(inputs, neurons, self._gating.regions, may_relearn, classes, samples)
        return total

    def samples_at_once(self, features: int) -> int:
        """Enough samples to give each cell a run of them, and few enough to stay in cache."""
        return 1024 * min(max(self._gating.regions // 32, 2 if features < 2000 else 1), 16)

    def _chunk(self, features: int, classes: int) -> int:
        return max(min(self.samples_at_once(features), 2**25 // (max(self._sizes) * classes)), 16)

    def _chunks(self, samples: int) -> Iterator[slice]:
        size = self._chunk(self.features, len(self.heads))
        return (slice(start, start + size) for start in range(0, samples, size))

    def learn(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if not self.features:
            self.build(x.shape[1])
        heads, before = self.heads.add(y)
        known, predicted = np.maximum(before, heads + 1), np.empty(len(y), np.int64)
        for rows in self._chunks(len(x)):
            samples = self.inputs.learn(x[rows], heads[rows], known[rows])
            logits = self._forward(samples, learn=True)[samples.real]
            self.calibration.update(logits, heads[rows], before[rows])
            predicted[rows] = self.heads.best(logits, before[rows])
        if self._rule and any(np.isnan(layer.memory).any() for layer in self.layers):
            raise UserError("learner.rule returned NaN or an infinite step. Look for a division by zero in it.")
        return predicted

    def logits(self, x: np.ndarray) -> np.ndarray:
        """The last neuron's unclipped logit for each class: [samples, heads]."""
        out = np.empty((len(x), len(self.heads)), np.float32)
        for rows in self._chunks(len(x)):
            out[rows] = self._forward(self.inputs.describe(x[rows], len(self.heads)), learn=False)
        return out

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.heads.best(self.logits(x))

    def _forward(self, samples: Prepared, learn: bool) -> np.ndarray:
        """The logits [samples, classes]. No layer depends on a later one, so each takes the whole chunk in turn."""
        values, base = samples.z[None], samples.base
        for index, (gating, layer) in enumerate(zip(self.gatings, self.layers, strict=True)):
            inputs = as_inputs(values)
            if learn:
                route = gating.follow(samples.z, samples.heads)
                batch = Batch(inputs, base, samples.heads, samples.known, self._rates(index, inputs, samples.weights))
            else:
                route, batch = gating.route(samples.z), Batch.unlabelled(inputs, base)
            route = checked(route, gating, self._sizes[index], len(samples.z))
            values, base = layer.forward(batch, route, self._rules[index > 0], learn), np.zeros_like(base)
        return values[..., 0].T

    def _rates(self, index: int, inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        rates = self._lr * weights
        if index > 0 and self._upper_lr is not None:
            rates = self._upper_lr * weights
        elif index > 0 and self._normalise:
            rates /= padded(self._sizes[index - 1] + 1) * LOGIT_LIMIT**2  # more than the longest input's square
        elif self._normalise:
            rates /= lengths(inputs[0]) ** 2
        return rates.astype(np.float32)

    def saliency(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The linear model into which the gates collapse the network at each sample, clipping aside.

        Returns weights on the raw features [samples, heads, features] and biases [samples, heads].
        """
        classes = len(self.heads)
        weights, logits = np.empty((len(x), classes, self.features)), np.zeros((len(x), classes))
        for t in range(len(x)):
            sample, mix = self.inputs.describe(x[t : t + 1], classes), np.ones((classes, 1))
            for index, (inputs, neurons, _) in reversed(list(enumerate(self._shapes(self.features)))):
                share = mix.sum(1)  # of the base prediction, once this is the first layer
                route = checked(self.gatings[index].route(sample.z), self.gatings[index], neurons, 1)
                row = np.einsum("cn,cnw->cw", mix, self.layers[index].active(route, self._rules[index > 0], classes))
                mix = row[:, :inputs]
                logits[t] += row[:, inputs]
            logits[t] += mix @ sample.z[0] + share * sample.base[0]
            weights[t] = mix / self.inputs.scaler.units
            if self.inputs.discriminant:
                weights[t] += self._base * share[:, None] * self.inputs.discriminant.margin_slopes(x[t])
        return weights, logits - np.einsum("tcf,tf->tc", weights, x)
