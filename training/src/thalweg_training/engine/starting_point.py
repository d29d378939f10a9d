"""The network that a run begins with: new, or from an earlier run or model file."""

from pathlib import Path

import numpy as np
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from thalweg.errors import ThalwegError
from thalweg.inference.model_file import ModelFile
from thalweg.inference.precision import derive
from thalweg_training.data.labels import FRAME_SIZE
from thalweg_training.engine import checkpoint
from thalweg_training.engine.views import ViewMaker
from thalweg_training.export.quantise import condition
from thalweg_training.networks.base import SegmentingNetwork, normalise
from thalweg_training.networks.catalogue import build
from thalweg_training.networks.guided import Guided
from thalweg_training.recipes.recipe import Recipe

RECIPE_KEY = "thalweg.recipe"
_CONDITIONING_VIEWS = 16
_POSITIONS = "backbone.dino.position"


def starting_network(recipe: Recipe, maker: ViewMaker, start: Path | None) -> SegmentingNetwork:
    torch.manual_seed(recipe.seed)
    earlier = _network_at(start) if start else None
    is_new = earlier is None or earlier.recipe.network.backbone_size != recipe.network.backbone_size
    network = build(recipe, pretrained=recipe.network.pretrained and is_new)
    if earlier is not None:
        try:
            network.load_state_dict(_weights_for(network, earlier))
        except RuntimeError:
            raise ThalwegError(f"{start}: is not the recipe's network, with its classes") from None
    elif isinstance(network, Guided):
        frames = np.stack([view.image for view in maker.first_views(_CONDITIONING_VIEWS)])
        condition(network.backbone, normalise(torch.from_numpy(frames)))
    return network


def blend_towards(network: SegmentingNetwork, start: Path, share: float) -> None:
    """The mean of a network and its fine-tuned self is often better than either."""
    earlier = _weights_for(network, _network_at(start))
    for name, weights in network.state_dict().items():
        if weights.is_floating_point():
            weights.lerp_(earlier[name].to(weights.device), share)


def _network_at(start: Path) -> SegmentingNetwork:
    return checkpoint.load_trained(start) if start.is_dir() else restored(ModelFile.open(start))


def _weights_for(network: SegmentingNetwork, earlier: SegmentingNetwork) -> dict[str, Tensor]:
    """A backbone of another size keeps its own table of positions, and takes all the rest."""
    weights, own = earlier.state_dict(), network.state_dict()
    if (
        _POSITIONS in weights
        and _POSITIONS in own
        and weights[_POSITIONS].shape != own[_POSITIONS].shape
    ):
        weights[_POSITIONS] = own[_POSITIONS]
    return weights


def stored_recipe(model: ModelFile) -> Recipe | None:
    texts = [entry.value for entry in model.graph().metadata_props if entry.key == RECIPE_KEY]
    return Recipe.model_validate_json(texts[0]) if texts else None


def recipe_of(model: ModelFile) -> Recipe:
    recipe = stored_recipe(model)
    if recipe is None or recipe.network.name != "thalweg" or model.card.fixed_precision:
        raise ThalwegError(f"{model.path}: cannot be trained further; start from its run's folder")
    return recipe


@torch.no_grad()
def restored(model: ModelFile) -> SegmentingNetwork:
    """Thalweg's network, read back from its ONNX file, so that no checkpoint need be shipped."""
    network = build(recipe_of(model), pretrained=False).eval()
    graph = derive(model.graph(), "fp32", {}).graph
    stored = {t.name: torch.tensor(numpy_helper.to_array(t)) for t in graph.initializer}
    # The exporter keeps one copy of tensors that are equal.
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    named = {name.removeprefix("network."): weights for name, weights in stored.items()}
    network.load_state_dict(named, strict=False)
    # It also renames the weights that it transposes or folds a norm into, but keeps their order.
    products = (
        [stored[name] for name in node.input[1:]]
        for node in graph.node
        if node.op_type in ("Conv", "MatMul") and node.input[1] in stored
    )
    bias: list[Tensor] = []
    for layer in _layers_in_running_order(network):
        if isinstance(layer, nn.BatchNorm2d):
            layer.reset_parameters()
            layer.weight.fill_((1 + layer.eps) ** 0.5)
            layer.bias.copy_(bias[0])
            continue
        weight, *bias = next(products)
        layer.weight.copy_(weight.T if isinstance(layer, nn.Linear) else weight)
    return network


def _layers_in_running_order(
    network: SegmentingNetwork,
) -> list[nn.Conv2d | nn.Linear | nn.BatchNorm2d]:
    order: list[nn.Conv2d | nn.Linear | nn.BatchNorm2d] = []
    hooks = [
        layer.register_forward_pre_hook(lambda called, _: order.append(called))
        for layer in network.modules()
        if isinstance(layer, nn.Conv2d | nn.Linear | nn.BatchNorm2d)
    ]
    network.decide(torch.zeros(1, 3, *FRAME_SIZE[::-1]))
    for hook in hooks:
        hook.remove()
    return order
