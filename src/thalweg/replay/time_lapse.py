"""Finds a video that plays faster than it was taken, and does not say so."""

import math
from dataclasses import dataclass
from itertools import chain

import numpy as np

from thalweg.calibration.picture_change import PictureChange
from thalweg.calibration.picture_motion import PictureMotion
from thalweg.calibration.track_motion import TrackMotion
from thalweg.config import Config
from thalweg.faults import Fault, FaultKind
from thalweg.sources.capture_clock import CaptureClock
from thalweg.sources.video import VideoRecording
from thalweg.sources.video_samples import Runs, SampleSize, plan_runs

# The second is taken only if the first shows haste.
_LOOKS = (SampleSize(3, 0.0, 0.0), SampleSize(12, 0.12, 1.0))
# What a GoPro offers: TimeWarp's speeds, and the intervals that leave frames alike enough.
_SPEEDS, _INTERVALS_S = (2.0, 5.0, 10.0, 15.0, 30.0), (0.5, 1.0, 2.0)
# Radians of parallax a second, and heights a second. Twice these is seldom reached in real time.
_USUAL_PACE_AFLOAT, _USUAL_PACE_ALOFT, _HASTY = 0.05, 0.2, 2.0
_SLOWEST_MPS = 1.5
# The most parallax that a metre gives, on a narrow ditch, and the lowest that a drone flies.
_NEAREST_SHORE_M, _LOWEST_FLIGHT_M, _LEAST_SHARE_OF_HEIGHT = 7.0, 2.0, 1 / 6
_FASTEST_PACE_AFLOAT, _JOLT_RAD = 0.5, math.radians(0.25)
# Ripples outlast a frame this short, unless the boat goes this far in it.
_BRIEF_FRAME_S, _SHORT_WAY_M = 0.051, 0.15
_SCENE_LOST, _WATER_LOST, _WATER_LASTS = 0.35, 0.15, 0.5
_UNTIMED = Fault(FaultKind.CLOCK, "the video is a time-lapse of unknown speed", subject="speed")


def is_aerial(video: VideoRecording, config: Config) -> bool:
    return config.vehicle == "drone" if "vehicle" in config.model_fields_set else video.is_aerial


def picture_motion_of(video: VideoRecording, config: Config) -> PictureMotion | None:
    """None if it has no frame."""
    opening = Runs(video.files[0], 0.0, ((0.0, math.inf),))
    first = next(chain.from_iterable(opening.frames()), None)
    return PictureMotion(config, is_aerial(video, config), first) if first else None


def likely_speeds(video: VideoRecording) -> list[float]:
    speeds = {*_SPEEDS, *(interval_s * video.files[0].rate_hz for interval_s in _INTERVALS_S)}
    return sorted(speed for speed in speeds if speed >= _SPEEDS[0])


@dataclass(frozen=True)
class Haste:
    """Of a picture that changes faster than a boat's or a drone's usually does."""

    video: VideoRecording
    change: PictureChange
    config: Config

    @classmethod
    def of(cls, video: VideoRecording, config: Config) -> "Haste | None":
        """None for an ordinary video, and for one that recorded when each frame was taken."""
        if video.is_timed or (picture := picture_motion_of(video, config)) is None:
            return None
        for size in _LOOKS:
            runs = chain.from_iterable(each.frames() for each in plan_runs(video, size, 0, 1))
            haste = cls(video, PictureChange.of(runs, picture), config)
            if not (haste._times_usual > _HASTY or haste._is_churning):
                return None
        return haste

    def is_time_lapse(self, track: TrackMotion | None) -> bool:
        """Whether no vehicle, or not this track's, could have taken it in real time."""
        change, is_aloft = self.change, is_aerial(self.video, self.config)
        # No camera records sound with a time-lapse, though an editor may add it.
        is_silent = not self.video.files[0].has_sound
        is_jerky = (
            is_silent and self._is_churning and (self._is_lost or change.jolt_rad > _JOLT_RAD)
        )
        if track is None:
            return (
                is_jerky and not is_aloft and (self._is_lost or change.pace > _FASTEST_PACE_AFLOAT)
            )
        nearest_m = _NEAREST_SHORE_M
        if is_aloft:
            height_m = track.usual_height_m or self.config.camera.height_m or 0
            nearest_m = max(_LEAST_SHARE_OF_HEIGHT * height_m, _LOWEST_FLIGHT_M)
        # A day's log may be mostly at rest, and the video's clock may be wrong.
        during_mps = track.speed_mps.at(np.linspace(self.video.start_s, self.video.end_s, 20))
        fastest_mps = max(track.fastest_mps, *np.nan_to_num(during_mps), _SLOWEST_MPS)
        seems_real = change.water_kept > _WATER_LASTS or change.frame_s > _BRIEF_FRAME_S
        if change.pace * nearest_m > fastest_mps * (1 if is_silent and not seems_real else 2):
            return True
        return is_jerky and bool(fastest_mps * change.frame_s < _SHORT_WAY_M)

    def look_more_often(self) -> None:
        """For a video that keeps its speed: oil crosses its picture between the usual looks."""
        self.video.haste = math.inf if self._is_churning else self._times_usual
        self.video.notes.append(
            f"{self.video.files[0].path.name} changes quickly, so it is searched for oil more "
            "often. It is taken to play in real time; if it is a time-lapse, its times are wrong."
        )

    def guess_speed(self, longest_s: float = math.inf) -> None:
        """`longest_s` is the time that the track has left at the video's start."""
        video, speeds = self.video, likely_speeds(self.video)
        # A picture that cannot be followed has frames that are seconds apart.
        wanted = speeds[-1] if self._is_lost else self._times_usual
        if self._is_churning and not wanted > (least := _INTERVALS_S[0] / self.change.frame_s):
            wanted = least
        fitting = [speed for speed in speeds if speed * video.played_s <= 1.1 * longest_s]
        speed = min(fitting or speeds, key=lambda speed: abs(math.log(speed / wanted)))
        video.set_clock(CaptureClock.at_speed(speed), None)
        video.haste, video.fault = math.inf, _UNTIMED

    @property
    def _times_usual(self) -> float:
        is_aloft = is_aerial(self.video, self.config)
        return self.change.pace / (_USUAL_PACE_ALOFT if is_aloft else _USUAL_PACE_AFLOAT)

    @property
    def _is_lost(self) -> bool:
        change = self.change
        is_brief, has_water = change.frame_s < _BRIEF_FRAME_S, change.water_kept > _SCENE_LOST
        return is_brief and change.scene_kept < _SCENE_LOST and not has_water

    @property
    def _is_churning(self) -> bool:
        is_brief = self.change.frame_s < _BRIEF_FRAME_S
        return self._is_lost or (is_brief and self.change.water_kept < _WATER_LOST)


def check_speed(video: VideoRecording, config: Config) -> None:
    """For a video with no track."""
    if haste := Haste.of(video, config):
        if haste.is_time_lapse(None):
            haste.guess_speed()
        else:
            haste.look_more_often()
