"""Decides which event each patch belongs to."""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np
import shapely

from thalweg.config import SpillConfig
from thalweg.spills.contradiction import Contradiction
from thalweg.spills.current import Current
from thalweg.spills.detection import SpillDetection
from thalweg.spills.event import Event

# For this long without a fix, oil that runs out of the frame is taken to be what was last placed.
_UNPLACED_S = 3.0
_MEMORY_S = 60.0

Changes = dict[Event, list[int]]  # with the logged events that turned out to be part of each


class EventTracker:
    def __init__(self, settings: SpillConfig) -> None:
        self._settings, self._current = settings, Current.of(settings)
        self._events: list[Event] = []
        self._in_sight: dict[
            Event, float
        ] = {}  # since the sequence began, with its latest fix's time
        self._by_key: dict[int, tuple[float, Event]] = {}
        self._gap_s = 0.0
        self.changes: Changes = {}  # for the caller to clear, once they are logged

    def resume(self, events: Iterable[Event]) -> None:
        self._events += events

    def leave_map(self) -> Changes:
        """Forgets the events that lie on it, and returns those of them that have changed."""
        self._events = [event for event in self._events if event.fix is None]
        self._in_sight = {e: fixed_s for e, fixed_s in self._in_sight.items() if e.fix is None}
        return {event: self.changes.pop(event) for event in [*self.changes] if event.fix}

    def lose_sight(self) -> None:
        self._in_sight, self._by_key = {}, {}

    def add(self, detections: list[SpillDetection], gap_s: float) -> None:
        """Takes one frame's detections. An event that was seen within `gap_s` is still in sight."""
        self._gap_s = gap_s
        self._forget_the_old(detections[0].time_s)
        # The frame's patches of one event are joined first, as together they make one look at it.
        looks: list[tuple[Event, list[Event], list[SpillDetection]]] = []
        outlines = shapely.STRtree([event.outline for event in self._events])
        for detection in sorted(detections, key=partial(_turn_of, outlines)):
            matches = self._matches(detection, [e for _, events, _ in looks for e in events])
            joined = [
                look
                for look in looks
                if set(matches) & set(look[1]) or self._is_beside(look[0], detection)
            ]
            matches += [event for _, events, _ in joined for event in events]
            rivals = [*matches, *(look for look, _, _ in joined)]
            seen, parts = (
                Event.of(detection, max((e.photo_score for e in rivals), default=0)),
                [detection],
            )
            for look in joined:
                looks.remove(look)
                look[0].absorb(seen, self._current)
                seen, parts = look[0], look[2] + parts
            looks.append((seen, [*dict.fromkeys(matches)], parts))
        for seen, matches, parts in looks:
            event = self._joined([*sorted(matches, key=lambda e: e.id or math.inf), seen])
            self._by_key |= {part.key: (part.time_s, event) for part in parts}
            self._in_sight[event] = parts[0].time_s if seen.fix else self._in_sight.get(event, 0)

    def withdraw_outlines(self, contradiction: Contradiction, lookback_s: float) -> None:
        """An outline that held good for longer is not the work of a pose that just went wrong."""
        since_s = contradiction.time_s - lookback_s
        for event in self._in_sight:
            if event.outline is None or event.outline_s < since_s:
                continue
            if event.first_s >= since_s:
                event.withdraw_outline(contradiction)
            else:
                event.doubt_m = max(event.doubt_m, 2 * contradiction.widened(event.reach_m))
            self.changes.setdefault(event, [])

    def covers(self, detection: SpillDetection) -> bool:
        """Whether an event already stands for it."""
        return bool(self._matches(detection, []))

    def _joined(self, events: list[Event]) -> Event:
        """The first keeps its id."""
        event, *others = events
        if not others:
            self._events.append(event)
        replaced = self.changes.setdefault(event, [])
        for other in others:
            event.absorb(other, self._current)
            if other is not others[-1]:
                self._events.remove(other)
                self._in_sight.pop(other, None)
                replaced += self.changes.pop(other, []) + ([other.id] if other.id else [])
                for key, (time_s, owner) in self._by_key.items():
                    self._by_key[key] = (time_s, event if owner is other else owner)
        return event

    def _forget_the_old(self, now_s: float) -> None:
        self._events = [
            event
            for event in self._events
            if self._is_in_sight(event, now_s)
            or (event.fix and abs(now_s - event.first_s) <= self._settings.merge_within_s)
        ]
        self._in_sight = {
            event: fixed_s
            for event, fixed_s in self._in_sight.items()
            if abs(now_s - event.last_s) <= max(_MEMORY_S, self._gap_s)
        }
        self._by_key = {
            key: (time_s, event)
            for key, (time_s, event) in self._by_key.items()
            if abs(now_s - time_s) <= 3 * self._gap_s and self._is_in_sight(event, now_s)
        }

    def _is_in_sight(self, event: Event, time_s: float) -> bool:
        return event in self._in_sight and abs(time_s - event.last_s) <= 2 * self._gap_s

    def _matches(self, detection: SpillDetection, claimed: list[Event]) -> list[Event]:
        """The events that it belongs to, by the picture or by its place."""
        followed = [*{self._by_key[k][1]: None for k in detection.follows if k in self._by_key}]
        alike = [
            event
            for event in self._events
            if event.is_waste == detection.patch.is_waste and event not in followed
        ]
        if detection.outline is not None:
            followed = [event for event in followed if _can_be_placed(event)]
            return followed + self._by_place(
                detection, alike, [*claimed, *followed], bool(followed)
            )
        if kept := [event for event in followed if self._reaches(event, detection, True)]:
            return kept
        in_sight = (
            e for e in alike if e.outline is None and self._is_in_sight(e, detection.time_s)
        )
        reached = [event for event in in_sight if self._reaches(event, detection, False)]
        return sorted(reached, key=lambda event: event.last_s)[-1:]

    def _reaches(self, event: Event, detection: SpillDetection, is_followed: bool) -> bool:
        """Whether a detection with no outline can join the event without being lost in it."""
        if event.fix is None:
            return detection.fix is None or _can_be_placed(event)
        if detection.fix is None:
            is_recent = detection.time_s - self._in_sight[event] <= _UNPLACED_S
            return is_followed and (is_recent or detection.patch.is_whole)
        reach_m = detection.fix.error_m
        if event.outline is not None:
            is_near = event.outline.distance(detection.vehicle) <= reach_m
            return is_near and not detection.is_contradicted
        # A long slick becomes a row of points, each with a modest uncertainty.
        apart_m = shapely.distance(event.vehicle, detection.vehicle)
        return bool(apart_m <= max(reach_m, event.fix.error_m - reach_m))

    def _is_beside(self, look: Event, detection: SpillDetection) -> bool:
        """Whether two patches of one frame are one event."""
        if look.is_waste != detection.patch.is_waste:
            return False
        if look.outline is None or detection.outline is None:
            return look.outline is None and detection.outline is None
        return bool(shapely.dwithin(look.outline, detection.outline, self._settings.merge_m))

    def _by_place(
        self, detection: SpillDetection, events: list[Event], claimed: list[Event], is_placed: bool
    ) -> list[Event]:
        assert detection.outline is not None
        current, merge_m = self._current, self._settings.merge_m
        elapsed_s = detection.time_s - np.array([event.outline_s for event in events])
        # A later pass brings errors of its own.
        slack_m = np.where(
            np.abs(elapsed_s) > self._gap_s, max(merge_m, detection.error_m or 0), merge_m
        )
        reach_m = slack_m + current.farthest_m(1) * np.abs(elapsed_s)
        is_near = shapely.dwithin([event.outline for event in events], detection.outline, reach_m)
        touching, reachable = [], []
        for index in np.flatnonzero(is_near):
            event, seconds = events[index], float(elapsed_s[index])
            assert event.outline is not None
            from_expected_m = detection.outline.distance(current.carried(event.outline, seconds))
            is_known_place = current.farthest_m(seconds) <= merge_m or current.velocity_mps
            if is_known_place and from_expected_m <= merge_m:
                touching.append(event)
            elif is_placed or event in claimed:
                continue
            elif current.miss_m(event.outline, detection.outline, seconds) <= slack_m[index]:
                reachable.append((from_expected_m, index))
        # Of several that could have drifted here, only one is taken: two slicks stay two.
        return touching or [events[index] for _, index in sorted(reachable)[:1]]


def _can_be_placed(event: Event) -> bool:
    """Not if all the oil along a stretch with no fix would then be put at its end."""
    return bool(event.fix or event.is_whole or event.last_s - event.first_s <= _UNPLACED_S)


def _turn_of(outlines: shapely.STRtree, detection: SpillDetection) -> tuple[float, float]:
    """A patch right on an event has first claim to it. Unplaced ones come last."""
    if detection.outline is None:
        return math.inf, 0
    _, distances_m = outlines.query_nearest(detection.outline, return_distance=True)
    return min(distances_m, default=1e9), -detection.outline.area
