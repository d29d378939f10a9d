"""The pictures that go with an event."""

from collections.abc import Sequence

import cv2
import numpy as np

from thalweg.arrays import Image, Mask
from thalweg.scaling import fit_within, scale_image
from thalweg.sources.images import jpeg
from thalweg.spills.patches import Patch
from thalweg.spills.records import Evidence

LONG_SIDE_PX = 1280
OIL_RGB = (255, 64, 200)
OTHER_EVENT = 255
BETTER_PHOTO = 1.2  # times the score of the one that it replaces
_TRAINING_PX = 640
_QUALITY = 85


def evidence_of(picture: Image, shown: Sequence[Patch], in_frame: Sequence[Patch]) -> Evidence:
    labels = np.zeros(in_frame[0].mask.shape, np.uint8)
    for patch in in_frame:
        labels[patch.mask] = OTHER_EVENT
    for patch in shown:
        labels[patch.mask] = patch.classes[patch.mask]
    size = fit_within((picture.shape[1], picture.shape[0]), _TRAINING_PX)
    small = scale_image(picture, size)
    return Evidence(
        _outlined_jpeg(picture, np.any([patch.mask for patch in shown], axis=0)),
        jpeg(small, _QUALITY).tobytes(),
        cv2.imencode(".png", cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT))[
            1
        ].tobytes(),
    )


def _outlined_jpeg(picture: Image, mask: Mask) -> bytes:
    size = (picture.shape[1], picture.shape[0])
    enlarged = cv2.resize(mask.astype(np.uint8) * 255, size) > 127
    contours, _ = cv2.findContours(enlarged.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    photo = picture.copy()
    cv2.drawContours(photo, contours, -1, OIL_RGB, max(size) // 640 or 1, cv2.LINE_AA)
    return jpeg(photo, _QUALITY).tobytes()
