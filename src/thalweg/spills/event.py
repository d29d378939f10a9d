"""All that has been seen of one slick, or one drift of litter. Shapes are in the map's frame."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field, replace

import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.geometry.pose import Fix
from thalweg.spills.current import Current
from thalweg.spills.detection import SpillDetection
from thalweg.spills.records import WASTE, Evidence, Observation

_BETTER_PHOTO = 1.2
_OUTLINE_TOLERANCE = 0.005
# A longer gap begins a new pass.
_PASS_GAP_S = 15.0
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
    outline: BaseGeometry | None = None
    outline_s: float = 0.0  # when the outline was where it is
    outline_error_m: float = 0.0
    heading_source: str | None = None
    largest_m2: float | None = None  # in any one frame or pass
    fix: Fix | None = None  # where the vehicle first was, with the oil's distance in its error
    vehicle: shapely.Point | None = None
    evidence: Evidence = field(default_factory=Evidence)  # until it is logged
    photo_origin: str = ""
    photo_score: float = 0.0
    has_followed_camera: bool = False
    unlogged_from_s: float = -math.inf

    @classmethod
    def of(cls, detection: SpillDetection, best_score: float = 0.0) -> Event:
        patch, fix, time_s = detection.patch, detection.fix, detection.time_s
        score = patch.confidence * patch.pixels.total()
        area_m2 = None if patch.outline is None else patch.outline.area
        return cls(
            first_s=time_s,
            last_s=time_s,
            sightings=1,
            pixels=patch.pixels.copy(),
            confidence_sum=score,
            observations=[
                Observation(time_s, time_s, detection.outline, area_m2, detection.error_m)
            ],
            outline=detection.outline,
            outline_s=time_s,
            outline_error_m=detection.error_m or 0.0,
            heading_source=detection.heading_source,
            largest_m2=area_m2,
            fix=fix and Fix(fix.lat, fix.lon, detection.error_m or fix.error_m),
            vehicle=detection.vehicle,
            evidence=detection.evidence() if score > _BETTER_PHOTO * best_score else Evidence(),
            photo_origin=detection.origin,
            photo_score=score,
        )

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
        if other.outline is not None:
            self._add_outline(other, current)
        areas_m2 = (self.largest_m2, other.largest_m2, self.outline.area if self.outline else None)
        self.largest_m2 = max(filter(None, areas_m2), default=None)
        self._add_observations(other.observations, current)
        if other.evidence.jpeg and other.photo_score > _BETTER_PHOTO * self.photo_score:
            self.evidence, self.photo_origin = other.evidence, other.photo_origin
            self.photo_score = other.photo_score
        if self.fix is None:
            self.fix, self.vehicle = other.fix, other.vehicle
        elif other.fix is not None:
            covering_m = float(shapely.distance(self.vehicle, other.vehicle)) + other.fix.error_m
            self.fix = replace(self.fix, error_m=max(self.fix.error_m, covering_m))

    def could_be(self, detection: SpillDetection) -> bool:
        """For when one of the two has no outline: whether their places allow it."""
        if detection.vehicle is None or (self.fix is None and self.outline is None):
            return True
        if self.outline is not None:
            return bool(detection.vehicle.distance(self.outline) <= (detection.error_m or 0))
        assert self.fix is not None
        if detection.outline is not None:
            return bool(detection.outline.distance(self.vehicle) <= self.fix.error_m)
        return bool(detection.vehicle.distance(self.vehicle) <= (detection.error_m or 0))

    def _add_outline(self, other: Event, current: Current) -> None:
        is_newer = self.outline is None or other.outline_s >= self.outline_s
        earlier, later = (self, other) if is_newer else (other, self)
        outline, error_m = later.outline, later.outline_error_m
        seconds = later.outline_s - earlier.outline_s
        # In a current, where the oil was on an earlier pass says little of its shape now.
        if outline and earlier.outline and not (current.speed_mps and seconds > _PASS_GAP_S):
            share = earlier.outline.area / (earlier.outline.area + outline.area)
            error_m += share * (earlier.outline_error_m - error_m)
            outline = _joined(current.followed(earlier.outline, outline, seconds), outline)
        self.outline, self.outline_error_m = outline, error_m
        self.outline_s, self.heading_source = later.outline_s, later.heading_source

    def _add_observations(self, more: list[Observation], current: Current) -> None:
        for seen in more:
            last = self.observations[-1]
            self.unlogged_from_s = min(self.unlogged_from_s, seen.first_s, last.first_s)
            follows_on = last.first_s <= seen.first_s <= last.last_s + _PASS_GAP_S
            if not follows_on or seen.last_s - last.first_s > _LONGEST_OBSERVATION_S:
                self.observations.append(seen)
                self.observations.sort(key=lambda each: each.first_s)
                continue
            outline = last.outline or seen.outline
            if last.outline and seen.outline:
                followed = current.followed(last.outline, seen.outline, seen.last_s - last.last_s)
                outline = _joined(followed, seen.outline)
            self.observations[-1] = Observation(
                last.first_s,
                max(last.last_s, seen.last_s),
                outline,
                outline.area
                if outline
                else max(filter(None, (last.area_m2, seen.area_m2)), default=None),
                self.outline_error_m if outline else seen.uncertainty_m,
            )


def _joined(one: BaseGeometry, other: BaseGeometry) -> BaseGeometry:
    merged = shapely.union(one, other)
    # By its mean width as well, or a long ribbon would be straightened out of its bed.
    size_m = min(math.sqrt(merged.area), 8 * merged.area / merged.length)
    return merged.simplify(_OUTLINE_TOLERANCE * size_m)
