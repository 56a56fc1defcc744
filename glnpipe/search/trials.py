"""The trials of an Optuna study as a queue of tasks."""

import functools
import math
import statistics
from pathlib import Path
from typing import Any

import optuna
from filelock import BaseFileLock
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

from glnpipe.config.schema import Config
from glnpipe.results.record import FILE, Result
from glnpipe.results.storage import Manifest, open_storage, open_study
from glnpipe.search.queue import Task
from glnpipe.search.runs import Preparer, Recorder, Run, outcome
from glnpipe.search.sampling import Sampler, prune_below
from glnpipe.search.space import Space, Values
from glnpipe.support.console import out
from glnpipe.support.errors import SourceChanged, UserError
from glnpipe.support.files import lock_of, try_lock
from glnpipe.support.text import short

_PATIENCE = 5  # trials that may fail before any succeeds
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


def trial_config(space: Space, values: Values, replicate: int = 0) -> Config:
    config = space.compose(space.overrides(values))
    config.split, config.seed = "validation", config.seed + replicate
    config.scenario.phases = config.sweep.tune_phases or config.scenario.phases
    return config


class TrialQueue:
    """A trial that the study calls finished has its results on disk.

    Args:
        space: What to search.
        config: Any one trial's config, for its `sweep` and `seed`.
        root: The search's directory.
        prepare: The command's preparer.
        recorder: The command's recorder.
        label: What tells this search's trials from others' in the terminal.
    """

    def __init__(
        self, space: Space, config: Config, root: Path, prepare: Preparer, recorder: Recorder, label: str
    ) -> None:
        self._space, self._config, self._settings, self._root = space, config, config.sweep, root
        self._prepare, self._recorder, self._label = prepare, recorder, label
        self._points = space.grid(config.sweep.trials) if config.sweep.sampler == "grid" else None
        self.total = len(self._points) if self._points else config.sweep.trials
        self.one_at_a_time = False  # whether each draw waits for all earlier trials, as with a single worker
        self._failures = 0

    def __getstate__(self) -> dict[str, Any]:
        """Each process opens the storage for itself, so a database's URL is never pickled."""
        return {key: value for key, value in vars(self).items() if key not in ("_storage", "_study", "_sampler")}

    @functools.cached_property
    def _storage(self) -> BaseStorage:
        return open_storage(self._root, Manifest.read(self._root))

    @functools.cached_property
    def _study(self) -> optuna.Study:
        return open_study(self._root, Manifest.read(self._root), self._storage)

    @functools.cached_property
    def _sampler(self) -> Sampler:
        seed = self._config.seed if self._settings.seed is None else self._settings.seed
        return Sampler(self._space, self._settings, seed, self._study)

    @functools.cached_property
    def _lost(self) -> set[int]:
        """Finished trials whose results have been deleted. They are run again."""
        return {trial.number for trial in self._trials() if trial.state.is_finished() and self._lacks_results(trial)}

    def _lacks_results(self, trial: FrozenTrial) -> bool:
        expected = self._settings.seeds if trial.state == TrialState.COMPLETE else 1
        return len(list(self._directory(trial.number).rglob(FILE))) < expected

    def _trials(self, *states: TrialState) -> list[FrozenTrial]:
        return self._study.get_trials(deepcopy=False, states=states or None)

    def _id(self, number: int) -> int:
        study = self._storage.get_study_id_from_name(self._study.study_name)
        return self._storage.get_trial_id_from_study_id_trial_number(study, number)

    def _directory(self, number: int) -> Path:
        return self._root / "trials" / f"{number:04d}"

    def remaining(self) -> int:
        trials = self._trials()
        self._lost -= {number for number in self._lost if not self._lacks_results(trials[number])}
        return max(self.total, len(trials)) - sum(trial.state.is_finished() for trial in trials) + len(self._lost)

    def claim(self) -> Task | None:
        while True:
            with lock_of(self._root):
                if not (taken := self._interrupted() or self._new()):
                    return None
                number, lock = taken
                values = self._draw(number)
            try:
                return Task(self._runs(number, values), lock, functools.partial(self._finish, number))
            except SourceChanged:
                raise
            except UserError as error:  # each value was checked before the sweep, but not each combination
                blank = Result(name=f"trial {number}", trial=number, config=values, split="validation")
                self._recorder.finish(Run(self._config, blank, self._directory(number)), blank.failed(str(error)))
                self._finish(number, [blank.failed(str(error))])
                lock.release()

    def _interrupted(self) -> tuple[int, BaseFileLock] | None:
        for number in [*sorted(self._lost), *(trial.number for trial in self._trials(TrialState.RUNNING))]:
            if lock := try_lock(self._directory(number)):
                trial = self._trials()[number]
                self._lost.discard(number)
                if not trial.state.is_finished() or self._lacks_results(trial):
                    return number, lock
                lock.release()
        return None

    def _new(self) -> tuple[int, BaseFileLock] | None:
        number = len(self._trials())
        if number >= self.total or (self.one_at_a_time and self._trials(TrialState.RUNNING)):
            return None
        if next(self._directory(number).rglob(FILE), None):
            raise UserError(f"The study in {self._root} has lost trial {number}. Restore it, or use another output=.")
        lock = lock_of(self._directory(number))
        lock.acquire()
        self._study.ask()
        return number, lock

    def _draw(self, number: int) -> Values:
        trials = self._trials()
        if trials[number].state.is_finished():
            return trials[number].params
        values = self._points[number] if self._points else self._sampler.draw(number, trials)
        trial = self._id(number)
        for key, value in values.items():
            if key not in trials[number].params:
                distribution = self._space.parameters[key].distribution
                self._storage.set_trial_param(trial, key, distribution.to_internal_repr(value), distribution)
        return values

    def _runs(self, number: int, values: Values) -> list[Run]:
        runs = []
        for replicate in range(self._settings.seeds):
            config = trial_config(self._space, values, replicate)
            suffix = f"seed-{config.seed}" if self._settings.seeds > 1 else ""
            run = self._prepare(config, f"trial {number} {suffix}".strip(), number)
            run.directory, run.objectives = self._directory(number) / suffix, tuple(self._settings.objectives)
            self._prepare.features(config).encode()
            runs.append(run)
        runs[0].prune_below = self._prune_below(self._trials()[number])
        return runs

    def _prune_below(self, trial: FrozenTrial) -> tuple[float, ...]:
        if trial.state == TrialState.PRUNED:  # a lost result stops where it did before
            return (0.0,) * (len(trial.intermediate_values) - 1) + (math.inf,)
        if trial.state.is_finished():
            return ()
        return prune_below(self._trials(TrialState.COMPLETE), self._settings.prune, self._settings.prune_after)

    def _finish(self, number: int, results: list[Result]) -> None:
        trial, last = self._trials()[number], results[-1]
        if not trial.state.is_finished():
            self._tell(number, results)
        mean = last
        if last.state == "complete" and len(results) > 1:
            mean = last.model_copy(update={name: _mean(results, name) for name in last.scores()})
        parameters = " ".join(f"{key}={short(value)}" for key, value in trial.params.items())
        out.print(f"Trial {number}{self._label}: {outcome(mean)}  {parameters}")
        self._failures += last.state == "failed"
        if self._failures >= _PATIENCE and not self._trials(TrialState.COMPLETE):
            raise UserError(
                f"The first trials{self._label} all failed, so the sweep has stopped. The last reason: {last.error}"
            )

    def _tell(self, number: int, results: list[Result]) -> None:
        trial, last, objectives = self._id(number), results[-1], self._settings.objectives
        if len(objectives) == 1:
            for phase, accuracy in enumerate(results[0].accuracy, 1):
                self._storage.set_trial_intermediate_value(trial, phase, accuracy)
        if last.error:
            self._storage.set_trial_user_attr(trial, "error", last.error)
        values: Any = [_mean(results, name) for name in objectives] if last.state == "complete" else None
        self._storage.set_trial_state_values(trial, _STATES[last.state], values)


def _mean(results: list[Result], metric: str) -> float | None:
    """Rounded, so that equal scores tie however their classes' accuracies were added up."""
    values = [getattr(result, metric) for result in results]
    return None if None in values else round(statistics.fmean(values), 12)
