import json
import os
import shutil
import socket
import sys
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, cli, command, compose, write
from PIL import Image

import glnpipe
from glnpipe.data import encoders
from glnpipe.data.sources import builtin
from glnpipe.data.splits import split
from glnpipe.support.errors import UserError

ARRAYS = "dataset=arrays", "dataset.path=a.npz"
OWN = "encoder._target_=scaling.Scaled", "+encoder.table=table.txt"
SCALING = """
from glnpipe import Encoder
from factors import FACTOR

class Scaled(Encoder):
    def __init__(self, table, image_size):
        self.table = table

    def __call__(self, batch):
        return batch * FACTOR * float(open(self.table).read())

class Learner:
    rate = 1
"""


def save(seed, samples=300):
    x, y = blobs(samples, seed=seed)
    np.savez("a.npz", x_train=x, y_train=y)
    return x


@pytest.fixture
def own_encoder(features, monkeypatch):
    """Reads features as a new process would, with the user's files as they are now."""

    def forget():
        for name in ("scaling", "factors"):
            old_modules.append(sys.modules.pop(name, None))

    def read():
        forget()
        return features(*ARRAYS, *OWN)

    old_modules = []
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write("scaling.py", SCALING), write("factors.py", "FACTOR = 2"), write("table.txt", "1")
    yield read
    forget()


def test_an_own_encoders_imports_and_files_are_part_of_the_key(own_encoder):
    x = save(1)
    np.testing.assert_array_equal(own_encoder().x, 2 * x)
    write("factors.py", "FACTOR = 4")
    np.testing.assert_array_equal(own_encoder().x, 4 * x)
    write("table.txt", "2")
    np.testing.assert_array_equal(own_encoder().x, 8 * x)


def test_comments_learners_and_moved_data_cost_no_encoding(own_encoder, features):
    save(2)
    key = own_encoder().key
    write("scaling.py", "# a comment\n" + SCALING.replace("rate = 1", "rate = 2"))
    assert own_encoder().key == key
    shutil.copy("a.npz", "b.npz")
    assert features(*ARRAYS).key == features("dataset=arrays", "dataset.path=b.npz", "learner=ncm").key


def test_a_setting_that_happens_to_name_a_file_still_counts(features):
    write("t.csv", "a,b,c\n1,2,0.5\n3,4,0.5\n"), write("a", ""), write("b", "")
    table = "dataset=table", "dataset.path=t.csv"
    assert features(*table, "dataset.label=a").x[0, 0] == 2
    assert features(*table, "dataset.label=b").x[0, 0] == 1


def test_a_worker_never_caches_new_data_under_the_old_key(features):
    old = save(3)
    key = features(*ARRAYS).key
    save(4)
    with pytest.raises(UserError, match="While this command was running"):
        _ = features(*ARRAYS, key=key).x
    save(3)
    np.testing.assert_array_equal(features(*ARRAYS).x, old)


def test_images_that_change_before_they_are_encoded_are_not_cached(features):
    def paint(shade):
        Image.new("L", (4, 4), shade).save("images/007/0.png")

    folder = "dataset=folder", f"dataset.path={make_folder(per_class=1)}"
    paint(0)
    waiting = features(*folder)
    paint(255)
    with pytest.raises(UserError, match="While this command was running"):
        _ = waiting.x
    paint(0)
    assert features(*folder).x[0].max() == 0


def write_mnist(shade):
    raw = Path(os.environ["GLNPIPE_DATA"], "MNIST", "raw")
    raw.mkdir(parents=True, exist_ok=True)
    for name in ("train", "t10k"):
        sizes = np.array([2051, 10, 28, 28, 2049, 10], ">i4")
        (raw / f"{name}-images-idx3-ubyte").write_bytes(sizes[:4].tobytes() + bytes([shade] * 7840))
        (raw / f"{name}-labels-idx1-ubyte").write_bytes(sizes[4:].tobytes() + bytes(range(10)))


def test_mnist_counts_by_content_and_needs_no_lock_in_its_root(features, monkeypatch, tmp_path):
    def read_only(*args, **kwargs):
        raise PermissionError("read-only file system")

    monkeypatch.setenv("GLNPIPE_DATA", str(tmp_path))
    monkeypatch.setattr(builtin, "lock_of", read_only)
    for shade in (0, 255):
        write_mnist(shade)
        assert features("dataset=mnist").x.max() == shade / 255


def test_an_interrupted_encoding_carries_on_and_a_damaged_one_is_made_again(features, monkeypatch):
    def encode(self, batch):
        if len(batch) == interrupt_at:
            raise KeyboardInterrupt
        sizes.append(len(batch))
        return batch

    x, sizes, interrupt_at = save(77), [], 44
    monkeypatch.setattr(encoders.Encoder, "__call__", encode)
    data = features(*ARRAYS)
    entry = data._directory
    with pytest.raises(KeyboardInterrupt):
        _ = data.x
    with (entry / "x.partial").open("ab") as file:
        file.write(b"half of a batch" * 9)
    sizes, interrupt_at = [], None
    np.testing.assert_array_equal(features(*ARRAYS).x, x)
    assert sizes == [1, 44]
    os.truncate(entry / "x.npy", 1000)
    np.testing.assert_array_equal(features(*ARRAYS).x, x)


def test_what_was_read_is_described_from_the_cache_too(features):
    def described(*overrides):
        data = features(*overrides)
        _ = data.x
        return data.describe(split(data.classes, data.y, data.is_test, compose([]).holdout, validation=False))

    write("t.csv", "id,a,label\n" + "".join(f"{n},0.5,{'xy'[n % 2]}\n" for n in range(20)))
    for _ in range(2):
        assert described("dataset=table", "dataset.path=t.csv") == [
            "Read 20 samples with 1 feature in 2 classes: 16 for training, and 4 set aside at random for testing.",
            "Left out column 'id' (row numbers); dataset.keep overrules this.",
        ]
    assert described("dataset=digits") == []


@pytest.mark.parametrize("splits", [[""], ["test", "train"]])
def test_exported_features_give_the_same_result(features, splits):
    folder = "dataset=folder", f"dataset.path={make_folder(splits=splits)}", "encoder.image_size=2"
    features(*folder).export(Path("a.npz"))
    first, second = (glnpipe.run(*data, "learner=naive", "seed=3") for data in (folder, ARRAYS))
    assert (first.classes, first.train_counts, first.confusion) == (
        second.classes,
        second.train_counts,
        second.confusion,
    )
    assert first.prequential_accuracy == second.prequential_accuracy


def test_exported_features_keep_a_data_sets_own_class_order(features):
    np.savez("b.npz", x_train=np.eye(3), y_train=["a", "A", "b"], class_order=["b", "a", "A"])
    features("dataset=arrays", "dataset.path=b.npz").export(Path("a.npz"))
    assert (features(*ARRAYS).classes, features(*ARRAYS).y.tolist()) == (["b", "a", "A"], [1, 2, 0])


def test_the_cache_drops_what_has_gone_unused_longest(features, monkeypatch, tmp_path):
    def encode(seed):
        np.savez("a.npz", **dict(zip(("x_train", "y_train"), blobs(1000, 250, seed=seed), strict=True)))  # 1 MB
        data = features("dataset=arrays", "dataset.path=a.npz")
        assert data.x.shape == (1000, 250)
        return data._directory

    monkeypatch.setenv("GLNPIPE_CACHE", str(tmp_path))
    monkeypatch.setenv("GLNPIPE_CACHE_GB", "0.0035")
    entries = [encode(seed) for seed in range(3)] + [Path(write("features/mine/notes.txt", "")).parent]
    for days, entry in enumerate(entries):
        os.utime(entry, (0, 86400 * days))
    encode(0)
    encode(3)
    assert [entry.exists() for entry in entries] == [True, False, True, True]
    monkeypatch.setenv("GLNPIPE_CACHE_GB", "0")
    encode(4)
    assert [entry.exists() for entry in entries] == [True, False, False, True]  # the first was used today
    monkeypatch.setenv("GLNPIPE_CACHE_GB", "5 GB")
    with pytest.raises(UserError, match="GLNPIPE_CACHE_GB=5 GB is no number"):
        encode(5)


def test_a_failed_download_names_the_remedy(features, monkeypatch):
    def offline(*args, **kwargs):
        raise urllib.error.URLError(socket.gaierror("no network"))

    monkeypatch.setattr(urllib.request, "urlopen", offline)
    for name in ("cifar100", "fashion_mnist"):
        with pytest.raises(UserError, match=r"could not be downloaded .* GLNPIPE_DATA"):
            features(f"dataset={name}")


def make_folder(root="images", per_class=12, splits=("",)):
    rng = np.random.default_rng(0)
    for part in splits:
        for name, colour in {"猫": (250, 0, 0), "=dog & <b>": (0, 250, 0), "007": (0, 0, 250)}.items():
            Path(root, part, name).mkdir(parents=True)
            for i in range(per_class):
                pixels = rng.normal(colour, 20, (20 + i, 30, 3)).clip(0, 255).astype(np.uint8)
                Image.fromarray(pixels).save(Path(root, part, name, f"{i}.{'JPG' if i % 2 else 'png'}"))
    return root


def test_own_data_goes_through_every_command():
    x, y = blobs(90, classes=3, spread=0.3)
    x, y = x[y.argsort()], np.array(["007", "=dog & <b>", "猫"])[np.sort(y)]
    pd.DataFrame(x).assign(label=y).to_csv("mes données (1).csv")
    data = ["dataset=table", "dataset.path=mes données (1).csv"]
    assert "=dog & <b>" in cli("run", *data, "output=out/run")
    result = json.loads(Path("out/run/result.json").read_bytes())
    assert set(result["classes"]) == set(y)
    assert result["final_accuracy"] > 0.9
    assert "Best trials" in command(
        "sweep", "quickstart", *data, "sweep.trials=2", "sweep.confirm=1", "output=out/sweep"
    )
    command("report", "out")
    assert len(pd.read_csv("out/summary.csv")) == 4
