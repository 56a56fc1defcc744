"""A learner and an encoder of your own. In this directory, run `glnpipe sweep neighbours`."""

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from glnpipe import Encoder, Learner


class Neighbours(Learner):
    """Keeps every sample, and votes among the nearest."""

    def __init__(self, k: int) -> None:
        self.k = k
        self.x: list[np.ndarray] = []
        self.y: list[np.ndarray] = []

    def learn(self, x: np.ndarray, y: np.ndarray) -> None:
        self.x.append(x)
        self.y.append(y)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return KNeighborsClassifier(self.k).fit(np.concatenate(self.x), np.concatenate(self.y)).predict(x)


class Profiles(Encoder):
    """The mean of each row and of each column of an image."""

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return np.c_[batch.mean((1, 3)), batch.mean((2, 3))]
