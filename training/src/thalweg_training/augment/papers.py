"""The augmentations of the ROSEBUD, LADOS and Blessem papers."""

import threading
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from skimage.exposure import match_histograms
from torchvision import tv_tensors
from torchvision.transforms import v2

from thalweg.arrays import Image
from thalweg_training.augment.lighting import rain, veil
from thalweg_training.data.labels import FRAME_SIZE, IGNORE, Labelled

ROSEBUD_DONORS = 6
ROSEBUD_FORMS = 14  # the image itself, and thirteen more
_STOPS = (-1, 1, 2)
_FILL = {tv_tensors.Image: 0, tv_tensors.Mask: IGNORE}


def rosebud_form(frame: Labelled, form: int, donors: Sequence[Image]) -> Labelled:
    """0 as it is, 1 mirrored, 2-3 turned, 4-6 other exposures, 7 blurred, 8-13 donors' colours."""
    image, labels = frame.image, frame.labels
    if form == 1:
        return Labelled(cv2.flip(image, 1), cv2.flip(labels, 1))
    if form in (2, 3):
        size = labels.shape[::-1]
        turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 30 if form == 2 else -30, 1)
        turned = cv2.warpAffine(labels, turn, size, flags=cv2.INTER_NEAREST, borderValue=IGNORE)
        return Labelled(cv2.warpAffine(image, turn, size), turned)
    if 4 <= form <= 6:
        image = cv2.convertScaleAbs(image, alpha=2.0 ** _STOPS[form - 4])
    elif form == 7:
        image = cv2.GaussianBlur(image, (0, 0), 2)
    elif form > 7:
        image = match_histograms(image, donors[(form - 8) % len(donors)], channel_axis=2)
    return Labelled(image.astype(np.uint8), labels)


_GLOBAL_GENERATOR = threading.Lock()  # views are made in threads


def _by_torchvision(*steps: torch.nn.Module) -> Callable[[Labelled, Generator], Labelled]:
    composed = v2.Compose(steps)

    def augment(frame: Labelled, rng: Generator) -> Labelled:
        image = tv_tensors.Image(torch.tensor(frame.image).permute(2, 0, 1))
        with _GLOBAL_GENERATOR, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(rng.integers(1 << 62)))
            image, labels = composed(image, tv_tensors.Mask(torch.tensor(frame.labels)))
        return Labelled(image.permute(1, 2, 0).contiguous().numpy(), labels.numpy())

    return augment


def _sometimes(*steps: torch.nn.Module) -> torch.nn.Module:
    return v2.RandomApply([v2.RandomChoice(steps)], p=0.5)


lados = _by_torchvision(
    v2.RandomHorizontalFlip(), v2.RandomResizedCrop(FRAME_SIZE[::-1], (0.25, 1))
)
geometric = _by_torchvision(
    v2.RandomHorizontalFlip(),
    v2.RandomVerticalFlip(),
    _sometimes(v2.RandomAffine(180, (0.1, 0.1), (0.8, 1.25), interpolation=2, fill=_FILL)),
)
photometric = _by_torchvision(_sometimes(v2.ColorJitter(0.3, 0.3, 0.3, 0.05)))
blur = _by_torchvision(_sometimes(v2.GaussianBlur(9, (0.3, 2.5)), v2.GaussianNoise(sigma=0.04)))
distortion = _by_torchvision(
    _sometimes(v2.ElasticTransform(150, 8, fill=_FILL), v2.RandomPerspective(0.3, 1, fill=_FILL))
)


def weather(frame: Labelled, rng: Generator) -> Labelled:
    if rng.random() < 0.5:
        return frame
    return Labelled((veil if rng.random() < 0.5 else rain)(frame.image, rng), frame.labels)
