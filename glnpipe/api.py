"""What the commands do once Hydra has composed their config."""

import functools
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from glnpipe.config.compose import Composer
from glnpipe.config.overrides import as_overrides, key_of, parse, quoted
from glnpipe.config.schema import Config
from glnpipe.experiment import Experiment
from glnpipe.report import build_report, terminal
from glnpipe.results.record import FILE, Result
from glnpipe.support.console import out, progress
from glnpipe.support.errors import UserError
from glnpipe.support.files import digest
from glnpipe.tracking.runs import Tracker


def run_once(config: Config, done: Callable[[Result, Path], None] = lambda *_: None) -> Result:
    """Run, write the result, call `done`, and log to W&B."""
    experiment, key = Experiment(config), uuid.uuid4().hex
    experiment.check_memory()
    directory = Path(config.output or f"outputs/runs/{time.strftime('%Y%m%d-%H%M%S')}-{key[:4]}").expanduser()
    with FileLock(directory / ".lock"):
        if (directory / FILE).exists():
            raise UserError(f"{directory} already holds a result. Give another output=, or delete it.")
        experiment.encode()
        with progress("Learning", experiment.samples) as advance:
            result = experiment.run(directory, advance=advance)
        result.name = f"{config.learner.name} on {config.dataset.name}, {config.scenario.name}, seed {config.seed}"
        result.write(directory)
    done(result, directory)
    Tracker(config.wandb, directory).log(result, "run", key)
    return result


def run(*overrides: str) -> Result:
    """`glnpipe run` from Python: `run("dataset=mnist", "scenario=ci")`. Bad input raises `UserError`."""
    return run_once(Composer()(as_overrides(overrides)))


def multirun(context: Any, hydra_config: Any, overrides: Sequence[str], file: str | None) -> None:
    """The search in `file` or, without one, the grid of `overrides`."""
    from glnpipe.search.grid import Grid
    from glnpipe.search.launch import with_hydra

    compose = Composer(context.config_loader, hydra_config.hydra.job.config_name)
    launch = functools.partial(with_hydra, context, hydra_config)
    overrides = list(overrides)
    if (directory := hydra_config.hydra.sweep.dir) != ".":
        overrides.append(f"output={quoted(directory)}")
    if file:
        from glnpipe.search.sweep import sweep

        return sweep(Path(file), overrides, compose, launch)

    varied = {key_of(override) for override in overrides if parse(override).is_sweep_override()}
    if fixed := [key for key in varied if key.split(".")[0] in ("output", "wandb", "sweep")]:
        raise UserError(f"A grid has one {fixed[0]}. Give it a single value.")
    configs = [
        (" ".join(item for item in point if key_of(item) in varied), compose(point))
        for point in compose.grid(overrides)
    ]
    first = configs[0][1]
    identity = sorted(item for item in overrides if not key_of(item).startswith(("sweep.", "wandb.", "device")))
    root = Path(first.output or f"outputs/grid-{digest(identity)[:8]}").expanduser()
    grid = Grid(configs, root, Tracker(first.wandb, root, group=root.resolve().name), workers=first.sweep.workers)
    launch(grid, first.sweep.workers)
    page = build_report(root)
    terminal.print_grid([name for name, _ in configs], grid.results())
    out.print(f"Report: {page}")
