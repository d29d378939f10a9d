"""How the picture moved between two looks, by its own pixels and by no sensor."""

from dataclasses import dataclass

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.geometry.flow import follow_points

_MOST_POINTS, _NEAREST_POINTS, _FEWEST_POINTS = 150, 40, 10
# Ripples run past a camera that is standing still, but the banks do not.
_STILL_PX, _STILL_SHARE = 0.3, 0.3
_FIT_PX = 2.0
_CLEARANCE = np.ones((13, 13), np.uint8)


@dataclass(frozen=True, eq=False)
class PictureMotion:
    """Points of the scene, in pixels, in the earlier picture and in the later one."""

    before: Floats
    after: Floats

    @classmethod
    def between(cls, earlier: Mask, later: Mask, patches: Mask) -> "PictureMotion":
        """From two grey pictures, leaving out the earlier one's patches."""
        scene = 1 - cv2.dilate(patches, _CLEARANCE)
        corners = cv2.goodFeaturesToTrack(earlier, _MOST_POINTS, 0.01, 8, mask=scene)
        return cls(*follow_points(earlier, later, corners))

    def around(self, centre_px: Floats) -> Floats:
        """The 3x3 warp of the scene near that point. Where none is plain to see, it is no warp."""
        warp, moved_px = np.eye(3), np.linalg.norm(self.after - self.before, axis=1)
        if len(moved_px) < _FEWEST_POINTS or np.mean(moved_px < _STILL_PX) >= _STILL_SHARE:
            return warp
        near = np.argsort(np.linalg.norm(self.before - centre_px, axis=1))[:_NEAREST_POINTS]
        fit, agree = cv2.estimateAffinePartial2D(
            self.before[near], self.after[near], ransacReprojThreshold=_FIT_PX
        )
        if fit is not None and agree.sum() >= max(_FEWEST_POINTS, len(near) / 2):
            warp[:2] = fit
        return warp


def warped(mask: Mask, warp: Floats) -> Mask:
    return cv2.warpAffine(mask, warp[:2], mask.shape[::-1], flags=cv2.INTER_NEAREST)
