from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision

from glnpipe.support.errors import UserError


@pytest.mark.parametrize(("block", "cifar"), [(3, True), (4, False)])
def test_resnet_blocks_are_torchvisions(features, block, cifar):
    torch.manual_seed(0)
    network = torchvision.models.resnet50(num_classes=10).eval()
    mean, deviation = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    if cifar:
        network.conv1 = torch.nn.Conv2d(3, 64, 3, padding=1, bias=False)
        mean, deviation = (0.4914, 0.4822, 0.4465), (0.2471, 0.2435, 0.2616)
    torch.save(network.state_dict(), "w.pt")
    images = np.random.default_rng(0).integers(0, 256, (4, 3, 32, 32), np.uint8)
    np.savez("a.npz", x_train=images, y_train=[0, 1, 0, 1])
    data = features("dataset=arrays", "dataset.path=a.npz", f"encoder=resnet50_block{block}", "encoder.weights=w.pt")
    with torch.no_grad():
        x = torchvision.transforms.Normalize(mean, deviation)(torch.from_numpy(images) / 255)
        x = torch.nn.Sequential(*list(network.children())[: 4 + block])(x)
        expected = torch.nn.functional.adaptive_max_pool2d(x, (2, 1) if block == 3 else 1).flatten(1)
    assert data.width == 2048
    np.testing.assert_allclose(data.x, expected, rtol=1e-3, atol=1e-2)
    assert (data.trained_on or "").startswith("CIFAR-10") == cifar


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
