"""Directories of results with chosen numbers, made without any learning."""

from pathlib import Path

import numpy as np
import optuna
from optuna.trial import TrialState, create_trial

from glnpipe.results import metrics
from glnpipe.results.layout import Layout, write_index
from glnpipe.results.record import Result
from glnpipe.results.storage import Manifest, Winner, create_study, open_study


def result(final=0.9, seed=0, learner="gln", scenario="ci", split="test", options=None, classes=4, phases=3, **fields):
    """A complete run whose accuracy on each class falls to `final`."""
    names = list(range(classes)) if isinstance(classes, int) else classes
    arrival = np.arange(len(names)) * phases // len(names)
    seen = arrival <= np.arange(phases)[:, None]
    fall = np.linspace(0.5 + final / 2, final, phases)
    matrix = [[float(fall[t]) if is_seen else None for is_seen in row] for t, row in enumerate(seen)]
    config = {
        "dataset": {"name": "digits"},
        "scenario": {"name": scenario},
        "learner": {"name": learner, **(options or {})},
        "seed": seed,
        "split": split,
    }
    known = {
        "name": f"{learner} {scenario}, seed {seed}",
        "sources": {"the code of glnpipe": "a"},
        "state_bytes": 2000,
        "seconds": {"features": 100.0, "learn": 1.0, "score": 0.5},
        "predicted_right": [None] * phases,
        "confusion": (9 * np.eye(len(names), dtype=int) + 1).tolist(),
    }
    return Result(
        config=config,
        split=split,
        classes=names,
        labels=names,
        train_counts=(10 * seen).tolist(),
        class_accuracy=matrix,
        accuracy=metrics.accuracy(matrix),
        chance=(1 / seen.sum(1)).tolist(),
        **known | fields,
    ).completed()


def stopped(run, state, phases):
    """The same run, ended early."""
    early = {name: getattr(run, name)[:phases] for name in ("accuracy", "class_accuracy", "chance")}
    return run.model_copy(update={"state": state, **early, **dict.fromkeys(metrics.METRICS)})


def table(root, finals, name="comparison", more=None, **layout):
    """`finals[row][column]` has each seed's final accuracy, or None for a run that is missing."""
    cells = {}
    for row, columns in finals.items():
        for column, values in columns.items():
            directories = [f"runs/{name}-{len(cells)}-{column}-{seed}" for seed in range(len(values))]
            for seed, (directory, final) in enumerate(zip(directories, values, strict=True)):
                if final is not None:
                    fields = more(row, seed) if more else {}
                    result(final, seed, row, column or "ci", **fields).write(Path(root) / directory)
            cells[row, column] = directories
    nested = {row: {column: cells[row, column] for column in columns} for row, columns in finals.items()}
    write_index(Path(root), {name: Layout(**{"title": name.title(), "compared": True} | layout, cells=nested)})
    return Path(root)


SPACE = {
    "gating": optuna.distributions.CategoricalDistribution(["sampled", "halfspace"]),
    "learner.lr": optuna.distributions.FloatDistribution(0.01, 100, log=True),
    "gating.hyperplanes": optuna.distributions.IntDistribution(2, 4),
}


def parameters(number):
    rng = np.random.default_rng(number)
    values = {"gating": "halfspace" if number % 2 else "sampled", "learner.lr": 10 ** rng.uniform(-1.5, 1.5)}
    return values | {"gating.hyperplanes": 2 + number % 3} if number % 2 else values


def search(root, scores, tested=(), objectives=("final_accuracy",), total=None, **fields):
    """A trial for each of `scores`: its objectives, "pruned" or "failed". `tested` are the best one's test scores."""
    root = Path(root)
    root.mkdir(parents=True, exist_ok=True)
    manifest = Manifest(
        study="made",
        database=False,
        objectives=list(objectives),
        parameters=list(SPACE),
        protocol="Tuned on the whole stream.",
        settings={},
        overrides=["dataset=digits"],
        trials=total or len(scores),
    )
    create_study(root, manifest)
    manifest.write(root)
    add_trials(root, scores, **fields)
    if tested:
        best = open_study(root, manifest).best_trial
        for seed, final in enumerate(tested, 1000):
            name = f"trial {best.number} on test, seed {seed}"
            run = result(final, seed, options=_options(best.params), name=name, **fields)
            run.write(root / "confirmations" / f"run-{seed}")
        command = f"glnpipe run dataset=digits learner.lr={best.params['learner.lr']}"
        scores = {"validation": {"final_accuracy": best.value}, "test": {"final_accuracy": list(tested)}}
        manifest.winner = Winner(trial=best.number, phases=None, command=command, **scores)
        manifest.write(root)
    return root


def _options(values):
    return {key.rpartition(".")[2]: value for key, value in values.items()}


def add_trials(root, scores, **fields):
    study = open_study(root, Manifest.read(root))
    for number, score in enumerate(scores, len(study.trials)):
        params = parameters(number)
        values = None if isinstance(score, str) else np.atleast_1d(score).tolist()
        name, final = f"trial {number}", values[0] if values else 0.5
        run = result(final, split="validation", options=_options(params), name=name, trial=number, **fields)
        state, attributes = TrialState.COMPLETE, {}
        if score == "pruned":
            run, state = stopped(run, "pruned", 2), TrialState.PRUNED
        if score == "failed":
            run = stopped(run, "failed", 0).failed("the weights diverged")
            state, attributes = TrialState.FAIL, {"error": run.error}
        run.write(root / "trials" / f"{number:04}")
        spaces = {key: SPACE[key] for key in params}
        study.add_trial(
            create_trial(state=state, values=values, params=params, distributions=spaces, user_attrs=attributes)
        )
