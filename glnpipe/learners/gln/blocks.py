"""Comparing samples with prototypes, in the quickest arithmetic at hand."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from glnpipe.learners.gln import nearest
from glnpipe.learners.gln.fast import coarse
from glnpipe.learners.gln.recall import Recall
from glnpipe.support.device import resolve_device
from glnpipe.support.threads import in_parallel

_PIECE = 256  # samples that a thread takes at once


def most(regions: int, features: int) -> int:
    """The partitions in a block, such that neither its prototypes nor a piece's products take much memory."""
    return max(min(2**14, 2**25 // features) // regions, 1)


def parts(partitions: int, regions: int, features: int) -> list[slice]:
    size = most(regions, features)
    return [slice(first, min(first + size, partitions)) for first in range(0, partitions, size)]


@dataclass
class Block:
    """Some partitions, as they stand."""

    prototypes: np.ndarray  # [partitions, regions, features]
    offsets: np.ndarray  # [partitions, regions]
    longest: float
    device: str
    from_stream: bool
    recall: Recall = field(default_factory=lambda: Recall(0))

    @property
    def _rows(self) -> np.ndarray:
        return self.prototypes.reshape(self.offsets.size, -1)

    @cached_property
    def _codes(self) -> coarse.Codes:
        return coarse.encode_prototypes(self._rows, self.from_stream)

    @cached_property
    def _on_gpu(self) -> Any:
        return _upload(self._rows, self.device)

    def compare(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The products [samples, prototypes], perhaps padded, and how far off the difference of two may be."""
        length = nearest.lengths(z)
        rounding = nearest.rounding(length, max(self.longest, length.max()))
        if resolve_device(self.device) != "cpu":
            return (_upload(z, self.device) @ self._on_gpu.T).cpu().numpy(), rounding
        if "_codes" not in vars(self) and not coarse.pays(len(z), z.shape[1], self.offsets.size):
            return z @ self._rows.T, rounding
        codes = coarse.encode_samples(z, self.from_stream)
        slack = coarse.slack(codes, length, self._codes, self.longest, self.from_stream)
        return coarse.products(codes, self._codes), slack + rounding

    def locate(self, z: np.ndarray, name: int | None = None) -> np.ndarray:
        """The region of each sample: [partitions, samples]. Samples with a `name` may be recalled."""
        out, spread = np.empty((len(z), len(self.offsets)), np.int16), self.longest / np.sqrt(z.shape[1])

        def work(pieces: slice) -> None:
            for start in range(pieces.start * _PIECE, pieces.stop * _PIECE, _PIECE):
                some = z[start : start + _PIECE]
                compared = (
                    self.recall.compare(some, self.compare, spread, (name, start)) if name else self.compare(some)
                )
                nearest.assign(*compared, some, self.prototypes, self.offsets, out[start : start + _PIECE])

        in_parallel(work, -(-len(z) // _PIECE), z.size * self.offsets.size, most=1)
        return out.T.copy()


def _upload(rows: np.ndarray, device: str) -> Any:
    import torch

    return torch.from_numpy(rows).to(resolve_device(device))
