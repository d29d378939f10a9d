"""The offset between a video's clock and its track's, at which their motions agree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from thalweg.arrays import Floats
from thalweg.calibration.clock_cues import Cue

# Differences in cost, which are natural logs of odds.
_SUSPICIOUS, _CONTRADICTED, _RIVAL, _SETTLED = 2.5, 3.0, 5.0, 8.0
# A file's date is in whole seconds, and a hull's course follows its bow a moment later.
_SLACK_S, _COURSE_LAG_S = 1.0, 1.0
_WIDEST_ERROR_S, _WIDEST_HINT_S = 3.0, 12.0
_BETTER = 1.0
# What a clock that was set by hand or by a phone may be off by, with nothing to show it.
UNCHECKED_S = 3.0
_COARSE_S, _ATTITUDE_S, _FINE_S = 0.25, 0.1, 0.02
_OFFSETS_AT_ONCE = 2048
_LONGEST_GAP_S = 60.0
_WINDOW_S, _SHORTEST_WINDOW_S = 4.0, 1.5


@dataclass(frozen=True, eq=False)
class ClockMatch:
    """With its defaults, the stated clock stands."""

    offset_s: float | None = None  # to add to the video's clock
    error_s: float = 0.0  # of the clock, after that
    is_settled: bool = False  # just one part of the track fits
    is_contradicted: bool = False  # and nothing is settled
    possible_s: Floats = field(default_factory=lambda: np.zeros(0))  # then; none, if nothing fits
    is_suspect: bool = False  # more of the video might tell
    misfit: float = 0.0  # the mean cost of a step, at the best offset
    support: float = 0.0  # how much better than chance the stated clock explains the motion
    is_confirmed: bool = False  # no time nearby fits as well as the one that it is left with


def nearby_doubt(cues: Sequence[Cue], match: ClockMatch) -> ClockMatch:
    """For a clock that is kept: widens its error to the times nearby that the motion allows."""
    if match.offset_s is not None or match.is_contradicted:
        return match
    offsets_s = _between(-_WIDEST_HINT_S, _WIDEST_HINT_S, _ATTITUDE_S)
    costs, away_s = _Costs.of(cues, offsets_s).whole, np.abs(offsets_s)
    stated = costs[away_s <= _SLACK_S].min()
    if match.is_settled or not (costs[away_s > _WIDEST_ERROR_S] < stated + _SUSPICIOUS).any():
        return replace(match, is_confirmed=True)
    better_s = away_s[costs < stated - _BETTER].max(initial=0)
    return replace(match, error_s=max(match.error_s, better_s, UNCHECKED_S))


def is_beyond_suspicion(cues: Sequence[Cue], track_times_s: Floats) -> bool:
    """Whether the stated clock fits so well that no search could fault it."""
    if not cues:
        return True
    stated = sum(np.nansum(cue.costs(np.zeros(1))) for cue in cues)
    return bool(stated < _SUSPICIOUS) and _is_covered(cues, track_times_s)


def match_clocks(cues: Sequence[Cue], track_times_s: Floats) -> ClockMatch:
    """The stated clock is believed until another offset explains the motion far better."""
    if not cues:
        return ClockMatch()
    has_attitude, is_covered = any(c.is_attitude for c in cues), _is_covered(cues, track_times_s)
    near_s = _between(-_SLACK_S, _SLACK_S + _COURSE_LAG_S * (not has_attitude), _FINE_S)
    near = _Costs.of(cues, near_s)
    stated, as_dated = near.known[[near.whole.argmin(), np.abs(near_s).argmin()]]
    step_s = _ATTITUDE_S if has_attitude else _COARSE_S
    offsets_s = _candidates(cues, track_times_s, step_s)
    costs = _Costs.of(cues, offsets_s)
    best, best_s = float(costs.whole.min()), float(offsets_s[costs.whole.argmin()])
    # Costs that differ by less than this differ by noise. The longer the track, the more luck.
    level, luck = 1.2 * best + math.sqrt(best), math.log(1 + len(offsets_s) * step_s / 2)
    is_beaten = stated > level + _CONTRADICTED + 0.6 * luck
    rivals_s = offsets_s[costs.whole < level + _RIVAL]
    error_s = float(np.abs(rivals_s - best_s).max())
    to_explain = min(costs.by_chance, sum(cue.variety for cue in cues))
    is_near = (offsets_s >= near_s[0]) & (offsets_s <= near_s[-1])
    explained = to_explain - 1.5 * best
    match = ClockMatch(
        is_settled=explained > _SETTLED + luck and error_s <= _WIDEST_ERROR_S,
        misfit=best / sum(cue.weights.sum() for cue in cues),
        support=to_explain - 1.5 * float(costs.whole[is_near].min(initial=costs.by_chance)),
    )

    if match.is_settled and (is_beaten or not (is_covered or near_s[0] <= best_s <= near_s[-1])):
        fine_s = best_s + _between(-0.5, 0.5, _FINE_S)
        return replace(match, offset_s=_Costs.of(cues, fine_s).best_s, error_s=error_s)
    if is_beaten:
        # The true offset may put part of the video beyond the track's ends.
        is_possible = costs.known < level + _RIVAL + luck
        is_possible &= _coverage(cues, track_times_s, offsets_s) >= 0.5
        possible_s = np.union1d(offsets_s[is_possible], rivals_s)
        return replace(match, is_contradicted=True, is_suspect=True, possible_s=possible_s)
    if any(_is_grossly_off(cue, near_s[::10]) for cue in cues):
        return replace(match, is_settled=False, is_contradicted=True, is_suspect=True)
    # An attitude is of use only to a tenth of a second, which the file's date cannot give.
    if has_attitude and is_covered and stated < level + 1 and as_dated > 2 * stated + _SETTLED:
        return replace(match, offset_s=near.best_s)
    suspicious = 1.1 * best + _SUSPICIOUS
    # Too little to overrule the clock on, but a small doubt is cheap to cover.
    is_hinted = (
        abs(best_s) <= _WIDEST_HINT_S and costs.whole[np.abs(offsets_s).argmin()] > suspicious
    )
    is_suspect = not is_covered or (as_dated if has_attitude else stated) > suspicious
    return replace(match, error_s=abs(best_s) * is_hinted, is_suspect=bool(is_suspect))


@dataclass(frozen=True, eq=False)
class _Costs:
    offsets_s: Floats
    known: Floats  # of the steps of which the track says something
    whole: Floats  # with each of the others at what it costs by chance
    by_chance: float  # of an offset taken at random

    @classmethod
    def of(cls, cues: Sequence[Cue], offsets_s: Floats) -> "_Costs":
        known, unknown, by_chance = np.zeros(len(offsets_s)), np.zeros(len(offsets_s)), 0.0
        for cue in cues:
            some = cue.costs(offsets_s[:: len(offsets_s) // 500 + 1])
            usual = np.nansum(some, axis=1) / np.maximum(np.isfinite(some).sum(axis=1), 1)
            by_chance += float(usual.sum())
            for first in range(0, len(offsets_s), _OFFSETS_AT_ONCE):
                part = slice(first, first + _OFFSETS_AT_ONCE)
                each = cue.costs(offsets_s[part])
                known[part] += np.nansum(each, axis=0)
                unknown[part] += usual @ np.isnan(each)
        return cls(offsets_s, known, known + unknown, by_chance)

    @property
    def best_s(self) -> float:
        """The middle of those that are as good as the best."""
        lowest_s = self.offsets_s[self.whole <= self.whole.min() + 0.1]
        return float(lowest_s[len(lowest_s) // 2])


def _between(first_s: float, last_s: float, step_s: float) -> Floats:
    return np.arange(round(first_s / step_s), round(last_s / step_s) + 1) * step_s


def _candidates(cues: Sequence[Cue], track_times_s: Floats, step_s: float) -> Floats:
    """Those that put the video's start, middle or end within a minute that has a fix."""
    first_s, last_s = min(c.start_s[0] for c in cues), max(c.end_s[-1] for c in cues)
    minutes = np.unique((track_times_s - np.linspace(first_s, last_s, 3)[:, None]) // 60)
    offsets_s: Floats = (60 * minutes[:, None] + _between(0, 60 - step_s, step_s)).ravel()
    earliest_s, latest_s = track_times_s[0] - last_s - 1, track_times_s[-1] - first_s + 1
    return offsets_s[(offsets_s >= earliest_s) & (offsets_s <= latest_s)]


def _coverage(cues: Sequence[Cue], track_times_s: Floats, offsets_s: Floats) -> Floats:
    """The share of the video that lies on the track, and not in a long gap, at each offset."""
    times_s = np.quantile(np.concatenate([cue.end_s for cue in cues]), np.linspace(0.05, 0.95, 10))
    shifted_s = times_s[:, None] + offsets_s
    after = np.searchsorted(track_times_s, shifted_s)
    gaps_s = np.diff(track_times_s, prepend=-np.inf, append=np.inf)[after]
    return (gaps_s <= _LONGEST_GAP_S).mean(axis=0)


def _is_covered(cues: Sequence[Cue], track_times_s: Floats) -> bool:
    return bool(_coverage(cues, track_times_s, np.zeros(1))[0] > 0.75)


def _is_grossly_off(cue: Cue, offsets_s: Floats) -> bool:
    """At all those offsets, for a third of the time. By means, as paddling and waves cancel out."""
    misses, tolerances = cue.misses(offsets_s)
    if cue.starts_and_stops is not None:  # a far shore excuses any stillness
        misses = np.minimum(misses, 0)
    windows = (cue.end_s - cue.end_s[0]) // _WINDOW_S
    is_off = [
        np.abs(misses[rows].mean(axis=0)) > cue.gross + tolerances[rows].mean(axis=0)
        for rows in (windows == window for window in np.unique(windows))
        if (cue.end_s - cue.start_s)[rows].sum() >= _SHORTEST_WINDOW_S
    ]
    return bool(is_off) and bool(np.mean(is_off, axis=0).min() >= 1 / 3)
