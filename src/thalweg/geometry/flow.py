"""Follows points from one picture into the next."""

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.geometry.lens import Lens

_SEARCH = {"winSize": (15, 15), "maxLevel": 4}
_ROUND_TRIP_PX = 0.7


def follow_points(earlier: Mask, later: Mask, corners: Floats | None) -> tuple[Floats, Floats]:
    """The corners that are found in the later grey picture and lead back, and where they went."""
    if corners is None or earlier.shape != later.shape:
        return np.empty((0, 2), np.float32), np.empty((0, 2), np.float32)
    there, found, _ = cv2.calcOpticalFlowPyrLK(earlier, later, corners, None, **_SEARCH)
    back, _, _ = cv2.calcOpticalFlowPyrLK(later, earlier, there, None, **_SEARCH)
    before, there, back = (points.reshape(-1, 2) for points in (corners, there, back))
    kept = found.ravel().astype(bool) & (np.abs(back - before).max(axis=1) < _ROUND_TRIP_PX)
    return before[kept], there[kept]


def follow_rays(
    earlier: Mask, later: Mask, corners: Floats | None, lens: Lens
) -> tuple[Floats, Floats]:
    """As `follow_points`, as unit rays."""
    first, second = map(lens.unproject, follow_points(earlier, later, corners))
    kept = np.isfinite(first + second).all(axis=1)
    return first[kept], second[kept]
