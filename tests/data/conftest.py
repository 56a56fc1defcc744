import pytest
from helpers import compose

from glnpipe.data.features import Features


@pytest.fixture
def features():
    def read(*overrides, key=None):
        config = compose(list(overrides))
        return Features(config.dataset, config.encoder, "cpu", key)

    return read
