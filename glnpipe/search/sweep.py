"""A search from start to end: check, run the trials, then confirm the winner."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from glnpipe.config.compose import Composer
from glnpipe.config.files import SearchFile
from glnpipe.config.overrides import key_of, merged
from glnpipe.config.schema import Config, Sweep, flatten
from glnpipe.report import build_report, terminal
from glnpipe.report.trials import ranked
from glnpipe.results.storage import Winner, bind, storage_errors
from glnpipe.search.grid import Grid
from glnpipe.search.queue import Preparer, Queue
from glnpipe.search.space import Space, Values
from glnpipe.search.study import Study, trial_config
from glnpipe.support.console import out
from glnpipe.support.errors import UserError
from glnpipe.support.files import write_text
from glnpipe.tracking.runs import Tracker

_FRESH = 1000  # confirmation seeds start this far past the trials' last


@storage_errors()
def sweep(file: Path, overrides: list[str], compose: Composer, launch: Callable[[Queue, int], None]) -> None:
    space = Space(SearchFile.read(file).space, overrides, compose)
    probes = space.probes()
    config = compose(space.overrides(probes[0]))
    settings, root = config.sweep, Path(config.output or f"outputs/{file.stem}").expanduser()
    if "split" in map(key_of, space.fixed):
        raise UserError("A sweep tunes on the validation split and confirms on the test split. Remove split=.")
    if settings.prune and len(settings.objectives) > 1:
        raise UserError("A study with two objectives cannot prune. Add sweep.prune=null.")
    if settings.sampler == "grid":
        space.grid(1)

    prepare, configs = Preparer(), [trial_config(space, values) for values in probes]
    records = []
    for probe in configs:
        experiment = prepare(probe, settings.workers)
        if len(experiment.stream.phases) == 1 and (late := {"bwt", "forgetting"} & set(settings.objectives)):
            raise UserError(f"{min(late)} needs two phases or more. Change sweep.objectives or the scenario.")
        records.append(probe.settings() | {"data": experiment.features.key})
    for key in space.parameters:
        if all(record.get(key_of(key).split(".")[0]) is None for record in records):
            raise UserError(f"{key} has no effect on learner={config.learner.name}. Remove it, or search a GLN.")
    manifest = bind(
        root, file.stem, _binding(space, settings, records),
        objectives=settings.objectives, parameters=list(space.parameters), protocol=_protocol(config),
    )  # fmt: skip
    for probe in configs:
        _ = prepare.features(probe).x

    tracker = Tracker(config.wandb, root, group=manifest.study)
    study = Study(space, settings, config.seed, root, manifest, prepare, tracker)
    if (left := study.remaining()) < study.total:
        out.print(f"Resuming {root}: {left} of {study.total} trials are still to do")
    launch(study, settings.workers)
    if not (best := ranked(study.study)):
        build_report(root)
        errors = [trial.user_attrs.get("error") for trial in study.study.trials]
        raise UserError(f"No trial completed. The last reason: {errors[-1]}")

    values = {key: best[0].params[key] for key in space.parameters if key in best[0].params}
    winner = compose(space.overrides(values))
    command = _command(space, values)
    write_text(
        root / "best.yaml", f"# Trial {best[0].number}: {command}\n{yaml.safe_dump(winner.settings(), sort_keys=False)}"
    )
    seeds = [config.seed + settings.seeds - 1 + _FRESH + n for n in range(settings.confirm)]
    runs = [
        (f"trial {best[0].number} on test, seed {seed}", winner.model_copy(update={"seed": seed})) for seed in seeds
    ]
    confirmation = Grid(runs, root, tracker, "confirmations")
    launch(confirmation, settings.workers)
    results = confirmation.results()
    manifest.winner = Winner(
        trial=best[0].number,
        validation=dict(zip(settings.objectives, best[0].values, strict=True)),
        test={name: [getattr(result, name) for result in results] for name in settings.objectives if results},
        phases=settings.tune_phases,
        command=command,
    )
    manifest.write(root)
    terminal.print_sweep(manifest, best[:5], build_report(root))


def _binding(space: Space, settings: Sweep, records: list[dict[str, Any]]) -> dict[str, Any]:
    """All that decides the trials' results: the space, and the values of each key that it does not vary."""
    values: dict[str, list[Any]] = {}
    for record in records:
        for key, value in flatten(record).items():
            if key not in space.parameters and value not in values.setdefault(key, []):
                values[key].append(value)
    fixed = {key: found[0] if len(found) == 1 else found for key, found in values.items()}
    return fixed | {"space": space.describe(), "sweep": settings.model_dump(exclude={"trials", "workers", "confirm"})}


def _protocol(config: Config) -> str:
    phases = config.sweep.tune_phases
    return (
        f"Tuned on {f'the first {phases} phases only' if phases else 'the whole stream'}, and scored on a validation "
        f"split of {config.holdout.validation:.0%} of the training data. Test scores, if any, come from training the "
        "winner again on the whole stream, with all training data and fresh seeds."
    )


def _command(space: Space, values: Values) -> str:
    ours = "sweep.", "hydra", "output", "wandb."
    overrides = [item for item in merged(space.overrides(values)) if not key_of(item).startswith(ours)]
    return shlex.join(["glnpipe", "run", *overrides])
