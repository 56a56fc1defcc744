import json
import os
import random
import resource
import shutil
import signal
import subprocess
import textwrap
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import GLNPIPE, command, write
from toy import TOY, agreed, make_toy, start

import glnpipe
from glnpipe.results.storage import Manifest, open_study
from glnpipe.support.errors import UserError


@pytest.fixture(autouse=True)
def toy(working_directory, no_figures):
    make_toy()


def test_quickstart_ends_with_a_command_that_repeats_the_best_trial():
    output = command("sweep", "quickstart", "sweep.trials=5")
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
    command("sweep", "toy", "learner.nap=0.01", "output=calm")
    rng, arguments = random.Random(0), ["sweep", "toy", "learner.nap=0.01", "output=rough"]
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        with start(*arguments, "sweep.trials=13") as process:
            assert any(line.startswith("Trial ") for line in process.stdout)
            time.sleep(rng.uniform(0, 0.2))
            (os.kill if rng.random() < 0.5 else os.killpg)(process.pid, number)
            assert "Traceback" not in process.stdout.read()
    with Path("rough/study.journal").open("a") as journal:
        journal.write('{"op_code":5,"wor')
    Path("rough/study.journal.lock").symlink_to("study.journal")
    command(*arguments)
    calm = agreed("calm", 14)
    assert set(calm.state) == {"COMPLETE", "PRUNED"}
    pd.testing.assert_frame_equal(agreed("rough", 14), calm)


def test_a_kill_between_two_draws_changes_no_draw():
    command("sweep", "toy", "output=whole", "sweep.confirm=0")
    shutil.copytree("whole", "cut")
    lines = Path("cut/study.journal").read_text().splitlines(keepends=True)
    first_draw = next(i for i, line in enumerate(lines) if '"param_name"' in line and '"trial_id":13' in line)
    Path("cut/study.journal").write_text("".join(lines[: first_draw + 1]))
    assert "Trial 13" in command("sweep", "toy", "output=cut", "sweep.confirm=0")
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
    fixed = ["learner.skill=1", "learner.style=plain", "sweep.sampler=grid"]
    command("sweep", "toy", *fixed, "learner.fault=raise,die,die once")
    assert list(agreed("outputs/toy", 3).state) == ["FAIL", "FAIL", "COMPLETE"]
    trials = open_study(Path("outputs/toy"), Manifest.read(Path("outputs/toy"))).trials
    assert [trial.user_attrs.get("error") for trial in trials] == [
        "RuntimeError: as asked",
        "The worker was killed by SIGKILL.",
        None,
    ]


def test_a_combination_that_cannot_run_fails_its_trial_alone():
    refusing = TOY.replace("twist=0):", "twist=0):\n        if skill == twist == 1: raise UserError('no')")
    write("cheap.py", refusing + "from glnpipe import UserError")
    space = {"learner.skill": [0.5, 1], "learner.twist": [0, 1]}
    command(
        "sweep", write("odd.yaml", json.dumps({"config": {"learner": "toy", "sweep.sampler": "grid"}, "space": space}))
    )
    assert list(agreed("outputs/odd", 4).state) == ["COMPLETE"] * 3 + ["FAIL"]


def test_a_sweep_whose_first_trials_all_fail_stops():
    with pytest.raises(UserError, match=r"stopped\. The last reason: RuntimeError: as asked"):
        command("sweep", "toy", "learner.fault=raise")
    assert list(agreed("outputs/toy", 5).state) == ["FAIL"] * 5


def test_a_failed_write_loses_nothing():
    command("sweep", "toy", "sweep.trials=3")
    limit = Path("outputs/toy/study.journal").stat().st_size + 2500  # a full disk, as far as the journal can tell
    done = subprocess.run(
        [*GLNPIPE, "sweep", "toy"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: ")
    command("sweep", "toy", "sweep.trials=6")
    agreed("outputs/toy", 6)


def test_changed_settings_are_refused_with_the_difference():
    command("sweep", "toy", "sweep.trials=1", "sweep.confirm=0")
    for override, difference in {
        "learner.nap=1": "learner.nap: 0 -> 1",
        "learner.skill=interval(0,0.5)": "space.learner.skill",
    }.items():
        with pytest.raises(UserError, match=difference):
            command("sweep", "toy", override, "sweep.allow_changes=true")
    write("conf/learner/toy.yaml", "{name: toy, _target_: cheap.Toy, skill: 1, fault: other, nap: 0, style: plain}")
    with pytest.raises(UserError, match="fault: none -> other"):
        command("sweep", "toy")


def test_changed_code_is_refused_unless_the_user_says_to_go_on():
    command("sweep", "toy", "sweep.trials=2")
    write("cheap.py", "# a comment\n" + TOY)
    assert "Run 1" not in command("sweep", "toy", "sweep.trials=2")
    write("cheap.py", TOY.replace("63 *", "7 *"))
    with pytest.raises(UserError, match=r"the code of cheap\.Toy changed.*allow_changes"):
        command("sweep", "toy", "sweep.trials=3")
    command("sweep", "toy", "sweep.trials=3", "sweep.allow_changes=true")
    assert "cheap.Toy changed" in Manifest.read(Path("outputs/toy")).changes[0]
    frame = glnpipe.load_results("outputs/toy")
    assert list(frame.sources[frame.split == "test"]) == list(frame.sources[frame.trial == 2])


def test_a_file_that_changes_under_a_sweep_stops_it():
    write("cheap.py", TOY.replace("time.sleep(self.nap)", "open('notes.txt', 'a').write('more')"))
    with pytest.raises(UserError, match=r"While this command was running, the file notes\.txt"):
        command("sweep", "toy", f"learner.style={write('notes.txt', '')}")
    assert list(glnpipe.load_results("outputs").trial) == [0]


def test_an_extended_sweep_leaves_out_the_former_winner():
    arguments = ["sweep", "toy", "learner.skill=0.02,1", "learner.style=plain", "sweep.sampler=grid"]
    command(*arguments, "sweep.trials=1")
    command(*arguments, "sweep.trials=2")
    assert list(glnpipe.load_results("outputs/toy/confirmations")["learner.skill"]) == [1]
    assert len(glnpipe.load_results("outputs/toy/confirmations", superseded=True)) == 2


def test_a_deleted_result_is_made_again():
    command("sweep", "toy")
    table = agreed("outputs/toy", 14)
    numbers = [table.number[table.state == state].max() for state in ("COMPLETE", "PRUNED")]
    paths = [Path(f"outputs/toy/trials/{number:04}/result.json") for number in numbers]
    curves = [json.loads(path.read_text())["accuracy"] for path in paths]
    for path in paths:
        path.unlink()
    command("sweep", "toy")
    assert [json.loads(path.read_text())["accuracy"] for path in paths] == curves
    pd.testing.assert_frame_equal(agreed("outputs/toy", 14), table)


def test_each_scenario_gets_its_own_search_and_winner():
    command("sweep", "toy", "scenario=ci,cir2", "sweep.trials=3")
    for name in ("ci", "cir2"):
        agreed(f"outputs/toy/scenario={name}", 3)
        assert f"scenario={name}" in Manifest.read(Path(f"outputs/toy/scenario={name}")).winner.command
    frame = glnpipe.load_results("outputs")
    assert sorted(frame["scenario.name"][frame.split == "test"]) == ["ci", "cir2"]


def test_choices_keep_their_spelling():
    config = "config: {learner: toy, sweep.sampler: grid, output: 2024.10}"
    command("sweep", write("s.yaml", config + "\nspace: {learner.style: ['1.10', 'true', 'R&D']}"))
    assert list(glnpipe.load_results("2024.10/trials")["learner.style"]) == ["1.10", "true", "R&D"]


def test_replicates_two_objectives_and_early_phases():
    more = [
        "sweep.seeds=2",
        "sweep.objectives=[final_accuracy,bwt]",
        "sweep.tune_phases=3",
        "sweep.prune=null",
        "sweep.trials=4",
    ]
    command("sweep", "toy", *more)
    trials, table = glnpipe.load_results("outputs/toy/trials"), pd.read_csv("outputs/toy/trials.csv")
    assert list(trials.seed) == [0, 1] * 4
    assert {len(curve) for curve in trials.accuracy} == {3}
    assert list(table.bwt) == pytest.approx(list(trials.groupby("trial").bwt.mean()))
    assert len(glnpipe.load_results("outputs/toy/confirmations").accuracy[0]) == 9
    assert "the first 3 phases only" in Path("outputs/toy/report.html").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("space: {model.layers: [[4, 1], [4, 2]]}", "last layer"),
        ("space: {gating: [sampled, halfspace], gating.prototypes: [2, 3]}", "under gating=halfspace"),
        ("{config: {learner: slda}, space: {model: [small, deep]}}", "no effect on learner=slda"),
        ("space: {learner.lr: [1, 2], scenario.imbalance: 'interval(1,9)'}", "search of its own"),
        ("space: {scenario: [ci, cir2]}", "nothing to search"),
        ("{config: {sweep.objectives: [acc]}, space: {learner.lr: [1, 2]}}", "no metric acc"),
        ("{config: {sweep.confirm: 1000000000}, space: {learner.lr: [1, 2]}}", "less than or equal to 1000"),
        ("{config: {scenario.increment: '${gating.prototypes}'}, space: {gating.prototypes: [1, 2]}}", "the scenario"),
        ("spaces: {}", "no setting spaces"),
        ("space: [", "not valid YAML"),
    ],
)
def test_a_mistake_in_a_sweep_file_comes_before_any_trial(text, message):
    with pytest.raises(UserError, match=message):
        command("sweep", write("bad.yaml", text))
    assert not Path("outputs").exists()


def test_rounding_does_not_decide_between_trials_with_equal_scores():
    learner = """
    import numpy as np
    from glnpipe import Learner

    class Hits(Learner):
        def __init__(self, order=1):
            self.hits = [1, 2, 3][::order]  # in floats, 0.1 + 0.2 + 0.3 exceeds 0.3 + 0.2 + 0.1

        def learn(self, x, y): ...

        def predict(self, x):  # of ten samples of each class
            return np.array([c if n < self.hits[c] else (c + 1) % 3 for c in range(3) for n in range(10)])
    """
    write("hits.py", textwrap.dedent(learner))
    write("sweeps/tie.yaml", "{config: {learner: hits.Hits, scenario: iid}, space: {learner.order: [-1, 1]}}")
    x, y = np.random.default_rng(0).normal(size=(300, 2)), np.arange(300) % 3
    np.savez("a.npz", x_train=x, y_train=y, x_test=x + 1, y_test=y)
    output = command("sweep", "tie", "dataset=arrays", "dataset.path=a.npz", "sweep.sampler=grid", "sweep.confirm=0")
    assert "the winner is merely the first" in output
