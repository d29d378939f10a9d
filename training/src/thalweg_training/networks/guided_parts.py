"""The backbone and the head of Thalweg's network.

Logit 0 is foreground against background. Any further logits tell the kinds of foreground apart.
"""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from thalweg_training.data.labels import FRAME_SIZE
from thalweg_training.networks.colour_snap import ColourSnap
from thalweg_training.networks.dino import PATCH_PX, WIDTH, Dino
from thalweg_training.recipes.recipe import Network

CONTEXT_STRIDE = 16
DETAIL_ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"
_CONTEXT = 64
_CONTEXT_GRID = (FRAME_SIZE[1] // CONTEXT_STRIDE, FRAME_SIZE[0] // CONTEXT_STRIDE)


def convolution(inputs: int, outputs: int, kernel: int, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


class Backbone(nn.Module):
    """Shrinks a normalised frame and runs DINOv2 on it."""

    def __init__(self, settings: Network) -> None:
        super().__init__()
        self.size = settings.backbone_size
        self.dino = Dino(settings.backbone_size, settings.taps)
        if settings.pretrained:
            self.dino.load_pretrained()

    def forward(self, frames: Tensor) -> Tensor:
        if 2 * self.size[0] <= FRAME_SIZE[0]:
            frames = functional.avg_pool2d(frames, 2)
        return self.dino(functional.interpolate(frames, self.size[::-1], mode="bilinear"))


class ContextHead(nn.Module):
    """From tokens to features and coarse logits, at twice the tokens' resolution."""

    def __init__(self, settings: Network, logits: int) -> None:
        super().__init__()
        width = settings.width
        self.grid = tuple(side // PATCH_PX for side in settings.backbone_size[::-1])
        self.needs_resizing = settings.detail and tuple(2 * n for n in self.grid) != _CONTEXT_GRID
        self.is_relative = settings.relative
        self.dropout = nn.Dropout1d(settings.dropout)
        self.patches = nn.Linear(len(settings.taps) * WIDTH, width)
        self.summary = nn.Linear(WIDTH, width)
        self.mixers = nn.ModuleList(
            nn.Sequential(convolution(width, width, 5, groups=width), convolution(width, width, 1))
            for _ in range(3)
        )
        self.spread = nn.Sequential(convolution(width, 4 * _CONTEXT, 1), nn.PixelShuffle(2))
        self.smooth = convolution(_CONTEXT, _CONTEXT, 3, groups=4)
        self.classify = nn.Conv2d(_CONTEXT, logits, 1)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        if self.training:
            tokens = tokens * self.dropout(tokens.new_ones(len(tokens), tokens.shape[2], 1)).mT
        mixed = self.patches(tokens)[:, 1:] + self.summary(tokens[:, :1, -WIDTH:])
        if self.is_relative:
            own, compared = mixed.chunk(2, dim=2)
            mixed = torch.cat([own, compared - compared.mean(1, keepdim=True)], dim=2)
        features = mixed.relu().transpose(1, 2).unflatten(2, self.grid)
        for mixer in self.mixers:
            features = features + mixer(features)
        features = self.smooth(self.spread(features))
        if self.needs_resizing:
            features = functional.interpolate(features, _CONTEXT_GRID, mode="bilinear")
        return features, self.classify(features)


class DetailDecoder(nn.Module):
    """Corrects the coarse logits from the full-size frame. It is local, so it trains on crops."""

    def __init__(self, logits: int, pretrained: bool) -> None:
        super().__init__()
        encoder = timm.create_model(DETAIL_ENCODER, pretrained=pretrained, features_only=True)
        stages = encoder.get_submodule("blocks")
        assert isinstance(stages, nn.Sequential)
        stem = [encoder.get_submodule(name) for name in ("conv_stem", "bn1")]
        self.encode4 = nn.Sequential(*stem, stages[0])
        self.encode8 = stages[1]
        self.encode16 = nn.Sequential(*list(stages[2].children())[:2])
        self.fuse16 = nn.Sequential(convolution(96 + _CONTEXT, 64, 1), convolution(64, 32, 3))
        self.side8 = convolution(64, 32, 1)
        self.fuse8 = nn.Sequential(convolution(32, 32, 3), convolution(32, 16, 1))
        self.side4 = convolution(32, 16, 1)
        self.fuse4 = convolution(16, 16, 3)
        self.classify = nn.Conv2d(16, logits, 1)

    def forward(self, frames: Tensor, context: Tensor, coarse: Tensor) -> Tensor:
        """Logits at a quarter of the frame's size."""
        fine = self.encode4(frames)
        middle = self.encode8(fine)
        features = self.fuse16(torch.cat([self.encode16(middle), context], dim=1))
        features = self.fuse8(_doubled(features) + self.side8(middle))
        features = self.fuse4(_doubled(features) + self.side4(fine))
        coarse = functional.interpolate(coarse, scale_factor=4.0, mode="bilinear")
        return coarse + self.classify(features)


class Head(nn.Module):
    def __init__(self, settings: Network, classes: int) -> None:
        super().__init__()
        logits = 1 if classes == 2 else classes
        self.context = ContextHead(settings, logits)
        self.detail = DetailDecoder(logits, settings.pretrained) if settings.detail else None
        self.snap = ColourSnap() if settings.snap and not settings.detail else None

    def forward(self, frames: Tensor, tokens: Tensor) -> Tensor:
        context, coarse = self.context(tokens)
        if self.detail:
            return self.detail(frames, context, coarse)
        return self.snap(frames, coarse) if self.snap else coarse
