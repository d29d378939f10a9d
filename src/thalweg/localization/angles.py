"""An attitude between or beyond its samples, with a bound on what that adds to its error.

The bound is the remainder of Newton's interpolation formula, with the next derivative taken from
the last few seconds. So it is small on calm water, and grows with the waves and the wait.
"""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace

import numpy as np

from thalweg.arrays import Floats
from thalweg.localization.streams import SensorStream
from thalweg.sources.series import Series, Values

LONGEST_GAP_S = 0.5
# Samples closer than this would magnify the sensor's noise.
_KNOT_SPACING_S = 0.07
# Waves repeat, so a tilt remembers a whole one. A turn of the helm says little of the next.
_TILT_MEMORY_S, _YAW_MEMORY_S = 4.0, 1.3
_HIGHEST_ORDER = 3
_SAFETY = 1.25
# Until a second of samples shows otherwise, the boat may be in 5 degree waves of 2 seconds.
_LEARNING_S = 1.0
_SHORTEST_WAVE_S, _ENOUGH_KNOTS, _SPARSE = 2.0, 10, 2.0
_ROUGH_RAD_S, _ROUGH_RAD_S2 = math.radians(16), math.radians(50)
# A wake that arrives on calm water.
_SURPRISE_RAD_S2 = math.radians(10)


@dataclass(frozen=True)
class Angles:
    values: Values
    rates: Values  # a second
    margin_rad: float
    rate_margin_rad: float = 0.0  # how far an error of the rates adds up within the timing error
    carried_s: float = 0.0  # past the latest sample


def angles_at(stream: SensorStream, time_s: float, timing_error_s: float) -> Angles | None:
    """None if no sample is near enough."""
    series, times = stream.series, stream.series.times
    after = bisect_right(times, time_s)
    if 0 < after < len(times) and times[after] - times[after - 1] <= LONGEST_GAP_S:
        return _interpolated(series, after, time_s, timing_error_s)
    if after and time_s - times[after - 1] <= stream.carry_s:
        return _extrapolated(series, after - 1, time_s, timing_error_s)
    if after < len(times) and times[after] - time_s <= stream.limits.overhang_s:
        return _held(series, after, time_s)
    return None


def _held(series: Series, index: int, time_s: float) -> Angles:
    values = series.row(index)
    return Angles(values, (0.0,) * len(values), _ROUGH_RAD_S * abs(time_s - series.times[index]))


def _interpolated(series: Series, after: int, time_s: float, timing_error_s: float) -> Angles:
    times = series.times
    first = max(bisect_right(times, time_s - timing_error_s) - 1, 0)
    last = max(min(bisect_left(times, time_s + timing_error_s), len(times) - 1), after)
    if times[last] - times[first] > 2 * LONGEST_GAP_S:
        first, last = after - 1, after
    rates = tuple(
        math.remainder(b - a, math.tau) / (times[last] - times[first])
        for a, b in zip(series.row(first), series.row(last), strict=True)
    )
    before_s, after_s = time_s - times[after - 1], times[after] - time_s
    knots_s, differences = _divided_differences(series, after, 2)
    bend = _largest(differences[2]) if differences[2:] else _ROUGH_RAD_S2 / 2
    if knots_s[0] - knots_s[-1] < _LEARNING_S:
        bend = max(bend, _ROUGH_RAD_S2 / 2)
    rate_margin_rad = bend * timing_error_s * (before_s + after_s)
    values = series.between_rows(after - 1, after, time_s)
    return Angles(values, rates, bend * before_s * after_s, rate_margin_rad)


def _extrapolated(series: Series, newest: int, time_s: float, timing_error_s: float) -> Angles:
    """By the polynomial, of order 0 to 3, whose bound is least: noise favours a low one."""
    knots_s, differences = _divided_differences(series, newest, _HIGHEST_ORDER + 1)
    if len(knots_s) == 1:
        held = _held(series, newest, time_s)
        return replace(held, rate_margin_rad=_ROUGH_RAD_S * timing_error_s)
    ahead_s = time_s - knots_s[: _HIGHEST_ORDER + 1]
    spans = np.cumprod(ahead_s + timing_error_s)
    if knots_s[0] - knots_s[-1] < _LEARNING_S:
        bounds = [math.inf, _ROUGH_RAD_S2 / 2 * spans[1]]
    else:
        bounds = [_largest(rows) * spans[order] for order, rows in enumerate(differences[1:])]
        is_short = knots_s[0] - knots_s[-1] < _SHORTEST_WAVE_S and len(knots_s) < _ENOUGH_KNOTS
        if is_short and series.columns[1:]:
            bounds = _for_few_knots(bounds, len(knots_s))
    order = int(np.argmin(bounds))
    values, rates = differences[order][0], np.zeros_like(differences[0][0])
    for lower in reversed(range(order)):  # Horner's rule, with the derivative
        values, rates = (
            differences[lower][0] + ahead_s[lower] * values,
            values + ahead_s[lower] * rates,
        )
    on_time_rad = float(bounds[order] * np.prod(ahead_s[: order + 1]) / max(spans[order], 1e-12))
    carried_s = float(ahead_s[0])
    return Angles(
        tuple(values.tolist()),
        tuple(rates.tolist()),
        on_time_rad + _SURPRISE_RAD_S2 * carried_s**2 / 2,
        float(bounds[order]) - on_time_rad,
        carried_s,
    )


def _for_few_knots(bounds: list[float], knots: int) -> list[float]:
    """A tilt's first few differences may all have missed the wave's sharpest part."""
    rows = [knots - 1 - order for order in range(len(bounds))]
    return [
        bound * (1 + _SPARSE / count) if count > 2 or count == rows[0] else math.inf
        for bound, count in zip(bounds, rows, strict=True)
    ]


def _divided_differences(series: Series, newest: int, order: int) -> tuple[Floats, list[Floats]]:
    """The times of the knots, newest first, and the differences of each order that they allow."""
    times, knots = series.times, [newest]
    memory_s = _TILT_MEMORY_S if series.columns[1:] else _YAW_MEMORY_S
    while (earlier := bisect_right(times, times[knots[-1]] - _KNOT_SPACING_S) - 1) >= 0:
        is_gap = times[knots[-1]] - times[earlier] > LONGEST_GAP_S + _KNOT_SPACING_S
        if is_gap or times[newest] - times[earlier] > memory_s:
            break
        knots.append(earlier)
    table = np.array([[column[k] for k in knots] for column in (times, *series.columns)]).T
    knots_s, differences = table[:, 0], [table[:, 1:]]
    for step in range(1, min(order + 1, len(knots))):
        change = differences[-1][:-1] - differences[-1][1:]
        if step == 1:
            change = (change + math.pi) % math.tau - math.pi
        differences.append(change / (knots_s[:-step] - knots_s[step:])[:, None])
    return knots_s, differences


def _largest(differences: Floats) -> float:
    return _SAFETY * math.sqrt(np.square(differences).sum(axis=1).max())
