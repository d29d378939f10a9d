"""Notices a camera that goes on sending its last picture."""

from dataclasses import replace

import cv2
import numpy as np

from thalweg.arrays import Mask
from thalweg.inference.segmenter import Segmentation

# Converting a frame rate repeats a frame now and then.
_LONGEST_REPEAT_S = 0.3
# Encoding a still picture again moves its pixels a little, and a burnt-in clock moves a few.
_NOISE_LEVELS = 2
_LEAST_CHANGED_SHARE = 0.004


class FreezeDetector:
    def __init__(self) -> None:
        self._last: tuple[Mask, float] | None = None
        self._was_borrowed = False

    def judged(self, found: Segmentation, time_s: float) -> Segmentation | None:
        """None for a brief repeat, which is neither new evidence nor yet a fault."""
        if found.glance is None:
            return found
        # A looping recording starts again, perhaps on the very same picture.
        if self._last and time_s >= self._last[1]:
            changed = cv2.absdiff(found.glance, self._last[0]) > _NOISE_LEVELS
            if np.count_nonzero(changed) < _LEAST_CHANGED_SHARE * changed.size:
                if time_s - self._last[1] > _LONGEST_REPEAT_S:
                    return replace(found, blind="the image is frozen")
                # The whole model's first look at a picture is news, repeat or not.
                is_news = self._was_borrowed and not found.is_borrowed
                self._was_borrowed &= found.is_borrowed
                return found if is_news else None
        self._last, self._was_borrowed = (found.glance, time_s), found.is_borrowed
        return found
