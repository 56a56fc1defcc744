"""Baselines on a small MLP: one hidden layer, online standardisation, one pass of minibatch SGD.

`Frozen`, `Cumulative` and `EWC` are defined by phase boundaries, and are told of them.
"""

import copy

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, validate_call
from torch.nn import functional

from glnpipe.learners.base import Heads, Learner, grown, segments
from glnpipe.learners.statistics import Scaler
from glnpipe.support.errors import UserError

_FLOOR = 4  # a sample's squared length is counted as if it had so many more features, of the mean variance


class Naive(Learner):
    """Fine-tuning. Samples wait until a minibatch is full, so the caller's batches make no difference."""

    @validate_call
    def __init__(
        self,
        *,
        lr: PositiveFloat,
        hidden: PositiveInt,
        batch_size: PositiveInt,
        standardise: bool = False,
        seed: int = 0,
    ) -> None:
        self.heads, self._lr, self._hidden, self._batch_size = Heads(), lr, hidden, batch_size
        self._standardise, self._rng = standardise, np.random.default_rng(seed)

    def memory(self, features: int, classes: int, samples: int) -> int:
        return 20 * self._hidden * (features + classes)

    def _build(self, features: int) -> None:
        self.scaler = Scaler(features, by_range=False)
        deviation = (2 / features) ** 0.5
        first = self._rng.normal(0, deviation, (self._hidden, features))
        biases = self._rng.normal(0, deviation, self._hidden) if self._standardise else np.zeros(self._hidden)
        self.weights = [array.astype(np.float32) for array in (first, biases, np.zeros((0, self._hidden)), np.zeros(0))]
        self.waiting_x, self.waiting_heads = np.zeros((0, features), np.float32), np.zeros(0, np.int64)

    def _inputs(self, x: np.ndarray) -> torch.Tensor:
        """Each sample is divided by its own size, so that one rate suits any features.

        With few features, how far a sample lies from the mean matters too. A floor under the size keeps that.
        """
        if not self._standardise:
            return functional.rms_norm(torch.from_numpy(self.scaler(x)), x.shape[1:])
        variances = self.scaler.moments[1] / self.scaler.seen / self.scaler.spreads() ** 2
        floor = _FLOOR * (variances.mean() or 1.0) / x.shape[1]
        return functional.rms_norm(torch.from_numpy(self.scaler.in_spreads(x)), x.shape[1:], eps=floor)

    def _forward(self, x: np.ndarray, weights: list[torch.Tensor] | None = None) -> tuple[torch.Tensor, ...]:
        """The standardised inputs, the hidden layer and the logits."""
        w = weights or list(map(torch.from_numpy, self.weights))
        z = self._inputs(x)
        hidden = functional.linear(z, w[0], w[1]).relu()
        return z, hidden, functional.linear(hidden, w[2], w[3])

    def learn(self, x: np.ndarray, y: np.ndarray) -> np.ndarray | None:
        if not self.heads:
            self._build(x.shape[1])
        heads, _ = self.heads.add(y)
        predicted = np.full(len(y), -1)
        for rows, full in segments((len(self.waiting_x) + np.arange(1, len(y) + 1)) % self._batch_size == 0):
            if self.scaler.seen:
                predicted[rows] = self._best(x[rows])
            self.waiting_x, self.waiting_heads = (
                np.r_[self.waiting_x, x[rows]],
                np.r_[self.waiting_heads, heads[rows]],
            )
            if full:
                self._flush()
        return predicted

    def _flush(self) -> None:
        x, heads = self.waiting_x, self.waiting_heads
        self.waiting_x, self.waiting_heads = x[:0], heads[:0]
        if len(x):
            self.scaler.learn(x)
            self.weights[2:] = [grown(array, int(heads.max()) + 1) for array in self.weights[2:]]
            self._train(x, heads)

    def _loss(self, logits: torch.Tensor, heads: torch.Tensor, incoming: int) -> torch.Tensor:
        return functional.cross_entropy(logits, heads)

    def _train(self, x: np.ndarray, heads: np.ndarray) -> None:
        self._step(x, heads, len(x))

    def _step(self, x: np.ndarray, heads: np.ndarray, incoming: int) -> None:
        """One step, on a minibatch whose first samples are `incoming`. With fewer than a full one's, it is shorter."""
        weights = [torch.from_numpy(array).requires_grad_() for array in self.weights]
        loss = self._loss(self._forward(x, weights)[-1], torch.from_numpy(heads), incoming)
        if not loss.isfinite():
            raise UserError("The MLP diverged. Lower learner.lr.")
        for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
            weight.detach().sub_(gradient, alpha=self._lr * (incoming / self._batch_size))

    def _best(self, x: np.ndarray) -> np.ndarray:
        return self.heads.best(self._forward(x)[-1].numpy())

    def predict(self, x: np.ndarray) -> np.ndarray:
        """By a copy that has learned the waiting samples too."""
        up_to_date = copy.copy(self)
        up_to_date.weights, up_to_date.scaler, up_to_date._rng = copy.deepcopy((self.weights, self.scaler, self._rng))
        up_to_date._flush()
        return up_to_date._best(x)


class Frozen(Naive):
    """Learns the first phase and nothing more."""

    frozen = False

    def _flush(self) -> None:
        if self.frozen:
            self.waiting_x, self.waiting_heads = self.waiting_x[:0], self.waiting_heads[:0]
        super()._flush()

    def end_phase(self) -> None:
        self._flush()
        self.frozen = True


class Cumulative(Naive):
    """Keeps every sample, and after each phase makes a shuffled pass over all of them."""

    def memory(self, features: int, classes: int, samples: int) -> int:
        return super().memory(features, classes, samples) + 8 * features * samples

    def learn(self, x: np.ndarray, y: np.ndarray) -> None:
        if not self.heads:
            self._build(x.shape[1])
            self.all_x, self.all_heads = self.waiting_x, self.waiting_heads
        self.scaler.learn(x)
        self.all_x, self.all_heads = np.r_[self.all_x, x], np.r_[self.all_heads, self.heads.add(y)[0]]
        self.weights[2:] = [grown(array, len(self.heads)) for array in self.weights[2:]]

    def end_phase(self) -> None:
        order = self._rng.permutation(len(self.all_x))
        for rows in np.array_split(order, -(-len(order) // self._batch_size)):
            self._train(self.all_x[rows], self.all_heads[rows])


class Replay(Naive):
    """Joins each minibatch with as many samples from a reservoir of `buffer` earlier ones."""

    @validate_call
    def __init__(
        self,
        *,
        lr: PositiveFloat,
        hidden: PositiveInt,
        batch_size: PositiveInt,
        buffer: PositiveInt,
        standardise: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__(lr=lr, hidden=hidden, batch_size=batch_size, standardise=standardise, seed=seed)
        self._buffer, self.offered = buffer, 0

    def memory(self, features: int, classes: int, samples: int) -> int:
        return super().memory(features, classes, samples) + 4 * features * self._buffer

    def _build(self, features: int) -> None:
        super()._build(features)
        self.kept_x, self.kept_heads = (
            np.zeros((self._buffer, features), np.float32),
            np.zeros(self._buffer, np.int64),
        )

    def _train(self, x: np.ndarray, heads: np.ndarray) -> None:
        held = min(self.offered, self._buffer)
        old = self._rng.choice(held, min(held, len(x)), replace=False)
        self._step(np.r_[x, self.kept_x[old]], np.r_[heads, self.kept_heads[old]], len(x))
        if len(x) == self._batch_size:  # a shorter one is learned by `predict`'s copy, which shares the buffer
            self._offer(x, heads)

    def _offer(self, x: np.ndarray, heads: np.ndarray) -> None:
        for sample, head in zip(x, heads, strict=True):
            place = self.offered if self.offered < self._buffer else self._rng.integers(self.offered + 1)
            if place < self._buffer:
                self.kept_x[place], self.kept_heads[place] = sample, head
            self.offered += 1


class AsymmetricReplay(Replay):
    """ER-ACE (Caccia et al. 2022): replay, with the incoming minibatch's loss taken over its own classes only."""

    def _loss(self, logits: torch.Tensor, heads: torch.Tensor, incoming: int) -> torch.Tensor:
        absent = torch.bincount(heads[:incoming], minlength=logits.shape[1]) == 0
        masked = torch.cat([logits[:incoming].masked_fill(absent, -torch.inf), logits[incoming:]])
        return functional.cross_entropy(masked, heads)


class EWC(Naive):
    """Online elastic weight consolidation: a pull towards the last phase's weights, by summed Fisher information.

    The empirical Fisher information of a phase is taken on its last 1,024 samples. The pull is applied as a
    proximal step, which is stable at any `strength`.
    """

    @validate_call
    def __init__(
        self,
        *,
        lr: PositiveFloat,
        hidden: PositiveInt,
        batch_size: PositiveInt,
        strength: NonNegativeFloat,
        standardise: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__(lr=lr, hidden=hidden, batch_size=batch_size, standardise=standardise, seed=seed)
        self._strength = strength
        self._pulls: list[torch.Tensor] = []
        self.anchors: list[np.ndarray] = []
        self.fisher: list[np.ndarray] = []
        self.recent_x: list[np.ndarray] = []
        self.recent_heads: list[np.ndarray] = []

    def _train(self, x: np.ndarray, heads: np.ndarray) -> None:
        super()._train(x, heads)
        for weight, anchor, pull in zip(self.weights, self.anchors, self._pulls, strict=False):
            torch.from_numpy(weight)[: len(anchor)].lerp_(torch.from_numpy(anchor), pull)
        batches = max(1024 // self._batch_size, 1)
        self.recent_x, self.recent_heads = ([*self.recent_x, x][-batches:], [*self.recent_heads, heads][-batches:])

    def information(self, x: np.ndarray, heads: np.ndarray) -> list[np.ndarray]:
        """The mean squared gradient of single samples' losses, for each weight."""
        z, hidden, logits = self._forward(x)
        outer = logits.softmax(1) - functional.one_hot(torch.from_numpy(heads), logits.shape[1])
        inner = outer @ torch.from_numpy(self.weights[2]) * (hidden > 0)
        layers = (inner.square(), z.square()), (outer.square(), hidden.square())
        return [(total / len(x)).numpy() for delta, inputs in layers for total in (delta.T @ inputs, delta.sum(0))]

    def end_phase(self) -> None:
        self._flush()
        new = self.information(np.concatenate(self.recent_x), np.concatenate(self.recent_heads))
        self.fisher = (
            [grown(old, len(part)) + part for old, part in zip(self.fisher, new, strict=True)] if self.fisher else new
        )
        self.anchors, self.recent_x, self.recent_heads = [weight.copy() for weight in self.weights], [], []
        self._pulls = [torch.from_numpy(1 - 1 / (1 + self._lr * self._strength * part)) for part in self.fisher]
