import math
import shlex
from pathlib import Path

import pandas as pd
import pytest
import yaml
from helpers import command, compose, write
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

import glnpipe
from glnpipe.config.foreign import read_search, with_its_end
from glnpipe.results.storage import Manifest
from glnpipe.search.space import Space
from glnpipe.support.errors import UserError

pytestmark = pytest.mark.usefixtures("no_figures")

HPARAMS_SEARCH = """# @package _global_
defaults:
  - override /hydra/sweeper: optuna
  - override /learner: slda
optimized_metric: average_accuracy
hydra:
  mode: MULTIRUN
  sweeper:
    _target_: hydra_plugins.hydra_optuna_sweeper.optuna_sweeper.OptunaSweeper
    storage: null
    study_name: mine
    n_jobs: 1
    direction: maximize
    n_trials: 3
    sampler:
      _target_: optuna.samplers.TPESampler
      seed: 1234
      n_startup_trials: 2
    params:
      learner.shrinkage: interval(0.01, 0.5)
"""


def test_a_search_for_hydras_optuna_sweeper():
    write("conf/hparams_search/mine.yaml", HPARAMS_SEARCH)
    output = command("run", "hparams_search=mine", "output=a")
    assert "hydra.sweeper.study_name has no counterpart" in output
    trials, results = pd.read_csv("a/trials.csv"), glnpipe.load_results("a/trials")
    assert list(trials.value) == pytest.approx(list(results.average_accuracy))
    assert len(trials) == 3
    command(*shlex.split(Manifest.read(Path("a")).winner.command)[1:], "split=validation", "output=again")
    assert glnpipe.load_results("again").average_accuracy[0] == pytest.approx(trials.value.max())
    arguments = ["hydra/sweeper=optuna", "hydra.sweeper.sampler.seed=1234", "hydra.sweeper.n_trials=2", "seed=5"]
    command("run", "-m", *arguments, "learner=slda", "learner.shrinkage=interval(0.01,0.5)", "hydra.sweep.dir=b")
    assert list(pd.read_csv("b/trials.csv")["learner.shrinkage"]) == list(trials["learner.shrinkage"][:2])


def test_params_in_an_experiment_make_a_grid():
    write(
        "conf/experiment/mine.yaml", "# @package _global_\nhydra: {sweeper: {params: {learner: 'ncm,slda', seed: 2}}}"
    )
    command("run", "-m", "experiment=mine", "output=out")
    frame = glnpipe.load_results("out")
    assert (list(frame["learner.name"]), list(frame.seed)) == (["ncm", "slda"], [2, 2])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("maximize", "minimize", "direction for average_accuracy is maximize"),
        ("TPESampler", "CmaEsSampler", "CmaEsSampler has no counterpart"),
        ("average_accuracy", "val/acc_best", "no metric val/acc_best"),
    ],
)
def test_what_the_sweeper_cannot_do_is_named(old, new, message):
    write("conf/hparams_search/mine.yaml", HPARAMS_SEARCH.replace(old, new))
    with pytest.raises(UserError, match=message):
        command("run", "-m", "hparams_search=mine")


def test_a_sweep_file_of_wandb():
    text = """
    # Réglage
    program: train.py
    method: random
    run_cap: 2
    metric: {name: forgetting, goal: minimize}
    parameters:
      learner: {value: slda}
      learner.shrinkage: {distribution: log_uniform_values, min: 1e-3, max: 0.1}
    """
    Path("theirs.yml").write_bytes(text.encode("cp1252"))
    assert "program has no counterpart" in command("sweep", "theirs.yml", "sweep.confirm=0")
    trials = pd.read_csv("outputs/theirs/trials.csv")
    assert list(trials.value) == pytest.approx(list(glnpipe.load_results("outputs").forgetting))
    assert list(trials["learner.shrinkage"].between(0.001, 0.1)) == [True, True]


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        ({"min": 1, "max": 4}, IntDistribution(1, 4)),
        ({"min": 1.0, "max": 4.0}, FloatDistribution(1, 4)),
        ({"values": [1, 2.5]}, CategoricalDistribution(["1", "2.5"])),
        ({"distribution": "log_uniform", "min": 0, "max": 1}, FloatDistribution(1, math.e, log=True)),
        ({"distribution": "inv_log_uniform", "min": -1, "max": 0}, FloatDistribution(1, math.e, log=True)),
        ({"distribution": "q_uniform", "min": 10, "max": 30, "q": 10}, IntDistribution(10, 30, step=10)),
        (
            {"distribution": "q_uniform", "min": 0.1, "max": 0.3, "q": 0.1},
            CategoricalDistribution(["0.1", "0.2", "0.3"]),
        ),
        ({"distribution": "q_log_uniform_values", "min": 2, "max": 64}, IntDistribution(2, 64, log=True)),
        (
            {"distribution": "q_log_uniform_values", "min": 8, "max": 24, "q": 8},
            CategoricalDistribution(["8", "16", "24"]),
        ),
        ({"distribution": "normal", "mu": 0}, "normal has no counterpart"),
        ({"min": 1}, "lacks 'max'"),
    ],
)
def test_wandbs_distributions(parameter, expected):
    path = Path(write("s.yaml", yaml.safe_dump({"parameters": {"learner": {"parameters": {"lr": parameter}}}})))
    if isinstance(expected, str):
        with pytest.raises(UserError, match=expected):
            read_search(path)
    else:
        assert Space(read_search(path).space, [], compose).parameters["learner.lr"].distribution == expected


@pytest.mark.parametrize(
    ("steps", "values"), [("range(0.2,0.8,0.2)", ["0.2", "0.4", "0.6", "0.8"]), ("range(1,3)", ["1", "2", "3"])]
)
def test_the_sweepers_range_includes_its_end(steps, values):
    assert compose.choices(with_its_end(f"learner.lr={steps}")) == values
