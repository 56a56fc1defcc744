"""Gated Linear Networks. Start with `cell`, which is the model; `network` joins cells, gatings and inputs."""

from glnpipe.learners.gln.network import GLN

__all__ = ["GLN"]
