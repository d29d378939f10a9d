"""Scores a grid in the boat's true frame, and makes the plain grid that it is compared with."""

import cmath
import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.geometry.view import View
from thalweg.mapping.grid import FREE
from thalweg.pipeline.api import Result
from thalweg.sim.scene import Scene

_SCORED_M = 15.0
_NEAR_M = 8.0
_OPEN_M = 1.0
# Counting all the land behind the shore would flatter the share.
_SHORE_M = 1.0


@dataclass(frozen=True, eq=False)
class GroundTruth:
    """The truth at an image's stamp."""

    scene: Scene
    place_m: complex
    yaw_rad: float
    view: View  # the camera's true one, at the exposure
    water: Mask  # the true mask


def tally(result: Result, truth: GroundTruth) -> Counter[str]:
    """A grid with no pose is all unknown, and its open water counts against it."""
    grid, believed = result.grid, result.view
    assert grid
    half_m = len(grid.cells) * grid.cell_m / 2
    believed_m = complex(*result.position_m or np.add(grid.origin_m, half_m))
    believed_rad = math.radians(90 - (result.heading_deg or 0))
    east_m, north_m = (
        (np.arange(count) + 0.5) * grid.cell_m + start_m - at_m
        for count, start_m, at_m in zip(
            grid.cells.shape[::-1], grid.origin_m, (believed_m.real, believed_m.imag), strict=True
        )
    )
    offsets = east_m.astype(np.float32) + 1j * north_m.astype(np.float32)[:, None]
    scored = np.abs(offsets) <= _SCORED_M
    offsets = offsets[scored]
    spots = truth.place_m + offsets * cmath.rect(1, truth.yaw_rad - believed_rad)
    in_view, shows_water = _looked_up(truth.water, truth.view, spots)

    east, north = spots.real.copy(), spots.imag.copy()
    inland_m = truth.scene.inland_m(east, north)
    is_solid, is_open = inland_m > -grid.cell_m / 2, inland_m < -_OPEN_M
    is_afloat = np.zeros_like(is_solid)
    for obstacle in truth.scene.obstacles:
        reach_m = obstacle.radius_m + obstacle.length_m / 2 + _OPEN_M
        near = np.flatnonzero(
            (np.abs(east - obstacle.east_m) < reach_m)
            & (np.abs(north - obstacle.north_m) < reach_m)
        )
        distance_m = obstacle.distance_m(east[near], north[near])
        counts = in_view[near] | (not any(obstacle.drift_mps))
        is_solid[near] |= (distance_m < grid.cell_m / 2) & counts
        is_afloat[near] |= (distance_m < grid.cell_m / 2) & (obstacle.kind != "pier")
        is_open[near] &= distance_m > _OPEN_M
    is_afloat &= in_view & (np.abs(offsets) <= _NEAR_M)
    is_open &= shows_water & (np.abs(offsets) <= _NEAR_M)

    free = {"thalweg": grid.cells[scored] == FREE}
    if believed and result.water:
        unthresholded = (result.water.classes == 1) | (result.water.confidence < 128)
        free["plain"] = _looked_up(unthresholded, believed, believed_m + offsets)[1]
    kinds = {"solid": is_solid & (inland_m < _SHORE_M), "afloat": is_afloat, "open": is_open}
    counted = Counter({kind: int(cells.sum()) for kind, cells in kinds.items()})
    for name, is_free in free.items():
        counted.update(
            {f"{name} {kind}": int((is_free & cells).sum()) for kind, cells in kinds.items()}
        )
        counted[f"{name} inland"] = int((is_free & (inland_m >= _SHORE_M)).sum())
    return counted


def _looked_up(water: Mask, view: View, spots: Floats) -> tuple[Mask, Mask]:
    """Whether each spot is in the frame, and whether its one pixel is water."""
    columns, rows = (np.rint(axis) for axis in view.pixels_of(spots.real, spots.imag))
    inside = (columns >= 0) & (columns < water.shape[1]) & (rows >= 0) & (rows < len(water))
    wet = np.zeros_like(inside)
    wet[inside] = water[rows[inside].astype(int), columns[inside].astype(int)]
    return inside, wet
