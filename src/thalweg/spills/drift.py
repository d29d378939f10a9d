"""Measures how a slick seems to move from look to look, which also puts the pose to the test.

Oil that the pose leaves in one place is where the pose says. Whatever it seems to move by is either
its drift or the pose's error, and one camera cannot tell which, so the uncertainty covers both.
"""

import math
from dataclasses import dataclass, replace

from thalweg.geometry.pose import Fix
from thalweg.spills.current import FASTEST_RIVER_MPS, shifted
from thalweg.spills.look import Sighting
from thalweg.spills.projection import offset_m
from thalweg.spills.registration import Fit, Glimpse, best_fit

# Overlaps of two outlines: what they share, over what they cover.
_NO_FIT, _GOOD_FIT, _KEY_FIT, _SURE_FIT, _EXACT_FIT = 0.1, 0.5, 0.65, 0.8, 0.9
# Looks are compared with one key look, as the drift between two neighbours is under a pixel.
_KEY_LIFE_S, _KEY_SHARE = 8.0, 0.7
_WINDOW_S = 4.0
_STRIKES, _WILD_GAIN = 3, 0.2
_NOISE_M = 0.2
_STUCK_MPS, _LONGEST_STUCK_S = 0.7, 120.0
_MOST_RANGES = 2.0  # as far as any error of heading can move oil


@dataclass(frozen=True)
class Leg:
    """From one look to a later one."""

    seconds: float = 0.0
    travel_m: complex = 0j  # of the vehicle, by its fixes
    passing_m: complex = 0j  # of the vehicle past the oil, by the pictures

    @property
    def drift_m(self) -> complex:
        return self.travel_m - self.passing_m

    def __add__(self, other: "Leg") -> "Leg":
        return Leg(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    def times(self, factor: float) -> "Leg":
        return Leg(factor * self.seconds, factor * self.travel_m, factor * self.passing_m)


NO_LEG = Leg()


@dataclass(frozen=True, eq=False)
class Drift:
    """What is known of one slick's movement, as of one sighting."""

    time_s: float
    fix: Fix
    glimpse: Glimpse
    key: "Drift | None" = None  # None if this sighting is the key
    since_key: Leg = NO_LEG
    legs: tuple[Leg, ...] = ()  # the latest, up to the key
    velocity_mps: complex | None = None  # lately; None if this sighting could not be measured
    window: Leg = NO_LEG  # the last few seconds, if this sighting could be measured
    doubt_m: float = 0.0  # the most that it has yet seemed to be misplaced by
    strikes: int = 0  # how many of the latest steps were too fast for a river
    impossible: Leg | None = None  # a leg up to this sighting that no river could explain


def drift_of(sighting: Sighting, earlier: Drift | None, current_mps: float) -> Drift | None:
    """`earlier` is that of the sighting that this one follows, or may follow."""
    look, patch = sighting.look, sighting.patch
    if look.pose.fix is None or look.field is None or patch.outline is None or patch.is_waste:
        is_followed = earlier and sighting.follows
        return (
            replace(earlier, velocity_mps=None, window=NO_LEG, impossible=None)
            if earlier and is_followed
            else None
        )
    first = Drift(look.time_s, look.pose.fix, Glimpse(patch.outline, look.field))
    if earlier is None or first.time_s <= earlier.time_s:
        return first
    now = replace(first, doubt_m=earlier.doubt_m, strikes=earlier.strikes)
    key, before, legs = earlier.key or earlier, earlier.since_key, earlier.legs
    fit = _fit(key, now)
    is_poor = fit.overlap < _KEY_FIT or fit.compared_share < _KEY_SHARE
    if key is not earlier and (is_poor or fit.expected_overlap is None):
        key, before, legs = replace(earlier, key=None), NO_LEG, (*legs, before)
        fit = _fit(key, now)
    if not _is_believed(fit, sighting):
        return _unmeasured(now, earlier) if sighting.follows else first
    travel_m = offset_m(key.fix, now.fix)
    expected, passing_m = fit.expected_overlap or 0, -fit.shift_m
    step_m, seconds = travel_m - passing_m - before.drift_m, now.time_s - earlier.time_s
    # The rougher the outlines and the wilder the shift, the more it must gain to count.
    least_gain = _WILD_GAIN * (abs(step_m) > _fastest_mps(current_mps) * seconds)
    if fit.overlap - expected < max((1 - fit.overlap) / 2, least_gain):
        passing_m = travel_m - before.drift_m
    leg = Leg(now.time_s - key.time_s, travel_m, passing_m)
    while legs and sum(each.seconds for each in legs[1:]) + leg.seconds >= _WINDOW_S:
        legs = legs[1:]
    step, window = leg + before.times(-1), sum(legs, leg)
    steady = step if fit.overlap >= _EXACT_FIT else window
    now = replace(now, velocity_mps=steady.drift_m / steady.seconds, window=window)
    now = _checked(now, step, window, fit, current_mps)
    doubt_m = _doubt_m(window, now.glimpse, look.unchanged_s, current_mps)
    now = replace(now, doubt_m=max(now.doubt_m, doubt_m))
    if leg.seconds >= _KEY_LIFE_S:
        return replace(now, legs=(*legs, leg))
    return replace(now, key=key, since_key=leg, legs=legs)


def _fastest_mps(current_mps: float) -> float:
    return max(FASTEST_RIVER_MPS, 1.5 * current_mps)


def _fit(earlier: Drift, later: Drift) -> Fit:
    return best_fit(earlier.glimpse, later.glimpse, -offset_m(earlier.fix, later.fix))


def _is_believed(fit: Fit, sighting: Sighting) -> bool:
    if fit.expected_overlap is None:
        # By the pose these are different waters, and only the picture itself can say otherwise.
        return bool(sighting.follows) and sighting.patch.is_whole and fit.overlap >= _KEY_FIT
    if not sighting.follows:
        # Small patches all look alike.
        return (
            len(sighting.look.patches) == 1 and sighting.patch.is_whole and fit.overlap >= _KEY_FIT
        )
    return fit.overlap >= _GOOD_FIT or fit.expected_overlap < _NO_FIT < fit.overlap


def _unmeasured(now: Drift, earlier: Drift) -> Drift:
    """If one patch has been put in two places that hardly overlap, either may be the true one."""
    before = shifted(earlier.glimpse.outline, -offset_m(earlier.fix, now.fix)).buffer(0)
    after = now.glimpse.outline
    if (before & after).area >= _GOOD_FIT * min(before.area, after.area):
        return now
    apart_m = before.centroid.distance(after.centroid)
    return replace(now, doubt_m=max(now.doubt_m, apart_m))


def _checked(drift: Drift, step: Leg, window: Leg, fit: Fit, current_mps: float) -> Drift:
    """It takes one sure fit or several rough ones to contradict the pose."""
    fastest_mps = _fastest_mps(current_mps)
    is_fast = abs(step.drift_m) > fastest_mps * step.seconds
    strikes = min(drift.strikes + 1, _STRIKES) if is_fast else max(drift.strikes - 1, 0)
    is_sure = fit.overlap >= _SURE_FIT and (fit.expected_overlap or 0) < _GOOD_FIT
    legs = [window, step] if is_fast and (is_sure or strikes >= _STRIKES) else []
    wrong = (
        leg for leg in legs if abs(leg.drift_m) > fastest_mps * leg.seconds + drift.fix.error_m
    )
    return replace(drift, strikes=strikes, impossible=next(wrong, None))


def _doubt_m(window: Leg, glimpse: Glimpse, unchanged_s: float, current_mps: float) -> float:
    unexplained_m = max(abs(window.drift_m) - current_mps * window.seconds - _NOISE_M, 0)
    # A pose that gets the oil's movement wrong gets its range wrong in proportion.
    ranges = min(unexplained_m / max(abs(window.passing_m), 1e-3), _MOST_RANGES)
    doubt_m = max(unexplained_m, ranges * math.hypot(*glimpse.outline.centroid.coords[0]))
    if unchanged_s >= window.seconds >= 1 and unexplained_m > _STUCK_MPS * window.seconds:
        # The fix may have stuck, and the vehicle have gone on at that speed ever since.
        return max(doubt_m, unexplained_m / window.seconds * min(unchanged_s, _LONGEST_STUCK_S))
    return doubt_m
