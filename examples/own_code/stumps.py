"""A gating of your own: `glnpipe run gating=stumps`."""

import numpy as np

from glnpipe import Gating


class Stumps(Gating):
    """Each neuron looks at a few random features, and asks of each whether it is above its mean."""

    def __init__(self, questions: int) -> None:
        self.questions, self.regions = questions, 2**questions

    def build(self, features: int, neurons: int, rng: np.random.Generator) -> None:
        self.columns = rng.integers(features, size=(neurons, self.questions))

    def locate(self, z: np.ndarray) -> np.ndarray:
        answers = z[:, self.columns] > 0  # [samples, neurons, questions]
        return (answers @ 2 ** np.arange(self.questions)).T
