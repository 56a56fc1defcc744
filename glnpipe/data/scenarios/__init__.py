"""Scenarios. Each is a function that returns a table of counts [phases, classes], which `build` fills with samples."""

from glnpipe.data.scenarios.drawn import blurry, cir_sampled, cir_slots
from glnpipe.data.scenarios.incremental import ci, cir1, cir2
from glnpipe.data.scenarios.own_counts import custom
from glnpipe.data.scenarios.stream import Selection, Stream, build
from glnpipe.data.scenarios.tasks import iid, permuted, split

__all__ = [
    "Selection", "Stream", "blurry", "build", "ci", "cir1", "cir2", "cir_sampled", "cir_slots", "custom", "iid",
    "permuted", "split",
]  # fmt: skip
