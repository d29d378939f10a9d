"""The verdict on one source of pose against the picture, and the likeliest cause.

A verdict stands until there is as good evidence against it, so that stopping does not clear it.
Only what a passing ship or a wandering fix could also have caused lapses by itself.
"""

import math
from collections import deque
from collections.abc import Sequence

from thalweg.calibration import evidence
from thalweg.calibration.legs import PITCH, ROLL, YAW, Leg
from thalweg.config import PoseConfig
from thalweg.faults import Fault, FaultKind

_MEMORY_LEGS, _TILT_LEGS = 40, 12
_LAPSE_S = 15.0
_COURSE = 3  # beside the three axes
# An agreement counts only if it would have shown an offset of this much.
_TELLING_RAD = math.radians(25)
_WANDERING_RAD = math.radians(35)
_LEAST_MISSED_DEG = 0.8
_CONFIRMING_LEGS = 10
_TESTS = ("still", "stuck", "offset", "turn", "tilt")
_UNEXPLAINED = "the sensors' motion does not explain the picture's"


class CrossCheck:
    def __init__(self, settings: PoseConfig, is_odometry: bool) -> None:
        self._settings = settings
        self._name = "odometry" if is_odometry else "heading"
        self._whose = "the odometry's heading" if is_odometry else "the heading"
        self._legs: deque[Leg] = deque(maxlen=_MEMORY_LEGS)
        self._senses = [0, 0, 0, 0]  # of the three axes and the course: the last that showed
        self._heading_sense = 0  # against the course
        self._held: dict[str, tuple[Fault, float]] = {}  # by test: its fault, and when that lapses
        self._agreed_legs = 0
        self.confirmations = 0  # how often the heading has held good for some seconds

    @property
    def is_reversed(self) -> bool:
        """Something turns the wrong way, which going straight could never have shown."""
        return -1 in self._senses

    @property
    def fault(self) -> Fault | None:
        """One cause fails several tests, and the first says most."""
        held = (self._held[test][0] for test in _TESTS if test in self._held)
        return self._reversal() or next(held, None)

    def add(self, leg: Leg) -> None:
        self._legs.append(leg)
        legs, now_s = list(self._legs), leg.seen.end_s
        found = [evidence.sense_of(legs, axis) for axis in (ROLL, PITCH, YAW)]
        found.append(evidence.sense_of_course(legs))
        self._senses = [new or old for new, old in zip(found, self._senses, strict=True)]
        if self.is_reversed:
            self._heading_sense = evidence.sense_of_heading(legs) or self._heading_sense
        if evidence.travels_in_place(legs):
            cause = "the banks move past, but the position stands still or is too coarse"
            message = f"{_UNEXPLAINED}: {cause}"
            self._held["still"] = self._unexplained(message), now_s + _LAPSE_S
        self._check_tilt(legs[-_TILT_LEGS:], now_s)
        self._check_turn(legs, found, now_s)
        self._check_offset(legs, now_s)

    def tick(self, now_s: float) -> None:
        for test, (_, until_s) in list(self._held.items()):
            if math.isfinite(until_s) and not 0 <= until_s - now_s <= 2 * _LAPSE_S:
                del self._held[test]
                self._legs.clear()

    def _check_tilt(self, legs: Sequence[Leg], now_s: float) -> None:
        allowed_rad = math.radians(max(2 * self._settings.tilt_error_deg, _LEAST_MISSED_DEG))
        if evidence.unexplained_tilt_rad(legs) > allowed_rad:
            message = (
                f"{_UNEXPLAINED}: they roll and pitch differently; check pose.imu_mount_deg, "
                "the clocks, and that the camera's stabilisation is off"
            )
            self._held["tilt"] = self._unexplained(message), now_s + _LAPSE_S

    def _check_turn(self, legs: Sequence[Leg], senses: Sequence[int], now_s: float) -> None:
        if evidence.is_heading_stuck(legs, has_track_bent=senses[_COURSE] == 1):
            fault = self._wrong_heading("stays constant while the picture turns")
            self._held["stuck"] = fault, math.inf
        elif senses[YAW] == 1:
            self._held.pop("stuck", None)
        if turns_rad := evidence.unexplained_turn(legs, self._settings):
            seen, sensed = (f"{math.degrees(-turn_rad):+.0f}" for turn_rad in turns_rad)
            message = (
                f"{_UNEXPLAINED}: the picture turned by {seen} degrees and {self._whose} by "
                f"{sensed}; check the compass and the clocks"
            )
            self._held["turn"] = self._unexplained(message), now_s + _LAPSE_S

    def _check_offset(self, legs: Sequence[Leg], now_s: float) -> None:
        offsets = evidence.offsets(legs, self._settings)
        if wrong := [each for each in offsets if abs(each.angle_rad) > each.allowed_rad]:
            offset, self._agreed_legs = min(wrong, key=lambda each: each.allowed_rad), 0
            # Of a heading that has held good, this may be a ship that passes or a fix that wanders.
            may_pass = min(abs(offset.crab_rad), abs(offset.angle_rad)) < _WANDERING_RAD
            until_s = now_s + _LAPSE_S if self.confirmations and may_pass else math.inf
            self._held["offset"] = self._turned(offset), until_s
            return
        telling = [each for each in offsets if each.allowed_rad < _TELLING_RAD]
        if telling and all(abs(each.angle_rad) < each.allowed_rad / 2 for each in telling):
            self._held.pop("offset", None)
            self._agreed_legs += self.fault is None
            self.confirmations += self._agreed_legs // _CONFIRMING_LEGS
            self._agreed_legs %= _CONFIRMING_LEGS

    def _turned(self, offset: evidence.Offset) -> Fault:
        side = "clockwise" if offset.angle_rad > 0 else "anticlockwise"
        return self._wrong_heading(
            f"is {abs(math.degrees(offset.angle_rad)):.0f} degrees {side} of what the course and "
            "the picture show; check pose.imu_mount_deg, camera.yaw_deg, the compass's declination "
            "and that its frame is east-north-up"
        )

    def _reversal(self) -> Fault | None:
        """A mirror reverses the roll and the yaw. North-east-down reverses the pitch and yaw."""
        if not self.is_reversed:
            return None
        roll, pitch, yaw, course = self._senses
        if course == -1 and yaw != 1:
            return _mirrored("the course", "or the track is out of step with it" * (not yaw))
        if course == -1:
            return self._unexplained(
                f"{_UNEXPLAINED}: the track bends the other way; check its axes and its clock"
            )
        may_be_mirrored = 1 not in (roll, yaw, course) and pitch != -1
        if may_be_mirrored and roll == yaw:
            return _mirrored("the IMU", "")
        if may_be_mirrored and roll:
            return _mirrored("the IMU", "or the IMU's roll has the wrong sign")
        if may_be_mirrored and self._heading_sense == 1:
            return _mirrored(f"{self._whose} and the course", "")
        if may_be_mirrored and not self._heading_sense:
            return self._unexplained(
                f"the picture turns against {self._whose}: either that is in a north-east-down "
                "frame, or the picture is mirrored"
            )
        if yaw == -1:
            return self._wrong_heading("turns against the picture, as in a north-east-down frame")
        axes = " and ".join(name for name, sense in (("roll", roll), ("pitch", pitch)) if sense < 0)
        return self._unexplained(
            f"{_UNEXPLAINED}: the IMU's {axes} went the other way; check pose.imu_mount_deg, the "
            "clocks, and that its frame is east-north-up"
        )

    def _wrong_heading(self, how: str) -> Fault:
        return Fault(FaultKind.WRONG_HEADING, f"{self._whose} {how}", subject=self._name)

    def _unexplained(self, message: str) -> Fault:
        return Fault(FaultKind.UNEXPLAINED_MOTION, message, subject=self._name)


def _mirrored(witness: str, otherwise: str) -> Fault:
    message = f"the picture moves against {witness}, so it is mirrored"
    return Fault(FaultKind.TURNED_PICTURE, f"{message}, {otherwise}" if otherwise else message)
