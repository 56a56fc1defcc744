import getpass
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import write
from tracking.made_up import result

from glnpipe.tracking import privacy
from glnpipe.tracking.privacy import public


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dataset.path='/home/o\\'brien/my data/a.csv' seed=1", "dataset.path='a.csv' seed=1"),
        ("x=/data/james'/R&D (old)/v1, final/a:b/a.csv y=[/a/b.npy,/c/d.npy]", "x=a.csv y=[b.npy,d.npy]"),
        ('File "/srv/code/mine.py", line 3\n  open("~/x/y.txt")', 'File "mine.py", line 3\n  open("y.txt")'),
        ("../../up/there.csv has no space in /scratch", "there.csv has no space in scratch"),
        (r"b'Failed:\n/home/x/a.csv'", r"b'Failed:\na.csv'"),
        (r"Cannot read C:\Users\O'Brien\a.csv or \\nas\share\b.csv", "Cannot read a.csv or b.csv"),
        ("postgresql://me:secret@db.lab/study", "postgresql:study"),
        ("T-shirt/top, cat / dog, 1/2, (a)/(b), timm/vit.lvd142m, /", None),
    ],
)
def test_paths_are_cut_to_file_names(text, expected):
    assert public(text) == (expected or text)


def test_the_user_and_the_host_are_replaced_as_words(monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "ann")
    monkeypatch.setattr(socket, "gethostname", lambda: "gpu7.lab.org")
    monkeypatch.setattr(privacy, "_names", privacy._names.__wrapped__)
    assert public(["ann_data on gpu7.lab.org, gpu7", "scanner"]) == ["USER_data on HOST, HOST", "scanner"]


SCRIPT = """
from pathlib import Path
from glnpipe.config.schema import Wandb
from glnpipe.results.record import Result
from glnpipe.tracking.runs import Tracker
root = Path("brienne's grid").resolve()
tracker = Tracker(Wandb(), root)
for path in root.rglob("result.json"):
    tracker.finish(path.parent)
tracker.close()
"""


def test_the_server_receives_no_path_and_no_name_of_user_or_host(server, tmp_path):
    host, path = socket.gethostname(), f"{tmp_path}/o'hara's data/a.csv"
    config = {"dataset": {"name": "table", "path": path, "files": [path], "by_file": {path: host}}}
    made = result(f"dataset.path='{path}'", classes=[path, "brienne", host], config=config, metrics={path: [1, 2, 3]})
    made.commits = {"project": "c0ffee" * 5}
    made.write(Path("brienne's grid/runs/a-0123456789ab"))
    made.failed(f"brienne@{host} cannot read {path}").write(Path("brienne's grid/runs/b-0123456789ab"))
    script = write(tmp_path / "script.py", SCRIPT)
    subprocess.run([sys.executable, script], check=True, env=os.environ | {"LOGNAME": "brienne"})

    assert [run.about["displayName"] for run in server.runs.values()] == ["dataset.path='a.csv'"] * 2
    assert {run.about["groupName"] for run in server.runs.values()} == {"USER's grid"}
    received = "\n".join(server.received)
    assert "cannot read a.csv" in received
    secrets = [str(tmp_path), tmp_path.name, sys.prefix, "script.py", "hara", "brienne", "c0ffee"]
    if host not in privacy._ANONYMOUS:
        secrets += [f'"{host}"', f"@{host}", f"/{host}"]
    assert [secret for secret in secrets if secret in received] == []
