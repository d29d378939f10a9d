"""Decides which event each patch belongs to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import shapely

from thalweg.config import SpillConfig
from thalweg.spills.contradiction import Contradiction
from thalweg.spills.current import Current
from thalweg.spills.detection import SpillDetection
from thalweg.spills.event import Event
from thalweg.spills.matching import by_place

# For this long without a fix, oil that runs out of the frame is taken to be what was last placed.
_UNPLACED_S = 3.0
_MEMORY_S = 60.0
_ADJOINING = 0.05  # of the frame's width

Change = tuple[Event, list[Event]]  # with the events that turned out to be part of it


@dataclass(eq=False)
class _Gathering:
    """The patches of one frame that belong together, and the events that they belong to."""

    seen: Event
    matches: list[Event]
    parts: list[SpillDetection]

    def adjoins(self, detection: SpillDetection) -> bool:
        """In the picture."""
        gap_px = _ADJOINING * detection.patch.mask.shape[1]
        return any(part.patch.box.distance(detection.patch.box) <= gap_px for part in self.parts)


class EventTracker:
    def __init__(self, settings: SpillConfig) -> None:
        self._settings, self._current = settings, Current.of(settings)
        self._events: list[Event] = []
        self._in_sight: dict[Event, float] = {}  # each with when it last had a fix
        self._by_key: dict[int, tuple[float, Event]] = {}
        self._gap_s = 0.0

    def resume(self, events: Iterable[Event]) -> None:
        self._events += events

    def leave_map(self) -> None:
        """Forgets the events that lie on it."""
        self._events = [event for event in self._events if event.fix is None]
        self._in_sight = {e: fixed_s for e, fixed_s in self._in_sight.items() if e.fix is None}
        self._by_key = {key: at for key, at in self._by_key.items() if at[1].fix is None}

    def lose_sight(self) -> None:
        self._in_sight, self._by_key = {}, {}

    def add(self, detections: list[SpillDetection], gap_s: float) -> list[Change]:
        """Takes one frame's detections. Oil seen within `gap_s` is still being followed."""
        self._gap_s, time_s, changes = gap_s, detections[0].time_s, []
        self._forget_the_old(time_s)
        for each in self._gathered(detections):
            event, *absorbed = sorted(each.matches, key=lambda e: e.id or math.inf) or [each.seen]
            for other in absorbed:
                self._merge(event, other)
            if each.matches:
                is_followed = any(
                    key in self._by_key for part in each.parts for key in part.follows
                )
                event.is_mixed |= not (is_followed or event.extent or event.last_s >= time_s)
                event.absorb(each.seen, self._current)
            else:
                self._events.append(event)
            self._by_key |= {part.key: (time_s, event) for part in each.parts}
            self._in_sight[event] = time_s if each.seen.fix else self._in_sight.get(event, 0)
            changes.append((event, absorbed))
        return changes

    def withdraw_outlines(self, contradiction: Contradiction, lookback_s: float) -> list[Event]:
        """Returns the events that it changed."""
        since_s, changed = contradiction.time_s - lookback_s, []
        for event in self._in_sight:
            if event.extent and event.outline_s >= since_s:
                changed.append(event)
                if event.first_s >= since_s:
                    event.withdraw_outline(contradiction)
                else:  # it held good for longer, so only its latest part is in doubt
                    event.extent = event.extent.doubted(2 * contradiction.widened(event.reach_m))
        return changed

    def covers(self, detection: SpillDetection) -> bool:
        """Whether an event already stands for it."""
        return bool(self._matches(detection, []))

    def _gathered(self, detections: list[SpillDetection]) -> list[_Gathering]:
        """A frame's patches of one event are joined first, as together they are one look at it."""
        gathered: list[_Gathering] = []
        outlines = shapely.STRtree([event.outline for event in self._events])
        for detection in sorted(detections, key=partial(_turn_of, outlines)):
            matches = self._matches(detection, [e for each in gathered for e in each.matches])
            if detection.outline is None:
                # Oil that is too far off to place is not lost in a slick that lies nearer.
                apart = [
                    each for each in gathered if each.seen.extent and not each.adjoins(detection)
                ]
                matches = [e for e in matches if not any(e in each.matches for each in apart)]
            kin = [
                each
                for each in gathered
                if set(matches) & set(each.matches) or self._is_beside(each.seen, detection)
            ]
            matches = [*dict.fromkeys(matches + [e for each in kin for e in each.matches])]
            rivals = [*matches, *(each.seen for each in kin)]
            seen = Event.of(detection, max((event.photo_score for event in rivals), default=0))
            parts = [detection]
            for each in kin:
                gathered.remove(each)
                each.seen.absorb(seen, self._current)
                seen, parts = each.seen, each.parts + parts
            gathered.append(_Gathering(seen, matches, parts))
        return gathered

    def _merge(self, event: Event, other: Event) -> None:
        event.absorb(other, self._current)
        self._events.remove(other)
        self._in_sight.pop(other, None)
        for key, (time_s, owner) in self._by_key.items():
            self._by_key[key] = (time_s, event if owner is other else owner)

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
            touching, reachable = by_place(detection, alike, self._settings, self._gap_s)
            # Of several that could have drifted here, only one is taken: two slicks stay two.
            return followed + touching or [event for event in reachable if event not in claimed][:1]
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
        joined_m = (apart_m + reach_m + event.fix.error_m) / 2
        return bool(joined_m <= (2 if is_followed else 1.5) * max(reach_m, event.reach_m))

    def _is_beside(self, look: Event, detection: SpillDetection) -> bool:
        """Whether two patches of one frame are one event."""
        if look.is_waste != detection.patch.is_waste:
            return False
        if look.outline is None or detection.outline is None:
            return look.outline is None and detection.outline is None
        return bool(shapely.dwithin(look.outline, detection.outline, self._settings.merge_m))


def _can_be_placed(event: Event) -> bool:
    """Not if other oil, or all that was along a stretch with no fix, would then be put here."""
    if event.extent or event.last_s - event.first_s <= _UNPLACED_S:
        return True
    return not event.is_mixed and bool(event.fix or event.is_whole)


def _turn_of(outlines: shapely.STRtree, detection: SpillDetection) -> tuple[float, float]:
    """A patch right on an event has first claim to it. Unplaced ones come last."""
    if detection.outline is None:
        return math.inf, 0
    _, distances_m = outlines.query_nearest(detection.outline, return_distance=True)
    return min(distances_m, default=1e9), -detection.outline.area
