"""Keeps the map's origin across a restart of the node that owns it."""

import json
import math
from contextlib import suppress
from pathlib import Path

from thalweg.files import replacing
from thalweg.geometry.geodesy import LocalFrame, distance_m

_SAVED_EVERY_S = 2.0
# A first fix that is later or farther than this from the last one saved begins another trip.
_LONGEST_BREAK_S = 600.0
_SLACK_M, _FASTEST_MPS = 50.0, 20.0


class OriginFile:
    def __init__(self, path: Path) -> None:
        self._path, self._saved_s = path, -math.inf

    def recall(self, time_s: float, lat: float, lon: float) -> LocalFrame | None:
        """The saved origin, if this fix could be from the trip that saved it."""
        with suppress(OSError, ValueError, TypeError):
            origin_lat, origin_lon, then_s, then_lat, then_lon = json.loads(self._path.read_bytes())
            reach_m = _SLACK_M + _FASTEST_MPS * (time_s - then_s)
            is_near = distance_m(lat, lon, then_lat, then_lon) <= reach_m
            if is_near and 0 <= time_s - then_s <= _LONGEST_BREAK_S:
                return LocalFrame(origin_lat, origin_lon)
        return None

    def save(self, origin: LocalFrame, time_s: float, lat: float, lon: float) -> None:
        """Give it every fix. It never raises, as a lost origin is no reason to stop the grid."""
        if abs(time_s - self._saved_s) >= _SAVED_EVERY_S:
            self._saved_s = time_s
            with suppress(OSError), replacing(self._path) as partial:
                partial.write_text(json.dumps([origin.lat, origin.lon, time_s, lat, lon]))
