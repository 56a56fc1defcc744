import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import write

from glnpipe.support import code
from glnpipe.support.code import code_digest, is_own_code

MINE = '''
"""A module."""
import functools
from numpy import mean as middle
from parts.scale import FACTOR
import parts.shift
import patches

TABLE = {}
TABLE["a"] = 1

def register(function):
    TABLE[function.__name__] = function

@register
def registered():
    return 7

@functools.cache
def cached():
    return 9

def rule(x):
    """Scales."""
    return FACTOR * middle(x) + parts.shift.shift() + TABLE["a"]

type Unused = int

def unrelated():
    return 1
'''
FILES = {
    "mine.py": MINE,
    "parts/scale.py": "FACTOR = 2\nOTHER = 1",
    "parts/shift.py": "def shift():\n    return 3\ndef other():\n    return 5",
    "patches.py": "import numpy\nnumpy.seterr(all='warn')",
}


@pytest.fixture
def digest_of(tmp_path, monkeypatch):
    def digest(files):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        for name, text in files.items():
            write(folder / name, text)
        monkeypatch.setattr(sys, "path", [str(folder), *(path for path in sys.path if str(tmp_path) not in path)])
        importlib.invalidate_caches()
        return code_digest("mine.rule")

    return digest


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("FACTOR * ", "FACTOR / ", True),
        ("FACTOR = 2", "FACTOR = 4", True),
        ("return 3", "return 4", True),
        ("mean as", "median as", True),
        ('TABLE["a"] = 1', 'TABLE["a"] = 2', True),
        ("'warn'", "'ignore'", True),
        ("return 7", "return 8", True),
        ("return 9", "return 10", False),
        ("return 5", "return 6", False),
        ("Scales.", "Multiplies.", False),
        ("TABLE = {}", "# a comment\n\nTABLE = { }", False),
        ("return 1", "return 2", False),
        ("OTHER = 1", "OTHER = 2", False),
        ("scale", "moved", False),
        ("Unused = int", "Unused = str", False),
    ],
)
def test_only_code_that_can_run_counts(digest_of, old, new, counts):
    changed = {name.replace(old, new): text.replace(old, new) for name, text in FILES.items()}
    assert changed != FILES
    assert (digest_of(FILES) != digest_of(changed)) == counts


def test_text_that_names_code(digest_of):
    digest_of(FILES)
    names = ["mine.rule", "glnpipe.Learner", "mine", "mine.csv", "numpy.mean", "resnet50.tv_in1k", "a b.c", ""]
    assert [name for name in names if is_own_code(name)] == names[:2]


def test_glnpipes_own_digests_are_kept_until_one_of_its_files_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("GLNPIPE_CACHE", str(tmp_path / "cache"))
    shutil.copytree(Path(code.__file__).parent, "glnpipe/support", ignore=shutil.ignore_patterns("__pycache__"))
    write("glnpipe/__init__.py", "")
    write("glnpipe/model.py", "from glnpipe.limits import LIMIT\ndef rule():\n    return LIMIT")

    def digest_after(statement):
        script = f"from glnpipe.support.code import *; {statement}; print(code_digest('glnpipe.model.rule'), end='')"
        return subprocess.check_output([sys.executable, "-B", "-c", script], text=True)

    write("glnpipe/limits.py", "LIMIT = 1")
    first = digest_after("pass")
    (kept,) = Path("cache").glob("digests/*/*")
    kept.write_text("as kept")
    assert digest_after("pass") == "as kept"
    assert digest_after("Path('glnpipe/limits.py').write_text('LIMIT = 1  # edited while it runs')") == first
    write("glnpipe/limits.py", "LIMIT = 2")
    assert digest_after("pass") not in (first, "as kept")
