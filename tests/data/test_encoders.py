import os
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision

from glnpipe.data import encoders
from glnpipe.support.errors import UserError

RESNET = "dataset=arrays", "dataset.path=a.npz", "encoder.weights=w.pt"


def with_used_normalisations(network):
    """New ones hardly change their input, which would hide a fault in folding them."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.weight.data.uniform_(0.3, 1), layer.running_var.uniform_(0.5, 2)
            layer.bias.data.normal_(0, 0.2), layer.running_mean.normal_(0, 0.2)
    return network.eval()


def save_images(samples):
    images = np.random.default_rng(0).integers(0, 256, (samples, 3, 32, 32), np.uint8)
    np.savez("a.npz", x_train=images, y_train=np.arange(samples) % 2)
    return torch.from_numpy(images) / 255


@pytest.mark.parametrize(("blocks", "cifar"), [((3, 4), True), ((4, 3), False)])
def test_resnet_blocks_are_torchvisions_and_come_from_one_pass(features, monkeypatch, blocks, cifar):
    torch.manual_seed(0)
    network = with_used_normalisations(torchvision.models.resnet50(num_classes=10))
    mean, deviation = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    if cifar:
        network.conv1 = torch.nn.Conv2d(3, 64, 3, padding=1, bias=False)
        mean, deviation = (0.4914, 0.4822, 0.4465), (0.2471, 0.2435, 0.2616)
    torch.save(network.state_dict(), "w.pt")
    images, keys = torchvision.transforms.Normalize(mean, deviation)(save_images(4)), set()
    for block in blocks:
        data = features(*RESNET, f"encoder=resnet50_block{block}")
        with torch.no_grad():
            x = torch.nn.Sequential(*list(network.children())[: 4 + block])(images)
            expected = torch.nn.functional.adaptive_max_pool2d(x, (2, 1) if block == 3 else 1).flatten(1)
        assert data.width == 2048
        np.testing.assert_allclose(data.x, expected, rtol=1e-4, atol=1e-4)
        np.testing.assert_array_equal(features(key=data.key).x, data.x)  # as a worker finds them
        assert (data.trained_on or "").startswith("CIFAR-10") == cifar
        keys.add(data.key)
        monkeypatch.delattr(encoders.Timm, "_forward", raising=False)
    assert len(keys) == 2


def test_both_blocks_carry_on_from_the_batch_that_both_have(features, monkeypatch):
    def forward(self, batch):
        if len(batch) == interrupt_at:
            raise KeyboardInterrupt
        sizes.append(len(batch))
        return batch[:, 0, :2]  # two outputs of width 3

    images, sizes, interrupt_at = save_images(300), [], 44
    Path("w.pt").touch()
    monkeypatch.setattr(encoders.Timm, "_forward", forward)
    data = features(*RESNET, "encoder=resnet50_block3")
    with pytest.raises(KeyboardInterrupt):
        data.encode()
    partial = data._directory / "block4.partial"
    os.truncate(partial, partial.stat().st_size - 5)
    sizes, interrupt_at = [], None
    for block in (4, 3):
        x = features(*RESNET, f"encoder=resnet50_block{block}").x
        np.testing.assert_array_equal(x, images[:, :, 0, block - 3])
    assert sizes == [1, 128, 44]


@pytest.mark.parametrize(("size", "precision", "error"), [(20, "float32", 1e-5), (40, "bfloat16", 0.03)])
def test_other_resnets_keep_their_features(features, monkeypatch, size, precision, error):
    monkeypatch.setattr(encoders, "_PIXELS_AT_ONCE", 2 * size**2)
    network = with_used_normalisations(timm.create_model("test_resnet", num_classes=0))
    torch.save(network.state_dict(), "w.pt")
    images = torch.rand(5, 3, size, size)
    np.savez("a.npz", x_train=images, y_train=[0, 1, 0, 1, 0])
    settings = "encoder.model=test_resnet", f"encoder.image_size={size}", f"encoder.precision={precision}"
    expected = network((images - 0.5) / 0.5).detach().numpy()
    assert np.linalg.norm(features(*RESNET, "encoder=timm", *settings).x - expected) < error * np.linalg.norm(expected)


def test_blocks_need_a_resnet(features):
    Path("w.pt").touch()
    with pytest.raises(UserError, match="no ResNet"):
        features("encoder=resnet50_block3", "encoder.model=test_vit", "encoder.weights=w.pt")


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_weights_are_not_unpickled(features):
    torch.save({"conv1.weight": Payload()}, "w.pt")
    with pytest.raises(UserError, match="not unpickled"):
        features("encoder=resnet50_block3", "encoder.weights=w.pt")
    assert not Path("unpickled").exists()


def test_any_timm_model_encodes(features):
    torch.save(timm.create_model("test_vit", img_size=32).state_dict(), "w.pt")
    data = features("encoder=timm", "encoder.model=test_vit", "encoder.image_size=32", "encoder.weights=w.pt")
    assert data.x.shape == (1797, 64)
    assert data.x.std(0).min() > 0


def test_a_transformers_weights_are_fitted_to_another_image_size(features):
    torch.save(timm.create_model("test_vit").state_dict(), "w.pt")
    network = timm.create_model("test_vit", True, pretrained_cfg_overlay={"file": "w.pt"}, img_size=32, num_classes=0)
    images = torch.rand(4, 3, 32, 32)
    np.savez("a.npz", x_train=images, y_train=[0, 1, 0, 1])
    encoder = "encoder=timm", "encoder.model=test_vit", "encoder.image_size=32", "encoder.weights=w.pt"
    with torch.no_grad():
        expected = network.eval()((images - 0.5) / 0.5)
    np.testing.assert_allclose(features("dataset=arrays", "dataset.path=a.npz", *encoder).x, expected, atol=1e-4)


@pytest.mark.parametrize("model", ["test_vit", "test_convnext"])
def test_an_image_size_too_small_for_the_model_is_named(features, model):
    torch.save(timm.create_model(model).state_dict(), "w.pt")
    with pytest.raises(UserError, match="cannot encode images of 8 pixels"):
        features("encoder=timm", f"encoder.model={model}", "encoder.image_size=8", "encoder.weights=w.pt")


def test_half_precision_is_close_and_has_a_key_of_its_own(features, monkeypatch):
    torch.save(timm.create_model("test_vit", img_size=32).state_dict(), "w.pt")
    model = "encoder=timm", "encoder.model=test_vit", "encoder.image_size=32", "encoder.weights=w.pt"
    found = []
    for precision in ("float32", "bfloat16"):
        monkeypatch.setattr("glnpipe.data.encoders.quickest_precision", lambda _, precision=precision: precision)
        found.append(features(*model, "encoder.precision=auto").x)
    assert 1e-4 < np.linalg.norm(found[0] - found[1]) / np.linalg.norm(found[0]) < 0.03
