"""The trials of an Optuna study as a queue of tasks."""

import functools
import statistics
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from filelock import BaseFileLock, FileLock
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from glnpipe.config.schema import Config, Sweep
from glnpipe.report.terminal import outcome
from glnpipe.results.record import FILE, Result
from glnpipe.results.storage import Manifest, open_study
from glnpipe.search.queue import Preparer, Queue, Run, Task, try_lock
from glnpipe.search.space import Space, Values
from glnpipe.support.console import out
from glnpipe.support.errors import UserError
from glnpipe.support.files import digest
from glnpipe.support.text import short
from glnpipe.tracking.runs import Tracker

_PATIENCE = 5  # trials that may fail before any succeeds, and that must complete before any is pruned


def trial_config(space: Space, values: Values, replicate: int = 0) -> Config:
    config = space.compose(space.overrides(values))
    config.split, config.seed = "validation", config.seed + replicate
    config.scenario.phases = config.sweep.tune_phases or config.scenario.phases
    return config


def floor(completed: list[FrozenTrial], quantile: float | None, after: int) -> tuple[float, ...]:
    """The least accuracy that lets a trial go on after each phase.

    Accuracy falls as classes are added, so a phase is compared with the same phase of other trials only.
    """
    if quantile is None or len(completed) < _PATIENCE:
        return ()
    phases = min(len(trial.intermediate_values) for trial in completed)
    curves = [[trial.intermediate_values[phase] for phase in range(1, phases + 1)] for trial in completed]
    return tuple(value if t + 1 >= after else 0.0 for t, value in enumerate(np.quantile(curves, quantile, axis=0)))


class Study(Queue):
    def __init__(
        self,
        space: Space,
        settings: Sweep,
        seed: int,
        root: Path,
        manifest: Manifest,
        prepare: Preparer,
        tracker: Tracker,
    ) -> None:
        self.root, self._space, self._settings, self._seed = root, space, settings, seed
        self._manifest, self._prepare, self._tracker = manifest, prepare, tracker
        self._points = space.grid(settings.trials) if settings.sampler == "grid" else None
        self.total = len(self._points) if self._points else settings.trials
        self._failures = 0

    def __getstate__(self) -> dict[str, Any]:
        """Each process opens the storage for itself, so a database's URL is never pickled."""
        return {key: value for key, value in vars(self).items() if key != "study"}

    @functools.cached_property
    def study(self) -> optuna.Study:
        return open_study(self.root, self._manifest)

    def remaining(self) -> int:
        trials = self.study.get_trials(deepcopy=False)
        return max(self.total, len(trials)) - sum(trial.state.is_finished() for trial in trials)

    def _directory(self, number: int) -> Path:
        return self.root / "trials" / f"{number:04d}"

    def claim(self) -> Task | None:
        while True:
            with FileLock(self.root / ".lock"):
                if not (taken := self._interrupted() or self._new()):
                    return None
                trial, lock = taken
                values = self._suggest(trial)
            try:
                return Task(trial.number, self._runs(trial.number, values), lock)
            except UserError as error:  # each value was checked before the sweep, but not each combination
                nothing: dict[str, Any] = dict.fromkeys(("classes", "train_counts", "class_accuracy", "accuracy"), ())
                blank = Result(
                    name=f"trial {trial.number}", trial=trial.number, config=values, split="validation", **nothing
                )
                self._record(trial.number, {self._directory(trial.number): blank.failed(str(error))})
                lock.release()

    def _interrupted(self) -> tuple[optuna.Trial, BaseFileLock] | None:
        for running in self.study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
            if lock := try_lock(self._directory(running.number)):
                if not self.study._storage.get_trial(running._trial_id).state.is_finished():
                    return optuna.Trial(self.study, running._trial_id), lock
                lock.release()
        return None

    def _new(self) -> tuple[optuna.Trial, BaseFileLock] | None:
        number = len(self.study.get_trials(deepcopy=False))
        if number >= self.total:
            return None
        if next(self._directory(number).rglob(FILE), None):
            raise UserError(f"The study in {self.root} has lost trial {number}. Restore it, or use another output=.")
        lock = FileLock(self._directory(number) / ".lock")
        lock.acquire()
        return self.study.ask(), lock

    def _sampler(self, *key: Any) -> BaseSampler:
        seed = int(digest([self._seed, *key])[:8], 16)
        return (TPESampler if self._settings.sampler == "tpe" else RandomSampler)(seed=seed)

    def _suggest(self, trial: optuna.Trial) -> Values:
        """Each draw is seeded by its trial and key, so an interruption, even between two draws, changes none."""
        self.study.sampler = self._sampler(trial.number)
        joint = trial.relative_params
        if self._points:
            joint |= self._points[trial.number]
            trial.relative_search_space = {
                key: parameter.distribution for key, parameter in self._space.parameters.items()
            }
        values: Values = {}
        for key, parameter in self._space.parameters.items():
            if self._space.active(key, values):
                self.study.sampler = self._sampler(trial.number, key)
                values[key] = trial._suggest(key, parameter.distribution)
        return values

    def _runs(self, number: int, values: Values) -> list[Run]:
        runs, seeds = [], self._settings.seeds
        for replicate in range(seeds):
            config = trial_config(self._space, values, replicate)
            experiment = self._prepare(config)
            experiment.encode()
            suffix = f"seed-{config.seed}" * (seeds > 1)
            blank = experiment.record(name=f"trial {number} {suffix}".strip(), trial=number)
            runs.append(Run(config, experiment.features.key, self._directory(number) / suffix, blank))
        completed = self.study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        runs[0].floor = floor(completed, self._settings.prune, self._settings.prune_after)
        return runs

    def finish(self, task: Task, results: list[Result]) -> None:
        for index, result in enumerate(results):
            undefined = [name for name in self._settings.objectives if getattr(result, name) is None]
            if result.state == "complete" and undefined:
                results[index:] = [result.failed(f"{undefined[0]} is undefined here. Change sweep.objectives.")]
        self._record(task.number, {run.directory: result for run, result in zip(task.runs, results, strict=False)})

    def _record(self, number: int, by_directory: dict[Path, Result]) -> None:
        """Files first, then W&B, then the study: a trial that the study calls finished has them all."""
        for directory, result in by_directory.items():
            result.write(directory)
            self._tracker.log(result, "trial", key=f"{self._manifest.study} {result.name}")
        results, objectives = list(by_directory.values()), self._settings.objectives
        frozen, last = self.study.get_trials(deepcopy=False)[number], results[-1]
        storage, values = self.study._storage, None
        if len(objectives) == 1:
            for phase, accuracy in enumerate(results[0].accuracy, 1):
                storage.set_trial_intermediate_value(frozen._trial_id, phase, accuracy)
        if last.state == "complete":
            values = [statistics.fmean(getattr(result, name) for result in results) for name in objectives]
        elif last.error:
            storage.set_trial_user_attr(frozen._trial_id, "error", last.error)
        state = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}[last.state]
        storage.set_trial_state_values(frozen._trial_id, state, values)
        parameters = " ".join(f"{key}={short(value)}" for key, value in frozen.params.items())
        out.print(f"Trial {number}: {outcome(last)}  {parameters}")

        self._failures += state == TrialState.FAIL
        if self._failures >= _PATIENCE and not self.study.get_trials(deepcopy=False, states=[TrialState.COMPLETE]):
            raise UserError(f"The first trials all failed, so the sweep has stopped. The last reason: {last.error}")
