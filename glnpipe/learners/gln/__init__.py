"""Gated Linear Networks: `network` joins `inputs`, `gating` and `layer`; `cells` is the inner loop."""

from glnpipe.learners.gln.network import GLN

__all__ = ["GLN"]
