"""Results to log, without the time that it takes to learn."""

import shutil
from pathlib import Path

from glnpipe.results import metrics
from glnpipe.results.record import Result

FORMAT1 = Path(__file__).parents[1] / "stored" / "format1"


def stored():
    return Path(shutil.copytree(FORMAT1, "stored"))


def result(name="run", seed=0, cat=0.25, classes=("cat", "dog", "fox"), config=None, **fields):
    """Three phases, with a new class in each."""
    accuracies = [[1, None, None], [0.5, 0.75, None], [cat, 0.5, 0.75]]
    return Result(
        name=name,
        config=Result.read(FORMAT1 / "run").config | {"seed": seed} | (config or {}),
        identity="0123",
        split="test",
        classes=classes,
        labels=classes,
        train_counts=[[4, 0, 0], [0, 5, 0], [0, 0, 6]],
        class_accuracy=accuracies,
        accuracy=metrics.accuracy(accuracies),
        predicted_right=[3, 3, 3],
        confusion=[[1, 3, 0], [2, 2, 0], [0, 0, 4]],
        **fields,
    ).completed()


def running(made, phases):
    """A result as it stood after some phases."""
    so_far = {"accuracy": made.accuracy[:phases], "class_accuracy": made.class_accuracy[:phases], "confusion": []}
    return made.model_copy(update=so_far | {"state": "running"} | dict.fromkeys(metrics.METRICS))
