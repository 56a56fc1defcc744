"""Gated cells that are solved exactly, from running sums, and so do not forget."""

from glnpipe.learners.gln.solved.layer import SolvedLayer

__all__ = ["SolvedLayer"]
