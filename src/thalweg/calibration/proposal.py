"""Proposes a camera's mount, latency and hull outline from a recording of the boat under way."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from thalweg.arrays import Floats
from thalweg.calibration.mount_estimator import MountErrors
from thalweg.calibration.online import OnlineCalibrator
from thalweg.calibration.tracking import RATE_HZ, MotionTracker
from thalweg.config import Config
from thalweg.errors import ThalwegError, UnreadableImageError
from thalweg.faults import Fault
from thalweg.geometry.pose import Pose
from thalweg.inference.segmentation import Segmentation
from thalweg.inference.segmenter import Segmenter
from thalweg.localization.estimator import PoseEstimator
from thalweg.localization.mount import CameraMount
from thalweg.parallel import ordered_map, split_cores
from thalweg.rate_limiter import RateLimiter
from thalweg.readings import Reading
from thalweg.sources.opening import open_recordings
from thalweg.sources.recording import Frame, Recording

_FEWEST_FRAMES = 10
_HULL_WET_SHARE = 0.1
_LEAST_HULL_SHARE = 0.002
_HULL_MARGIN = np.ones((13, 13), np.uint8)
_LOOSEST_RAD = math.radians(0.7)

Outline = list[tuple[float, float]]


@dataclass(frozen=True)
class Proposal:
    config: Config
    errors: MountErrors | None
    has_lens: bool
    hull: Outline | None
    hull_note: str
    damage: Sequence[str] = ()
    doubt: Fault | None = None  # why the recording's sensors say nothing of the mount

    def as_yaml(self) -> str:
        """Settings for the vehicle file, and a comment for each that the recording cannot give."""
        camera, errors, lines = self.config.camera, self.errors, ["camera:"]
        for name, stated_deg in (("pitch", camera.pitch_deg or 0), ("roll", camera.roll_deg)):
            error = getattr(errors, f"{name}_rad", None)
            if error and error.spread <= _LOOSEST_RAD:
                true_deg, spread_deg = (
                    stated_deg + math.degrees(error.value),
                    math.degrees(error.spread),
                )
                lines.append(f"  {name}_deg: {true_deg:.1f}  # give or take {2 * spread_deg:.1f}")
            elif self.doubt:
                lines.append(f"  # {name}_deg: not found, as {self.doubt}")
            elif not self.has_lens:
                lines.append(
                    f"  # {name}_deg needs the lens: set calibration or horizontal_fov_deg"
                )
            else:
                lines.append(f"  # {name}_deg: not found; drive a figure of eight near a bank")
        corners = ", ".join(f"[{x:.3f}, {y:.3f}]" for x, y in self.hull or ())
        lines.append(f"  hull: [{corners}]" if self.hull else f"  # hull: {self.hull_note}")
        if errors and (lag := errors.latency_s):
            lines.append(
                f"# The images are stamped {lag.value:+.3f} s from their exposure, give or take "
                f"{2 * lag.spread:.3f}. Add that to live.latency_s."
            )
        else:
            lines.append(
                "# latency: not found; it needs an IMU in the recording, and a rocking boat"
            )
        return "\n".join(lines + [f"# Left out: {' '.join(part.split())}" for part in self.damage])


def propose(
    inputs: list[Path], config: Config, topics: Sequence[str], progress: Callable[[float], None]
) -> Proposal:
    camera = config.camera.model_copy(update={"pitch_deg": config.camera.pitch_deg or 0})
    config = config.model_copy(update={"camera": camera})
    mount, estimator, (workers, threads) = CameraMount(config), PoseEstimator(config), split_cores()
    calibrator = OnlineCalibrator(config, mount, estimator)
    recordings = open_recordings(inputs, config.pose, topics)
    with closing(Segmenter.for_task(config, "water", threads)) as segmenter:
        wet, count, has_lens = np.zeros(segmenter.size[::-1], np.float32), 0, False
        for index, recording in enumerate(recordings):
            estimator.begin()
            calibrator.begin()
            tracker = MotionTracker()
            for frame, share, water in _segmented(recording, segmenter, workers):
                if frame.telemetry is not None:
                    estimator.sensors.preload(frame.telemetry)
                for reading in frame.readings:
                    estimator.add(reading)
                estimator.sensors.forget_the_old(frame.time_s)
                has_lens |= mount.known_lens(frame) is not None
                if water and not water.blind:
                    if moved := tracker.track(frame, water, mount.view(frame, Pose(), water.size)):
                        calibrator.add(frame, moved)
                    calibrator.compare(frame.time_s)
                    wet, count = wet + water.classes, count + 1
                progress((index + share) / len(recordings))
    damage = [part for recording in recordings for part in recording.damage]
    if count < _FEWEST_FRAMES:
        too_little = f"{inputs[0]}: is too short or too dark; record a minute under way"
        raise ThalwegError(damage[0] if damage else too_little)
    doubt = calibrator.earth.fault or calibrator.odometry.fault
    return Proposal(config, calibrator.errors, has_lens, *hull_outline(wet / count), damage, doubt)


def _segmented(
    recording: Recording, segmenter: Segmenter, workers: int
) -> Iterator[tuple[Frame, float, Segmentation | None]]:
    """A few frames a second, each with the readings of those that were skipped before it."""

    def due() -> Iterator[tuple[Frame, float]]:
        limiter, readings = RateLimiter(RATE_HZ), list[Reading]()
        for frame, share in recording.frames():
            readings += frame.readings
            if limiter.is_due(frame.time_s) or not recording.is_continuous:
                yield replace(frame, readings=readings), share
                readings = []

    def segment(job: tuple[Frame, float]) -> tuple[Frame, float, Segmentation | None]:
        try:
            return *job, segmenter.segment(job[0].picture(segmenter.size))
        except UnreadableImageError as error:
            recording.damage.append(str(error))
            return *job, None

    return ordered_map(segment, due(), workers)


def hull_outline(wet_share: Floats) -> tuple[Outline | None, str]:
    """Around whatever is hardly ever water and touches the frame's lower edge, or why not."""
    height, width = wet_share.shape
    _, regions, stats, _ = cv2.connectedComponentsWithStats(
        (wet_share < _HULL_WET_SHARE).view(np.uint8)
    )
    is_large = stats[:, cv2.CC_STAT_AREA] >= _LEAST_HULL_SHARE * wet_share.size
    parts = [index for index in np.unique(regions[-3]) if index and is_large[index]]
    if not parts:
        return None, "none is in view"
    if np.isin(regions[0], parts).any():
        return None, "it could not be told from the bank; record farther out"
    hull = np.isin(regions, parts).view(np.uint8)
    hull[-1, np.flatnonzero(hull.any(axis=0))[0] : np.flatnonzero(hull.any(axis=0))[-1] + 1] = 1
    grown = cv2.dilate(hull, _HULL_MARGIN)
    outline = max(
        cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea
    )
    corners = cv2.approxPolyDP(outline, 3, True)[:, 0] / (width - 1, height - 1)
    return [(x, y) for x, y in corners.tolist()], ""
