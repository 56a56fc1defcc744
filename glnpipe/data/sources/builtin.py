"""Public data sets, by way of scikit-learn and torchvision."""

import pickle
import socket
import zlib
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from pydantic import validate_call

from glnpipe.data.sources.base import Samples, Source, in_memory
from glnpipe.support.errors import UserError
from glnpipe.support.files import data_root, digest, file_digest, lock_of

_UNREADABLE = OSError, RuntimeError, EOFError, ValueError, AssertionError, pickle.PickleError, zlib.error
_MNIST_FILES = "train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"


class Digits(Source):
    """1,797 images of 8x8 pixels that ship with scikit-learn."""

    def open(self) -> Samples:
        from sklearn.datasets import load_digits

        digits = load_digits()
        return in_memory(digits.images, digits.target.tolist(), scale=16, recipe={"array_scale": 16}, is_bundled=True)


class Torchvision(Source):
    """The data set that torchvision calls `source`, downloaded on first use."""

    @validate_call
    def __init__(self, *, source: Literal["MNIST", "FashionMNIST", "CIFAR10", "CIFAR100"]) -> None:
        self.source = source

    def fingerprint(self) -> str:
        if self.source.startswith("CIFAR"):
            return ""  # torchvision reads only files with the published checksums
        files = [data_root() / self.source / "raw" / name for name in _MNIST_FILES]
        if not all(file.is_file() for file in files):
            self._parts()
        return digest([file_digest(file) for file in files])

    def open(self) -> Samples:
        train, test = self._parts()
        names = list(range(10) if self.source == "MNIST" else train.classes)
        labels = [names[target] for target in np.concatenate([train.targets, test.targets])]
        images = np.concatenate([train.data, test.data])
        return in_memory(images, labels, test=len(test), scale=255, classes=names, is_bundled=True)

    def _parts(self) -> list[Any]:
        from torchvision import datasets

        root, load = data_root(), getattr(datasets, self.source)
        with suppress(*_UNREADABLE):  # a whole copy is read without writing anything, so the root may be read-only
            return [load(root, train=train) for train in (True, False)]
        timeout = socket.getdefaulttimeout()
        socket.setdefaulttimeout(30)  # torchvision's download would otherwise wait for ever
        try:
            with lock_of(root):
                return [load(root, train=train, download=True) for train in (True, False)]
        except _UNREADABLE as error:
            raise UserError(
                f"{self.source} in {root} is damaged, or is missing and could not be downloaded "
                f"({' '.join(str(error).split())[:160]}). Delete any damaged copy and check the network, "
                "or set GLNPIPE_DATA to a torchvision data root that has it."
            ) from error
        finally:
            socket.setdefaulttimeout(timeout)
