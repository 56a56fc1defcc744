"""Trains a ResNet-50 on CIFAR-10, as the thesis's encoder was: `python examples/train_thesis_encoder.py resnet50.pt`.

It needs a GPU. Use the file with `encoder.weights=resnet50.pt`. The layout and the optimiser's settings are those of
huyvnphan/PyTorch_CIFAR10, whose weights the thesis used. Nothing is chosen by accuracy: the last epoch is kept.
"""

import argparse

import timm
import torch
from torch.nn import functional
from torchvision.datasets import CIFAR10

from glnpipe.data.encoders import CIFAR_DEVIATION, CIFAR_MEAN
from glnpipe.support.files import data_root

BATCH = 256


def load(train: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """Images [n, 32, 32, 3] from 0 to 1, and their labels."""
    data = CIFAR10(data_root(), train=train, download=True)
    return torch.from_numpy(data.data).cuda() / 255, torch.tensor(data.targets).cuda()


def normalised(images: torch.Tensor) -> torch.Tensor:
    return ((images - images.new_tensor(CIFAR_MEAN)) / images.new_tensor(CIFAR_DEVIATION)).permute(0, 3, 1, 2)


def augmented(images: torch.Tensor) -> torch.Tensor:
    """Each image is shifted by up to 4 pixels, and mirrored half of the time."""
    n = len(images)
    rows, columns = torch.randint(9, (2, n, 1)) + torch.arange(32)
    columns = torch.where(torch.rand(n, 1) < 0.5, columns.flip(1), columns)
    padded = functional.pad(images, (0, 0, 4, 4, 4, 4))
    return padded[torch.arange(n)[:, None, None], rows[:, :, None], columns[:, None, :]]


def train(network: torch.nn.Module, epochs: int) -> None:
    images, labels = load(train=True)
    steps = len(images) // BATCH
    optimiser = torch.optim.SGD(network.parameters(), 0.01, momentum=0.9, weight_decay=0.01, nesterov=True, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, epochs * steps, cycle_momentum=False)
    with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
        forward = network.forward
        torch.cuda.make_graphed_callables(network, (normalised(images[:BATCH]),))  # spares launching each layer
        for epoch in range(epochs):
            inputs = normalised(augmented(images))
            for rows in torch.randperm(len(images), device="cuda")[: steps * BATCH].view(steps, BATCH):
                loss = functional.cross_entropy(network(inputs[rows]), labels[rows])
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
            print(f"Epoch {epoch + 1}: loss {loss.item():.3f}", flush=True)
        network.forward = forward


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="the file for the weights")
    parser.add_argument("--epochs", type=int, default=100)
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU, and a CPU would need days")
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    network = timm.create_model("resnet50", num_classes=10, zero_init_last=False)
    network.conv1 = torch.nn.Conv2d(3, 64, 3, padding=1, bias=False)
    train(network.to("cuda", memory_format=torch.channels_last), arguments.epochs)
    torch.save({name: tensor.cpu() for name, tensor in network.state_dict().items()}, arguments.output)

    images, labels = load(train=False)
    with torch.no_grad():
        predicted = torch.cat([network.eval()(normalised(batch)).argmax(1) for batch in images.split(BATCH)])
    print(f"Test accuracy: {(predicted == labels).float().mean():.2%}")


if __name__ == "__main__":
    main()
