"""Gatings that are drawn at random and never change, and what all gatings share."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
import xxhash
from cachetools import LRUCache
from pydantic import Field, PositiveFloat, validate_call

from glnpipe.learners.base import Part
from glnpipe.learners.gln import nearest, recall
from glnpipe.learners.gln.blocks import Block, parts
from glnpipe.learners.kernels import aligned
from glnpipe.support.threads import in_parallel

Prototypes = Annotated[int, Field(ge=1, le=32767)]

_KEEP_LIMIT = 2**30  # bytes of random prototypes, above which they are drawn again for each batch

# Runs in one process often gate the same samples in the same way. The key covers all that decides a region.
shared_regions: LRUCache[tuple, np.ndarray] = LRUCache(2**29, getsizeof=lambda regions: regions.nbytes + 500)
_sharing = threading.Lock()


class Gating(Part, ABC):
    """The partitions of one layer's neurons."""

    regions: int

    def build(self, features: int, neurons: int, seed: tuple[int, int], device: str) -> None:
        self._features, self._neurons, self._seed, self._device = features, neurons, seed, device
        self._kept: dict[int, Block] = {}  # by their first partition, ready for use

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": {}}  # they may be on a GPU

    def memory(self, features: int, neurons: int) -> int:
        return 5 * features * neurons * self.regions

    @abstractmethod
    def locate(self, z: np.ndarray, name: int | None = None) -> np.ndarray:
        """The region of each sample in each neuron: int16 [neurons, samples]. Changes nothing.

        Samples that may come again, scaled a little differently, save time by having the same `name`.
        """

    def learn(self, z: np.ndarray, heads: np.ndarray) -> np.ndarray:
        """As `locate`, but the partitions may adapt to each sample in turn."""
        return self.locate(z)


class RandomGating(Gating):
    """Each neuron makes `bits` choices among `options` random vectors, drawn from (seed, layer, neuron)."""

    def __init__(self, bits: int, options: int, spread: float) -> None:
        self.regions, self._bits, self._options, self._spread = options**bits, bits, options, spread

    @abstractmethod
    def draw(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The vectors and offsets of one choice; neuron j makes those from `j * bits` on."""

    def _rng(self, index: int) -> np.random.Generator:
        return np.random.default_rng([*self._seed, *divmod(index, self._bits)])

    def memory(self, features: int, neurons: int) -> int:
        vectors = neurons * self._bits * self._options
        return min(5 * features * vectors, _KEEP_LIMIT) + recall.room(features, vectors)

    def _blocks(self) -> Iterator[Block]:
        vectors = self._neurons * self._bits * self._options
        for part in parts(self._neurons * self._bits, self._options, self._features):
            block = self._kept.get(part.start) or self._block(range(part.start, part.stop))
            if part.start not in self._kept and 5 * self._features * vectors < _KEEP_LIMIT:  # bytes, with their codes
                block.recall = recall.Recall(recall.room(self._features, vectors) * block.offsets.size // vectors)
                self._kept[part.start] = block
            yield block

    def _block(self, choices: range) -> Block:
        vectors = aligned(len(choices), self._options, self._features)
        offsets = np.empty(vectors.shape[:2])

        def work(part: slice) -> None:
            for i in range(part.start, part.stop):
                vectors[i], offsets[i] = self.draw(choices[i])

        in_parallel(work, len(choices), cost=100 * vectors.size)
        longest = nearest.lengths(vectors.reshape(-1, self._features)).max()
        return Block(vectors, offsets, longest, self._device, from_stream=False)

    def locate(self, z: np.ndarray, name: int | None = None) -> np.ndarray:
        if self.regions == 1:
            return np.zeros((self._neurons, len(z)), np.int16)
        key = type(self), self._bits, self._options, self._spread, self._seed, z.shape, xxhash.xxh3_128_digest(z.data)
        with _sharing:
            regions = shared_regions.get(key, np.empty(0))
        if len(regions) < self._neurons:
            digits = np.concatenate([block.locate(z, name) for block in self._blocks()])
            places = self._options ** np.arange(self._bits)[:, None]
            regions = (digits.reshape(self._neurons, self._bits, -1) * places).sum(1, dtype=np.int16)
            with _sharing:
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
