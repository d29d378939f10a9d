"""Holds one video to a track, looking at no more of it than the question needs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from thalweg.calibration.clock_cues import Cue, cues_of_fixes, cues_of_picture
from thalweg.calibration.clock_offset import ClockMatch, is_beyond_suspicion, match_clocks
from thalweg.calibration.picture_motion import PictureMotion, Step
from thalweg.calibration.track_motion import TrackMotion
from thalweg.config import Config
from thalweg.parallel import ordered_map, split_cores
from thalweg.sources.capture_clock import CaptureClock
from thalweg.sources.opening import overlaps
from thalweg.sources.video import VideoRecording
from thalweg.sources.video_samples import Runs, SampleSize, plan_runs

_STEP_S = 0.35
# Each is taken only if the one before leaves the stated clock suspect.
_LOOKS = (SampleSize(24, 0.9, 0.06), SampleSize(48, 1.3, 0.2), SampleSize(40, 4.0, 1.0))
_NEIGHBOURS, _TIME_LAPSE_LOOK = SampleSize(6, 0.0, 0.0), SampleSize(8, 1.5, 1.0)
# What a GoPro offers: TimeWarp's speeds, and the intervals that leave frames alike enough.
_SPEEDS, _INTERVALS_S = (2.0, 5.0, 10.0, 15.0, 30.0), (0.5, 1.0, 2.0)
# Seldom reached in real time: radians of parallax a second, and heights a second.
_HASTY_AFLOAT, _HASTY_ALOFT = 0.1, 0.4
_POOR_MISFIT = 0.8
_FEWEST_OWN_FIXES = 10


def is_aerial(video: VideoRecording, config: Config) -> bool:
    return config.vehicle == "drone" if "vehicle" in config.model_fields_set else video.is_aerial


def match_video(
    video: VideoRecording, track: TrackMotion, config: Config
) -> tuple[ClockMatch, float | None]:
    """Also returns its speed, if it turns out to be a time-lapse that does not say so."""
    if len(video.telemetry.fixes) >= _FEWEST_OWN_FIXES:
        own = TrackMotion(video.telemetry, track.datum)
        return match_clocks(cues_of_fixes(own, track), track.times_s), None
    opening = Runs(video.files[0], 0.0, ((0.0, math.inf),))
    if (first := next(chain.from_iterable(opening.frames()), None)) is None:
        return ClockMatch(), None
    picture = PictureMotion(config, is_aerial(video, config), first)
    return _PictureMatcher(video, picture, track, config).match()


class _PictureMatcher:
    def __init__(
        self, video: VideoRecording, picture: PictureMotion, track: TrackMotion, config: Config
    ) -> None:
        self._video, self._picture, self._track, self._config = video, picture, track, config

    def match(self) -> tuple[ClockMatch, float | None]:
        video, times_s = self._video, self._track.times_s
        speed = video.clock.elapsed_s(video.played_s) / video.played_s if video.played_s else 1.0
        found, steps, looked = ClockMatch(), list[Step](), list[Runs]()
        for size in _LOOKS:
            if (runs := plan_runs(video, size, _STEP_S, speed)) != looked:
                looked, steps = runs, self._steps(runs, _STEP_S)
                cues = self._cues(steps, video.clock)
                is_clear = is_beyond_suspicion(cues, times_s) and overlaps(video, times_s)
                found = ClockMatch() if is_clear else match_clocks(cues, times_s)
            # A correction rests on the most that is ever looked at.
            if not found.is_suspect and found.offset_s is None and overlaps(video, times_s):
                break
        if found.offset_s is not None:
            return self._unless_mirrored(found, steps), None
        # No camera records sound with a time-lapse.
        if video.clock.is_real_time and not video.files[0].has_sound:
            is_lost = _STEP_S * len(steps) < sum(runs.length_s for runs in looked) / 3
            is_odd = found.is_suspect or found.misfit > _POOR_MISFIT or self._is_hasty(steps)
            if is_odd or (is_lost and self._is_hasty(self._neighbours(_NEIGHBOURS))):
                return self._as_time_lapse() or (found, None)
        return found, None

    def _unless_mirrored(self, found: ClockMatch, steps: Sequence[Step]) -> ClockMatch:
        """Mirrored or upside down, a bend to the left would match a later one to the right."""
        mirrored = [
            replace(step, turn_rad=step.turn_rad * (-1, 1, -1), travel=step.travel.conjugate())
            for step in steps
        ]
        if not is_beyond_suspicion(self._cues(mirrored, self._video.clock), self._track.times_s):
            return found
        return ClockMatch(is_contradicted=True, possible_s=np.array([found.offset_s]))

    def _as_time_lapse(self) -> tuple[ClockMatch, float] | None:
        steps, rate_hz = self._neighbours(_TIME_LAPSE_LOOK), self._video.files[0].rate_hz
        speeds = {*_SPEEDS, *(interval_s * rate_hz for interval_s in _INTERVALS_S)}
        fitting = []
        for speed in sorted(speed for speed in speeds if speed >= _SPEEDS[0]):
            cues = self._cues(steps, CaptureClock.at_speed(speed))
            if (match := match_clocks(cues, self._track.times_s)).is_settled:
                fitting.append((match, speed))
        if not fitting or fitting[-1][1] > 1.01 * fitting[0][1]:
            return None
        return min(fitting, key=lambda each: each[0].misfit)

    def _is_hasty(self, steps: Sequence[Step]) -> bool:
        paces = [abs(step.travel) / (step.end_s - step.start_s) for step in steps] or [0.0]
        return bool(np.median(paces) > (_HASTY_ALOFT if self._picture.is_aerial else _HASTY_AFLOAT))

    def _cues(self, steps: Sequence[Step], clock: CaptureClock) -> list[Cue]:
        def taken_s(played_s: float) -> float:
            return self._video.start_s + clock.elapsed_s(played_s)

        taken = [replace(s, start_s=taken_s(s.start_s), end_s=taken_s(s.end_s)) for s in steps]
        return cues_of_picture(taken, self._picture, self._track, self._config)

    def _neighbours(self, size: SampleSize) -> list[Step]:
        """From each frame to the very next."""
        return self._steps(plan_runs(self._video, size, 0, 1), 0)

    def _steps(self, planned: Sequence[Runs], step_s: float) -> list[Step]:
        elapsed_s, workers = self._video.clock.elapsed_s, split_cores()[0]

        def is_step(start_s: float, end_s: float) -> bool:
            return elapsed_s(end_s) - elapsed_s(start_s) > step_s

        def steps_of(runs: Runs) -> list[Step]:
            return [step for each in runs.frames() for step in self._picture.steps(each, is_step)]

        shares = [
            replace(runs, spans_s=runs.spans_s[first::workers])
            for runs in planned
            for first in range(min(workers, len(runs.spans_s)))
        ]
        steps = chain.from_iterable(ordered_map(steps_of, shares, workers))
        return sorted(steps, key=lambda step: step.end_s)
