"""What every network offers the trainer and the exporter."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from thalweg.errors import ThalwegError
from thalweg_training.data.labels import IGNORE
from thalweg_training.recipes.recipe import Recipe


class Batch(NamedTuple):
    frames: Tensor  # uint8 RGB, channels last; a fourth channel is 1 below the horizon
    labels: Tensor
    tokens: Tensor | None = None  # the frozen backbone's, where they are cached

    @property
    def frame_labels(self) -> Tensor:
        return (self.labels * (self.labels != IGNORE)).amax((1, 2), keepdim=True)


def normalise(images: Tensor) -> Tensor:
    """From uint8 (batch, rows, columns, channels) to ImageNet's scale, channels first."""
    channels = int(images.shape[3])
    mean, spread = (
        torch.tensor(values[:channels], device=images.device).reshape(-1, 1, 1)
        for values in ([123.675, 116.28, 103.53, 0], [58.395, 57.12, 57.375, 1])
    )
    return (images.float().permute(0, 3, 1, 2) - mean) * (1 / spread)


def from_zero_to_one(frames: Tensor) -> Tensor:
    """Undoes `normalise`, for networks that were pretrained on another scale."""
    ends = torch.tensor([0, 255], device=frames.device).reshape(2, 1, 1, 1).expand(2, 1, 1, 3)
    black, white = normalise(ends)
    return (frames - black) / (white - black)


def resized(features: Tensor, like: Tensor, mode: str = "bilinear") -> Tensor:
    """To the size of `like`'s last two axes, which an exported graph then holds as constants."""
    return functional.interpolate(features, [int(side) for side in like.shape[-2:]], mode=mode)


class SegmentingNetwork(nn.Module):
    class_weights: Tensor

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe, self.class_count = recipe, len(recipe.scheme.classes)
        self.register_buffer("class_weights", torch.ones(self.class_count), persistent=False)

    def logits(self, frames: Tensor) -> Tensor:
        """One plane a class, at any stride, from normalised frames."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        """The loss. It is the forward pass so that DistributedDataParallel sees all of it."""
        return self.pixel_loss(self.logits(normalise(batch.frames)), batch.labels)

    def decide(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Each pixel's class and its probability, as floats of the frames' size."""
        probabilities = resized(self.logits(frames), frames).softmax(1)
        return probabilities.argmax(1, keepdim=True).float(), probabilities.amax(1, keepdim=True)

    def is_pretrained(self, parameter_name: str) -> bool:
        return "encode" in parameter_name

    def rate_share(self, name: str, parameter: Tensor) -> float:
        """Of the recipe's learning rate."""
        schedule = self.recipe.schedule
        if self.is_pretrained(name):
            return schedule.encoder_rate_share
        return 1.0 if parameter.ndim > 1 else schedule.bias_rate_share

    def class_masks(self, labels: Tensor) -> Tensor:
        """One plane a class, for networks whose loss cannot take "any class but the first"."""
        if self.class_count > 2 and (labels == 1).any():
            raise ThalwegError(
                f"{self.recipe.network.name} needs each pixel's class; for masks that mark only "
                "oil, set the recipe's classes to [background, oil]"
            )
        scheme = self.recipe.scheme
        return torch.stack([labels == scheme.label_of(name) for name in scheme.classes], dim=1)

    def pixel_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Cross-entropy, weighted by class; focal where the recipe sets a focus."""
        logs = resized(logits.float(), labels).log_softmax(1)
        weights = self.class_weights.clone()
        weights[0] *= self.recipe.schedule.background_weight
        if self.class_count > 2:
            # Label 1 is any class but the first.
            logs = torch.cat([logs[:, :1], logs[:, 1:].logsumexp(1, keepdim=True), logs[:, 1:]], 1)
            weights = torch.cat([weights[:1], weights[1:].mean()[None], weights[1:]])
        is_labelled = labels != IGNORE
        index = labels.long() * is_labelled
        right, weight = logs.gather(1, index[:, None])[:, 0], weights[index] * is_labelled
        if focus := self.recipe.schedule.focus:
            right = right * (1 - right.exp()).clamp(min=1e-6) ** focus
        return -(weight * right).sum() / weight.sum().clamp(min=1e-6)
