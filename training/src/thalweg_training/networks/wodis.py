"""WODIS (Chen et al., 2021) as its code has it: a ResNet, where the paper speaks of Xception."""

import torch
from torch import Tensor, nn

from thalweg_training.networks.base import resized
from thalweg_training.networks.maritime import MaritimeNetwork, pooled
from thalweg_training.recipes.recipe import Recipe


class Wodis(MaritimeNetwork):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, "resnet101")
        _, second, _, last = self.stage_channels
        classes = self.class_count
        self.gate_last, self.gate_second = nn.Conv2d(last, last, 1), nn.Conv2d(second, second, 1)
        self.merge = nn.Sequential(
            nn.Conv2d(last + 2 * second, classes, 3, padding=1, bias=False),
            nn.BatchNorm2d(classes),
            nn.ReLU(),
        )
        self.gate = nn.Sequential(
            nn.Conv2d(classes, classes, 1), nn.ReLU(), nn.Conv2d(classes, classes, 1), nn.Sigmoid()
        )
        self.classify = nn.Conv2d(classes, classes, 1)

    def decode(self, stages: list[Tensor], frames: Tensor) -> Tensor:
        _, second, _, last = stages
        deep = resized(last * self.gate_last(pooled(last)).sigmoid(), second)
        gated = second * self.gate_second(pooled(second)).sigmoid()
        merged = self.merge(torch.cat([deep, gated, second], dim=1))
        return self.classify(resized(merged + merged * self.gate(pooled(merged)), frames))
