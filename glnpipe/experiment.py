"""One run: config, features, phases, learner, metrics, result."""

import functools
import math
import platform
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from numbers import Real
from typing import Any

import numpy as np

from glnpipe.config.schema import Config
from glnpipe.data import scenarios
from glnpipe.data.features import Features
from glnpipe.data.splits import split
from glnpipe.learners.saving import make_learner
from glnpipe.novelty import NoveltyTest
from glnpipe.results import metrics
from glnpipe.results.record import Result
from glnpipe.support.errors import UserError

_PAUSE = 0.01  # the least seconds between two showings of a result, for each thousand of its accuracies


class Experiment:
    """Building one is quick, and makes every check that can be made before the long work."""

    def __init__(self, config: Config, features: Features) -> None:
        self.config, self.features, self.learner = config, features, make_learner(config)
        validation = config.split == "validation"
        self.split = split(features.classes, features.y, features.is_test, config.holdout, validation)
        self.stream = scenarios.build(config.scenario, self.split, features.width, config.seed)
        samples = self.stream.samples
        if config.score_every and config.score_every > samples:
            self.stream.notes.append(f"There is no anytime accuracy: score_every exceeds all {samples:,} samples.")
        self._novelty = NoveltyTest(config, features, self.stream, self.learner) if config.novelty else None
        self._learned = 0
        self._seen_groups: set[int] = set()
        self._seen_targets: set[int] = set()
        self._seconds: dict[str, float] = defaultdict(float)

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

        A large result is slow to write down, and so is shown less often. The run stops early if its accuracy after
        phase t is below `prune_below[t]`.
        """
        pause, shown_at = _PAUSE * (np.size(blank.train_counts) // 1000), -math.inf
        result, last = blank.model_copy(deep=True), len(self.stream.phases) - 1
        for t, (phase, tests) in enumerate(zip(self.stream.phases, self.stream.tests, strict=True)):
            result.predicted_right.append(self._learn(phase, tests, result))
            class_accuracy, confusion = self._score(tests)
            result.class_accuracy.append(class_accuracy)
            result.accuracy += metrics.accuracy([class_accuracy])
            result.chance.append(1 / len(self._seen_targets))
            if self._novelty:
                with self._timed("novelty"):
                    result.auroc.append(self._novelty.auroc(self._seen_groups))
            self._measure(result)
            result.seconds = {stage: round(seconds, 4) for stage, seconds in self._seconds.items()}
            if t == last or time.monotonic() >= shown_at + pause:
                watch(result)
                shown_at = time.monotonic()
            if t < min(len(prune_below), last) and result.accuracy[t] < prune_below[t]:
                result.state = "pruned"
                break
        result.confusion, result.state_bytes = confusion.tolist(), self.learner.state_bytes()
        result.repeated_share = self._repeated_share()
        if result.state == "pruned":
            return result
        if self._novelty and self._novelty.lag:
            result.label_lag, result.arrivals = self._novelty.lag, self.stream.arrivals()
            with self._timed("novelty"):
                result.alarms = self._novelty.alarms()
            result.seconds["novelty"] = round(self._seconds["novelty"], 4)
        return result.completed()

    def encode(self) -> None:
        with self._timed("features"):
            self.features.encode()

    def _learn(self, phase: scenarios.Selection, tests: list[scenarios.Selection], result: Result) -> int | None:
        """Learn one phase. Returns how many samples were predicted rightly beforehand, if the learner predicts them."""
        right: list[int | None] = []
        for batch in self._batches(phase):
            y = batch.targets
            with self._timed("learn"):
                predicted = self.learner.learn(batch.inputs(self.features.x), y.copy())
            if predicted is not None and np.shape(predicted) != y.shape:
                raise UserError(f"learner={self.config.learner.name}: `learn` must return a label a sample, or None.")
            right.append(None if predicted is None else int(np.sum(predicted == y)))
            self._learned += len(y)
            self._seen_groups.update(np.unique(batch.groups).tolist())
            self._seen_targets.update(np.unique(y).tolist())
            if self.config.score_every and self._learned % self.config.score_every == 0:
                class_accuracy, _ = self._score(tests)
                result.interim_accuracy += metrics.accuracy([[class_accuracy[group] for group in self._seen_groups]])
        with self._timed("learn"):
            self.learner.end_phase()
        return None if None in right else sum(filter(None, right))

    def _score(self, tests: list[scenarios.Selection]) -> tuple[list[float | None], np.ndarray]:
        """The accuracy on each class or task, and the confusion matrix."""
        size = self.learner.samples_at_once(self.features.width)
        batches = [batch for test in tests for batch in test.batches(size)]
        with self._timed("score"):
            predicted = np.concatenate([self.learner.predict(batch.inputs(self.features.x)) for batch in batches])
        targets = np.concatenate([test.targets for test in tests])
        groups = np.concatenate([test.groups for test in tests])
        labels = len(self.stream.targets)
        if predicted.shape != targets.shape or not np.isin(predicted, range(labels)).all():
            raise UserError(f"learner={self.config.learner.name} must predict one learned label for each sample.")
        right = np.bincount(groups, predicted == targets, len(self.stream.groups))
        total = np.bincount(groups, minlength=len(self.stream.groups))
        confusion = np.bincount(targets * labels + predicted.astype(int), minlength=labels**2).reshape(labels, labels)
        return [float(r / n) if n else None for r, n in zip(right, total, strict=True)], confusion

    def _repeated_share(self) -> float:
        learned = np.concatenate([phase.rows for phase in self.stream.phases])
        scored = np.concatenate([test.rows for test in self.stream.tests[-1]])
        return float(np.isin(self.features.digests[scored], self.features.digests[learned]).mean())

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

    def _batches(self, phase: scenarios.Selection) -> Iterator[scenarios.Selection]:
        """As many samples at once as the learner takes, up to the next scoring."""
        start, score_every = 0, self.config.score_every
        while start < len(phase.rows):
            size = self.learner.samples_at_once(self.features.width)
            if score_every:
                size = min(size, score_every - self._learned % score_every)
            yield phase[start : start + size]
            start += size

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._seconds[stage] += time.perf_counter() - start


@functools.cache
def _versions() -> dict[str, str]:
    packages = "glnpipe", "numpy", "numba", "scipy", "torch", "timm"
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
