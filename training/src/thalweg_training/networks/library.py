"""U-Net, UNet++, DeepLabV3+ and SegFormer, from segmentation_models.pytorch."""

import segmentation_models_pytorch as smp
from torch import Tensor

from thalweg_training.networks.base import SegmentingNetwork
from thalweg_training.recipes.recipe import Recipe

# Its name for each, and the usual encoder. "tu-" takes any encoder from timm.
_NETWORKS = {
    "unet": ("unet", "tu-resnet18"),
    "unet++": ("unetplusplus", "tu-resnet50"),
    "deeplabv3+": ("deeplabv3plus", "tu-resnet50"),
    "segformer": ("segformer", "mit_b3"),
}


class LibraryNetwork(SegmentingNetwork):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        settings = recipe.network
        architecture, encoder = _NETWORKS[settings.name]
        self.body = smp.create_model(
            architecture,
            settings.encoder or encoder,
            "imagenet" if settings.pretrained else None,
            classes=self.class_count,
        )

    def logits(self, frames: Tensor) -> Tensor:
        return self.body(frames)
