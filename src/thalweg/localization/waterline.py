"""A stand-in for the camera's pitch, for footage that comes with none."""

import math
from collections import deque

import numpy as np

from thalweg.arrays import Mask
from thalweg.geometry.lens import Lens

_MEMORY_S = 30.0
_LEAST_ROW_SHARE = 0.05
_SHORE_BELOW_HORIZON_RAD = math.radians(0.5)
# A boat's camera looks up by less than this: water any lower means a near bank, not a far one.
_MOST_UPWARD_RAD = math.radians(20)


class Waterline:
    """The horizon lies just above the highest water seen lately."""

    def __init__(self) -> None:
        self._tops: deque[tuple[float, float]] = deque()

    def add(self, time_s: float, water: Mask) -> None:
        wet = np.flatnonzero(water[:, ::4].mean(axis=1) >= _LEAST_ROW_SHARE)
        while self._tops and not 0 <= time_s - self._tops[0][0] <= _MEMORY_S:
            self._tops.popleft()
        if len(wet):
            self._tops.append((time_s, wet[0] / len(water)))

    def pitch_rad(self, lens: Lens) -> float | None:
        """None with no water in sight, and when water fills the frame, as it does from the air."""
        if not self._tops:
            return None
        top = sorted(top for _, top in self._tops)[len(self._tops) // 10]
        _, down, forward = lens.unproject(np.array([[lens.cx, top * lens.height]]))[0]
        pitch_rad = _SHORE_BELOW_HORIZON_RAD - math.atan2(down, forward)
        return (
            max(pitch_rad, -_MOST_UPWARD_RAD) if top > 0.01 and math.isfinite(pitch_rad) else None
        )
