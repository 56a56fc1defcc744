import numpy as np
import pytest
import reference
from helpers import blobs, learner
from threadpoolctl import threadpool_limits

from glnpipe.learners.gln import blocks, cells, gating, layer, nearest, recall
from glnpipe.learners.gln.fast import coarse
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
        if name.endswith((".slots", ".weights")) and name.startswith("layers"):
            continue  # where a cell is stored depends on when it was first seen; compared below
        np.testing.assert_allclose(
            array, b.state()[name], rtol=0 if exactly else 2e-3, atol=0 if exactly else 2e-3, err_msg=name
        )
    for ours, theirs in zip(a.layers, b.layers, strict=True):
        weights = [one.weights[:, one.slots[one.slots >= 0]] for one in (ours, theirs)]
        np.testing.assert_allclose(*weights, rtol=0, atol=0 if exactly else 2e-3)


@pytest.mark.parametrize("layers", [[1], [4, 1], [4, 3, 2, 1]])
@pytest.mark.parametrize("kind", ["halfspace", "prototype", "sampled", "growing"])
def test_fast_path_follows_the_equations(kind, layers):
    (x, y), (test, _) = blobs(), blobs(40, seed=1)
    x[::17] *= 8  # so that inputs are clipped
    ours = gln(kind, "gln_thesis", str(layers), "learner.lr=0.1")
    predicted = ours.learn(x, y)
    gates = [[plain_gate(kind, g, n, j) for j in range(n)] for g, n in zip(ours.gatings, layers, strict=True)]
    plain, expected = reference.Reference(gates, lr=0.1), []
    for sample, label in zip(x, y, strict=True):
        known = len(plain.classes)
        logits = plain.logits(sample, label)[:known]
        expected.append(plain.classes[logits.argmax()] if known else -1)
    assert np.mean(predicted == expected) > 0.99
    np.testing.assert_allclose(ours.logits(test), [plain.logits(sample) for sample in test], atol=1e-3)


def test_weights_are_clipped():
    x, y = blobs(50)
    ours = gln("prototype", "gln_thesis", "[1]", "learner.lr=1000")
    ours.learn(x, y)
    assert np.abs(ours.layers[0].weights).max() == 200


@pytest.mark.parametrize("name", ["gln_thesis", "gln"])
@pytest.mark.parametrize("kind", GATINGS)
def test_state_depends_on_neither_batches_nor_threads(kind, name, monkeypatch):
    x, y = blobs(400)
    whole, pieces = gln(kind, name, "[4,2,1]"), gln(kind, name, "[4,2,1]")
    with threadpool_limits(1):
        expected = whole.learn(x, y)
    gating.shared_regions.clear()
    monkeypatch.setattr(threads, "_WORTH_A_THREAD", 0)
    cuts, predicted = [1, 2, 3, 10, 11, 75, 76, 230], []
    with threadpool_limits(3):
        for part_x, part_y in zip(np.split(x, cuts), np.split(y, cuts), strict=True):
            predicted += list(pieces.learn(part_x, part_y))
            pieces.predict(x[:5])
    assert predicted == list(expected)
    assert_same_state(whole, pieces, exactly=name == "gln_thesis" and kind != "gaussian")


@pytest.mark.parametrize("kind", GATINGS)
def test_nothing_depends_on_what_follows(kind):
    """What is done with a sample is visible in every later prediction, and those do not change with the future."""
    (x, y), (other_x, other_y) = blobs(400), blobs(200, classes=9, seed=5)
    alone = gln(kind, "gln").learn(x[:200], y[:200])
    for future_x, future_y in ((x[200:], y[200:]), (100 * other_x, other_y)):
        together = gln(kind, "gln").learn(np.r_[x[:200], future_x], np.r_[y[:200], future_y])
        assert list(together[:200]) == list(alone)


def test_a_label_does_not_reach_its_own_prediction():
    x, y = blobs(120)
    for t in (3, 15, 63, 119):
        changed = y[: t + 1].copy()
        changed[t] = 1 - min(y[t], 1)
        assert gln("sampled", "gln").learn(x[: t + 1], changed)[t] == gln("sampled", "gln").learn(x, y)[t]


def test_state_does_not_grow_with_the_stream():
    sizes = []
    for samples in (2000, 8000):
        ours = gln("sampled", "gln")
        ours.learn(*blobs(samples))
        sizes.append(sum(array.nbytes for array in ours.state().values()))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("kind", ["prototype", "growing"])
def test_saving_memory_changes_no_bit(kind, monkeypatch):
    x, y = blobs(400)
    dense = gln(kind)
    expected = dense.learn(x, y)
    gating.shared_regions.clear()
    monkeypatch.setattr(layer, "_DENSE_LIMIT", 0)
    monkeypatch.setattr(layer, "_RARE", 60)
    monkeypatch.setattr(gating, "_KEEP_LIMIT", 0)
    monkeypatch.setattr(blocks, "most", lambda *_: 3)
    lean = gln(kind)
    predicted = np.concatenate([lean.learn(x[i : i + 50], y[i : i + 50]) for i in range(0, 400, 50)])
    assert 0 < lean.layers[0].weights.shape[1] < dense.layers[0].weights.shape[1]
    assert (predicted == expected).all()
    assert (lean.logits(x) == dense.logits(x)).all()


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
                gating.shared_regions.clear()
            ours = gln("prototype", "gln_thesis", "[4,1]", *overrides)
            ours.learn(x, y)
            logits.append(ours.logits(x))
    np.testing.assert_array_equal(logits[:5], logits[5:])


def test_near_ties_do_not_depend_on_rounding():
    prototypes, z = np.array([[[1, 0], [1, 1e-7]]], np.float32), np.array([[1, 1]], np.float32)
    rounded_the_wrong_way, out = np.array([[1.0000002, 1]], np.float32), np.empty((1, 1), np.int16)
    nearest.assign(rounded_the_wrong_way, nearest.rounding(nearest.lengths(z), 1), z, prototypes, np.zeros((1, 2)), out)
    assert out[0, 0] == 1


@pytest.mark.parametrize("regions", [1, 2, 8, 9, 16, 17, 50])
def test_the_nearest_is_found_in_every_lane(regions):
    """Products that are off by most of the slack, with empty places and exact ties."""
    rng = np.random.default_rng(regions)
    prototypes, z = (rng.integers(-3, 4, shape).astype(np.float32) for shape in ((6, regions, 4), (200, 4)))
    offsets = np.where(rng.random((6, regions)) < 0.2, -np.inf, np.square(prototypes).sum(2) / -2).astype(float)
    offsets[0], out = -np.inf, np.empty((200, 6), np.int16)
    exact = z @ prototypes.reshape(-1, 4).T
    products = exact + rng.uniform(-0.7, 0.7, exact.shape).astype(np.float32)
    nearest.assign(products, np.full(200, 1.5), z, prototypes, offsets, out)
    np.testing.assert_array_equal(out, (exact.reshape(200, 6, regions) + offsets).argmax(2))


def test_random_partitions_have_the_published_distributions():
    halfspace, prototype = gating.Halfspace(hyperplanes=1), gating.Prototype(prototypes=50)
    for each in (halfspace, prototype):
        each.build(400, 500, (0, 0), "cpu")
    planes = [halfspace.draw(index) for index in range(500)]
    assert np.linalg.norm(planes[0][0][1]) == pytest.approx(1)
    assert np.std([offsets[1] for _, offsets in planes]) == pytest.approx(0.05, rel=0.1)
    assert prototype.draw(0)[0].std() == pytest.approx(0.05, rel=0.02)


def test_gaussian_prototypes_lie_around_each_class():
    x, y = blobs(2000, spread=0.1)
    ours = gln("gaussian", "gln", "[100,1]")
    ours.learn(x, y)
    drawn = ours.gatings[0]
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


def test_draws_keep_a_class_that_has_left_the_stream():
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


def awkward(features):
    z = np.random.default_rng(0).normal(size=(403, features)).astype(np.float32)
    z[:100] **= 5  # heavy tails
    z[100:150] *= np.arange(features) % 4 == 0  # all in one 16-bit sum
    z[150:200], z[200], z[201:230], z[230:250] = np.sign(z[150:200]), 0, z[201:230] * 1e-4, z[230:250] * 1e-25
    z[250:300] = np.where(z[250:300] > 2.5, 1, 0.0115)  # many values that would all round the same way
    z[300:320] = np.abs(z[300:320]) / 100 + 1  # the largest sums
    return z


@pytest.mark.skipif(not coarse.pays(99, 999, 999), reason="the processor has no AVX2")
@pytest.mark.parametrize("from_stream", [False, True])
@pytest.mark.parametrize("features", [256, 777, 6000])
def test_coarse_products_stay_within_their_slack(features, from_stream):
    z, rng = awkward(features), np.random.default_rng(1)
    prototypes = rng.permutation(z)[:350] if from_stream else rng.normal(0, 0.05, (350, features)).astype(np.float32)
    length = nearest.lengths(prototypes)
    for block_of in np.array_split(np.argsort(length), 2):  # short prototypes, so that the slack is tight, and long
        rows, longest = prototypes[block_of], length[block_of].max()
        block = blocks.Block(
            rows.reshape(7, 25, -1), length[block_of].reshape(7, 25) ** 2 / -2, longest, "cpu", from_stream
        )
        exact, (products, slack) = z.astype(float) @ rows.T, block.compare(z)
        errors = products[:403, :175] - exact
        assert (np.ptp(errors, axis=1) <= slack).all()
        assert 1e-4 < np.median(np.abs(errors).max(1) / (longest * nearest.lengths(z) + 1e-30)) < 0.02
        scores = exact.reshape(403, 7, 25) + block.offsets
        lost = scores.max(2) - np.take_along_axis(scores, block.locate(z).T[..., None], 2)[..., 0]
        assert (lost.max(1) <= 1e-6 * longest * nearest.lengths(z) + 1e-12).all()


@pytest.mark.parametrize("kind", GATINGS)
def test_regions_are_the_same_in_every_arithmetic(kind, monkeypatch):
    """PyTorch's own CPU device stands in for a GPU."""
    x = np.abs(awkward(300))
    y, logits = np.arange(len(x)) * 3 // len(x), []
    for device, coarsely in (("cpu", False), ("cpu", coarse.pays(99, 999, 999)), ("cpu:0", False)):
        monkeypatch.setattr(blocks, "resolve_device", lambda _, device=device: device)
        monkeypatch.setattr(coarse, "pays", lambda *_, coarsely=coarsely: coarsely)
        gating.shared_regions.clear()
        ours = gln(kind)
        ours.learn(x, y)
        logits.append(ours.logits(x))
    np.testing.assert_array_equal(logits[1:], logits[:1] * 2)


@pytest.mark.parametrize("kind", ["gating.prototypes=50", "gating=halfspace gating.hyperplanes=10"])
def test_recalled_products_give_the_regions_of_new_ones(kind, monkeypatch):
    rng, compare, compared = np.random.default_rng(0), blocks.Block.compare, []
    x, y = rng.gamma(0.5, 0.2, (1500, 520)).astype(np.float32), np.arange(1500) % 3
    x[700:1200] *= rng.uniform(0.7, 1.6, 520).astype(np.float32)  # moves the scaler a little
    x[1200:] *= rng.uniform(0, 30, 520).astype(np.float32)  # and a lot
    monkeypatch.setattr(blocks.Block, "compare", lambda block, z: compared.append(len(z)) or compare(block, z))
    ours, test, rows = learner("learner=gln_thesis", "model.layers=[50,1]", *kind.split()), x[:512], []
    for phase in (slice(700), slice(700, 1200), slice(1200, None)):
        ours.learn(x[phase], y[phase])
        compared.clear()
        logits = ours.logits(test)
        rows.append(sum(compared) - len(test))  # less the output neuron's
        gating.shared_regions.clear()
        with monkeypatch.context() as patch:
            patch.setattr(recall.Recall, "compare", lambda _, z, afresh, *rest: afresh(z))
            np.testing.assert_array_equal(logits, ours.logits(test))
    assert rows == [512, 2, 512]


@pytest.mark.parametrize("classes", [1, 2, 5, 6, 14])
@pytest.mark.parametrize("shared", [True, False])
def test_cells_clip_at_every_step_whatever_the_grouping(classes, shared):
    """The rate drives weights to the limit and back; a twin that gets one sample at a time always clips."""
    rng = np.random.default_rng(0)
    inputs = layer.as_inputs(rng.normal(0, 3, (1 if shared else classes, 300, 21)).astype(np.float32))
    base, heads = rng.normal(size=(300, classes)).astype(np.float32), rng.integers(classes + 1, size=300)
    known, rates, regions = np.full(300, classes), np.full(300, 8, np.float32), np.zeros((1, 300), np.int16)

    def batch(rows):
        return cells.Batch(inputs[:, rows].copy(), base[rows], heads[rows], known[rows], rates[rows], regions[:, rows])

    whole, single = (layer.Layer(21, 1, 1, False, 4.6, 0, False) for _ in range(2))
    logits, peak = whole.forward(batch(slice(None)), learn=True), 0
    for t in range(300):
        np.testing.assert_array_equal(single.forward(batch(slice(t, t + 1)), learn=True)[:, 0], logits[:, t])
        peak = max(peak, np.abs(single.weights).max())
    assert peak == cells.WEIGHT_LIMIT
    expected = (inputs * single.weights.astype(float)).sum(2) + base.T
    np.testing.assert_allclose(whole.forward(batch(slice(None)), learn=False)[..., 0], expected, atol=2e-3)
