"""The life of a run, be it alone, in a grid or a trial: it is prepared, performed and recorded."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cachetools import LRUCache

from glnpipe.config.schema import Config
from glnpipe.data.features import Features
from glnpipe.experiment import Experiment
from glnpipe.learners import saving
from glnpipe.results.identity import Sources, changes, commits, identity
from glnpipe.results.record import FILE, PROGRESS, Result
from glnpipe.support import machine
from glnpipe.support.console import err
from glnpipe.support.constants import set_constant
from glnpipe.support.errors import SourceChanged, UserError
from glnpipe.support.files import digest, write_text
from glnpipe.support.text import percent
from glnpipe.tracking.runs import Tracker

Watch = Callable[[Result], None]


@dataclass
class Run:
    config: Config
    blank: Result  # its name, its identity, and all else that is known beforehand
    directory: Path = field(default_factory=Path)
    prune_below: tuple[float, ...] = ()  # [phase]
    objectives: tuple[str, ...] = ()  # the run fails if one of them is undefined
    constants: dict[str, str] = field(default_factory=dict)  # that a script has changed, for a worker to set too

    def stored(self) -> Result | None:
        """The result on disk, if it is this very run's."""
        if (self.directory / FILE).exists():
            result = Result.read(self.directory)
            if result.identity == self.blank.identity:
                return result
        return None


class Preparer:
    """Checks configs against their data. Each source is read once, so all runs of a command see the same.

    Args:
        workers: The runs that are to share this machine's memory.
        memory: The bytes that a run may take, if it is to run elsewhere.
    """

    def __init__(self, workers: int = 1, memory: float | None = None) -> None:
        self._workers, self._memory = workers, memory
        self._sources = Sources()
        self._keys: dict[str, str] = {}
        self._open: LRUCache[str, Features] = LRUCache(16)
        self._said: set[str] = set()
        self.most_memory = 0  # that any run so far needs

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_open": LRUCache(16)}

    def features(self, config: Config) -> Features:
        name = digest(config.model_dump(include={"dataset", "encoder"}))
        if name not in self._open:
            self._open[name] = Features(config.dataset, config.encoder, config.device, self._keys.get(name))
            self._keys[name] = self._open[name].key
        return self._open[name]

    def __call__(self, config: Config, name: str, trial: int | None = None) -> Run:
        experiment = Experiment(config, self.features(config))
        if config.keep_model and not saving.can_save(experiment.learner):
            raise UserError(f"Only GLNs can be saved, and learner={config.learner.name} is none. Remove keep_model.")
        self._check_memory(experiment)
        sources = self._sources(config, experiment.features.key)
        constants = self._sources.constants(config)
        sources |= {f"the value of {name}": digest(value) for name, value in constants.items()}
        changed = [f"Taking {name} as it is set now, and not as its file has it." for name in constants]
        for line in [*experiment.features.describe(experiment.split), *experiment.stream.notes, *changed]:
            if line not in self._said:
                self._said.add(line)
                err.print(line)
        origin = {"identity": identity(config, sources), "sources": sources, "commits": commits(Path.cwd())}
        return Run(config, experiment.blank(name=name, trial=trial, **origin), constants=constants)

    def _check_memory(self, experiment: Experiment) -> None:
        config = experiment.config
        needed = experiment.learner.memory(
            experiment.features.width, len(experiment.stream.targets), experiment.stream.samples
        )
        if config.novelty:  # a second learner raises the alarms
            needed *= 2
        self.most_memory = max(self.most_memory, needed)
        available = self._memory or machine.memory(self._workers)
        if needed <= available:
            return
        keys = ["sweep.workers"] if self._workers > 1 and not self._memory else []
        if config.learner.options.get("solved_neurons"):
            keys += ["learner.solved_neurons", "learner.solved_regions"]
        if config.gating:
            keys += [f"gating.{key}" for key in ("prototypes", "hyperplanes") if key in config.gating.options]
        keys.append("model.layers" if config.model else "the size of the learner")
        raise UserError(
            f"A run needs about {needed / 1e9:,.1f} GB of memory, and may use {available / 1e9:.1f} GB. "
            f"Lower {' or '.join(keys)}."
        )


def perform(run: Run, features: Features, watch: Watch) -> Result:
    """Learn and score in this process. `watch` is shown the result so far as the phases go by."""
    experiment = Experiment(run.config, features)
    experiment.encode()
    result = experiment.run(run.blank, watch, run.prune_below)
    if result.state != "complete":
        return result
    if undefined := [name for name in run.objectives if result.scores()[name] is None]:
        return result.failed(f"{undefined[0]} is undefined here. Change sweep.objectives.")
    if run.config.keep_model:
        extra = {"features": features.columns, "recipe": features.recipe}
        labels = experiment.stream.targets
        try:
            saving.save(run.directory / saving.FILE, experiment.learner, run.config, labels, **extra)
        except UserError as error:
            err.print(f"Warning: the result is kept, but the model is not. {error}")
    return result


def perform_in_worker(run: Run, watch: Watch) -> Result:
    """As `perform`, where a fault is the run's own result. The worker may have loaded newer code than its command."""
    config = run.config
    try:
        features = Features(config.dataset, config.encoder, config.device, run.blank.config["fingerprint"])
        ours = {name: value for name, value in Sources()(config, features.key).items() if "__main__." not in name}
        if change := changes(run.blank.sources, run.blank.sources | ours):
            raise SourceChanged(change)
        for component in filter(None, [config.scenario, config.gating, config.learner]):
            component.load()  # as a script imports first, and sets constants afterwards
        for name, value in run.constants.items():
            set_constant(name, value)
        return perform(run, features, watch)
    except SourceChanged:
        raise
    except UserError as error:
        return run.blank.failed(str(error))
    except Exception as error:
        write_text(run.directory / "traceback.txt", traceback.format_exc())
        return run.blank.failed(f"{type(error).__name__}: {error}")


@dataclass
class Recorder:
    """Files first, and then W&B, so that trouble there never costs a result."""

    tracker: Tracker

    def update(self, run: Run, so_far: Result) -> None:
        so_far.write(run.directory, PROGRESS)
        self.tracker.update(run.directory, so_far)

    def finish(self, run: Run, result: Result) -> None:
        result.write(run.directory)
        (run.directory / PROGRESS).unlink(missing_ok=True)
        self.tracker.finish(run.directory)


def outcome(result: Result) -> str:
    """How a run ended, in a few words."""
    if result.state == "failed":
        return f"failed ({result.error})"
    if result.state == "pruned":
        return f"pruned after phase {len(result.accuracy)}"
    accuracy = f"accuracy {percent(result.final_accuracy)}"
    return accuracy if result.bwt is None else f"{accuracy}, BWT {percent(result.bwt)}"
