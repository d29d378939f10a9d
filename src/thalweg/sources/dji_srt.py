"""The subtitle file that a DJI drone writes beside its video. Each model has its own dialect."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from thalweg.clock import seconds_of
from thalweg.files import text_of
from thalweg.geometry.geodesy import M_PER_DEG
from thalweg.sources.capture_clock import CaptureClock
from thalweg.sources.drone_cameras import USUAL_WIDE_MM, WIDE_MM, has_thermal_name, optical_focal_mm
from thalweg.sources.series import Series
from thalweg.sources.telemetry import AIRBORNE_M, Telemetry, filled_in

_NUMBER = r"([-+]?\d{1,9}(?:\.\d{1,20})?)"
_CUE = re.compile(r"(?<!\d)(\d\d):(\d\d):(\d\d)[,.](\d{3}) ?-->")
_DATE = re.compile(r"(\d{4})[-.](\d\d?)[-.](\d\d?) (\d\d?):(\d\d):(\d\d)(?:[.,](\d{3}))?")
_GPS = re.compile(rf"GPS ?\( ?{_NUMBER}, ?{_NUMBER}, ?{_NUMBER} ?(M?)")
_NAMED_FIX = re.compile(rf"latitude ?: ?{_NUMBER}\] ?\[longt?itude ?: ?{_NUMBER}")
# A bare "altitude" is left alone: some models count it from the sea.
_HEIGHT = re.compile(rf"(?:rel_alt ?:|BAROMETER ?:|Hb:|, H) ?{_NUMBER}")
_GIMBAL = re.compile(rf"G\.PRY ?\({_NUMBER}\D?, ?{_NUMBER}\D?, ?{_NUMBER}")
_NAMED_GIMBAL = re.compile(rf"gb_yaw ?: ?{_NUMBER} gb_pitch ?: ?{_NUMBER} gb_roll ?: ?{_NUMBER}")
_FLIGHT_YAW = re.compile(rf"F\.PRY ?\([^,]*,[^,]*, ?{_NUMBER}")
_FOCAL = re.compile(rf"focal_len ?: ?{_NUMBER}")
_DIGITAL_ZOOM = re.compile(rf"(?:dzoom_ratio ?:|DZOOM:?) ?{_NUMBER}")


@dataclass(frozen=True, eq=False)
class Subtitles:
    telemetry: Telemetry  # in seconds from the video's start
    local_start_s: float | None  # by the drone's clock, which is on local time
    clock: CaptureClock  # a hyperlapse or slow motion does not play in real time


def beside(video: Path) -> Path | None:
    return next(
        (p for suffix in (".SRT", ".srt") if (p := video.with_suffix(suffix)).is_file()), None
    )


def read_subtitles(path: Path) -> Subtitles:
    cues, telemetry = list(_cues(text_of(path.read_bytes()))), Telemetry()
    stamps = [(at_s, date_s) for at_s, body in cues if (date_s := _moment_s(body)) is not None]
    clock = CaptureClock.fit(stamps)
    gimbal, heading = Series(math.tau, math.tau, math.tau), Series(math.tau)
    last, lenses = (-math.inf, ("", "")), list[tuple[float, tuple[float, float]]]()
    is_hovering = False
    for played_s, body in cues:
        time_s = clock.elapsed_s(played_s)
        # Every frame repeats the last fix, which would read as a halt and then a leap.
        is_due = time_s - last[0] >= 1 or (is_hovering and played_s == cues[-1][0])
        if (fix := _fix(body)) and (fix != last[1] or is_due):
            is_hovering = fix == last[1]
            decimals = max(len(part.partition(".")[2]) for part in fix)
            telemetry.add_fix(time_s, *map(float, fix), error_m=M_PER_DEG / 10**decimals)
            last = (time_s, fix)
        if height := _HEIGHT.search(body):
            telemetry.height.add(time_s, (float(height[1]),))
        # A drone that does not record its gimbal writes three zeros.
        if any(angles_deg := [float(angle) for angle in _gimbal_deg(body) or ()]):
            gimbal.add(time_s, [math.radians(angle) for angle in angles_deg])
        elif yaw := _FLIGHT_YAW.search(body):
            heading.add(time_s, (math.radians(float(yaw[1])),))
        if any(lens := _lens(body)) and (not lenses or lens != lenses[-1][1]):
            lenses.append((time_s, lens))
    for time_s, angles_rad in filled_in(gimbal):
        telemetry.add_gimbal(time_s, *angles_rad)
    for time_s, (heading_rad,) in filled_in(heading):
        telemetry.add_heading(time_s, heading_rad)
    # A thermal camera's SRT may be the track of the video beside it, but has another lens.
    _add_zoom(telemetry, [] if has_thermal_name(path) else lenses)
    # Only drones give a focal length beside a fix, and not all of those give a height.
    has_climbed = any(abs(height_m) > AIRBORNE_M for _, (height_m,) in telemetry.height)
    telemetry.is_aerial = has_climbed if telemetry.height else bool(telemetry.fixes and lenses)
    start_s = stamps[0][1] - clock.elapsed_s(stamps[0][0]) if stamps else None
    return Subtitles(telemetry, start_s, clock)


def _cues(text: str) -> Iterator[tuple[float, str]]:
    """The time in the video at which each starts, and its text."""
    for cue, following in pairwise([*_CUE.finditer(text), None]):
        assert cue is not None
        hours, minutes, seconds, thousandths = map(int, cue.groups())
        played_s = 3600 * hours + 60 * minutes + seconds + thousandths / 1000
        yield played_s, text[cue.end() : following.start() if following else None]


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


def _lens(body: str) -> tuple[float, float]:
    """The 35 mm focal length and the digital zoom, or 0 for either that is not given."""
    focal, zoom = _FOCAL.search(body), _DIGITAL_ZOOM.search(body)
    focal_mm, ratio = float(focal[1]) if focal else 0.0, float(zoom[1]) if zoom else 0.0
    # Older models write whole numbers: tenths of a millimetre, and ten-thousandths.
    is_in_tenths = focal and "." not in focal[1] and focal_mm >= 100
    return focal_mm / (10 if is_in_tenths else 1), ratio / (10_000 if ratio >= 1000 else 1)


def _add_zoom(telemetry: Telemetry, lenses: list[tuple[float, tuple[float, float]]]) -> None:
    """From the drone's widest view, which a clip that is zoomed in throughout never shows."""
    optical_mm = [optical_focal_mm(focal_mm, ratio) for _, (focal_mm, ratio) in lenses]
    least_mm = min((each for each in optical_mm if each > 0), default=USUAL_WIDE_MM)
    widest_mm = least_mm if least_mm < USUAL_WIDE_MM or least_mm in WIDE_MM else USUAL_WIDE_MM
    for (time_s, (_, ratio)), focal_mm in zip(lenses, optical_mm, strict=True):
        telemetry.zoom.add(time_s, (max(focal_mm / widest_mm, 1) * max(ratio, 1),))
