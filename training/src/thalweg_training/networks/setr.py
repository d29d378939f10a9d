"""SETR (Zheng et al., 2021): a ViT from timm, under the head that upsamples in four steps."""

import timm
from torch import Tensor, nn

from thalweg_training.networks.base import SegmentingNetwork
from thalweg_training.recipes.recipe import Recipe

_WIDTH = 256


class Setr(SegmentingNetwork):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        settings = recipe.network
        self.encoder = timm.create_model(
            settings.encoder or "vit_large_patch16_384",
            pretrained=settings.pretrained,
            img_size=settings.size[::-1],
            num_classes=0,
        )
        layers: list[nn.Module] = []
        for inputs in (self.encoder.num_features, _WIDTH, _WIDTH, _WIDTH):
            assert isinstance(inputs, int)
            layers += [nn.Conv2d(inputs, _WIDTH, 3, padding=1), nn.BatchNorm2d(_WIDTH), nn.ReLU()]
            layers.append(nn.Upsample(scale_factor=2, mode="bilinear"))
        # The last doubling is left to whoever takes the logits.
        self.head = nn.Sequential(*layers[:-1], nn.Conv2d(_WIDTH, self.class_count, 1))

    def logits(self, frames: Tensor) -> Tensor:
        last = self.encoder.forward_intermediates(frames, 1, norm=True, intermediates_only=True)  # type: ignore[operator]
        return self.head(last[0])
