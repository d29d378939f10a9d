"""Networks that learn from one label a frame. They keep the segmenters' contract all the same."""

import timm
from torch import Tensor, nn
from torch.nn import functional

from thalweg_training.labels import IGNORE
from thalweg_training.networks.base import (
    Batch,
    SegmentingNetwork,
    from_zero_to_one,
    normalise,
    resized,
)
from thalweg_training.networks.guided_parts import DETAIL_ENCODER, convolution
from thalweg_training.recipe import Recipe

_STRONGEST_CELLS = 3
_SPOTTER_WIDTH = 64
_EMPTY_CELL_WEIGHT = 5
_INCEPTION_TUNED = ("Mixed_7b", "Mixed_7c")


def _frame_labels(batch: Batch) -> Tensor:
    return (batch.labels * (batch.labels != IGNORE)).amax((1, 2), keepdim=True)


class Spotter(SegmentingNetwork):
    """Judges a frame by its few most litter-like cells, which also shows where the litter is."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        settings = recipe.network
        self.encoder = timm.create_model(
            settings.encoder or DETAIL_ENCODER,
            pretrained=settings.pretrained,
            features_only=True,
            out_indices=(3,),
        )
        # timm keeps the stages that follow the last one asked for.
        self.encoder.blocks = self.encoder.blocks[:3]  # type: ignore[index]
        (channels,) = self.encoder.feature_info.channels()  # type: ignore[operator, union-attr]
        score = nn.Conv2d(_SPOTTER_WIDTH, 1, 1)
        nn.init.constant_(score.bias, -3)  # type: ignore[arg-type]
        self.head = nn.Sequential(convolution(channels, _SPOTTER_WIDTH, 1), score)

    def forward(self, batch: Batch) -> Tensor:
        cells = self.head(self.encoder(normalise(batch.frames))[0]).float()
        loss = functional.binary_cross_entropy_with_logits(
            self._verdict(cells)[:, 0], _frame_labels(batch).float()
        )
        # Drawn litter has a known place. Without that start, the rest is never found.
        shares = functional.adaptive_avg_pool2d(
            (batch.labels == 1).float()[:, None], cells.shape[2:]
        )
        drawn = (shares > 0.1) & (batch.labels == 0).any((1, 2))[:, None, None, None]
        empty = functional.max_pool2d(shares, 3, 1, 1) == 0
        missed = (functional.softplus(-cells) * drawn).sum() / drawn.sum().clamp(min=1)
        return (
            loss + 0.5 * missed + _EMPTY_CELL_WEIGHT * (functional.softplus(cells) * empty).mean()
        )

    def decide(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.head(self.encoder(frames)[0])
        verdict = self._verdict(cells)
        marked = (cells > 0).float() * (verdict > 0).float()
        return resized(marked, frames, "nearest"), resized(
            verdict.abs().sigmoid(), frames, "nearest"
        )

    @staticmethod
    def _verdict(cells: Tensor) -> Tensor:
        return cells.flatten(2).topk(_STRONGEST_CELLS).values.mean(2)[..., None, None]


class Inception(SegmentingNetwork):
    """As at the Port of Palma: a new head on InceptionV3, whose last two blocks are tuned."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.encoder = timm.create_model(
            "inception_v3.tf_in1k", pretrained=recipe.network.pretrained, num_classes=0
        )
        for name, parameter in self.encoder.named_parameters():
            parameter.requires_grad_(name.startswith(_INCEPTION_TUNED))
        self.head = nn.Sequential(
            nn.Linear(2048, 1024), nn.ReLU(), nn.Dropout(0.2), nn.Linear(1024, self.class_count)
        )

    def train(self, mode: bool = True) -> "Inception":
        super().train(mode)
        self.encoder.eval()
        return self

    def forward(self, batch: Batch) -> Tensor:
        return self.pixel_loss(self.logits(normalise(batch.frames)), _frame_labels(batch))

    def logits(self, frames: Tensor) -> Tensor:
        return self.head(self.encoder(2 * from_zero_to_one(frames) - 1))[..., None, None]
