"""One patch in one frame, with as much of its place as is known."""

from collections.abc import Callable
from dataclasses import dataclass

import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.geometry.pose import Fix
from thalweg.spills.patches import Patch
from thalweg.spills.records import Evidence


@dataclass(frozen=True, eq=False)
class SpillDetection:
    """Its shapes are in the map's frame."""

    patch: Patch
    time_s: float
    origin: str
    evidence: Callable[[], Evidence]
    fix: Fix | None = None  # the vehicle's
    vehicle: shapely.Point | None = None
    outline: BaseGeometry | None = None
    field: BaseGeometry | None = None  # all that the frame could have placed
    error_m: float | None = None  # of the outline or, failing that, of the fix as the oil's place
    heading_source: str | None = None
