"""One contract for every network."""

from importlib.util import find_spec
from typing import get_args

import numpy as np
import pytest
import torch
from transformers import Mask2FormerConfig

from thalweg.inference.contract import with_level_horizon
from thalweg.inference.cpu import CpuRuntime
from thalweg.inference.gpu import builder
from thalweg.inference.model_file import ModelFile
from thalweg.inference.precision import derive
from thalweg.inference.segmenter import Segmenter
from thalweg.inference.self_check import check_frame
from thalweg.scaling import scale_image
from thalweg_training.engine import checkpoint
from thalweg_training.engine.cluster import Cluster
from thalweg_training.engine.learner import Learner
from thalweg_training.export.deployed import Deployed
from thalweg_training.export.job import save_with_card
from thalweg_training.networks.base import Batch, normalise
from thalweg_training.networks.catalogue import build
from thalweg_training.networks.maritime import separation_loss
from thalweg_training.recipes.recipe import NetworkName, Recipe
from training_samples import own_recipe

SMALL_ENCODERS = {
    "pyramid": None,
    "wasr": "resnet10t",
    "wodis": "resnet10t",
    "ewasr": "test_resnet",
    "unet": "tu-test_resnet",
    "unet++": "tu-test_resnet",
    "deeplabv3+": "tu-resnet10t",
    "segformer": "mit_b0",
    "setr": "test_vit",
    "yolo11": "yolo11n-seg.pt",
}
CASES = [(name, False) for name in get_args(NetworkName)] + [("wasr", True), ("ewasr", True)]


def published(name, size=(64, 64), **network):
    return Recipe(
        task="water",
        classes=["obstacle", "water", "sky"],
        views={"sources": ["any"], "augmentation": []},
        network={"name": name, "size": size} | network,
        schedule={"steps": 1, "learning_rate": 1e-4, "separation": 0.01 * ("wasr" in name)},
    )


def small_recipe(name, horizon, folder):
    if name == "thalweg":
        return own_recipe("water", 1)
    if name in ("spotter", "inception"):
        small = {"size": (96, 96)} if name == "inception" else {"taps": (1,)}
        network = {"name": name} | small
        return Recipe(
            task="waste", views={"sources": ["any"]}, network=network, schedule={"steps": 1}
        )
    if name == "mask2former":
        swin = {"model_type": "swin", "depths": [1] * 4, "out_indices": [1, 2, 3, 4]}
        config = Mask2FormerConfig(backbone_config=swin, encoder_layers=1, decoder_layers=2)
        config.save_pretrained(folder)
    return published(name, encoder=SMALL_ENCODERS.get(name, str(folder)), horizon=horizon)


@pytest.mark.parametrize(("name", "horizon"), CASES)
def test_a_network_learns_saves_exports_and_runs_in_the_pipeline(name, horizon, tmp_path):
    if name == "yolo11" and not find_spec("ultralytics"):
        pytest.skip("needs the extra yolo")
    torch.manual_seed(0)
    recipe = small_recipe(name, horizon, tmp_path)
    network, image = (
        build(recipe, pretrained=False),
        scale_image(check_frame(), recipe.network.size),
    )
    image = with_level_horizon(image) if horizon else image
    frames = torch.from_numpy(np.stack([image, image[:, ::-1]]))
    labels = torch.zeros(frames.shape[:3], dtype=torch.uint8)
    labels[0, len(image) // 2 :], labels[:, 0] = recipe.scheme.label_of(recipe.task), 255
    tokens = network.backbone(normalise(frames)) if name in ("thalweg", "spotter") else None

    Learner(network, Cluster(0, 1, torch.device("cpu"))).learn(Batch(frames, labels, tokens), 0.1)
    assert all(parameter.isfinite().all() for parameter in network.parameters())
    learning = [each for each in network.parameters() if each.requires_grad]
    assert np.mean([each.grad is not None and bool(each.grad.any()) for each in learning]) > 0.5

    checkpoint.save(tmp_path / checkpoint.LATEST, network)
    deployed = Deployed(checkpoint.load_trained(tmp_path))
    torch.testing.assert_close(deployed.network.state_dict(), network.state_dict())
    save_with_card(deployed.graph(), deployed.card, tmp_path / "model.onnx", recipe)
    model = ModelFile.open(tmp_path / "model.onnx")
    (classes, confidence), expected = CpuRuntime(model).run(image), deployed.run(image)
    assert (classes == expected[0]).mean() > 0.99
    assert np.abs(confidence.astype(int) - expected[1]).mean() < 1

    found = Segmenter(model).segment(check_frame())
    assert (found.classes == (classes == 1)).all()
    if name in ("wasr", "wodis") and builder.installed():
        graph = derive(model.graph(), "fp16", {}).SerializeToString()
        assert builder.build_engine(graph, "fp16", tmp_path / "timings")


@pytest.mark.parametrize(
    ("name", "count"), [("wasr", 71_461_452), ("ewasr", 60_253_195), ("wodis", 47_042_154)]
)
def test_a_published_network_has_the_published_size(name, count):
    with torch.device("meta"):
        network = build(published(name), pretrained=False)
    assert sum(parameter.numel() for parameter in network.parameters()) == count


def test_the_separation_loss_worked_by_hand():
    features = torch.tensor([0.0, 2, 5, 5]).expand(1, 1, 3, 4)
    water = features[0] < 3
    assert separation_loss(features, water, ~water) == pytest.approx(6 * 1 / (6 * 16 + 0.01))
    assert separation_loss(features, water, water & False) == 0


def test_oil_of_no_stated_kind_counts_for_every_kind():
    recipe = Recipe(task="spill", views={"sources": ["any"]}, schedule={"steps": 1})
    network = build(recipe.model_copy(update={"network": own_recipe("spill", 1).network}), False)
    logits = torch.tensor([0.2, 0.3, 0.5]).log().reshape(1, 3, 1, 1)
    losses = [network.pixel_loss(logits, torch.full((1, 1, 1), label)) for label in (0, 1, 2, 3)]
    assert torch.stack(losses).neg().exp().tolist() == pytest.approx([0.2, 0.8, 0.3, 0.5])
