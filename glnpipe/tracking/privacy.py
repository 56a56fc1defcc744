"""Takes directories, the user's name and the host's out of whatever goes to W&B."""

import functools
import getpass
import re
import socket
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

_PATH_KEYS = "path", "test_path", "weights", "counts"
_ANONYMOUS = {"", "admin", "localhost", "root", "test", "user"}  # these name nobody, and may name a class
# A folder's name may hold any character. After a space, or a sign that opens a value, a slash starts the next path.
_FOLDERS = re.compile(
    r"""(?:(?<![\w.)\]}])|(?<=\\n)) (?:~[\w.-]*|\.\.?)? /+ (?=[^\s/]) (?:[^/\n]* (?<![\s=(\[,]) (?<![\s=(\[,]['"]) /)*
      | (?<!\w) (?:[A-Za-z]:[\\/]|\\\\) (?:[^\\/\n:]* (?<!\s) [\\/])*""",
    re.VERBOSE,
)


@functools.cache
def _names() -> dict[str, str]:
    """Each private word, and what stands for it."""
    host = socket.gethostname()
    names = {host: "HOST", host.partition(".")[0]: "HOST"}
    with suppress(KeyError, OSError, RuntimeError):  # a container's user may have no name
        names |= {Path.home().name: "USER", getpass.getuser(): "USER"}
    return {name: word for name, word in names.items() if name not in _ANONYMOUS}


def public(value: Any, key: str = "") -> Any:
    """A text, or a config, with paths cut down to file names, and without the names of the user and the host.

    >>> public({"error": "Cannot read '/home/o'brien/my data/a.csv' or /tmp/b.csv", "classes": ["T-shirt/top"]})
    {'error': "Cannot read 'a.csv' or b.csv", 'classes': ['T-shirt/top']}
    """
    if isinstance(value, dict):
        return {_without_folders(name): public(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [public(item, key) for item in value]
    if not isinstance(value, str):
        return value
    text = PurePath(value).name if key in _PATH_KEYS else _without_folders(value)
    for name, word in _names().items():
        text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", word, text)
    return text


def _without_folders(text: str) -> str:
    return _FOLDERS.sub("", text)
