"""Searches from start to end: check, run the trials, then score each winner on the test set."""

import re
from collections.abc import Sequence
from pathlib import Path

import yaml

from glnpipe.config.mistakes import warn_of_unused, why_unused
from glnpipe.config.overrides import key_of
from glnpipe.config.schema import Config
from glnpipe.results.metrics import METRICS
from glnpipe.results.record import FILE, SUPERSEDED
from glnpipe.results.storage import Winner
from glnpipe.results.study import Search
from glnpipe.search import binding
from glnpipe.search.grid import Grid, supersede
from glnpipe.search.launch import Runner
from glnpipe.search.space import Space
from glnpipe.search.trials import TrialQueue, trial_config
from glnpipe.support.console import out
from glnpipe.support.errors import UserError, choose_from
from glnpipe.support.files import digest, write_text

_FRESH = 1000  # replicates' seeds start this far past the trials' last


def fresh_seeds(config: Config) -> list[int]:
    """The seeds on which a winner is scored. No trial has had them."""
    first = config.seed + config.sweep.seeds - 1 + _FRESH
    return [(first + number) % 2**32 for number in range(config.sweep.confirm)]


def folder_name(text: str) -> str:
    """A name that any file system takes, and that no other text gets."""
    name = re.sub(r"[^a-z0-9=,_-]", "_", text.lower())[:60]
    return name if name == text else f"{name}-{digest(text)[:6]}"


class Sweep:
    """One search, in the directory `root`. Building it makes every check, and writes nothing."""

    def __init__(self, space: Space, name: str, root: Path, runner: Runner, label: str = "") -> None:
        self.root, self._space, self._runner = root, space, runner
        self._label = f" of {label}" if label else ""
        self.probes = [trial_config(space, values) for values in space.probes()]
        config = self.probes[0]
        _check(space, self.probes)
        runs = [runner.prepare(probe, "") for probe in self.probes]
        for metric in config.sweep.objectives:
            if METRICS[metric].curve and any(len(run.blank.train_counts) == 1 for run in runs):
                raise UserError(f"{metric} needs two phases or more. Change sweep.objectives or the scenario.")
        self.trials = TrialQueue(space, config, root, runner.prepare, runner.recorder, self._label)
        self._manifest = binding.describe(name, space, runs, self.trials.total)
        binding.checked(root, self._manifest, config.sweep.allow_changes)

    def start(self) -> None:
        binding.bind(self.root, self._manifest, self.probes[0].sweep.allow_changes)
        for probe in self.probes:
            self._runner.prepare.features(probe).encode()
        if (left := self.trials.remaining()) < self.trials.total:
            out.print(f"Resuming {self.root}: {left} of {self.trials.total} trials are still to do")
        if not Search.read(self.root).winner:
            (self.root / "best.yaml").unlink(missing_ok=True)
            self._supersede_confirmations("the search went on after it", keep=[])

    def confirmation(self) -> Grid:
        """The runs that score the best trial's settings on the test set."""
        search = Search.read(self.root)
        if not search.ranked:
            reason = search.trials[-1].user_attrs.get("error")
            raise UserError(f"No trial{self._label} completed. The last reason: {reason}")
        best = search.ranked[0]
        config = self._space.compose(self._space.overrides(search.values(best)))
        settings = yaml.safe_dump(config.settings(), sort_keys=False, allow_unicode=True)
        write_text(self.root / "best.yaml", f"# Trial {best.number}: {search.command(best)}\n{settings}")
        runs = [
            self._runner.prepare(
                config.model_copy(update={"seed": seed}), f"trial {best.number}{self._label} on test, seed {seed}"
            )
            for seed in fresh_seeds(config)
        ]
        grid = Grid(runs, self.root / "confirmations")
        self._supersede_confirmations("it is not among the winner's replicates", keep=list(grid.runs))
        grid.open()
        return grid

    def _supersede_confirmations(self, reason: str, keep: list[Path]) -> None:
        for path in self.root.glob(f"confirmations/*/{FILE}"):
            if path.parent not in keep and not path.with_name(SUPERSEDED).exists():
                supersede(path.parent, reason)

    def conclude(self, confirmation: Grid) -> None:
        search, results = Search.read(self.root), confirmation.results()
        best, objectives = search.ranked[0], search.manifest.objectives
        search.manifest.winner = Winner(
            trial=best.number,
            validation=dict(zip(objectives, best.values, strict=True)),
            test={name: [getattr(result, name) for result in results] for name in objectives if results},
            phases=self.probes[0].sweep.tune_phases,
            command=str(search.command(best)),
        )
        search.manifest.write(self.root)
        self._runner.recorder.tracker.finish(self.root)


def _check(space: Space, probes: list[Config]) -> None:
    settings = probes[0].sweep
    if "split" in map(key_of, space.fixed):
        raise UserError("A sweep tunes on the validation split and confirms on the test split. Remove split=.")
    if settings.prune and len(settings.objectives) > 1:
        raise UserError("A study with two objectives cannot prune. Add sweep.prune=null.")
    for name in settings.objectives:
        if name not in METRICS:
            raise UserError(f"There is no metric {name} to optimise. {choose_from(name, METRICS)}")
        if (needed := METRICS[name].needs) and not getattr(probes[0], needed):
            raise UserError(f"{name} is measured only if `{needed}` is set. Set it, or change sweep.objectives.")
    directions = [METRICS[name].direction for name in settings.objectives]
    if settings.directions not in (None, directions):
        raise UserError(
            f"The direction for {' and '.join(settings.objectives)} is {' and '.join(directions)}. "
            "Change the direction, or name another metric."
        )
    streams = [probe.model_dump(include={"dataset", "holdout", "scenario"}) for probe in probes]
    if any(stream != streams[0] for stream in streams):
        raise UserError("A choice in the space changes the data or the scenario. Run a search for each such choice.")
    for key in space.parameters:
        reasons = [why_unused(key_of(key), config) for config in probes]
        if all(reasons):
            raise UserError(f"{key} has no effect on {reasons[0]}. Remove it from the search.")


def run_trials(sweeps: Sequence[Sweep], runner: Runner) -> None:
    """With a search for every worker, each search takes its trials in turn, and ends as it would with one worker."""
    workers = runner.workers(len(sweeps))
    for sweep in sweeps:
        sweep.start()
        sweep.trials.one_at_a_time = 1 < workers <= len(sweeps)
    runner.run([sweep.trials for sweep in sweeps], workers, "trial")


def plan_sweeps(space: Space, name: str, runner: Runner) -> list[Sweep]:
    """A search for each data set and scenario in the space."""
    sweeps = []
    for benchmark, own_space in space.by_benchmark():
        label = " ".join(benchmark)
        root = runner.root / folder_name(",".join(benchmark))
        sweeps.append(Sweep(own_space, name, root, runner, label))
    warn_of_unused(space.fixed, [probe for sweep in sweeps for probe in sweep.probes])
    return sweeps


def run_sweeps(sweeps: Sequence[Sweep], runner: Runner) -> None:
    run_trials(sweeps, runner)
    confirmations = [sweep.confirmation() for sweep in sweeps]
    runner.run(confirmations, runner.workers(len(sweeps)), "run")
    for sweep, confirmation in zip(sweeps, confirmations, strict=True):
        sweep.conclude(confirmation)
