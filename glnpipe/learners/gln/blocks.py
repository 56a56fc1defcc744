"""Comparing samples with prototypes, in the quickest arithmetic at hand."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glnpipe.compute import in_parallel, resolve_device
from glnpipe.learners.gln import coarse, nearest, recall

_PIECE = 256  # samples that a thread takes at once


@dataclass
class Block:
    """Some partitions, as they stand."""

    prototypes: np.ndarray  # [partitions, regions, features]
    offsets: np.ndarray  # [partitions, regions]
    longest: float
    device: str
    from_stream: bool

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

    def locate(self, z: np.ndarray, name: Hashable = None) -> np.ndarray:
        """The region of each sample: [partitions, samples].

        Give a `name` to a meeting of random prototypes and samples that may happen again.
        """
        out = np.empty((len(z), len(self.offsets)), np.int16)

        def work(pieces: slice) -> None:
            for start in range(pieces.start * _PIECE, pieces.stop * _PIECE, _PIECE):
                some = z[start : start + _PIECE]
                if name and recall.pays(len(some), z.shape[1], self.offsets.size):
                    compared = recall.compare(some, self.compare, self.longest / np.sqrt(z.shape[1]), (name, start))
                else:
                    compared = self.compare(some)
                nearest.assign(*compared, some, self.prototypes, self.offsets, out[start : start + _PIECE])

        in_parallel(work, -(-len(z) // _PIECE), z.size * self.offsets.size, most=1)
        return out.T.copy()


def _upload(rows: np.ndarray, device: str) -> Any:
    import torch

    return torch.from_numpy(rows).to(resolve_device(device))
