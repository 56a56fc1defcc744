"""A linear prediction for cells to correct, and the verdict on how far their corrections help."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from glnpipe.learners.calibration import Calibration
from glnpipe.learners.holdout import Holdout, Verdict
from glnpipe.learners.state import Stateful
from glnpipe.learners.statistics import Discriminant, Scaler, is_power_of_two

Correction = Callable[[np.ndarray], np.ndarray]  # of samples: what solved cells add to LDA's scores
NetworkLogits = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of samples, given their base predictions


class BasePrediction(Stateful):
    """`weight` times streaming LDA's margins.

    Args:
        features: The width of the samples.
        weight: With 0 there is no LDA, and the base prediction is 0.
        shrinkage: Of the covariance, in the scaler's units. None estimates it, in the scaler's spreads.
        holdout: About how many samples to judge the network by. With 0 it is trusted fully, and calibrated on its
            predictions while it learns.
    """

    learned = "classes", "discriminant", "holdout", "calibration", "verdict"

    def __init__(self, features: int, weight: float, shrinkage: float | None, holdout: int) -> None:
        self._weight, self._shrinkage, self._is_judging = weight, shrinkage, holdout > 0
        self.classes, self.discriminant = 0, Discriminant(features, shrinkage) if weight else None
        self.holdout, self.calibration = Holdout(features, holdout), Calibration()
        self.verdict = Verdict(trust=0.0 if holdout else 1.0, sharpness=1.0)
        self._settled: Self | None = None
        self._solutions: tuple[Discriminant, Discriminant] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_settled": None, "_solutions": None}

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """[samples, classes]. It is 0 for a class that the discriminant has yet to solve for."""
        base = np.zeros((len(x), self.classes), np.float32)
        if self.discriminant and len(self.discriminant.biases):
            base[:, : len(self.discriminant.biases)] = self._weight * self.discriminant.margins(x)
        return base

    def gradient(self, sample: np.ndarray) -> np.ndarray:
        """[classes, features]."""
        if not self.discriminant:
            return np.zeros((self.classes, len(sample)))
        return self._weight * self.discriminant.margin_slopes(sample)

    def logits(self, x: np.ndarray, network: NetworkLogits, solved: Correction) -> np.ndarray:
        """The base prediction and the cells', mixed as the verdict says. Cells without trust are not asked."""
        base, verdict = self(x), self.verdict
        return verdict.mix(base, network(x, base) if verdict.trust else base, solved(x) if verdict.solved_trust else 0)

    def _units(self, scaler: Scaler) -> np.ndarray:
        return scaler.units if self._shrinkage else scaler.spreads()

    def learn(
        self, x: np.ndarray, heads: np.ndarray, classes: int, scaler: Scaler, real: np.ndarray, held: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scaled samples and their base predictions, from the statistics as they stand at each.

        The scaler learns the samples that are `real`, and the discriminant those of them that are not `held`.
        """
        self.classes, self._settled, self._solutions = int(classes), None, None
        if not self.discriminant:
            return scaler.learn(x, real), self(x)
        z, base = np.empty_like(x), np.empty((len(x), classes), np.float32)
        for rows in self.discriminant.follow(x, heads, real & ~held, lambda: self._units(scaler)):
            z[rows], base[rows] = scaler.learn(x[rows], real[rows]), self(x[rows])
        return z, base

    def is_due(self, seen: np.ndarray) -> np.ndarray:
        """Whether the network is to be judged after so many samples."""
        return is_power_of_two(seen) & self._is_judging

    def review(
        self, logits: np.ndarray, heads: np.ndarray, known: np.ndarray, network: NetworkLogits, is_due: bool
    ) -> None:
        """Renew the verdict, after some samples were learned with these logits."""
        if is_due:
            self._judge(network)
        elif not self._is_judging:
            self.calibration.update(logits, heads, known)
            self.verdict = Verdict(1.0, self.calibration.sharpness)

    def _judge(self, network: NetworkLogits, solved: np.ndarray | float = 0.0) -> None:
        base = self(self.holdout.x)
        self.verdict = self.holdout.judge(base, network(self.holdout.x, base), solved)

    def _up_to_date(self, scaler: Scaler) -> tuple[Discriminant, Discriminant]:
        """The discriminant without the held samples, and with them."""
        assert self.discriminant
        if self._solutions is None:
            x, heads, copies, units = self.holdout.x, self.holdout.heads, self.holdout.copies, self._units(scaler)
            without_held = self.discriminant.solved(units, x[:0], heads[:0], copies[:0])
            self._solutions = without_held, without_held.solved(units, x, heads, copies)
        return self._solutions

    def settled_discriminant(self, scaler: Scaler) -> Discriminant | None:
        """That of `settled`, without the work of a verdict."""
        return self._up_to_date(scaler)[1] if self._is_judging else self.discriminant

    def settled(self, network: NetworkLogits, solved: Correction, scaler: Scaler) -> Self:
        """A copy to predict with. Its verdict is fresh, and its discriminant has then learned the held samples too."""
        if not self._is_judging:
            return self
        if self._settled is None:
            settled = copy.copy(self)
            settled.discriminant, with_held = self._up_to_date(scaler)
            settled._judge(network, solved(self.holdout.x))
            settled.discriminant, self._settled = with_held, settled
        return self._settled
