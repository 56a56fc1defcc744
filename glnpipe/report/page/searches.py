"""What the page says and draws of a search."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from glnpipe.report import caveats, trials
from glnpipe.report.groups import seed_of
from glnpipe.report.measures import Measure, values_of
from glnpipe.report.page import axes
from glnpipe.report.reading import Contents
from glnpipe.results.record import Result
from glnpipe.support.text import count, percent, short

if TYPE_CHECKING:
    from optuna.trial import FrozenTrial

    from glnpipe.results.study import Search


def describe(contents: Contents, root: Path) -> dict[str, Any]:
    """The search's headline, its table of trials from the best down, and the data of its plots."""
    search = contents.searches[root]
    own = contents.results_of(root)
    runs: dict[int | None, list[Path]] = {}
    for directory in filter(contents.is_trial, own):
        runs.setdefault(own[directory].trial, []).append(directory)
    ranks = {trial.number: rank for rank, trial in enumerate(search.ranked)}
    listed = sorted(search.trials, key=lambda trial: ranks.get(trial.number, len(ranks)))
    endings = [_ending(trial, [own[directory] for directory in runs.get(trial.number, [])]) for trial in listed]
    links = [contents.label(runs[trial.number][0]) if trial.number in runs else None for trial in listed]

    seeds = max(map(len, runs.values()), default=1)
    title = "Trials, on validation data; fractions in percent" + (f": means over {seeds} seeds" if seeds > 1 else "")
    table = trials.trials_table(search, listed, title)
    table.header.append("State")
    points = []
    for trial, row, ending, link in zip(listed, table.rows, endings, links, strict=True):
        hover = [f"{name}: {cell}" for name, cell in zip(table.header, row, strict=False) if cell]
        state = trials.STATES[trial.state.name]
        points.append({"number": trial.number, "state": state, "run": link, "hover": [*hover, ending]})
        row.append(ending)
    tested = [result for result in own.values() if result.split == "test" and result.state == "complete"]
    return {
        "name": contents.label(root),
        "standing": trials.standing(search),
        "verdict": trials.verdict(search),
        "progress": trials.progress(search),
        "warnings": [*caveats.of_search(search), *caveats.of_trials(own.values())],
        "command": trials.best_command(search),
        "gives": _what_the_command_gives(search, tested, seeds) if search.ranked else "",
        "protocol": search.manifest.protocol,
        "table": table,
        "links": links,
        "plots": {
            "name": contents.label(root),
            "trials": points,
            "objectives": _objective_axes(search, listed),
            "parameters": _parameter_axes(search, listed),
            "numbers": axes.of_numbers("Trial", [t.number for t in listed], 0, max(search.total - 1, 1), whole=True),
            "front": [ranks[trial.number] for trial in trials.pareto_front(search)],
            "importance": _importance(search),
        },
    }


def _ending(trial: FrozenTrial, results: list[Result]) -> str:
    if error := trial.user_attrs.get("error"):
        return f"failed: {error}"
    state = trials.STATES[trial.state.name]
    stopped = [result for result in results if result.state != "complete"]
    return trials.ending(stopped[0]) if stopped and state != "complete" else state


def _what_the_command_gives(search: Search, tested: list[Result], seeds: int) -> str:
    objective = search.manifest.objectives[0]
    measure = Measure.named(objective)
    text = "This command learns from all the training data with one seed, and scores the test set."
    if tested and (values := values_of(objective, tested[:1])):
        text += f" With seed={seed_of(tested[0])} it gives {objective} {measure.text(values)}{measure.unit}."
    text += f" With {trials.trial_overrides(search)} it repeats the trial"
    return text + (f", on the first of its {count(seeds, 'seed')}." if seeds > 1 else ".")


def _objective_axes(search: Search, listed: list[FrozenTrial]) -> list[dict[str, Any]]:
    found = []
    for index, name in enumerate(search.manifest.objectives):
        measure = Measure.named(name)
        scores = (trials.objectives(search, trial)[index] for trial in listed)
        values = [None if score is None else measure.scaled(score) for score in scores]
        present = [value for value in values if value is not None] or [0.0]
        margin = 0.5 if max(present) - min(present) < 1e-6 else 0
        label = f"{name} (%)" if measure.is_fraction else name
        found.append(axes.of_numbers(label, values, min(present) - margin, max(present) + margin) | {"key": name})
    return found


def _parameter_axes(search: Search, listed: list[FrozenTrial]) -> list[dict[str, Any]]:
    from optuna.distributions import CategoricalDistribution, IntDistribution

    found = []
    for key in search.manifest.parameters:
        spaces: list[Any] = [trial.distributions[key] for trial in listed if key in trial.distributions]
        if not spaces:
            continue
        if isinstance(space := spaces[0], CategoricalDistribution):
            texts = [short(trial.params[key]) if key in trial.params else None for trial in listed]
            axis = axes.of_choices(key, texts, list(map(short, space.choices)))
        else:
            values = [trial.params.get(key) for trial in listed]
            axis = axes.of_numbers(key, values, space.low, space.high, space.log, isinstance(space, IntDistribution))
        found.append(axis | {"key": key})
    return found


def _importance(search: Search) -> list[list[Any]]:
    """Each parameter's name, share and share as text, from the greatest down."""
    from optuna.importance import get_param_importances

    if len({trial.values[0] for trial in search.ranked}) < 3:
        return []
    sign = 1 if search.study.directions[0].name == "MINIMIZE" else -1  # a target is taken to be minimised
    with warnings.catch_warnings(action="ignore"):
        shares = get_param_importances(search.study, target=lambda trial: sign * trial.values[0])
    return [[key, share, percent(share)] for key, share in shares.items()]
