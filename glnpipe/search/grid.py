"""A fixed list of runs. Each has a directory named after its identity, so a finished one is never repeated."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from glnpipe.config.schema import flatten
from glnpipe.results.identity import changes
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
        """Note the order of the runs, and set aside the results that they replace."""
        write_order(self._folder, [directory.name for directory in self.runs])
        for directory in self.runs:
            (directory / SUPERSEDED).unlink(missing_ok=True)
        reasons: Counter[str] = Counter()
        for directory, reason in self._stale().items():
            supersede(directory, reason)
            reasons[reason] += 1
        for reason, number in reasons.items():
            out.print(f"Replacing {count(number, 'earlier result')}, since {reason}. All stay in {self._folder}.")

    def _stale(self) -> dict[Path, str]:
        """Other results in the folder that have the settings of one of our runs, and what has changed since."""
        ours = [(_plain(run.blank), run.blank.sources) for run in self.runs.values()]
        kinds = {frozenset(settings) for settings, _ in ours}

        @functools.cache
        def sources_by_values(kind: frozenset[str], shared: frozenset[str]) -> dict[str, dict[str, str]]:
            return {_values(settings, shared): sources for settings, sources in ours if settings.keys() == kind}

        stale = {}
        for directory in (path.parent for path in self._folder.glob(f"*/{FILE}")):
            if directory in self.runs or (directory / SUPERSEDED).exists():
                continue
            with suppress(UserError):  # the report names a damaged result
                result = Result.read(directory)
                settings = _plain(result)
                for kind in kinds:
                    shared = kind.intersection(settings)  # a newer version may have more settings
                    sources = sources_by_values(kind, shared).get(_values(settings, shared))
                    if sources and (reason := changes(result.sources, sources)):
                        stale[directory] = reason
        return stale

    def _has_result(self, number: int) -> bool:
        """A failure counts only if it is this command's; an earlier one is tried again."""
        return _written(self._todo[number]) not in (None, self._failed_before[number])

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
        _ = runner.prepare.features(run.config).x
    runner.run(grids, runner.workers(len(waiting)), "run")


def supersede(directory: Path, reason: str) -> None:
    write_text(directory / SUPERSEDED, f"Summaries leave this result out, since {reason}.\n")


def _written(run: Run) -> int | None:
    return (run.directory / FILE).stat().st_mtime_ns if (run.directory / FILE).exists() else None


def _plain(result: Result) -> dict[str, Any]:
    return {key: value for key, value in flatten(result.settings()).items() if not key.endswith("_target_")}


def _values(settings: dict[str, Any], keys: frozenset[str]) -> str:
    return digest({key: settings[key] for key in keys})
