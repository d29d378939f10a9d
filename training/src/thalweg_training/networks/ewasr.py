"""eWaSR (Teršek, Žust and Kristan, 2023), with or without the horizon input."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from thalweg_training.networks.base import resized
from thalweg_training.networks.maritime import ChannelGate, MaritimeNetwork, projection
from thalweg_training.recipes.recipe import Recipe

DECODER_CHANNELS = 256


class SpatialGate(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gate = nn.Conv2d(2, 1, 3, padding=1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        pooled = [features.mean(1, keepdim=True), features.amax(1, keepdim=True)]
        return features * torch.sigmoid(self.gate(torch.cat(pooled, dim=1)))


class MixerBlock(nn.Module):
    def __init__(self, channels: int, gate: nn.Module) -> None:
        super().__init__()
        self.mixer = nn.Sequential(nn.BatchNorm2d(channels), gate)
        self.mlp = nn.Sequential(
            nn.BatchNorm2d(channels),
            nn.Conv2d(channels, 4 * channels, 1),
            nn.ReLU(),
            nn.Conv2d(4 * channels, channels, 1),
        )
        self.scales = nn.Parameter(torch.full((2, channels, 1, 1), 1e-5))

    def forward(self, features: Tensor) -> Tensor:
        features = features + self.scales[0] * self.mixer(features)
        return torch.add(features, self.scales[1] * self.mlp(features))


class Injection(nn.Module):
    """Gates and shifts one encoder stage by its slice of the whole-image context."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.local, self.gate, self.shift = (
            projection(channels, DECODER_CHANNELS) for _ in range(3)
        )

    def forward(self, stage: Tensor, context: Tensor) -> Tensor:
        context = resized(context, stage, "nearest")
        return torch.add(self.local(stage) * torch.sigmoid(self.gate(context)), self.shift(context))


class EWaSR(MaritimeNetwork):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, "resnet18")
        width, second = sum(self.stage_channels), self.stage_channels[1]
        gates = [ChannelGate(width) for _ in range(4)] + [SpatialGate(), SpatialGate()]
        self.context = nn.Sequential(*(MixerBlock(width, gate) for gate in gates))
        self.skip = nn.Sequential(*(MixerBlock(second, SpatialGate()) for _ in range(2)))
        self.injections = nn.ModuleList(Injection(each) for each in self.stage_channels[::-1])
        fused = DECODER_CHANNELS + self.horizon_channels
        self.head = nn.Sequential(
            projection(fused, fused), nn.ReLU6(), nn.Conv2d(fused, self.class_count, 1)
        )

    def decode(self, stages: list[Tensor], frames: Tensor) -> Tensor:
        stages = stages[::-1]
        rows, columns = ((int(side) + 1) // 2 for side in stages[0].shape[2:])
        shrunk = torch.cat([functional.adaptive_avg_pool2d(s, (rows, columns)) for s in stages], 1)
        slices = self.context(shrunk).split(self.stage_channels[::-1], dim=1)
        stages[2] = self.skip(stages[2])
        *coarse, fused = (
            inject(stage, context)
            for inject, stage, context in zip(self.injections, stages, slices, strict=True)
        )
        for level in coarse:
            fused = fused + resized(level, fused)
        return self.head(self.beside_horizon(fused, frames))
