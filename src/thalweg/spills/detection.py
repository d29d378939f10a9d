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
    key: int = -1
    follows: tuple[int, ...] = ()  # the keys of earlier detections of the same oil
    fix: Fix | None = None  # the vehicle's, with the oil's distance in its error
    vehicle: shapely.Point | None = None
    outline: BaseGeometry | None = None
    field: BaseGeometry | None = None  # all that the frame could have placed
    error_m: float | None = None  # of the outline, by the stated errors of the pose
    doubt_m: float = 0.0  # more, for how the oil has seemed to move
    drift_mps: complex | None = None  # if it could be measured
    heading_source: str | None = None
    is_contradicted: bool = False  # the pictures have just shown the pose to be wrong
    has_scale: bool | None = None  # if so, whether its metres still hold
