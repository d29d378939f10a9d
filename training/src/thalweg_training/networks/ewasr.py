"""eWaSR (Teršek, Žust and Kristan, 2023) without the horizon input: the speed peer."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import resnet18

STAGE_CHANNELS = (512, 256, 128, 64)  # deepest first
DECODER_CHANNELS = 256


def _projection(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1), nn.BatchNorm2d(outputs))


class ChannelGate(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = _projection(channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        return features * torch.sigmoid(self.gate(features.mean((2, 3), keepdim=True)))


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
            _projection(channels, DECODER_CHANNELS) for _ in range(3)
        )

    def forward(self, stage: Tensor, context: Tensor) -> Tensor:
        context = functional.interpolate(context, stage.shape[2:], mode="nearest")
        return torch.add(self.local(stage) * torch.sigmoid(self.gate(context)), self.shift(context))


class EWaSR(nn.Module):
    """Maps normalised RGB to logits at stride 4."""

    def __init__(self, classes: int = 3) -> None:
        super().__init__()
        encoder = resnet18()
        self.stem = nn.Sequential(encoder.conv1, encoder.bn1, encoder.relu, encoder.maxpool)
        self.stages = nn.ModuleList(getattr(encoder, f"layer{n}") for n in (1, 2, 3, 4))
        width = sum(STAGE_CHANNELS)
        gates = [ChannelGate(width) for _ in range(4)] + [SpatialGate(), SpatialGate()]
        self.context = nn.Sequential(*(MixerBlock(width, gate) for gate in gates))
        self.skip = nn.Sequential(*(MixerBlock(128, SpatialGate()) for _ in range(2)))
        self.injections = nn.ModuleList(Injection(channels) for channels in STAGE_CHANNELS)
        self.head = nn.Sequential(
            _projection(DECODER_CHANNELS, DECODER_CHANNELS),
            nn.ReLU6(),
            nn.Conv2d(DECODER_CHANNELS, classes, 1),
        )

    def forward(self, image: Tensor) -> Tensor:
        features = self.stem(image)
        stages: list[Tensor] = []
        for stage in self.stages:
            features = stage(features)
            stages.insert(0, features)
        rows, columns = ((int(side) + 1) // 2 for side in features.shape[2:])
        pooled = torch.cat([functional.adaptive_avg_pool2d(s, (rows, columns)) for s in stages], 1)
        slices = self.context(pooled).split(STAGE_CHANNELS, dim=1)
        stages[2] = self.skip(stages[2])
        *coarse, fused = (
            inject(stage, context)
            for inject, stage, context in zip(self.injections, stages, slices, strict=True)
        )
        for level in coarse:
            fused = fused + functional.interpolate(level, fused.shape[2:], mode="bilinear")
        logits: Tensor = self.head(fused)
        return logits
