"""Gatings that are drawn at random and never change, and what all gatings share."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import xxhash
from cachetools import LRUCache
from pydantic import Field, PositiveFloat, validate_call

from glnpipe.compute import in_parallel, products, resolve_device
from glnpipe.learners.base import Part
from glnpipe.learners.gln import coarse, nearest

Prototypes = Annotated[int, Field(ge=1, le=32767)]

_COLUMNS = 1280  # prototypes to a matrix product
_KEEP_LIMIT = 2**30  # bytes of random prototypes, above which they are drawn again for each batch

# Runs in one process often gate the same samples in the same way. The key covers all that decides a region.
shared_regions: LRUCache[tuple, np.ndarray] = LRUCache(2**29, getsizeof=lambda regions: regions.nbytes + 500)
_sharing = threading.Lock()


@dataclass
class Block:
    """Some partitions."""

    prototypes: np.ndarray  # [partitions, regions, features]
    offsets: np.ndarray  # [partitions, regions]
    longest: float
    codes: coarse.Codes | None = None


Comparer = Callable[[Block], tuple[np.ndarray, np.ndarray]]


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
        shape: tuple[int, int],
        assign: Callable[..., None] = nearest.assign,
        by_neuron: tuple[np.ndarray, ...] = (),
        common: tuple[Any, ...] = (),
    ) -> np.ndarray:
        """Run one of the kernels in `nearest` on `shape` (partitions, prototypes in each)."""
        out, compare = np.empty((shape[0], len(z)), np.int16), self._comparer(z, nearest.lengths(z))

        def work(part: slice) -> None:
            block = self._block(part)
            scores, slack = compare(block)
            own = [array[part] for array in by_neuron]
            assign(
                scores.reshape(-1, *block.offsets.shape),
                z,
                slack,
                block.prototypes,
                block.offsets,
                out[part],
                *own,
                *common,
            )

        in_parallel(work, shape[0], cost=z.size * shape[0] * shape[1], most=max(1, _COLUMNS // shape[1]))
        return out

    @abstractmethod
    def _block(self, part: slice) -> Block: ...

    def _comparer(self, z: np.ndarray, length: np.ndarray) -> Comparer:
        """For a block: its products with the samples, and how far off the difference of two may be."""
        return lambda block: (
            products(z, block.prototypes.reshape(-1, z.shape[1]), self._device),
            nearest.rounding(length, max(block.longest, length.max())),
        )


class RandomGating(Gating):
    """Each neuron makes `bits` choices among `options` random vectors, drawn from (seed, layer, neuron)."""

    def __init__(self, bits: int, options: int, spread: float) -> None:
        self.regions, self._bits, self._options, self._spread = options**bits, bits, options, spread
        self._kept: dict[tuple[int, int], Block] = {}

    @abstractmethod
    def draw(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The vectors and offsets of one choice; neuron j makes those from `j * bits` on."""

    def _rng(self, index: int) -> np.random.Generator:
        return np.random.default_rng([*self._seed, *divmod(index, self._bits)])

    def memory(self, features: int, neurons: int) -> int:
        return min(4 * features * neurons * self._bits * self._options, _KEEP_LIMIT)

    def _block(self, part: slice) -> Block:
        if block := self._kept.get((part.start, part.stop)):
            return block
        vectors, offsets = map(np.stack, zip(*map(self.draw, range(part.start, part.stop)), strict=True))
        block = Block(vectors, offsets, nearest.lengths(vectors.reshape(-1, self._features)).max())
        if self.memory(self._features, self._neurons) < _KEEP_LIMIT:
            self._kept[part.start, part.stop] = block
        return block

    def locate(self, z: np.ndarray) -> np.ndarray:
        if self.regions == 1:
            return np.zeros((self._neurons, len(z)), np.int16)
        key = (type(self), self._bits, self._options, self._spread, self._seed, z.shape, xxhash.xxh3_128_digest(z.data))
        with _sharing:
            regions = shared_regions.get(key, np.empty(0))
        if len(regions) < self._neurons:
            digits = self._search(z, (self._neurons * self._bits, self._options))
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

    def _comparer(self, z: np.ndarray, length: np.ndarray) -> Comparer:
        if resolve_device(self._device) != "cpu" or not coarse.pays(
            len(z), self._features, self._neurons * self.regions
        ):
            return super()._comparer(z, length)
        codes = coarse.encode_samples(z)

        def compare(block: Block) -> tuple[np.ndarray, np.ndarray]:
            block.codes = block.codes or coarse.encode_prototypes(
                block.prototypes.reshape(-1, z.shape[1]), self._spread
            )
            return coarse.products(codes, block.codes), coarse.slack(codes, length, block.codes, block.longest)

        return compare
