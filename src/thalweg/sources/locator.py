"""The vehicle's pose at a frame's own time."""

import math

from thalweg.config import Config
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.pose import Fix, Heading, Pose, Tilt
from thalweg.sources.series import Series
from thalweg.sources.telemetry import Telemetry

# Waves turn a boat too fast for attitude to be bridged over anything longer.
_ATTITUDE_GAP_S = 0.5
_HEIGHT_GAP_S = 2.0
_COURSE_HALF_WINDOW_S = 1.5
_SLOWEST_COURSE_MPS = 0.4
# Bounds how far a vehicle strays from the straight line between two fixes.
_STRAY_MPS2 = 0.5


class Locator:
    def __init__(self, config: Config) -> None:
        self._settings, self._faces_its_course = config.pose, config.faces_its_course
        self.datum: LocalFrame | None = None  # at the first fix used

    def pose_at(self, telemetry: Telemetry, time_s: float) -> Pose:
        fix = self._fix(telemetry.fixes, time_s)
        if fix and self.datum is None:
            self.datum = LocalFrame(fix.lat, fix.lon)
        body, camera = (
            series.at(time_s, _ATTITUDE_GAP_S)
            for series in (telemetry.body_tilt, telemetry.camera_tilt)
        )
        height = telemetry.height.at(time_s, _HEIGHT_GAP_S)
        return Pose(
            fix=fix,
            position_m=self._position_m(telemetry, time_s),
            heading=self._heading(telemetry, time_s),
            body_tilt=Tilt(*body) if body else None,
            camera_tilt=Tilt(*camera) if camera else None,
            height_m=height[0] if height else None,
        )

    def _fix(self, fixes: Series, time_s: float) -> Fix | None:
        values = fixes.at(time_s, self._settings.max_gap_s)
        if values is None:
            return None
        lat, lon, stated_m = values
        near_s, far_s = sorted(fixes.spacing_s(time_s))
        stray_m = _STRAY_MPS2 * near_s * min(far_s, self._settings.max_gap_s) / 2
        return Fix(lat, lon, max(stated_m, self._settings.fix_error_m) + stray_m)

    def _position_m(self, telemetry: Telemetry, time_s: float) -> tuple[float, float] | None:
        if len(telemetry.odometry):
            values = telemetry.odometry.at(time_s, self._settings.max_gap_s)
            return (values[0], values[1]) if values else None
        values = telemetry.fixes.at(time_s, self._settings.max_gap_s)
        return self.datum.to_metres(values[0], values[1]) if values and self.datum else None

    def _heading(self, telemetry: Telemetry, time_s: float) -> Heading | None:
        error_rad = math.radians(self._settings.heading_error_deg)
        if yaw := telemetry.camera_yaw.at(time_s, _ATTITUDE_GAP_S):
            return Heading(yaw[0], error_rad, "gimbal")
        if len(telemetry.yaw):
            yaw = telemetry.yaw.at(time_s, _ATTITUDE_GAP_S)
            return Heading(yaw[0], error_rad, telemetry.yaw_source) if yaw else None
        return self._course(telemetry, time_s) if self._faces_its_course else None

    def _course(self, telemetry: Telemetry, time_s: float) -> Heading | None:
        moments = (time_s - _COURSE_HALF_WINDOW_S, time_s, time_s + _COURSE_HALF_WINDOW_S)
        path = [(t, at) for t in moments if (at := self._position_m(telemetry, t)) is not None]
        if len(path) < 2:
            return None
        (start_s, start), (end_s, end) = path[0], path[-1]
        east_m, north_m = end[0] - start[0], end[1] - start[1]
        if math.hypot(east_m, north_m) < _SLOWEST_COURSE_MPS * (end_s - start_s):
            return None
        error_rad = math.radians(self._settings.course_error_deg)
        return Heading(math.atan2(north_m, east_m), error_rad, "course")
