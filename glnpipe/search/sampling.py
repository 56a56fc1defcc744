"""How a trial's parameters are drawn, and when it is pruned."""

from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState, create_trial

from glnpipe.config.schema import Sweep
from glnpipe.search.space import Space, Values
from glnpipe.support.files import digest

_COMPLETED_BEFORE_PRUNING = 5


class Sampler:
    """Draws from a copy of the study, in which a failed trial counts as the worst there is.

    Optuna's TPE ignores failures, and would keep drawing from a region where they all fail. Each draw is seeded by
    its trial's number, so that an interruption changes none.
    """

    def __init__(self, space: Space, settings: Sweep, seed: int, study: optuna.Study) -> None:
        self._space, self._settings, self._seed = space, settings, seed
        self._copy = optuna.create_study(directions=study.directions)
        self._copied: set[int] = set()

    def draw(self, number: int, trials: list[FrozenTrial]) -> Values:
        """The parameters of trial `number`. It keeps those that it already has."""
        seed = int(digest([self._seed, number])[:8], 16)
        spread_trials = 10 if self._settings.random_trials is None else self._settings.random_trials
        if self._settings.sampler == "random":
            self._copy.sampler = RandomSampler(seed)
        elif number < spread_trials:
            self._copy.enqueue_trial(self._spread_point(number))
        else:
            self._copy.sampler = TPESampler(seed=seed, n_startup_trials=1)
            self._learn_from([trial for trial in trials if trial.number != number])
        asked = self._copy.ask()
        values: Values = {}
        for key, parameter in self._space.parameters.items():
            if self._space.active(key, values):
                values[key] = trials[number].params.get(key, _suggest(asked, key, parameter.distribution))
        for trial in self._copy.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
            self._copy.tell(trial.number, state=TrialState.FAIL)
        return values

    def _spread_point(self, number: int) -> Values:
        """A point of a scrambled Halton sequence. A few of them cover each range; random ones may fall together."""
        from scipy.stats import qmc

        parameters = self._space.parameters
        shares = qmc.Halton(len(parameters), seed=self._seed).random(number + 1)[-1]
        return {key: _at(parameters[key].distribution, share) for key, share in zip(parameters, shares, strict=True)}

    def _learn_from(self, trials: list[FrozenTrial]) -> None:
        """A running trial is copied for one draw only, which keeps away from it."""
        for trial in trials:
            if trial.number in self._copied:
                continue
            if trial.state.is_finished():
                self._copied.add(trial.number)
            if trial.state == TrialState.FAIL:  # pruned before its first phase ranks last
                trial = create_trial(state=TrialState.PRUNED, params=trial.params, distributions=trial.distributions)
            self._copy.add_trial(trial)


def _at(distribution: Any, share: float) -> Any:
    """The value at a share, from 0 to 1, of a distribution's range."""
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices[int(share * len(distribution.choices))]
    low, high = distribution.low, distribution.high
    if isinstance(distribution, FloatDistribution):
        return float(low * (high / low) ** share if distribution.log else low + (high - low) * share)
    if distribution.log:
        return int(low * ((high + 1) / low) ** share)
    return low + distribution.step * int(share * ((high - low) // distribution.step + 1))


def _suggest(trial: optuna.Trial, key: str, distribution: BaseDistribution) -> Any:
    if isinstance(distribution, IntDistribution):
        return trial.suggest_int(key, distribution.low, distribution.high, step=distribution.step, log=distribution.log)
    if isinstance(distribution, FloatDistribution):
        return trial.suggest_float(key, distribution.low, distribution.high, log=distribution.log)
    return trial.suggest_categorical(key, distribution.choices)  # type: ignore[attr-defined]


def prune_below(completed: list[FrozenTrial], quantile: float | None, after: int) -> tuple[float, ...]:
    """The least accuracy that lets a trial go on after each phase.

    Accuracy falls as classes are added, so a phase is compared with the same phase of other trials only.
    """
    if quantile is None or len(completed) < _COMPLETED_BEFORE_PRUNING:
        return ()
    phases = min(len(trial.intermediate_values) for trial in completed)
    curves = [[trial.intermediate_values[phase] for phase in range(1, phases + 1)] for trial in completed]
    return tuple(value if t + 1 >= after else 0.0 for t, value in enumerate(np.quantile(curves, quantile, axis=0)))
