"""The GLN as a learner. `learner=gln` and `learner=gln_thesis` are two settings of it."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ImportString, NonNegativeInt, PositiveInt, validate_call

from glnpipe.learners.base import Heads, Learner, segments
from glnpipe.learners.base_prediction import BasePrediction
from glnpipe.learners.gln.gating import Gating, Prototype
from glnpipe.learners.gln.gating.fixed import Prototypes
from glnpipe.learners.gln.network import Network
from glnpipe.learners.gln.solved import SolvedLayer
from glnpipe.learners.novelty import doubt, mahalanobis_angle
from glnpipe.learners.outliers import Outliers
from glnpipe.learners.rehearsal import Rehearsal
from glnpipe.learners.state import Stateful
from glnpipe.learners.statistics import Discriminant, Scaler
from glnpipe.support.errors import UserError

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class GLN(Learner, Stateful):
    """One-vs-all networks of gated cells, each of which learns from its own loss, in one pass.

    The arguments up to `rule` set these online cells. docs/method.md has the equations of every part.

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
        shrinkage: Of the base prediction's covariance; None estimates it.
        holdout: About how many samples the cells do not learn, to measure how far they improve the base prediction.
        outliers: How many extreme values on each side of a feature may be wild; with 0 all samples are learned.
        solved_neurons: Further neurons, whose cells are solved exactly. They need `base`, `holdout` and a `gating`.
        solved_regions: Of each of those neurons.
        solved_rank: The most dimensions that solved cells work in.
        seed: Of the gatings.
    """

    learned = "features", "heads", "outliers", "rehearsal", "scaler", "base", "network", "solved"

    @validate_call(config={"arbitrary_types_allowed": True})
    def __init__(
        self,
        *,
        layers: list[PositiveInt],
        gating: Gating | None,
        lr: Annotated[float, Field(gt=0, allow_inf_nan=False)],
        upper_lr: Amount | None,
        normalise: bool,
        saturate: bool,
        warmup: NonNegativeInt,
        decay: Amount,
        base: Amount,
        balance: bool,
        centroids: NonNegativeInt,
        rule: ImportString[Callable[..., Any]] | None = None,
        shrinkage: Annotated[float, Field(ge=1e-4, le=1)] | None = 0.1,
        holdout: NonNegativeInt = 0,
        outliers: Annotated[int, Field(ge=0, le=10)] = 0,
        solved_neurons: NonNegativeInt = 0,
        solved_regions: Prototypes = 36,
        solved_rank: PositiveInt = 160,
        seed: int = 0,
    ) -> None:
        self._solved_size = (solved_neurons, solved_regions, solved_rank)
        self._is_solving = bool(solved_neurons and base and holdout and gating)
        gating, may_relearn = gating or Prototype(prototypes=1), not (base or balance or centroids)
        self.network = Network(layers, gating, lr, upper_lr, normalise, saturate, decay, rule, may_relearn, seed)
        self._warmup, self._balance, self._centroids, self._outliers = warmup, balance, centroids, outliers
        self._base, self._shrinkage, self._holdout = base, shrinkage, holdout if base else 0
        self.heads, self.features, self._was_unpickled = Heads(), 0, False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _was_unpickled=True)

    def build(self, features: int) -> None:
        """Make room for samples of this width. The first batch does so."""
        self.features, self.outliers = features, Outliers(features, self._outliers) if self._outliers else None
        self._restart()

    def _restart(self) -> None:
        self.heads, self.scaler = Heads(), Scaler(self.features, by_range=self.network.normalise)
        self.rehearsal = Rehearsal(self.features, self._centroids) if self._balance or self._centroids else None
        self.base = BasePrediction(self.features, self._base, self._shrinkage, self._holdout)
        self.network.build(self.features)
        self.solved = SolvedLayer(self.features, *self._solved_size, self.network.seed) if self._is_solving else None

    def memory(self, features: int, classes: int, samples: int) -> int:
        chunk = self._chunk(features, classes)
        rows = self._centroids * classes + 8 * chunk + 8 * min(self._holdout, samples)
        covariances = 2 * Discriminant.memory(features) if self._base else 0
        cells = self.network.bytes_needed(features, classes, samples, chunk)
        if self._is_solving:
            cells += SolvedLayer.bytes_needed(features, *self._solved_size, classes)
        return 4 * features * rows + covariances + cells

    def samples_at_once(self, features: int) -> int:
        """Enough samples to give each cell a run of them, and few enough to stay in cache."""
        return 1024 * min(max(self.network.gating.regions // 25, 2 if features < 2000 else 1), 16)

    def _chunk(self, features: int, classes: int) -> int:
        return max(min(self.samples_at_once(features), 2**25 // (max(self.network.sizes) * classes)), 16)

    def learn(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if not self.features:
            self.build(x.shape[1])
        self._check_width(x)
        if self._was_unpickled:  # joblib may have mapped its arrays read-only
            self.restore({name: np.require(array, requirements="W") for name, array in self.state().items()})
            self._was_unpickled = False
        if self.outliers:
            return self.outliers.feed(x, y, self._learn, self._guess, self._restart)
        return self._learn(x, y)

    def _check_width(self, x: np.ndarray) -> None:
        """The compiled kernels do not."""
        if x.shape[1:] != (self.features,):
            raise UserError(f"This GLN has learned samples of {self.features} features, and cannot take {x.shape}.")

    def _learn(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        heads, before = self.heads.add(y)
        known, predicted = np.maximum(before, heads + 1), np.empty(len(y), np.int64)
        numbers = np.arange(1, len(y) + 1)
        judged = self.base.is_due(self.scaler.seen + numbers)
        for rows, _ in segments(judged | (numbers % self._chunk(self.features, len(self.heads)) == 0)):
            logits = self._learn_chunk(x[rows], heads[rows], known[rows])
            predicted[rows] = self.heads.best(logits, before[rows])
            self.base.review(logits, heads[rows], before[rows], self._network_logits, judged[rows][-1])
        return predicted

    def _learn_chunk(self, x: np.ndarray, heads: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Each sample's logits, from before it was learned."""
        held, classes = self.base.holdout.take(x, heads, known), known[-1]
        if self.solved:
            self.solved.learn(x[~held], heads[~held])
        source, rarity = np.arange(len(x)), np.ones(len(x))
        if self.rehearsal:
            x, heads, source, rarity = self.rehearsal.extend(x, heads, known, held)
        real = np.diff(source, prepend=-1) > 0  # a synthetic sample follows its source
        seen = self.scaler.seen + np.cumsum(real)
        weights = seen / (seen + self._warmup) * (rarity if self._balance else 1)
        z, base = self.base.learn(x, heads, classes, self.scaler, real, held[source])
        logits = self.network.learn(z, base, heads, np.where(held, 0, known)[source], weights)
        return self.base.verdict.mix(base, logits)[real]

    def _network_logits(self, x: np.ndarray, base: np.ndarray) -> np.ndarray:
        logits, size = np.empty_like(base), self._chunk(self.features, len(self.heads))
        for rows in (slice(start, start + size) for start in range(0, len(x), size)):
            logits[rows] = self.network.predict(self.scaler(x[rows]), base[rows])
        return logits

    def _correction(self, x: np.ndarray) -> np.ndarray:
        """That of the solved cells, in the units of the base prediction."""
        if self.solved and self.solved.is_open:
            return self._base * self.solved(x)
        return np.zeros((len(x), len(self.heads)), np.float32)

    def _guess(self, x: np.ndarray) -> np.ndarray:
        """Predict as `learn` does, which waits for the next solution and verdict on its schedule."""
        return self.heads.best(self.base.logits(x, self._network_logits, self._correction))

    def settled(self) -> BasePrediction:
        """The base prediction and the verdict on the cells, as `predict` uses them."""
        return self.base.settled(self._network_logits, self._correction, self.scaler)

    def logits(self, x: np.ndarray) -> np.ndarray:
        """[samples, classes], in the order of `heads.labels`."""
        self._check_width(x)
        return self.settled().logits(x, self._network_logits, self._correction)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.heads.best(self.logits(x))

    def novelty(self, x: np.ndarray) -> np.ndarray:
        self._check_width(x)
        if discriminant := self.base.settled_discriminant(self.scaler):
            return mahalanobis_angle(discriminant, x)
        return doubt(self.base.verdict.sharpness * self.logits(x))

    def metrics(self) -> dict[str, float]:
        measured: dict[str, float] = {}
        if self._holdout:
            measured["trust"] = self.settled().verdict.trust
        if self.solved:
            measured["solved_trust"] = self.settled().verdict.solved_trust
        if self.outliers:
            measured["wild_rows"] = self.outliers.skipped
        return measured

    def saliency(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The linear model into which the gates collapse the network at each sample, clipping aside.

        Returns weights on the raw features [samples, heads, features] and biases [samples, heads].
        """
        self._check_width(x)
        base, classes = self.settled(), len(self.heads)
        weights, logits = np.empty((len(x), classes, self.features)), np.empty((len(x), classes))
        corrections = self._correction(x)
        for t, z in enumerate(self.scaler(x)):
            slopes, share, bias = self.network.linear_form(z, classes)
            value, gradient = base(x[t : t + 1])[0], base.gradient(x[t])
            solved = self._base * self.solved.gradient(x[t]) if self.solved and base.verdict.solved_trust else 0
            weights[t] = base.verdict.mix(gradient, slopes / self.scaler.units + share[:, None] * gradient, solved)
            logits[t] = base.verdict.mix(value, slopes @ z + share * value + bias, corrections[t])
        return weights, logits - np.einsum("tcf,tf->tc", weights, x)
