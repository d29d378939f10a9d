"""Follows points from one picture to the next."""

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.geometry.lens import Lens

_SEARCH = {"winSize": (15, 15), "maxLevel": 4}
_MOST_MISS_PX = 0.7


def follow(start: Mask, end: Mask, corners: Floats, lens: Lens) -> tuple[Floats, Floats]:
    """Unit rays in each grey picture, of those corners that can be followed there and back."""
    there, found, _ = cv2.calcOpticalFlowPyrLK(start, end, corners, None, **_SEARCH)
    back, _, _ = cv2.calcOpticalFlowPyrLK(end, start, there, None, **_SEARCH)
    before, there, back = (points.reshape(-1, 2) for points in (corners, there, back))
    kept = found.ravel().astype(bool) & (np.abs(back - before).max(axis=1) < _MOST_MISS_PX)
    first, second = lens.unproject(before[kept]), lens.unproject(there[kept])
    kept = np.isfinite(first + second).all(axis=1)
    return first[kept], second[kept]
