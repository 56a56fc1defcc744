"""The network, with its cells and random gates on a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from triton.errors import TritonError

from glnpipe.learners.gln.cell import LOGIT_LIMIT, Batch, Rule, logistic_rule
from glnpipe.learners.gln.gating import Halfspace, Prototype
from glnpipe.learners.gln.gating.base import Route, checked
from glnpipe.learners.gln.gpu.layer import GpuLayer
from glnpipe.learners.gln.layer import Layer
from glnpipe.learners.gln.network import Network
from glnpipe.support.device import require_gpu
from glnpipe.support.errors import UserError

_NO_CLASSES, _NO_RATES = np.zeros(1, np.int64), np.zeros(1, np.float32)  # for samples that are only predicted


@dataclass
class GpuNetwork(Network):
    """Takes and gives arrays, as `Network` does. Its results differ from that one's by rounding."""

    device: str

    def build(self, features: int) -> None:
        self.device = require_gpu(self.device)
        self._build_gatings(features)
        with self._explained():
            self.gpu_layers = [
                GpuLayer(inputs, neurons, self.gatings[index].regions, self._averages(index), self.device)
                for index, inputs, neurons in self._shapes(features)
            ]
        vars(self).pop("layers", None)

    @cached_property
    def layers(self) -> list[Layer]:  # type: ignore[override]
        """A copy on the CPU, for saving and for `linear_form`."""
        return [layer.on_cpu() for layer in self.gpu_layers]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name not in ("layers", "_points")}

    def bytes_needed(self, features: int, classes: int, samples: int, batch: int) -> int:
        return 2**31 + sum(self.gating.memory(features, neurons) for neurons in self.sizes)  # PyTorch takes the first

    def predict(self, z: np.ndarray, base: np.ndarray) -> np.ndarray:
        return self._pass(z, base, _NO_CLASSES, _NO_CLASSES, None)

    def learn(
        self, z: np.ndarray, base: np.ndarray, heads: np.ndarray, known: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        vars(self).pop("layers", None)
        logits = self._pass(z, base, heads, known, weights)
        if self.rule:
            self._check_steps([layer.memory.cpu().numpy() for layer in self.gpu_layers])
        return logits

    def _pass(
        self, z: np.ndarray, base: np.ndarray, heads: np.ndarray, known: np.ndarray, weights: np.ndarray | None
    ) -> np.ndarray:
        """Take the samples through the layers. They are learned if they have `weights`."""
        with self._explained():
            samples = self._send(z)
            values, offsets, labels = samples[None], self._send(base), (self._send(heads), self._send(known))
            for index, layer in enumerate(self.gpu_layers):
                inputs = values.clamp(-LOGIT_LIMIT, LOGIT_LIMIT)
                rates = _NO_RATES if weights is None else self._rates(index, inputs, weights)
                if type(self.gating) in (Prototype, Halfspace):
                    route = self._random_route(index, samples)
                else:
                    route = self._route_from_cpu(index, z, None if weights is None else heads)
                batch = Batch(inputs, offsets, *labels, self._send(rates))
                values, offsets = layer.forward(batch, route, self._plain_rule(index), weights is not None), 0 * offsets
            return values[..., 0].T.cpu().numpy()

    def _send(self, array: np.ndarray) -> Any:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device)

    def _lengths(self, inputs: Any) -> np.ndarray:
        return (inputs.square().sum(1) + 1).sqrt().cpu().numpy()

    def _plain_rule(self, index: int) -> Rule:
        return self.rule or logistic_rule(self.saturate, self.decay if index == 0 else 0.0)

    @cached_property
    def _points(self) -> list[list[tuple[Tensor, Tensor]]]:
        """Each layer's random vectors and their offsets, in a few pieces."""
        gatings: list[Any] = self.gatings
        return [
            [(self._send(sets.points), self._send(sets.offsets).float()) for sets in gating.point_sets()]
            for gating in gatings
        ]

    def _random_route(self, index: int, z: Tensor) -> Route:
        """As `RandomGating.locate`."""
        digits = torch.cat([(points @ z.T + offsets[..., None]).argmax(1) for points, offsets in self._points[index]])
        places = self._send(self.gating.places)  # type: ignore[attr-defined]
        regions = (places * digits.view(self.sizes[index], -1, len(z))).sum(1)
        return Route(regions, regions.new_zeros(regions.shape, dtype=torch.bool))

    def _route_from_cpu(self, index: int, z: np.ndarray, heads: np.ndarray | None) -> Route:
        gating = self.gatings[index]
        route = gating.route(z) if heads is None else gating.follow(z, heads)
        return Route(*map(self._send, checked(route, gating, self.sizes[index], len(z))))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Make the device the current one, and put its usual failures in the user's terms."""
        try:
            with torch.cuda.device_of(torch.empty(0, device=self.device)):
                yield
        except torch.OutOfMemoryError as error:
            raise UserError(
                "The GPU's memory is full. Lower sweep.workers, gating.prototypes or model.layers."
            ) from error
        except (TritonError, AttributeError, RuntimeError) as error:
            if not self.rule:
                raise
            raise UserError(
                "On a GPU, learner.rule may use + - * /, if, min, max, abs, and the exp, log and sqrt of math or "
                f"NumPy. Change it, or remove learner.gpu. Triton says: {str(error.__cause__ or error)[-400:]}"
            ) from error
