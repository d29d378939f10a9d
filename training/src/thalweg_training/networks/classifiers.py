"""Networks that learn from one label a frame. They keep the segmenters' contract all the same."""

import timm
import torch
from torch import Tensor, nn

from thalweg_training.networks.base import (
    Batch,
    SegmentingNetwork,
    from_zero_to_one,
    normalise,
    resized,
)
from thalweg_training.networks.guided_parts import DETAIL_ENCODER, convolution
from thalweg_training.recipe import Recipe

_STRONGEST_CELLS = 3
_SPOTTER_WIDTH = 64
_INCEPTION_TUNED = ("Mixed_7b", "Mixed_7c")


class Classifier(SegmentingNetwork):
    """Its logits are one cell, for the whole frame."""

    def forward(self, batch: Batch) -> Tensor:
        middle = [side // 2 for side in batch.labels.shape[1:]]
        labels = batch.labels[:, middle[0], middle[1], None, None]
        return self.pixel_loss(self.logits(normalise(batch.frames)), labels)


class Spotter(Classifier):
    """Judges a frame by its few most litter-like cells, which also shows where the litter is."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        settings = recipe.network
        self.encoder = timm.create_model(
            settings.encoder or DETAIL_ENCODER,
            pretrained=settings.pretrained,
            features_only=True,
            out_indices=(3,),
        )
        # timm keeps the stages that follow the last one asked for.
        self.encoder.blocks = self.encoder.blocks[:3]  # type: ignore[index]
        (channels,) = self.encoder.feature_info.channels()  # type: ignore[operator, union-attr]
        self.head = nn.Sequential(
            convolution(channels, _SPOTTER_WIDTH, 1), nn.Conv2d(_SPOTTER_WIDTH, 1, 1)
        )

    def logits(self, frames: Tensor) -> Tensor:
        verdict = self._verdict(self.head(self.encoder(frames)[0]))
        return torch.cat([torch.zeros_like(verdict), verdict], dim=1)

    def decide(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.head(self.encoder(frames)[0])
        verdict = self._verdict(cells)
        marked = (cells > 0).float() * (verdict > 0).float()
        return resized(marked, frames, "nearest"), resized(
            verdict.abs().sigmoid(), frames, "nearest"
        )

    @staticmethod
    def _verdict(cells: Tensor) -> Tensor:
        return cells.flatten(2).topk(_STRONGEST_CELLS).values.mean(2)[..., None, None]


class Inception(Classifier):
    """As at the Port of Palma: a new head on InceptionV3, whose last two blocks are tuned."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.encoder = timm.create_model(
            "inception_v3.tf_in1k", pretrained=recipe.network.pretrained, num_classes=0
        )
        for name, parameter in self.encoder.named_parameters():
            parameter.requires_grad_(name.startswith(_INCEPTION_TUNED))
        self.head = nn.Sequential(
            nn.Linear(2048, 1024), nn.ReLU(), nn.Dropout(0.2), nn.Linear(1024, self.class_count)
        )

    def train(self, mode: bool = True) -> "Inception":
        super().train(mode)
        self.encoder.eval()
        return self

    def logits(self, frames: Tensor) -> Tensor:
        return self.head(self.encoder(2 * from_zero_to_one(frames) - 1))[..., None, None]
