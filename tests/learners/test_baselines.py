"""One contract for every learner, and a known result for each baseline."""

import numpy as np
import pytest
import torch
from helpers import blobs, compose, learner
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid

import glnpipe

LEARNERS = compose.loader.get_group_options("learner")


@pytest.mark.parametrize("name", LEARNERS)
def test_contract(name):
    glnpipe.check_learner(learner(f"learner={name}"))
    x, y = blobs(500, spread=0.5)
    whole = learner(f"learner={name}")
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
