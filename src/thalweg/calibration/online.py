"""Follows the banks from frame to frame, to check the mount, the clock and the course."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.calibration.mount_estimator import LAGS_S, MountErrors, MountEstimator
from thalweg.config import Config
from thalweg.geometry.motion import Motion, motion_between
from thalweg.geometry.view import View
from thalweg.inference.segmenter import Segmentation
from thalweg.localization.estimator import PoseEstimator, attitude_at
from thalweg.localization.mount import CameraMount
from thalweg.sources.recording import Frame

RATE_HZ = 2.5
_SOONEST_S, _LATEST_S = 0.33, 1.4
_MOST_POINTS = 120
# Below this lie the boat's own hull and whatever floats past it.
_STEEPEST_DESCENT = 0.15


@dataclass(frozen=True, eq=False)
class _Glimpse:
    frame: Frame
    grey: Mask
    corners: Floats | None
    view: View  # with the bow facing x


class CameraWatch:
    def __init__(self, config: Config, mount: CameraMount, estimator: PoseEstimator) -> None:
        self._config, self._mount, self._estimator = config, mount, estimator
        self._check = MountEstimator()
        self._last: _Glimpse | None = None
        self._tried_s = -math.inf
        self._waiting: tuple[Motion, _Glimpse, _Glimpse] | None = None
        self._ups: tuple[_Glimpse, Floats] | None = None

    @property
    def errors(self) -> MountErrors | None:
        return self._check.errors

    def observe(self, frame: Frame, water: Segmentation) -> None:
        """Call it before asking for the frame's pose. It skips frames that come too soon."""
        if 0 <= frame.time_s - self._tried_s < _SOONEST_S:
            return
        last, self._tried_s = self._last, frame.time_s
        view = self._mount.view(
            frame, attitude_at(frame.telemetry, frame.time_s), water.size, water
        )
        if view is None or water.blind:
            self._estimator.course.is_watched = False
            return
        grey = cv2.cvtColor(frame.picture(water.size), cv2.COLOR_RGB2GRAY)
        gap_s = frame.time_s - last.frame.time_s if last else math.inf
        motion = _motion(last, grey) if last and 0 < gap_s <= _LATEST_S else None
        if motion and motion.travel is None and gap_s < _LATEST_S - 1 / RATE_HZ - 0.05:
            return  # a slow boat needs a longer baseline
        self._last = _Glimpse(frame, grey, _corners(grey, water, view), view)
        self._estimator.course.is_watched = last is None
        # One frame late, by when a live IMU has reported what followed it.
        if self._waiting:
            self._check_mount(*self._waiting)
        self._waiting = (motion, last, self._last) if motion and last else None
        if motion and last and motion.travel is not None:
            halfway = cv2.Rodrigues(cv2.Rodrigues(motion.start_from_end)[0] / 2)[0]
            ahead, left, _ = last.view.world_from_camera @ halfway.T @ motion.travel
            self._estimator.course.note_crab(frame.time_s, math.atan2(left, ahead))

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

    def disagreements(self) -> list[str]:
        if (errors := self.errors) is None:
            return []
        camera, pose, found = self._config.camera, self._config.pose, []
        angles = (
            ("pitch", errors.pitch_rad, camera.pitch_deg),
            ("roll", errors.roll_rad, camera.roll_deg),
        )
        for name, error, stated_deg in angles:
            if math.degrees(error.certain_size) > pose.tilt_error_deg:
                true_deg = (stated_deg or 0) + math.degrees(error.value)
                found.append(
                    f"camera.{name}_deg is {stated_deg:g}, but the images suggest {true_deg:.1f}"
                )
        if errors.latency_s and errors.latency_s.certain_size > pose.timing_error_s:
            found.append(f"images are stamped {errors.latency_s.value:+.2f} s from their exposure")
        return found

    def _check_mount(self, motion: Motion, start: _Glimpse, end: _Glimpse) -> None:
        telemetry = start.frame.telemetry
        # A guessed lens or pitch, or a tilt measured at the camera, leaves no mount to check.
        is_stated = self._config.camera.pitch_deg is not None and self._mount.known_lens(
            start.frame
        )
        if not is_stated or len(telemetry.camera_tilt) or self._config.camera.on_gimbal:
            return
        earlier = self._ups[1] if self._ups and self._ups[0] is start else self._ups_around(start)
        self._ups = (end, self._ups_around(end))
        if np.isfinite(earlier).all() and np.isfinite(self._ups[1]).all():
            self._check.add(motion, earlier, self._ups[1])

    def _ups_around(self, glimpse: _Glimpse) -> Floats:
        frame, size = glimpse.frame, (glimpse.view.lens.width, glimpse.view.lens.height)
        poses = (attitude_at(frame.telemetry, frame.time_s - lag_s) for lag_s in LAGS_S)
        views = (self._mount.view(frame, pose, size) for pose in poses)
        return np.array([view.world_from_camera[2] if view else [np.nan] * 3 for view in views])


def _corners(grey: Mask, water: Segmentation, view: View) -> Floats | None:
    ashore = (water.classes == 0) & (view.descent_of(view.lens.rays) < _STEEPEST_DESCENT)
    inland = cv2.erode(ashore.view(np.uint8), np.ones((9, 9), np.uint8))
    return cv2.goodFeaturesToTrack(grey, _MOST_POINTS, 0.005, 14, mask=inland)


def _motion(start: _Glimpse, grey: Mask) -> Motion | None:
    if start.corners is None or start.grey.shape != grey.shape:
        return None
    search = {"winSize": (15, 15), "maxLevel": 4}
    there, found, _ = cv2.calcOpticalFlowPyrLK(start.grey, grey, start.corners, None, **search)
    back, _, _ = cv2.calcOpticalFlowPyrLK(grey, start.grey, there, None, **search)
    before, there, back = (points.reshape(-1, 2) for points in (start.corners, there, back))
    kept = found.ravel().astype(bool) & (np.abs(back - before).max(axis=1) < 0.7)
    lens = start.view.lens
    first, second = lens.unproject(before[kept]), lens.unproject(there[kept])
    kept = np.isfinite(first + second).all(axis=1)
    return motion_between(first[kept], second[kept], start.view.world_from_camera[2], 1 / lens.fx)
