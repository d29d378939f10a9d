"""Merges the patches of many frames into spill events."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.config import SpillConfig
from thalweg.geometry.pose import Fix
from thalweg.spills.patches import Patch

# Oil that is out of sight for longer has to be recognised by its place.
_GAP_S = 3.0
_BETTER_PHOTO = 1.2
_OUTLINE_TOLERANCE = 0.005


@dataclass(frozen=True, eq=False)
class Sighting:
    """One patch in one frame, with as much of its place as is known."""

    patch: Patch
    time_s: float
    origin: str
    photo: Callable[[], bytes]
    fix: Fix | None = None  # the vehicle's
    vehicle: shapely.Point | None = None  # the same, in the map's frame
    outline: BaseGeometry | None = None  # in the map's frame
    error_m: float | None = None  # of the outline or, failing that, of the fix as the oil's place
    heading_source: str | None = None


@dataclass(eq=False)
class Event:
    first_s: float
    last_s: float
    id: int | None = None  # given once the event is logged
    times_s: set[float] = field(default_factory=set)
    pixels: Counter[str] = field(default_factory=Counter)
    confidence_sum: float = 0.0
    outline: BaseGeometry | None = None
    outline_error_m: float = 0.0
    heading_source: str | None = None
    glimpsed_m2: float | None = None  # the largest area in one frame
    fix: Fix | None = None  # where the vehicle first was, with the oil's distance in its error
    vehicle: shapely.Point | None = None
    photo: bytes = b""  # until it is logged
    photo_origin: str = ""
    photo_score: float = 0.0

    @property
    def kind(self) -> str:
        return self.pixels.most_common(1)[0][0]

    @property
    def confidence(self) -> float:
        return self.confidence_sum / self.pixels.total()

    @property
    def area_m2(self) -> float | None:
        return self.glimpsed_m2 if self.outline is None else self.outline.area

    def absorb(self, other: Event) -> None:
        self.first_s, self.last_s = min(self.first_s, other.first_s), max(self.last_s, other.last_s)
        self.times_s |= other.times_s
        self.pixels += other.pixels
        self.confidence_sum += other.confidence_sum
        self.glimpsed_m2 = max(self.glimpsed_m2 or 0, other.glimpsed_m2 or 0) or None
        if other.outline is not None:
            own_m2 = 0.0 if self.outline is None else self.outline.area
            share = other.outline.area / (own_m2 + other.outline.area)
            self.outline_error_m += share * (other.outline_error_m - self.outline_error_m)
            merged = shapely.union_all([self.outline, other.outline])
            self.outline = merged.simplify(_OUTLINE_TOLERANCE * math.sqrt(merged.area))
            self.heading_source = other.heading_source
        if other.photo and other.photo_score > _BETTER_PHOTO * self.photo_score:
            self.photo, self.photo_origin = other.photo, other.photo_origin
            self.photo_score = other.photo_score
        if self.fix is None:
            self.fix, self.vehicle = other.fix, other.vehicle
        elif other.fix is not None:
            covering_m = float(shapely.distance(self.vehicle, other.vehicle)) + other.fix.error_m
            self.fix = replace(self.fix, error_m=max(self.fix.error_m, covering_m))

    def could_be(self, sighting: Sighting) -> bool:
        """For when one of the two has no outline: whether their places allow it."""
        if sighting.vehicle is None or self.fix is None:
            return True
        if sighting.outline is not None:
            return bool(sighting.outline.distance(self.vehicle) <= self.fix.error_m)
        place = self.vehicle if self.outline is None else self.outline
        return bool(sighting.vehicle.distance(place) <= (sighting.error_m or 0))


@dataclass(frozen=True)
class Change:
    event: Event
    replaces: list[int]  # logged events that turned out to be part of this one


class EventTracker:
    def __init__(self, settings: SpillConfig, first_id: int = 1) -> None:
        self._settings, self._next_id = settings, first_id
        self._gap_s = max(_GAP_S, 2.5 / settings.rate_hz)
        self._events: list[Event] = []
        self._out_of_sight: set[Event] = set()

    def add(self, sightings: list[Sighting], stands_alone: bool = False) -> list[Change]:
        """Takes one frame's sightings. A photo stands alone: it needs no second look."""
        changes: dict[Event, list[int]] = {}
        if sightings:
            now_s = sightings[0].time_s
            self._events = [e for e in self._events if e.id or self._is_recent(e, now_s)]
        # Placed patches first, so that the unplaced ones can join them.
        for sighting in sorted(sightings, key=lambda sighting: sighting.outline is None):
            matches = self._matches(sighting, [*changes] if stands_alone else None)
            event, *others = matches or [Event(sighting.time_s, sighting.time_s)]
            if not matches:
                self._events.append(event)
            self._out_of_sight.discard(event)
            replaced = changes.setdefault(event, [])
            for other in others:
                event.absorb(other)
                self._events.remove(other)
                replaced += changes.pop(other, []) + ([other.id] if other.id else [])
            event.absorb(_event_of(sighting, event.photo_score))
        needed = 1 if stands_alone else self._settings.sightings_to_log
        for event in changes:
            if event.id is None and len(event.times_s) >= needed:
                event.id, self._next_id = self._next_id, self._next_id + 1
        return [Change(event, replaced) for event, replaced in changes.items() if event.id]

    def lose_sight(self) -> None:
        self._out_of_sight = set(self._events)

    def _is_recent(self, event: Event, time_s: float) -> bool:
        return event not in self._out_of_sight and 0 <= time_s - event.last_s <= self._gap_s

    def _matches(self, sighting: Sighting, in_sight: list[Event] | None) -> list[Event]:
        """The events that the sighting belongs to, the one that keeps its id first."""
        if in_sight is None:
            in_sight = [event for event in self._events if self._is_recent(event, sighting.time_s)]
        in_sight = [event for event in in_sight if event.could_be(sighting)]
        if sighting.outline is None:
            return sorted(in_sight, key=lambda event: event.last_s)[-1:]
        outlines = [event.outline for event in self._events]
        near = shapely.distance(outlines, sighting.outline) <= self._settings.merge_m
        matches = [event for event, is_near in zip(self._events, near, strict=True) if is_near]
        # Oil first seen from too far off to be placed.
        matches += [event for event in in_sight if event.outline is None]
        return sorted(matches, key=lambda event: event.id or math.inf)


def _event_of(sighting: Sighting, best_score: float) -> Event:
    patch, fix = sighting.patch, sighting.fix
    score = patch.confidence * patch.pixels.total()
    return Event(
        first_s=sighting.time_s,
        last_s=sighting.time_s,
        times_s={sighting.time_s},
        pixels=patch.pixels,
        confidence_sum=score,
        outline=sighting.outline,
        outline_error_m=sighting.error_m or 0.0,
        heading_source=sighting.heading_source,
        glimpsed_m2=None if patch.outline is None else patch.outline.area,
        fix=fix and Fix(fix.lat, fix.lon, sighting.error_m or fix.error_m),
        vehicle=sighting.vehicle,
        photo=sighting.photo() if score > _BETTER_PHOTO * best_score else b"",
        photo_origin=sighting.origin,
        photo_score=score,
    )
