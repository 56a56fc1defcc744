"""The cores and memory that this process may really use."""

import math
import os
from pathlib import Path

import psutil

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cores() -> int:
    """The least of the processor affinity, a container's quota and `OMP_NUM_THREADS`."""
    limits = [os.process_cpu_count() or 1]
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        limits += [math.ceil(quota / period) for quota, period in _cgroup_limits(*files)]
    if os.environ.get("OMP_NUM_THREADS", "").isdigit():
        limits.append(int(os.environ["OMP_NUM_THREADS"]))
    return max(min(limits), 1)


def memory(processes: int = 1) -> int:
    """The bytes for each of several processes: a share of the machine's or the container's, within `ulimit`."""
    totals = [total for name in ("memory.max", "memory.limit_in_bytes") for (total,) in _cgroup_limits(name)]
    limits = [min([psutil.virtual_memory().total, *totals]) // processes]
    process = psutil.Process()
    if hasattr(process, "rlimit"):
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                limits.append(max(limit - taken, 0))
    return min(limits)


def _cgroup_limits(*files: str) -> list[list[int]]:
    """The numbers in these files, for each control group above this process that sets a limit in them."""
    limits = []
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, group = line.split(":", 2)
        for level in (Path(group), *Path(group).parents):
            paths = [_CGROUPS / controllers / level.relative_to("/") / name for name in files]
            if all(os.access(path, os.R_OK) for path in paths):
                words = [word for path in paths for word in path.read_text().split()]
                if all(word.isdigit() for word in words):  # "max" and -1 stand for no limit
                    limits.append(list(map(int, words)))
    return limits
