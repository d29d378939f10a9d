"""One channel of a sensor: its samples, its rate, and how long the newest may be relied on."""

from bisect import bisect_right
from collections import deque
from dataclasses import dataclass
from itertools import pairwise

from thalweg.sources.series import Series, Values

_RECENT_SAMPLES = 7
_MOST_LATENESS_S = 1.0
# A sample this much older than the newest means that one of the two clocks was wrong.
_CLOCK_RESET_S = 2.0


@dataclass(frozen=True)
class Limits:
    usual_interval_s: float  # until the real one is known
    longest_interval_s: float  # for a grid
    longest_carry_s: float  # past the newest sample
    overhang_s: float  # before the first sample, and past the end of a recorded track


# Waves turn a boat too fast for its attitude to be carried far.
ANGLES = Limits(0.25, 0.4, 0.75, 0.15)
POSITIONS = Limits(1.0, 1.5, 2.0, 0.35)
HEIGHTS = Limits(1.0, 2.0, 2.0, 1.0)


class SensorStream:
    def __init__(
        self, series: Series, limits: Limits, timeout_s: float, is_complete: bool = False
    ) -> None:
        """A complete stream is a recorded track: nothing more will come, and none of it is late."""
        self.series, self.limits, self.is_complete = series, limits, is_complete
        self._timeout_s = timeout_s
        self._lateness_s: deque[float] = deque([0.0], maxlen=_RECENT_SAMPLES)

    def __len__(self) -> int:
        return len(self.series)

    def add(self, time_s: float, values: Values, received_s: float) -> None:
        times = self.series.times
        if self.is_complete or (times and time_s == times[-1]):
            return
        if times and time_s < times[-1] - _CLOCK_RESET_S:
            self.series.keep(time_s - _CLOCK_RESET_S, time_s - 1e-3)
        self.series.add(time_s, values)
        self._lateness_s.append(min(max(received_s - time_s, 0), _MOST_LATENESS_S))

    def forget_before(self, time_s: float) -> None:
        """The last few samples stay however old, as they show a sensor's rate and its silence."""
        if not self.is_complete and len(self) > _RECENT_SAMPLES:
            self.series.keep(min(time_s, self.series.times[-_RECENT_SAMPLES]), float("inf"))

    @property
    def interval_s(self) -> float | None:
        """The second longest of the latest, so that neither one outage nor a burst sets it."""
        gaps_s = sorted(b - a for a, b in pairwise(self.series.times[-_RECENT_SAMPLES:]))
        return gaps_s[-2] if gaps_s[2:] else None

    @property
    def carry_s(self) -> float:
        """How long after its stamp the newest sample may be carried: until the next is overdue."""
        if self.is_complete:
            return self.limits.overhang_s
        overdue_s = 1.5 * (self.interval_s or self.limits.usual_interval_s) + 0.1
        overdue_s = max(min(overdue_s, self.limits.longest_carry_s), self._timeout_s)
        return overdue_s + max(self._lateness_s)

    @property
    def is_slow(self) -> bool:
        return not self.is_complete and (self.interval_s or 0) > self.limits.longest_interval_s

    def is_silent(self, now_s: float) -> bool:
        """Whether it has spoken, and since stopped."""
        if self.is_complete or not len(self):
            return False
        # A sample from the future is no sign of life.
        after = bisect_right(self.series.times, now_s + _CLOCK_RESET_S)
        return after > 0 and now_s - self.series.times[after - 1] > self.carry_s

    def bridges(self, gap_s: float) -> bool:
        """Live, a gap far longer than usual is an outage, or ends in a wrong stamp."""
        return self.is_complete or gap_s <= max(
            self.limits.longest_carry_s, 2 * (self.interval_s or 0)
        )
