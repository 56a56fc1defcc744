import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import blobs, cli, compose, write

import glnpipe
from glnpipe.config.files import SearchFile
from glnpipe.learners import saving
from glnpipe.search.space import Space
from glnpipe.support.errors import UserError
from glnpipe.support.files import bundled

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_code"


def test_a_run_writes_the_documented_result_and_never_overwrites_it():
    assert re.search(r"Phase +Samples +Mean +BWT", cli("run", "scenario=ci", "output=out"))
    text = Path("out/result.json").read_text()
    result = json.loads(text)
    assert (result["format"], result["split"], result["classes"]) == (1, "test", list(range(10)))
    assert result["class_accuracy"][0][2] is None
    assert np.shape(result["train_counts"]) == (9, 10)
    assert result["final_accuracy"] == pytest.approx(np.mean(result["class_accuracy"][-1]))
    assert result["final_accuracy"] > 0.93
    assert {"seed", "versions", "fingerprint"} <= set(result["config"])
    assert "already holds a result" in cli("run", "output=out", "seed=1", fails=True)
    assert Path("out/result.json").read_text() == text
    assert glnpipe.run("scenario=ci").class_accuracy == result["class_accuracy"]
    assert glnpipe.run("scenario=ci", "seed=1").class_accuracy != result["class_accuracy"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("learner.lrr=1", "Did you mean learner.lr"),
        ("scenaro=ci", "Did you mean scenario"),
        ("scenario=cir3", "no option scenario=cir3"),
        ("gating=halfspace gating.prototypes=3", "under gating=halfspace"),
        ("+learner.foo=1", "foo"),
        ("learner.lr=0", "greater than 0"),
        ("learner.lr=nan", "learner.lr"),
        ("model.layers=[4,2]", r"as in \[4,2,1\]"),
        ("scenario.class_order=[0,1,1]", "not an order"),
        ("dataset=table", "dataset.path has no default"),
        ("dataset=table dataset.path=nowhere.csv", "no file nowhere.csv"),
        ("gating.prototypes=30000 model.layers=[20000,20000,1]", "GB of memory.*gating.prototypes"),
        ("learner=slda keep_model=true", "Only GLNs"),
    ],
)
def test_bad_input_names_the_remedy(overrides, message):
    with pytest.raises(UserError, match=message):
        glnpipe.run(*overrides.split())
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run learner.lrr=1", "Did you mean learner.lr"),
        ("run dataset=cifar", "Did you mean cifar10"),
        ("run --seed 3", "as in seed=3"),
        ("run dataset.path=a.csv", "add dataset=arrays|folder|table"),
        ("run seed=0,1", "Add -m"),
        ("run model.layers=[1,", "Cannot read"),
        ("run -m learner.lr=1,-1", "greater than 0"),
        ("sweep quickstrat", "Did you mean quickstart"),
        ("reproduce 4.9", "neither a file nor a name"),
        ("report nowhere", "no directory"),
    ],
)
def test_errors_are_one_line_and_write_nothing(command, message):
    output = cli(*command.split(), fails=True)
    assert message in output
    assert len(output.splitlines()) == 1
    assert not list(Path().iterdir())


def test_hydras_flags_work_and_a_users_config_comes_first():
    write("mine/model/small.yaml", "name: small\nlayers: [7, 1]")
    shown = yaml.safe_load(cli("run", "--cfg", "job", "--config-dir", "mine", "experiment=best"))
    assert (shown["model"]["layers"], shown["dataset"]["name"]) == ([7, 1], "cifar10")


def test_the_thesis_experiment():
    config = compose(["experiment=thesis"])
    names = [part.name for part in (config.dataset, config.encoder, config.scenario, config.learner, config.gating)]
    assert names == ["cifar10", "resnet50_block3", "cir2", "gln_thesis", "prototype"]
    assert (config.model.layers, config.learner.options["lr"], config.gating.options["prototypes"]) == (
        [100, 1],
        0.05,
        50,
    )


@pytest.mark.parametrize("group", ["scenario", "model", "gating"])
def test_every_option_learns(group):
    for option in set(compose.loader.get_group_options(group)) - {"custom"}:
        assert glnpipe.run(f"{group}={option}").final_accuracy > 0.7, option


@pytest.mark.parametrize("path", sorted(bundled("sweeps").glob("*.yaml")), ids=lambda path: path.stem)
def test_bundled_sweeps_are_valid(path):
    file = SearchFile.read(path)
    space = Space(file.space, file.overrides(), compose)
    learners = [saving.make_learner(compose(space.overrides(values))) for values in space.probes()]
    assert len(learners) > 1


def test_validation_cannot_reach_the_test_set():
    x, y = blobs(600, spread=2)
    results = []
    for test in (x, -x):
        np.savez("a.npz", x_train=x, y_train=y, x_test=test, y_test=y)
        results.append(
            [
                glnpipe.run("dataset=arrays", "dataset.path=a.npz", f"split={split}").accuracy
                for split in ("validation", "test")
            ]
        )
    assert results[0][0] == results[1][0]
    assert results[0][1] != results[1][1]


def test_the_example_of_own_code_runs():
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    cli("sweep", "neighbours")
    frame = glnpipe.load_results("outputs/neighbours")
    assert set(frame["learner.name"]) == {"neighbours"}
    assert set(frame["encoder.name"]) == {"none", "profiles"}
    assert frame.query("split == 'test'").final_accuracy.min() > 0.9
