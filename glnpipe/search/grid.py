"""A fixed list of runs. Each has a directory named after its identity, so a finished one is never repeated."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from glnpipe.results.identity import CODE, changes
from glnpipe.results.layout import write_order
from glnpipe.results.record import FILE, SUPERSEDED, Result
from glnpipe.search.launch import Runner
from glnpipe.search.queue import Task
from glnpipe.search.runs import Run, outcome
from glnpipe.support.console import out
from glnpipe.support.errors import UserError
from glnpipe.support.files import digest, try_lock, write_text
from glnpipe.support.text import count


class Grid:
    """Gives each of the `runs` its directory in `folder`. Equal runs share one."""

    def __init__(self, runs: Sequence[Run], folder: Path) -> None:
        self._folder = folder
        self.runs: dict[Path, Run] = {}
        for run in runs:
            parts = run.config.dataset, run.config.encoder, run.config.scenario, run.config.learner
            words = re.sub(r"[^\w-]", "_", "-".join(part.name[:24] for part in parts))
            run.directory = folder / f"{words}-{str(run.blank.identity)[:12]}"
            self.runs.setdefault(run.directory, run)
        self._todo: dict[int, Run] = {}
        self._failed_before: dict[int, int | None] = {}  # when each earlier failure was written
        for number, run in enumerate(self.runs.values(), 1):
            stored = run.stored()
            if not stored or stored.state != "complete":
                self._todo[number], self._failed_before[number] = run, _written(run)

    def open(self) -> None:
        """Note the order of the runs, and set aside earlier results that are out of date."""
        write_order(self._folder, [directory.name for directory in self.runs])
        for directory in self.runs:
            (directory / SUPERSEDED).unlink(missing_ok=True)
        reasons: Counter[str] = Counter()
        for directory, reason in self._stale().items():
            supersede(directory, reason)
            reasons[reason] += 1
        for reason, number in reasons.items():
            out.print(f"Setting aside {count(number, 'earlier result')} in {self._folder}, since {reason}.")

    def _stale(self) -> dict[Path, str]:
        """The other results in the folder that we know to be out of date, and what has changed since."""
        sources_by_settings = {digest(run.blank.settings()): run.blank.sources for run in self.runs.values()}
        code = {
            name: value
            for run in self.runs.values()
            for name, value in run.blank.sources.items()
            if name.startswith(CODE)
        }
        stale = {}
        for directory in (path.parent for path in self._folder.glob(f"*/{FILE}")):
            if directory not in self.runs and not (directory / SUPERSEDED).exists():
                with suppress(UserError):  # the report names a damaged result
                    result = Result.read(directory)
                    with_our_code = {name: code.get(name, value) for name, value in result.sources.items()}
                    today = sources_by_settings.get(digest(result.settings()), with_our_code)
                    if reason := changes(result.sources, today):
                        stale[directory] = reason
        return stale

    def _has_result(self, number: int) -> bool:
        """A failure counts only if it is this command's; an earlier one is tried again."""
        written = _written(self._todo[number])
        return written is not None and written != self._failed_before[number]

    def claim(self) -> Task | None:
        for number, run in list(self._todo.items()):
            if lock := try_lock(run.directory):
                is_done = self._has_result(number)
                del self._todo[number]
                if not is_done:
                    return Task([run], lock, functools.partial(self._finish, number))
                lock.release()
        return None

    def _finish(self, number: int, results: list[Result]) -> None:
        out.print(f"Run {number} of {len(self.runs)}: {outcome(results[0])}  {results[0].name}")

    def remaining(self) -> int:
        return len(self.waiting())

    def waiting(self) -> list[Run]:
        self._todo = {number: run for number, run in self._todo.items() if not self._has_result(number)}
        return list(self._todo.values())

    def results(self) -> list[Result]:
        """One for each run, if all have completed."""
        results = [run.stored() or run.blank.failed("It has no result.") for run in self.runs.values()]
        if failed := [result for result in results if result.state != "complete"]:
            raise UserError(
                f"{len(failed)} of {len(results)} runs did not complete. {failed[0].name}: {failed[0].error} "
                "The same command tries them again."
            )
        return results


def run_grids(grids: Sequence[Grid], runner: Runner) -> None:
    """Encode the features that the unfinished runs need, and perform those runs."""
    waiting = [run for grid in grids for run in grid.waiting()]
    for run in waiting:
        runner.prepare.features(run.config).encode()
    runner.run(grids, runner.workers(len(waiting)), "run")


def supersede(directory: Path, reason: str) -> None:
    write_text(directory / SUPERSEDED, f"Summaries leave this result out, since {reason}.\n")


def _written(run: Run) -> int | None:
    return (run.directory / FILE).stat().st_mtime_ns if (run.directory / FILE).exists() else None
