"""The vehicle's clock in a bag: the recorder's, unless the sensors agree on another."""

from thalweg.clock import is_dated
from thalweg.ros_io.sensor_clock import CAMERA, SAME_CLOCK_S, time_scale_s


class VehicleClock:
    """A recorder may be on wall time beside a simulator, or may have copied the bag years later."""

    def __init__(self, firsts: dict[str, tuple[float, float]]) -> None:
        """Takes the time of recording and the stamp of each source's first message."""
        stamped = {source: first for source, first in firsts.items() if first[1]}
        self._skews_s = {source: at_s - by_s for source, (by_s, at_s) in stamped.items()}
        self._stamps_s: dict[str, float] = {}
        self._keeping_time: set[str] = set()  # those whose latest stamp was on the sensors' clock
        self._newest_s: float | None = None  # of their stamps
        self._offset_s = self._chosen_offset_s(max((s for s, _ in stamped.values()), default=0))

    def time_s(self, recorded_s: float) -> float:
        return recorded_s + (self._offset_s or 0.0)

    def skew_s(self, source: str) -> float:
        """How far that source's latest stamp was ahead of this clock."""
        return self._skews_s[source] - (self._offset_s or 0.0) if source in self._skews_s else 0.0

    def received_s(self, source: str, recorded_s: float, stamp_s: float) -> float:
        """Takes every message in order, with a stamp of zero where it has none."""
        if not stamp_s or stamp_s == self._stamps_s.get(source):
            return self.time_s(recorded_s)
        self._stamps_s[source], self._skews_s[source] = stamp_s, stamp_s - recorded_s
        if self._offset_s is None and abs(stamp_s - recorded_s) <= SAME_CLOCK_S:
            return recorded_s
        if not self._follow(source, recorded_s, stamp_s) and not self._keeping_time:
            self._offset_s, self._newest_s = self._chosen_offset_s(recorded_s), None
            self._follow(source, recorded_s, stamp_s)
        return self.time_s(recorded_s)

    def _follow(self, source: str, recorded_s: float, stamp_s: float) -> bool:
        """The sensors' clock reads as their newest stamp, as it may run at any rate, or pause."""
        expected_s = self.time_s(recorded_s)
        newest_s = expected_s if self._newest_s is None else self._newest_s
        is_on_it = newest_s - SAME_CLOCK_S <= stamp_s <= expected_s + SAME_CLOCK_S
        if self._offset_s is None or not is_on_it:
            self._keeping_time.discard(source)
            return False
        self._keeping_time.add(source)
        self._newest_s = max(stamp_s, self._newest_s or stamp_s)
        self._offset_s = self._newest_s - recorded_s
        return True

    def _chosen_offset_s(self, recorded_s: float) -> float | None:
        """From the recorder's clock to the sensors'. None where the recorder's is the one."""
        skews_s = list(self._skews_s.values())
        on_recorders = [abs(skew_s) <= SAME_CLOCK_S for skew_s in skews_s]
        # With nothing else to go by, leap seconds show that the recorder is the one on UTC.
        if all(on_recorders) or (len(skews_s) == 1 and time_scale_s(skews_s[0])):
            return None
        if max(skews_s) - min(skews_s) <= SAME_CLOCK_S:
            return max(skews_s)
        if any(on_recorders):
            return None
        # The camera's is preferred, as a pose sensor can be converted and the camera cannot.
        pose_s = [skew_s for source, skew_s in self._skews_s.items() if source != CAMERA]
        camera_s = self._skews_s.get(CAMERA)
        if camera_s and any(abs(skew_s - camera_s) <= SAME_CLOCK_S for skew_s in pose_s):
            return camera_s
        loses_the_date = is_dated(recorded_s) and not is_dated(recorded_s + pose_s[0])
        return None if loses_the_date or time_scale_s(pose_s[0]) else pose_s[0]
