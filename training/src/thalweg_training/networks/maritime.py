"""What WaSR, eWaSR and WODIS share."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from thalweg_training.data.labels import IGNORE
from thalweg_training.networks.base import Batch, SegmentingNetwork, normalise, resized
from thalweg_training.recipes.recipe import Recipe

_FEWEST_CELLS = 5


def pooled(features: Tensor) -> Tensor:
    return features.mean((2, 3), keepdim=True)


def projection(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1), nn.BatchNorm2d(outputs))


class ChannelGate(nn.Module):
    """The papers' attention refinement module."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = projection(channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        return features * torch.sigmoid(self.gate(pooled(features)))


class MaritimeNetwork(SegmentingNetwork):
    """A decoder over the four stages of a ResNet."""

    def __init__(self, recipe: Recipe, encoder: str, stride: int = 32) -> None:
        super().__init__(recipe)
        self.encoder = timm.create_model(
            recipe.network.encoder or encoder,
            pretrained=recipe.network.pretrained,
            features_only=True,
            out_indices=(1, 2, 3, 4),
            output_stride=stride,
        )
        self.stage_channels: list[int] = self.encoder.feature_info.channels()  # type: ignore[operator, union-attr]
        self.horizon_channels = int(recipe.network.horizon)

    def decode(self, stages: list[Tensor], frames: Tensor) -> Tensor:
        raise NotImplementedError

    def beside_horizon(self, features: Tensor, frames: Tensor) -> Tensor:
        if not self.horizon_channels:
            return features
        return torch.cat([features, resized(frames[:, 3:], features, "nearest")], dim=1)

    def logits(self, frames: Tensor) -> Tensor:
        return self.decode(self.encoder(frames[:, :3]), frames)

    def forward(self, batch: Batch) -> Tensor:
        frames = normalise(batch.frames)
        stages = self.encoder(frames[:, :3])
        loss = self.pixel_loss(self.decode(stages, frames), batch.labels)
        if weight := self.recipe.schedule.separation:
            scheme, labels = self.recipe.scheme, batch.labels
            water = labels == scheme.label_of("water")
            obstacle = ~water & (labels != IGNORE)
            if "sky" in scheme.classes:
                obstacle &= labels != scheme.label_of("sky")
            loss = loss + weight * separation_loss(stages[2].float(), water, obstacle)
        return loss


def separation_loss(features: Tensor, water: Tensor, obstacle: Tensor) -> Tensor:
    """Low when water's features lie close together, and far from those of obstacles."""
    wet, solid = (
        functional.adaptive_avg_pool2d(mask[:, None].float(), features.shape[2:])  # type: ignore[arg-type]
        for mask in (water, obstacle)
    )
    if min(wet.sum(), solid.sum()) < _FEWEST_CELLS:
        return features.new_zeros(())
    axes = (0, 2, 3)
    offsets = features - (wet * features).sum(axes, keepdim=True) / wet.sum()
    spread = (wet * offsets).square().sum(axes) / wet.sum()
    return (solid.sum() * spread / ((solid * offsets).square().sum(axes) + 0.01)).mean()
