import json
import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import optuna
import pandas as pd
import pytest
from helpers import GLNPIPE, cli, compose, write
from toy import TOY, agreed, make_toy, start

import glnpipe
from glnpipe.results.storage import Manifest, open_study
from glnpipe.search.space import Space
from glnpipe.search.study import floor
from glnpipe.support.errors import UserError


@pytest.fixture(autouse=True)
def toy(working_directory):
    make_toy()


def test_quickstart_ends_with_a_command_that_repeats_the_best_trial():
    output = cli("sweep", "quickstart", "sweep.trials=5")
    table = agreed("outputs/quickstart", 5)
    assert list(table.columns[:3]) == ["number", "state", "value"]
    assert (table["gating.hyperplanes"].notna() == (table.gating == "halfspace")).all()
    again = subprocess.run(
        f"{' '.join(GLNPIPE)} {output.split('  glnpipe ')[-1].splitlines()[0]} split=validation output=again",
        shell=True,
    )
    assert again.returncode == 0
    alone, best = (
        glnpipe.load_results("again").iloc[0],
        glnpipe.load_results(f"outputs/quickstart/trials/{table.value.idxmax():04}").iloc[0],
    )
    assert alone.class_accuracy == best.class_accuracy
    confirmed = glnpipe.load_results("outputs/quickstart/confirmations")
    assert (set(confirmed.split), sorted(confirmed.seed)) == ({"test"}, [1000, 1001, 1002])
    assert f"{100 * confirmed.final_accuracy.mean():.1f} ±" in output
    assert Path("outputs/quickstart/best.yaml").exists()


def test_a_sweep_that_is_killed_again_and_again_equals_one_that_is_not():
    cli("sweep", "toy", "learner.nap=0.01", "output=calm")
    rng, command = random.Random(0), ["sweep", "toy", "learner.nap=0.01", "output=rough"]
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        with start(*command, "sweep.trials=13") as process:
            while process.stdout.readline().startswith("Resuming"):
                pass
            time.sleep(rng.uniform(0, 0.2))
            (os.kill if rng.random() < 0.5 else os.killpg)(process.pid, number)
            assert "Traceback" not in process.stdout.read()
    with Path("rough/study.journal").open("a") as journal:
        journal.write('{"op_code":5,"wor')
    Path("rough/study.journal.lock").symlink_to("study.journal")
    cli(*command)
    calm = agreed("calm", 14)
    assert set(calm.state) == {"COMPLETE", "PRUNED"}
    pd.testing.assert_frame_equal(agreed("rough", 14), calm)


def test_a_kill_between_two_draws_changes_no_draw():
    cli("sweep", "toy", "output=whole", "sweep.confirm=0")
    cli("sweep", "toy", "output=cut", "sweep.confirm=0")
    lines = Path("cut/study.journal").read_text().splitlines(keepends=True)
    first_draw = next(i for i, line in enumerate(lines) if '"param_name"' in line and '"trial_id":13' in line)
    Path("cut/study.journal").write_text("".join(lines[: first_draw + 1]))
    assert "Trial 13" in cli("sweep", "toy", "output=cut", "sweep.confirm=0")
    pd.testing.assert_frame_equal(agreed("cut", 14), agreed("whole", 14))


def test_two_commands_share_a_sweep_and_a_cache():
    processes = [start("sweep", "toy", "learner.nap=0.03", f"sweep.workers={n}", GLNPIPE_CACHE="cache") for n in (1, 2)]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    ran = [
        [line.split(":")[0] for line in output.splitlines() if "learner.skill=" in line and line.startswith("Trial")]
        for output in outputs
    ]
    assert all(ran)
    assert sorted(ran[0] + ran[1]) == sorted(f"Trial {n}" for n in range(14))
    assert "".join(outputs).count("Encoding") == 1
    agreed("outputs/toy", 14)


def test_failed_trials_are_recorded_and_the_sweep_goes_on():
    fixed = ["learner.skill=1", "scenario=cir2", "sweep.sampler=grid"]
    cli("sweep", "toy", *fixed, "learner.fault=raise,die,none")
    assert list(agreed("outputs/toy", 3).state) == ["FAIL", "FAIL", "COMPLETE"]
    trials = open_study(Path("outputs/toy"), Manifest.read(Path("outputs/toy"))).trials
    assert [trial.user_attrs.get("error") for trial in trials] == [
        "RuntimeError: as asked",
        "The worker was killed by SIGKILL.",
        None,
    ]


def test_a_combination_that_cannot_run_fails_its_trial_alone():
    space = {"scenario.per_class": [200, 5], "scenario.increment": [4, 1]}  # 5 samples cannot fill 9 phases
    cli("sweep", write("odd.yaml", json.dumps({"config": {"learner": "toy", "sweep.sampler": "grid"}, "space": space})))
    assert list(agreed("outputs/odd", 4).state) == ["COMPLETE"] * 3 + ["FAIL"]


def test_a_sweep_whose_first_trials_all_fail_stops():
    output = cli("sweep", "toy", "learner.fault=raise", fails=True)
    assert "stopped. The last reason: RuntimeError: as asked" in output
    assert "Trial 5" not in output


def test_a_failed_write_loses_nothing():
    cli("sweep", "toy", "sweep.trials=3")
    limit = Path("outputs/toy/study.journal").stat().st_size + 2500  # a full disk, as far as the journal can tell
    done = subprocess.run(
        [*GLNPIPE, "sweep", "toy"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert done.returncode == 1
    assert done.stderr.startswith("Error: ")
    cli("sweep", "toy", "sweep.trials=6")
    agreed("outputs/toy", 6)


def test_changed_settings_are_refused_with_the_difference():
    cli("sweep", "toy", "sweep.trials=1", "sweep.confirm=0")
    assert "learner.nap: 0 -> 1" in cli("sweep", "toy", "learner.nap=1", fails=True)
    assert "space.learner.skill" in cli("sweep", "toy", "learner.skill=interval(0,0.5)", fails=True)
    write("conf/learner/toy.yaml", "{name: toy, _target_: toy.Toy, skill: 1, fault: other, nap: 0}")
    assert "learner.fault: none -> other" in cli("sweep", "toy", fails=True)


def test_replicates_two_objectives_and_early_phases():
    more = [
        "sweep.seeds=2",
        "sweep.objectives=[final_accuracy,bwt]",
        "sweep.tune_phases=3",
        "sweep.prune=null",
        "sweep.trials=4",
    ]
    cli("sweep", "toy", *more)
    trials, table = glnpipe.load_results("outputs/toy/trials"), pd.read_csv("outputs/toy/trials.csv")
    assert list(trials.seed) == [0, 1] * 4
    assert {len(curve) for curve in trials.accuracy} == {3}
    assert list(table.bwt) == pytest.approx(list(trials.groupby("trial").bwt.mean()))
    assert len(glnpipe.load_results("outputs/toy/confirmations").accuracy[0]) == 9
    assert "the first 3 phases only" in Path("outputs/toy/report.html").read_text()


def test_a_grid_picks_up_where_it_stopped():
    command = ["run", "-m", "learner=toy", "learner.nap=0.03", "seed=range(4)"]
    with start(*command) as process:
        assert process.stdout.readline().startswith("Run 1 of 4")
        process.kill()
    (first,) = Path("outputs").glob("*/runs/*/result.json")
    written = first.stat().st_mtime_ns
    assert cli(*command).count(" of 4: ") == 3
    assert first.stat().st_mtime_ns == written
    assert sorted(glnpipe.load_results("outputs").seed) == [0, 1, 2, 3]


def test_pruning_compares_a_phase_with_the_same_phase():
    curves = [{1: 0.9, 2: 0.5 + n / 100, 3: 0.3 + n / 100} for n in range(5)]
    trials = [optuna.trial.create_trial(value=curve[3], intermediate_values=curve) for curve in curves]
    assert floor(trials, 0.5, after=2) == pytest.approx((0, 0.52, 0.32))
    assert floor(trials[:4], 0.5, after=2) == floor(trials, None, after=2) == ()


def test_depth_and_width_and_changes_from_the_command_line():
    space = Space(
        {"model.depth": "range(1,3)", "learner.lr": [1, 2]}, ["model=stack", "learner.lr=3", "model.width=4,8"], compose
    )
    layers = [compose(space.overrides(values)).model.layers for values in space.grid(99)]
    assert layers == [[4, 1], [8, 1], [4, 4, 1], [8, 8, 1]]


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"seed": [0, 1]}, "replicates"),
        ({"learner.lr": 0.1}, "single value"),
        ({"learner.lr": "tag(log, interval(0, 1))"}, "Cannot search"),
        ({"learner.lr": "interval(1, 0)"}, "Cannot search"),
        ({"learner.lr": {"low": 0, "high": 1}}, "must be a list"),
        ({"learner.lr": {"values": [1, 2], "when": {"gating": "halfspce"}}}, "cannot occur"),
        ({"learner.lr": {"values": [1, 2], "when": {"gatng": "halfspace"}}}, "no setting"),
        ({}, "nothing to search"),
    ],
)
def test_mistakes_in_a_space(space, message):
    with pytest.raises(UserError, match=message):
        Space(space, [], compose)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("space: {model.layers: [[4, 1], [4, 2]]}", "last layer"),
        ("space: {gating: [sampled, halfspace], gating.prototypes: [2, 3]}", "under gating=halfspace"),
        ("{config: {learner: slda}, space: {model: [small, deep]}}", "no effect on learner=slda"),
        ("spaces: {}", "no setting spaces"),
        ("space: [", "not valid YAML"),
    ],
)
def test_a_mistake_in_a_sweep_file_comes_before_any_trial(text, message):
    assert message in cli("sweep", write("bad.yaml", text), fails=True)
    assert not Path("outputs").exists()


def test_a_grid_tries_a_failed_run_again():
    command = ["run", "-m", "learner=toy", "learner.fault=raise,none"]
    assert "1 of 2 runs did not complete" in cli(*command, fails=True)
    write("toy.py", TOY.replace('"raise"', '"mended"'))
    assert cli(*command).count(" of 2: ") == 1
