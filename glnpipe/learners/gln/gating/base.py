"""The contract that every gating keeps."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from glnpipe.learners.state import Stateful
from glnpipe.support.errors import UserError

MAX_REGIONS = 2**15 - 1


class Route(NamedTuple):
    """The cells that samples are sent to."""

    regions: np.ndarray  # int16 [neurons, samples]
    restarts: np.ndarray  # bool [neurons, samples]: the region is new, so its cell starts afresh with this sample

    @classmethod
    def without_restarts(cls, regions: np.ndarray) -> Route:
        return cls(regions, np.zeros(np.shape(regions), bool))

    @classmethod
    def join(cls, routes: list[Route]) -> Route:
        return cls(np.hstack([route.regions for route in routes]), np.hstack([route.restarts for route in routes]))


class Gating(Stateful, ABC):
    """Divides the input space into `regions` for each neuron of a layer. Every layer gets its own copy.

    >>> class Sign(Gating):
    ...     regions = 2
    ...     def build(self, features, neurons, rng):
    ...         self.columns = rng.integers(features, size=neurons)
    ...     def locate(self, z):
    ...         return (z[:, self.columns] > 0).T.astype(int)
    >>> gating = Sign()
    >>> gating.build(features=1, neurons=2, rng=np.random.default_rng(0))
    >>> gating.locate(np.array([[-1.0], [3.0], [2.0]])).tolist()
    [[0, 1, 1], [0, 1, 1]]
    """

    regions: int

    @abstractmethod
    def build(self, features: int, neurons: int, rng: np.random.Generator) -> None:
        """Set up `neurons` partitions of samples with so many `features`. Take all randomness from `rng`."""

    @abstractmethod
    def locate(self, z: np.ndarray) -> np.ndarray:
        """The regions of scaled samples [samples, features], as integers [neurons, samples]. Changes nothing."""

    def learn(self, z: np.ndarray, y: np.ndarray) -> None:
        """Adapt to a sample [1, features] that was just located. `y` [1] numbers the classes as they arrived."""

    def route(self, z: np.ndarray) -> Route:
        """The route of samples that are only predicted."""
        return Route.without_restarts(self.locate(z))

    def follow(self, z: np.ndarray, y: np.ndarray) -> Route:
        """The route of samples that are learned. A gating that adapts sees none of them before it has located it."""
        if type(self).learn is Gating.learn:
            return self.route(z)
        routes = []
        for t in range(len(z)):
            routes.append(self.route(z[t : t + 1]))
            self.learn(z[t : t + 1], y[t : t + 1])
        return Route.join(routes)

    def memory(self, features: int, neurons: int) -> int:
        """Roughly the bytes that one layer's partitions take."""
        return 5 * features * neurons * self.regions


def checked(route: Route, gating: Gating, neurons: int, samples: int) -> Route:
    """The route as the kernels need it, which check no index."""
    regions, name = np.asarray(route.regions), type(gating).__name__
    if regions.dtype.kind not in "iub" or not regions.shape == route.restarts.shape == (neurons, samples):
        raise UserError(
            f"{name}.locate must return integers [neurons, samples], here {(neurons, samples)}, "
            f"and returned {regions.dtype} {regions.shape}."
        )
    if regions.min() < 0 or regions.max() >= gating.regions:
        raise UserError(
            f"{name}.locate returned regions from {regions.min()} to {regions.max()}. With regions={gating.regions} "
            f"they must lie from 0 to {gating.regions - 1}."
        )
    return Route(np.ascontiguousarray(regions, np.int16), np.ascontiguousarray(route.restarts, bool))
