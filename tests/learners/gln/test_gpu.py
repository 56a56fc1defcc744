"""The GPU's network against the CPU's. Without a GPU, Triton's interpreter runs the kernel, slowly."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import blobs, command, compose, write

from glnpipe.learners import saving
from glnpipe.support.errors import UserError

pytest.importorskip("triton")
IS_INTERPRETED = "TRITON_INTERPRET" in os.environ
SAMPLES, FEATURES, RATE = (14, 5, 5) if IS_INTERPRETED else (600, 700, 0.002)  # long and quick would be chaotic
THESIS = "learner=gln_thesis", "gating.prototypes=2", "model.layers=[2,1]"
DEFAULT = "learner=gln", "gating.prototypes=2", "gating.window=2", "model.layers=[2,1]", "learner.holdout=0"
RULES = """
import math
from math import sqrt
import numba
import numpy as np

MARGIN = 0.05

@numba.njit
def slowed(rate, memory):
    return rate / math.sqrt(1 + memory)

def hinge(logit, target, rate, memory):
    sign = 2 * target - 1
    if sign * logit >= MARGIN:
        return 0.0, memory
    return sign * slowed(rate, memory), memory + 1

def bare_names(logit, target, rate, memory):
    return rate * (target - logit) / sqrt(1 + memory) / max(abs(logit), 100), memory + 1

def infinite(logit, target, rate, memory):
    return rate / memory, memory + 1

def unknown(logit, target, rate, memory):
    return np.arctan(target - logit), memory
"""


@pytest.fixture
def anywhere(monkeypatch):
    write("rules.py", RULES)
    if IS_INTERPRETED:
        monkeypatch.setattr("glnpipe.learners.gln.gpu.network.require_gpu", lambda device: "cpu")
        monkeypatch.setattr("glnpipe.learners.gln.gpu.kernel.constexpr", float)  # it cannot divide one by a tensor


def trained(*overrides):
    config, (x, y) = compose(list(overrides)), blobs(SAMPLES, FEATURES, classes=3)
    x[::5] *= 8  # so that inputs are clipped
    gln = saving.make_learner(config)
    return gln, config, np.r_[gln.learn(x[:4], y[:4]), gln.learn(x[4:], y[4:])]


@pytest.mark.parametrize(
    "settings",
    [
        (*THESIS, f"learner.lr={RATE}", "learner.decay=2"),
        (*DEFAULT, "learner.warmup=5", "learner.lr=2", "learner.upper_lr=0.01", "learner.centroids=0"),
        ("learner=gln_thesis", "gating=halfspace", "gating.hyperplanes=2", "model=linear", "learner.rule=rules.hinge"),
        pytest.param(
            (*THESIS, "learner.rule=rules.bare_names"),
            marks=pytest.mark.skipif(IS_INTERPRETED, reason="the interpreter finds functions only in modules"),
        ),
    ],
)
def test_the_gpu_learns_what_the_cpu_does(settings, anywhere, tmp_path):
    cpu, _, expected = trained(*settings)
    gpu, config, predicted = trained(*settings, "learner.gpu=true")
    x, y = blobs(4, FEATURES, classes=3, seed=1)
    assert np.mean(predicted == expected) > 0.99
    close = {"rtol": 2e-3, "atol": 2e-3}
    np.testing.assert_allclose(gpu.logits(x), cpu.logits(x), **close)
    np.testing.assert_allclose(gpu.saliency(x[:1])[0], cpu.saliency(x[:1])[0], **close)
    assert np.array_equal(pickle.loads(pickle.dumps(gpu)).logits(x[:1]), gpu.logits(x[:1]))

    saving.save(tmp_path / "model.npz", gpu, config, [0, 1, 2])
    loaded = saving.load(tmp_path / "model.npz", own_code=True)
    assert loaded.config.learner.options["gpu"] is False
    for gln in (loaded.network, cpu):
        gln.learn(x, y)
    np.testing.assert_allclose(loaded.network.logits(x), cpu.logits(x), **close)


def test_weights_are_clipped_as_on_the_cpu(anywhere):
    settings = "learner=gln_thesis", "model=linear", "gating.prototypes=1", "learner.lr=5000"
    cpu, gpu = (trained(*settings, f"learner.gpu={gpu}")[0].network.layers[0].weights for gpu in (False, True))
    assert np.abs(cpu).max() == 200
    np.testing.assert_allclose(gpu, cpu, atol=0.5)


@pytest.mark.filterwarnings("ignore:divide by zero", "ignore:invalid value")
@pytest.mark.parametrize(("rule", "message"), [("infinite", "infinite step"), ("unknown", "On a GPU.*arctan")])
def test_a_faulty_rule_is_explained(rule, message, anywhere):
    with pytest.raises(UserError, match=message):
        trained("learner=gln_thesis", "model=linear", f"learner.rule=rules.{rule}", "learner.gpu=true")


def test_a_run_without_a_gpu_is_refused_at_the_start():
    with pytest.raises(UserError, match="needs an NVIDIA GPU"):
        command("run", "learner.gpu=true", "device=cpu", "output=run")
    assert not list(Path().iterdir())
