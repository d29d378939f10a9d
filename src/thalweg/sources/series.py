"""Timed samples of a few numbers, read at any moment between them."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from copy import deepcopy
from math import isfinite, remainder

Values = tuple[float, ...]


class Series:
    def __init__(self, *periods: float) -> None:
        """One period for each column: 360 for a longitude, say, and 0 for a plain number."""
        self._periods = periods
        self.times = array("d")
        self.columns = [array("d") for _ in periods]

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[tuple[float, Values]]:
        return zip(self.times, zip(*self.columns, strict=True), strict=True)

    def add(self, time_s: float, values: Sequence[float]) -> None:
        """Samples may come in any order. One that holds a NaN is no sample."""
        if all(map(isfinite, (time_s, *values))):
            index = bisect_right(self.times, time_s)
            self.times.insert(index, time_s)
            for column, value in zip(self.columns, values, strict=True):
                column.insert(index, value)

    def shift(self, seconds: float) -> None:
        self.times = array("d", (time_s + seconds for time_s in self.times))

    def keep(self, start_s: float, end_s: float) -> None:
        first, last = bisect_left(self.times, start_s), bisect_right(self.times, end_s)
        for column in (self.times, *self.columns):
            del column[last:], column[:first]

    def between(self, start_s: float, end_s: float) -> "Series":
        part = deepcopy(self)
        part.keep(start_s, end_s)
        return part

    def at(self, time_s: float, max_gap_s: float, reach_s: float = 0.0) -> Values | None:
        """None in a gap longer than `max_gap_s`, and more than `reach_s` beyond the ends."""
        after = bisect_left(self.times, time_s)
        if after < len(self) and self.times[after] == time_s:
            return self.row(after)
        if 0 < after < len(self) and self.times[after] - self.times[after - 1] <= max_gap_s:
            return self.between_rows(after - 1, after, time_s)
        for edge, inward in ((after - 1, -1), (after, 1)):
            if 0 <= edge < len(self) and (beyond_s := abs(time_s - self.times[edge])) <= reach_s:
                # A baseline shorter than the step beyond would magnify the samples' noise.
                other = bisect_left(self.times, self.times[edge] + inward * beyond_s)
                other -= inward < 0
                spans = 0 <= other < len(self) and abs(self.times[other] - self.times[edge])
                usable = 0 < spans <= max_gap_s
                return self.between_rows(edge, other, time_s) if usable else self.row(edge)
        return None

    def row(self, index: int) -> Values:
        return tuple(column[index] for column in self.columns)

    def between_rows(self, first: int, second: int, time_s: float) -> Values:
        share = (time_s - self.times[first]) / (self.times[second] - self.times[first])
        return tuple(
            remainder(a + share * remainder(b - a, period), period)
            if period
            else a + share * (b - a)
            for a, b, period in zip(self.row(first), self.row(second), self._periods, strict=True)
        )
