"""What features depend on, so that they are encoded again exactly when one of those things changes."""

from pathlib import Path
from typing import Any

from glnpipe.config.component import Component
from glnpipe.data.encoders import Encoder
from glnpipe.data.sources.base import Source
from glnpipe.support.code import code_digest
from glnpipe.support.files import digest, file_digest, named_path


def data_key(dataset: Component, source: Source) -> str:
    """A digest of a data set's settings, its content and the code that reads it. `source` is what `dataset` builds."""
    return digest([_inputs(dataset, source, None), code_digest(dataset.target)])


def features_key(data: str, config: Component, encoder: Encoder) -> str:
    """The same for features: of the `data_key`, and of the `encoder` that `config` builds.

    It reads ENTRY-OUTPUT: the cache entry of all that one pass gives, and which of those outputs is meant.
    """
    code = code_digest(config.target), code_digest("glnpipe.data.encoding")
    entry = digest([data, _inputs(config, encoder, encoder.output_setting), encoder.precision, code])
    return f"{entry}-{encoder.chosen_output}"


def encoder_key(config: Component, encoder: Encoder) -> str:
    """What a kept model needs to stay the same. Bundled encoders give the same features in every version."""
    code = None if config.target.startswith("glnpipe.") else code_digest(config.target)
    return digest([_inputs(config, encoder, encoder.output_setting), code])


def _inputs(component: Component, built: Source | Encoder, left_out: str | None) -> list[Any]:
    """Settings count by value, and by the content of the files that they name.

    One that the object keeps as a `Path` counts by content alone, so that data can be moved. A folder's content is
    for `fingerprint` to cover.
    """
    fingerprint = built.fingerprint()
    settings = {}
    for key, value in component.options.items():
        if key == left_out:
            continue
        kept = getattr(built, key, None)
        if isinstance(kept, Path) and kept.is_file():
            settings[key] = file_digest(kept)
        elif not (isinstance(kept, Path) and fingerprint):
            settings[key] = digest([value, _contents(value)])
    return [component.target.rpartition(".")[2], settings, fingerprint]


def _contents(value: Any) -> list[str]:
    if isinstance(value, dict):
        return _contents(list(value.values()))
    if isinstance(value, list):
        return [content for item in value for content in _contents(item)]
    path = named_path(value) if isinstance(value, str) else None
    return [file_digest(path)] if path and path.is_file() else []
