"""The metrics of a run. To add one, write its function and give it a line in `METRICS`.

Result files, objectives, tables, the report and W&B all follow that table.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np

Matrix = Sequence[Sequence[float | None]]  # a[t][c]: class c after phase t; None before c appears
Curve = Sequence[float | None]  # a value for each phase; None where it is undefined


def accuracy(a: Matrix) -> list[float]:
    """The mean over the classes seen so far."""
    return [float(np.nanmean(row)) for row in np.array(a, float)]


def bwt(a: Matrix) -> list[float | None]:
    """Backward transfer: the mean change of earlier classes since the phase that introduced them."""
    matrix = np.array(a, float)
    first = matrix[np.isnan(matrix).argmin(0), np.arange(matrix.shape[1])]
    return _mean_over_earlier_classes(matrix, matrix[1:] - first)


def forgetting(a: Matrix) -> list[float | None]:
    """The mean fall of earlier classes from their best."""
    matrix = np.array(a, float)
    return _mean_over_earlier_classes(matrix, np.fmax.accumulate(matrix)[:-1] - matrix[1:])


def _mean_over_earlier_classes(matrix: np.ndarray, changes: np.ndarray) -> list[float | None]:
    earlier = ~np.isnan(matrix[:-1])
    return [None, *(float(row[wanted].mean()) for row, wanted in zip(changes, earlier, strict=True))]


class Run(Protocol):
    """What a run observes. `Result` describes the fields."""

    train_counts: list[list[int]]
    class_accuracy: list[list[float | None]]
    accuracy: list[float]
    predicted_right: list[int | None]
    interim_accuracy: list[float]
    auroc: list[float | None]
    label_lag: int | None
    arrivals: list[int]
    alarms: list[int]


def prequential_accuracy(run: Run) -> float | None:
    """The share of training samples that were predicted rightly just before they were learned."""
    if None in run.predicted_right:
        return None
    return float(np.sum(run.predicted_right) / np.sum(run.train_counts))  # type: ignore[arg-type]


def anytime_accuracy(run: Run) -> float | None:
    """The mean accuracy over the scorings that `score_every` asks for."""
    return float(np.mean(run.interim_accuracy)) if run.interim_accuracy else None


def auroc(scores: np.ndarray, is_positive: np.ndarray) -> float:
    """The chance that a positive outscores a negative. A tie counts half.

    >>> auroc(np.array([1, 2, 2, 3]), np.array([False, False, True, True]))
    0.875
    """
    positives, negatives = scores[is_positive], np.sort(scores[~is_positive])
    beaten = (np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")) / 2
    return float(beaten.mean() / len(negatives))


def novelty_auroc(run: Run) -> float | None:
    """The mean over the phases after which classes are yet to come."""
    defined = [value for value in run.auroc if value is not None]
    return float(np.mean(defined)) if defined else None


def detection_delay(run: Run) -> float | None:
    """The mean number of samples from an arrival to the alarm. Without one in time, the label tells, after the lag."""
    if not (lag := run.label_lag):
        return None
    delays, free_from = [], 2 * lag  # the alarm begins there
    for arrival in sorted(run.arrivals):
        if arrival >= free_from:  # classes that arrive within a lag of each other are one arrival
            delays.append(min([lag, *(alarm - arrival + 1 for alarm in run.alarms if alarm >= arrival)]))
            free_from = arrival + lag
    return float(np.mean(delays)) if delays else None


def false_alarms(run: Run) -> int | None:
    """The alarms with no arrival in the two lags before them, when the learner thus knew every class so far."""
    if not (lag := run.label_lag):
        return None
    return sum(not any(0 <= alarm - arrival < 2 * lag for arrival in run.arrivals) for alarm in run.alarms)


class Metric(NamedTuple):
    """A number that sums up a complete run."""

    title: str  # of its column in tables
    score: Callable[[Run], float | None]
    higher_is_better: bool = True
    curve: Callable[[Matrix], Curve] | None = None  # its value after each phase, if it has one
    is_fraction: bool = True  # and so is shown in percent
    needs: str | None = None  # the setting without which it is undefined

    @property
    def direction(self) -> Literal["maximize", "minimize"]:
        """In Optuna's words."""
        return "maximize" if self.higher_is_better else "minimize"


METRICS = {
    "final_accuracy": Metric("Final", lambda run: run.accuracy[-1]),
    "average_accuracy": Metric("Average", lambda run: float(np.mean(run.accuracy))),
    "prequential_accuracy": Metric("Prequential", prequential_accuracy),
    "anytime_accuracy": Metric("Anytime", anytime_accuracy, needs="score_every"),
    "bwt": Metric("BWT", lambda run: bwt(run.class_accuracy)[-1], curve=bwt),
    "forgetting": Metric(
        "Forgetting", lambda run: forgetting(run.class_accuracy)[-1], higher_is_better=False, curve=forgetting
    ),
    "novelty_auroc": Metric("Novelty AUROC", novelty_auroc, needs="novelty"),
    "detection_delay": Metric(
        "Delay (samples)", detection_delay, higher_is_better=False, is_fraction=False, needs="novelty"
    ),
    "false_alarms": Metric("False alarms", false_alarms, higher_is_better=False, is_fraction=False, needs="novelty"),
}
