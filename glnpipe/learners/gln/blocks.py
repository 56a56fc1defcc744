"""Comparing samples with prototypes, in the quickest arithmetic at hand."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glnpipe.compute import in_parallel, resolve_device
from glnpipe.learners.gln import coarse, nearest

_SCORES = 2**21  # that a thread holds at once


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

    def __getstate__(self) -> dict[str, Any]:
        """A pickle opens on a machine without a GPU."""
        return {name: value for name, value in vars(self).items() if name != "_on_gpu"}

    def compare(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The products [samples, prototypes], perhaps padded, and how far off the difference of two may be."""
        length = nearest.lengths(z)
        rounding = nearest.rounding(length, max(self.longest, length.max()))
        if resolve_device(self.device) != "cpu":
            return (_upload(z, self.device) @ self._on_gpu.T).cpu().numpy(), rounding
        if not coarse.pays(len(z), z.shape[1], self.offsets.size):
            return z @ self._rows.T, rounding
        codes = coarse.encode_samples(z, self.from_stream)
        slack = coarse.slack(codes, length, self._codes, self.longest, self.from_stream)
        return coarse.products(codes, self._codes), slack + rounding

    def locate(self, z: np.ndarray) -> np.ndarray:
        """The region of each sample: [partitions, samples]."""
        out = np.empty((len(z), len(self.offsets)), np.int16)

        def work(rows: slice) -> None:
            nearest.assign(*self.compare(z[rows]), z[rows], self.prototypes, self.offsets, out[rows])

        in_parallel(work, len(z), z.size * self.offsets.size, most=min(max(_SCORES // self.offsets.size, 128), 1024))
        return out.T.copy()


def _upload(rows: np.ndarray, device: str) -> Any:
    import torch

    return torch.from_numpy(rows).to(resolve_device(device))
