"""Where the camera was when each frame was taken. Both halves of the pipeline ask here."""

import threading
from collections import deque
from dataclasses import dataclass, replace

from thalweg.calibration.online import OnlineCalibrator
from thalweg.calibration.uprightness import turns_by_mask
from thalweg.config import Config
from thalweg.errors import InputError, ThalwegError
from thalweg.faults import NO_VIEW, Fault, FaultKind
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.localization.estimator import PoseEstimate, PoseEstimator
from thalweg.localization.mount import CameraMount
from thalweg.localization.origin import OriginFile
from thalweg.pipeline.perception import Perceived
from thalweg.readings import Reading, Sensor
from thalweg.sources.recording import Frame, Size
from thalweg.sources.series import Series
from thalweg.sources.telemetry import Telemetry

_REMEMBERED_FRAMES = 64
# One frame can fail to show that the picture is turned.
_TURNED_FOR_S = 3.0


@dataclass(frozen=True, eq=False)
class Placement:
    """A pose, and the camera's view from it with the vehicle at the origin."""

    pose: Pose
    view: View | None
    fault: Fault | None = None  # why there is no view, or no heading


class Localizer:
    """Safe to call from several threads."""

    def __init__(
        self, config: Config, may_assume: bool = False, origin: OriginFile | None = None
    ) -> None:
        """Only a replay may assume a lens, a height or a pitch that was not stated."""
        camera = config.camera
        if (
            not may_assume
            and config.vehicle == "boat"
            and None in (camera.height_m, camera.pitch_deg)
        ):
            raise ThalwegError("a live boat needs camera.height_m and camera.pitch_deg to be set")
        self._config, self._may_assume, self._origin = config, may_assume, origin
        self.lock = threading.RLock()
        self.mount, self.estimator = CameraMount(config), PoseEstimator(config)
        self.calibrator = OnlineCalibrator(config, self.mount, self.estimator)
        self._recent: deque[tuple[float, PoseEstimate]] = deque(maxlen=_REMEMBERED_FRAMES)
        self.disproofs = 0  # how often a heading or a view that had been believed proved wrong
        self._turned: tuple[Fault, float] | None = None  # and when that was last seen
        self._is_believed = False

    def begin(self) -> None:
        """Starts another recording, on the same map."""
        with self.lock:
            self.estimator.begin()
            self.calibrator.begin()
            self._turned, self._is_believed = None, False
            self._recent.clear()

    def preload(self, telemetry: Telemetry) -> None:
        """Hands it a whole recorded track ahead of the frames."""
        if not self._is_relevant("height"):
            telemetry = replace(telemetry, height=Series(0))
        self.estimator.sensors.preload(telemetry)
        self._recent.clear()

    def expect(self, sensor: Sensor, topic: str) -> None:
        if self._is_relevant(sensor):
            self.estimator.sensors.expect(sensor, topic)

    def add(self, reading: Reading) -> None:
        if not self._is_relevant(reading.sensor):
            return
        estimator, fix = self.estimator, reading.values.get("fixes")
        with self.lock:
            if self._origin and fix and estimator.datum is None:
                estimator.datum = self._origin.recall(reading.time_s, *fix[:2])
            estimator.add(reading)
        if self._origin and fix and estimator.datum:
            self._origin.save(estimator.datum, reading.time_s, *fix[:2])

    def uses(self, sensor: Sensor) -> bool:
        return self.estimator.sensors.is_in_use(sensor)

    def tick(self, now_s: float) -> None:
        with self.lock:
            self.estimator.sensors.forget_the_old(now_s)

    def locate(self, water: Perceived, stands_alone: bool = False) -> PoseEstimate:
        """Takes each water mask once, in order. A photo stands alone."""
        frame = water.frame
        with self.lock:
            self.mount.note_water(frame.time_s, water.mask)
            self.estimator.course.awaits_camera = water.awaits_motion
            if not self._lens_fault(frame):
                self._check(water, stands_alone)
            is_believed = not stands_alone and not self._earth_fault
            self.disproofs += self._is_believed and not is_believed
            self._is_believed = is_believed
            self._recent.append((frame.time_s, self._estimate(frame.time_s)))
            return self._recent[-1][1]

    def disagreement(self, time_s: float) -> Fault | None:
        """Between the picture and its mount, or the sensors that place the grid."""
        with self.lock:
            earth = self._earth_fault
            is_shared = earth and earth.kind == FaultKind.TURNED_PICTURE
            return earth if is_shared else self.calibrator.map_check(time_s).fault

    def warnings(self, time_s: float) -> list[Fault]:
        """Of the mount, and of sensors that are wrong but do not place the grid."""
        with self.lock:
            earth = self._earth_fault
            if earth and not self.disagreement(time_s):
                return [replace(earth, is_error=False), *self.calibrator.faults()]
            return self.calibrator.faults()

    def estimate(self, time_s: float) -> PoseEstimate:
        """The very pose that the grid was given, if that frame had a water mask."""
        with self.lock:
            known = (estimate for at_s, estimate in reversed(self._recent) if at_s == time_s)
            return next(known, None) or self._estimate(time_s)

    def place_on_map(self, frame: Frame, estimate: PoseEstimate, size: Size) -> Placement:
        """A heading alone places nothing, and the view then faces the bow."""
        pose = estimate.on_map
        pose = pose if pose.position_m else replace(pose, heading=None)
        return self._place(frame, pose, size, self.disagreement(frame.time_s))

    def place(self, frame: Frame, pose: Pose, size: Size) -> Placement:
        """On the Earth, for masks of `size`. A wrong heading leaves a view that faces the bow."""
        with self.lock:
            fault = self._earth_fault
            if fault and fault.kind == FaultKind.WRONG_HEADING:
                placement = self._place(frame, replace(pose, heading=None), size, None)
                return replace(placement, fault=placement.fault or fault)
            return self._place(frame, pose, size, fault)

    def level_view(self, frame: Frame, size: Size) -> View | None:
        """As the mount is stated, on a vehicle at rest. It needs no sensor."""
        with self.lock:
            return None if self._lens_fault(frame) else self.mount.view(frame, Pose(), size)

    def tilted_view(self, frame: Frame, size: Size) -> View | None:
        """For a water model that asks for the horizon."""
        with self.lock:
            attitude = self.estimator.attitude_at(frame.time_s)
            return None if self._lens_fault(frame) else self.mount.view(frame, attitude, size)

    def require_lens(self, frame: Frame) -> None:
        if fault := self._lens_fault(frame):
            raise InputError(fault.message)

    @property
    def _earth_fault(self) -> Fault | None:
        return self._turned[0] if self._turned else self.calibrator.earth.fault

    def _check(self, water: Perceived, stands_alone: bool) -> None:
        frame, mask, roll_deg = water.frame, water.mask, self._config.camera.roll_deg
        turns = water.turns
        if not turns and (view := self.tilted_view(frame, mask.size)):
            turns = turns_by_mask(mask.classes, view, roll_deg)
        if turns:
            self._turned = _turned_fault(turns, roll_deg), frame.time_s
            self.calibrator.begin()
            self.calibrator.forget_mount()
        elif self._turned and (stands_alone or abs(frame.time_s - self._turned[1]) > _TURNED_FOR_S):
            self._turned = None
        if self._turned or stands_alone:
            return
        self.calibrator.add_mask(frame, mask.classes)
        if water.motion:
            self.calibrator.add(frame, water.motion)
        if frame.fault:  # the recording has named the cause of any disagreement
            self.calibrator.forget_mount()
        else:
            self.calibrator.compare(frame.time_s)

    def _estimate(self, time_s: float) -> PoseEstimate:
        """With no heading that the picture contradicts."""
        estimate = self.estimator.estimate(time_s)
        if self._earth_fault:
            estimate = replace(estimate, on_earth=replace(estimate.on_earth, heading=None))
        if self.disagreement(time_s):
            estimate = replace(estimate, on_map=replace(estimate.on_map, heading=None))
        return estimate

    def _place(self, frame: Frame, pose: Pose, size: Size, doubt: Fault | None) -> Placement:
        with self.lock:
            if fault := doubt or self._lens_fault(frame) or self._awaited(frame.time_s):
                return Placement(pose, None, fault)
            view = self.mount.view(frame, pose, size)
        return Placement(pose, view, None if view else NO_VIEW)

    def _is_relevant(self, sensor: Sensor) -> bool:
        """An autopilot's height above home means nothing afloat."""
        return sensor != "height" or self._config.vehicle == "drone"

    def _lens_fault(self, frame: Frame) -> Fault | None:
        try:
            lens = self.mount.known_lens(frame)
        except ThalwegError as error:
            return Fault(FaultKind.CAMERA, str(error))
        message = "no calibration: set camera.calibration or camera.horizontal_fov_deg"
        return None if lens or self._may_assume else Fault(FaultKind.CAMERA, message)

    def _awaited(self, time_s: float) -> Fault | None:
        """Odometry can stand in for the IMU, but nothing in the vehicle file can."""
        sensors = self.estimator.sensors
        needed: list[Sensor] = ["gimbal", "height"]
        if not len(sensors["odometry"]) and not len(sensors["transform"]):
            needed.append("imu")
        return next(iter(sensors.faults(filter(sensors.is_awaited, needed), time_s)), None)


def _turned_fault(turns: int, roll_deg: float) -> Fault:
    how = "upside down" if turns == 2 else "on its side"
    true_deg = 180 - (180 - roll_deg + 90 * turns) % 360
    message = (
        f"the picture is {how} for a camera.roll_deg of {roll_deg:g}; turn the camera, "
        f"or set that to {true_deg:g}"
    )
    return Fault(FaultKind.TURNED_PICTURE, message)
