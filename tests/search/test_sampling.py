import math

import optuna
import pytest
from helpers import compose
from optuna.trial import TrialState, create_trial

from glnpipe.config.schema import Sweep
from glnpipe.search.sampling import Sampler, prune_below
from glnpipe.search.space import Space


def test_the_search_learns_to_avoid_what_diverges():
    """The best rate is 0.4, and those above 0.6 fail. Optuna's TPE alone fails in about 16 of the last 20 trials."""
    space, failures = Space({"learner.lr": "interval(0,1)"}, [], compose), 0
    distributions = {"learner.lr": space.parameters["learner.lr"].distribution}
    for seed in range(3):
        study = optuna.create_study(direction="maximize")
        sampler = Sampler(space, Sweep(), seed, study)
        for number in range(30):
            asked = create_trial(state=TrialState.RUNNING)
            asked.number = number
            values = sampler.draw(number, [*study.trials, asked])
            rate = values["learner.lr"]
            outcome = {"state": TrialState.FAIL} if rate > 0.6 else {"value": -abs(rate - 0.4)}
            study.add_trial(create_trial(params=values, distributions=distributions, **outcome))
            failures += number >= 10 and rate > 0.6
    assert failures / 3 < 7


def test_pruning_compares_a_phase_with_the_same_phase():
    curves = [{1: 0.9, 2: 0.5 + n / 100, 3: 0.3 + n / 100} for n in range(5)]
    trials = [optuna.trial.create_trial(value=curve[3], intermediate_values=curve) for curve in curves]
    assert prune_below(trials, 0.5, after=2) == pytest.approx((0, 0.52, 0.32))
    assert prune_below(trials[:4], 0.5, after=2) == prune_below(trials, None, after=2) == ()


@pytest.mark.parametrize("seed", range(3))
def test_the_first_trials_cover_each_range(seed):
    entries = {
        "learner.lr": "tag(log,interval(0.01,100))",
        "gating.prototypes": "range(10,31,10)",
        "learner.base": [1, 2, 3, 4, 5],
    }
    sampler = Sampler(Space(entries, [], compose), Sweep(), seed, optuna.create_study())
    points = [sampler.draw(number, [create_trial(state=TrialState.RUNNING)] * 5) for number in range(5)]
    assert sorted(math.floor(math.log10(point["learner.lr"])) for point in points[:4]) == [-2, -1, 0, 1]
    assert sorted(point["gating.prototypes"] for point in points[:3]) == [10, 20, 30]
    assert sorted(point["learner.base"] for point in points) == list("12345")
