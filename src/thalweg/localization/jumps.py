"""Finds fixes that no vehicle could have followed."""

import math
from bisect import bisect_left, bisect_right

from thalweg.geometry.geodesy import M_PER_DEG
from thalweg.sources.series import Series

_HARDEST_TURN_MPS2 = 6.0


def has_jump(fixes: Series, start_s: float, end_s: float, noise_m: float) -> bool:
    """Whether a step between fixes in that time differs impossibly from the steps beside it."""
    times, (lats, lons, errors_m) = fixes.times, fixes.columns
    first = max(min(bisect_right(times, start_s) - 1, len(times) - 2), 1)
    for middle in range(first, min(bisect_left(times, end_s) + 1, len(times) - 1)):
        before_s, after_s = times[middle] - times[middle - 1], times[middle + 1] - times[middle]
        if (span_s := before_s + after_s) <= 0:
            continue
        # How far the fix lies from where its neighbours put it.
        north, east = (
            math.remainder(column[middle - 1] - column[middle], 360) * after_s
            + math.remainder(column[middle + 1] - column[middle], 360) * before_s
            for column in (lats, lons)
        )
        stray_m = (
            math.hypot(north, east * math.cos(math.radians(lats[middle]))) * M_PER_DEG / span_s
        )
        if stray_m > max(noise_m, errors_m[middle]) + _HARDEST_TURN_MPS2 * before_s * after_s / 2:
            return True
    return False
