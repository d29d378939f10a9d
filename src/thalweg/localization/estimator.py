"""The vehicle's pose at a frame's own time."""

import math
from dataclasses import replace

from thalweg.config import Config
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.pose import Fix, Heading, Pose, Tilt, TimingMargin
from thalweg.localization.course import CourseHeading
from thalweg.localization.jumps import has_jump
from thalweg.sources.series import Series, Values
from thalweg.sources.telemetry import Telemetry

# Waves turn a boat too fast for attitude to be bridged over anything longer.
_ATTITUDE_GAP_S = 0.5
_HEIGHT_GAP_S = 2.0
# How far samples are carried past their ends: a live image can be newer than the newest sample.
_ATTITUDE_REACH_S = 0.15
_POSITION_REACH_S = 0.35
_COURSE_HALF_WINDOW_S = 1.5
_SLOWEST_COURSE_MPS = 0.4
# Bounds how far a vehicle strays from the straight line between two fixes.
_STRAY_MPS2 = 0.5


class PoseEstimator:
    def __init__(self, config: Config) -> None:
        self._settings, self._faces_its_course = config.pose, config.faces_its_course
        self._heading_error_rad = math.radians(config.pose.heading_error_deg)
        self.datum: LocalFrame | None = None  # at the first fix used
        self._is_boat = config.vehicle == "boat"
        self.course = CourseHeading()

    def pose_at(self, telemetry: Telemetry, time_s: float) -> Pose:
        """On the Earth: metres east and north of `datum`, and a true heading."""
        fix = self._fix(telemetry.fixes, time_s)
        if fix and self.datum is None:
            self.datum = LocalFrame(fix.lat, fix.lon)
        pose = attitude_at(telemetry, time_s)
        position_m = self._position_m(telemetry, time_s)
        return replace(
            pose,
            fix=fix,
            position_m=position_m,
            has_jumped=fix is None and self._has_jump(telemetry.fixes, time_s, time_s),
            heading=None if pose.has_lapsed else self._heading(telemetry, time_s),
            timing=self._timing(telemetry, time_s, position_m),
        )

    def on_map(self, pose: Pose, telemetry: Telemetry, time_s: float) -> Pose:
        """That moment's `pose_at`, in the frame of the vehicle's own odometry if it has any."""
        if not len(telemetry.odometry):
            return pose
        odometry = _angles(telemetry.odometry, time_s)
        if odometry is None or pose.has_lapsed:
            return replace(pose, position_m=None, heading=None)
        x_m, y_m, yaw_rad = odometry
        heading = Heading(yaw_rad, self._heading_error_rad, "odometry")
        east_m, north_m, turn_rad = self._change(telemetry.odometry, time_s)
        return replace(
            pose,
            position_m=(x_m, y_m),
            heading=_panned(heading, telemetry, time_s),
            timing=replace(pose.timing, yaw_rad=turn_rad, position_m=math.hypot(east_m, north_m)),
        )

    def _timing(
        self, telemetry: Telemetry, time_s: float, position_m: Values | None
    ) -> TimingMargin:
        roll_rad, pitch_rad = self._change(telemetry.camera_tilt or telemetry.body_tilt, time_s)
        (turn_rad,) = self._change(telemetry.camera_yaw or telemetry.yaw, time_s)
        before_m = position_m and self._position_m(
            telemetry, time_s - self._settings.timing_error_s
        )
        moved_m = math.dist(before_m, position_m) if before_m and position_m else 0.0
        return TimingMargin(roll_rad, pitch_rad, turn_rad, moved_m)

    def _change(self, series: Series, time_s: float) -> Values:
        """Over the timing error, before or after, whichever is the more."""
        now, error_s = _angles(series, time_s), self._settings.timing_error_s
        changes = [(0.0,) * len(series.columns)]
        for sign in (-1, 1):
            if now and (then := _angles(series, time_s + sign * error_s)):
                pairs = zip(now, then, strict=True)
                changes.append(tuple(sign * math.remainder(b - a, math.tau) for a, b in pairs))
        return max(changes, key=lambda change: math.hypot(*change))

    def _has_jump(self, fixes: Series, start_s: float, end_s: float) -> bool:
        return has_jump(fixes, start_s, end_s, self._settings.fix_error_m)

    def _fix(self, fixes: Series, time_s: float) -> Fix | None:
        if self._settings.fixed_lat is not None and self._settings.fixed_lon is not None:
            return Fix(
                self._settings.fixed_lat, self._settings.fixed_lon, self._settings.fix_error_m
            )
        values = fixes.at(time_s, self._settings.max_gap_s, _POSITION_REACH_S)
        if values is None or self._has_jump(fixes, time_s, time_s):
            return None
        lat, lon, stated_m = values
        near_s, far_s = sorted(fixes.spacing_s(time_s))
        stray_m = _STRAY_MPS2 * near_s * min(far_s, self._settings.max_gap_s) / 2
        return Fix(lat, lon, max(stated_m, self._settings.fix_error_m) + stray_m)

    def _position_m(self, telemetry: Telemetry, time_s: float) -> tuple[float, float] | None:
        fix = self._fix(telemetry.fixes, time_s)
        return self.datum.to_metres(fix.lat, fix.lon) if fix and self.datum else None

    def _heading(self, telemetry: Telemetry, time_s: float) -> Heading | None:
        if (bearing_deg := self._settings.fixed_heading_deg) is not None:
            return Heading(math.radians(90 - bearing_deg), self._heading_error_rad, "fixed")
        if yaw := _angles(telemetry.camera_yaw, time_s):
            return Heading(yaw[0], self._heading_error_rad, "gimbal")
        if len(telemetry.yaw):
            yaw = _angles(telemetry.yaw, time_s)
            body = Heading(yaw[0], self._heading_error_rad, "imu") if yaw else None
        else:
            body = self._course(telemetry, time_s) if self._faces_its_course else None
        return body and _panned(body, telemetry, time_s)

    def _course(self, telemetry: Telemetry, time_s: float) -> Heading | None:
        yaw_rad = self._course_rad(telemetry, time_s)
        # A drone that turns on the spot at the end of each line is not going astern.
        if self._is_boat:
            yaw_rad = self.course.yaw_rad(yaw_rad, time_s)
        error_rad = math.radians(self._settings.course_error_deg)
        return None if yaw_rad is None else Heading(yaw_rad, error_rad, "course")

    def _course_rad(self, telemetry: Telemetry, time_s: float) -> float | None:
        moments = (time_s - _COURSE_HALF_WINDOW_S, time_s, time_s + _COURSE_HALF_WINDOW_S)
        path = [(t, at) for t in moments if (at := self._position_m(telemetry, t)) is not None]
        if len(path) < 2 or self._has_jump(telemetry.fixes, path[0][0], path[-1][0]):
            return None
        (start_s, start), (end_s, end) = path[0], path[-1]
        east_m, north_m = end[0] - start[0], end[1] - start[1]
        if math.hypot(east_m, north_m) < _SLOWEST_COURSE_MPS * (end_s - start_s):
            return None
        return math.atan2(north_m, east_m)


def attitude_at(telemetry: Telemetry, time_s: float) -> Pose:
    """Tilt and height alone."""
    body, camera = (_angles(s, time_s) for s in (telemetry.body_tilt, telemetry.camera_tilt))
    height = telemetry.height.at(time_s, _HEIGHT_GAP_S, _HEIGHT_GAP_S / 2)
    sensors = zip(
        (telemetry.body_tilt, telemetry.camera_tilt, telemetry.height),
        (body, camera, height),
        strict=True,
    )
    return Pose(
        has_lapsed=any(len(series) and values is None for series, values in sensors),
        body_tilt=Tilt(*body) if body else None,
        camera_tilt=Tilt(*camera) if camera else None,
        height_m=height[0] if height else None,
    )


def _angles(series: Series, time_s: float) -> Values | None:
    return series.at(time_s, _ATTITUDE_GAP_S, _ATTITUDE_REACH_S)


def _panned(body: Heading, telemetry: Telemetry, time_s: float) -> Heading:
    pan = _angles(telemetry.camera_pan, time_s)
    return replace(body, yaw_rad=body.yaw_rad + pan[0], pan_rad=pan[0]) if pan else body
