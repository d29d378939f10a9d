"""A small, quick CNN: a mobile encoder under a light feature pyramid."""

import timm
from torch import Tensor, nn

from thalweg_training.networks.base import SegmentingNetwork, resized
from thalweg_training.networks.guided_parts import DETAIL_ENCODER, convolution
from thalweg_training.recipes.recipe import Recipe

_WIDTHS = (24, 32, 48, 48)  # at strides 4 to 32


class Pyramid(SegmentingNetwork):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        settings = recipe.network
        self.encoder = timm.create_model(
            settings.encoder or DETAIL_ENCODER,
            pretrained=settings.pretrained,
            features_only=True,
            out_indices=(1, 2, 3, 4),
        )
        channels = self.encoder.feature_info.channels()  # type: ignore[operator, union-attr]
        self.sides = nn.ModuleList(
            convolution(c, w, 1) for c, w in zip(channels, _WIDTHS, strict=True)
        )
        self.fusions = nn.ModuleList(
            nn.Sequential(convolution(width, width, 5, groups=width), convolution(width, finer, 1))
            for width, finer in zip(_WIDTHS, (_WIDTHS[0], *_WIDTHS), strict=False)
        )
        self.classify = nn.Conv2d(_WIDTHS[0], self.class_count, 1)

    def logits(self, frames: Tensor) -> Tensor:
        features = None
        for stage, side, fuse in [
            *zip(self.encoder(frames), self.sides, self.fusions, strict=True)
        ][::-1]:
            features = fuse(
                side(stage) if features is None else side(stage) + resized(features, stage)
            )
        return self.classify(features)
