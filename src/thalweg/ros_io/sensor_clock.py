"""A sensor's stamps against the times at which its messages were received."""

import math
from collections import deque

from thalweg.config import PoseConfig
from thalweg.faults import Fault, FaultKind
from thalweg.geometry.geodesy import distance_m
from thalweg.readings import Reading, Sensor

CAMERA = "camera"  # as a source of stamps, beside the pose sensors
# A skew is a stamp less its time of receipt. Within this, two clocks are taken for one.
SAME_CLOCK_S = 1.0
# A pose sensor may be this late. Its readings are then carried forward with a margin.
_LATEST_S = 2.0
# Past these a skew is surely a clock's. Less far behind, it may be a slow link's; less far
# ahead, the camera may share it, hidden by its latency.
_SURELY_BEHIND_S, _SURELY_AHEAD_S = 15.0, 3.0
# To be converted, a skew has to stay within the first for as long as the second.
_STEADY_WITHIN_S, _STEADY_FOR_S = 0.3, 1.0
_TIME_SCALES = {37.0: "TAI", 18.0: "GPS time"}  # ahead of UTC, since 2017
_LEAST_SPEED_MPS = 2.0


def time_scale_s(skew_s: float) -> float | None:
    """The leap seconds that would explain this skew, with some latency."""
    return next((leap_s for leap_s in _TIME_SCALES if -0.1 < leap_s - skew_s < SAME_CLOCK_S), None)


def skew_in_words(skew_s: float) -> str:
    leap_s = time_scale_s(skew_s)
    size = f"{abs(leap_s or skew_s):.1f} s {'ahead of' if skew_s > 0 else 'behind'}"
    return f"{size} the vehicle's clock" + (f", as {_TIME_SCALES[leap_s]} is" if leap_s else "")


def mending_offset(skew_s: float) -> str:
    return f"{-(time_scale_s(skew_s) or skew_s):.2f}".rstrip("0").rstrip(".")


def stated_offset_s(settings: PoseConfig, source: str) -> float:
    """What the vehicle file adds to the stamps of the camera or of a pose sensor."""
    return next((by_s for name, by_s in settings.stamp_offsets_s.items() if name == source), 0.0)


def unstamped(source: str, topic: str) -> Fault:
    message = f"the {source} on {topic} has zero stamps, so the clock at its receipt stands in"
    return Fault(FaultKind.CLOCK, message, False, source)


def camera_off_clock(
    topic: str, skew_s: float, offset_s: float, takes_clock_offset: bool = False
) -> Fault:
    """A camera is never converted, as its latency would be lost. `offset_s` is already applied."""
    offset = mending_offset(skew_s - offset_s)
    cure = f"--clock-offset {offset}" if takes_clock_offset else _setting(CAMERA, offset)
    message = (
        f"the camera on {topic} is stamped {skew_in_words(skew_s)}, and past live.max_age_s "
        f"nothing is free; if it is not just late, set {cure}"
    )
    return Fault(FaultKind.CLOCK, message, subject=CAMERA)


def _setting(source: str, offset: str) -> str:
    return f"pose.stamp_offsets_s: {{{source}: {offset}}}"


class SensorClock:
    """Puts a pose sensor's readings on the clock that received them, or else sets them aside."""

    def __init__(self, sensor: Sensor, topic: str, settings: PoseConfig) -> None:
        self._sensor, self._topic = sensor, topic
        self._offset_s = stated_offset_s(settings, sensor)
        self._recent: deque[tuple[float, float]] = deque()  # times of receipt, with their skews
        self._skew_s, self._may_be_late = math.inf, False
        self._fix: Reading | None = None  # the latest, at its own stamp

    def checked(self, reading: Reading, stamp_s: float) -> Reading:
        received_s = reading.received_s
        if not received_s:  # a simulator's clock reads zero until it starts
            return reading
        if not stamp_s:
            return reading._replace(fault=unstamped(self._sensor, self._topic))
        reading = reading._replace(time_s=stamp_s + self._offset_s)
        skew_s = reading.time_s - received_s
        # A backlog builds up by degrees, whereas a clock steps.
        if abs(skew_s - self._skew_s) > _SURELY_BEHIND_S:
            self._may_be_late = skew_s > -_SURELY_BEHIND_S
        self._skew_s, before = skew_s, self._fix
        self._fix = reading if "fixes" in reading.values else before
        if -_LATEST_S <= skew_s <= SAME_CLOCK_S:
            self._recent.clear()
            return reading
        steady_s = self._steady_skew_s(received_s, skew_s)
        is_clock = skew_s > _SURELY_AHEAD_S or (skew_s < 0 and not self._may_be_late)
        if steady_s is None or not is_clock:
            return self._set_aside(reading, before, skew_s if steady_s is None else steady_s)
        by_s = time_scale_s(steady_s) or steady_s
        fault = self._fault(steady_s, "its stamps are moved onto that clock", is_error=False)
        return reading._replace(time_s=reading.time_s - by_s, fault=fault)

    def _steady_skew_s(self, received_s: float, skew_s: float) -> float | None:
        """That of the quickest recent delivery. None if it has only just begun, or wanders."""
        recent = self._recent
        if recent and received_s < recent[-1][0] - SAME_CLOCK_S:
            recent.clear()
        recent.append((received_s, skew_s))
        while len(recent) > 2 and received_s - recent[1][0] >= _STEADY_FOR_S:
            recent.popleft()
        skews_s = [each for _, each in recent]
        has_lasted = received_s - recent[0][0] >= _STEADY_FOR_S - _STEADY_WITHIN_S / 2
        is_steady = has_lasted and max(skews_s) - min(skews_s) <= _STEADY_WITHIN_S
        return max(skews_s) if is_steady else None

    def _set_aside(self, reading: Reading, before: Reading | None, skew_s: float) -> Reading:
        """Its fault stops the grid. A fix still gives oil a place, wide enough for a late one."""
        values, fix = {}, reading.values.get("fixes")
        if fix and before and (gap_s := abs(reading.time_s - before.time_s)):
            moved_m = distance_m(*fix[:2], *before.values["fixes"][:2])
            doubt_m = max(moved_m / gap_s, _LEAST_SPEED_MPS) * min(abs(skew_s), _SURELY_BEHIND_S)
            values = {"fixes": (*fix[:2], fix[2] + doubt_m)}
        setting = _setting(self._sensor, mending_offset(skew_s - self._offset_s))
        fault = self._fault(skew_s, f"nothing is free; if it is not just late, set {setting}")
        return Reading(self._sensor, reading.received_s, reading.received_s, values, fault)

    def _fault(self, skew_s: float, outcome: str, is_error: bool = True) -> Fault:
        message = f"the {self._sensor} on {self._topic} is stamped {skew_in_words(skew_s)}, so "
        return Fault(FaultKind.CLOCK, message + outcome, is_error, self._sensor)
