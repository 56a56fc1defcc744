"""A measurement of your own: `glnpipe run learner._target_=measured.MeasuredGLN`."""

import numpy as np

from glnpipe.learners.gln import GLN


class MeasuredGLN(GLN):
    """Reports on its first layer after each phase."""

    def metrics(self) -> dict[str, float]:
        first = self.network.layers[0]
        return {"cells_in_use": float(np.mean(first.visits > 0)), "weight_norm": float(np.linalg.norm(first.weights))}
