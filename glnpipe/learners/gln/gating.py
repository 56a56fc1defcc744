"""Gatings that are drawn at random and never change, and what all gatings share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import xxhash
from cachetools import LRUCache
from pydantic import Field, PositiveFloat, validate_call

from glnpipe.compute import in_parallel, products
from glnpipe.learners.base import Part
from glnpipe.learners.gln import nearest

Prototypes = Annotated[int, Field(ge=1, le=32767)]

_COLUMNS = 2560  # prototypes to a matrix product
_KEEP_LIMIT = 2**30  # bytes of random prototypes, above which they are drawn again for each batch

# Runs in one process often gate the same samples in the same way. The key covers all that decides a region.
shared_regions: LRUCache[tuple, np.ndarray] = LRUCache(2**29, getsizeof=lambda regions: regions.nbytes + 500)


class Gating(Part, ABC):
    """The partitions of one layer's neurons."""

    regions: int

    def build(self, features: int, neurons: int, seed: tuple[int, int], device: str) -> None:
        self._features, self._neurons, self._seed, self._device = features, neurons, seed, device

    def memory(self, features: int, neurons: int) -> int:
        return 4 * features * neurons * self.regions

    @abstractmethod
    def locate(self, z: np.ndarray) -> np.ndarray:
        """The region of each sample in each neuron: int16 [neurons, samples]. Changes nothing."""

    def learn(self, z: np.ndarray, heads: np.ndarray) -> np.ndarray:
        """As `locate`, but the partitions may adapt to each sample in turn."""
        return self.locate(z)

    def _search(
        self,
        z: np.ndarray,
        partitions: Callable[[slice], tuple[np.ndarray, np.ndarray, float]],
        shape: tuple[int, int],
        assign: Callable[..., None] = nearest.assign,
        by_neuron: tuple[np.ndarray, ...] = (),
        common: tuple[Any, ...] = (),
    ) -> np.ndarray:
        """Run one of the kernels in `nearest` on `shape` (partitions, prototypes in each).

        `partitions` gives some of them: prototypes, offsets, and a bound on the prototypes' lengths.
        """
        out, length = np.empty((shape[0], len(z)), np.int16), nearest.lengths(z)

        def work(part: slice) -> None:
            prototypes, offsets, longest = partitions(part)
            scores = products(z, prototypes.reshape(-1, z.shape[1]), self._device).reshape(-1, *offsets.shape)
            own = [array[part] for array in by_neuron]
            assign(scores, z, nearest.rounding(length, longest), prototypes, offsets, out[part], *own, *common)

        in_parallel(work, shape[0], cost=z.size * shape[0] * shape[1], most=max(1, _COLUMNS // shape[1]))
        return out


class RandomGating(Gating):
    """Each neuron makes `bits` choices among `options` random vectors, drawn from (seed, layer, neuron)."""

    def __init__(self, bits: int, options: int, spread: float) -> None:
        self.regions, self._bits, self._options, self._spread = options**bits, bits, options, spread
        self._kept: tuple[np.ndarray, np.ndarray, float] | None = None

    @abstractmethod
    def draw(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The vectors and offsets of one choice; neuron j makes those from `j * bits` on."""

    def _rng(self, index: int) -> np.random.Generator:
        return np.random.default_rng([*self._seed, *divmod(index, self._bits)])

    def memory(self, features: int, neurons: int) -> int:
        return min(4 * features * neurons * self._bits * self._options, _KEEP_LIMIT)

    def _partitions(self, part: slice) -> tuple[np.ndarray, np.ndarray, float]:
        if self._kept:
            return self._kept[0][part], self._kept[1][part], self._kept[2]
        vectors, offsets = map(np.stack, zip(*map(self.draw, range(part.start, part.stop)), strict=True))
        return vectors, offsets, nearest.lengths(vectors.reshape(-1, self._features)).max()

    def locate(self, z: np.ndarray) -> np.ndarray:
        if self.regions == 1:
            return np.zeros((self._neurons, len(z)), np.int16)
        key = (
            type(self),
            self._bits,
            self._options,
            self._spread,
            self._seed,
            z.shape,
            xxhash.xxh3_128_digest(z.data),
        )
        if len(regions := shared_regions.get(key, np.empty(0))) < self._neurons:
            choices = self._neurons * self._bits
            if not self._kept and self.memory(self._features, self._neurons) < _KEEP_LIMIT:
                self._kept = self._partitions(slice(0, choices))
            digits = self._search(z, self._partitions, (choices, self._options))
            places = self._options ** np.arange(self._bits)[:, None]
            regions = (digits.reshape(self._neurons, self._bits, -1) * places).sum(1, dtype=np.int16)
            shared_regions[key] = regions
        return regions[: self._neurons]


class Halfspace(RandomGating):
    """The side of each of several random hyperplanes, whose offsets have deviation `spread`."""

    @validate_call
    def __init__(self, *, hyperplanes: Annotated[int, Field(ge=1, le=14)], spread: PositiveFloat = 0.05) -> None:
        super().__init__(hyperplanes, 2, spread)

    def draw(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        rng = self._rng(index)
        normal = rng.standard_normal(self._features, np.float32)
        vectors = np.stack([np.zeros_like(normal), normal / np.linalg.norm(normal)])
        return vectors, np.array([0, -rng.normal(0, self._spread)])


class Prototype(RandomGating):
    """The nearest of several prototypes from N(0, spread^2 I)."""

    @validate_call
    def __init__(self, *, prototypes: Prototypes, spread: PositiveFloat = 0.05) -> None:
        super().__init__(1, prototypes, spread)

    def draw(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        prototypes = self._rng(index).standard_normal((self.regions, self._features), np.float32)
        prototypes *= self._spread
        return prototypes, nearest.lengths(prototypes) ** 2 / -2
