"""Checks the mount, the clock and the pose against the camera's own motion, under way."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.calibration.cross_check import CrossCheck
from thalweg.calibration.legs import Seen, leg_of
from thalweg.calibration.mount_estimator import LAGS_S, MountErrors, MountEstimator
from thalweg.calibration.rocking import Rocking
from thalweg.calibration.tracking import CameraMotion
from thalweg.config import Config
from thalweg.faults import Fault, FaultKind
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.localization.angles import LONGEST_GAP_S
from thalweg.localization.estimator import PoseEstimator
from thalweg.localization.mount import CameraMount
from thalweg.sources.recording import Frame

# For the IMU to report what followed a motion, and for the slowest fixes to.
_LEAST_WAIT_S, _LONGEST_WAIT_S = 0.15, 1.7
_CONSTANT_FOR_S = 3.0
_ACROSS = 0.5  # the most of its travel that is then along the camera's axis
_STUCK_TILT = Fault(
    FaultKind.UNEXPLAINED_MOTION,
    "the picture rocks but the IMU does not, so the tilt's margin follows the picture",
    is_error=False,
    subject="tilt",
)


class OnlineCalibrator:
    def __init__(self, config: Config, mount: CameraMount, estimator: PoseEstimator) -> None:
        self._config, self._mount, self._estimator = config, mount, estimator
        self._fit = MountEstimator()
        self.begin()

    def begin(self) -> None:
        """Starts another recording, from the same mount."""
        self._waiting: CameraMotion | None = None
        self._unchecked: deque[Seen] = deque(maxlen=8)
        self._rocking = Rocking(self._config.camera.roll_deg, self._config.pose.tilt_error_deg)
        self._is_tilt_constant = self._is_tilt_stuck = self._follows_rocking = False
        self._is_guessed = False
        # Of the fixes with the IMU, and of the vehicle's own odometry.
        self.earth, self.odometry = (CrossCheck(self._config.pose, flag) for flag in (False, True))

    @property
    def errors(self) -> MountErrors | None:
        return self._fit.errors

    def map_check(self, time_s: float) -> CrossCheck:
        """That of the sensors which place the grid."""
        return self.odometry if self._estimator.odometry_at(time_s) else self.earth

    def add_mask(self, frame: Frame, water: Mask) -> None:
        """Each mask of a video, ahead of any motion that comes with it."""
        tilts = self._recent_tilts(frame.time_s)
        # No real sensor gives the very same angles for seconds, but a stand-in of zeros does.
        self._is_tilt_constant = all(min(each, default=0) == max(each, default=0) for each in tilts)
        self._is_tilt_stuck = self._follows_rocking = False
        self._is_guessed = self._rests_on_a_guess(frame)
        size = water.shape[1], water.shape[0]
        if self._is_tilt_constant and (level := self._mount.view(frame, Pose(), size)):
            self._rocking.add_mask(frame.time_s, water, level)
            self._is_tilt_stuck = bool(tilts[0]) and self._rocking.is_certain
            self._follows_rocking = self._is_tilt_stuck or not tilts[0]

    def forget_mount(self) -> None:
        """What pictures and sensors that disagree say of the mount is no evidence."""
        self._fit = MountEstimator()

    def add(self, frame: Frame, moved: CameraMotion) -> None:
        """`frame` is any recent one, for its lens."""
        # One motion late, by when a live IMU has reported what followed it.
        if self._waiting:
            self._check_mount(frame, self._waiting)
        self._waiting, motion = moved, moved.motion
        view = self._mount.view(frame, self._estimator.attitude_at(moved.start_s), frame.size)
        if view is None:
            return
        turn_rad, crab_rad = cv2.Rodrigues(motion.start_from_end)[0].ravel(), math.nan
        if motion.travel is not None:
            halfway = cv2.Rodrigues(turn_rad / 2)[0]
            ahead, left, _ = view.world_from_camera @ halfway.T @ motion.travel
            self._estimator.course.note_crab(moved.end_s, crab_rad := math.atan2(left, ahead))
        turn_rad, has_lens = view.world_from_camera @ turn_rad, bool(self._mount.known_lens(frame))
        self._rocking.add_motion(moved.start_s, moved.end_s, complex(*turn_rad[:2]))
        is_across = motion.travel is not None and abs(motion.travel[2]) < _ACROSS
        self._unchecked.append(
            Seen(moved.start_s, moved.end_s, turn_rad, crab_rad, is_across, has_lens)
        )

    def compare(self, now_s: float) -> None:
        """Checks each motion that the sensors have now had time to report."""
        estimator, checks = self._estimator, {"fixes": self.earth}
        if source := estimator.odometry_at(now_s):
            checks[source] = self.odometry
        for check in checks.values():
            check.tick(now_s)
        places = (estimator.sensors[name].series.times for name in checks)
        reported_s = min((times[-1] for times in places if times), default=math.inf)
        while self._unchecked:
            waited_s = abs(now_s - (end_s := self._unchecked[0].end_s))
            if waited_s < (_LEAST_WAIT_S if reported_s >= end_s else _LONGEST_WAIT_S):
                break
            seen = self._unchecked.popleft()
            for name, check in checks.items():
                has_tilt = self._is_fixed_to_hull and not self._is_tilt_constant
                check.add(leg_of(seen, estimator, name, has_tilt))
        if any(check.fault for check in checks.values()):
            self.forget_mount()

    def widened(self, view: View) -> View:
        """With a tilt margin that also covers unmeasured rocking, and a mount that is wrong."""
        if self._follows_rocking:
            margin_rad = self._rocking.margin_rad(self._is_guessed)
            view = replace(view, tilt_error_rad=max(view.tilt_error_rad, margin_rad))
        if (errors := self.errors) is None:
            return view
        extra_rad = math.hypot(errors.pitch_rad.certain_size, errors.roll_rad.certain_size)
        lag_s = errors.latency_s.certain_size if errors.latency_s else 0.0
        stretch = max(lag_s / max(self._config.pose.timing_error_s, 1e-3), 1)
        return replace(
            view, tilt_error_rad=view.tilt_error_rad + extra_rad, timing=view.timing.times(stretch)
        )

    def faults(self) -> list[Fault]:
        """Warnings, each with any value that the images suggest."""
        stuck = [_STUCK_TILT] * self._is_tilt_stuck
        if (errors := self.errors) is None:
            return stuck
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
        return stuck + [Fault(FaultKind.MOUNT, text, False, name) for name, text in found.items()]

    @property
    def _is_fixed_to_hull(self) -> bool:
        return not self._config.camera.on_gimbal and not len(self._estimator.sensors["camera_tilt"])

    def _rests_on_a_guess(self, frame: Frame) -> bool:
        return self._config.camera.pitch_deg is None or not self._mount.known_lens(frame)

    def _recent_tilts(self, time_s: float) -> list[Sequence[float]]:
        """The rolls and the pitches of the last few seconds, by the sensor that steers the view."""
        channel = self._estimator.tilt_channel(time_s) if self._is_fixed_to_hull else "camera_tilt"
        series = self._estimator.sensors[channel].series
        last = bisect_right(series.times, time_s) + 1
        first = max(bisect_right(series.times, time_s - _CONSTANT_FOR_S) - 1, 0)
        return [column[first:last] for column in series.columns]

    def _check_mount(self, frame: Frame, moved: CameraMotion) -> None:
        # A guessed lens or pitch, or a tilt measured at the camera, leaves no mount to check.
        if self._rests_on_a_guess(frame) or not self._is_fixed_to_hull:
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
