"""The vehicle's pose at a frame's own time, from whatever its sensors have said so far."""

import cmath
import math
from dataclasses import dataclass, replace
from functools import partial

from thalweg.config import Config
from thalweg.faults import Fault, FaultKind
from thalweg.geometry.geodesy import LocalFrame, distance_m
from thalweg.geometry.pose import Fix, Heading, HeadingSource, Pose, Tilt, TimingMargin, Travel
from thalweg.localization.angles import LONGEST_GAP_S, Angles, angles_at
from thalweg.localization.course import CourseHeading, course_rad
from thalweg.localization.dead_reckoning import DeadReckoning, Position
from thalweg.localization.jumps import has_jump
from thalweg.localization.sensors import Sensors
from thalweg.readings import Reading, Sensor
from thalweg.sources.series import Values

# After this long, a transform that another node published is taken to have stopped for good.
TRANSFORM_GIVEN_UP_S = 2.0
# A turn may have begun this hard just after the latest sample.
_HELM_RAD_S2 = math.radians(120)
_FIRST_FIXES, _FAR_DATUM_M = 6, 50_000
_NEAR_DATUM_M = 5000  # within which north differs by a tenth of a degree at most
_FASTEST_MPS = {"boat": 5.0, "drone": 20.0, "quay": 0.0}


@dataclass(frozen=True)
class PoseEstimate:
    on_earth: Pose  # metres from the datum, with a true heading
    on_map: Pose  # in the datum's frame, or that of the vehicle's own odometry if it has any
    is_on_odometry: bool = False


class PoseEstimator:
    def __init__(self, config: Config) -> None:
        self._config, self._settings = config, config.pose
        self.datum: LocalFrame | None = None  # at the first fix
        self.begin()

    def begin(self) -> None:
        """Forgets all but the datum."""
        self.sensors = Sensors(self._config.live.timeout_s)
        self.course = CourseHeading()
        # The turn and shift to the frame of the vehicle's own transform, while that is silent.
        self._map_from_earth: tuple[float, complex] | None = None

    def add(self, reading: Reading) -> None:
        if (fix := reading.values.get("fixes")) and self._needs_datum(*fix[:2]):
            self.datum = LocalFrame(*fix[:2])
        self.sensors.add(reading)

    def estimate(self, time_s: float) -> PoseEstimate:
        """Ask in the order of the frames: the heading from the course has a memory."""
        attitude = self.attitude_at(time_s)
        on_earth, from_datum = self._by_each_north(self._on_earth(attitude, time_s))
        source = self._odometry
        if source is None:
            return PoseEstimate(on_earth, from_datum)
        if self._has_given_up(time_s):
            return PoseEstimate(on_earth, self._in_the_last_frame(from_datum), True)
        self._map_from_earth = None
        heading = self._heading(f"{source}_yaw", "odometry", time_s)
        position = self._reckoning(source).at(time_s, partial(self._turn, heading, time_s))
        if heading is None or position is None or attitude.has_lapsed:
            return PoseEstimate(on_earth, replace(attitude, fix=on_earth.fix), True)
        on_map = self._placed(attitude, position, self._panned(heading, time_s))
        return PoseEstimate(on_earth, replace(on_map, fix=on_earth.fix), True)

    def attitude_at(self, time_s: float) -> Pose:
        """Tilt and height alone."""
        channels = (self.tilt_channel(time_s), "camera_tilt")
        body, camera = (self._angles(channel, time_s) for channel in channels)
        heights = self.sensors["height"]
        height = heights.series.at(time_s, heights.limits.longest_interval_s, heights.carry_s)
        found = zip((*channels, "height"), (body, camera, height), strict=True)
        steering = camera or body
        rates = steering.rates if steering else (0.0, 0.0)
        return Pose(
            has_lapsed=any(len(self.sensors[name]) and value is None for name, value in found),
            body_tilt=Tilt(*body.values) if body else None,
            camera_tilt=Tilt(*camera.values) if camera else None,
            tilt_margin_rad=steering.margin_rad + steering.rate_margin_rad if steering else 0.0,
            height_m=height[0] if height else None,
            timing=TimingMargin(*rates).times(self._settings.timing_error_s),
        )

    def tilt_channel(self, time_s: float) -> str:
        """The IMU's, or else the odometry's."""
        source = self.odometry_at(time_s)
        return "body_tilt" if len(self.sensors["body_tilt"]) or not source else f"{source}_tilt"

    def odometry_at(self, time_s: float) -> Sensor | None:
        """That which places the grid. None where the fix and the IMU do."""
        return None if self._has_given_up(time_s) else self._odometry

    def yaw_channels(self, source: str) -> list[str]:
        """Those whose sum is the way that the camera's mount faces, with that source of places."""
        if source == "fixes" and len(self.sensors["camera_yaw"]):
            return ["camera_yaw"]
        body = "yaw" if source == "fixes" else f"{source}_yaw"
        return [body, "camera_pan"] if len(self.sensors["camera_pan"]) else [body]

    def moved_m(self, source: str, start_s: float, end_s: float) -> tuple[complex, float] | None:
        """Between two times that its samples span, and the error of a place. North is true."""
        start, end = map(self._reckoning(source).at, (start_s, end_s))
        if start is None or end is None or self.sensors[source].series.times[-1] < end_s:
            return None
        moved_m = end.place_m - start.place_m
        if source != "fixes":
            return moved_m, self._settings.fix_error_m
        if self._has_jump(start_s, end_s):
            return None
        moved_m *= cmath.rect(1, -self._convergence_rad(end.place_m))
        return moved_m, max(end.nearest[2], self._settings.fix_error_m)

    def map_faults(self, now_s: float) -> list[Fault]:
        """Of the sensors that place the grid."""
        source = self._odometry
        if source is None or self._has_given_up(now_s):
            faults = self.sensors.faults(("fix", "imu", "gimbal"), now_s)
            note = "the vehicle's own transform has stopped, so the fix and the IMU place the grid"
            return faults + [Fault(FaultKind.FALLBACK, note, is_error=False)] * bool(source)
        # Odometry can stand in for an IMU that has never spoken.
        imu: list[Sensor] = [] if self.sensors.is_awaited("imu") else ["imu"]
        return self.sensors.faults((source, *imu, "gimbal"), now_s)

    def _needs_datum(self, lat: float, lon: float) -> bool:
        """A cold receiver may first report where it was switched off, and north differs there."""
        if self.datum is None:
            return True
        is_starting = 0 < len(self.sensors["fixes"]) < _FIRST_FIXES
        return is_starting and distance_m(lat, lon, self.datum.lat, self.datum.lon) > _FAR_DATUM_M

    @property
    def _odometry(self) -> Sensor | None:
        sources: tuple[Sensor, ...] = ("odometry", "transform")
        return next(filter(self.sensors.is_in_use, sources), None)

    def _has_given_up(self, time_s: float) -> bool:
        times = self.sensors["transform"].series.times
        return self._odometry == "transform" and time_s - times[-1] > TRANSFORM_GIVEN_UP_S

    def _on_earth(self, attitude: Pose, time_s: float) -> Pose:
        settings = self._settings
        heading = self._measured_heading(time_s)
        if settings.fixed_lat is not None and settings.fixed_lon is not None:
            self.datum = self.datum or LocalFrame(settings.fixed_lat, settings.fixed_lon)
            fix = Fix(settings.fixed_lat, settings.fixed_lon, settings.fix_error_m)
            heading = None if attitude.has_lapsed else heading and self._panned(heading, time_s)
            return replace(attitude, fix=fix, position_m=(0.0, 0.0), heading=heading)
        fixes = self._reckoning("fixes")
        position = fixes.at(time_s, partial(self._turn, heading, time_s))
        has_jumped = position is not None and self._has_jump(position.since_s, time_s)
        if heading is None and self._config.faces_its_course:
            heading = self._course_heading(fixes, time_s)
        heading = None if attitude.has_lapsed else heading and self._panned(heading, time_s)
        if position is None or has_jumped or self.datum is None:
            return replace(attitude, heading=heading, has_jumped=has_jumped)
        lat, lon = self.datum.to_degrees(position.place_m.real, position.place_m.imag)
        error_m = max(position.nearest[2], settings.fix_error_m) + position.margin_m
        return replace(self._placed(attitude, position, heading), fix=Fix(lat, lon, error_m))

    def _by_each_north(self, pose: Pose) -> tuple[Pose, Pose]:
        """With its heading from true north, and from the datum's. A course is by the datum's."""
        heading, place_m = pose.heading, complex(*pose.position_m or (0, 0))
        if heading is None or not (turn_rad := self._convergence_rad(place_m)):
            return pose, pose
        true_rad = heading.yaw_rad - turn_rad * (heading.source == "course")
        return (
            replace(pose, heading=replace(heading, yaw_rad=true_rad)),
            replace(pose, heading=replace(heading, yaw_rad=true_rad + turn_rad)),
        )

    def _convergence_rad(self, place_m: complex) -> float:
        """How far anticlockwise of the map's north true north lies there."""
        if self.datum is None or abs(place_m) < _NEAR_DATUM_M:
            return 0.0
        lat, lon = self.datum.to_degrees(place_m.real, place_m.imag)
        return cmath.phase((place_m - complex(*self.datum.to_metres(lat - 1e-4, lon))) / 1j)

    def _placed(self, attitude: Pose, position: Position, heading: Heading | None) -> Pose:
        error_s = self._settings.timing_error_s
        timing = replace(
            attitude.timing,
            yaw_rad=heading.rate_rad_s * error_s if heading else 0.0,
            either_way_rad=heading.rate_margin_rad if heading else 0.0,
            position_m=abs(position.velocity_mps) * error_s,
        )
        return replace(
            attitude,
            position_m=(position.place_m.real, position.place_m.imag),
            heading=heading,
            timing=timing,
            travel=Travel(position.velocity_mps, position.margin_m),
        )

    def _in_the_last_frame(self, on_earth: Pose) -> Pose:
        """Carries on in the transform's frame from where it stopped, so that goals stay put."""
        if self._map_from_earth is None:
            self._map_from_earth = self._last_alignment()
        turn_rad, shift_m = self._map_from_earth
        if on_earth.position_m is None or on_earth.heading is None:
            return replace(on_earth, position_m=None, heading=None)
        turn = cmath.rect(1, turn_rad)
        place_m = complex(*on_earth.position_m) * turn + shift_m
        return replace(
            on_earth,
            position_m=(place_m.real, place_m.imag),
            heading=replace(on_earth.heading, yaw_rad=on_earth.heading.yaw_rad + turn_rad),
            travel=replace(on_earth.travel, velocity_mps=on_earth.travel.velocity_mps * turn),
        )

    def _last_alignment(self) -> tuple[float, complex]:
        places, yaws = self.sensors["transform"].series, self.sensors["transform_yaw"].series
        position = self._reckoning("fixes").at(places.times[-1])
        heading = self._heading("yaw", "imu", places.times[-1])
        turn_rad = yaws.row(-1)[0] - heading.yaw_rad if heading and len(yaws) else 0.0
        earth_m = position.place_m if position else 0j
        return turn_rad, complex(*places.row(-1)) - earth_m * cmath.rect(1, turn_rad)

    def _reckoning(self, channel: str) -> DeadReckoning:
        metres_of = self._metres_of if channel == "fixes" else lambda at: complex(*at)
        fastest_mps = _FASTEST_MPS[self._config.vehicle]
        return DeadReckoning(
            self.sensors[channel], metres_of, self._settings.max_gap_s, fastest_mps
        )

    def _metres_of(self, fix: Values) -> complex:
        self.datum = self.datum or LocalFrame(*fix[:2])
        return complex(*self.datum.to_metres(*fix[:2]))

    def _has_jump(self, start_s: float, end_s: float) -> bool:
        return has_jump(self.sensors["fixes"].series, start_s, end_s, self._settings.fix_error_m)

    def _measured_heading(self, time_s: float) -> Heading | None:
        if (bearing_deg := self._settings.fixed_heading_deg) is not None:
            error_rad = math.radians(self._settings.heading_error_deg)
            return Heading(math.radians(90 - bearing_deg), error_rad, "fixed")
        return self._heading("camera_yaw", "gimbal", time_s) or self._heading("yaw", "imu", time_s)

    def _heading(self, channel: str, source: HeadingSource, time_s: float) -> Heading | None:
        if (yaw := self._angles(channel, time_s)) is None:
            return None
        unseen_rad_s, settings = _HELM_RAD_S2 * yaw.carried_s, self._settings
        margin_rad = max(yaw.margin_rad, unseen_rad_s * yaw.carried_s / 2)
        return Heading(
            yaw.values[0],
            math.radians(settings.heading_error_deg) + margin_rad,
            source,
            rate_rad_s=yaw.rates[0],
            rate_margin_rad=max(yaw.rate_margin_rad, unseen_rad_s * settings.timing_error_s),
        )

    def _course_heading(self, fixes: DeadReckoning, time_s: float) -> Heading | None:
        yaw_rad = course_rad(fixes, time_s, self._has_jump)
        # A drone that turns on the spot at the end of each line is not going astern.
        if self._config.vehicle == "boat":
            yaw_rad = self.course.yaw_rad(yaw_rad, time_s)
        error_rad = math.radians(self._settings.course_error_deg)
        return None if yaw_rad is None else Heading(yaw_rad, error_rad, "course")

    def _turn(self, heading: Heading | None, time_s: float, then_s: float) -> float:
        """A boat's track turns with its bow. A drone's does not."""
        if self._config.vehicle != "boat" or not heading or heading.source in ("fixed", "gimbal"):
            return 0.0
        channel = "yaw" if heading.source == "imu" else f"{self._odometry}_yaw"
        then = self.sensors[channel].series.at(then_s, LONGEST_GAP_S, time_s - then_s)
        return math.remainder(heading.yaw_rad - then[0], math.tau) if then else 0.0

    def _panned(self, heading: Heading, time_s: float) -> Heading:
        pan = heading.source not in ("fixed", "gimbal") and self._angles("camera_pan", time_s)
        if not pan:
            return heading
        return replace(heading, yaw_rad=heading.yaw_rad + pan.values[0], pan_rad=pan.values[0])

    def _angles(self, channel: str, time_s: float) -> Angles | None:
        return angles_at(self.sensors[channel], time_s, self._settings.timing_error_s)
