"""Gatings and rules of a user's own."""

import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import blobs, command, compose, write

from glnpipe import Gating, GLNClassifier, UserError, check_learner
from glnpipe.learners import saving
from glnpipe.learners.gln import GLN

THESIS = compose(["learner=gln_thesis"])


def gln(gating=None, **settings):
    return GLN(layers=[3, 1], gating=gating, **THESIS.learner.options | settings)


class LastClass(Gating):
    """Would give the label away, if it learned a sample before locating it."""

    regions = 100

    def build(self, features, neurons, rng):
        self.last = np.zeros((neurons, 1), int)

    def locate(self, z):
        return self.last.repeat(len(z), 1)

    def learn(self, z, y):
        self.last[:] = y


def test_a_gating_that_adapts_sees_neither_the_future_nor_the_batches():
    check_learner(gln(LastClass()))
    ours = gln(LastClass())
    ours.learn(np.zeros((5, 1), np.float32), np.array([7, 9, 9, 9, 7]))
    assert list(ours.network.layers[0].visits[0, :2]) == [2, 3]


@pytest.mark.parametrize(
    ("regions", "message"),
    [
        (lambda z: np.full((3, len(z)), 2), "from 2 to 2"),
        (lambda z: np.full((3, len(z)), 2**16), "from 0 to 1"),
        (lambda z: np.full((3, len(z)), -1), "from -1"),
        (lambda z: np.zeros((len(z), 3), int), r"here \(3, 300\)"),
        (lambda z: np.zeros((3, len(z))), "float64"),
        (lambda z: None, "must return integers"),
    ],
)
def test_regions_are_checked_before_a_kernel_reads_them(regions, message):
    faulty = type("Faulty", (Gating,), {"regions": 2, "build": lambda *_: None, "locate": staticmethod(regions)})
    with pytest.raises(UserError, match=message):
        gln(faulty()).learn(*blobs())


@pytest.mark.parametrize("regions", [0, 2.0, 40_000, None])
def test_a_gating_must_state_its_regions(regions):
    gating = LastClass()
    gating.regions = regions
    with pytest.raises(UserError, match="must set `regions`"):
        gln(gating)


def test_state_that_cannot_be_saved_is_not_dropped_silently(tmp_path):
    class Diary(LastClass):
        def build(self, features, neurons, rng):
            super().build(features, neurons, rng)
            self.settings, self.seen = {"unchanged": True}, []

        def learn(self, z, y):
            self.seen.append(y)

    ours = gln(Diary())
    ours.learn(*blobs(20))
    with pytest.raises(UserError, match=r"Diary\.seen cannot be saved"):
        saving.save(tmp_path / "model.npz", ours, THESIS, [])


OWN = """
import numpy as np
from glnpipe import Gating
from glnpipe.learners.gln import GLN

class Centred(GLN):
    def __init__(self, scale=1, **settings):
        super().__init__(**settings)
        self.scale, self.centre = scale, 0.0

    def learn(self, x, y):
        self.centre = x.mean(0)
        return super().learn(x - self.centre, y)

    def logits(self, x):
        return super().logits(x - self.centre)

class Declared(Centred):
    learned = (*GLN.learned, "centre")

class Noisy(Gating):
    regions = 2

    def build(self, features, neurons, rng):
        self.rng, self.chosen = rng, np.zeros((neurons, 1), int)

    def locate(self, z):
        return self.chosen.repeat(len(z), 1)

    def learn(self, z, y):
        self.chosen = self.rng.integers(2, size=self.chosen.shape)
"""


@pytest.mark.parametrize(
    "settings",
    [{"overrides": ["learner._target_=own.Declared", "+learner.scale=2"]}, {"gating": {"_target_": "own.Noisy"}}],
)
def test_a_subclass_and_a_gatings_generator_carry_on_after_loading(settings):
    write("own.py", OWN)
    x, y = blobs()
    model = GLNClassifier("gln_thesis", layers=[3, 1], random_state=5, **settings).fit(x[:200], y[:200])
    assert (model.network_.network.sizes, model.network_.network.seed) == ([3, 1], 5)
    model.save("model.npz")
    loaded = GLNClassifier.load("model.npz", own_code=True)
    np.testing.assert_array_equal(loaded.predict_proba(x), model.predict_proba(x))
    for each in (loaded, model):
        each.partial_fit(x[200:], y[200:])
    np.testing.assert_array_equal(loaded.predict_proba(x), model.predict_proba(x))


def test_a_model_that_cannot_be_saved_whole_is_refused_and_its_result_is_kept():
    write("own.py", OWN)
    printed = command("run", "learner=gln_thesis", "learner._target_=own.Centred", "keep_model=true", "output=out")
    assert "Centred.centre cannot be saved" in printed
    assert [Path("out", name).exists() for name in ("result.json", "model.npz")] == [True, False]


def test_a_gating_given_as_an_object_is_explained():
    with pytest.raises(ValueError, match="_target_"):
        GLNClassifier(gating=LastClass()).fit(*blobs())


def thesis_rule(logit, target, rate, memory):
    limit = math.log(99)
    return rate * (target - 1 / (1 + math.exp(-min(max(logit, -limit), limit)))), memory + 1


def test_our_rule_written_by_a_user_gives_our_logits():
    x, y = blobs()
    ours, theirs = gln(), gln(rule=thesis_rule)
    for each in (ours, theirs):
        each.learn(x, y)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(ours)).logits(x), theirs.logits(x), atol=1e-4)
    arrivals = np.sort(np.unique(y, return_index=True)[1])
    assert list(theirs.network.layers[0].memory[0, 0]) == list(300 - arrivals)


@pytest.mark.parametrize("rule", [lambda logit, target: (0, 0), lambda a, b, c, d: a, lambda a, b, c, d: blobs(), max])
def test_a_rule_that_cannot_be_compiled_is_refused_at_once(rule):
    with pytest.raises(UserError, match=r"returns \(step, memory\)"):
        gln(rule=rule)


def test_a_step_that_is_not_finite_is_reported():
    with pytest.raises(UserError, match="NaN or an infinite step"):
        gln(rule=lambda logit, target, rate, memory: (rate / memory, memory + 1)).learn(*blobs())
