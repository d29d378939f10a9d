"""Where the camera was when each frame was taken. Both halves of the pipeline ask here."""

import threading
from collections import deque
from dataclasses import dataclass, replace

from thalweg.calibration.online import OnlineCalibrator
from thalweg.config import Config
from thalweg.errors import InputError, ThalwegError
from thalweg.faults import Fault, FaultKind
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


@dataclass(frozen=True, eq=False)
class Placement:
    """A pose, and the camera's view from it with the vehicle at the origin."""

    pose: Pose
    view: View | None
    fault: Fault | None = None  # why there is no view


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

    def begin(self) -> None:
        """Starts another recording, on the same map."""
        with self.lock:
            self.estimator.begin()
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

    def locate(self, water: Perceived) -> PoseEstimate:
        """Takes each water mask once, in order."""
        frame = water.frame
        with self.lock:
            self.mount.note_water(frame.time_s, water.mask)
            self.estimator.course.awaits_camera = water.awaits_motion
            if water.motion and not self._lens_fault(frame):
                self.calibrator.add(frame, water.motion)
            self._recent.append((frame.time_s, self.estimator.estimate(frame.time_s)))
            return self._recent[-1][1]

    def estimate(self, time_s: float) -> PoseEstimate:
        """The very pose that the grid was given, if that frame had a water mask."""
        with self.lock:
            known = (estimate for at_s, estimate in reversed(self._recent) if at_s == time_s)
            return next(known, None) or self.estimator.estimate(time_s)

    def place_on_map(self, frame: Frame, estimate: PoseEstimate, size: Size) -> Placement:
        """A heading alone places nothing, and the view then faces the bow."""
        pose = estimate.on_map
        return self.place(frame, pose if pose.position_m else replace(pose, heading=None), size)

    def place(self, frame: Frame, pose: Pose, size: Size) -> Placement:
        """For masks of `size`."""
        with self.lock:
            if fault := self._lens_fault(frame) or self._awaited(frame.time_s):
                return Placement(pose, None, fault)
            view = self.mount.view(frame, pose, size)
        unknown = Fault(FaultKind.CAMERA, "the camera's height or tilt is unknown or impossible")
        return Placement(pose, view, None if view else unknown)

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
