"""The subtitle file that a DJI drone writes beside its video. Each model has its own dialect."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from thalweg.clock import seconds_of
from thalweg.files import text_of
from thalweg.geometry.geodesy import M_PER_DEG
from thalweg.sources.series import Series
from thalweg.sources.telemetry import Telemetry

_NUMBER = r"([-+]?\d{1,9}(?:\.\d{1,20})?)"
_CUE = re.compile(r"(?<!\d)(\d\d):(\d\d):(\d\d)[,.](\d{3}) ?-->")
_DATE = re.compile(r"(\d{4})[-.](\d\d?)[-.](\d\d?) (\d\d?):(\d\d):(\d\d)(?:[.,](\d{3}))?")
_GPS = re.compile(rf"GPS ?\( ?{_NUMBER}, ?{_NUMBER}, ?{_NUMBER} ?(M?)")
_NAMED_FIX = re.compile(rf"latitude ?: ?{_NUMBER}\] ?\[longt?itude ?: ?{_NUMBER}")
# A bare "altitude" is left alone: some models count it from the sea.
_HEIGHT = re.compile(rf"(?:rel_alt ?:|BAROMETER ?:|, H) ?{_NUMBER}")
_GIMBAL = re.compile(rf"G\.PRY ?\({_NUMBER}\D?, ?{_NUMBER}\D?, ?{_NUMBER}")
_NAMED_GIMBAL = re.compile(rf"gb_yaw ?: ?{_NUMBER} gb_pitch ?: ?{_NUMBER} gb_roll ?: ?{_NUMBER}")
_GIMBAL_STEP_S = 0.25


@dataclass(frozen=True, eq=False)
class Subtitles:
    telemetry: Telemetry  # in seconds from the video's start
    local_start_s: float | None  # by the drone's clock, which is on local time


def beside(video: Path) -> Path | None:
    return next(
        (p for suffix in (".SRT", ".srt") if (p := video.with_suffix(suffix)).is_file()), None
    )


def read_subtitles(path: Path) -> Subtitles:
    text, telemetry, start_s = text_of(path.read_bytes()), Telemetry(), None
    gimbal, last = Series(math.tau, math.tau, math.tau), (-math.inf, ("", ""))
    for cue, following in pairwise([*_CUE.finditer(text), None]):
        assert cue is not None
        hours, minutes, seconds, thousandths = map(int, cue.groups())
        time_s = 3600 * hours + 60 * minutes + seconds + thousandths / 1000
        body = text[cue.end() : following.start() if following else None]
        if start_s is None and (moment_s := _moment_s(body)) is not None:
            start_s = moment_s - time_s
        # Every frame repeats the last fix, which would read as a halt and then a leap.
        if (fix := _fix(body)) and (fix != last[1] or time_s - last[0] >= 1):
            decimals = max(len(part.partition(".")[2]) for part in fix)
            telemetry.add_fix(time_s, *map(float, fix), error_m=M_PER_DEG / 10**decimals)
            last = (time_s, fix)
        if height := _HEIGHT.search(body):
            telemetry.height.add(time_s, (float(height[1]),))
        if angles := _gimbal_deg(body):
            gimbal.add(time_s, [math.radians(float(angle)) for angle in angles])
    # A gimbal turns smoothly, so one sample a second can be filled in.
    for time_s in sorted(
        {round(t / _GIMBAL_STEP_S + n) * _GIMBAL_STEP_S for t in gimbal.times for n in range(4)}
    ):
        if angles_rad := gimbal.at(time_s, 1.5, 1.0):
            telemetry.add_dji_gimbal(time_s, *angles_rad)
    return Subtitles(telemetry, start_s)


def _moment_s(body: str) -> float | None:
    if (match := _DATE.search(body)) is None:
        return None
    year, month, day, hour, minute, second, thousandths = map(int, match.groups("0"))
    try:
        return seconds_of(datetime(year, month, day, hour, minute, second, 1000 * thousandths))
    except ValueError:
        return None


def _fix(body: str) -> tuple[str, str] | None:
    """Latitude and longitude, as written."""
    if named := _NAMED_FIX.search(body):
        return named[1], named[2]
    if listed := _GPS.search(body):
        # The Matrice 300 alone puts latitude first, and alone ends with a height in "M".
        return (listed[1], listed[2]) if listed[4] else (listed[2], listed[1])
    return None


def _gimbal_deg(body: str) -> tuple[str, str, str] | None:
    """Roll, pitch and yaw."""
    if listed := _GIMBAL.search(body):
        return listed[2], listed[1], listed[3]
    named = _NAMED_GIMBAL.search(body)
    return named and (named[3], named[2], named[1])
