import os
import subprocess
import sys
from pathlib import Path

from helpers import write

KERNEL = """
import numba
from limits import LIMIT
from glnpipe.learners.kernels import kernel

@kernel
def limit():
    return LIMIT
"""


def test_compiled_code_is_keyed_by_other_files_and_by_the_processor(tmp_path):
    def run(**environment):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "numba")} | environment
        script = "import mine, numba; print(mine.limit(), len(mine.limit.stats.cache_hits), numba.config.CACHE_DIR)"
        printed = subprocess.check_output([sys.executable, "-B", "-c", script], env=environment, text=True)
        value, hits, usual = printed.split(maxsplit=2)
        assert Path(usual.strip()) == tmp_path / "numba"
        return int(value), int(hits)

    write("mine.py", KERNEL)
    write("limits.py", "LIMIT = 1")
    unused = Path(write("numba/glnpipe/unused/kernel.nbc", "")).parent
    os.utime(unused, (0, 0))
    assert [run(), run()] == [(1, 0), (1, 1)]
    assert not unused.exists()
    write("limits.py", "LIMIT = 2")
    assert run() == run(NUMBA_CPU_NAME="nehalem", NUMBA_CPU_FEATURES="") == (2, 0)
    assert len(list(Path("numba/glnpipe").iterdir())) == 3
