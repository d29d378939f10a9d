"""What a run works out from its data: leaks between splits, class weights, each epoch's score."""

import logging

import cv2
import numpy as np
import torch
from torch import Tensor

from thalweg_training.data.duplicates import near_duplicates
from thalweg_training.data.horizon import with_horizon
from thalweg_training.data.labels import Scheme
from thalweg_training.data.sample import Sample
from thalweg_training.evaluation import metrics
from thalweg_training.networks.base import SegmentingNetwork, normalise

_log = logging.getLogger("thalweg.training")


def warn_of_duplicates(training: list[Sample], held_out: list[Sample]) -> None:
    if pairs := near_duplicates(training, held_out):
        copy, original = pairs[0]
        _log.warning(
            "Warning: %d of %d held-out images are near-duplicates of training images, so the "
            "scores will flatter the model. One is %s, like %s",
            *(len(pairs), len(held_out), copy.path, original.path),
        )


def class_weights(samples: list[Sample], scheme: Scheme) -> Tensor:
    """LADOS's: all instances over the class's, and over the number of classes.

    An instance is a connected region; the background is one in each image that has any.
    """
    counts = np.zeros(len(scheme.classes))
    for sample in samples:
        labels = sample.load_small().labels
        for index, name in enumerate(scheme.classes):
            regions = (
                cv2.connectedComponents((labels == scheme.label_of(name)).view(np.uint8))[0] - 1
            )
            counts[index] += regions if index else min(regions, 1)
    weights = counts.sum() / (np.maximum(counts, 1) * np.count_nonzero(counts))
    return torch.tensor(np.where(counts > 0, weights, 1), dtype=torch.float32)


@torch.no_grad()
def validation_iou(network: SegmentingNetwork, samples: list[Sample]) -> float:
    """The mean over the classes that the labels name, but for the background of two.

    For waste it is the accuracy.
    """
    recipe, rng, pairs = network.recipe, np.random.default_rng(0), []
    network.eval()
    for sample in samples:
        frame = sample.load().resized(recipe.network.size)
        image = frame.image
        if recipe.network.horizon:
            image = with_horizon(image, frame.labels == recipe.scheme.label_of("water"), rng)
        frames = normalise(torch.tensor(image, device=network.class_weights.device)[None])
        pairs.append((network.decide(frames)[0][0, 0].byte().cpu().numpy(), frame.labels))
    network.train()
    if recipe.task == "waste":
        labels = [recipe.scheme.label_of(name) for name in recipe.scheme.classes]
        return metrics.frame_labels((labels[f.max()], t.max()) for f, t in pairs)["accuracy"]
    by_class = metrics.class_ious(pairs, recipe.scheme)
    if len(recipe.scheme.classes) > 2 and by_class:
        return float(np.mean(list(by_class.values())))
    return float(
        np.nan_to_num(metrics.overlap((found > 0, truth) for found, truth in pairs)["iou"])
    )
