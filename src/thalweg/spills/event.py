"""All that has been seen of one slick, or one drift of litter. Shapes are in the map's frame."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field, replace

import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.geometry.pose import Fix
from thalweg.spills.contradiction import Contradiction
from thalweg.spills.current import Current
from thalweg.spills.detection import SpillDetection
from thalweg.spills.evidence import BETTER_PHOTO
from thalweg.spills.extent import Extent
from thalweg.spills.history import History
from thalweg.spills.mosaic import Mosaic
from thalweg.spills.records import WASTE, Evidence, Observation

# A frame's patches can come some looks apart, and the frame still counts once.
_REMEMBERED_LOOKS = 32


@dataclass(eq=False)
class Event:
    first_s: float
    last_s: float
    sightings: int
    pixels: Counter[str]
    confidence_sum: float
    history: History
    id: int | None = None  # given once the event is logged
    extent: Extent | None = None
    largest_m2: float | None = None  # in any one look or pass
    has_scale: bool | None = None  # by the latest contradiction of the pose; False voids the area
    fix: Fix | None = None  # on the vehicle's track, with the oil's distance in its error
    vehicle: shapely.Point | None = None
    reach_m: float = 0.0  # how far from the vehicle the oil could be, in any one look
    is_whole: bool = False  # every look had all of it in the picture
    is_skyward: bool = False  # some look had it above the horizon
    is_mixed: bool = False  # its point also stands for other oil, seen earlier
    evidence: Evidence = field(default_factory=Evidence)  # until it is logged
    photo_origin: str = ""
    photo_score: float = 0.0
    looks_s: frozenset[float] = frozenset()  # the latest

    @classmethod
    def of(cls, detection: SpillDetection, best_score: float = 0.0) -> Event:
        patch, time_s, extent = detection.patch, detection.time_s, None
        area_m2 = None if patch.outline is None else patch.outline.area
        error_m = reach_m = detection.fix.error_m if detection.fix else None
        if (outline := detection.outline) is not None:
            is_whole = patch.is_whole and patch.is_all_placed and not patch.is_waste
            mosaic = Mosaic(
                outline, time_s, outline.area, detection.field, is_whole, detection.drift_mps
            )
            extent = Extent(
                mosaic,
                time_s,
                detection.error_m or 0.0,
                detection.heading_source,
                detection.doubt_m,
            )
            error_m = extent.uncertainty_m
        is_better = patch.score > BETTER_PHOTO * best_score
        return cls(
            first_s=time_s,
            last_s=time_s,
            sightings=1,
            pixels=patch.pixels.copy(),
            confidence_sum=patch.score,
            history=History([Observation(time_s, time_s, outline, area_m2, error_m)], extent),
            extent=extent,
            largest_m2=area_m2,
            has_scale=detection.has_scale,
            fix=detection.fix,
            vehicle=detection.vehicle,
            reach_m=reach_m or 0.0,
            is_whole=patch.is_whole,
            is_skyward=patch.is_skyward,
            evidence=detection.evidence() if is_better else Evidence(),
            photo_origin=detection.origin,
            photo_score=patch.score,
            looks_s=frozenset([time_s]),
        )

    @property
    def outline(self) -> BaseGeometry | None:
        return self.extent.mosaic.shape if self.extent else None

    @property
    def outline_s(self) -> float:
        """When the outline was where it is."""
        return self.extent.mosaic.time_s if self.extent else 0.0

    @property
    def is_waste(self) -> bool:
        return WASTE in self.pixels

    @property
    def confidence(self) -> float:
        return self.confidence_sum / self.pixels.total()

    def absorb(self, other: Event, current: Current) -> None:
        areas_m2 = [self.largest_m2, other.largest_m2]
        if len(self.looks_s | other.looks_s) == 1 and not (self.extent or other.extent or self.id):
            areas_m2.append(sum(filter(None, areas_m2)))  # patches of one picture
        self.sightings += other.sightings - len(self.looks_s & other.looks_s)
        self.looks_s = frozenset(sorted(self.looks_s | other.looks_s)[-_REMEMBERED_LOOKS:])
        self.first_s, self.last_s = min(self.first_s, other.first_s), max(self.last_s, other.last_s)
        self.pixels += other.pixels
        self.confidence_sum += other.confidence_sum
        self._add_extent(other, current)
        areas_m2.append(self.extent.mosaic.area_m2 if self.extent else None)
        self.largest_m2 = max(filter(None, areas_m2), default=None)
        self.has_scale = self.has_scale if other.has_scale is None else other.has_scale
        self.is_whole &= other.is_whole
        self.is_skyward |= other.is_skyward
        self.is_mixed |= other.is_mixed
        if other.evidence.jpeg and other.photo_score > BETTER_PHOTO * self.photo_score:
            self.evidence, self.photo_origin = other.evidence, other.photo_origin
            self.photo_score = other.photo_score
        self.reach_m = max(self.reach_m, other.reach_m)
        self._cover(other)

    def withdraw_outline(self, contradiction: Contradiction) -> None:
        """The pose that placed it was wrong. It becomes a point at the vehicle."""
        assert self.fix is not None
        self.fix = replace(self.fix, error_m=contradiction.widened(self.fix.error_m))
        self.extent, self.has_scale = None, contradiction.has_scale
        self.history.withdraw_outlines(self.fix.error_m)

    def _add_extent(self, other: Event, current: Current) -> None:
        is_first_minute = len(self.history.observations + other.history.observations) == 2
        extent = self.extent or other.extent
        if self.extent and other.extent:
            extent = self.extent.joined(other.extent, current)
        self.history.absorb(other.history, current, extent if is_first_minute else None)
        for event in (self, other):
            # Oil that ran out of the picture while it had no outline may lie back along the track.
            if extent and event.vehicle and not (event.extent or event.is_whole):
                extent = extent.doubted(extent.mosaic.shape.distance(event.vehicle))
            if extent and event.is_skyward:
                extent = extent.doubted(event.reach_m)
        self.extent = extent

    def _cover(self, other: Event) -> None:
        """Its point and error become the smallest circle that holds both events' circles."""
        one, two = self.fix, other.fix
        if one is None or two is None or self.vehicle is None or other.vehicle is None:
            self.fix, self.vehicle = one or two, self.vehicle or other.vehicle
            return
        way = shapely.LineString([self.vehicle, other.vehicle])
        error_m = max((way.length + one.error_m + two.error_m) / 2, one.error_m, two.error_m)
        share = min((error_m - one.error_m) / way.length, 1) if way.length else 0
        lon = math.remainder(one.lon + share * math.remainder(two.lon - one.lon, 360), 360)
        self.fix = Fix(one.lat + share * (two.lat - one.lat), lon, error_m)
        self.vehicle = way.interpolate(share, normalized=True) if share else self.vehicle
