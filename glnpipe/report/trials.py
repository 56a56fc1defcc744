"""A study as trials.csv, and as the data behind the report's search plots."""

import warnings
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from glnpipe.report.formats import as_csv
from glnpipe.support.files import write_text
from glnpipe.support.text import percent

if TYPE_CHECKING:
    from optuna import Study
    from optuna.trial import FrozenTrial

    from glnpipe.results.storage import Manifest


def ranked(study: "Study") -> list["FrozenTrial"]:
    """The completed trials, best first by the first objective; with two, only those on the Pareto front."""
    sign = 1 if study.directions[0].name == "MINIMIZE" else -1
    trials = study.best_trials if len(study.directions) > 1 else study.get_trials(deepcopy=False)
    return sorted(
        (trial for trial in trials if trial.state.name == "COMPLETE"), key=lambda trial: sign * trial.values[0]
    )


def verdict(manifest: "Manifest") -> list[str]:
    """The winner's test scores beside those it was chosen by."""
    if not (winner := manifest.winner):
        return []
    lines = []
    for name, values in winner.test.items():
        tuned = winner.validation[name]
        gap = f"after phase {winner.phases}" if winner.phases else f"(gap {100 * (fmean(values) - tuned):+.1f})"
        seeds = f"{len(values)} fresh seed{'s' * (len(values) > 1)}"
        lines.append(
            f"Trial {winner.trial}, {name}: {percent(*values)} on test over {seeds}, "
            f"{percent(tuned)} on validation {gap}"
        )
    return lines


def read_search(root: Path) -> dict[str, Any] | None:
    """If `root` holds a sweep, write its trials.csv and return what the page shows of it."""
    if not (root / "sweep.json").exists():
        return None
    from glnpipe.results.storage import Manifest, open_study, storage_errors

    manifest = Manifest.read(root)
    with storage_errors():
        study = open_study(root, manifest)
        trials, best, importance = study.get_trials(deepcopy=False), ranked(study), _importance(study)
    scores = {trial.number: trial.values if trial.state.name == "COMPLETE" else [None, None] for trial in trials}
    second = manifest.objectives[1:]
    rows = [
        [
            t.number,
            t.state.name,
            scores[t.number][0],
            *map(t.params.get, manifest.parameters),
            *scores[t.number][1 : 1 + len(second)],
        ]
        for t in trials
    ]
    write_text(root / "trials.csv", as_csv([["number", "state", "value", *manifest.parameters, *second], *rows]))
    return {
        "objectives": manifest.objectives,
        "parameters": manifest.parameters,
        "logarithmic": list({key for t in trials for key, d in t.distributions.items() if getattr(d, "log", False)}),
        "trials": [
            {"number": t.number, "state": t.state.name, "values": scores[t.number], "params": t.params} for t in trials
        ],
        "front": [trial.number for trial in best] if second else [],
        "importance": importance,
        "protocol": manifest.protocol,
        "verdict": verdict(manifest),
        "command": manifest.winner and manifest.winner.command,
    }


def _importance(study: "Study") -> dict[str, float]:
    from optuna.importance import get_param_importances

    if sum(trial.state.name == "COMPLETE" for trial in study.get_trials(deepcopy=False)) < 3:
        return {}
    sign = 1 if study.directions[0].name == "MINIMIZE" else -1  # a target is taken to be minimised
    with warnings.catch_warnings(action="ignore"):
        return get_param_importances(study, target=lambda trial: sign * trial.values[0])
