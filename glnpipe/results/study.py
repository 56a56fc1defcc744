"""What a search has found so far. Reading it writes nothing."""

import math
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from optuna import Study
from optuna.distributions import FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from glnpipe.config.overrides import merged
from glnpipe.results.storage import Manifest, Winner, open_study, storage_errors

_EDGE = 0.03  # the share of a range, at either end, that counts as its edge


@dataclass
class Search:
    root: Path
    manifest: Manifest
    study: Study
    trials: list[FrozenTrial]

    @classmethod
    def read(cls, root: Path) -> Self:
        """Raises `UserError` if the manifest or the study is missing or damaged."""
        manifest = Manifest.read(root)
        with storage_errors():
            study = open_study(root, manifest)
            return cls(root, manifest, study, study.get_trials(deepcopy=False))

    @property
    def total(self) -> int:
        """The trials that the search was asked for."""
        return max(self.manifest.trials, len(self.trials))

    @property
    def finished(self) -> int:
        return sum(trial.state.is_finished() for trial in self.trials)

    @property
    def ranked(self) -> list[FrozenTrial]:
        """The completed trials, best first. The second objective breaks ties, and then the earlier trial wins."""
        signs = [1 if direction.name == "MINIMIZE" else -1 for direction in self.study.directions]
        completed = [trial for trial in self.trials if trial.state == TrialState.COMPLETE]
        return sorted(completed, key=lambda trial: [s * value for s, value in zip(signs, trial.values, strict=True)])

    @property
    def winner(self) -> Winner | None:
        """The best trial with its test scores. None while the search goes on, since another may yet win."""
        winner = self.manifest.winner
        if winner and self.finished == self.total and [winner.trial] == [trial.number for trial in self.ranked[:1]]:
            return winner
        return None

    def values(self, trial: FrozenTrial) -> dict[str, Any]:
        """A trial's parameters, in the order of the space. Choices are text, as an override spells them."""
        return {key: trial.params[key] for key in self.manifest.parameters if key in trial.params}

    def command(self, trial: FrozenTrial) -> str | None:
        """The command that runs a trial's settings, if the manifest knows those that were fixed."""
        if self.manifest.overrides is None:
            return None
        searched = [f"{key}={value}" for key, value in self.values(trial).items()]
        return shlex.join(["glnpipe", "run", *merged(self.manifest.overrides, searched)])

    def edges(self, trial: FrozenTrial) -> list[str]:
        """The parameters in which a trial lies at an end of the range, so that a wider one might do better."""
        return [key for key, value in self.values(trial).items() if _at_edge(value, trial.distributions[key])]


def _at_edge(value: Any, distribution: Any) -> bool:
    if isinstance(distribution, FloatDistribution | IntDistribution):
        if value == distribution.low == (1 if isinstance(distribution, IntDistribution) else 0):
            return False  # a count or an amount that can go no lower
        scale = math.log if distribution.log else float
        low, high, value = scale(distribution.low), scale(distribution.high), scale(value)
        return min(value - low, high - value) <= _EDGE * (high - low)
    try:
        choices = sorted(map(float, distribution.choices))
    except ValueError:  # words and lists have no order
        return False
    return len(choices) > 2 and float(value) in (choices[0], choices[-1])
