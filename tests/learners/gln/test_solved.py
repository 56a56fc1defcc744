import subprocess
import sys

import joblib
import numpy as np
import pytest
import reference
from helpers import learner
from threadpoolctl import threadpool_limits

from glnpipe.learners.gln.solved import SolvedLayer, layer
from glnpipe.learners.gln.solved.subspace import Subspace


def opposite_modes(samples, features=6, classes=4, seed=0):
    """Classes with one mean, which no linear classifier tells apart."""
    modes, rng = np.random.default_rng(0).normal(size=(classes, features)), np.random.default_rng([1, seed])
    y = np.arange(samples) % classes
    x = rng.choice([-1, 1], (samples, 1)) * modes[y] + 0.3 * rng.normal(size=(samples, features))
    return x.astype(np.float32), y


def solved(x, y, cuts=()):
    cells = SolvedLayer(x.shape[1], neurons=3, regions=5, rank=10, seed=0)
    for part_x, part_y in zip(np.split(x, cuts), np.split(y, cuts), strict=True):
        cells.learn(part_x, part_y)
        if cells.is_open:
            cells(x[:1])
    return cells


@pytest.mark.parametrize("samples", [128, 200, 400, 523])
def test_sums_and_waiting_samples_give_the_equations(samples, monkeypatch):
    monkeypatch.setattr(layer, "BLOCK", 200)
    (x, y), (test, _) = opposite_modes(samples), opposite_modes(9, seed=1)
    y[-3:] = 4  # a class that the sums may not have met
    cells = solved(x, y)
    gates = [cells.gating.draw(neuron)[0] for neuron in range(3)]
    np.testing.assert_allclose(cells(test), reference.solved_correction(gates, x.astype(float), y, test), atol=2e-3)
    np.testing.assert_array_equal(solved(x, y, cuts=[1, 127, 128, 199, 201, 401])(test), cells(test))


def test_after_the_opening_the_order_of_the_stream_does_not_matter():
    x, y = opposite_modes(2 * layer.BLOCK)
    by_class = np.r_[np.arange(128), 128 + np.argsort(y[128:], kind="stable")]
    np.testing.assert_allclose(solved(x[by_class], y[by_class])(x[:50]), solved(x, y)(x[:50]), atol=2e-3)


def test_no_result_depends_on_the_threads_or_on_the_other_samples_scored():
    x, y = opposite_modes(layer.BLOCK + 500, features=70, classes=9)

    def correction(threads):
        cells = SolvedLayer(70, neurons=6, regions=20, rank=70, seed=0)
        with threadpool_limits(threads):
            cells.learn(x, y)
            return cells(x), cells(x[-7:])

    (alone, few), (shared, _) = correction(threads=1), correction(threads=3)
    assert alone.any()
    np.testing.assert_array_equal(shared, alone)
    np.testing.assert_array_equal(few, alone[-7:])


def test_a_covariance_that_is_not_positive_definite_is_refused():
    x, y = opposite_modes(layer.BLOCK)
    cells = SolvedLayer(6, neurons=3, regions=5, rank=10, seed=0)
    cells.learn(x, y)
    cells.sums.scatter[0] = -1e6
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        cells(x)


def test_a_gln_that_joblib_maps_read_only_goes_on_learning(tmp_path):
    x, y = opposite_modes(3 * layer.BLOCK)
    ours = learner("learner.solved_neurons=3")
    ours.learn(x[:3000], y[:3000])
    joblib.dump(ours, tmp_path / "learner")
    mapped = joblib.load(tmp_path / "learner", mmap_mode="r")
    assert not mapped.solved.sums.scatter.flags.writeable
    np.testing.assert_array_equal(mapped.learn(x[3000:], y[3000:]), ours.learn(x[3000:], y[3000:]))
    np.testing.assert_array_equal(mapped.solved(x[:50]), ours.solved(x[:50]))


def test_importing_the_gln_does_not_import_lapack():
    code = "import sys, glnpipe.learners.gln.learner; assert 'scipy.linalg' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_subspace_is_that_of_the_first_principal_components():
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(500, 3)) @ rng.normal(size=(3, 40)) + 0.1 * rng.normal(size=(500, 40))).astype(np.float32)
    subspace = Subspace(40, rank=3, seed=0)
    subspace.fit(x)
    z = (x - x.mean(0)) / np.sqrt(x.std(0) * np.ptp(x, axis=0))
    exact, h = z @ np.linalg.svd(z)[2][:3].T, subspace(x)
    np.testing.assert_allclose(h @ h.T, exact @ exact.T / exact.var(), atol=0.01)


@pytest.mark.parametrize("features", [6, 30])
def test_solved_cells_learn_sorted_classes_that_lda_cannot_and_saliency_follows_them(features):
    (x, y), (test, truth) = opposite_modes(1200, features), opposite_modes(200, features, seed=1)
    ours = learner("learner.solved_rank=10", "learner.solved_neurons=10", "learner.lr=1e-9")
    ours.learn(x[np.argsort(y, kind="stable")], np.sort(y))
    assert np.mean(ours.settled()(test).argmax(1) == truth) < 0.5
    assert np.mean(ours.predict(test) == truth) > 0.9
    weights, biases = ours.saliency(test[:20])
    moved = test[:20] + np.float32(0.002)
    errors = np.abs(np.einsum("tcf,tf->tc", weights, moved) + biases - ours.logits(moved))
    assert np.median(errors) < 0.02 * np.median(np.abs(ours.logits(moved) - ours.logits(test[:20])))


@pytest.mark.parametrize("setting", ["model=linear", "learner.solved_neurons=0", "learner.base=0", "learner.holdout=0"])
def test_settings_that_leave_the_solved_cells_out(setting):
    ours = learner(setting)
    ours.learn(*opposite_modes(200))
    assert "solved_trust" not in ours.metrics()


@pytest.mark.parametrize("kind", ["constant", "copied columns", "far apart"])
def test_degenerate_samples_give_finite_corrections(kind):
    x, y = opposite_modes(3000)
    x = {"constant": 0 * x, "copied columns": x[:, [0] * 6], "far apart": x + np.float32(1e4) * y[:, None]}[kind]
    assert np.isfinite(solved(x.astype(np.float32), y)(x[:50].astype(np.float32))).all()
