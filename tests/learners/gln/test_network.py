import functools

import numpy as np
import pytest
import reference
from helpers import blobs, compose, learner
from threadpoolctl import threadpool_limits

from glnpipe.learners.base import Heads
from glnpipe.learners.gln import GLN, gating, layer
from glnpipe.learners.gln.fast import coarse, points, simd
from glnpipe.learners.gln.gating import adaptive, fixed
from glnpipe.support import threads

GATINGS = {
    "halfspace": ["gating.hyperplanes=3"],
    "prototype": ["gating.prototypes=5"],
    "sampled": ["gating.prototypes=5", "gating.window=20"],
    "growing": ["gating.prototypes=6", "gating.patience=25"],
    "gaussian": ["gating.prototypes=5", "gating.window=10"],
}


def gln(kind, name="gln_thesis", layers="[4,1]", *more):
    return learner(f"learner={name}", f"gating={kind}", *GATINGS[kind], f"model.layers={layers}", *more)


def plain_gate(kind, ours, neurons, neuron):
    if kind == "halfspace":
        return reference.Halfspace(ours, neuron, 3)
    if kind == "prototype":
        return reference.Prototype(ours.draw(neuron)[0])
    if kind == "sampled":
        return reference.Sampled(ours, neuron, 20)
    return reference.Growing(np.random.default_rng(ours._seed).random((1000, neurons))[:, neuron] < 0.5, 6, 25)


def assert_same_state(a, b, exactly):
    assert a.state().keys() == b.state().keys()
    for name, array in a.state().items():
        if name.endswith((".slots", ".weights")) and name.startswith("network.layers"):
            continue  # where a cell is stored depends on when it was first seen; compared below
        rounding = 1e-12 if name == "base.calibration.losses" else 0
        np.testing.assert_allclose(
            array, b.state()[name], rtol=rounding if exactly else 2e-3, atol=0 if exactly else 2e-3, err_msg=name
        )
    for ours, theirs in zip(a.network.layers, b.network.layers, strict=True):
        weights = [one.weights[:, one.slots[one.slots >= 0]] for one in (ours, theirs)]
        np.testing.assert_allclose(*weights, rtol=0, atol=0 if exactly else 2e-3)


@pytest.mark.parametrize("layers", [[1], [4, 1], [4, 3, 2, 1]])
@pytest.mark.parametrize("kind", ["halfspace", "prototype", "sampled", "growing"])
def test_fast_path_follows_the_equations(kind, layers):
    (x, y), (test, _) = blobs(), blobs(40, seed=1)
    x[::17] *= 8  # so that inputs are clipped
    ours = gln(kind, "gln_thesis", str(layers), "learner.lr=0.1")
    predicted = ours.learn(x, y)
    gates = [[plain_gate(kind, g, n, j) for j in range(n)] for g, n in zip(ours.network.gatings, layers, strict=True)]
    plain, expected = reference.Thesis(gates, lr=0.1), []
    for sample, label in zip(x, y, strict=True):
        known = len(plain.classes)
        logits = plain.logits(sample, label)[:known]
        expected.append(plain.classes[logits.argmax()] if known else -1)
    assert np.mean(predicted == expected) > 0.99
    np.testing.assert_allclose(ours.logits(test), [plain.logits(sample) for sample in test], atol=1e-3)


def real_logits(network, x, y):
    """Learn the samples, and return the logits of each from before it was learned."""
    rows, best = [], Heads.best

    def record(heads, logits, known=None):
        if known is not None:  # as learn gives it, for samples that are not wild
            rows.extend(row[:count] for row, count in zip(logits, known, strict=True))
        return best(heads, logits) if known is None else known

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Heads, "best", record)
        network.learn(x, y)
    return rows


# Shorter than the defaults where the stream is too short to feel those.
SHORT = ["learner.warmup=500", "learner.centroids=4", "learner.upper_lr=0.01", "learner.lr=10", "learner.holdout=60"]


@functools.cache
def default_reference(*overrides):
    """A stream whose classes come one after another, test samples, and the reference's logits for both."""
    rng, y = np.random.default_rng(0), np.r_[np.arange(120) % 2, 2 + np.arange(180) % 2, np.arange(30) % 4]
    signs = rng.choice([-1, 1], (len(y), 1))  # each class has two opposite modes, which only the cells can learn
    x = (signs * rng.normal(size=(4, 12))[y] + rng.uniform(-0.7, 0.7, (len(y), 12))).astype(np.float32)
    x[100], x[200, 3] = -9999, 9999
    x, y, test = x[:300], y[:300], x[300:]
    ours = gln("sampled", "gln", "[3,1]", *overrides)
    ours.build(12)
    gates = [
        [plain_gate("sampled", g, n, j) for j in range(n)] for g, n in zip(ours.network.gatings, [3, 1], strict=True)
    ]
    options = compose(overrides).learner.options
    solved_gates = [ours.solved.gating.draw(neuron)[0] for neuron in range(options["solved_neurons"])]
    plain = reference.Default(gates, solved_gates, 12, **options)
    online = [plain.learn(sample, label) for sample, label in zip(x, y, strict=True)]
    online = [logits[: y[:t].max(initial=-1) + 1] for t, logits in enumerate(online) if logits is not None]
    final = plain.logits(test)
    assert min(plain.trust, plain.solved_trust) > 0  # or some cells would go untested
    return x, y, test, np.concatenate([*online, *final])


def distance_from_reference(settings, changes=()):
    x, y, test, expected = default_reference(*settings)
    ours = gln("sampled", "gln", "[3,1]", *settings, *changes)
    logits = np.concatenate([*real_logits(ours, x, y), *ours.logits(test)])
    if len(logits) != len(expected):
        return np.inf
    return np.max(np.abs(logits - expected) / (1 + np.abs(expected)))


@pytest.mark.parametrize(
    "settings", [[], SHORT, [*SHORT, "learner.decay=100", "learner.lr=40"]], ids=["default", "short", "capped"]
)
def test_the_default_learner_follows_its_equations(settings):
    assert distance_from_reference(settings) < 1e-4


BROKEN = {
    "lr": 11,
    "upper_lr": 0,
    "normalise": False,
    "saturate": True,
    "warmup": 0,
    "decay": 0,
    "base": 0,
    "balance": False,
    "centroids": 0,
    "shrinkage": 0.1,
    "holdout": 30,
    "outliers": 0,
    "solved_neurons": 59,
    "solved_regions": 35,
    "solved_rank": 11,
}


@pytest.mark.parametrize("setting", sorted(compose([]).learner.options.keys() - {"rule"}))
def test_the_reference_notices_any_one_broken_setting(setting):
    assert distance_from_reference(SHORT, [f"learner.{setting}={BROKEN[setting]}"]) > 1e-3


def test_weights_are_clipped():
    x, y = blobs(50)
    ours = gln("prototype", "gln_thesis", "[1]", "learner.lr=1000")
    ours.learn(x, y)
    assert np.abs(ours.network.layers[0].weights).max() == 200


@pytest.mark.parametrize("name", ["gln_thesis", "gln"])
@pytest.mark.parametrize("kind", GATINGS)
def test_state_depends_on_neither_batches_nor_threads(kind, name, monkeypatch):
    x, y = blobs(400)
    whole, pieces = gln(kind, name, "[4,2,1]"), gln(kind, name, "[4,2,1]")
    with threadpool_limits(1):
        expected = whole.learn(x, y)
    points.shared_answers.clear()
    monkeypatch.setattr(threads, "_WORTH_A_THREAD", 0)
    cuts, predicted = [1, 2, 3, 10, 11, 75, 76, 230], []
    with threadpool_limits(3):
        for part_x, part_y in zip(np.split(x, cuts), np.split(y, cuts), strict=True):
            predicted += list(pieces.learn(part_x, part_y))
            pieces.predict(x[:5])
    assert predicted == list(expected)
    assert_same_state(whole, pieces, exactly=name == "gln_thesis" and kind != "gaussian")


@pytest.mark.parametrize("kind", GATINGS)
def test_no_later_sample_changes_an_earlier_logit(kind):
    (x, y), (other_x, other_y) = blobs(400), blobs(200, classes=9, seed=5)
    alone = np.concatenate(real_logits(gln(kind, "gln"), x[:200], y[:200]))
    for future_x, future_y in ((x[200:], y[200:]), (100 * other_x, other_y)):
        together = real_logits(gln(kind, "gln"), np.r_[x[:200], future_x], np.r_[y[:200], future_y])
        np.testing.assert_allclose(np.concatenate(together[:200]), alone, rtol=1e-4, atol=1e-4)


def test_a_label_does_not_reach_its_own_prediction():
    x, y = blobs(120)
    for t in (3, 15, 63, 119):
        changed = y[: t + 1].copy()
        changed[t] = 1 - min(y[t], 1)
        assert gln("sampled", "gln").learn(x[: t + 1], changed)[t] == gln("sampled", "gln").learn(x, y)[t]


def test_state_does_not_grow_with_the_stream():
    sizes = []
    for samples in (3000, 3000 + 3 * 2048):  # as many samples wait for the solved cells
        ours, (x, _) = gln("sampled", "gln"), blobs(samples)
        ours.learn(x, np.arange(samples) % 4)
        sizes.append(sum(array.nbytes for array in ours.state().values()))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("kind", ["prototype", "growing"])
def test_saving_memory_changes_no_bit(kind, monkeypatch):
    x, y = blobs(400)
    dense = gln(kind)
    expected, logits = dense.learn(x, y), dense.logits(x)
    points.shared_answers.clear()
    monkeypatch.setattr(layer, "_DENSE_LIMIT", 0)
    monkeypatch.setattr(layer, "_RARE", 60)
    monkeypatch.setattr(fixed, "_KEEP_LIMIT", 0)
    for module in (fixed, adaptive):
        monkeypatch.setattr(module, "max_sets", lambda *_: 3)
    lean = gln(kind)
    predicted = np.concatenate([lean.learn(x[i : i + 50], y[i : i + 50]) for i in range(0, 400, 50)])
    assert 0 < lean.network.layers[0].weights.shape[1] < dense.network.layers[0].weights.shape[1]
    assert (predicted == expected).all()
    assert (lean.logits(x) == logits).all()


def test_shared_gates_are_those_that_a_run_would_compute():
    x, y = blobs()
    variants = [
        ["model.layers=[6,1]"],
        ["model.layers=[3,2,1]"],
        ["seed=1"],
        ["gating.prototypes=4"],
        ["gating.spread=1"],
    ]
    logits = []
    for alone in (False, True):
        for overrides in variants:
            if alone:
                points.shared_answers.clear()
            ours = gln("prototype", "gln_thesis", "[4,1]", *overrides)
            ours.learn(x, y)
            logits.append(ours.logits(x))
    np.testing.assert_array_equal(logits[:5], logits[5:])


class Shifted(gating.Halfspace):
    def __init__(self, shift):
        super().__init__(hyperplanes=2)
        self.shift = shift

    def draw(self, index):
        vectors, offsets = super().draw(index)
        return vectors, offsets + np.array([0, self.shift])


def test_gates_are_not_shared_across_a_subclasss_own_option():
    x, y = blobs()
    visits = []
    for shift in (0, 100):
        ours = GLN(layers=[1], gating=Shifted(shift), **compose(["learner=gln_thesis"]).learner.options)
        ours.learn(x, y)
        visits.append(ours.network.layers[0].visits[0].tolist())
    assert visits[0] != visits[1] == [0, 0, 0, 300]


def test_random_partitions_have_the_published_distributions():
    halfspace, prototype = gating.Halfspace(hyperplanes=1), gating.Prototype(prototypes=50)
    for each in (halfspace, prototype):
        each.build(400, 500, np.random.default_rng(0))
    planes = [halfspace.draw(index) for index in range(500)]
    assert np.linalg.norm(planes[0][0][1]) == pytest.approx(1)
    assert np.std([offsets[1] for _, offsets in planes]) == pytest.approx(0.05, rel=0.1)
    assert prototype.draw(0)[0].std() == pytest.approx(0.05, rel=0.02)


def test_gaussian_prototypes_lie_around_each_class():
    x, y = blobs(2000, spread=0.1)
    ours = gln("gaussian", "gln", "[100,1]")
    ours.learn(x, y)
    drawn = ours.network.gatings[0]
    distances = np.linalg.norm(drawn.prototypes.reshape(-1, 1, 12) - drawn.classes.means, axis=2)
    np.testing.assert_allclose(np.bincount(distances.argmin(1)) / 500, 0.25, atol=0.07)


def test_the_default_does_not_depend_on_the_features_units():
    x, y = blobs(600)
    units = 2.0 ** np.arange(-18, 18, 3, dtype=np.float32)
    assert np.mean(learner().learn(x, y) == learner().learn(x * units, y)) > 0.98


def test_a_feature_that_outgrows_its_range_costs_its_class_nothing():
    """As a pixel at the border does, when one image at last has ink there."""
    x, y = blobs(1190, features=200, spread=2)  # the covariance is next factorised at 1,200
    x[:, 0] = 0
    x[5, 0], x[900, 0] = 0.001, 1
    ours = learner()
    ours.learn(x, y)
    assert np.mean(ours.predict(x[y == y[900]]) == y[900]) > 0.95


def test_synthetic_samples_keep_a_class_that_has_left_the_stream():
    x, y = blobs(4000, spread=1.5)
    order, accuracy = y.argsort(kind="stable"), {}
    for centroids in (0, 8):
        ours = learner("learner.base=0", f"learner.centroids={centroids}", "gating=prototype", "gating.prototypes=2")
        ours.learn(x[order], y[order])
        accuracy[centroids] = np.mean(ours.predict(x[y == 0]) == 0)
    assert accuracy[8] > accuracy[0] + 0.25


@pytest.mark.parametrize("name", ["gln_thesis", "gln"])
def test_saliency_is_the_networks_linear_form(name):
    x, y = blobs(200, spread=3)
    ours = gln("prototype", name, "[4,3,1]", "learner.lr=0.03", *["learner.base=0.05"] * (name == "gln"))
    ours.learn(x, y)
    near = x[:8] * np.float32(0.3)  # where nothing is clipped
    weights, biases = ours.saliency(near)
    np.testing.assert_allclose(np.einsum("tcf,tf->tc", weights, near) + biases, ours.logits(near), atol=1e-4)
    nudge = np.float32(1e-2) * np.eye(12, dtype=np.float32)[3]
    slopes = (ours.logits(near + nudge) - ours.logits(near)) / 1e-2
    assert np.median(np.abs(slopes - weights[..., 3])) < 0.02 * np.abs(weights).mean()


@pytest.mark.parametrize("kind", GATINGS)
def test_regions_are_the_same_in_every_arithmetic(kind, monkeypatch):
    x = np.abs(np.random.default_rng(0).normal(size=(400, 300)).astype(np.float32) ** 3)
    y, logits = np.arange(len(x)) * 3 // len(x), []
    for quantise in (False, simd.AVX2):
        monkeypatch.setattr(coarse, "worth_quantising", lambda *_, quantise=quantise: quantise)
        points.shared_answers.clear()
        ours = gln(kind)
        ours.learn(x, y)
        logits.append(ours.logits(x))
    np.testing.assert_array_equal(*logits)
