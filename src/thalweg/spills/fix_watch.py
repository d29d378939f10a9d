"""What the run of fixes says of itself: that it scatters more than it admits, or has stuck."""

from collections import deque
from dataclasses import replace

from thalweg.geometry.pose import Fix, Pose
from thalweg.spills.projection import offset_m

_MEMORY_S = 20.0
_HARDEST_MPS2 = 4.0
_SAME_PLACE_M = 1e-3
# A cold receiver may first report where it was switched off, which says nothing of its later fixes.
_WILD_M = 5000.0


class FixWatch:
    """Give it the pose of each look of a video, in order."""

    def __init__(self) -> None:
        self._latest: deque[tuple[float, Fix]] = deque(maxlen=2)
        self._strays: deque[tuple[float, float]] = deque()
        self.unchanged_s = 0.0  # for how long the fix has been exactly the same

    def is_wild(self, fix: Fix | None) -> bool:
        """Whether it is too far from the latest fix to be of the same minute."""
        return bool(fix and self._latest and abs(offset_m(self._latest[-1][1], fix)) > _WILD_M)

    def widened(self, time_s: float, pose: Pose) -> Pose:
        """With an error that covers how far a fix has lately strayed from its track."""
        if (fix := pose.fix) is None or (self._latest and time_s <= self._latest[-1][0]):
            return pose
        if self._latest and self.is_wild(fix):
            self._latest.clear()
        if self._latest:
            (first_s, first), (last_s, last) = self._latest[0], self._latest[-1]
            step_m, seconds = offset_m(last, fix), time_s - last_s
            self.unchanged_s = self.unchanged_s + seconds if abs(step_m) < _SAME_PLACE_M else 0.0
            if first_s < last_s:
                stray_m = abs(step_m - offset_m(first, last) * seconds / (last_s - first_s))
                manoeuvre_m = _HARDEST_MPS2 * seconds * (time_s - first_s) / 2
                self._strays.append((time_s, stray_m - manoeuvre_m))
        self._latest.append((time_s, fix))
        while self._strays and self._strays[0][0] < time_s - _MEMORY_S:
            self._strays.popleft()
        error_m = max([fix.error_m, *(stray_m for _, stray_m in self._strays)])
        return replace(pose, fix=replace(fix, error_m=error_m))
