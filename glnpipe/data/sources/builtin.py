"""Public data sets, by way of scikit-learn and torchvision."""

import pickle
import socket
import zlib
from typing import Literal

import numpy as np
from filelock import FileLock
from pydantic import validate_call

from glnpipe.data.sources.base import Samples, Source, in_memory
from glnpipe.support.errors import UserError
from glnpipe.support.files import data_root


class Digits(Source):
    def fingerprint(self) -> str:
        return "digits"

    def open(self) -> Samples:
        from sklearn.datasets import load_digits

        digits = load_digits()
        return in_memory(digits.images, digits.target.tolist(), scale=16)


class Torchvision(Source):
    @validate_call
    def __init__(self, *, source: Literal["MNIST", "FashionMNIST", "CIFAR10", "CIFAR100"]) -> None:
        self.source = source

    def fingerprint(self) -> str:
        return self.source

    def open(self) -> Samples:
        from torchvision import datasets

        root, timeout = data_root(), socket.getdefaulttimeout()
        socket.setdefaulttimeout(30)  # torchvision's download would otherwise wait for ever
        try:
            with FileLock(root / ".lock"):
                parts = [getattr(datasets, self.source)(root, train=train, download=True) for train in (True, False)]
        except (OSError, RuntimeError, EOFError, ValueError, AssertionError, pickle.PickleError, zlib.error) as error:
            raise UserError(
                f"{self.source} in {root} is damaged, or is missing and could not be downloaded "
                f"({' '.join(str(error).split())[:160]}). Delete any damaged copy and check the network, "
                "or set GLNPIPE_DATA to a torchvision data root that has it."
            ) from error
        finally:
            socket.setdefaulttimeout(timeout)
        names = range(10) if self.source == "MNIST" else parts[0].classes
        labels = [names[target] for part in parts for target in np.asarray(part.targets)]
        images = np.concatenate([np.asarray(part.data) for part in parts])
        samples = in_memory(images, labels, test=len(parts[1]), scale=255)
        samples.classes = list(names)
        return samples
