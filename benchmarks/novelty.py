"""The novelty scores that glnpipe does not use, as learners for benchmarks/novelty.yaml."""

import numpy as np
from scipy.spatial.distance import cdist

from glnpipe.learners.baselines.simple import StreamingLDA
from glnpipe.learners.gln import GLN
from glnpipe.learners.novelty import doubt, whitened


class Frequencies(GLN):
    """The thesis's idea: the surprise at a sample's nearest prototypes, given how often each has been the nearest."""

    half_life = np.inf  # of the counts, in samples
    counts: np.ndarray | float = 0.0  # [neurons, regions] of the first layer

    def _regions(self, x: np.ndarray) -> np.ndarray:
        return self.network.gatings[0].locate(self.scaler(x))

    def learn(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        predicted = super().learn(x, y)
        new = np.array([np.bincount(own, minlength=self.network.gating.regions) for own in self._regions(x)])
        self.counts = self.counts * 0.5 ** (len(x) / self.half_life) + new
        return predicted

    def novelty(self, x: np.ndarray) -> np.ndarray:
        shares = (self.counts + 1) / np.sum(self.counts + 1, axis=1, keepdims=True)
        return -np.log(np.take_along_axis(shares, self._regions(x), 1)).mean(0)


class RecentFrequencies(Frequencies):
    half_life = 1000


class Confidence(GLN):
    """The odds against the likeliest class."""

    def novelty(self, x: np.ndarray) -> np.ndarray:
        return doubt(self.settled().verdict.sharpness * self.logits(x))


class Distance(StreamingLDA):
    """The squared Mahalanobis distance to the nearest class mean."""

    def novelty(self, x: np.ndarray) -> np.ndarray:
        solved = self.solved()
        return cdist(whitened(solved, x), whitened(solved, solved.means), "sqeuclidean").min(1)
