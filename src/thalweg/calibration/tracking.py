"""Follows the banks from frame to frame, to find how the camera moved."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.geometry.flow import follow_rays
from thalweg.geometry.motion import Motion, motion_between
from thalweg.geometry.view import View
from thalweg.inference.segmentation import Segmentation
from thalweg.sources.recording import Frame

RATE_HZ = 2.5
_SOONEST_S, _LATEST_S = 0.33, 1.4
_MOST_POINTS = 120
# Below this lie the boat's own hull and whatever floats past it.
_STEEPEST_DESCENT = 0.15


@dataclass(frozen=True, eq=False)
class CameraMotion:
    start_s: float
    end_s: float
    motion: Motion


@dataclass(frozen=True, eq=False)
class _Keyframe:
    time_s: float
    grey: Mask
    corners: Floats | None
    view: View


class MotionTracker:
    def __init__(self) -> None:
        self._keyframe: _Keyframe | None = None
        self._tried_s = -math.inf
        self.is_starting = True  # it has not yet had two frames to compare

    def track(self, frame: Frame, water: Segmentation, view: View | None) -> CameraMotion | None:
        """`view` need only be roughly level. Frames that come too soon are skipped."""
        if 0 <= frame.time_s - self._tried_s < _SOONEST_S:
            return None
        last, self._tried_s = self._keyframe, frame.time_s
        if view is None or water.blind or not frame.has_picture:
            self.is_starting = False
            return None
        grey = cv2.cvtColor(frame.picture(water.size), cv2.COLOR_RGB2GRAY)
        gap_s = frame.time_s - last.time_s if last else math.inf
        motion = _motion(last, grey) if last and 0 < gap_s <= _LATEST_S else None
        if motion and motion.travel is None and gap_s < _LATEST_S - 1 / RATE_HZ - 0.05:
            return None  # a slow boat needs a longer baseline
        self._keyframe = _Keyframe(frame.time_s, grey, _corners(grey, water, view), view)
        self.is_starting = last is None
        return CameraMotion(last.time_s, frame.time_s, motion) if motion and last else None


def _corners(grey: Mask, water: Segmentation, view: View) -> Floats | None:
    ashore = (water.classes == 0) & (view.descent_of(view.lens.rays) < _STEEPEST_DESCENT)
    inland = cv2.erode(ashore.view(np.uint8), np.ones((9, 9), np.uint8))
    # The water's rows hold no corner, and would cost as much to search as the rest.
    rows = slice(np.flatnonzero(inland.any(axis=1)).max(initial=0) + 4)
    return cv2.goodFeaturesToTrack(grey[rows], _MOST_POINTS, 0.005, 14, mask=inland[rows])


def _motion(start: _Keyframe, grey: Mask) -> Motion | None:
    lens = start.view.lens
    first, second = follow_rays(start.grey, grey, start.corners, lens)
    return motion_between(first, second, start.view.world_from_camera[2], 1 / lens.fx)
