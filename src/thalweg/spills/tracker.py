"""Decides which event each patch belongs to, and when an event is sure enough to log."""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np
import shapely

from thalweg.config import SpillConfig
from thalweg.spills.current import Current
from thalweg.spills.detection import SpillDetection
from thalweg.spills.event import Event
from thalweg.spills.persistence import GlintFilter, stays_put

# Oil that is out of sight for longer has to be recognised by its place.
_GAP_S = 3.0
_LONGEST_COMPARISON_S = 5.0

Changes = dict[Event, list[int]]  # with the logged events that turned out to be part of each


class EventTracker:
    def __init__(self, settings: SpillConfig, first_id: int = 1) -> None:
        self._settings, self.next_id, self._current = settings, first_id, Current.of(settings)
        self._gap_s = max(_GAP_S, 2.5 / settings.rate_hz)
        self._glints = GlintFilter(self._current)
        self._events: list[Event] = []
        self._out_of_sight: set[Event] = set()
        self._anchors: dict[Event, SpillDetection] = {}  # to compare later ones with, until logged

    def resume(self, events: Iterable[Event]) -> None:
        self._events += events
        self.lose_sight()

    def lose_sight(self) -> None:
        self._out_of_sight = set(self._events)

    def add(self, detections: list[SpillDetection], stands_alone: bool = False) -> Changes:
        """Takes one frame's detections. A photo stands alone: it needs no second look."""
        changes: Changes = {}
        if detections:
            self._forget_the_old(detections[0].time_s)
        if not stands_alone:
            detections = self._glints.kept(detections)
        largest: dict[Event, SpillDetection] = {}
        outlines = shapely.STRtree([event.outline for event in self._events])
        for detection in sorted(detections, key=partial(_turn_of, outlines)):
            if matches := self._matches(detection, [*changes] if stands_alone else None):
                event = matches[0]
                event.absorb(Event.of(detection, event.photo_score), self._current)
            else:
                self._events.append(event := Event.of(detection))
            self._out_of_sight.discard(event)
            replaced = changes.setdefault(event, [])
            for other in matches[1:]:
                event.absorb(other, self._current)
                self._events.remove(other)
                replaced += changes.pop(other, []) + ([other.id] if other.id else [])
            largest.setdefault(event, detection)
        for event in changes:
            if event.id is None and (stands_alone or self._persists(event, largest[event])):
                event.id, self.next_id = self.next_id, self.next_id + 1
        return {event: replaced for event, replaced in changes.items() if event.id}

    def _persists(self, event: Event, detection: SpillDetection) -> bool:
        is_seen_enough = event.sightings >= self._settings.sightings_to_log
        if event.outline is None or event.is_waste or self._settings.sightings_to_log == 1:
            return is_seen_enough
        if detection.outline is None:
            return False
        anchor = self._anchors.setdefault(event, detection)
        if anchor is detection:
            return False
        verdict = stays_put(anchor, detection, self._current)
        event.has_followed_camera |= verdict is False
        if verdict is None or abs(detection.time_s - anchor.time_s) > _LONGEST_COMPARISON_S:
            self._anchors[event] = detection
        # A fast drone leaves the first frame's water behind before the count is reached.
        return is_seen_enough and (bool(verdict) or not event.has_followed_camera)

    def _forget_the_old(self, now_s: float) -> None:
        self._events = [
            event
            for event in self._events
            if self._is_recent(event, now_s)
            or (
                event.id
                and event.fix
                and abs(now_s - event.first_s) <= self._settings.merge_within_s
            )
        ]
        self._anchors = {
            e: self._anchors[e] for e in self._events if e in self._anchors and not e.id
        }

    def _is_recent(self, event: Event, time_s: float) -> bool:
        return event not in self._out_of_sight and 0 <= time_s - event.last_s <= self._gap_s

    def _matches(self, detection: SpillDetection, in_sight: list[Event] | None) -> list[Event]:
        """The events that the detection belongs to, the one that keeps its id first."""
        alike = [event for event in self._events if event.is_waste == detection.patch.is_waste]
        if in_sight is None:
            in_sight = [event for event in alike if self._is_recent(event, detection.time_s)]
        in_sight = [
            e for e in in_sight if e.is_waste == detection.patch.is_waste and e.could_be(detection)
        ]
        if detection.outline is None:
            return sorted(in_sight, key=lambda event: event.last_s)[-1:]
        # With the oil first seen from too far off to be placed.
        matches = self._by_place(detection, alike) + [e for e in in_sight if e.outline is None]
        return sorted(matches, key=lambda event: event.id or math.inf)

    def _by_place(self, detection: SpillDetection, events: list[Event]) -> list[Event]:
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
            elif current.miss_m(event.outline, detection.outline, seconds) <= slack_m[index]:
                reachable.append((from_expected_m, index))
        # Of several that could have drifted here, only one is taken: two slicks stay two.
        return touching or [events[index] for _, index in sorted(reachable)[:1]]


def _turn_of(outlines: shapely.STRtree, detection: SpillDetection) -> tuple[float, float]:
    """A patch right on an event has first claim to it. Unplaced ones join the others last."""
    if detection.outline is None:
        return math.inf, 0
    _, distances_m = outlines.query_nearest(detection.outline, return_distance=True)
    return min(distances_m, default=1e9), -detection.outline.area
