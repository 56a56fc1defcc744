"""The online cells and their gates on a GPU, for `learner.gpu=true`. Importing this loads PyTorch and Triton."""

from glnpipe.learners.gln.gpu.network import GpuNetwork

__all__ = ["GpuNetwork"]
