"""Gated Linear Networks. Start with `cell`, which is the model; `network` joins cells, and `learner` feeds it."""

from glnpipe.learners.gln.learner import GLN

__all__ = ["GLN"]
