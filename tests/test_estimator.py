import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import blobs, write
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score, train_test_split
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
    assert model.fit(x, y).network_.network.gatings[0].regions == 7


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


@pytest.mark.parametrize("name", ["gln", "gln_thesis", "growing", "halfspace"])
def test_models_of_format_1_carry_on_as_they_were_saved(name):
    stored, (x, y) = Path(__file__).parent / "stored" / "format1", load_digits(return_X_y=True)
    expected, model = np.load(stored / "expected.npz"), GLNClassifier.load(stored / f"{name}.npz")
    assert list(model.predict(x[1400:])) == list(expected[name])
    assert list(model.predict_proba(x[1400:]).argmax(1)) == list(expected[name])
    model.save("again.npz")
    model = GLNClassifier.load("again.npz").partial_fit(x[1000:1400], y[1000:1400])
    assert list(model.predict(x[1400:])) == list(expected[f"{name}_after"])


@pytest.mark.parametrize(("group", "key"), [("learner", "_target_"), ("gating", "_target_"), ("learner", "rule")])
def test_loading_imports_nothing_on_a_files_word(group, key, monkeypatch):
    monkeypatch.syspath_prepend(Path(write("stranger.py", "open('imported', 'w').close()")).resolve().parent)
    GLNClassifier(layers=[1]).fit(*blobs(20)).save("model.npz")
    arrays = dict(np.load("model.npz"))
    about = json.loads(str(arrays["about"]))
    about["config"][group][key] = "stranger.thing"
    np.savez("model.npz", **arrays | {"about": json.dumps(about)})
    with pytest.raises(UserError, match=r"needs stranger\.thing.*own_code=True"):
        GLNClassifier.load("model.npz")
    assert not Path("imported").exists()


def test_the_callers_conf_folder_is_not_read():
    write("conf/model/small.yaml", "{name: small, layers: [7, 1]}")
    write("conf/learner/gln_thesis.yaml", "belongs: to another project")
    assert len(GLNClassifier(overrides=["model=small"]).fit(*blobs(20)).network_.network.layers[0].slots) == 32
    assert GLNClassifier("gln_thesis", layers=[1]).fit(*blobs(20)).network_.features == 12


@pytest.mark.parametrize(("classes", "spread"), [(100, 0.3), (10, 1.5), (2, 4)])
@pytest.mark.parametrize("sort", [False, True])
def test_probabilities_are_about_as_good_as_logistic_regressions(classes, spread, sort):
    rng = np.random.default_rng(0)
    y = np.arange(6000) % classes
    x = rng.normal(size=(classes, 20))[y] + spread * rng.normal(size=(6000, 20))
    rows = np.argsort(y[:3000], kind="stable") if sort else np.arange(3000)
    ours, theirs = (m.fit(x[rows], y[rows]).predict_proba(x[3000:]) for m in (GLNClassifier(), LogisticRegression()))
    assert ours.max(1).mean() == pytest.approx(np.mean(ours.argmax(1) == y[3000:]), abs=0.06)
    assert log_loss(y[3000:], ours) < log_loss(y[3000:], theirs) + 0.07


def test_the_thesiss_learner_is_calibrated_too():
    x, y = blobs(12000, spread=1.5)
    x, test, y, labels = train_test_split(x, y, random_state=0)
    ours = GLNClassifier("gln_thesis", layers=[8, 1], prototypes=4).fit(x, y).predict_proba(test)
    assert ours.max(1).mean() == pytest.approx(np.mean(ours.argmax(1) == labels), abs=0.06)


def test_the_network_refuses_samples_of_another_width():
    x, y = blobs()
    network = GLNClassifier().fit(x, y).network_
    for call in (lambda narrow: network.learn(narrow, y), network.predict, network.saliency):
        with pytest.raises(UserError, match="12 features"):
            call(x[:, :5].copy())


def test_a_runs_subclass_survives_a_new_fit():
    Path("mine.py").write_text("from glnpipe.learners.gln import GLN\nclass Mine(GLN): pass")
    glnpipe.run("learner._target_=mine.Mine", "scenario=iid", "keep_model=true", "output=out")
    assert type(GLNClassifier.load("out/model.npz", own_code=True).fit(*blobs()).network_).__name__ == "Mine"


@pytest.mark.parametrize("seed", range(6))
def test_a_few_held_samples_without_a_mistake_give_no_certainty(seed):
    x, y = load_digits(return_X_y=True)
    order = np.random.default_rng(seed).permutation(len(y))
    train, test = order[:200], order[200:]
    model = GLNClassifier().fit(x[train], y[train])
    assert model.predict_proba(x[test]).max(1).mean() < model.score(x[test], y[test]) + 0.05
