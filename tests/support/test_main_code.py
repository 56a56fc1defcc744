import subprocess
import sys

from helpers import write

SCRIPT = """
import dataclasses, functools
from glnpipe.support.code import code_digest, unload_if_edited
from helper import width

@dataclasses.dataclass
class Options:
    depth: int

def digest(size, depth):
    source = f'''
OPTIONS = Options({depth})
class Mine:
    name: str = 'mine'
    @functools.cached_property
    def size(self):
        return {size} * OPTIONS.depth * width()
'''
    exec(source, globals())
    return code_digest("__main__.Mine")

print(digest(1, 1), digest(1, 1), digest(2, 1), digest(1, 2))
open("helper.py", "a").write("0")
unload_if_edited()
try:
    digest(1, 1)
except ValueError as error:
    print(error)
from helper import width
print(digest(1, 1))
"""


def test_a_scripts_definitions_count_by_what_they_do():
    outputs = []
    for _ in range(2):
        write("helper.py", "def width(): return 1")
        outputs.append(subprocess.check_output([sys.executable, write("script.py", SCRIPT)], text=True))
    assert outputs[0] == outputs[1]
    before, refusal, after = outputs[0].splitlines()
    first, again, *others = before.split()
    assert first == again
    assert len({first, *others, after}) == 4
    assert "helper.width has been edited" in refusal
