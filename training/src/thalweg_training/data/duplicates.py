"""Finds held-out images that are all but copies of training images."""

import re
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from thalweg.arrays import Floats
from thalweg.inference.cpu import usable_cores
from thalweg_training.data.sample import Sample

_LEAST_LIKENESS = 0.9
_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.[0-9a-f]{32}")


def near_duplicates(training: list[Sample], held_out: list[Sample]) -> list[tuple[Sample, Sample]]:
    """Each such image, with its twin. Reads every image and mask, so a bad one is named here."""
    with ThreadPoolExecutor(usable_cores()) as pool:
        known, held = (np.array(list(pool.map(_print, some))) for some in (training, held_out))
    if not (training and held_out):
        return []
    by_origin = {_origin(sample): sample for sample in training}
    pairs = []
    for sample, picture in zip(held_out, held, strict=True):
        both_ways = np.stack([picture.ravel(), picture[:, ::-1].ravel()], axis=1)
        likeness = (known.reshape(len(known), -1) @ both_ways).max(axis=1)
        if likeness.max() >= _LEAST_LIKENESS:
            pairs.append((sample, training[likeness.argmax()]))
        elif _origin(sample) and _origin(sample) in by_origin:
            pairs.append((sample, by_origin[_origin(sample)]))
    return pairs


def _print(sample: Sample) -> Floats:
    """The picture's detail, without the bright top and dark bottom that all rivers share."""
    grey = cv2.cvtColor(sample.load().image, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (32, 24), interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = small - cv2.GaussianBlur(small, (0, 0), 2)
    detail -= detail.mean(axis=1, keepdims=True)
    return detail / (np.linalg.norm(detail) + 1)


def _origin(sample: Sample) -> str | None:
    """Roboflow names each altered copy after the photo that it came from."""
    match = _ROBOFLOW_COPY.fullmatch(sample.path.stem)
    return match[1] if match else None
