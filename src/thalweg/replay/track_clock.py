"""Puts videos on their track's clock, where their motion shows that they are not on it."""

import re
from array import array
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np

from thalweg.calibration.clock_offset import UNCHECKED_S, ClockMatch
from thalweg.calibration.track_motion import TrackMotion
from thalweg.clock import is_dated, iso_of
from thalweg.config import Config
from thalweg.faults import Fault, FaultKind
from thalweg.replay.time_lapse import Haste, is_aerial
from thalweg.replay.video_match import match_video
from thalweg.sources.capture_clock import CaptureClock
from thalweg.sources.opening import overlaps
from thalweg.sources.telemetry import Telemetry
from thalweg.sources.video import VideoRecording

_SAME_OFFSET_S = 3.0
_MOST_SPEED_ERROR = 4.0
_LEAST_DOUBT_M = 1.0
# At another time the vehicle also faced another way, which moves what it saw by this much.
_SIGHT_AFLOAT_M, _SIGHT_ALOFT_M = 20.0, 100.0
_DISAGREES = Fault(
    FaultKind.CLOCK,
    "the video and the track disagree on when the vehicle turned or stopped",
    subject="track",
)


def align_to_track(videos: Sequence[VideoRecording], track: Telemetry, config: Config) -> Telemetry:
    """Corrects the videos. Returns the track, with errors that cover what doubt is left."""
    motion, settings = TrackMotion(track), config.pose
    is_as_recorded = not (settings.start_time or settings.clock_offset_s)
    matches = {}
    for video in videos:
        if not (video.is_on_gps_time and is_as_recorded and overlaps(video, motion.times_s)):
            matches[video] = _timed(video, motion, config)
    settled = {video: match for video, match in matches.items() if match.is_settled}
    for video, match in matches.items():
        if match.offset_s is not None:
            _correct(video, match.offset_s, config, "its motion matches the track's")
        elif (
            not (match.is_settled or video.fault)
            and (shared := _of_same_camera(video, settled))
            and shared.offset_s
        ):
            video.shift(shared.offset_s)
            fits = (
                overlaps(video, motion.times_s)
                and not match_video(video, motion, config)[0].is_suspect
            )
            video.shift(-shared.offset_s)
            if fits:
                _correct(
                    video, shared.offset_s, config, "other videos of its camera match the track"
                )
                match = shared
        if video.fault or match.is_contradicted or match.error_s:
            track = _with_doubt(track, motion, video, match, config)
    return track


def _timed(video: VideoRecording, motion: TrackMotion, config: Config) -> ClockMatch:
    """Sets its speed, if that is not as it plays. A guessed speed leaves the video a fault."""
    haste = Haste.of(video, config)
    match, speed = match_video(video, motion, config, haste is not None)
    if speed:
        video.set_clock(CaptureClock.at_speed(speed), "the track's motion")
    elif haste and not match.is_settled and haste.is_time_lapse(motion):
        haste.guess_speed(motion.times_s[-1] - video.start_s)
        return ClockMatch()
    elif haste:
        haste.look_more_often()
    return match


def _of_same_camera(
    video: VideoRecording, settled: dict[VideoRecording, ClockMatch]
) -> ClockMatch | None:
    """A card's videos share one clock, so one that turns can date one that runs straight."""

    def camera_of(each: VideoRecording) -> tuple[Path, str]:
        return each.files[0].path.parent, re.sub(r"\d", "0", each.files[0].path.name)

    alike = [match for other, match in settled.items() if camera_of(other) == camera_of(video)]
    if not alike or not is_dated(video.start_s):
        return None
    offsets_s = [match.offset_s or 0.0 for match in alike]
    if np.ptp(offsets_s) > _SAME_OFFSET_S or abs(offsets_s[0]) < _SAME_OFFSET_S:
        return None
    # Each file's date is in whole seconds.
    return replace(alike[0], error_s=alike[0].error_s + 1)


def _correct(video: VideoRecording, offset_s: float, config: Config, why: str) -> None:
    change = f", {offset_s:+.1f} s from {_stated_by(config)}" if is_dated(video.start_s) else ""
    video.shift(offset_s)
    name, start = video.files[0].path.name, iso_of(video.start_s)
    video.notes.append(f"{name} is taken to start at {start}{change}, as {why} then.")


def _stated_by(config: Config) -> str:
    if config.pose.start_time:
        return "--start-time"
    return "its clock with --clock-offset" if config.pose.clock_offset_s else "its clock"


def _with_doubt(
    track: Telemetry, motion: TrackMotion, video: VideoRecording, match: ClockMatch, config: Config
) -> Telemetry:
    if not overlaps(video, motion.times_s):
        return track
    name, times_s = video.files[0].path.name, np.linspace(video.start_s, video.end_s, 20)
    sight_m = _SIGHT_ALOFT_M if is_aerial(video, config) else _SIGHT_AFLOAT_M
    if video.fault:
        # Any frame may have been taken at any time from the start to a much later end.
        end_s = min(video.start_s + _MOST_SPEED_ERROR * np.ptp(times_s), motion.times_s[-1])
        places_m = motion.places_at(np.linspace(video.start_s - UNCHECKED_S, end_s, 200))
        doubt_m = float(np.abs(places_m - motion.places_at(times_s)[:, None]).max()) + sight_m
        video.notes[-1] += f" Its spills may be {doubt_m:.0f} m off."
    elif match.is_contradicted:
        anywhere_s = np.r_[motion.times_s - video.end_s, motion.times_s - video.start_s]
        offsets_s = match.possible_s if len(match.possible_s) else anywhere_s
        doubt_m, video.fault = motion.farthest_m(times_s, offsets_s) + sight_m, _DISAGREES
        video.notes.append(
            f"{name} does not turn and stop as the track does at the time that "
            f"{_stated_by(config)} gives, and no other time is sure. Nothing is mapped as free, "
            f"and spills may be {doubt_m:.0f} m off. Check the camera's clock (--clock-offset), "
            "that this is that trip's track, and that the camera is upright and fixed."
        )
    else:
        doubt_m = motion.farthest_m(times_s, np.linspace(-match.error_s, match.error_s, 9))
        if not (match.is_settled or match.is_confirmed):
            if doubt_m < _LEAST_DOUBT_M:
                return track
            video.notes.append(
                f"{name} is timed by {_stated_by(config)}, which its motion neither confirms nor "
                f"refutes. Each second of error would move its spills by up to "
                f"{doubt_m / match.error_s:.1f} m, and their uncertainty allows for "
                f"{match.error_s:.0f} s."
            )
    fixes, reach_s = deepcopy(track.fixes), config.pose.max_gap_s
    errors_m = np.array(fixes.columns[2])
    during = (motion.times_s >= video.start_s - reach_s) & (motion.times_s <= video.end_s + reach_s)
    errors_m[during] = np.maximum(errors_m[during], config.pose.fix_error_m) + doubt_m
    fixes.columns[2] = array("d", errors_m)
    return replace(track, fixes=fixes)
