"""The cells of one layer, in a GPU's memory."""

from typing import Any

import numpy as np
import torch
import triton

from glnpipe.learners.gln.cell import Batch, Rule
from glnpipe.learners.gln.gating.base import Route
from glnpipe.learners.gln.gpu import kernel
from glnpipe.learners.gln.layer import Layer

WIDTH_PER_WARP = 512


class GpuLayer:
    """As `Layer`, with tensors in place of arrays. Every cell is stored, and inputs have no constant or padding."""

    def __init__(self, inputs: int, neurons: int, regions: int, average: bool, device: str) -> None:
        self._shape, self._average = (inputs, neurons, regions), average
        self._start = 1 / inputs if average else 0.0
        self.visits = torch.zeros(neurons * regions, dtype=torch.int64, device=device)
        self.weights = torch.zeros((0, neurons * regions, inputs), device=device)
        self.biases = self.memory = torch.zeros((0, neurons * regions), device=device)

    def forward(self, batch: Batch, route: Route, rule: Rule, learn: bool) -> Any:
        """Every neuron's logit, from before each sample's update: [classes, samples, neurons]."""
        (samples, classes), (width, neurons, regions) = batch.base.shape, self._shape
        self._reserve(classes)
        numbers = torch.arange(neurons * regions + 1, device=self.visits.device)
        cells, visits = (numbers[:-1:regions, None] + route.regions).ravel().sort(stable=True)
        bounds = torch.searchsorted(cells, numbers)
        if learn:
            self.visits += bounds.diff()
        order = visits, bounds, bounds.diff().argsort(descending=True)
        logits = self.weights.new_empty((classes, samples, neurons))
        sizes = samples, classes, neurons, neurons * regions, samples if len(batch.inputs) > 1 else 0
        block: Any = triton.next_power_of_2(width)
        kernel.visit[(neurons * regions * classes,)](
            *(self.weights, self.biases, self.memory, *batch, route.restarts, *order, logits, self._start, *sizes),
            width=width,
            block=block,
            rule=kernel.in_triton(rule),
            learning=learn,
            enable_fp_fusion=True,
            num_warps=min(max(block // WIDTH_PER_WARP, 1), 16),
        )
        return logits

    def _reserve(self, classes: int) -> None:
        if more := classes - len(self.weights):
            zeros = self.biases.new_zeros((more, len(self.visits)))
            self.weights = torch.cat([self.weights, (zeros + self._start)[..., None].expand(-1, -1, self._shape[0])])
            self.biases, self.memory = torch.cat([self.biases, zeros]), torch.cat([self.memory, zeros])

    def on_cpu(self) -> Layer:
        """A copy with the cells that have been visited."""
        layer, visited = Layer(*self._shape, self._average, may_relearn=False), self.visits > 0
        layer.visits = self.visits.cpu().numpy().reshape(layer.visits.shape)
        layer.slots[layer.visits > 0] = np.arange(np.count_nonzero(layer.visits))
        rows = torch.cat([self.weights[:, visited], self.biases[:, visited, None]], dim=2).cpu().numpy()
        layer.weights = np.pad(rows, [(0, 0), (0, 0), (0, layer.weights.shape[2] - rows.shape[2])])
        layer.memory = self.memory.T.cpu().numpy().reshape(*layer.visits.shape, -1).copy()
        return layer
