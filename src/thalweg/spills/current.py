"""Where the river could have carried a slick."""

import cmath
import math
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.config import SpillConfig

# A stated current is never exact: it may be this much faster, or this far to one side.
_LEEWAY = 0.25
FASTEST_RIVER_MPS = 2.5  # unless a faster current is stated


@dataclass(frozen=True)
class Current:
    speed_mps: float
    velocity_mps: complex  # zero if its direction is not stated

    @classmethod
    def of(cls, settings: SpillConfig) -> "Current":
        speed_mps, towards_deg = settings.current_mps, settings.current_towards_deg
        if towards_deg is None:
            return cls(speed_mps, 0j)
        return cls(speed_mps, cmath.rect(speed_mps, math.radians(90 - towards_deg)))

    def farthest_m(self, seconds: float) -> float:
        return self.speed_mps * abs(seconds) * (1 + 2 * _LEEWAY)

    def carried(self, shape: BaseGeometry, seconds: float) -> BaseGeometry:
        return shifted(shape, self.velocity_mps * seconds)

    def followed(self, earlier: BaseGeometry, later: BaseGeometry, seconds: float) -> BaseGeometry:
        """`earlier`, carried along unless it fits `later` better where it was, as at a leak."""
        if (carried := self.carried(earlier, seconds)) is earlier:
            return earlier
        return max(carried, earlier, key=lambda shape: shape.intersection(later).area)

    def miss_m(self, earlier: BaseGeometry, later: BaseGeometry, seconds: float) -> float:
        """How far `later` lies outside all that `earlier` could have reached. Oil may snag, too."""
        drift_m = self.speed_mps * abs(seconds)
        if not self.velocity_mps:
            return max(float(earlier.distance(later)) - (1 + _LEEWAY) * drift_m, 0)
        ends = [
            shifted(earlier, self.velocity_mps * seconds * complex(1 + _LEEWAY, side * _LEEWAY))
            for side in (-1, 1)
        ]
        return float(shapely.GeometryCollection([earlier, *ends]).convex_hull.distance(later))


def shifted(shape: BaseGeometry, by_m: complex) -> BaseGeometry:
    return (
        shapely.transform(shape, lambda points: np.add(points, (by_m.real, by_m.imag)))
        if by_m
        else shape
    )
