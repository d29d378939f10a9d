"""Which way the bow points, where the course over ground is all that is measured."""

import cmath
import math
from collections import deque
from collections.abc import Callable

from thalweg.localization.dead_reckoning import DeadReckoning

_HALF_WINDOW_S = 1.5
_SHORTEST_WINDOW_S = 0.89
_SLOWEST_MPS = 0.4
_CRAB_LIFE_S = 2.0
_STEADY_RAD = math.radians(20)
# Within the noise of the estimate, dead ahead or astern is the better guess.
_SLIGHT_RAD = math.radians(12)
_REVERSAL_RAD = math.radians(120)
_LONGEST_ASTERN_S = 60.0


def course_rad(
    fixes: DeadReckoning, time_s: float, has_jump: Callable[[float, float], bool]
) -> float | None:
    """Over the fixes around that time or, live, over the latest. None when hardly moving."""
    if (now := fixes.at(time_s)) is None:
        return None
    times = fixes.stream.series.times
    end_s = min(time_s + _HALF_WINDOW_S, times[-1])
    start_s = max(min(time_s, end_s) - _HALF_WINDOW_S, times[0])
    start, end = fixes.at(start_s), fixes.at(end_s)
    start_s, start = (start_s, start) if start else (time_s, now)
    end_s, end = (end_s, end) if end else (time_s, now)
    if end_s - start_s < _SHORTEST_WINDOW_S or has_jump(start_s, end_s):
        return None
    moved_m = end.place_m - start.place_m
    return cmath.phase(moved_m) if abs(moved_m) >= _SLOWEST_MPS * (end_s - start_s) else None


class CourseHeading:
    """A boat that drifts or backs does not point along its course. The camera can tell."""

    def __init__(self) -> None:
        self.awaits_camera = False  # which has not yet had time to judge
        self._crabs: deque[tuple[float, float]] = deque(maxlen=4)
        self._last_rad: float | None = None
        self._astern_since_s: float | None = None

    def note_crab(self, time_s: float, crab_rad: float) -> None:
        """The direction of travel, anticlockwise from the bow."""
        self._crabs.append((time_s, crab_rad))

    def yaw_rad(self, course_rad: float | None, time_s: float) -> float | None:
        if course_rad is None:
            # It may set off again in any direction.
            self._crabs.clear()
            return None
        crabs = [crab for at_s, crab in self._crabs if abs(time_s - at_s) <= _CRAB_LIFE_S]
        if crabs:
            crab_rad = cmath.phase(sum(cmath.rect(1, crab) for crab in crabs))
            if abs(math.remainder(crabs[-1] - crab_rad, math.tau)) > _STEADY_RAD:
                return None
            nearest_rad = math.pi * round(crab_rad / math.pi)
            course_rad -= nearest_rad if abs(crab_rad - nearest_rad) < _SLIGHT_RAD else crab_rad
        elif self.awaits_camera or self._may_be_astern(course_rad, time_s):
            return None
        self._last_rad, self._astern_since_s = course_rad, None
        return math.remainder(course_rad, math.tau)

    def _may_be_astern(self, course_rad: float, time_s: float) -> bool:
        if self._last_rad is None:
            return False
        if abs(math.remainder(course_rad - self._last_rad, math.tau)) < _REVERSAL_RAD:
            return False
        if self._astern_since_s is None:
            self._astern_since_s = time_s
        return abs(time_s - self._astern_since_s) <= _LONGEST_ASTERN_S
