"""Gatings: how each neuron sends a sample to one of its cells."""

from glnpipe.learners.gln.gating.adaptive import Gaussian, Growing, Sampled
from glnpipe.learners.gln.gating.base import Gating
from glnpipe.learners.gln.gating.fixed import Halfspace, Prototype

__all__ = ["Gating", "Gaussian", "Growing", "Halfspace", "Prototype", "Sampled"]
