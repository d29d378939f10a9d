"""Chooses the frames that a model runs on."""

import math

# A camera this near the rate keeps every frame, as its jitter would otherwise cost some.
_SLOW_CAMERA_PERIODS = 0.76


class RateLimiter:
    """Picks one frame in each period of the capture clock, so that any two runs pick alike."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._last_s, self._period = -math.inf, 0

    def is_due(self, time_s: float) -> bool:
        """Ask once for each frame, in order. A clock that stops or goes back is never hidden."""
        # The millisecond keeps rounding from moving a frame that falls on a boundary.
        period, before = math.floor((time_s + 1e-3) * self._rate_hz), self._period
        periods = (time_s - self._last_s) * self._rate_hz
        self._last_s, self._period = time_s, period
        return period != before or not 0 < periods < _SLOW_CAMERA_PERIODS
