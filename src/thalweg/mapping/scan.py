"""How far the water is free on each bearing, as a laser scanner would report it."""

import math

import cv2
import numpy as np

from thalweg.arrays import Floats
from thalweg.mapping.grid import OCCUPIED, Grid, overlap
from thalweg.mapping.observation import GridObservation

BEAMS = 360
BEARINGS_RAD = np.linspace(-math.pi, math.pi, BEAMS, endpoint=False)

_CLEAR, _STOP = 1, 2


def free_ranges_m(
    grid: Grid, observation: GridObservation, east_m: float, north_m: float, yaw_rad: float
) -> Floats:
    """From the vehicle, anticlockwise from astern. NaN on a bearing that is not in view."""
    states = np.zeros(grid.cells.shape, np.uint8)
    own, seen = overlap(
        (grid.row, grid.column), states.shape, observation.corner, observation.clear.shape
    )
    states[own] = observation.clear[seen] + _STOP * observation.blocked[seen].view(np.uint8)
    states[grid.cells == OCCUPIED] = _STOP
    steps_m = np.arange(0, len(states) / 2 - 1, 0.5, dtype=np.float32) * grid.cell_m
    turned = (BEARINGS_RAD + yaw_rad).astype(np.float32)[:, None]
    columns, rows = (
        (np.float32(at_m - corner_m) + steps_m * along(turned)) * (1 / grid.cell_m)
        for at_m, corner_m, along in zip(
            (east_m, north_m), grid.origin_m, (np.cos, np.sin), strict=True
        )
    )
    beams = cv2.remap(states, columns - 0.5, rows - 0.5, cv2.INTER_NEAREST)
    stops, clear = beams == _STOP, beams == _CLEAR
    last_clear_m = np.where(clear.any(axis=1), steps_m[::-1][clear[:, ::-1].argmax(axis=1)], 0)
    # A beam that only clips a corner of the view says nothing of what is on that bearing.
    open_m = np.where(last_clear_m > last_clear_m.max() / 2, last_clear_m, np.nan)
    # The step before the first stop is the last one known to be short of it.
    stop_m = steps_m[np.maximum(stops.argmax(axis=1) - 1, 1)]
    return np.where(stops.any(axis=1), stop_m, open_m).astype(np.float32)
