"""Learners. They see batches of features and labels, and know nothing of configs, files or scenarios."""

from glnpipe.learners.base import Learner

__all__ = ["Learner"]
