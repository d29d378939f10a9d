"""Whether each road can be driven."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats, Mask
from thalweg.flood.extent import Extent
from thalweg.flood.road_file import Road

_STEP_M = 0.5
_MOST_STEPS = 20_000
_SHORTEST_FLOOD_M = 1.0
_MOST_UNSEEN_SHARE = 0.1
# Of water that the terrain rules out, and of holes in the mosaic, which are often over water.
_MOST_DOUBTED_M = 4.0


@dataclass(frozen=True)
class Verdict:
    road: Road
    status: Literal["flooded", "passable", "not seen"]
    length_m: float
    flooded_m: float = 0.0
    unseen_m: float = 0.0
    max_depth_m: float | None = None


def judge(road: Road, extent: Extent, blank: Mask) -> Verdict:
    """Where the picture is `blank`, a road is under a roof, in a hole, or under glare off water."""
    datum = extent.frame.datum
    line = datum.on_map(road.line)
    length_m = float(line.length)
    if road.structure:
        return Verdict(road, "not seen", length_m, unseen_m=length_m)
    count = int(min(np.ceil(length_m / _STEP_M), _MOST_STEPS))
    east, north = _evenly_along(line, count)
    _, cells = extent.frame.cells(np.column_stack(datum.to_degrees(east, north)[::-1]))

    def metres(where: Mask) -> float:
        return length_m * np.count_nonzero(where) / count

    wet = extent.flooded[cells]
    flooded_m, unseen_m = metres(wet), length_m - metres(extent.seen[cells])
    depths_m = [] if extent.depth_m is None else [d for d in extent.depth_m[cells][wet] if d >= 0]
    if flooded_m >= min(_SHORTEST_FLOOD_M, length_m / 2):
        return Verdict(
            road,
            "flooded",
            length_m,
            flooded_m,
            unseen_m,
            float(max(depths_m)) if depths_m else None,
        )
    is_doubted = metres(extent.shown[cells] | ~extent.seen[cells] | blank[cells]) > min(
        _MOST_DOUBTED_M, length_m / 2
    )
    is_seen = unseen_m <= _MOST_UNSEEN_SHARE * length_m and not is_doubted
    return Verdict(road, "passable" if is_seen else "not seen", length_m, flooded_m, unseen_m)


def _evenly_along(line: BaseGeometry, count: int) -> tuple[Floats, Floats]:
    """Shapely would walk from the line's start for each point."""
    corners, parts = shapely.get_coordinates(shapely.get_parts(line), return_index=True)
    steps_m = np.hypot(*np.diff(corners, axis=0).T) * (np.diff(parts) == 0)
    reached_m = np.concatenate([[0], steps_m.cumsum()])
    wanted_m = (np.arange(count) + 0.5) * reached_m[-1] / count
    east, north = (np.interp(wanted_m, reached_m, axis) for axis in corners.T)
    return east, north
