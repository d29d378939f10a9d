"""The first step of each half: which frames get a mask, and whether that mask is news."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from thalweg.arrays import Mask
from thalweg.calibration.tracking import CameraMotion, MotionTracker
from thalweg.calibration.uprightness import UprightCheck, quarter_turns, segment_turned
from thalweg.config import Config
from thalweg.geometry.view import View
from thalweg.inference.blindness import why_blind
from thalweg.inference.freezing import FreezeDetector, glance_of
from thalweg.inference.segmentation import Segmentation, survey_of
from thalweg.inference.segmenter import Segmenter
from thalweg.rate_limiter import RateLimiter
from thalweg.sources.recording import Frame, Size

# As the shipped models' are. The grid's range assumes that 4 px of such a mask show an obstacle.
_OWN_MASK_PX = (512, 384)


@dataclass(frozen=True, eq=False)
class Perceived:
    """A frame's mask. With a water mask comes the camera's motion up to the frame before."""

    frame: Frame
    mask: Segmentation
    motion: CameraMotion | None = None
    awaits_motion: bool = False  # the tracker has not yet had time to judge
    turns: int = (
        0  # the quarter turns, beyond the stated ones, that would stand the picture upright
    )


class Perception:
    """Call its methods in the order of the frames."""

    def __init__(self, rate_hz: float) -> None:
        self._limiter, self._freezing = RateLimiter(rate_hz), FreezeDetector()

    def is_due(self, time_s: float) -> bool:
        return self._limiter.is_due(time_s)

    def judge(self, frame: Frame, mask: Segmentation) -> Perceived | None:
        """None if the picture only repeats the last one."""
        judged = self._freezing.judged(mask, frame.time_s)
        return Perceived(frame, judged) if judged else None


class WaterPerception(Perception):
    def __init__(self, config: Config) -> None:
        super().__init__(config.grid.rate_hz)
        self._roll_deg = config.camera.roll_deg
        self._tracker, self._upright = MotionTracker(), UprightCheck(self._roll_deg)
        self._motion: CameraMotion | None = None

    def judge(self, frame: Frame, mask: Segmentation) -> Perceived | None:
        if (seen := super().judge(frame, mask)) is None:
            return None
        motion, self._motion = self._motion, None
        return Perceived(frame, seen.mask, motion, self._tracker.is_starting and frame.has_picture)

    def righted(
        self, seen: Perceived, segmenter: Segmenter, stands_alone: bool = False
    ) -> Perceived:
        """For a mask that `segmenter` made: checks which way up the picture is."""
        if seen.mask.blind or segmenter.model.card.horizon:
            return seen
        check = UprightCheck(self._roll_deg) if stands_alone else self._upright
        picture = seen.frame.picture(segmenter.size)
        mask = check.righted(segmenter, picture, seen.mask, seen.frame.time_s)
        return replace(seen, mask=mask, turns=check.turns)

    def track(self, seen: Perceived, level_view: View | None) -> None:
        """Call it once the mask has been passed on, so that the grid never waits for it."""
        self._motion = self._tracker.track(seen.frame, seen.mask, level_view)


def water_mask(
    frame: Frame,
    segmenter: Segmenter,
    view_of: Callable[[Frame, Size], View | None],
    roll_deg: float = 0.0,
) -> Segmentation:
    """A model that asks for the horizon gets it from `view_of`. Others get an upright picture."""
    picture = frame.picture(segmenter.size)
    if segmenter.model.card.horizon:
        return segmenter.segment(picture, view_of(frame, segmenter.size))
    return segment_turned(segmenter, picture, quarter_turns(roll_deg))


def spill_mask(frame: Frame, segmenters: Mapping[str, Segmenter]) -> Segmentation:
    """The spill model's answer, with those of the models that run beside it."""
    return survey_of(
        {
            task: segmenter.segment(frame.picture(segmenter.size))
            for task, segmenter in segmenters.items()
            if task != "water"
        }
    )


def own_mask(frame: Frame, water: Mask) -> Segmentation:
    """A user's segmentation, checked against its picture as a model's is."""
    size = _reduced_size(frame.size)
    classes = water.view(np.uint8)
    if size != frame.size:
        # Whatever holds one pixel that is not water stays not water.
        kernel = [math.ceil(whole / part) + 1 for whole, part in zip(frame.size, size, strict=True)]
        classes = cv2.erode(classes, np.ones(kernel[::-1], np.uint8))
        classes = cv2.resize(classes, size, interpolation=cv2.INTER_NEAREST_EXACT)
    else:
        classes = classes.copy()
    confidence = np.full_like(classes, 255)
    if not frame.has_picture:
        return Segmentation(classes, confidence)
    picture = frame.picture(size)
    if blind := why_blind(picture):
        return Segmentation(0 * classes, 0 * classes, blind)
    return Segmentation(classes, confidence, glance=glance_of(picture))


def _reduced_size(size: Size) -> Size:
    scale = min(math.sqrt(math.prod(_OWN_MASK_PX) / math.prod(size)), 1)
    return round(size[0] * scale), round(size[1] * scale)
