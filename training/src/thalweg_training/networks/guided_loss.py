"""What the head is asked to get right, and where its detail decoder looks."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from thalweg.arrays import Floats, Mask
from thalweg_training.data.labels import IGNORE
from thalweg_training.networks.base import Batch, normalise
from thalweg_training.networks.guided_parts import CONTEXT_STRIDE, Head
from thalweg_training.recipes.recipe import Recipe

_TARGET_STRIDE = 2
_CROP_CELLS = (8, 12)
_SMALL_OBJECT_PX = 3000
_MOST_OBJECT_WEIGHT = 4
_OPEN_WATER_WEIGHT = 4
_NEAR_AN_EDGE = np.ones((13, 13), np.uint8)


def head_loss(
    head: Head, batch: Batch, tokens: Tensor, recipe: Recipe, class_weights: Tensor
) -> Tensor:
    planes = [_target_planes(labels, recipe) for labels in batch.labels.cpu().numpy()]
    targets = torch.from_numpy(np.stack(planes)).to(tokens.device)
    if len(class_weights) > 2:
        targets[:, 2:] *= class_weights[1:, None, None] / class_weights[1:].mean()
    kind_weight = recipe.schedule.kind_weight
    context, coarse = head.context(tokens)
    if head.detail is None:
        logits = head.snap(normalise(batch.frames), coarse) if head.snap else coarse
        return _cross_entropy(logits, functional.avg_pool2d(targets, 2), kind_weight)
    cells = functional.avg_pool2d(targets, CONTEXT_STRIDE // _TARGET_STRIDE)
    corners = _crop_corners(coarse.detach().cpu(), cells.cpu())

    def cropped(planes: Tensor) -> Tensor:
        scale = planes.shape[2] // coarse.shape[2]
        rows, columns = (side * scale for side in _CROP_CELLS)
        crops = [
            plane.narrow(1, top * scale, rows).narrow(2, left * scale, columns)
            for plane, (top, left) in zip(planes.unbind(), corners, strict=True)
        ]
        return torch.stack(crops).contiguous(memory_format=torch.channels_last)

    frames = normalise(cropped(batch.frames.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))
    fine = head.detail(frames, cropped(context), cropped(coarse))
    fine_loss = _cross_entropy(fine, cropped(targets), kind_weight)
    return fine_loss + _cross_entropy(coarse, cells, kind_weight)


def _target_planes(labels: Mask, recipe: Recipe) -> Floats:
    """Weights, one plane each: background, foreground and then any kinds of foreground."""
    positive, weight = (labels > 0) & (labels != IGNORE), recipe.schedule.background_weight
    if not positive.any():
        weight = recipe.schedule.empty_frame_weight or weight
    background = (labels == 0).astype(np.float32) * weight
    planes = [background, positive.astype(np.float32)]
    if (count := len(recipe.scheme.classes)) > 2:
        planes += [(labels == kind).astype(np.float32) for kind in range(2, count + 1)]
    if recipe.task == "water":
        # A buoy has few pixels, and would cost almost nothing to miss.
        _, regions, stats, _ = cv2.connectedComponentsWithStats((~positive).view(np.uint8))
        boost = np.sqrt(_SMALL_OBJECT_PX / np.maximum(stats[:, cv2.CC_STAT_AREA], 1))
        boost[stats[:, cv2.CC_STAT_AREA] < 12] = 1
        background *= np.clip(boost, 1, _MOST_OBJECT_WEIGHT).astype(np.float32).take(regions)
        # Caution belongs at edges. In open water it only makes phantoms.
        planes[1] += (_OPEN_WATER_WEIGHT - 1) * cv2.erode(positive.view(np.uint8), _NEAR_AN_EDGE)
    shrink = 1 / _TARGET_STRIDE
    return np.stack([cv2.resize(plane, None, fx=shrink, fy=shrink) for plane in planes])


def _crop_corners(coarse: Tensor, cells: Tensor) -> list[list[int]]:
    """One crop a frame, likelier where the coarse answer is wrong or the truth is mixed."""
    foreground = coarse[:, 0].sigmoid()
    trouble = cells[:, 0] * foreground + cells[:, 1] * (1 - foreground) + 0.005 * cells[:, 1]
    picks = torch.multinomial(trouble.flatten(1) + 0.003, 1)[:, 0]
    spots = torch.stack([picks // coarse.shape[3], picks % coarse.shape[3]], dim=1)
    crop = torch.tensor(_CROP_CELLS)
    corners = spots - (crop * (0.15 + 0.7 * torch.rand(spots.shape))).long()
    return torch.minimum(corners.clamp(min=0), torch.tensor(coarse.shape[2:]) - crop).tolist()


def _cross_entropy(logits: Tensor, targets: Tensor, kind_weight: float) -> Tensor:
    logits = functional.interpolate(logits.float().contiguous(), targets.shape[2:], mode="bilinear")
    foreground = logits[:, 0]
    loss = (targets[:, 0] + targets[:, 1]) * functional.softplus(foreground)
    loss = (loss - targets[:, 1] * foreground).mean()
    if logits.shape[1] > 1:
        kinds = targets[:, 2:]
        loss = loss - kind_weight * (kinds * logits[:, 1:].log_softmax(1)).sum() / (
            kinds.sum() + 1000
        )
    return loss
