"""Finds litter with one label a frame, starting from the water model.

That model's detail branch already picks small things out of the water. What it takes away from
the coarse answer, where that says water, is the first guess at litter.
"""

import torch
from torch import Tensor
from torch.nn import functional

from thalweg_training.networks.base import Batch, normalise, resized
from thalweg_training.networks.guided import Guided

_STRONGEST_CELLS = 4
_FIRST_DOUBT = 4.0
_EMPTY_CELL_WEIGHT = 10


class Spotter(Guided):
    def forward(self, batch: Batch) -> Tensor:
        assert batch.tokens is not None
        cells = self._cells(normalise(batch.frames), batch.tokens.float()).float()
        loss = functional.binary_cross_entropy_with_logits(
            _verdict(cells)[:, 0], batch.frame_labels.float()
        )
        # Drawn litter has a known place, and so does the lack of it.
        shares = functional.avg_pool2d((batch.labels == 1).float()[:, None], 4)
        drawn = (shares > 0.4) & (batch.labels == 0).any((1, 2))[:, None, None, None]
        empty = functional.max_pool2d(shares, 5, 1, 2) == 0
        missed = (functional.softplus(-cells) * drawn).sum() / drawn.sum().clamp(min=1)
        return (
            loss + 0.2 * missed + _EMPTY_CELL_WEIGHT * (functional.softplus(cells) * empty).mean()
        )

    def decide(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        cells = self._cells(frames, self.backbone(frames))
        verdict = _verdict(cells)
        marked = (functional.max_pool2d(cells, 3, 1, 1) > 0).float() * (verdict > 0).float()
        return resized(marked, frames, "nearest"), resized(
            verdict.abs().sigmoid(), frames, "nearest"
        )

    def _cells(self, frames: Tensor, tokens: Tensor) -> Tensor:
        assert self.head.detail is not None
        context, coarse = self.head.context(tokens)
        fine = self.head.detail(frames, context, coarse)
        coarse = resized(coarse, fine)
        return coarse - fine - torch.relu(-coarse) - _FIRST_DOUBT


def _verdict(cells: Tensor) -> Tensor:
    """A frame is judged by its few most litter-like cells."""
    return cells.flatten(2).topk(_STRONGEST_CELLS).values.mean(2)[..., None, None]
