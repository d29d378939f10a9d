"""Tells a patch that stays on the water from a glint or reflection, which follows the camera."""

import math

from shapely.geometry.base import BaseGeometry

from thalweg.spills.current import Current, shifted
from thalweg.spills.sighting import Sighting

_LEAST_OVERLAP = 0.2
_FIRM_OVERLAP = 0.5
_TIE = 0.05
_STILL_M = 0.3


def stays_put(earlier: Sighting, later: Sighting, current: Current) -> bool | None:
    """None if the later frame no longer shows enough of the place to tell."""
    assert earlier.outline and later.outline and earlier.vehicle and later.vehicle
    seconds = later.time_s - earlier.time_s
    moved_m = complex(later.vehicle.x - earlier.vehicle.x, later.vehicle.y - earlier.vehicle.y)
    with_camera = _overlap(shifted(earlier.outline, moved_m), later.outline)
    # Each is cut to what the other frame could have seen.
    before = current.carried(earlier.outline, seconds).intersection(later.field)
    after = later.outline.intersection(current.carried(earlier.field, seconds))
    if before.area < 0.1 * earlier.outline.area:
        return None
    on_water = _overlap(before, after)
    through_water_m = abs(moved_m - current.velocity_mps * seconds)
    if through_water_m <= _STILL_M + (0 if current.velocity_mps else current.speed_mps * seconds):
        return max(on_water, with_camera) >= _LEAST_OVERLAP
    # A long, even slick looks the same from the camera too, but no glint is still there so late.
    is_outrun = through_water_m >= 0.6 * math.sqrt(later.outline.area) and on_water >= _FIRM_OVERLAP
    return is_outrun or on_water >= max(with_camera - _TIE, _LEAST_OVERLAP)


def _overlap(one: BaseGeometry, other: BaseGeometry) -> float:
    common_m2 = one.intersection(other).area
    return float(common_m2 / max(one.area + other.area - common_m2, 1e-9))
