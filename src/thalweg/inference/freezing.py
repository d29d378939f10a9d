"""Notices a camera that goes on sending its last picture."""

import math
from dataclasses import replace

import cv2
import numpy as np

from thalweg.arrays import Image, Mask
from thalweg.inference.segmentation import FROZEN, Segmentation

# Converting a frame rate repeats a frame now and then.
_LONGEST_REPEAT_S = 0.3
# Encoding a still picture again moves its pixels a little, and a burnt-in clock moves a few.
_NOISE_LEVELS = 2
_LEAST_CHANGED_SHARE = 0.004


def glance_of(image: Image) -> Mask:
    """A few of an image's pixels, to tell it from the next."""
    return image[2::4, 2::4, 1].copy()


class FreezeDetector:
    def __init__(self) -> None:
        self._glance: Mask | None = None
        self._changed_s, self._last_s = -math.inf, -math.inf
        self._is_frozen = False

    def judged(self, found: Segmentation, time_s: float) -> Segmentation | None:
        """None for a brief repeat, which is neither new evidence nor yet a fault."""
        if found.glance is None:
            return found
        has_advanced, self._last_s = time_s > self._last_s, time_s
        if not self._repeats(found.glance):
            self._glance, self._changed_s, self._is_frozen = found.glance, time_s, False
            return found
        self._is_frozen |= time_s - self._changed_s > _LONGEST_REPEAT_S
        if self._is_frozen:
            return replace(found, blind=FROZEN)
        # A clock that stops or goes back is passed on, to be found out.
        self._changed_s = min(self._changed_s, time_s)
        return None if has_advanced else found

    def _repeats(self, glance: Mask) -> bool:
        if self._glance is None or self._glance.shape != glance.shape:
            return False
        changed = cv2.absdiff(glance, self._glance) > _NOISE_LEVELS
        return bool(np.count_nonzero(changed) < _LEAST_CHANGED_SHARE * changed.size)
