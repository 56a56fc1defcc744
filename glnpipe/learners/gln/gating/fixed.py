"""Gatings that are drawn at random and never change."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, validate_call

from glnpipe.learners.gln.fast.nearest import lengths
from glnpipe.learners.gln.fast.points import PointSets, max_sets
from glnpipe.learners.gln.gating.base import MAX_REGIONS, Gating
from glnpipe.learners.kernels import aligned
from glnpipe.support.threads import in_parallel

Prototypes = Annotated[int, Field(ge=1, le=MAX_REGIONS)]

_KEEP_LIMIT = 2**30  # bytes of random prototypes, above which they are drawn again for each batch


class PointGating(Gating):
    """A gating by nearest points. Each of its random draws has a stream of its own, made from the layer's seed."""

    learned: tuple[str, ...] = ()

    def build(self, features: int, neurons: int, rng: np.random.Generator) -> None:
        self._features, self._neurons = features, neurons
        self._seed = np.ravel(rng.bit_generator.seed_seq.entropy).tolist()  # type: ignore[attr-defined]
        self._kept: dict[int, PointSets] = {}  # ready for use, by their first set

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": {}}


class RandomGating(PointGating):
    """Each neuron makes some `choices`, each among so many random vectors, its `options`."""

    def __init__(self, choices: int, options: int, spread: float) -> None:
        self.regions, self._choices, self._options, self._spread = options**choices, choices, options, spread

    @abstractmethod
    def draw(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The vectors v and offsets b of one choice: the largest `v.z + b` wins. Choices are numbered by neuron."""

    def _rng(self, index: int) -> np.random.Generator:
        return np.random.default_rng([*self._seed, *divmod(index, self._choices)])

    def memory(self, features: int, neurons: int) -> int:
        return min(5 * features * neurons * self._choices * self._options, _KEEP_LIMIT)

    def _point_sets(self) -> Iterator[PointSets]:
        count, most = self._neurons * self._choices, max_sets(self._options, self._features)
        for first in range(0, count, most):
            sets = self._kept.get(first) or self._draw_all(range(count)[first : first + most])
            if self.memory(self._features, self._neurons) < _KEEP_LIMIT:
                self._kept[first] = sets
            yield sets

    def _draw_all(self, choices: range) -> PointSets:
        vectors = aligned(len(choices), self._options, self._features)
        offsets = np.empty(vectors.shape[:2])

        def work(part: slice) -> None:
            for i in range(part.start, part.stop):
                vectors[i], offsets[i] = self.draw(choices[i])

        in_parallel(work, len(choices), cost=100 * vectors.size)
        return PointSets(vectors, offsets, are_samples=False)

    def locate(self, z: np.ndarray) -> np.ndarray:
        if self.regions == 1:
            return np.zeros((self._neurons, len(z)), np.int16)
        z = np.ascontiguousarray(z, np.float32)
        digits = np.concatenate([sets.nearest_shared(z) for sets in self._point_sets()])
        places = self._options ** np.arange(self._choices, dtype=np.int16)[:, None]
        return (digits.reshape(self._neurons, self._choices, -1) * places).sum(1, dtype=np.int16)


class Halfspace(RandomGating):
    """The side of each of several random `hyperplanes`, whose offsets have the deviation `spread`."""

    @validate_call
    def __init__(self, *, hyperplanes: Annotated[int, Field(ge=1, le=14)], spread: PositiveFloat = 0.05) -> None:
        super().__init__(hyperplanes, 2, spread)

    def draw(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        rng = self._rng(index)
        normal = rng.standard_normal(self._features, np.float32)
        vectors = np.stack([np.zeros_like(normal), normal / np.linalg.norm(normal)])
        return vectors, np.array([0, -rng.normal(0, self._spread)])


class Prototype(RandomGating):
    """The nearest of several `prototypes` from N(0, spread^2 I)."""

    @validate_call
    def __init__(self, *, prototypes: Prototypes, spread: PositiveFloat = 0.05) -> None:
        super().__init__(1, prototypes, spread)

    def draw(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        prototypes = self._rng(index).standard_normal((self.regions, self._features), np.float32)
        prototypes *= self._spread
        return prototypes, lengths(prototypes) ** 2 / -2
