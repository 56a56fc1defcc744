import psutil
import pytest
from helpers import write

from glnpipe.support import machine

VERSION_2 = {"job/memory.max": "3000", "job/step/memory.max": "max", "job/cpu.max": "50000 100000"}
VERSION_1 = {
    "memory/job/memory.limit_in_bytes": "3000",
    "cpu,cpuacct/cpu.cfs_quota_us": "500",
    "cpu,cpuacct/cpu.cfs_period_us": "1000",
}


@pytest.mark.parametrize(
    ("membership", "files"), [("0::/job/step", VERSION_2), ("4:memory:/job/step\n3:cpu,cpuacct:/job", VERSION_1)]
)
def test_the_limits_of_a_control_group_above_ours(membership, files, tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / write("membership", membership))
    assert machine.memory() == psutil.virtual_memory().total
    for name, text in files.items():
        write(name, text)
    assert (machine.memory(), machine.memory(processes=3), machine.cores()) == (3000, 1000, 1)
