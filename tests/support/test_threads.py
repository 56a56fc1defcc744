import os
import subprocess
import sys

LATE_IMPORT = """
from threadpoolctl import threadpool_info
from glnpipe.support.threads import one_blas_thread

with one_blas_thread():
    import scipy.linalg
with one_blas_thread():
    assert all(library["num_threads"] == 1 for library in threadpool_info() if library["user_api"] == "blas")
"""


def test_the_limit_reaches_a_blas_that_is_imported_late():
    subprocess.run([sys.executable, "-c", LATE_IMPORT], env=os.environ | {"OMP_NUM_THREADS": "2"}, check=True)
