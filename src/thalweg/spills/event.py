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
from thalweg.spills.mosaic import Mosaic
from thalweg.spills.records import WASTE, Evidence, Observation

# A longer gap begins a new pass.
PASS_GAP_S = 15.0
_LONGEST_OBSERVATION_S = 60.0


@dataclass(eq=False)
class Event:
    first_s: float
    last_s: float
    sightings: int
    pixels: Counter[str]
    confidence_sum: float
    observations: list[Observation]
    id: int | None = None  # given once the event is logged
    mosaic: Mosaic | None = None
    outline_error_m: float = 0.0  # by the stated errors of the pose
    doubt_m: float = 0.0  # more, for how the oil has seemed to move in this pass
    heading_source: str | None = None
    largest_m2: float | None = None  # in any one look or pass
    has_scale: bool | None = None  # by the latest contradiction of the pose; False voids the area
    fix: Fix | None = None  # where the vehicle first was, with the oil's distance in its error
    vehicle: shapely.Point | None = None
    reach_m: float = 0.0  # how far from the vehicle the oil could be, when last seen
    is_whole: bool = False  # every look had all of it in the picture
    evidence: Evidence = field(default_factory=Evidence)  # until it is logged
    photo_origin: str = ""
    photo_score: float = 0.0
    unlogged_from_s: float = -math.inf
    _observed: Mosaic | None = None  # in the latest observation
    _pass_s: float = 0.0  # when the mosaic was begun

    @classmethod
    def of(cls, detection: SpillDetection, best_score: float = 0.0) -> Event:
        patch, time_s, mosaic = detection.patch, detection.time_s, None
        area_m2 = None if patch.outline is None else patch.outline.area
        error_m = detection.fix.error_m if detection.fix else None
        if (outline := detection.outline) is not None:
            is_whole = patch.is_whole and patch.is_all_placed and not patch.is_waste
            mosaic = Mosaic(
                outline, time_s, outline.area, detection.field, is_whole, detection.drift_mps
            )
            error_m = (detection.error_m or 0.0) + detection.doubt_m
        is_better = patch.score > BETTER_PHOTO * best_score
        return cls(
            first_s=time_s,
            last_s=time_s,
            sightings=1,
            pixels=patch.pixels.copy(),
            confidence_sum=patch.score,
            observations=[Observation(time_s, time_s, outline, area_m2, error_m)],
            mosaic=mosaic,
            outline_error_m=detection.error_m or 0.0,
            doubt_m=detection.doubt_m,
            heading_source=detection.heading_source,
            largest_m2=area_m2,
            has_scale=detection.has_scale,
            fix=detection.fix,
            vehicle=detection.vehicle,
            reach_m=detection.fix.error_m if detection.fix else 0.0,
            is_whole=patch.is_whole,
            evidence=detection.evidence() if is_better else Evidence(),
            photo_origin=detection.origin,
            photo_score=patch.score,
            _observed=mosaic,
            _pass_s=time_s,
        )

    @property
    def outline(self) -> BaseGeometry | None:
        return self.mosaic.shape if self.mosaic else None

    @property
    def outline_s(self) -> float:
        """When the outline was where it is."""
        return self.mosaic.time_s if self.mosaic else 0.0

    @property
    def uncertainty_m(self) -> float:
        """Of the outline."""
        return self.outline_error_m + self.doubt_m

    @property
    def is_waste(self) -> bool:
        return WASTE in self.pixels

    @property
    def confidence(self) -> float:
        return self.confidence_sum / self.pixels.total()

    @property
    def unlogged_observations(self) -> list[Observation]:
        return [seen for seen in self.observations if seen.first_s >= self.unlogged_from_s]

    def absorb(self, other: Event, current: Current) -> None:
        self.sightings += other.sightings - (other.last_s == self.last_s)
        self.first_s, self.last_s = min(self.first_s, other.first_s), max(self.last_s, other.last_s)
        self.pixels += other.pixels
        self.confidence_sum += other.confidence_sum
        self.has_scale = self.has_scale if other.has_scale is None else other.has_scale
        was_alone, self.reach_m = self.mosaic is self._observed, other.reach_m or self.reach_m
        # Oil that ran out of the picture while it had no outline may lie back along the track.
        unplaced = [e.vehicle for e in (self, other) if e.vehicle and not (e.mosaic or e.is_whole)]
        if other.mosaic is not None:
            self._add_outline(other, current)
        if self.mosaic and unplaced:
            self.doubt_m = max(self.doubt_m, self.mosaic.shape.distance(unplaced[0]))
        self.is_whole &= other.is_whole
        areas_m2 = (self.largest_m2, other.largest_m2, self.mosaic.area_m2 if self.mosaic else None)
        self.largest_m2 = max(filter(None, areas_m2), default=None)
        self._add_observations(other, current, was_alone)
        if other.evidence.jpeg and other.photo_score > BETTER_PHOTO * self.photo_score:
            self.evidence, self.photo_origin = other.evidence, other.photo_origin
            self.photo_score = other.photo_score
        if self.fix is None:
            self.fix, self.vehicle = other.fix, other.vehicle
        elif other.fix is not None:
            covering_m = float(shapely.distance(self.vehicle, other.vehicle)) + other.fix.error_m
            self.fix = replace(self.fix, error_m=max(self.fix.error_m, covering_m))

    def withdraw_outline(self, contradiction: Contradiction) -> None:
        """The pose that placed it was wrong. It becomes a point at the vehicle."""
        assert self.fix is not None
        self.fix = replace(self.fix, error_m=contradiction.widened(self.fix.error_m))
        self.mosaic = self._observed = None
        self.has_scale = contradiction.has_scale
        self.observations = [
            replace(seen, outline=None, uncertainty_m=self.fix.error_m)
            for seen in self.observations
        ]
        self.unlogged_from_s = -math.inf

    def _add_outline(self, other: Event, current: Current) -> None:
        is_newer = self.mosaic is None or other.outline_s >= self.outline_s
        earlier, later = (self, other) if is_newer else (other, self)
        mosaic, error_m, doubt_m = later.mosaic, later.outline_error_m, later.doubt_m
        is_same_pass = later.outline_s - earlier.outline_s <= PASS_GAP_S
        pass_s = (
            min(earlier._pass_s, later._pass_s)
            if earlier.mosaic and is_same_pass
            else later._pass_s
        )
        # In a current, where the oil was on an earlier pass says little of its shape now.
        if mosaic and (before := earlier.mosaic) and (is_same_pass or not current.speed_mps):
            if is_same_pass:
                mosaic, doubt_m = before.then(mosaic, current), max(doubt_m, earlier.doubt_m)
                carried_m = abs(mosaic.carried_m) - current.speed_mps * (mosaic.time_s - pass_s)
                # A camera that cannot move is sure of the place, so that was all drift.
                doubt_m = max(doubt_m, carried_m * (later.heading_source != "fixed"))
            else:
                mosaic = replace(
                    before.then(replace(mosaic, drift_mps=None), current), carried_m=0j
                )
                doubt_m = (
                    doubt_m if mosaic.shape is later.outline else max(doubt_m, earlier.doubt_m)
                )
            if mosaic.shape is not later.outline:
                share = before.area_m2 / (before.area_m2 + (later.mosaic or before).area_m2)
                error_m += share * (earlier.outline_error_m - error_m)
        self.mosaic, self.outline_error_m, self.doubt_m = mosaic, error_m, doubt_m
        self.heading_source, self._pass_s = later.heading_source, pass_s

    def _add_observations(self, other: Event, current: Current, was_alone: bool) -> None:
        """`was_alone` says that the mosaic held the latest observation and no other."""
        for seen in other.observations:
            last = self.observations[-1]
            self.unlogged_from_s = min(self.unlogged_from_s, seen.first_s, last.first_s)
            added = other._observed if seen is other.observations[-1] else None
            added = added or (seen.outline and Mosaic(seen.outline, seen.last_s, seen.outline.area))
            follows_on = last.first_s - PASS_GAP_S <= seen.first_s <= last.last_s + PASS_GAP_S
            follows_on &= seen.first_s >= last.first_s or not self.observations[1:]
            if not follows_on or seen.last_s - last.first_s > _LONGEST_OBSERVATION_S:
                self.observations.append(seen)
                self.observations.sort(key=lambda each: each.first_s)
                self._observed = added if self.observations[-1] is seen else self._observed
                continue
            if was_alone and other.mosaic is other._observed:
                self._observed = self.mosaic
            elif self._observed and added:
                earlier, later = sorted((self._observed, added), key=lambda each: each.time_s)
                self._observed = earlier.then(later, current)
            observed = self._observed = self._observed or added
            areas_m2 = (last.area_m2, seen.area_m2, observed.area_m2 if observed else None)
            self.observations[-1] = Observation(
                min(last.first_s, seen.first_s),
                max(last.last_s, seen.last_s),
                observed.shape if observed else last.outline,
                max(filter(None, areas_m2), default=None),
                self.uncertainty_m if observed else seen.uncertainty_m,
            )
