"""A search in words and tables: how far it is, its trials, and what its winner scores."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean
from typing import TYPE_CHECKING

from glnpipe.report.formats import Table, as_csv
from glnpipe.report.measures import Measure
from glnpipe.results.record import Result
from glnpipe.support.text import count, short

if TYPE_CHECKING:
    from optuna.trial import FrozenTrial

    from glnpipe.results.study import Search

STATES = {"COMPLETE": "complete", "PRUNED": "pruned", "FAIL": "failed", "RUNNING": "unfinished", "WAITING": "waiting"}


def objectives(search: Search, trial: FrozenTrial) -> list[float | None]:
    """A trial's scores. The last value that a pruned trial reported is no score."""
    return list(trial.values) if trial.state.name == "COMPLETE" else [None] * len(search.manifest.objectives)


def trials_csv(search: Search) -> str:
    parameters = search.manifest.parameters
    lines = [["number", "state", "value", *parameters, *search.manifest.objectives[1:]]]
    for trial in search.trials:
        first, *second = objectives(search, trial)
        lines.append([trial.number, trial.state.name, first, *map(trial.params.get, parameters), *second])  # type: ignore[list-item]
    return as_csv(lines)


def pareto_front(search: Search) -> list[FrozenTrial]:
    """With two objectives, the trials that no other beats in both, best first."""
    if len(search.manifest.objectives) == 1:
        return []
    front = {trial.number for trial in search.study.best_trials}
    return [trial for trial in search.ranked if trial.number in front]


def score_texts(search: Search, trial: FrozenTrial) -> list[str]:
    pairs = zip(search.manifest.objectives, objectives(search, trial), strict=True)
    return ["" if value is None else Measure.named(name).text([value]) for name, value in pairs]


def trials_table(search: Search, trials: Iterable[FrozenTrial], title: str) -> Table:
    trials = list(trials)
    keys = [key for key in search.manifest.parameters if any(key in trial.params for trial in trials)]
    rows = [
        [str(trial.number), *score_texts(search, trial), *(short(trial.params.get(key, "")) for key in keys)]
        for trial in trials
    ]
    return Table(title, ["Trial", *search.manifest.objectives, *keys], rows)


def progress(search: Search) -> str:
    states = Counter(STATES[trial.state.name] for trial in search.trials)
    counts = ", ".join(f"{states[state]:,} {state}" for state in STATES.values() if states[state])
    return f"{search.finished:,} of {count(search.total, 'trial')} finished" + (f": {counts}." if counts else ".")


def standing(search: Search) -> str:
    """Which trial won, or leads so far."""
    if not search.ranked:
        return "No trial has completed."
    best = search.ranked[0]
    pairs = zip(search.manifest.objectives, score_texts(search, best), strict=True)
    scores = " and ".join(f"{name} {text}{Measure.named(name).unit}" for name, text in pairs)
    verb = "won" if search.finished == search.total else "is the best so far"
    return f"Trial {best.number} {verb}, with {scores} on validation."


def verdict(search: Search) -> list[str]:
    """The winner's test scores beside those that it was chosen by."""
    if not (winner := search.winner):
        return []
    lines = []
    for name, values in winner.test.items():
        measure, tuned = Measure.named(name), winner.validation[name]
        gap = f"(gap {measure.scaled(fmean(values) - tuned):+z.1f})"
        lines.append(
            f"Trial {winner.trial}, {name}: {measure.text(values)} on test over {count(len(values), 'fresh seed')}, "
            f"{measure.text([tuned])} on validation {f'after phase {winner.phases}' if winner.phases else gap}"
        )
    return lines


def best_command(search: Search) -> str | None:
    if search.winner:
        return search.winner.command
    return search.command(search.ranked[0]) if search.ranked else None


def trial_overrides(search: Search) -> str:
    """What makes a trial's command score it as the search did."""
    phases = search.manifest.settings.get("sweep", {}).get("tune_phases")
    return f"split=validation scenario.phases={phases}" if phases else "split=validation"


def ending(result: Result) -> str:
    """How a run ended, with the phase or the reason."""
    if result.state == "failed":
        return f"failed: {result.error}"
    if result.state == "complete":
        return "complete"
    state = "unfinished" if result.state == "running" else result.state
    return f"{state} after phase {len(result.accuracy)} of {len(result.train_counts)}"
