"""The Port of Palma's classifier: a new head on InceptionV3, whose last two blocks are tuned."""

import timm
from torch import Tensor, nn

from thalweg_training.networks.base import Batch, SegmentingNetwork, from_zero_to_one, normalise
from thalweg_training.recipes.recipe import Recipe

_TUNED = ("Mixed_7b", "Mixed_7c")


class Inception(SegmentingNetwork):
    """Its logits are one cell, for the whole frame."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.encoder = timm.create_model(
            "inception_v3.tf_in1k", pretrained=recipe.network.pretrained, num_classes=0
        )
        for name, parameter in self.encoder.named_parameters():
            parameter.requires_grad_(name.startswith(_TUNED))
        self.head = nn.Sequential(
            nn.Linear(2048, 1024), nn.ReLU(), nn.Dropout(0.2), nn.Linear(1024, self.class_count)
        )

    def train(self, mode: bool = True) -> "Inception":
        super().train(mode)
        self.encoder.eval()
        return self

    def forward(self, batch: Batch) -> Tensor:
        return self.pixel_loss(self.logits(normalise(batch.frames)), batch.frame_labels)

    def logits(self, frames: Tensor) -> Tensor:
        return self.head(self.encoder(2 * from_zero_to_one(frames) - 1))[..., None, None]
