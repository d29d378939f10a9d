"""From a video's playing time to the time that really passed, as a time-lapse needs."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from thalweg.arrays import Floats
from thalweg.sources.telemetry import Telemetry

Stamp = tuple[float, float]  # a time in the video, and what a real clock read then

# Stamps jitter by a tenth of a second, so speeds are taken over about a second.
_SPAN_S, _SHORTEST_SPAN_S = 0.9, 0.3
_SAME_SPEED = 1.15
# A clock that jumps is wrong over one span, or two. Another speed lasts.
_LASTING_SPANS = 3
_LEAST_JUMP_S = 0.9
# Of a clip with only two stamps: more than the usual jump, and less than a wrong date.
_LONE_SPEEDS = (4.5, 2000)


@dataclass(frozen=True)
class CaptureClock:
    """Straight between its points, and on at the same speed beyond them."""

    played_s: tuple[float, ...] = (0.0, 1.0)
    captured_s: tuple[float, ...] = (0.0, 1.0)

    @classmethod
    def at_speed(cls, speed: float) -> CaptureClock:
        """`speed` seconds passed for each that is played."""
        return cls(captured_s=(0.0, speed))

    @classmethod
    def fit(cls, stamps: Sequence[Stamp]) -> CaptureClock:
        """Real time, unless the stamps keep running at another speed."""
        played_s, read_s = np.reshape(_thinned(stamps), (-1, 2)).T
        steps_s, passed_s = np.diff(played_s), np.diff(read_s)
        if not _has_another_speed(passed_s / steps_s):
            return cls()
        speeds = _without_jumps(passed_s / steps_s, steps_s)
        # Before the first lock and after the last, it ran as it did nearby.
        first, last = (
            np.average(speeds[near], weights=steps_s[near]) for near in (np.s_[:5], np.s_[-5:])
        )
        points_s = np.r_[played_s[0] - 1, played_s, played_s[-1] + 1]
        captured_s = np.cumsum(np.r_[0, first, speeds * steps_s, last])
        captured_s -= cls(tuple(points_s), tuple(captured_s)).elapsed_s(0)
        return cls(tuple(points_s.tolist()), tuple(captured_s.tolist()))

    @property
    def is_real_time(self) -> bool:
        return self.played_s == self.captured_s

    def elapsed_s(self, played_s: float) -> float:
        """Since the video's start."""
        after = bisect_right(self.played_s, played_s, 1, len(self.played_s) - 1)
        start_s, end_s = self.played_s[after - 1 : after + 1]
        from_s, to_s = self.captured_s[after - 1 : after + 1]
        return from_s + (played_s - start_s) * (to_s - from_s) / (end_s - start_s)

    def start_s(self, stamps: Sequence[Stamp]) -> float:
        """What their clock read at the video's start. The median, as GPS times can jump."""
        return median(read_s - self.elapsed_s(played_s) for played_s, read_s in stamps)

    def retime(self, telemetry: Telemetry) -> None:
        """From playing time."""
        for series in () if self.is_real_time else telemetry.all_series:
            series.times = array("d", map(self.elapsed_s, series.times))


def _thinned(stamps: Sequence[Stamp]) -> list[Stamp]:
    kept = list(stamps[:1])
    for index, (played_s, read_s) in enumerate(stamps, 1):
        span_s = _SPAN_S if index < len(stamps) else _SHORTEST_SPAN_S
        if played_s > kept[-1][0] and abs(read_s - kept[-1][1]) >= span_s:
            kept.append((played_s, read_s))
    return kept


def _has_another_speed(speeds: Floats) -> bool:
    if len(speeds) < 2:
        return bool(((speeds > _LONE_SPEEDS[0]) & (speeds < _LONE_SPEEDS[1])).any())
    runs = sliding_window_view(speeds, min(len(speeds), _LASTING_SPANS))
    is_fast, is_slow = runs > _SAME_SPEED, (runs > 0) & (runs < 1 / _SAME_SPEED)
    return bool((is_fast.all(axis=1) | is_slow.all(axis=1)).any())


def _without_jumps(speeds: Floats, steps_s: Floats) -> Floats:
    """A span that stands out from steady neighbours, or runs backwards, takes their speed."""
    mended = speeds.tolist()
    for index in range(len(speeds) if len(speeds) >= _LASTING_SPANS else 0):
        first = max(min(index - 2, len(speeds) - 5), 0)
        near = [each for each in range(len(speeds))[first : first + 5] if each != index]
        usual = median(speeds[near])
        steady = np.abs(speeds[near] - usual) < (_SAME_SPEED - 1) / 2 * usual
        # Over a gap in the stamps, the speed may well have changed and come back.
        is_gap = steps_s[index] > 2.5 * steps_s[near].max()
        strays = abs(speeds[index] - usual) > max(_LEAST_JUMP_S / steps_s[index], usual / 4)
        if strays and steady.mean() >= 0.75 and not is_gap:
            mended[index] = usual
    forwards = np.flatnonzero(np.greater(mended, 0))
    return np.interp(np.arange(len(speeds)), forwards, np.take(mended, forwards))
