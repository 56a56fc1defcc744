import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import command, write

from glnpipe.cli.flags import flag_parser
from glnpipe.support.errors import UserError


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        ("--help learner.lr=0.125", ["scenario: blurry, ci", "lr: 0.125"]),
        ("--hydra-help", ["--multirun,-m : Run every", "hydra/launcher: basic"]),
        ("--cfg hydra hydra/launcher=slurm", ["SlurmLauncher"]),
        ("--cfg all seed=7", ["BasicLauncher", "seed: 7"]),
        ("-c job -p learner learner=slda", ["# @package learner\nname: slda"]),
        ("--cfg job --resolve seed=7 output=out${seed}", ["output: out7"]),
        ("--info", ["Installed Hydra Plugins", "Config search path", "Defaults Tree"]),
        ("--info defaults-tree scenario=ci", ["scenario: ci\n"]),
    ],
)
def test_flags_that_show_something_run_nothing(flags, shown):
    output = command("run", *flags.split())
    assert [text for text in shown if text not in output] == []
    assert not list(Path().iterdir())


def test_every_flag_of_hydra_is_known():
    source = Path(sys.modules["hydra._internal.utils"].__file__).read_text()
    theirs = {line.strip(' ",') for line in source.splitlines() if line.strip().startswith('"-')}
    assert "--multirun" in theirs
    assert theirs <= set(flag_parser()._option_string_actions)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run -sc", "-sc install=bash"),
        ("run -sc install=ksh", "-sc install=bash"),
        ("sweep quickstart --cfg job", "Use them with `glnpipe run`"),
        ("compare ncm --info", "Use them with `glnpipe run`"),
    ],
)
def test_a_flag_out_of_place_is_refused(line, message):
    with pytest.raises(UserError, match=message):
        command(*line.split())
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("rep", "report reproduce"),
        ("run scenario=cir", "scenario=cir1 scenario=cir2 scenario=cir_sampled scenario=cir_slots"),
        ("run sce", "scenario. scenario="),
        ("run -m seed=0,1 learner=knn learner.k", "learner.k="),
        ("sweep quickstart sweep.tri", "sweep.trials="),
        ("run hydra/launcher=sl", "hydra/launcher=slurm"),
        ("run learner=m", "learner=mine"),
        ("run learner=nobody learner.", ""),
        ("run dataset.path=", ""),
    ],
)
def test_completions(typed, offered, monkeypatch):
    write("conf/learner/mine.yaml", "name: mine")
    monkeypatch.setenv("COMP_LINE", f"glnpipe {typed}")
    assert command("-sc", "query=bash").split() == offered.split()


def test_bash_completes_with_the_installed_script():
    script = """
        eval "$(glnpipe -sc install=bash)"
        complete -p glnpipe
        COMP_LINE='glnpipe run gating=ha' COMP_CWORD=2 hydra_bash_completion
        echo "${COMPREPLY[@]}"
    """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    output = subprocess.check_output(["bash", "-c", script], text=True, env=os.environ | {"PATH": path})
    assert output.endswith("hydra_bash_completion glnpipe\ngating=halfspace\n")
