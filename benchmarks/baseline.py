"""The seconds that a per-sample PyTorch loop needs for one run of the thesis's size.

The loop is given every advantage: gates come from one matrix product, all neurons and classes of a
sample are one batched operation, and only the first layer is counted. It is timed on 1,000 samples.
"""

import statistics
import time

import torch

LEARNED, PREDICTED, TIMED = 49_984, 54_000, 1000  # CIFAR-10 under CIR2


def measure(features: int = 2048, neurons: int = 100, regions: int = 50, classes: int = 10) -> float:
    generator = torch.Generator().manual_seed(0)
    z = 0.2 * torch.randn(TIMED, features, generator=generator)
    y = torch.nn.functional.one_hot(torch.arange(TIMED) % classes).float()
    prototypes = 0.05 * torch.randn(neurons, regions, features, generator=generator)
    weights, every = torch.zeros(neurons * regions, classes, features), torch.arange(neurons)

    def seconds(learn: bool) -> float:
        start = time.perf_counter()
        nearest = (torch.einsum("tf,nrf->tnr", z, prototypes) - prototypes.square().sum(2) / 2).argmax(2)
        for t, cells in enumerate(nearest + every * regions):
            active = weights.index_select(0, cells)
            logits = active.matmul(z[t])
            if learn:
                active.addcmul_((logits.sigmoid() - y[t]).unsqueeze(2), z[t], value=-0.05)
                weights.index_copy_(0, cells, active.clamp_(-200, 200))
        return (time.perf_counter() - start) / TIMED

    learn, predict = (statistics.median(seconds(flag) for _ in range(3)) for flag in (True, False))
    return LEARNED * learn + PREDICTED * predict


if __name__ == "__main__":
    print(f"{measure():.1f}")
