"""Real servers, started here, real installs, and other processors: `make integration`. The servers need root."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import GLNPIPE, cli, write
from toy import agreed, make_toy, start

from glnpipe.learners.gln.fast import simd

pytestmark = pytest.mark.integration
ROOT = Path(__file__).parent.parent
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
PASSWORD = "s3cret-Pa55"

SLURM_CONF = """
ClusterName=local
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
KillWait=1
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/ctld.pid
SlurmdPidFile={root}/d.pid
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """A one-node cluster in a network namespace of its own. Yields the prefix that runs a command there."""
    if not shutil.which("slurmctld") or os.geteuid():
        pytest.skip("needs slurmctld, slurmd and root")
    monkeypatch.setenv(
        "SLURM_CONF",
        write(tmp_path / "slurm.conf", SLURM_CONF.format(host=socket.gethostname().split(".")[0], root=tmp_path)),
    )
    script = "ip link set lo up; ip addr add 127.0.0.2/8 dev lo; mkdir state spool; slurmctld -D & slurmd -D & wait"
    with Path("slurm.log").open("w") as log:
        daemons = subprocess.Popen(
            ["unshare", "-n", "sh", "-c", script], stdout=log, stderr=log, start_new_session=True
        )
    inside = ["nsenter", "-n", "-t", str(daemons.pid)]
    try:
        wait_until(Path("d.pid").exists)
        wait_until(lambda: "idle" in subprocess.run([*inside, "sinfo"], capture_output=True, text=True).stdout)
        yield inside
    finally:
        os.killpg(daemons.pid, signal.SIGKILL)
        daemons.wait()


def test_a_sweep_on_slurm_survives_a_cancelled_job(slurm):
    make_toy()
    options = ["hydra/launcher=slurm", "hydra.launcher.cpus_per_task=1", "sweep.workers=2", "learner.nap=0.1"]
    with subprocess.Popen(
        [*slurm, *GLNPIPE, "sweep", "toy", *options], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as driver:
        wait_until(lambda: len(list(Path("outputs").rglob("result.json"))) > 2 or driver.poll() is not None)
        finished = {path: path.stat().st_mtime_ns for path in sorted(Path("outputs").rglob("result.json"))[:1]}
        assert set(run(*slurm, "squeue", "-h", "-o", "%m").split()) == {"2G"}
        run(*slurm, "scancel", run(*slurm, "squeue", "-h", "-o", "%i").split()[0])
        try:
            output = driver.communicate(timeout=120)[0]
        finally:
            driver.kill()
    assert driver.returncode == 0, output
    assert "on test over 1 fresh seed" in output
    assert "FAIL" not in set(agreed("outputs/toy", 14).state)
    assert finished == {path: path.stat().st_mtime_ns for path in finished}


def test_a_comparison_on_slurm_is_not_held_to_this_machines_memory(slurm):
    options = ["hydra/launcher=slurm", "hydra.launcher.cpus_per_task=1", "sweep.trials=1", "sweep.confirm=1"]
    run(*slurm, *GLNPIPE, "compare", "gln", "random", *options, "sweep.workers=5000", "output=out", timeout=300)
    assert "gln" in Path("out/comparison.csv").read_text()


@pytest.fixture
def postgres():
    if not POSTGRES:
        pytest.skip("needs PostgreSQL")
    user = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
    with ExitStack() as cleanup, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        root = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        root.chmod(0o777)
        run(
            POSTGRES / "initdb",
            "-D",
            root / "db",
            "-U",
            "lab",
            "-A",
            "scram-sha-256",
            "--pwfile",
            write(root / "pw", PASSWORD),
            **user,
        )
        options = f"-h 127.0.0.1 -p {port} -k {root}"
        run(POSTGRES / "pg_ctl", "-D", root / "db", "-l", root / "log", "-o", options, "-w", "start", **user)
        cleanup.callback(run, POSTGRES / "pg_ctl", "-D", root / "db", "-m", "immediate", "stop", **user)
        yield f"postgresql+psycopg://lab:{PASSWORD}@127.0.0.1:{port}/postgres"


def test_two_processes_share_a_study_in_postgresql_and_keep_its_password(postgres, monkeypatch):
    make_toy()
    monkeypatch.setenv("GLNPIPE_STORAGE", postgres)
    processes = [start("sweep", "toy", "learner.nap=0.05", "wandb.mode=offline") for _ in range(2)]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    assert all("learner.skill=" in output.partition("Best trials")[0] for output in outputs)
    agreed("outputs/toy", 14)
    assert not Path("outputs/toy/study.journal").exists()
    outputs.append(
        cli("sweep", "toy", "learner.nap=0.05", fails=True, GLNPIPE_STORAGE=postgres.replace("lab:", "nobody:"))
    )
    assert "Cannot use the database" in outputs[-1]
    assert PASSWORD not in "".join(outputs)
    assert not [path for path in Path().rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_anywhere_and_stays_untouched(source, tmp_path, monkeypatch):
    """The new environment borrows this one's dependencies, but not its editable glnpipe."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python, (site,) = tmp_path / "env/bin/python", tmp_path.glob("env/lib/*/site-packages")
    package = f"git+{ROOT.resolve().as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", "dist", ROOT)
        (package,) = Path("dist").iterdir()
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", package)
    write(site / "borrowed.pth", sysconfig.get_path("purelib"))
    assert run(python, "-c", "import glnpipe; print(glnpipe.__file__)").startswith(str(site))
    before = {path: path.stat().st_mtime_ns for path in site.rglob("*")}
    Path("work").mkdir()
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    assert "Best trials" in run(tmp_path / "env/bin/glnpipe", "sweep", "quickstart", cwd="work", env=environment)
    assert Path("work/outputs/quickstart/report.html").exists()
    assert before == {path: path.stat().st_mtime_ns for path in site.rglob("*")}


@pytest.mark.skipif(not simd.AVX2, reason="the processor has no AVX2")
@pytest.mark.parametrize(("name", "features"), [("haswell", "+avx2,+fma"), ("generic", "")])
def test_kernels_for_older_processors(name, features):
    """The kernels differ with the instruction set, and the other tests see only this machine's."""
    environment = os.environ | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    check = f"from glnpipe.learners.gln.fast import simd; assert (simd.LANES, simd.AVX2) == (8, {bool(features)})"
    for command in (["-c", check], ["-m", "pytest", "-q", "tests/learners/gln"]):
        subprocess.run([sys.executable, *command], cwd=ROOT, env=environment, check=True)
