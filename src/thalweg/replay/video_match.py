"""Holds one video to a track, looking at no more of it than the question needs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from thalweg.calibration.clock_cues import Cue, cues_of_fixes, cues_of_picture
from thalweg.calibration.clock_offset import (
    ClockMatch,
    is_beyond_suspicion,
    match_clocks,
    nearby_doubt,
)
from thalweg.calibration.picture_motion import PictureMotion, Step
from thalweg.calibration.track_motion import TrackMotion
from thalweg.config import Config
from thalweg.parallel import ordered_map, split_cores
from thalweg.replay.time_lapse import likely_speeds, picture_motion_of
from thalweg.sources.capture_clock import CaptureClock
from thalweg.sources.opening import overlaps
from thalweg.sources.video import VideoRecording
from thalweg.sources.video_samples import Runs, SampleSize, plan_runs

_STEP_S = 0.35
# Each is taken only if the one before leaves the stated clock suspect.
_LOOKS = (SampleSize(24, 0.9, 0.06), SampleSize(48, 1.3, 0.2), SampleSize(40, 4.0, 1.0))
_TIME_LAPSE_LOOK = SampleSize(8, 1.5, 1.0)
# At the stated time, one speed must explain the motion this much better than chance and the rest.
_SURE_SUPPORT = 4.0
_POOR_MISFIT = 0.8
_FEWEST_OWN_FIXES = 10


def match_video(
    video: VideoRecording, track: TrackMotion, config: Config, is_hasty: bool = False
) -> tuple[ClockMatch, float | None]:
    """Also returns its speed, if it turns out to be a time-lapse that does not say so."""
    if len(video.telemetry.fixes) >= _FEWEST_OWN_FIXES:
        own = TrackMotion(video.telemetry, track.datum)
        cues = cues_of_fixes(own, track)
        return nearby_doubt(cues, match_clocks(cues, track.times_s)), None
    if (picture := picture_motion_of(video, config)) is None:
        return ClockMatch(), None
    return _PictureMatcher(video, picture, track, config).match(is_hasty)


class _PictureMatcher:
    def __init__(
        self, video: VideoRecording, picture: PictureMotion, track: TrackMotion, config: Config
    ) -> None:
        self._video, self._picture, self._track, self._config = video, picture, track, config

    def match(self, is_hasty: bool) -> tuple[ClockMatch, float | None]:
        video, times_s = self._video, self._track.times_s
        speed = video.clock.elapsed_s(video.played_s) / video.played_s if video.played_s else 1.0
        found, steps, looked = ClockMatch(), list[Step](), list[Runs]()
        for size in _LOOKS:
            if (runs := plan_runs(video, size, _STEP_S, speed)) != looked:
                looked, steps = runs, self._steps(runs, _STEP_S)
                cues = self._cues(steps, video.clock)
                is_clear = is_beyond_suspicion(cues, times_s) and overlaps(video, times_s)
                found = ClockMatch() if is_clear and not is_hasty else match_clocks(cues, times_s)
                found = nearby_doubt(cues, found)
            # A correction rests on the most that is ever looked at.
            if not found.is_suspect and found.offset_s is None and overlaps(video, times_s):
                break
        # No camera records sound with a time-lapse.
        is_odd = not video.files[0].has_sound and (found.is_suspect or found.misfit > _POOR_MISFIT)
        is_real_time = found.offset_s is not None or found.support > _SURE_SUPPORT
        may_be_time_lapse = (is_hasty or is_odd) and not (is_real_time or video.is_timed)
        if may_be_time_lapse and (timed := self._as_time_lapse(is_hasty)):
            return timed
        return (found if found.offset_s is None else self._unless_mirrored(found, steps)), None

    def _unless_mirrored(self, found: ClockMatch, steps: Sequence[Step]) -> ClockMatch:
        """Mirrored or upside down, a bend to the left would match a later one to the right."""
        mirrored = [
            replace(step, turn_rad=step.turn_rad * (-1, 1, -1), travel=step.travel.conjugate())
            for step in steps
        ]
        if not is_beyond_suspicion(self._cues(mirrored, self._video.clock), self._track.times_s):
            return found
        return ClockMatch(is_contradicted=True, possible_s=np.array([found.offset_s]))

    def _as_time_lapse(self, is_hasty: bool) -> tuple[ClockMatch, float] | None:
        steps = self._steps(plan_runs(self._video, _TIME_LAPSE_LOOK, 0, 1), 0)
        tried = []
        for speed in likely_speeds(self._video):
            cues = self._cues(steps, CaptureClock.at_speed(speed))
            tried.append((nearby_doubt(cues, match_clocks(cues, self._track.times_s)), speed))
        if fitting := [each for each in tried if each[0].is_settled]:
            is_alone = fitting[-1][1] <= 1.01 * fitting[0][1]
            return min(fitting, key=lambda each: each[0].misfit) if is_alone else None
        # Too little to find a time by may still tell one speed from another at the stated time.
        match, speed = max(tried, key=lambda each: each[0].support)
        rival = max(0, *(m.support for m, other in tried if abs(other / speed - 1) > 0.01))
        is_sure = match.support > rival + _SURE_SUPPORT and not match.is_suspect
        return (match, speed) if is_hasty and is_sure else None

    def _cues(self, steps: Sequence[Step], clock: CaptureClock) -> list[Cue]:
        def taken_s(played_s: float) -> float:
            return self._video.start_s + clock.elapsed_s(played_s)

        taken = [replace(s, start_s=taken_s(s.start_s), end_s=taken_s(s.end_s)) for s in steps]
        return cues_of_picture(taken, self._picture, self._track, self._config)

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
