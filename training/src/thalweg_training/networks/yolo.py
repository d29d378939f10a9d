"""YOLOv11-seg from ultralytics (AGPL-3.0), its instances merged into one plane a class."""

import os
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from thalweg.errors import ThalwegError, require_file
from thalweg_training.networks.base import Batch, SegmentingNetwork, from_zero_to_one, normalise
from thalweg_training.recipes.recipe import Recipe

_MOST_INSTANCES = 32
_LEAST_SCORE = 0.25  # ultralytics's own default
_MASK_STRIDE = 4


class Yolo(SegmentingNetwork):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        # Without this, importing it looks for the internet, and it then reports its use.
        os.environ["YOLO_OFFLINE"] = "true"
        try:
            from ultralytics.cfg import get_cfg
            from ultralytics.nn.tasks import SegmentationModel, torch_safe_load
        except ImportError:
            raise ThalwegError("yolo11 needs the extra: pip install -e 'training[yolo]'") from None
        weights = Path(recipe.network.encoder or "yolo11m-seg.pt")
        self.body = SegmentationModel(
            f"{weights.stem}.yaml", nc=self.class_count - 1, verbose=False
        )
        self.body.args = get_cfg(overrides={"overlap_mask": True})
        if recipe.network.pretrained:
            require_file(weights)
            self.body.load(torch_safe_load(str(weights))[0], verbose=False)

    def logits(self, frames: Tensor) -> Tensor:
        (found, prototypes), _ = self.body(from_zero_to_one(frames))
        kinds, (height, width) = self.class_count - 1, map(int, prototypes.shape[2:])
        # Overlapping instances merge in the planes, so no suppression is needed.
        best = found[:, 4 : 4 + kinds].amax(1).topk(_MOST_INSTANCES).indices
        found = found.gather(2, best[:, None].expand(-1, found.shape[1], -1))
        boxes, scores, mixes = found.split([4, kinds, int(prototypes.shape[1])], dim=1)
        masks = (mixes.transpose(1, 2) @ prototypes.flatten(2)).unflatten(2, (height, width))
        x, y, across, down = (boxes / _MASK_STRIDE)[..., None, None].unbind(1)
        columns, rows = (torch.arange(n, device=frames.device) + 0.5 for n in (width, height))
        inside = ((columns - x).abs() < across / 2) & ((rows[:, None] - y).abs() < down / 2)
        strength = (scores / (2 * _LEAST_SCORE)).clamp(max=1)[..., None, None]
        planes = (strength * (masks.sigmoid() * inside.float())[:, None]).amax(2)
        return (torch.cat([1 - planes.amax(1, keepdim=True), planes], dim=1) + 1e-4).log()

    def forward(self, batch: Batch) -> Tensor:
        planes = self.class_masks(batch.labels)[:, 1:, ::_MASK_STRIDE, ::_MASK_STRIDE].cpu().numpy()
        height, width = planes.shape[2:]
        numbered, rows = np.zeros((len(planes), height, width), np.float32), []
        for place, kind in np.ndindex(planes.shape[:2]):
            _, regions, stats, _ = cv2.connectedComponentsWithStats(
                planes[place, kind].astype(np.uint8)
            )
            numbered[place] += (regions + numbered[place].max()) * (regions > 0)
            rows += [(place, kind, x + w / 2, y + h / 2, w, h) for x, y, w, h, _ in stats[1:]]
        table = torch.tensor(np.reshape(rows, (-1, 6)), dtype=torch.float32)
        self.body.class_weights = self.class_weights[1:]
        losses, _ = self.body.loss(
            {
                "img": from_zero_to_one(normalise(batch.frames)),
                "batch_idx": table[:, 0],
                "cls": table[:, 1:2],
                "bboxes": table[:, 2:] / torch.tensor([width, height] * 2),
                "masks": torch.from_numpy(numbered),
            }
        )
        return losses.sum() / len(planes)
