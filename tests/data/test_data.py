import json
import os
import socket
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import torchvision
from helpers import blobs, cli, compose, write
from PIL import Image

from glnpipe.data import encoders
from glnpipe.data.features import Features
from glnpipe.support.errors import UserError

CLEAN = "a,b,label\n1.5,2,NA\n3,4,007\n5,-6e1,NA\n"


def features(*overrides):
    config = compose(list(overrides))
    return Features(config.dataset, config.encoder, "cpu")


def table(text, *overrides):
    Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return features("dataset=table", "dataset.path=t.csv", *overrides)


def make_folder(root="images", per_class=12, splits=("",)):
    rng = np.random.default_rng(0)
    for split in splits:
        for name, colour in {"猫": (250, 0, 0), "=dog & <b>": (0, 250, 0), "007": (0, 0, 250)}.items():
            Path(root, split, name).mkdir(parents=True)
            for i in range(per_class):
                pixels = rng.normal(colour, 20, (20 + i, 30, 3)).clip(0, 255).astype(np.uint8)
                Image.fromarray(pixels).save(Path(root, split, name, f"{i}.{'JPG' if i % 2 else 'png'}"))
    return root


@pytest.mark.parametrize(
    ("text", "overrides"),
    [
        (CLEAN, []),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), []),
        (CLEAN.replace(",", "\t"), []),
        (CLEAN.replace(",", ", "), []),
        (CLEAN.replace("\n", ",\n") + ",,,\n\n", []),
        (CLEAN.replace(",", ";").replace(".", ","), ["dataset.decimal=comma"]),
        (',"a",b,label\n0,"1.5",2,NA\n1,3,4,"007"\n2,5,-60,NA', ["dataset.ignore=['#1']"]),
    ],
)
def test_tables_as_spreadsheets_save_them(text, overrides):
    data = table(text, *overrides)
    assert data.x.tolist() == [[1.5, 2], [3, 4], [5, -60]]
    assert [data.classes[index] for index in data.y] == ["NA", "007", "NA"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("3,4", "3,"), "row 3, column 'b' is empty"),
        (CLEAN.replace("\n3,4", "\n\n3,n/a"), "row 4, column 'b' holds 'n/a'"),
        (CLEAN.replace("3,4", "3,inf"), "row 3, column 'b'"),
        (CLEAN.replace("007", ""), "row 3 has no label"),
        (CLEAN.replace("007", "007,9"), "line 3"),
        (CLEAN.replace("label", "Label"), "Did you mean Label"),
        (CLEAN.replace("a,b", "a,a"), "two columns named 'a'"),
        (CLEAN.replace("a,b", ",b"), "has no name"),
        (CLEAN.replace(",", ";").replace(".", ","), "dataset.decimal=comma"),
        (CLEAN.replace("NA", "é").encode("cp1252"), "not UTF-8"),
        ("My data\n" + CLEAN, "first row must name the columns"),
        ("a,label\n" + "".join(f"1,{i}\n" for i in range(1001)), "1,001 classes"),
        ("", "no column"),
    ],
)
def test_a_bad_table_names_the_cause(text, message):
    with pytest.raises(UserError, match=message):
        table(text)


def test_a_changed_file_misses_the_cache():
    assert table(CLEAN).x[0, 0] == 1.5
    before = Path("t.csv").stat()
    Path("t.csv").write_text(CLEAN.replace("1.5", "2.5"))
    os.utime("t.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert features("dataset=table", "dataset.path=t.csv").x[0, 0] == 2.5


def test_parquet_keeps_integer_labels_and_a_test_table_may_reorder_columns():
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4], "label": [10, -5]})
    frame.to_parquet("train.parquet")
    frame[["label", "b", "a"]].to_parquet("test.parquet")
    data = features("dataset=table", "dataset.path=train.parquet", "dataset.test_path=test.parquet")
    assert (data.classes, data.x.tolist(), list(data.is_test)) == ([-5, 10], [[1, 3], [2, 4]] * 2, [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x_train": np.ones((2, 2)), "y_train": np.array([{}, {}])}, "never unpickled"),
        ({"x_train": np.ones((2, 2))}, "has no y_train"),
        ({"x_train": np.ones((2, 2)), "y_train": [0, 1, 1]}, "Give 2 integers"),
        ({"x_train": [[1, 2], [3, np.nan]], "y_train": [0, 1]}, "Feature 1 of sample 1 is nan"),
        ({"x_train": np.ones((2, 20_001)), "y_train": [0, 1]}, "20,001 features"),
    ],
)
def test_bad_arrays_name_the_cause(arrays, message):
    np.savez("a.npz", **arrays)
    with pytest.raises(UserError, match=message):
        _ = features("dataset=arrays", "dataset.path=a.npz").x


def test_images_as_people_have_them():
    upright = np.zeros((8, 8, 3), np.uint8)
    upright[:4] = 255
    turned, exif = Image.fromarray(upright).rotate(90), Image.Exif()
    exif[0x0112] = 6
    transparent = np.dstack([upright * 0, 255 - upright[..., 0]])
    for name in ("a", "b/nested"):
        Path("images", name).mkdir(parents=True)
    Image.fromarray(upright[..., 0]).save("images/a/grey.PNG")
    Image.fromarray(upright[..., 0].astype(np.uint16) * 257).save("images/a/deep.png")
    Image.fromarray(transparent).save("images/b/rgba.png")
    turned.save("images/b/nested/turned.png", exif=exif)
    for stray in (".DS_Store", "a/._grey.PNG", "a/Thumbs.db", ".ipynb_checkpoints/x.png"):
        write(f"images/{stray}", "junk")
    data = features("dataset=folder", "dataset.path=images", "encoder.image_size=8")
    assert list(data.y) == [0, 0, 1, 1]
    np.testing.assert_array_equal(data.x, [upright.ravel() / 255] * 4)
    write("images/b/broken.jpg", "junk")
    with pytest.raises(UserError, match=r"broken\.jpg"):
        features("dataset=folder", "dataset.path=images")


def test_train_and_test_folders():
    data = features("dataset=folder", f"dataset.path={make_folder(per_class=2, splits=['Train', 'test'])}")
    assert (len(data.classes), data.is_test.sum(), len(data.y)) == (3, 6, 12)


@pytest.mark.parametrize("kind", ["folder", "table", "arrays"])
def test_own_data_goes_through_every_command(kind):
    x, y = blobs(90, classes=3, spread=0.3)
    x, y = x[y.argsort()], np.array(["007", "=dog & <b>", "猫"])[np.sort(y)]
    pd.DataFrame(x).assign(label=y).to_csv("mes données (1).csv", index=False)
    np.savez("a.npz", x_train=x, y_train=y)
    path = {"folder": make_folder(), "table": "mes données (1).csv", "arrays": "a.npz"}[kind]
    data = [f"dataset={kind}", f"dataset.path={path}", *["encoder.image_size=4"] * (kind == "folder")]
    assert "=dog & <b>" in cli("run", *data, "output=out/run")
    result = json.loads(Path("out/run/result.json").read_bytes())
    assert set(result["classes"]) == set(y)
    assert result["final_accuracy"] > 0.9
    assert "Best trials" in cli("sweep", "quickstart", *data, "sweep.trials=2", "sweep.confirm=1", "output=out/sweep")
    cli("report", "out")
    assert len(pd.read_csv("out/summary.csv")) == 4


def test_an_interrupted_or_damaged_cache_is_made_again(monkeypatch):
    x, y = blobs(300, seed=77)
    np.savez("a.npz", x_train=x, y_train=y)
    data, calls = features("dataset=arrays", "dataset.path=a.npz"), iter([x[:128]])
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(encoders.Encoder, "__call__", lambda *_: next(calls))
        _ = data.x
    entry = Path(os.environ["GLNPIPE_CACHE"], "features", data.key)
    np.testing.assert_array_equal(features("dataset=arrays", "dataset.path=a.npz").x, x)
    os.truncate(entry / "x.npy", 1000)
    np.testing.assert_array_equal(features("dataset=arrays", "dataset.path=a.npz").x, x)


def test_the_cache_drops_what_has_gone_unused_longest(monkeypatch, tmp_path):
    def encode(seed):
        np.savez("a.npz", **dict(zip(("x_train", "y_train"), blobs(1000, 250, seed=seed), strict=True)))  # 1 MB
        data = features("dataset=arrays", "dataset.path=a.npz")
        assert data.x.shape == (1000, 250)
        return tmp_path / "features" / data.key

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


def test_a_failed_download_names_the_remedy(monkeypatch):
    def offline(*args, **kwargs):
        raise urllib.error.URLError(socket.gaierror("no network"))

    monkeypatch.setattr(urllib.request, "urlopen", offline)
    for name in ("cifar100", "fashion_mnist"):
        with pytest.raises(UserError, match=r"could not be downloaded .* GLNPIPE_DATA"):
            features(f"dataset={name}")


@pytest.mark.parametrize(("block", "cifar"), [(3, True), (4, False)])
def test_resnet_blocks_are_torchvisions(block, cifar):
    torch.manual_seed(0)
    network = torchvision.models.resnet50(num_classes=10).eval()
    mean, deviation = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    if cifar:
        network.conv1 = torch.nn.Conv2d(3, 64, 3, padding=1, bias=False)
        mean, deviation = (0.4914, 0.4822, 0.4465), (0.2471, 0.2435, 0.2616)
    torch.save(network.state_dict(), "w.pt")
    images = np.random.default_rng(0).integers(0, 256, (4, 3, 32, 32), np.uint8)
    np.savez("a.npz", x_train=images, y_train=[0, 1, 0, 1])
    data = features("dataset=arrays", "dataset.path=a.npz", f"encoder=resnet50_block{block}", "encoder.weights=w.pt")
    with torch.no_grad():
        x = torchvision.transforms.Normalize(mean, deviation)(torch.from_numpy(images) / 255)
        x = torch.nn.Sequential(*list(network.children())[: 4 + block])(x)
        expected = torch.nn.functional.adaptive_max_pool2d(x, (2, 1) if block == 3 else 1).flatten(1)
    assert data.width == 2048
    np.testing.assert_allclose(data.x, expected, rtol=1e-3, atol=1e-2)
    assert (data.trained_on or "").startswith("CIFAR-10") == cifar


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_weights_are_not_unpickled():
    torch.save({"conv1.weight": Payload()}, "w.pt")
    with pytest.raises(UserError, match="not unpickled"):
        features("encoder=resnet50_block3", "encoder.weights=w.pt")
    assert not Path("unpickled").exists()


def test_any_timm_model_encodes():
    import timm

    torch.save(timm.create_model("test_vit", img_size=32).state_dict(), "w.pt")
    data = features("encoder=timm", "encoder.model=test_vit", "encoder.image_size=32", "encoder.weights=w.pt")
    assert data.x.shape == (1797, 64)
    assert data.x.std(0).min() > 0
