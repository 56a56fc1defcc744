"""The Gated Linear Network. `learner=gln` and `learner=gln_thesis` are two settings of it."""

import copy
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, validate_call

from glnpipe.learners.base import Heads, Learner
from glnpipe.learners.gln.cells import LOGIT_LIMIT, Batch
from glnpipe.learners.gln.gating import Gating, Prototype
from glnpipe.learners.gln.inputs import Inputs, Prepared
from glnpipe.learners.gln.layer import Layer, as_inputs
from glnpipe.learners.gln.nearest import lengths
from glnpipe.learners.statistics import Discriminant

Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]

_UNSATURATED = 30.0  # the error is nil long before; the limit only keeps it from becoming a denormal number


class GLN(Learner):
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
        centroids: For each class, from which it is drawn while it is rare in the stream; 0 for no draws.
    """

    @validate_call(config={"arbitrary_types_allowed": True})
    def __init__(
        self,
        *,
        layers: list[PositiveInt],
        gating: Gating | None,
        lr: Rate,
        upper_lr: Amount | None,
        normalise: bool,
        saturate: bool,
        warmup: NonNegativeInt,
        decay: Amount,
        base: Amount,
        balance: bool,
        centroids: NonNegativeInt,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        self._layers, self._gating, self._seed, self._device = layers, gating or Prototype(prototypes=1), seed, device
        self._lr, self._upper_lr, self._normalise, self._decay = lr, upper_lr, normalise, decay
        self._saturation = float(LOGIT_LIMIT) if saturate else _UNSATURATED
        self._base, self._balance, self._centroids, self._warmup = base, balance, centroids, warmup
        self.heads, self.features = Heads(), 0

    def build(self, features: int) -> None:
        """Make room for samples of this width. The first batch does so."""
        self.features = features
        self.inputs = Inputs(features, self._normalise, self._base, self._balance, self._centroids, self._warmup)
        self.gatings = [copy.deepcopy(self._gating) for _ in self._layers]
        self.layers = []
        for index, (inputs, neurons) in enumerate(zip([features, *self._layers], self._layers, strict=False)):
            self.gatings[index].build(features, neurons, (self._seed, index), self._device)
            average, decay = bool(index) and self._upper_lr is not None, 0.0 if index else self._decay
            self.layers.append(
                Layer(inputs, neurons, self._gating.regions, average, self._saturation, decay, self._rebuilds(index))
            )

    def _rebuilds(self, index: int) -> bool:
        """Whether a layer may keep samples in place of rare cells: only where that is all that it depends on."""
        return not (index or self._base or self._balance or self._centroids)

    def memory(self, features: int, classes: int, samples: int) -> int:
        total = 4 * features * (self._centroids * classes + 8 * self._chunk(features, classes))
        total += Discriminant.memory(features) * bool(self._base)
        for index, (inputs, neurons) in enumerate(zip([features, *self._layers], self._layers, strict=False)):
            total += self._gating.memory(features, neurons) + 12 * neurons * classes * self._chunk(features, classes)
            total += Layer.memory(inputs, neurons, self._gating.regions, self._rebuilds(index), classes, samples)
        return total

    def samples_at_once(self, features: int) -> int:
        """Enough samples to give each cell a run of them, and few enough to stay in cache."""
        return 1024 * min(max(self._gating.regions // 32, 2 if features < 2000 else 1), 16)

    def _chunk(self, features: int, classes: int) -> int:
        return max(min(self.samples_at_once(features), 2**25 // (max(self._layers) * classes)), 16)

    def _chunks(self, samples: int, classes: int) -> Iterator[slice]:
        size = self._chunk(self.features, classes)
        return (slice(start, start + size) for start in range(0, samples, size))

    def learn(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if not self.features:
            self.build(x.shape[1])
        heads, before = self.heads.add(y)
        known, predicted = np.maximum(before, heads + 1), np.empty(len(y), np.int64)
        for rows in self._chunks(len(x), len(self.heads)):
            samples = self.inputs.learn(x[rows], heads[rows], known[rows])
            predicted[rows] = self.heads.best(self._forward(samples, learn=True)[samples.real], before[rows])
        return predicted

    def logits(self, x: np.ndarray) -> np.ndarray:
        """The last neuron's unclipped logit for each class: [samples, heads]."""
        out = np.empty((len(x), len(self.heads)), np.float32)
        for rows in self._chunks(len(x), len(self.heads)):
            samples = self.inputs.describe(x[rows], len(self.heads))
            out[rows] = self._forward(samples, learn=False, name=hash(x[rows.start].tobytes()))
        return out

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.heads.best(self.logits(x))

    def _forward(self, samples: Prepared, learn: bool, name: int | None = None) -> np.ndarray:
        """The logits [samples, classes]. No layer depends on a later one, so each takes the whole chunk in turn."""
        values, base = samples.z[None], samples.base
        for index, (gating, layer) in enumerate(zip(self.gatings, self.layers, strict=True)):
            inputs, rates = as_inputs(values), self._lr * samples.weights
            if index and self._upper_lr is not None:
                rates = self._upper_lr * samples.weights
            elif learn and self._normalise:
                rates /= inputs.shape[2] * LOGIT_LIMIT**2 if index else lengths(inputs[0]) ** 2
            regions = gating.learn(samples.z, samples.heads) if learn else gating.locate(samples.z, name)
            values = layer.forward(
                Batch(inputs, base, samples.heads, samples.known, rates.astype(np.float32), regions), learn
            )
            base = np.zeros_like(base)
        return values[..., 0].T

    def saliency(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The linear model into which the gates collapse the network at each sample, clipping aside.

        Returns weights on the raw features [samples, heads, features] and biases [samples, heads].
        """
        classes = len(self.heads)
        samples = self.inputs.describe(x, classes)
        regions = [gating.locate(samples.z) for gating in self.gatings]
        weights, logits = np.empty((len(x), classes, self.features)), np.zeros((len(x), classes))
        for t in range(len(x)):
            mix = np.ones((classes, 1))
            for index, inputs in reversed(list(enumerate([self.features, *self._layers[:-1]]))):
                share = mix.sum(1)  # of the base prediction, once this is the first layer
                row = np.einsum("cn,cnw->cw", mix, self.layers[index].active(regions[index][:, t], classes))
                mix = row[:, :inputs]
                logits[t] += row[:, inputs]
            logits[t] += mix @ samples.z[t] + share * samples.base[t]
            weights[t] = mix / self.inputs.scaler.units + share[:, None] * self.inputs.base_weights(x[t])
        return weights, logits - np.einsum("tcf,tf->tc", weights, x)
