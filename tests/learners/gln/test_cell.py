import numpy as np
import pytest

from glnpipe.learners.gln import cell, layer, rules
from glnpipe.learners.gln.gating.base import Route


@pytest.mark.parametrize("classes", [1, 2, 5, 6, 14])
@pytest.mark.parametrize("shared", [True, False])
def test_cells_clip_at_every_step_whatever_the_grouping(classes, shared):
    """The rate drives weights to the limit and back."""
    rng, rule = np.random.default_rng(0), rules.compile_logistic(True, 0.0)
    inputs = layer.as_inputs(rng.normal(0, 3, (1 if shared else classes, 300, 21)).astype(np.float32))
    base, heads = rng.normal(size=(300, classes)).astype(np.float32), rng.integers(classes + 1, size=300)
    known, rates = np.full(300, classes), np.full(300, 8, np.float32)

    def forward(through, rows, learn=True):
        batch = cell.Batch(inputs[:, rows].copy(), base[rows], heads[rows], known[rows], rates[rows])
        return through.forward(batch, Route.without_restarts(np.zeros((1, len(batch.heads)), np.int16)), rule, learn)

    whole, single = (layer.Layer(21, 1, 1, average=False, may_relearn=False) for _ in range(2))
    logits, peak = forward(whole, slice(None)), 0
    for t in range(300):
        np.testing.assert_array_equal(forward(single, slice(t, t + 1))[:, 0], logits[:, t])
        peak = max(peak, np.abs(single.weights).max())
    assert peak == cell.WEIGHT_LIMIT
    expected = (inputs * single.weights.astype(float)).sum(2) + base.T
    np.testing.assert_allclose(forward(whole, slice(None), learn=False)[..., 0], expected, atol=2e-3)


def test_the_logistic_rule_has_known_values():
    assert cell.logistic_rule(saturate=False, decay=2)(0, 1, 0.1, 3) == pytest.approx((0.025, 3.5))
    assert cell.logistic_rule(saturate=True, decay=0)(50, 1, 1, 0) == pytest.approx((0.01, 0), abs=1e-6)
    assert cell.logistic_rule(saturate=False, decay=1000)(0, 0, 1, 0) == (-0.5, 200)
