import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, cli, write
from PIL import Image
from sklearn.datasets import load_digits

import glnpipe
from glnpipe import GLNClassifier, UserError
from glnpipe.cli.predict import predict

STORED = Path(__file__).parents[1] / "stored" / "format1" / "run"
ENCODER = """
from glnpipe import Encoder

class Doubled(Encoder):
    def __call__(self, batch):
        return 2 * batch
"""


def train(*overrides):
    glnpipe.run("scenario=iid", "keep_model=true", "output=run", *overrides)


@pytest.fixture
def labelled(capsys):
    def run(path, directory="run", allow_own_code=False):
        capsys.readouterr()
        predict(Path(directory), Path(path), allow_own_code)
        return pd.read_csv(io.StringIO(capsys.readouterr().out), dtype=str)

    return run


def as_format_1(path="run/model.npz"):
    with np.load(path) as file:
        arrays = dict(file)
    about = json.loads(str(arrays["about"]))
    del about["extra"]["recipe"]
    np.savez(path, **arrays | {"about": json.dumps(about)})


def test_rows_are_read_as_the_training_table_was(labelled):
    rng = np.random.default_rng(0)
    colour = rng.choice(["blue", "grey", "red"], 300)
    label = np.where(colour == "red", "=hot", "007")
    table = pd.DataFrame({"id": range(300), "size": rng.normal(size=300), "colour": colour, "label": label})
    table.to_csv("train.csv", index=False)
    train("dataset=table", "dataset.path=train.csv")
    assert labelled("train.csv").prediction.str.lstrip("'").tolist() == label.tolist()
    write("new.csv", "Colour;size\nRED;0,5\n\ngrey;-1,5\n")
    assert labelled("new.csv").to_numpy().tolist() == [["2", "'=hot"], ["4", "007"]]
    with pytest.raises(UserError, match="has no column 'size'"):
        labelled(write("new.csv", "colour\nred\n"))
    Image.new("L", (4, 4)).save("photo.png")
    with pytest.raises(UserError, match="did not learn from grey or RGB images"):
        labelled("photo.png")


def test_a_table_model_without_a_recipe(labelled):
    x, y = blobs(spread=0.1)
    table = pd.DataFrame(x).assign(label=y)
    table.to_csv("train.csv", index=False)
    train("dataset=table", "dataset.path=train.csv", "dataset.decimal=point")
    as_format_1()
    table[table.columns[-2::-1]].to_csv("new.csv", index=False)
    assert labelled("new.csv").prediction.astype(int).tolist() == y.tolist()


def test_images_keep_the_training_datas_scale(labelled):
    def save(path, shade):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(shade, shade + 50, (6, 9)).astype(np.uint16)).save(path)

    rng = np.random.default_rng(0)
    for n in range(30):
        save(f"images/dim/{n}.png", 300)
        save(f"images/bright/{n}.png", 900)
    train("dataset=folder", "dataset.path=images", "encoder.image_size=2")
    save("new/a.png", 300)
    save("new/any/depth/b.png", 900)
    assert labelled("new").to_numpy().tolist() == [["a.png", "dim"], ["any/depth/b.png", "bright"]]
    assert labelled("new/a.png").to_numpy().tolist() == [["a.png", "dim"]]


def test_a_stored_model_labels_arrays_and_images_as_the_classifier_does(labelled):
    shutil.copytree(STORED, "run")
    images = load_digits().images[:40]
    expected = GLNClassifier.load("run/model.npz").predict(images.reshape(40, 64) / 16).astype(str).tolist()
    np.save("raw.npy", images)
    np.savez("scaled.npz", x_train=images[:3], x_test=images / 16)
    for number, image in enumerate(images):
        Path("new").mkdir(exist_ok=True)
        Image.fromarray((image * 255 / 16).round().astype(np.uint8)).save(f"new/{number:02}.png")
    assert len(set(expected)) == 10
    for path in ("raw.npy", "scaled.npz", "new"):
        assert labelled(path).prediction.tolist() == expected
    np.save("flat.npy", images.reshape(40, 64))
    with pytest.raises(UserError, match=r"shape \[64\], and the model's had \[8, 8, 1\]"):
        labelled("flat.npy")


def test_an_own_encoder_needs_leave_and_must_not_change(labelled, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(Path.cwd())
    write("doubling.py", ENCODER)
    x, y = blobs(spread=0.1)
    np.savez("a.npz", x_train=x, y_train=y)
    train("dataset=arrays", "dataset.path=a.npz", "encoder._target_=doubling.Doubled")
    del sys.modules["doubling"]
    with pytest.raises(UserError, match="--allow-own-code"):
        labelled("a.npz")
    assert "doubling" not in sys.modules
    output = cli("predict", "run", "a.npz", "--allow-own-code")
    assert output.splitlines()[:301] == ["sample,prediction", *(f"{n},{label}" for n, label in enumerate(y))]
    write("doubling.py", ENCODER.replace("2 *", "3 *"))
    with pytest.raises(UserError, match="have changed since"):
        labelled("a.npz", allow_own_code=True)
    del sys.modules["doubling"]


def test_a_run_without_a_model_names_the_remedy(labelled):
    with pytest.raises(UserError, match="keep_model=true"):
        labelled("a.npz", directory=".")
