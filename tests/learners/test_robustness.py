"""Ordinary data on which a learner must not collapse under its defaults."""

import functools

import numpy as np
import pytest
from helpers import compose, learner
from sklearn.datasets import load_digits, load_wine, make_moons


def gaussians(sizes, features, distance, change=lambda x: x, tests=1000, seed=1):
    """A stream sorted by class, and a balanced test set."""
    rng = np.random.default_rng(seed)
    y = np.r_[np.repeat(np.arange(len(sizes)), sizes), np.arange(tests) % len(sizes)]
    x = change(distance * rng.normal(size=(len(sizes), features))[y] + rng.normal(size=(len(y), features)))
    return x[:-tests], y[:-tests], x[-tests:], y[-tests:]


def halves(x, y):
    return x[::2].copy(), y[::2], x[1::2], y[1::2]


def accuracy(name, x, y, test_x, test_y, *overrides):
    ours = learner(f"learner={name}", *overrides)
    ours.learn(x.astype(np.float32), y)
    ours.end_phase()
    return np.mean(ours.predict(test_x.astype(np.float32)) == test_y)


HARD = {
    "many classes": lambda: gaussians([15] * 150, 16, 1),
    "wide": lambda: gaussians([60] * 5, 1000, 0.12),
    "log-normal": lambda: gaussians([450] * 5, 20, 0.7, lambda x: np.exp(2 * x)),
    "a rare class comes last": lambda: gaussians([5000, 20], 20, 0.4),
    "a rare class is far away": lambda: gaussians([3000, 20], 20, 0.7),
    "correlated": lambda: gaussians([300] * 4, 10, 0.7, lambda x: x + 8 * x[:, :1]),
    "three samples of a class": lambda: gaussians([3] * 20, 50, 0.7),
}


@pytest.mark.parametrize("name", HARD)
def test_the_default_gln_keeps_up_with_the_linear_baselines(name):
    data = HARD[name]()
    assert accuracy("gln", *data) > max(accuracy("slda", *data), accuracy("ncm", *data)) - 0.02


def test_noise_on_a_small_table_is_not_trusted():
    for seed in range(12):
        x, y, *test = gaussians([80] * 5, 8, 0.45, seed=seed)
        rows = np.random.default_rng(seed).permutation(len(y))
        few = "learner.solved_neurons=10"
        assert accuracy("gln", x[rows], y[rows], *test, few) > accuracy("slda", x, y, *test) - 0.02


def test_repeats_of_held_samples_reach_the_base_prediction_and_not_the_cells():
    x, y, *_ = gaussians([100] * 4, 20, 0.3)
    rows = np.random.default_rng(0).integers(len(y), size=20 * len(y))
    ours = learner()
    ours.learn(x[rows].astype(np.float32), y[rows])
    base, unique = ours.settled(), x.astype(np.float32)
    held = np.array([(row == base.holdout.x).all(1).any() for row in unique])
    assert held.sum() == len(base.holdout.x) == 80
    assert ours.solved.counts.sum() == np.sum(~held[rows])
    means = [x[rows][y[rows] == label].mean(0) for label in ours.heads.labels]
    np.testing.assert_allclose(base.discriminant.means, means, atol=1e-5)
    residuals = x[rows] - np.array(means)[np.argsort(ours.heads.labels)][y[rows]]
    np.testing.assert_allclose(base.discriminant.scatter, np.triu(residuals.T @ residuals), atol=0.1)
    assert ours.metrics()["solved_trust"] == 0  # the classes are Gaussian


@pytest.mark.parametrize("values", [[0, 1], [1, 2, 3, 4, 5]])
def test_rows_of_categories_are_learned_although_they_repeat(values):
    x = np.random.default_rng(0).choice(values, size=(2000, 2))
    assert accuracy("gln", *halves(x, x.sum(1) % 2)) > 0.8  # LDA is at chance


def test_oversampled_rows_of_yes_and_no_earn_no_trust():
    x, y, *test = gaussians([400, 400, 400, 30, 30], 40, 0.4, lambda x: x > 0)
    rows = np.random.default_rng(0).permutation(np.r_[np.arange(1200), np.tile(np.arange(1200, 1260), 13)])
    assert accuracy("gln", x[rows], y[rows], *test) > accuracy("slda", x[rows], y[rows], *test) - 0.02


def test_a_held_row_may_come_again_as_the_first_of_another_class():
    x, y, *test = gaussians([100] * 2, 5, 3)
    assert accuracy("gln", np.r_[x, x[[39]]], np.r_[y, 2], *test) > 0.5


def test_the_noise_in_a_rare_classs_mean_is_not_held_against_it():
    data = gaussians([200, 80, 30, 12, 5], 600, 0.2)
    assert accuracy("gln", *data) > accuracy("ncm", *data) + 0.05


def test_the_cells_still_earn_their_keep_on_little_data():
    data = halves(*make_moons(1000, noise=0.2, random_state=1))
    assert accuracy("gln", *data) > accuracy("slda", *data) + 0.05


@functools.cache
def clean_accuracy():
    return accuracy("gln", *halves(*load_digits(return_X_y=True)))


@pytest.mark.parametrize("row", [0, 1, 31, 32, 500, -1])
@pytest.mark.parametrize("kind", ["missing", "unit", "one value"])
def test_one_wild_row_costs_little(kind, row):
    x, *rest = halves(*load_digits(return_X_y=True))
    x[row] = {"missing": -9999, "unit": 1000 * x[row], "one value": x[row] + 1e9 * (np.arange(64) == 28)}[kind]
    assert accuracy("gln", x, *rest) > clean_accuracy() - 0.015


def test_a_wild_row_in_the_opening_is_forgotten_however_the_stream_is_cut():
    x, y, test, _ = gaussians([50] * 3, 5, 1)
    x, test = x.astype(np.float32), test.astype(np.float32)
    without = learner()
    without.learn(x[1:], y[1:])
    x[0] = 1e6
    for size in (1, 20, 150):
        ours = learner()
        for start in range(0, 150, size):
            ours.learn(x[start : start + size], y[start : start + size])
        np.testing.assert_allclose(ours.logits(test), without.logits(test), atol=1e-3)
        assert ours.outliers.skipped == 1


@pytest.mark.parametrize("name", sorted({*compose.loader.get_group_options("learner")} - {"random", "gln_thesis"}))
def test_no_default_depends_on_a_columns_unit(name):
    x, y = load_wine(return_X_y=True)
    rng = np.random.default_rng(0)
    rows = rng.integers(len(y), size=2000)
    x, y = np.c_[x[rows], rng.uniform(size=2000)], y[rows]
    timestamps = np.c_[x[:, :-1] * 10.0 ** rng.integers(-7, 7, 13), 1.7e9 + 1e6 * x[:, -1]]
    narrow = ["learner.projections=200"] if name in ("ranpac", "randumb") else []
    plain = accuracy(name, *halves(x, y), *narrow)
    assert plain > 0.95
    assert accuracy(name, *halves(timestamps, y), *narrow) == pytest.approx(plain, abs=0.005)
