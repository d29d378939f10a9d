"""What a video's tags and name say of when, and how fast, it was recorded."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from thalweg.clock import is_dated, seconds_of

# Phones name a file for its start: VID_20250601_110009, PXL_20250601_090009123, 20250601_110009.
_NAMED_TIME = re.compile(r"(?<!\d)20\d{6}_\d\d([0-5]\d)([0-5]\d)")
_ZONE_STEP_S = 900
_NAME_LAG_S = 3.0
# Between these, a capture rate is only what was asked for, which dim light lowers.
_TIME_LAPSE_BELOW_HZ, _SLOW_MOTION_FROM_HZ = 20, 100
_LEAST_CHANGE = 1.6


@dataclass(frozen=True)
class VideoTags:
    created_s: float | None
    is_android: bool
    named_s: float | None  # past the hour, in any zone
    speed: float  # seconds that passed for each that is played

    def is_dated_at_its_end(self, length_s: float) -> bool:
        """Android dates a file as it closes it. A name that holds the start outlasts the tags."""
        if self.created_s is None:
            return False
        if self.named_s is not None:
            to_start_s, to_end_s = (
                abs(math.remainder(self.created_s - self.named_s - part_s, _ZONE_STEP_S))
                for part_s in (0, length_s)
            )
            if min(to_start_s, to_end_s) <= _NAME_LAG_S < abs(to_start_s - to_end_s):
                return to_end_s < to_start_s
        return self.is_android


def read_tags(path: Path, tags: Mapping[str, str], played_hz: float) -> VideoTags:
    """`tags` are the container's and its video stream's."""
    # FFmpeg joins the values of a repeated tag with semicolons.
    tags = {name.lower(): value.partition(";")[0] for name, value in tags.items()}
    # An iPhone's creation_time is that of the export; its own tag is the start, with a zone.
    dates = (
        _date_s(tags.get(key)) for key in ("com.apple.quicktime.creationdate", "creation_time")
    )
    named = _NAMED_TIME.search(path.stem)
    return VideoTags(
        next(filter(None, dates), None),
        # FFmpeg's own name for the track ends in an r, and it keeps Android's when it copies one.
        tags.get("handler_name") == "VideoHandle" or any("com.android." in key for key in tags),
        60 * int(named[1]) + int(named[2]) if named else None,
        _speed(tags.get("com.android.capture.fps"), played_hz),
    )


def _date_s(text: str | None) -> float | None:
    try:
        time_s = seconds_of(TypeAdapter(datetime).validate_python(text))
    except ValidationError:
        return None
    return time_s if is_dated(time_s) else None


def _speed(capture_rate: str | None, played_hz: float) -> float:
    try:
        captured_hz = float(capture_rate or 0)
    except ValueError:
        return 1.0
    speed = played_hz / captured_hz if 1e-5 < captured_hz < 1e5 and played_hz else 1.0
    is_time_lapse = captured_hz < _TIME_LAPSE_BELOW_HZ and speed > _LEAST_CHANGE
    is_slow_motion = captured_hz >= _SLOW_MOTION_FROM_HZ and speed < 1 / _LEAST_CHANGE
    return speed if is_time_lapse or is_slow_motion else 1.0
