"""Timing whole `glnpipe` processes."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
GLNPIPE = [sys.executable, "-m", "glnpipe"]
os.environ["WANDB_MODE"] = "offline"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed glnpipe has its bytecode


class Usage(NamedTuple):
    seconds: float
    gigabytes: float  # the peak of the largest process
    remark: str = ""


class Version(NamedTuple):
    """A glnpipe's source, and the Python that runs it."""

    folder: Path
    python: Path


NOW = Version(ROOT, Path(sys.executable))


def timed(command: str, version: Version = NOW, fails: bool = False) -> Usage:
    return timed_process([str(version.python), "-m", "glnpipe", *shlex.split(command)], version, fails)


def timed_process(arguments: list[str], version: Version, fails: bool = False) -> Usage:
    environment = os.environ | {"PYTHONPATH": str(version.folder)}
    with Path("log.txt").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=log, stderr=log, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
    if bool(status) != fails:
        sys.exit(f"{shlex.join(arguments)}\n{Path('log.txt').read_text()}")
    return Usage(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)


def finish_times(root: str) -> list[float]:
    """When each trial of a sweep wrote its result."""
    return [path.stat().st_mtime for path in sorted(Path(root).glob("trials/*/result.json"))]
