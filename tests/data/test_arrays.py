import numpy as np
import pytest
from helpers import blobs

from glnpipe.data.sources.arrays import Arrays
from glnpipe.support.errors import UserError

X, Y = blobs(60, features=3)
PARTS = X[:40], Y[:40], X[40:], Y[40:]


def read(arrays, **settings):
    np.savez("a.npz", **arrays)
    samples = Arrays(path="a.npz", **settings).open()
    return samples, samples.read(slice(None), None)


def assert_clean(arrays):
    samples, x = read(arrays)
    np.testing.assert_array_equal(x, X)
    assert samples.labels == Y.tolist()
    assert samples.is_test.tolist() == [False] * 40 + [True] * 20
    return " ".join(samples.notes)


@pytest.mark.parametrize(
    "names",
    [
        "x_train y_train X_test Y_test",
        "trainX trainY testX testY",
        "Xtrain ytrain Xtest ytest",
        "train_images train_labels test_images test_labels",
        "features targets test_features test_targets",
        "train train_labels test test_labels",
        "X y X_val y_val",
    ],
)
def test_arrays_under_other_names(names):
    assert_clean(dict(zip(names.split(), PARTS, strict=True)))


@pytest.mark.parametrize(
    "form", [lambda y: np.eye(4)[y], lambda y: np.eye(4, dtype=bool)[y], lambda y: 1.0 * y[:, None]]
)
def test_labels_in_other_forms(form):
    assert_clean({"x_train": X[:40], "y_train": form(Y[:40]), "x_test": X[40:], "y_test": form(Y[40:])})


def test_validation_arrays_join_training_and_others_are_named():
    arrays = {"x_train": X[:30], "y_train": Y[:30], "x_val": X[30:40], "y_val": Y[30:40], "classes": ["a", "b"]}
    notes = assert_clean(arrays | {"x_test": X[40:], "y_test": Y[40:]})
    assert "validation split is learned" in notes
    assert "Left out the arrays 'classes'" in notes


@pytest.mark.parametrize("column", [np.arange(60), Y + 1])
def test_row_numbers_and_the_label_are_left_out_unless_kept(column):
    numbered = np.c_[X, column]
    arrays = {"x_train": numbered[:40], "y_train": Y[:40], "x_test": numbered[40:], "y_test": Y[40:]}
    assert "Left out feature 3" in assert_clean(arrays)
    assert read(arrays, keep=[3])[1].shape == (60, 4)


@pytest.mark.parametrize(("dtype", "factor"), [("u1", 1), ("i8", 1), ("f4", 1), ("u2", 16), ("f8", 1 / 255)])
def test_images_of_any_type_run_from_0_to_1(dtype, factor):
    pixels = np.arange(256).reshape(4, 8, 8)
    _, x = read({"x": (pixels * factor).astype(dtype), "y": [0, 1, 0, 1]})
    np.testing.assert_allclose(x[..., 0], pixels / 255, rtol=1e-6)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x_train": np.ones((2, 2)), "y_train": np.array([{}, {}])}, "never unpickled"),
        ({"x_train": np.ones((2, 2))}, "has no y_train"),
        ({"x": X, "y": Y, "test_pictures": X, "test_answers": Y}, "has no x_test"),
        ({"images": X, "features": X, "y": Y}, "could be x_train"),
        ({"x_train": np.ones((2, 2)), "y_train": [0, 1, 1]}, "Give 2 integers"),
        ({"x": Y[:, None], "y": Y}, "no feature but"),
        ({"x_train": np.ones((2, 2)), "y_train": [0, np.nan]}, "holds nan in row 1"),
        ({"x_train": np.ones((2, 2)), "y_train": [[0, 1], [1, 1]]}, "not one-hot in row 1"),
        ({"x_train": [[1, 2], [3, np.nan]], "y_train": [0, 1]}, "Feature 1 of sample 1 is nan"),
        ({"x_train": np.ones((2, 20_001)), "y_train": [0, 1]}, "20,001 features"),
        ({"x_train": np.ones((1001, 1)), "y_train": np.arange(1001)}, "1,001 classes"),
    ],
)
def test_bad_arrays_name_the_cause(features, arrays, message):
    np.savez("a.npz", **arrays)
    with pytest.raises(UserError, match=message):
        _ = features("dataset=arrays", "dataset.path=a.npz").x
