"""Mask2Former (Cheng et al., 2022) from transformers, with its own loss."""

import torch
from torch import Tensor
from transformers import Mask2FormerConfig, Mask2FormerForUniversalSegmentation

from thalweg_training.networks.base import Batch, SegmentingNetwork, normalise
from thalweg_training.recipes.recipe import Recipe

_PUBLISHED = "facebook/mask2former-swin-tiny-cityscapes-semantic"


class Mask2Former(SegmentingNetwork):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        source, kind = recipe.network.encoder, Mask2FormerForUniversalSegmentation
        swin_tiny = {
            "model_type": "swin",
            "depths": [2, 2, 6, 2],
            "out_features": [f"stage{n}" for n in (1, 2, 3, 4)],
        }
        config = (
            Mask2FormerConfig.from_pretrained(source)
            if source
            else Mask2FormerConfig(backbone_config=swin_tiny)
        )
        config.num_labels = self.class_count
        self.body = (
            kind.from_pretrained(source or _PUBLISHED, config=config, ignore_mismatched_sizes=True)
            if recipe.network.pretrained
            else kind(config)
        )

    def logits(self, frames: Tensor) -> Tensor:
        answer = self.body(frames)
        # The last class is "no object".
        classes = answer.class_queries_logits.softmax(2)[..., :-1]
        masks = answer.masks_queries_logits.sigmoid()
        votes = (classes.transpose(1, 2) @ masks.flatten(2)).unflatten(2, masks.shape[2:])
        return (votes + 1e-4).log()

    def forward(self, batch: Batch) -> Tensor:
        masks = self.class_masks(batch.labels)
        present = [torch.nonzero(planes.any((1, 2)))[:, 0] for planes in masks]
        self.body.criterion.empty_weight[:-1] = self.class_weights
        return self.body(
            normalise(batch.frames),
            mask_labels=[planes[some].float() for planes, some in zip(masks, present, strict=True)],
            class_labels=present,
        ).loss

    def is_pretrained(self, parameter_name: str) -> bool:
        return "pixel_level_module.encoder" in parameter_name
