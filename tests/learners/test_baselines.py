"""One contract for every learner, and a known result for each baseline."""

import numpy as np
import pytest
import torch
from helpers import blobs, compose, learner
from sklearn.datasets import make_circles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

import glnpipe

LEARNERS = compose.loader.get_group_options("learner")


def small(name, *overrides):
    narrow = ["learner.projections=200"] if name in ("ranpac", "randumb") else []
    return learner(f"learner={name}", *narrow, *overrides)


@pytest.mark.parametrize("name", LEARNERS)
def test_contract(name):
    glnpipe.check_learner(small(name))
    x, y = blobs(500, spread=0.5)
    whole = small(name)
    whole.learn(x, y)
    whole.end_phase()
    assert np.mean(whole.predict(x) == y) > (0.18 if name == "random" else 0.6)


def test_slda_is_scikit_learns_lda():
    x, y = blobs(800, spread=2)
    x = x @ np.random.default_rng(0).normal(size=(12, 12)).astype(np.float32)
    y = np.tile(np.arange(4), 200)  # equal classes: scikit-learn weights the covariances by the priors
    x = x + np.random.default_rng(1).normal(size=(4, 12)).astype(np.float32)[y]
    ours = learner("learner=slda", "learner.shrinkage=0.1", "learner.standardise=false")
    ours.learn(x, y)
    theirs = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1).fit(x.astype(float), y)
    assert list(ours.predict(x)) == list(theirs.predict(x))


def test_ncm_is_scikit_learns_nearest_centroid():
    x, y = blobs(spread=3)
    ours = learner("learner=ncm", "learner.standardise=false")
    prequential = ours.learn(x, y)
    assert list(ours.predict(x)) == list(NearestCentroid().fit(x, y).predict(x))
    assert prequential[-1] == NearestCentroid().fit(x[:-1], y[:-1]).predict(x[-1:])[0]


def test_mlp_baselines_rank_as_is_known_under_ci():
    def run(name):
        return glnpipe.run(f"learner={name}", "scenario=ci", "learner.lr=0.1", "learner.batch_size=8")

    naive, frozen, replay, cumulative = map(run, ["naive", "frozen", "replay", "cumulative"])
    assert naive.class_accuracy[-1][-1] > 0.95
    assert naive.final_accuracy < 0.45 < 0.85 < replay.final_accuracy < cumulative.final_accuracy
    assert frozen.class_accuracy[-1] == [*frozen.class_accuracy[0][:2], *[0] * 8]
    assert cumulative.prequential_accuracy is None


def test_the_mlp_sees_how_far_a_sample_lies_from_the_mean():
    x, y = make_circles(3000, noise=0.05, factor=0.5, random_state=0)
    ours = learner("learner=replay")
    ours.learn(x[:2500].astype(np.float32), y[:2500])
    assert np.mean(ours.predict(x[2500:].astype(np.float32)) == y[2500:]) > 0.95


@pytest.mark.parametrize("name", ["naive", "replay", "er_ace"])
def test_the_mlp_is_scored_with_the_samples_that_wait_for_a_minibatch_and_is_not_changed_by_it(name):
    x, y = blobs(200, spread=0.1)
    scored, unscored = learner(f"learner={name}"), learner(f"learner={name}")
    scored.learn(x[:20], y[:20])
    assert list(scored.predict(x[:20])) == list(y[:20])
    for rows in np.split(np.arange(20, 200), 4):
        scored.learn(x[rows], y[rows])
        scored.predict(x)
    unscored.learn(x, y)
    np.testing.assert_equal(scored.weights, unscored.weights)


def test_the_reservoir_is_uniform_over_the_stream():
    ours = learner("learner=replay", "learner.buffer=400", "learner.hidden=2")
    ours.learn(np.zeros((3200, 1), np.float32), np.arange(3200) // 800)
    np.testing.assert_allclose(np.bincount(ours.kept_heads), 100, atol=25)


def test_ewc_has_autograds_fisher_information_and_holds_weights_by_it():
    x, y = blobs(320)
    moved = {}
    for strength in (0, 1e6):
        ours = learner("learner=ewc", "learner.lr=0.3", f"learner.strength={strength}")
        ours.learn(x[:160], y[:160])
        ours.end_phase()
        ours.learn(x[160:], y[160:])
        moved[strength] = (ours.fisher[0] * (ours.weights[0] - ours.anchors[0]) ** 2).sum()
    assert moved[1e6] < moved[0] / 100
    weights, heads = [torch.from_numpy(w).requires_grad_() for w in ours.weights], np.arange(20) % 4
    losses = torch.nn.functional.cross_entropy(
        ours._forward(x[:20], weights)[-1], torch.from_numpy(heads), reduction="none"
    )
    gradients = [torch.autograd.grad(loss, weights, retain_graph=True) for loss in losses]
    for index, information in enumerate(ours.information(x[:20], heads)):
        np.testing.assert_allclose(
            information, np.mean([g[index].numpy() ** 2 for g in gradients], 0), rtol=1e-3, atol=1e-9
        )


def test_ranpac_is_ridge_regression_on_its_embedding():
    (x, y), (test, _) = blobs(2500, spread=2), blobs(200, seed=1, spread=2)
    ours = small("ranpac", "learner.standardise=false", "learner.ridge=0.1")
    for start in range(0, 2500, 700):
        ours.learn(x[start : start + 700], y[start : start + 700])
    h, test_h = (np.maximum(each.astype(float) @ ours.projection, 0) for each in (x, test))
    theirs = Ridge(0.1 * np.square(h).sum(0).mean(), fit_intercept=False).fit(h, np.eye(4)[y])
    assert list(ours.predict(test)) == list(theirs.predict(test_h).argmax(1))


def test_randumb_is_lda_in_the_space_of_an_rbf_kernel():
    x, y = blobs(2000, spread=2)
    y = np.arange(2000) % 4  # equal classes, as for slda
    x += 2 * np.eye(12, dtype=np.float32)[y]
    ours = small("randumb", "learner.standardise=false", "learner.projections=400", "learner.ridge=1")
    ours.learn(x, y)
    h = ours.embed(x).astype(float)
    kernel = rbf_kernel(x[:50], gamma=1 / (12 * x[:1024].var()))
    assert np.abs(2 * h[:50] @ h[:50].T / 400 - kernel).mean() < 0.05
    theirs = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5).fit(h, y)
    assert np.mean(ours.predict(x) == theirs.predict(h)) > 0.995


@pytest.mark.parametrize("name", ["ranpac", "randumb"])
def test_a_column_that_begins_to_vary_late_counts_in_any_unit(name):
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [1100, 1100, 500])
    x = np.c_[rng.normal(size=(len(y), 3)), y == 1, y == 2].astype(np.float32)
    for unit in (1e-3, 1e3):
        scaled, ours = x * np.float32([unit] * 3 + [1, 1]), small(name)
        for rows in np.array_split(np.arange(len(y)), 5):
            ours.learn(scaled[rows], y[rows])
            accuracy = np.mean(ours.predict(scaled) == y)
        assert accuracy > 0.99


def test_fecam_takes_one_hot_columns_whose_shrunk_covariance_would_be_singular():
    rng = np.random.default_rng(0)
    chances, y = rng.dirichlet(np.ones(4), (5, 8)), rng.integers(5, size=1500)
    x = np.eye(4, dtype=np.float32)[rng.multinomial(1, chances[y]).argmax(2)].reshape(len(y), -1)
    for diagonal in (1, 0.1):
        ours = learner("learner=fecam", "learner.standardise=false", f"learner.diagonal={diagonal}")
        ours.learn(x, y)
        assert np.mean(ours.predict(x) == y) > 0.7


def test_fecam_follows_its_equations():
    x, y = blobs(600, spread=2)
    x = np.abs(x @ np.random.default_rng(0).normal(size=(12, 12))).astype(np.float32)
    ours, distances = learner("learner=fecam", "learner.standardise=false"), []
    for rows in np.split(np.arange(600), 3):
        ours.learn(x[rows], y[rows])
    for label in range(4):
        own, on = np.sqrt(x[y == label]), np.eye(12, dtype=bool)
        covariance = np.cov(own.T)
        covariance += np.where(on, covariance[on].mean(), covariance[~on].mean())
        inverse = np.linalg.inv(covariance / np.sqrt(np.outer(covariance[on], covariance[on])))
        distances.append([gap @ inverse @ gap for gap in np.sqrt(x) - own.mean(0)])
    assert list(ours.predict(x)) == list(np.argmin(distances, 0))


def test_knn_is_scikit_learns_and_keeps_its_buffer_balanced_and_uniform():
    x, y = blobs(spread=3)
    y %= 2  # so that five votes cannot tie
    ours = learner("learner=knn", "learner.standardise=false")
    ours.learn(x, y)
    assert list(ours.predict(x + 1)) == list(KNeighborsClassifier(5).fit(x, y).predict(x + 1))
    ours = learner("learner=knn", "learner.buffer=600")
    ours.learn(np.arange(6100, dtype=np.float32)[:, None], np.repeat([0, 1, 2], [5000, 1000, 100]))
    np.testing.assert_allclose([len(samples) for samples in ours.kept], [250, 250, 100], atol=1)
    assert np.mean(ours.kept[0]) == pytest.approx(2500, abs=300)


@pytest.mark.parametrize("labels", [[0, 1, 1, 0, 2], [2, 1, 1, 2, 0], [1, 0, 0, 1, 2]])
def test_knn_gives_a_tie_to_the_nearer_class_however_early_the_other_came(labels):
    ours = learner("learner=knn")
    ours.learn(np.arange(5, dtype=np.float32)[:, None], np.array(labels))
    assert list(ours.predict(np.float32([[0], [1], [2], [3], [4]]))) == [*labels[:4], labels[3]]


def test_er_ace_does_not_push_down_classes_that_the_minibatch_lacks():
    logits = torch.zeros((3, 3), requires_grad=True)
    learner("learner=er_ace")._loss(logits, torch.tensor([1, 2, 0]), incoming=2).backward()
    np.testing.assert_allclose(3 * logits.grad, [[0, -0.5, 0.5], [0, 0.5, -0.5], [-2 / 3, 1 / 3, 1 / 3]], atol=1e-6)
