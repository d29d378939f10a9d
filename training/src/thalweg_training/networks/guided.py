"""Thalweg's network: frozen DINOv2 says what things are, and a small CNN says exactly where."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from thalweg_training.networks.base import Batch, SegmentingNetwork, resized
from thalweg_training.networks.guided_loss import head_loss
from thalweg_training.networks.guided_parts import Backbone, Head
from thalweg_training.recipes.recipe import Recipe


class Guided(SegmentingNetwork):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.backbone = Backbone(recipe.network).requires_grad_(False)
        self.head = Head(recipe.network, self.class_count)
        self.head.to(memory_format=torch.channels_last)

    def train(self, mode: bool = True) -> "Guided":
        super().train(mode)
        if self.recipe.start_from:
            # A few frames, or small batches, would overwrite what thousands taught these layers.
            for layer in self.modules():
                if isinstance(layer, nn.BatchNorm2d):
                    layer.eval()
        return self

    def forward(self, batch: Batch) -> Tensor:
        assert batch.tokens is not None
        return head_loss(self.head, batch, batch.tokens.float(), self.recipe, self.class_weights)

    def decide(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.head(frames, self.backbone(frames))
        foreground = resized(logits[:, :1], frames)
        classes = (foreground > 0).float()
        if self.class_count > 2:
            quarter = [int(side) // 4 for side in frames.shape[2:]]
            kinds = functional.interpolate(logits[:, 1:], quarter, mode="bilinear")
            classes = classes * resized(
                kinds.argmax(1, keepdim=True).float() + 1, frames, "nearest"
            )
        return classes, foreground.abs().sigmoid()
