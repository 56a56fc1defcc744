"""A fixed list of runs. Each has a directory named after its settings, so a finished one is never repeated."""

import re
import uuid
from collections.abc import Iterable
from pathlib import Path

from glnpipe.config.schema import Config
from glnpipe.report.terminal import outcome
from glnpipe.results.record import FILE, Result
from glnpipe.search.queue import Preparer, Queue, Run, Task, try_lock
from glnpipe.support.console import out
from glnpipe.support.errors import UserError
from glnpipe.support.files import digest
from glnpipe.tracking.runs import Tracker

_UNLOGGED = ".unlogged"  # marks a result that W&B may not have yet


class Grid(Queue):
    def __init__(
        self,
        configs: Iterable[tuple[str, Config]],
        root: Path,
        tracker: Tracker,
        folder: str = "runs",
        workers: int = 1,
    ) -> None:
        """Check every config, and only then encode features. `directories` follows the order of `configs`."""
        self.root, self._tracker, self._kind = root, tracker, folder.removesuffix("s")
        prepare = Preparer()
        self.directories: list[Path] = []
        runs: dict[Path, Run] = {}
        for name, config in configs:
            experiment = prepare(config, workers)
            parts = config.dataset, config.encoder, config.scenario, config.learner
            words = re.sub(r"[^\w-]", "_", "-".join(part.name for part in parts))
            directory = root / folder / f"{words}-{digest(config.settings())[:12]}"
            self.directories.append(directory)
            runs.setdefault(directory, Run(config, experiment.features.key, directory, experiment.record(name=name)))
        self._total = len(runs)
        self._todo = dict(enumerate(runs.values()))
        self._failed_before = {number: _written(run) for number, run in self._todo.items() if not _complete(run)}
        self.remaining()
        for run in self._todo.values():
            _ = prepare.features(run.config).x

    def _has_result(self, number: int) -> bool:
        """A failure counts only if it is this command's; an earlier one is tried again."""
        return _written(self._todo[number]) not in (None, self._failed_before.get(number))

    def claim(self) -> Task | None:
        for number, run in list(self._todo.items()):
            if lock := try_lock(run.directory):
                done = self._has_result(number)
                del self._todo[number]
                if not done:
                    return Task(number, [run], lock)
                if (run.directory / _UNLOGGED).exists():
                    self._log(run, Result.read(run.directory))
                lock.release()
        return None

    def finish(self, task: Task, results: list[Result]) -> None:
        (run,), (result,) = task.runs, results
        (run.directory / _UNLOGGED).write_text(uuid.uuid4().hex)
        result.write(run.directory)
        self._log(run, result)
        out.print(f"Run {task.number + 1} of {self._total}: {outcome(result)}  {result.name}")

    def _log(self, run: Run, result: Result) -> None:
        self._tracker.log(result, self._kind, key=(run.directory / _UNLOGGED).read_text())
        (run.directory / _UNLOGGED).unlink()

    def remaining(self) -> int:
        for number, run in list(self._todo.items()):
            if self._has_result(number) and not (run.directory / _UNLOGGED).exists():
                del self._todo[number]
        return len(self._todo)

    def results(self) -> list[Result]:
        """One for each config, if all have completed."""
        results = [Result.read(directory) if (directory / FILE).exists() else None for directory in self.directories]
        if failed := [result for result in results if not result or result.state != "complete"]:
            reason = next((f" {result.name}: {result.error}" for result in failed if result), "")
            raise UserError(
                f"{len(failed)} of {len(results)} runs did not complete.{reason} The same command tries them again."
            )
        return [result for result in results if result]


def _written(run: Run) -> int | None:
    return (run.directory / FILE).stat().st_mtime_ns if (run.directory / FILE).exists() else None


def _complete(run: Run) -> bool:
    if not (run.directory / FILE).exists():
        return False
    result = Result.read(run.directory)
    if result.state == "complete" and result.config["fingerprint"] != run.features:
        raise UserError(f"The data or the encoder has changed since {run.directory} was written. Give a new output=.")
    return result.state == "complete"
