"""A trained network under the model file's contract: uint8 in, uint8 classes and confidence out."""

import onnx
import torch
from torch import Tensor, nn

from thalweg.arrays import Image, Mask
from thalweg.inference.model_file import OUTPUTS, ModelCard
from thalweg_training.export.tracing import trace
from thalweg_training.networks.base import SegmentingNetwork, normalise


class Deployed(nn.Module):
    """It is also a runtime, so that the checkpoint can be scored beside its exports."""

    name = "PyTorch"
    caution: str | None = None

    def __init__(self, network: SegmentingNetwork) -> None:
        super().__init__()
        self.network, recipe = network.eval(), network.recipe
        self.card = ModelCard(
            task=recipe.task,
            classes=list(recipe.scheme.classes),
            width=recipe.network.size[0],
            height=recipe.network.size[1],
            horizon=recipe.network.horizon,
            training_data=[source.credit or source.path for source in recipe.views.sources],
        )

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        classes, probability = self.network.decide(normalise(image))
        # TensorRT casts to uint8 only from floats, and only as the graph's last step.
        return classes.squeeze(1).to(torch.uint8), (probability * 255).squeeze(1).to(torch.uint8)

    def graph(self) -> onnx.ModelProto:
        card = self.card
        graph = trace(self, OUTPUTS, (card.width, card.height), card.channels)
        for port in graph.graph.output:
            axes = port.type.tensor_type.shape.dim
            for axis, size in zip(axes, (1, card.height, card.width), strict=True):
                axis.dim_value = size
        return graph

    def run(self, image: Image) -> tuple[Mask, Mask]:
        with torch.no_grad():
            classes, confidence = self(torch.tensor(image)[None])
        return classes[0].numpy(), confidence[0].numpy()

    def close(self) -> None:
        del self.network
