"""Checks the mount, the clock and the course against the camera's own motion, under way."""

import math
from dataclasses import replace

import cv2
import numpy as np

from thalweg.arrays import Floats
from thalweg.calibration.mount_estimator import LAGS_S, MountErrors, MountEstimator
from thalweg.calibration.tracking import CameraMotion
from thalweg.config import Config
from thalweg.faults import Fault, FaultKind
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.localization.angles import LONGEST_GAP_S
from thalweg.localization.estimator import PoseEstimator
from thalweg.localization.mount import CameraMount
from thalweg.sources.recording import Frame


class OnlineCalibrator:
    def __init__(self, config: Config, mount: CameraMount, estimator: PoseEstimator) -> None:
        self._config, self._mount, self._estimator = config, mount, estimator
        self._fit = MountEstimator()
        self._waiting: CameraMotion | None = None

    @property
    def errors(self) -> MountErrors | None:
        return self._fit.errors

    def add(self, frame: Frame, moved: CameraMotion) -> None:
        """`frame` is any recent one, for its lens."""
        # One motion late, by when a live IMU has reported what followed it.
        if self._waiting:
            self._check_mount(frame, self._waiting)
        self._waiting, motion = moved, moved.motion
        view = self._mount.view(frame, self._estimator.attitude_at(moved.start_s), frame.size)
        if view and motion.travel is not None:
            halfway = cv2.Rodrigues(cv2.Rodrigues(motion.start_from_end)[0] / 2)[0]
            ahead, left, _ = view.world_from_camera @ halfway.T @ motion.travel
            self._estimator.course.note_crab(moved.end_s, math.atan2(left, ahead))

    def widened(self, view: View) -> View:
        """With a tilt margin that also covers whatever the mount is surely wrong by."""
        if (errors := self.errors) is None:
            return view
        extra_rad = math.hypot(errors.pitch_rad.certain_size, errors.roll_rad.certain_size)
        lag_s = errors.latency_s.certain_size if errors.latency_s else 0.0
        stretch = max(lag_s / max(self._config.pose.timing_error_s, 1e-3), 1)
        return replace(
            view, tilt_error_rad=view.tilt_error_rad + extra_rad, timing=view.timing.times(stretch)
        )

    def faults(self) -> list[Fault]:
        """Warnings, each with the value that the images suggest."""
        if (errors := self.errors) is None:
            return []
        camera, pose, found = self._config.camera, self._config.pose, {}
        angles = (
            ("camera.pitch_deg", errors.pitch_rad, camera.pitch_deg),
            ("camera.roll_deg", errors.roll_rad, camera.roll_deg),
        )
        for name, error, stated_deg in angles:
            if math.degrees(error.certain_size) > pose.tilt_error_deg:
                true_deg = (stated_deg or 0) + math.degrees(error.value)
                found[name] = f"{name} is {stated_deg:g}, but the images suggest {true_deg:.1f}"
        if (lag := errors.latency_s) and lag.certain_size > pose.timing_error_s:
            found["live.latency_s"] = f"images are stamped {lag.value:+.2f} s from their exposure"
        return [Fault(FaultKind.MOUNT, message, False, name) for name, message in found.items()]

    def _check_mount(self, frame: Frame, moved: CameraMotion) -> None:
        camera = self._config.camera
        # A guessed lens or pitch, or a tilt measured at the camera, leaves no mount to check.
        if camera.pitch_deg is None or not self._mount.known_lens(frame):
            return
        if camera.on_gimbal or len(self._estimator.sensors["camera_tilt"]):
            return
        if level := self._mount.view(frame, Pose(), frame.size):
            ups = [
                self._ups(at_s) @ level.world_from_camera for at_s in (moved.start_s, moved.end_s)
            ]
            if np.isfinite(ups).all():
                self._fit.add(moved.motion, *ups)

    def _ups(self, time_s: float) -> Floats:
        """In the boat's frame, for each lag that is tried."""
        tilts = self._estimator.sensors[self._estimator.tilt_channel(time_s)]
        unknown = (math.nan if len(tilts) else 0.0,) * 2
        roll, pitch = np.transpose(
            [
                tilts.series.at(at_s, LONGEST_GAP_S, tilts.limits.overhang_s) or unknown
                for at_s in (time_s - LAGS_S).tolist()
            ]
        )
        level = np.cos(pitch)
        return np.column_stack([-np.sin(pitch), level * np.sin(roll), level * np.cos(roll)])
