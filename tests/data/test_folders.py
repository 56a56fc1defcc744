import os
import sys
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from helpers import write
from PIL import Image

from glnpipe.data.sources import images
from glnpipe.data.sources.folder import Folder
from glnpipe.support.errors import UserError

PIXELS = np.random.default_rng(0).integers(0, 200, (2, 8, 8, 3))
PIXELS[0] //= 2  # so that a scale for each image would show
PIXELS[1, 0, 0] = 200


def make(*folders):
    for number, folder in enumerate(folders):
        Path("images", folder).mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4)).save(Path("images", folder, f"{number}.png"))


def read(**settings):
    samples = Folder(path="images", **settings).open()
    return sorted(zip(samples.is_test.tolist(), samples.labels, strict=True)), samples


BOTH_SPLITS = [(False, "cat"), (False, "dog"), (True, "cat"), (True, "dog")]


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("Train/{}", "test/{}"),
        ("training_set/{}", "test_set/{}"),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}"),
        ("pets/TrainData/{}", "pets/Testing Images/{}"),
        ("train2017/{}/images", "val2017/{}"),
        ("train/{}", "val/{}"),
        ("{}/train", "{}/test"),
    ],
)
def test_splits_as_people_name_them(train, test):
    make(*(split.format(label) for split in (train, test) for label in ("cat", "dog")))
    assert read()[0] == BOTH_SPLITS


def test_a_class_may_be_spelled_differently_in_the_test_split():
    make("train/cat", "train/dog", "Test/Cat", "Test/Dog")
    assert read()[0] == BOTH_SPLITS


def test_validation_is_learned_if_there_is_a_test_split():
    make("train/cat", "train/dog", "valid/dog", "test/cat", "test/dog")
    assert read()[0] == sorted([*BOTH_SPLITS, (False, "dog")])


def test_tiny_imagenets_layout():
    make("train/cat/images", "train/dog/images", "val/images", "val/images", "test/images")
    write("images/val/val_annotations.txt", "2.png\tdog\t0\t0\t3\t3\n3.png\tcat\t0\t0\t3\t3\n")
    found, samples = read()
    assert found == BOTH_SPLITS
    assert samples.labels[2:] == ["dog", "cat"]
    assert "without labelled images: 'test'" in samples.notes[-1]


@pytest.mark.parametrize(
    "folders", [["bus", "train"], ["bus/images", "train/images"], ["a", "bullet_train", "test_tube"]]
)
def test_classes_may_sound_like_splits(folders):
    make(*folders)
    assert read()[0] == [(False, folder.partition("/")[0]) for folder in folders]


def test_folders_that_could_be_splits_or_classes_get_a_question():
    make("one/cat", "one/dog", "two/cat", "two/dog")
    with pytest.raises(UserError, match=r"If they are splits.*dataset.nested=true"):
        read()
    assert set(read(nested=True)[1].labels) == {"one", "two"}


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        (["train", "test"], "look like splits"),
        (["train/cat", "train/dog", "later/cat", "later/dog"], "later is neither a train"),
        ([f"fold{n}/{label}" for n in range(5) for label in ("cat", "dog")], "If they are splits"),
        (["train/cat", "train/dog", "test/cat", "test_noisy/cat"], "'test', 'test_noisy' are each a test split"),
        (["cat", "dog", "."], "lies outside the class folders"),
        (["cat"], "outside the class folders|two classes"),
    ],
)
def test_a_bad_layout_names_the_cause(folders, message):
    make(*folders)
    with pytest.raises(UserError, match=message):
        read()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep names as Unicode")
def test_a_latin_1_name():
    make("cat", os.fsdecode("éléphant".encode("latin-1")))
    assert read()[1].labels == ["cat", "éléphant"]


def pillow(path, pixels):
    Image.fromarray(pixels[..., 0]).save(path)


@pytest.mark.parametrize(
    ("suffix", "save", "dtype", "factor", "offset"),
    [
        ("tif", pillow, "f4", 1 / 255, 0),
        ("tif", pillow, "i4", 1, 0),
        ("tif", pillow, "i4", 1000, -50_000),
        ("png", pillow, "u2", 1, 0),
        ("png", imagecodecs.imwrite, "u2", 1, 0),
        ("tif", imagecodecs.imwrite, "u2", 20, 0),
        ("tif", partial(imagecodecs.imwrite, photometric="rgb", compression="deflate"), "f4", 1e-3, -0.1),
    ],
)
def test_images_of_more_than_8_bits_share_one_scale(suffix, save, dtype, factor, offset):
    for label, pixels in zip("ab", PIXELS, strict=True):
        Path("images", label).mkdir(parents=True)
        save(f"images/{label}/0.{suffix}", (pixels * factor + offset).astype(dtype))
    expected = np.repeat(PIXELS[..., :1], 3, axis=3) if save is pillow else PIXELS
    np.testing.assert_allclose(read()[1].read(slice(None), 8), expected / 200, atol=1e-5)


@pytest.mark.parametrize("mode", ["RGB", "P", "RGBA"])
def test_a_large_image_is_shrunk_before_it_is_converted(mode, monkeypatch):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.linear_gradient("L").resize((600, 400)).convert(mode).save("large.png", exif=exif)
    whole = images.read_images([Path("large.png")], 8, 8, None)
    widths, fit = [], images._fit
    monkeypatch.setattr(images, "_LARGE", 1000)
    monkeypatch.setattr(images, "_fit", lambda image, size: widths.append(image.width) or fit(image, size))
    np.testing.assert_allclose(images.read_images([Path("large.png")], 8, 8, None), whole, atol=0.03)
    assert widths == [34]


def test_images_as_people_have_them(features):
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


@pytest.mark.parametrize("closed", ["images", "images/dog", "images/dog/more"])
def test_a_folder_that_may_not_be_read_is_neither_skipped_nor_called_missing(closed, monkeypatch):
    """As with a link into another user's home. Root may read anything, so the refusal is made up."""
    make("bird", "cat", "dog", "dog/more")
    real = os.stat

    def stat(path, **options):
        if str(path).endswith(closed):
            raise PermissionError(13, "Permission denied", str(path))
        return real(path, **options)

    monkeypatch.setattr(os, "stat", stat)
    with pytest.raises(PermissionError, match=closed):
        read()


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "gif"])
def test_a_file_that_was_cut_short_is_found_before_the_encoding(suffix):
    make("cat", "dog")
    path = Path(f"images/dog/z.{suffix}")
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)).save(path)
    whole = path.read_bytes()
    path.write_bytes(whole + b"a camera's trailer")
    assert len(read()[0]) == 3
    path.write_bytes(whole[: len(whole) * 3 // 4])
    with pytest.raises(UserError, match=f"Cannot read the image .*z.{suffix}"):
        read()
