"""Compares samples with sets of points, in the quickest arithmetic at hand."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from cachetools import LRUCache
from xxhash import xxh3_128_digest

from glnpipe.learners.gln.fast import coarse
from glnpipe.learners.gln.fast.nearest import Comparison, all_nearest, lengths
from glnpipe.support.threads import in_parallel

_PIECE = 512  # the most samples that a thread takes at once
_ROUNDING = 1e-5  # of a float32 product, relative to its factors' lengths; generous

# Runs in one process often search the same points for the same samples. Answers are kept by the content of both.
shared_answers: LRUCache = LRUCache(2**29, getsizeof=lambda kept: len(kept[0]) + kept[1].nbytes + 500)
_sharing = threading.Lock()


def max_sets(size: int, features: int) -> int:
    """The sets to search at once, such that neither their points nor their products take much memory."""
    return max(min(2**14, 2**25 // features) // size, 1)


@dataclass
class PointSets:
    """Sets of points, as they stand."""

    points: np.ndarray  # [sets, size, features]
    offsets: np.ndarray  # [sets, size]
    are_samples: bool
    _codes: coarse.Codes | None = None

    @cached_property
    def longest(self) -> float:
        return lengths(self.points.reshape(self.offsets.size, -1)).max()

    def compare(self, z: np.ndarray) -> Comparison:
        rows, length = self.points.reshape(self.offsets.size, -1), lengths(z)
        slack = _ROUNDING * length * max(self.longest, length.max())
        if self._codes is None and coarse.worth_quantising(len(z), z.shape[1], len(rows)):
            self._codes = coarse.encode_points(rows, self.are_samples)
        if self._codes is None:
            return Comparison(z, self.points, self.offsets, z @ rows.T, slack)
        codes = coarse.encode_samples(z, self.are_samples)
        slack += coarse.slack(codes, length, self._codes, self.longest, self.are_samples)
        return Comparison(z, self.points, self.offsets, coarse.products(codes, self._codes), slack)

    def nearest(self, z: np.ndarray) -> np.ndarray:
        """Each sample's nearest point in each set: [sets, samples]."""
        out = np.empty((len(self.offsets), len(z)), np.int16)
        cost = z.size * self.offsets.size
        in_parallel(lambda rows: all_nearest(self.compare(z[rows]), out[:, rows]), len(z), cost, most=_PIECE)
        return out

    @cached_property
    def _digests(self) -> list[bytes]:
        return [
            xxh3_128_digest(p.data) + xxh3_128_digest(o.data) for p, o in zip(self.points, self.offsets, strict=True)
        ]

    def nearest_shared(self, z: np.ndarray) -> np.ndarray:
        """As `nearest`, for points that never change. An earlier answer serves if its sets begin with these."""
        key, ours = (self._digests[0], z.shape, xxh3_128_digest(z.data)), b"".join(self._digests)
        with _sharing:
            theirs, answer = shared_answers.get(key, (b"", None))
        if not theirs.startswith(ours):
            answer = self.nearest(z)
            with _sharing:
                shared_answers[key] = ours, answer
        return answer[: len(self.points)]
