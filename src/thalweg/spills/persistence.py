"""Tells a patch that stays on the water from a glint or reflection, which follows the camera."""

import math
from collections import deque

from shapely.geometry.base import BaseGeometry

from thalweg.spills.current import Current, shifted
from thalweg.spills.detection import SpillDetection

_LEAST_OVERLAP = 0.2
_FIRM_OVERLAP = 0.5
_TIE = 0.05
_STILL_M = 0.3
# Any slower, and the vehicle may be drifting along with real oil.
_DRIFTING_MPS = 0.6
_MEMORY_S = 1.6


class GlintFilter:
    """Drops a patch that is wholly in view and keeps its place in the picture, not on the water."""

    def __init__(self, current: Current) -> None:
        self._current = current
        self._recent: deque[SpillDetection] = deque()

    def kept(self, detections: list[SpillDetection]) -> list[SpillDetection]:
        now_s = detections[0].time_s if detections else math.inf
        while self._recent and not 0 < now_s - self._recent[0].time_s <= _MEMORY_S:
            self._recent.popleft()
        whole = [each for each in detections if _is_whole(each) and not each.patch.is_waste]
        glints = [later for later in whole if any(self._follows(e, later) for e in self._recent)]
        self._recent += whole
        return [detection for detection in detections if detection not in glints]

    def _follows(self, earlier: SpillDetection, later: SpillDetection) -> bool:
        assert earlier.outline and later.outline
        moved_m, seconds = _moved_m(earlier, later), later.time_s - earlier.time_s
        if _may_be_adrift(moved_m, seconds, self._current):
            return False
        on_water = _overlap(
            self._current.followed(earlier.outline, later.outline, seconds), later.outline
        )
        return _overlap(shifted(earlier.outline, moved_m), later.outline) > max(
            _FIRM_OVERLAP, on_water + 3 * _TIE
        )


def stays_put(earlier: SpillDetection, later: SpillDetection, current: Current) -> bool | None:
    """None if the later frame no longer shows enough of the place to tell."""
    assert earlier.outline and later.outline
    moved_m, seconds = _moved_m(earlier, later), later.time_s - earlier.time_s
    with_camera = _overlap(shifted(earlier.outline, moved_m), later.outline)
    # Each is cut to what the other frame could have seen.
    before = current.followed(earlier.outline, later.outline, seconds).intersection(later.field)
    if before.area < 0.1 * earlier.outline.area:
        return None
    on_water = _overlap(before, later.outline.intersection(earlier.field))
    if _may_be_adrift(moved_m, seconds, current):
        return max(on_water, with_camera) >= _LEAST_OVERLAP
    # A long, even slick looks the same from the camera too, but no glint is still there so late.
    is_outrun = abs(moved_m) >= 0.6 * math.sqrt(later.outline.area) and on_water >= _FIRM_OVERLAP
    return is_outrun or on_water >= max(with_camera - _TIE, _LEAST_OVERLAP)


def _is_whole(detection: SpillDetection) -> bool:
    if detection.outline is None or detection.field is None:
        return False
    return bool(
        detection.outline.distance(detection.field.boundary)
        > 0.02 * math.sqrt(detection.outline.area)
    )


def _moved_m(earlier: SpillDetection, later: SpillDetection) -> complex:
    assert earlier.vehicle and later.vehicle
    return complex(later.vehicle.x - earlier.vehicle.x, later.vehicle.y - earlier.vehicle.y)


def _may_be_adrift(moved_m: complex, seconds: float, current: Current) -> bool:
    return abs(moved_m) <= _STILL_M + max(current.speed_mps, _DRIFTING_MPS) * seconds


def _overlap(one: BaseGeometry, other: BaseGeometry) -> float:
    common_m2 = one.intersection(other).area
    return float(common_m2 / max(one.area + other.area - common_m2, 1e-9))
