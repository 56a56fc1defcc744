"""`glnpipe predict`: label new samples with the model that a run kept."""

import sys
from pathlib import Path
from typing import Any

from glnpipe.config.schema import Config
from glnpipe.data.encoders import Encoder
from glnpipe.data.keys import encoder_key
from glnpipe.data.new_samples import open_new_samples, recipe_of_format_1
from glnpipe.learners import saving
from glnpipe.report.formats import as_csv
from glnpipe.support.console import err, progress
from glnpipe.support.errors import UserError

_BUNDLED_ENCODERS = {f"glnpipe.data.encoders.{name}" for name in ("Encoder", "Timm", "ResNet50")}


def predict(run_dir: Path, path: Path, allow_own_code: bool) -> None:
    """Print a line of CSV for each sample, with the column `prediction`. Everything else goes to standard error.

    Args:
        run_dir: The directory of a run with `keep_model=true`.
        path: An image, a folder of images, a table, or an .npz or .npy file.
        allow_own_code: Import the encoder, gating or rule that the model names, if it is not glnpipe's.
    """
    file = run_dir / saving.FILE
    if not file.is_file():
        raise UserError(f"There is no {file}. Give the directory of a run with keep_model=true.")
    if allow_own_code and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    network, config, labels, extra = saving.load(file, own_code=allow_own_code)
    if config.scenario.target == "glnpipe.data.scenarios.permuted":
        raise UserError("This model learned permuted features, so it cannot label plain ones. Use another scenario.")

    encoder = _encoder(config, allow_own_code)
    samples = open_new_samples(path, config.dataset, _recipe(config, encoder, extra), labels)
    for note in samples.notes:
        err.print(note)
    predictions = []
    with progress("Predicting", len(samples.names)) as advance:
        for x in samples.features(encoder, network.features):
            predictions += [labels[number] for number in network.predict(x)]
            advance(len(x))
    sys.stdout.write(as_csv([(samples.kind, "prediction"), *zip(samples.names, predictions, strict=True)]))


def _encoder(config: Config, allow_own_code: bool) -> Encoder:
    if config.encoder.target not in _BUNDLED_ENCODERS and not allow_own_code:
        raise UserError(
            f"The model needs {config.encoder.target}, which would be imported and run. "
            "If you trust it, add --allow-own-code."
        )
    return config.encoder.build("encoder", device=config.device)


def _recipe(config: Config, encoder: Encoder, extra: dict[str, Any]) -> dict[str, Any]:
    """How the model's training data was read. Refuses an encoder that is not the one that it was read with."""
    if "recipe" not in extra:
        if config.encoder.target not in _BUNDLED_ENCODERS or config.encoder.options.get("weights"):
            err.print("This model does not record its encoder's code or weights. Make sure that they are unchanged.")
        return recipe_of_format_1(config.dataset, encoder, extra.get("features"))
    if extra["recipe"]["encoder"] != encoder_key(config.encoder, encoder):
        raise UserError(
            f"The code or the files of encoder={config.encoder.name} have changed since this model was trained. "
            "Restore them, or train the model again."
        )
    return extra["recipe"]
