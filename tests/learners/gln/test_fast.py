import numpy as np
import pytest

from glnpipe.learners.gln.fast import nearest, points, simd


def test_near_ties_do_not_depend_on_rounding():
    prototypes, z = np.array([[[1, 0], [1, 1e-7]]], np.float32), np.array([[1, 1]], np.float32)
    rounded_the_wrong_way, out = np.array([[1.0000002, 1]], np.float32), np.empty((1, 1), np.int16)
    nearest.all_nearest(
        nearest.Comparison(z, prototypes, np.zeros((1, 2)), rounded_the_wrong_way, np.full(1, 1e-5)), out
    )
    assert out[0, 0] == 1


@pytest.mark.parametrize("regions", [1, 2, 8, 9, 16, 17, 50])
def test_the_nearest_is_found_in_every_lane(regions):
    """Products that are off by most of the slack, with empty places and exact ties."""
    rng = np.random.default_rng(regions)
    prototypes, z = (rng.integers(-3, 4, shape).astype(np.float32) for shape in ((6, regions, 4), (200, 4)))
    offsets = np.where(rng.random((6, regions)) < 0.2, -np.inf, np.square(prototypes).sum(2) / -2).astype(float)
    offsets[0], out = -np.inf, np.empty((6, 200), np.int16)
    exact = z @ prototypes.reshape(-1, 4).T
    products = exact + rng.uniform(-0.7, 0.7, exact.shape).astype(np.float32)
    nearest.all_nearest(nearest.Comparison(z, prototypes, offsets, products, np.full(200, 1.5)), out)
    np.testing.assert_array_equal(out.T, (exact.reshape(200, 6, regions) + offsets).argmax(2))


def awkward(features):
    z = np.random.default_rng(0).normal(size=(403, features)).astype(np.float32)
    z[:100] **= 5  # heavy tails
    z[100:150] *= np.arange(features) % 4 == 0  # all in one 16-bit sum
    z[150:200], z[200], z[201:230], z[230:250] = np.sign(z[150:200]), 0, z[201:230] * 1e-4, z[230:250] * 1e-25
    z[250:300] = np.where(z[250:300] > 2.5, 1, 0.0115)  # many values that would all round the same way
    z[300:320] = np.abs(z[300:320]) / 100 + 1  # the largest sums
    return z


@pytest.mark.skipif(not simd.AVX2, reason="the processor has no AVX2")
@pytest.mark.parametrize("from_stream", [False, True])
@pytest.mark.parametrize("features", [256, 777, 6000])
def test_coarse_products_stay_within_their_slack(features, from_stream):
    z, rng = awkward(features), np.random.default_rng(1)
    prototypes = rng.permutation(z)[:350] if from_stream else rng.normal(0, 0.05, (350, features)).astype(np.float32)
    length = nearest.lengths(prototypes)
    for block_of in np.array_split(np.argsort(length), 2):  # short prototypes, so that the slack is tight, and long
        rows, longest = prototypes[block_of], length[block_of].max()
        block = points.PointSets(rows.reshape(7, 25, -1), length[block_of].reshape(7, 25) ** 2 / -2, from_stream)
        exact, (*_, products, slack) = z.astype(float) @ rows.T, block.compare(z)
        errors = products[:403, :175] - exact
        assert (np.ptp(errors, axis=1) <= slack).all()
        assert 1e-4 < np.median(np.abs(errors).max(1) / (longest * nearest.lengths(z) + 1e-30)) < 0.02
        scores = exact.reshape(403, 7, 25) + block.offsets
        lost = scores.max(2) - np.take_along_axis(scores, block.nearest(z).T[..., None], 2)[..., 0]
        assert (lost.max(1) <= 1e-6 * longest * nearest.lengths(z) + 1e-12).all()
