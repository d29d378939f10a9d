"""The grid as a laser scanner would report it, by REP 117."""

import math
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.mapping.grid import FREE, Grid
from thalweg.mapping.observation import GridObservation

BEAMS = 360
RANGE_MIN_M = 0.01
_ANGLES_RAD = np.linspace(-math.pi, math.pi, BEAMS, endpoint=False)
_ANGLES_RAD.flags.writeable = False
_FREE, _STOP = 1, 2


@dataclass(frozen=True, eq=False)
class Scan:
    """How far the boat could go on each bearing, anticlockwise from the bow.

    A range is +inf where the grid is free from the near edge of the camera's view to `range_max_m`,
    the limit of sight, and NaN where that is not known. The nearest is `np.nanmin(scan.ranges_m)`.
    """

    angles_rad: Floats
    ranges_m: Floats
    range_max_m: float


def scan_of(
    grid: Grid,
    stops: Mask,
    observation: GridObservation,
    place_m: complex,
    yaw_rad: float,
) -> Scan:
    """A beam ends at the first of the `stops`."""
    states = (grid.cells == FREE).view(np.uint8)
    states[stops] = _STOP
    lever_m, step_m = abs(observation.camera_m - place_m), grid.cell_m / 2
    sight_m = max(observation.sight_m - lever_m, 4 * step_m)
    steps_m = np.arange(0, sight_m, step_m, dtype=np.float32)
    turned = (_ANGLES_RAD + yaw_rad).astype(np.float32)[:, None]
    columns, rows = (
        (np.float32(at_m - corner_m) + steps_m * axis(turned)) * (1 / grid.cell_m) - 0.5
        for at_m, corner_m, axis in zip(
            (place_m.real, place_m.imag), grid.origin_m, (np.cos, np.sin), strict=True
        )
    )
    along = partial(cv2.remap, map1=columns, map2=rows, interpolation=cv2.INTER_NEAREST)
    beams = along(states)  # beyond the grid's edge it gives 0
    # The step before each of these is the last one known to be short of it.
    stop_m = np.maximum(_first(beams == _STOP) - 1, 1) * step_m
    has_stop = (beams == _STOP).any(axis=1)
    # Next to the boat lies water that the camera cannot see, on any bearing.
    seen_from = _first(along(observation.on(grid, observation.clear).view(np.uint8)) > 0)
    last_free = _first((beams != _FREE) & (np.arange(len(steps_m)) >= seen_from[:, None])) - 1
    is_in_view = (last_free >= seen_from) & (
        seen_from * step_m <= observation.underfoot_m + lever_m
    )
    free_m = last_free * step_m * is_in_view
    # The far edge of the grid is ragged, and lags as the boat moves while it is being earned.
    open_m = np.sort(free_m[~has_stop & (free_m > sight_m / 2)])
    range_max_m = float(open_m[len(open_m) // 8] - grid.cell_m) if len(open_m) else sight_m
    ranges_m = np.where(has_stop & (stop_m <= range_max_m), stop_m, np.nan)
    ranges_m[(free_m >= range_max_m) & np.isnan(ranges_m)] = np.inf
    return Scan(_ANGLES_RAD, ranges_m.astype(np.float32), range_max_m)


def _first(found: Mask) -> Floats:
    """In each row; its length if there is none."""
    return np.where(found.any(axis=1), found.argmax(axis=1), found.shape[1])
