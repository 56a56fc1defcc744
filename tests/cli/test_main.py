import errno
import fcntl
import importlib.util
import json
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import FEW_CELLS, GLNPIPE, blobs, cli, command, compose, write

import glnpipe
from glnpipe.config.compose import Composer
from glnpipe.config.files import SearchFile
from glnpipe.learners import saving
from glnpipe.search.space import Space
from glnpipe.support.errors import UserError
from glnpipe.support.files import bundled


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
        ("gating=null", "choose from gaussian"),
        ("score_every=true", "a number of samples"),
        ("learner.lr=-1", "greater than"),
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
    ("line", "message"),
    [
        ("run learner.lrr=1", "Did you mean learner.lr"),
        ("run dataset=cifar", "Did you mean cifar10"),
        ("run --seed 3", "as in seed=3"),
        ("run dataset.path=a.csv", "add dataset=arrays|folder|table"),
        ("run seed=0,1", "Add -m"),
        ("run model.layers=[1,", "Cannot read"),
        ("run -m learner.lr=1,-1", "learner.lr=-1: it must be greater"),
        ("sweep quickstrat", "Did you mean quickstart"),
        ("reproduce 4.9", "neither a file nor a name"),
        ("run model=stack model.depth=10000000", "less than 100"),
        ("run nowhere.json", "neither key=value nor the one file"),
        ("compare", "Name the learners"),
        ("compare gnl", "no option learner=gnl"),
        ("compare gln slda seed=0,1", "sweep.confirm"),
        ("compare slda ncm learner.lr=3", "under learner=slda"),
        ("encode", "output=features.npz"),
        ("report nowhere", "no directory"),
    ],
)
def test_errors_are_one_line_and_write_nothing(line, message):
    with pytest.raises(UserError, match=re.escape(message)) as caught:
        command(*line.split())
    assert len(str(caught.value).splitlines()) == 1
    assert not list(Path().iterdir())


def test_hydras_flags_work_and_a_users_config_comes_first():
    write("mine/model/tiny.yaml", "name: tiny\nlayers: [7, 1]")
    shown = yaml.safe_load(command("run", "--cfg", "job", "--config-dir", "mine", "experiment=best"))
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
        shorter = ["scenario.total_phases=12"] if option == "cir_sampled" else []
        assert glnpipe.run(f"{group}={option}", FEW_CELLS, *shorter).final_accuracy > 0.7, option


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
                glnpipe.run("dataset=arrays", "dataset.path=a.npz", FEW_CELLS, f"split={split}").accuracy
                for split in ("validation", "test")
            ]
        )
    assert results[0][0] == results[1][0]
    assert results[0][1] != results[1][1]


@pytest.mark.parametrize("stored", ["out/result.json", "out"])
def test_a_result_is_repeated_exactly_or_says_what_has_changed(stored):
    write("counts.csv", "class,T1\n" + "".join(f"{label},20\n" for label in range(10)))
    command("run", "learner=slda", "seed=4", "scenario=custom", "scenario.counts=counts.csv", "output=out")
    write("conf/learner/slda.yaml", (bundled("conf") / "learner/ncm.yaml").read_text())  # defaults play no part
    assert "are those of the earlier run" in command("run", stored, "output=again")
    first, again = (glnpipe.load_results(name).iloc[0] for name in ("out", "again"))
    assert (first.identity, first.class_accuracy) == (again.identity, again.class_accuracy)
    changed = glnpipe.run(stored, "learner.shrinkage=0.5", "scenario=ci").config
    assert (changed["learner"]["shrinkage"], changed["scenario"]["name"], changed["seed"]) == (0.5, "ci", 4)
    write("counts.csv", Path("counts.csv").read_text().replace("20", "5"))
    assert "the file counts.csv of scenario.counts changed" in command("run", stored)


def test_exported_features_give_the_same_result():
    command("encode", "output=digits.npz")
    exported = glnpipe.run("dataset=arrays", "dataset.path=digits.npz", FEW_CELLS)
    assert exported.class_accuracy == glnpipe.run(FEW_CELLS).class_accuracy
    with pytest.raises(UserError, match="exists"):
        command("encode", "output=digits.npz")


@pytest.mark.parametrize(
    ("overrides", "unused"),
    [
        ("learner=slda gating=halfspace", "gating=halfspace has no effect under learner=slda"),
        ("model=linear gating.prototypes=3", "gating.prototypes=3 has no effect under model=linear"),
        ("learner.rule=mine.rule learner.decay=1", "learner.decay=1 has no effect under learner.rule"),
        ("learner.holdout=0 learner.solved_rank=8", "learner.solved_rank=8 has no effect under learner.holdout=0"),
        ("learner=ncm scenario=cir_sampled scenario.zipf_exponent=2", "no effect under scenario.arrival=geometric"),
        ("learner=ncm scenario=cir_sampled scenario.reuse=false", "reuse=false has no effect under scenario=cir_s"),
        ("learner=ncm sweep.trials=3", "sweep.trials=3 has no effect on a single run"),
    ],
)
def test_a_setting_without_effect_is_named(overrides, unused):
    write("mine.py", "def rule(logit, target, rate, memory): return 0.0, memory")
    output = command("run", "scenario.phases=1", *overrides.split())
    assert unused in output
    assert output.count("no effect") == 1


def test_a_limit_on_the_processes_memory_is_heeded():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9, 6 * 10**9))

    line = [*GLNPIPE, "run", "model.layers=[40000,1]", "gating=sampled"]
    done = subprocess.run(line, preexec_fn=limit, capture_output=True, text=True)
    assert re.fullmatch(r"Error: A run needs about .* may use [0-5]\.\d GB\. Lower .*model.layers\.\n", done.stderr)


def test_a_disk_without_locks_is_refused_at_the_start(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    for arguments in (["run"], ["run", "-m"], ["sweep", "quickstart"]):
        with pytest.raises(UserError, match="no file locks"):
            command(*arguments)


def test_paths_that_are_not_utf_8():
    folder = os.fsdecode("données".encode("latin-1"))
    x, y = blobs(spread=0.3)
    Path(folder).mkdir()
    np.savez(f"{folder}/{folder}.npz", x_train=x, y_train=y)
    data = ["dataset=arrays", f"dataset.path={folder}/{folder}.npz", f"output={folder}/out"]
    cli("compare", "ncm", *data, "sweep.trials=1", "sweep.confirm=1")
    (winner,) = Path(folder).rglob("confirmations/*/result.json")
    assert glnpipe.run(winner).final_accuracy == glnpipe.load_results(folder).final_accuracy.min() == 1


def test_overrides_decide_over_a_file_to_repeat():
    glnpipe.run("model=stack", "model.width=2", "gating=halfspace", "scenario.phases=1", "output=scenario=ci")
    shown = yaml.safe_load(command("run", "./scenario=ci", "learner=gln_thesis", "--cfg", "job"))
    assert (shown["gating"]["name"], shown["model"]["name"], shown["scenario"]["phases"]) == ("prototype", "medium", 1)
    assert yaml.safe_load(command("run", "scenario=ci", "--cfg", "job"))["scenario"]["name"] == "ci"
    for override, message in {"model.layers=[4,1]": "under model=stack", "experiment=best": "Use one of them"}.items():
        with pytest.raises(UserError, match=message):
            command("run", "scenario=ci/result.json", override)


@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="PyTorch came without Triton")
def test_a_command_that_has_loaded_triton_ends_quietly():
    script = "import triton; from glnpipe.cli import main; main()"
    assert subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True).stderr == ""


def test_an_experiments_settings_for_its_own_choices_do_not_block_others():
    choices = "defaults: [{override /learner: slda}, {override /dataset: table}]"
    write(
        "conf/experiment/own.yaml",
        f"# @package _global_\n{choices}\ndataset: {{path: a.csv}}\nlearner: {{shrinkage: 0.5}}",
    )
    assert glnpipe.run("experiment=own", "dataset=digits", "learner=ncm").final_accuracy > 0.8
    assert Composer()(["experiment=own", "learner=gln"]).learner.options["shrinkage"] == 0.5
    assert Composer()(["experiment=own", "dataset=digits", "~gating"]).gating is None
    write("conf/experiment/own.yaml", Path("conf/experiment/own.yaml").read_text().replace("shrinkage", "shrinkag"))
    with pytest.raises(UserError, match="shrinkag"):
        glnpipe.run("experiment=own", "dataset=digits", "learner=ncm")
