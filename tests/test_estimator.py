import pickle

import numpy as np
import pytest
from helpers import blobs
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import glnpipe
from glnpipe import GLNClassifier, UserError


def test_scikit_learns_checks():
    results = check_estimator(GLNClassifier(layers=[4, 1]), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_defaults_do_well_on_small_tables_sorted_by_class(load):
    x, y = load(return_X_y=True)
    order = y.argsort(kind="stable")
    assert cross_val_score(GLNClassifier(), x[order], y[order], cv=3).mean() > 0.9
    assert cross_val_score(make_pipeline(StandardScaler(), GLNClassifier()), x, y, cv=3).mean() > 0.9


def test_new_classes_come_at_any_time():
    x, y = blobs(spread=0.3)
    names, model = np.array(["zebra", "ant", "moose", "b"])[y], GLNClassifier()
    for name in ("zebra", "moose", "b", "ant"):
        model.partial_fit(x[names == name], names[names == name])
    assert list(model.classes_) == ["ant", "b", "moose", "zebra"]
    assert list(model.classes_[model.predict_proba(x).argmax(1)]) == list(model.predict(x)) == list(names)
    assert model.saliency(x[:2]).shape == (2, 4, 12)


@pytest.mark.parametrize("gating", ["halfspace", "prototype", "sampled", "growing", "gaussian"])
@pytest.mark.parametrize("learner", ["gln", "gln_thesis"])
def test_a_saved_model_carries_on_exactly(learner, gating):
    x, y = blobs()
    kept = GLNClassifier(learner, gating, layers=[4, 2, 1]).fit(x[:100], y[:100].astype(str))
    kept.save("model.npz")
    loaded = GLNClassifier.load("model.npz")
    assert loaded.get_params()["gating"] == gating
    for model in (kept, loaded):
        model.partial_fit(x[100:], y[100:].astype(str))
    np.testing.assert_array_equal(loaded.predict_proba(x), kept.predict_proba(x))


def test_a_pickle_holds_the_weights_once_and_carries_on():
    x, y = load_digits(return_X_y=True)
    kept = GLNClassifier().fit(x[:900], y[:900])
    pickled = pickle.dumps(kept)
    assert len(pickled) < 1.1 * sum(array.nbytes for array in kept.network_.state().values())
    first, second = (model.partial_fit(x[900:], y[900:]).predict_proba(x) for model in (kept, pickle.loads(pickled)))
    np.testing.assert_array_equal(first, second)


def test_a_run_keeps_its_model():
    glnpipe.run("keep_model=true", "output=out", "scenario.class_order=[9,8,7,6,5,4,3,2,1,0]", "gating.prototypes=7")
    x, y = load_digits(return_X_y=True)
    model = GLNClassifier.load("out/model.npz")
    assert model.score(x / 16, y) > 0.95
    assert model.fit(x, y).network_.gatings[0].regions == 7


def test_a_file_that_is_no_model_is_refused():
    np.savez("other.npz", x=np.ones(2))
    with pytest.raises(UserError, match="not a model"):
        GLNClassifier.load("other.npz")


def test_a_model_from_a_table_knows_its_columns():
    x, y = load_iris(return_X_y=True, as_frame=True)
    x.assign(label=y).to_parquet("iris.parquet")
    glnpipe.run("dataset=table", "dataset.path=iris.parquet", "keep_model=true", "output=out")
    model = GLNClassifier.load("out/model.npz")
    assert model.score(x, y) > 0.9
    with pytest.raises(ValueError, match="same order"):
        model.predict(x[x.columns[::-1]])
