"""A position between or beyond its samples, with a bound on what that adds to its error."""

import cmath
import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

from thalweg.localization.streams import SensorStream
from thalweg.sources.series import Values

# A shorter baseline would magnify the receiver's noise.
_BASELINE_S = 0.39
_HARDEST_MPS2 = 1.5
# Between two known places, a vehicle seldom strays as far as it could.
_USUAL_MPS2 = 0.5


@dataclass(frozen=True)
class Position:
    place_m: complex  # east + north * 1j
    velocity_mps: complex
    margin_m: float
    since_s: float  # the time of the earliest sample that it rests on
    nearest: Values  # the sample that it was carried from


@dataclass(frozen=True)
class DeadReckoning:
    stream: SensorStream
    metres_of: Callable[[Values], complex]
    max_gap_s: float
    fastest_mps: float  # for as long as one sample is all there is

    def at(
        self, time_s: float, turn_since: Callable[[float], float] = lambda then_s: 0.0
    ) -> Position | None:
        """`turn_since` gives how far the bow has turned from an earlier time to `time_s`."""
        times = self.stream.series.times
        after = bisect_right(times, time_s)
        gap_s = times[after] - times[after - 1] if 0 < after < len(times) else math.inf
        if gap_s <= self.max_gap_s and self.stream.bridges(gap_s):
            return self._interpolated(after, time_s)
        if after and time_s - times[after - 1] <= self.stream.carry_s:
            return self._carried(after - 1, self._baseline(after - 1), time_s, turn_since)
        if after < len(times) and times[after] - time_s <= self.stream.limits.overhang_s:
            is_followed = after + 1 < len(times) and times[after + 1] - times[after] <= 2
            return self._carried(after, after + is_followed, time_s, lambda then_s: 0.0)
        return None

    def _interpolated(self, after: int, time_s: float) -> Position:
        series, first = self.stream.series, self._baseline(after)
        before_s, after_s = time_s - series.times[after - 1], series.times[after] - time_s
        start_m, end_m, first_m = (self.metres_of(series.row(i)) for i in (after - 1, after, first))
        span_s = series.times[after] - series.times[first]
        return Position(
            start_m + (end_m - start_m) * before_s / (before_s + after_s),
            (end_m - first_m) / span_s,
            _USUAL_MPS2 * before_s * after_s / 2,
            time_s,
            series.row(after - (before_s < after_s)),
        )

    def _carried(
        self, edge: int, other: int, time_s: float, turn_since: Callable[[float], float]
    ) -> Position:
        series = self.stream.series
        edge_s, other_s, sample = series.times[edge], series.times[other], series.row(edge)
        place_m, ahead_s, span_s = self.metres_of(sample), time_s - edge_s, edge_s - other_s
        if not span_s:
            margin_m = self.fastest_mps * abs(ahead_s)
            return Position(place_m, 0j, margin_m, time_s, sample)
        velocity_mps = (place_m - self.metres_of(series.row(other))) / span_s
        velocity_mps *= cmath.rect(1, turn_since(edge_s - span_s / 2))
        place_m += velocity_mps * ahead_s * cmath.rect(1, -turn_since(edge_s) / 2)
        ahead_s, span_s = abs(ahead_s), abs(span_s)
        return Position(
            place_m,
            velocity_mps,
            _HARDEST_MPS2 * ahead_s * (ahead_s + span_s) / 2,
            min(math.nextafter(other_s, math.inf), time_s),
            sample,
        )

    def _baseline(self, newest: int) -> int:
        """The earlier sample to take the velocity from; `newest` itself if there is none."""
        times, first = self.stream.series.times, newest
        while first and times[newest] - times[first] < _BASELINE_S:
            if times[first] - times[first - 1] > self.max_gap_s:
                break
            first -= 1
        return first
