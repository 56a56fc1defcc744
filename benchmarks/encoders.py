"""Our encoders against other ways to run the same networks: `python benchmarks/encoders.py [ENCODER...]`.

It needs the `benchmarks` extra, and a C++ compiler for `torch.compile`. All run on one thread of the CPU, turn by turn.
"""

import argparse
import copy
import io
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
import timm
import torch
import torch._inductor.config

from glnpipe.config.compose import Composer
from glnpipe.data.encoding import BATCH
from glnpipe.support.device import quickest_precision

ENCODERS = "resnet50_block3", "resnet50_block4", "dinov2_small"
CIFAR_IMAGES = 60_000
Way = Callable[[np.ndarray], np.ndarray]  # from a batch of images to its features


class Plain(torch.nn.Module):
    """timm's network, as far as the wanted block and no further."""

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__()
        self.block, self.size = settings.get("block"), settings["image_size"]
        options = {} if self.block else {"img_size": self.size}
        self.network: Any = timm.create_model(settings["model"], pretrained=True, num_classes=0, **options)
        self.eval().requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def prepared(self, batch: np.ndarray) -> torch.Tensor:
        x = torch.from_numpy(batch).permute(0, 3, 1, 2)
        if x.shape[2] != self.size:
            x = torch.nn.functional.interpolate(x, self.size, mode="bicubic", antialias=True)
        mean, deviation = (torch.tensor(self.network.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
        return (x - mean) / deviation

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not self.block:
            return self.network(x)
        (x,) = self.network.forward_intermediates(x, indices=[self.block], stop_early=True, intermediates_only=True)
        return (x.amax(3) if self.block == 3 else x.amax((2, 3))).flatten(1)  # block 3's map has two rows


def in_pytorch(plain: Plain, precision: str, compiled: bool) -> Way:
    dtype = getattr(torch, precision)
    network: Any = copy.deepcopy(plain).to(dtype)
    if compiled:
        network = torch.compile(network, dynamic=False)
    return lambda batch: network(plain.prepared(batch).to(dtype)).float().numpy()


def in_onnx_runtime(plain: Plain, example: np.ndarray) -> Way:
    file, options = io.BytesIO(), onnxruntime.SessionOptions()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(plain, (plain.prepared(example),), file, input_names=["x"], dynamo=False)  # type: ignore[arg-type]
    options.intra_op_num_threads = 1
    runtime = onnxruntime.InferenceSession(file.getvalue(), options)
    return lambda batch: runtime.run(None, {"x": plain.prepared(batch).contiguous().numpy()})[0]


def timed(way: Way, batch: np.ndarray) -> tuple[float, np.ndarray]:
    start = time.process_time()
    features = way(batch)
    return time.process_time() - start, features


def compare(name: str, repeats: int) -> None:
    batch = np.random.default_rng(0).random((BATCH, 32, 32, 3), np.float32)
    plain = Plain(Composer()([f"encoder={name}"]).encoder.options)
    precisions = dict.fromkeys(["float32", quickest_precision("cpu")])
    ways = {("ONNX Runtime", "float32"): in_onnx_runtime(plain, batch)}
    for precision in precisions:
        config = Composer()([f"encoder={name}", f"encoder.precision={precision}"])
        ways["eager", precision] = in_pytorch(plain, precision, compiled=False)
        ways["torch.compile", precision] = in_pytorch(plain, precision, compiled=True)
        ways["glnpipe", precision] = config.encoder.build("encoder", device="cpu")

    first = {key: timed(way, batch) for key, way in ways.items()}
    rounds = [{key: timed(way, batch)[0] for key, way in ways.items()} for _ in range(repeats)]
    seconds = {key: min(times[key] for times in rounds) for key in ways}
    exact = first["eager", "float32"][1]
    print(f"\n| {name} | Precision | CIFAR-10, s | First batch, s | Error |\n|---|---|--:|--:|--:|")
    for (way, precision), (start_up, features) in first.items():
        whole = seconds[way, precision] * CIFAR_IMAGES / BATCH
        error = np.linalg.norm(features - exact) / np.linalg.norm(exact)
        print(f"| {way} | {precision} | {whole:.0f} | {start_up:.1f} | {error:.0e} |")
    for precision in precisions:
        quickest = min((key for key in ways if key[0] != "glnpipe" and key[1] == precision), key=seconds.__getitem__)
        ratios = [f"{seconds['glnpipe', ours] / seconds[quickest]:.2f} in {ours}" for ours in precisions]
        print(f"Our time over that of {quickest[0]}, the quickest other in {precision}: {', '.join(ratios)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoders", nargs="*", default=ENCODERS, help=f"among {', '.join(ENCODERS)}")
    parser.add_argument("--repeats", type=int, default=3, help="batches, of which the quickest counts")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    # Freezing lets the compiler fold and repack the weights, which is its quickest form.
    with torch.no_grad(), torch._inductor.config.patch(freezing=True, compile_threads=1):
        for name in arguments.encoders:
            compare(name, arguments.repeats)


if __name__ == "__main__":
    main()
