"""WaSR (Bovcon and Kristan, 2021), with or without the horizon input."""

import torch
from torch import Tensor, nn

from thalweg_training.networks.base import resized
from thalweg_training.networks.maritime import ChannelGate, MaritimeNetwork, pooled
from thalweg_training.recipes.recipe import Recipe

_FUSED = 1024
_PYRAMID = 32


class Fusion(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.merge = nn.Sequential(
            nn.Conv2d(inputs, _FUSED, 3, padding=1), nn.BatchNorm2d(_FUSED), nn.ReLU()
        )
        self.gate = nn.Sequential(*(nn.Conv2d(_FUSED, _FUSED, 1) for _ in range(2)), nn.Sigmoid())

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        merged = self.merge(torch.cat([first, resized(second, first, "nearest")], dim=1))
        return merged + merged * self.gate(pooled(merged))


class AtrousPyramid(nn.Module):
    def __init__(self, inputs: int, rates: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Conv2d(inputs, outputs, 3, padding=rate, dilation=rate) for rate in rates
        )

    def forward(self, features: Tensor) -> Tensor:
        first, *rest = (branch(features) for branch in self.branches)
        return sum(rest, first)


class WaSR(MaritimeNetwork):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, "resnet101", stride=8)
        extra = self.horizon_channels
        first, second, _, last = self.stage_channels
        joined = _FUSED if extra else last
        self.gate_last, self.gate_second = ChannelGate(last + extra), ChannelGate(second + extra)
        self.widen_second = nn.Conv2d(second + extra, joined, 1, bias=not extra)
        if extra:
            self.pyramid = AtrousPyramid(last, (6, 12, 18), _PYRAMID)
            self.fuse_last = Fusion(last + extra + _PYRAMID)
        self.fuse_first = Fusion(first + extra + joined)
        self.classify = AtrousPyramid(_FUSED, (6, 12, 18, 24), self.class_count)

    def decode(self, stages: list[Tensor], frames: Tensor) -> Tensor:
        first, second, last = (self.beside_horizon(stages[index], frames) for index in (0, 1, 3))
        deep = self.gate_last(last)
        if self.horizon_channels:
            deep = self.fuse_last(deep, self.pyramid(stages[3]))
        second = self.gate_second(second)
        return self.classify(
            self.fuse_first(first, deep + self.widen_second(second * pooled(second)))
        )
