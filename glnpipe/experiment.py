"""One run: config, features, phases, learner, metrics, result."""

import functools
import platform
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from glnpipe.config.schema import Config
from glnpipe.data import scenarios
from glnpipe.data.features import Features
from glnpipe.data.scenarios import Block
from glnpipe.data.splits import split
from glnpipe.learners import saving
from glnpipe.results import metrics
from glnpipe.results.record import Result
from glnpipe.support.errors import UserError
from glnpipe.support.threads import gather


@functools.cache
def _versions() -> dict[str, str]:
    packages = "glnpipe", "numpy", "numba", "scipy", "torch", "timm"
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


class Experiment:
    """Building one is quick, and makes every check that can be made before the long work."""

    def __init__(self, config: Config, features: Features | None = None) -> None:
        self.config, self.learner = config, saving.make_learner(config)
        if config.keep_model and not saving.can_save(self.learner):
            raise UserError(
                f"Only GLNs can be saved, and learner={config.learner.name} is none. Remove keep_model=true."
            )
        self.features = data = features or Features(config.dataset, config.encoder, config.device)
        rows = split(data.classes, data.y, data.is_test, config.holdout, config.split == "validation")
        self.stream = scenarios.build(config.scenario, rows, data.width, config.seed)
        self.samples = sum(len(phase.rows) for phase in self.stream.phases)
        self._seconds: dict[str, float] = defaultdict(float)

    def check_memory(self, workers: int = 1) -> None:
        needed = workers * self.learner.memory(self.features.width, len(self.stream.targets), self.samples)
        if needed > (total := psutil.virtual_memory().total):
            gating = [
                f"gating.{key}"
                for key in ("prototypes", "hyperplanes")
                if self.config.gating and key in self.config.gating.options
            ]
            keys = ["sweep.workers"] * (workers > 1) + gating + ["model.layers"] * bool(self.config.model)
            raise UserError(
                f"This needs about {needed / 1e9:,.0f} GB of memory, and the machine has {total / 1e9:.0f} GB. "
                f"Lower {' or '.join(keys) or 'scenario.per_class, or the size of the learner'}."
            )

    def record(self, **fields: Any) -> Result:
        """A result with everything that is known before learning."""
        config: dict[str, Any] = self.config.settings() | {"fingerprint": self.features.key, "versions": _versions()}
        config["encoder"]["trained_on"] = self.features.trained_on
        classes = self.stream.groups
        counts = [np.bincount(phase.groups, minlength=len(classes)).tolist() for phase in self.stream.phases]
        return Result(
            config=config,
            split=self.config.split,
            classes=classes,
            train_counts=counts,
            class_accuracy=[],
            accuracy=[],
            **fields,
        )

    def run(
        self,
        directory: Path | None = None,
        floor: Sequence[float] = (),
        advance: Callable[[int], None] = lambda _: None,
    ) -> Result:
        """Learn each phase and score it. The run is pruned if its accuracy after phase t is below `floor[t]`."""
        result, hits = self.record(labels=self.stream.targets), []
        seen: set[int] = set()
        for t, (phase, tests) in enumerate(zip(self.stream.phases, self.stream.tests, strict=True)):
            with self._timed("learn"):
                for x, y in self._batches(phase):
                    predicted = self.learner.learn(x, y.copy())
                    hits.append(np.nan if predicted is None else np.sum(predicted == y))
                    advance(len(y))
                self.learner.end_phase()
            with self._timed("score"):
                row, result.confusion = self._score(tests)
            seen |= set(np.unique(phase.targets))
            result.class_accuracy.append(row)
            result.accuracy += metrics.accuracy([row])
            result.chance.append(1 / len(seen))
            if t < len(floor) and t + 1 < len(self.stream.phases) and result.accuracy[t] < floor[t]:
                result.state = "pruned"
                break
        else:
            result.final_accuracy, result.average_accuracy = (result.accuracy[-1], float(np.mean(result.accuracy)))
            result.bwt = metrics.bwt(result.class_accuracy)[-1]
            result.forgetting = metrics.forgetting(result.class_accuracy)[-1]
            result.prequential_accuracy = None if np.isnan(hits).any() else float(np.sum(hits) / self.samples)
            if self.config.keep_model and directory:
                saving.save(
                    directory / saving.FILE,
                    self.learner,
                    self.config,
                    self.stream.targets,
                    features=self.features.columns,
                )
        result.state_bytes = self.learner.state_bytes()
        result.seconds = {stage: round(seconds, 4) for stage, seconds in self._seconds.items()}
        return result

    def encode(self) -> None:
        with self._timed("features"):
            _ = self.features.x

    def _batches(self, block: Block) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        size = self.learner.samples_at_once(self.features.width)
        for start in range(0, len(block.rows), size):
            x = gather(self.features.x, block.rows[start : start + size])
            yield (x if block.columns is None else x.take(block.columns, axis=1), block.targets[start : start + size])

    def _score(self, tests: list[Block]) -> tuple[list[float | None], list[list[int]]]:
        """The accuracy on each class or task, and the confusion matrix."""
        predicted = np.concatenate([self.learner.predict(x) for test in tests for x, _ in self._batches(test)])
        targets, groups = (np.concatenate([getattr(test, name) for test in tests]) for name in ("targets", "groups"))
        labels = len(self.stream.targets)
        if predicted.shape != targets.shape or not np.isin(predicted, range(labels)).all():
            raise UserError(f"learner={self.config.learner.name} must predict one learned label for each sample.")
        right, total = (
            np.bincount(groups, weights, len(self.stream.groups)) for weights in (predicted == targets, None)
        )
        confusion = np.bincount(targets * labels + predicted.astype(int), minlength=labels**2).reshape(labels, labels)
        return [float(r / n) if n else None for r, n in zip(right, total, strict=True)], confusion.tolist()

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._seconds[stage] += time.perf_counter() - start
