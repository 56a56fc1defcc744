"""Which samples are learned, and which are scored."""

from dataclasses import dataclass

import numpy as np

from glnpipe.config.streams import Holdout
from glnpipe.data.sources.base import Label
from glnpipe.support.errors import UserError


@dataclass
class Split:
    """Row numbers for each class. A validation split holds no row of the test set."""

    classes: list[Label]
    train: list[np.ndarray]
    scored: list[np.ndarray]
    kept: list[float]  # the share of each class's training samples that validation left
    is_validation: bool = False

    def reordered(self, order: list[int]) -> Split:
        """The same split, with the classes at the positions `order`."""
        return Split(
            [self.classes[position] for position in order],
            [self.train[position] for position in order],
            [self.scored[position] for position in order],
            [self.kept[position] for position in order],
            self.is_validation,
        )


def split(classes: list[Label], y: np.ndarray, is_test: np.ndarray, holdout: Holdout, validation: bool) -> Split:
    """Stratified, and the same for every run seed."""
    result = Split(classes, [], [], [], validation)
    by_class = np.split(np.argsort(y, kind="stable"), np.cumsum(np.bincount(y, minlength=len(classes)))[:-1])
    has_test = is_test.any()
    for number, (label, rows) in enumerate(zip(classes, by_class, strict=True)):
        rng = np.random.default_rng([holdout.seed, number])
        train, scored = rows[~is_test[rows]], rows[is_test[rows]]
        if not has_test:
            train, scored = _cut(train, holdout.test, rng, label, "test")
        elif not len(train) or not len(scored):
            missing = "test" if len(train) else "training"
            raise UserError(
                f"Class {label!r} has no {missing} samples. Add some, or check its spelling in both splits."
            )
        before = len(train)
        if validation:
            train, scored = _cut(train, holdout.validation, rng, label, "validation")
        result.train.append(train)
        result.scored.append(scored)
        result.kept.append(len(train) / before)
    return result


def _cut(
    rows: np.ndarray, share: float, rng: np.random.Generator, label: Label, name: str
) -> tuple[np.ndarray, np.ndarray]:
    if len(rows) < 2:
        raise UserError(
            f"Class {label!r} has too few samples to set one aside for the {name} split. Add some, or remove it."
        )
    held = rng.permutation(len(rows)) < np.clip(round(share * len(rows)), 1, len(rows) - 1)
    return rows[~held], rows[held]
