"""One run: config, features, phases, learner, metrics, result."""

import functools
import math
import platform
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from numbers import Real
from typing import Any

import numpy as np

from glnpipe.config.schema import MIN_LABEL_LAG, Config
from glnpipe.data import scenarios
from glnpipe.data.features import Features
from glnpipe.data.splits import split
from glnpipe.learners.alarm import Alarm
from glnpipe.learners.base import Learner, scores_novelty
from glnpipe.learners.saving import make_learner
from glnpipe.results import metrics
from glnpipe.results.record import Result
from glnpipe.support.errors import UserError
from glnpipe.support.threads import gather


class Experiment:
    """Building one is quick, and makes every check that can be made before the long work."""

    def __init__(self, config: Config, features: Features) -> None:
        self.config, self.features, self.learner = config, features, make_learner(config)
        validation = config.split == "validation"
        self.split = split(features.classes, features.y, features.is_test, config.holdout, validation)
        self.stream = scenarios.build(config.scenario, self.split, features.width, config.seed)
        self.samples = sum(len(phase.rows) for phase in self.stream.phases)
        if config.score_every and config.score_every > self.samples:
            self.stream.notes.append(f"There is no anytime accuracy: score_every exceeds all {self.samples:,} samples.")
        self._lag = self._label_lag() if config.novelty else 0
        self._learned = 0
        self._seen_groups: set[int] = set()
        self._seen_targets: set[int] = set()
        self._seconds: dict[str, float] = defaultdict(float)

    def _label_lag(self) -> int:
        """By how many samples the labels trail the alarm. It is 0 if the stream is too short to be watched."""
        if not scores_novelty(self.learner):
            raise UserError(
                f"learner={self.config.learner.name} does not score novelty. "
                "Use gln, gln_thesis or slda, give your learner a method `novelty`, or remove novelty=true."
            )
        lag = self.config.label_lag or max(self.samples // 100, MIN_LABEL_LAG)
        if self.samples > 2 * lag:
            return lag
        self.stream.notes.append(f"There is no alarm: with label_lag={lag} it needs over {2 * lag:,} samples.")
        return 0

    def blank(self, **fields: Any) -> Result:
        """A result with all that is known before learning."""
        config: dict[str, Any] = self.config.settings() | {"fingerprint": self.features.key, "versions": _versions()}
        config["encoder"]["trained_on"] = self.features.trained_on
        classes = self.stream.groups
        return Result(
            state="running",
            config=config,
            split=self.config.split,
            classes=classes,
            labels=self.stream.targets,
            train_counts=[np.bincount(phase.groups, minlength=len(classes)).tolist() for phase in self.stream.phases],
            **fields,
        )

    def run(self, blank: Result, watch: Callable[[Result], None], prune_below: Sequence[float] = ()) -> Result:
        """Learn each phase, score it, and show `watch` the result so far.

        The run stops early if its accuracy after phase t is below `prune_below[t]`.
        """
        result, last = blank.model_copy(deep=True), len(self.stream.phases) - 1
        for t, (phase, tests) in enumerate(zip(self.stream.phases, self.stream.tests, strict=True)):
            result.predicted_right.append(self._learn(phase, tests, result))
            class_accuracy, confusion = self._score(tests)
            result.class_accuracy.append(class_accuracy)
            result.accuracy += metrics.accuracy([class_accuracy])
            result.chance.append(1 / len(self._seen_targets))
            if self.config.novelty:
                result.auroc.append(self._auroc())
            self._measure(result)
            result.seconds = {stage: round(seconds, 4) for stage, seconds in self._seconds.items()}
            watch(result)
            if t < min(len(prune_below), last) and result.accuracy[t] < prune_below[t]:
                result.state = "pruned"
                break
        result.confusion, result.state_bytes = confusion.tolist(), self.learner.state_bytes()
        if result.state == "pruned":
            return result
        if self._lag:
            result.label_lag, result.arrivals, result.alarms = self._lag, self.stream.arrivals(), self._alarms()
            result.seconds["novelty"] = round(self._seconds["novelty"], 4)
        return result.completed()

    def encode(self) -> None:
        with self._timed("features"):
            self.features.encode()

    def _learn(self, phase: scenarios.Selection, tests: list[scenarios.Selection], result: Result) -> int | None:
        """Learn one phase. Returns how many samples were predicted rightly beforehand, if the learner predicts them."""
        right: list[int | None] = []
        for rows in self._batches(len(phase.rows), self.config.score_every):
            y = phase.targets[rows]
            with self._timed("learn"):
                predicted = self.learner.learn(self._inputs(phase, rows), y.copy())
            if predicted is not None and np.shape(predicted) != y.shape:
                raise UserError(f"learner={self.config.learner.name}: `learn` must return a label a sample, or None.")
            right.append(None if predicted is None else int(np.sum(predicted == y)))
            self._learned += len(y)
            self._seen_groups.update(np.unique(phase.groups[rows]).tolist())
            self._seen_targets.update(np.unique(y).tolist())
            if self.config.score_every and self._learned % self.config.score_every == 0:
                class_accuracy, _ = self._score(tests)
                result.interim_accuracy += metrics.accuracy([[class_accuracy[group] for group in self._seen_groups]])
        with self._timed("learn"):
            self.learner.end_phase()
        return None if None in right else sum(filter(None, right))

    def _score(self, tests: list[scenarios.Selection]) -> tuple[list[float | None], np.ndarray]:
        """The accuracy on each class or task, and the confusion matrix."""
        with self._timed("score"):
            predicted = np.concatenate([self.learner.predict(x) for x in self._all_inputs(tests)])
        targets = np.concatenate([test.targets for test in tests])
        groups = np.concatenate([test.groups for test in tests])
        labels = len(self.stream.targets)
        if predicted.shape != targets.shape or not np.isin(predicted, range(labels)).all():
            raise UserError(f"learner={self.config.learner.name} must predict one learned label for each sample.")
        right = np.bincount(groups, predicted == targets, len(self.stream.groups))
        total = np.bincount(groups, minlength=len(self.stream.groups))
        confusion = np.bincount(targets * labels + predicted.astype(int), minlength=labels**2).reshape(labels, labels)
        return [float(r / n) if n else None for r, n in zip(right, total, strict=True)], confusion

    def _auroc(self) -> float | None:
        """How well novelty tells the test samples of classes yet to come from the others, if there are both."""
        tests = self.stream.tests[-1]
        is_new = ~np.isin(np.concatenate([test.groups for test in tests]), list(self._seen_groups))
        if is_new.all() or not is_new.any():
            return None
        with self._timed("novelty"):
            return metrics.auroc(self._novelty(self.learner, tests), is_new)

    def _alarms(self) -> list[int]:
        """Where a learner raises the alarm, if its labels come late and it is told of no phase.

        It is a second learner, since cutting the first one's batches differently could change how that rounds.
        """
        learner, alarm, lag, alarms = make_learner(self.config), Alarm(rest=self._lag), self._lag, []
        with self._timed("novelty"):
            for learned in range(lag, self.samples - lag, lag):
                for part in self.stream.between(learned - lag, learned):
                    for rows in self._batches(len(part.rows)):
                        learner.learn(self._inputs(part, rows), part.targets[rows].copy())
                scores = self._novelty(learner, self.stream.between(learned, learned + 2 * lag))
                alarms += [learned + lag + position for position in alarm.watch(scores[lag:], usual=scores[:lag])]
        return alarms

    def _novelty(self, learner: Learner, selections: Iterable[scenarios.Selection]) -> np.ndarray:
        parts = []
        for x in self._all_inputs(selections):
            scores = np.asarray(learner.novelty(x))
            if scores.shape != (len(x),) or scores.dtype.kind not in "biuf" or np.isnan(scores).any():
                raise UserError(f"learner={self.config.learner.name}: `novelty` must return a number a sample.")
            parts.append(scores)
        return np.concatenate(parts)

    def _measure(self, result: Result) -> None:
        """Add the learner's own measurements. One that is missing in a phase, or is not finite, is None there."""
        measured = self.learner.metrics()
        if not isinstance(measured, dict):
            raise UserError(f"learner={self.config.learner.name}: `metrics` must return a dict of numbers.")
        for name in dict.fromkeys([*result.metrics, *measured]):
            value = np.asarray(measured.get(name, math.nan))[()]
            if not isinstance(name, str) or not isinstance(value, Real | np.bool_):
                raise UserError(f"learner={self.config.learner.name}: the measurement {name!r} must be one number.")
            values = result.metrics.setdefault(name, [None] * (len(result.accuracy) - 1))
            values.append(float(value) if math.isfinite(value) else None)

    def _batches(self, samples: int, score_every: int | None = None) -> Iterator[slice]:
        """As many samples at once as the learner takes, up to the next scoring."""
        start = 0
        while start < samples:
            size = self.learner.samples_at_once(self.features.width)
            if score_every:
                size = min(size, score_every - self._learned % score_every)
            yield slice(start, start + size)
            start += size

    def _all_inputs(self, selections: Iterable[scenarios.Selection]) -> Iterator[np.ndarray]:
        for samples in selections:
            for rows in self._batches(len(samples.rows)):
                yield self._inputs(samples, rows)

    def _inputs(self, samples: scenarios.Selection, rows: slice) -> np.ndarray:
        x = gather(self.features.x, samples.rows[rows])
        return x if samples.columns is None else x.take(samples.columns, axis=1)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._seconds[stage] += time.perf_counter() - start


@functools.cache
def _versions() -> dict[str, str]:
    packages = "glnpipe", "numpy", "numba", "scipy", "torch", "timm"
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
