"""Pulls a coarse outline onto the picture's own edges, as a guided filter does."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from thalweg_training.networks.base import resized

_STRIDE = 4
_WINDOWS = (3, 9)  # in cells of 16 px
_FAINTEST_VARIANCE = 2e-3


class ColourSnap(nn.Module):
    """Whichever colour goes with oil nearby counts as oil. It learns no colour of its own."""

    def __init__(self) -> None:
        super().__init__()
        opponents = torch.tensor([[1, 1, 1], [3, 0, -3], [-1.5, 3, -1.5]]) / 3
        self.opponents: Tensor
        self.register_buffer("opponents", opponents, persistent=False)
        self.weights = nn.Parameter(torch.full((len(_WINDOWS), 3, 1, 1), 0.15))

    def forward(self, frames: Tensor, coarse: Tensor) -> Tensor:
        # The variances below are small differences, which half precision would swamp.
        with torch.autocast(frames.device.type, enabled=False):
            return self._snapped(frames, coarse.float())

    def _snapped(self, frames: Tensor, coarse: Tensor) -> Tensor:
        colours = functional.avg_pool2d(frames, _STRIDE)
        colours = (self.opponents @ colours.flatten(2)).unflatten(2, colours.shape[2:])
        logits = resized(coarse, colours)
        oil = logits[:, :1].detach().sigmoid()
        moments = functional.avg_pool2d(
            torch.cat([colours, colours * colours, colours * oil, oil], 1), 4
        )
        pull = torch.zeros_like(oil)
        for window, weights in zip(_WINDOWS, self.weights, strict=True):
            nearby = functional.avg_pool2d(moments, window, 1, window // 2, count_include_pad=False)
            mean, square, product, share = nearby.split([3, 3, 3, 1], dim=1)
            slope = (product - mean * share) / ((square - mean * mean).abs() + _FAINTEST_VARIANCE)
            detail = colours - resized(mean, colours)
            pull = pull + (8 * weights * (resized(slope, colours) * detail).tanh()).sum(
                1, keepdim=True
            )
        return torch.cat([logits[:, :1] + pull, logits[:, 1:]], dim=1)
