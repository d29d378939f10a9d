"""What one water mask shows of each cell.

Cells are projected into the image, not pixels onto the water, so that no pixel can fall between
two samples: a cell is clear only if every pixel that it might cover is water.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.config import GridConfig
from thalweg.geometry.view import View
from thalweg.inference.segmentation import Segmentation
from thalweg.mapping import footprints
from thalweg.mapping.grid import Grid, overlap

# The model finds most objects of this width, and few smaller ones.
_SMALLEST_OBJECT_PX = 4
_SURE = 128
# The model hedges right at a waterline, so its confidence is read a little higher up.
_HEDGE_PX = 4
_FLANK_PX, _FLANK_M = 4, 0.3
# An obstacle's body lies behind its waterline, where the camera cannot see the water.
_BODY_M = 0.6
_FAR_SHORE_REACHES = 3


@dataclass(frozen=True, eq=False)
class GridObservation:
    corner: tuple[int, int]  # row and column of the first cell
    clear: Mask  # all water
    # These two leave out the margins for timing and rounding, which come and go with every wave.
    nearly_clear: Mask
    surely_blocked: Mask
    blocked: Mask  # partly covered by something else: an obstacle, what it hides, or doubt
    contact: Mask  # where an obstacle meets the water
    hidden: Mask  # blocked, but with no reason to think that the obstacle is here
    underfoot: Mask  # blocked, and about to pass out of view under the bow
    camera_m: complex
    underfoot_m: float  # the range within which that is so
    sight_m: float  # the range beyond which even open water may not be clear

    def on(self, grid: Grid, layer: Mask) -> Mask:
        """One of its layers, laid on a grid's cells."""
        own, seen = overlap((grid.row, grid.column), grid.cells.shape, self.corner, layer.shape)
        placed = np.zeros(grid.cells.shape, bool)
        placed[own] = layer[seen]
        return placed


def reach_m(view: View, settings: GridConfig) -> float:
    """How far off the smallest obstacle can still be seen, within the grid."""
    resolved_m = (
        settings.smallest_obstacle_m * min(view.lens.fx, view.lens.fy) / _SMALLEST_OBJECT_PX
    )
    return min(resolved_m, settings.size_m / 2)


def observe(water: Segmentation, view: View, settings: GridConfig) -> GridObservation:
    view.require_fit(water.classes)
    cell_m, farthest_m = settings.cell_m, reach_m(view, settings)
    rows, columns = _cells_in_view(view, farthest_m, cell_m)
    east_m, north_m = columns[None, :] * cell_m, rows[:, None] * cell_m
    range_m = np.sqrt(
        np.square(east_m - view.east_m, dtype=np.float32)
        + np.square(north_m - view.north_m, dtype=np.float32)
    )
    cell_range_m = footprints.over_corners(np.maximum, range_m)
    near = cell_range_m <= farthest_m
    if view.hull is not None:
        # The hull is like the frame's edge: it neither blocks a cell nor clears it.
        water = replace(water, classes=water.classes | view.hull)
    blocked, whole, surely_blocked, nearly_whole = footprints.coverage(
        water.classes, view, east_m, north_m, range_m, near
    )

    contact = np.zeros_like(near)
    points = _contact_points(water, view, farthest_m)
    column, row = (np.floor(points / cell_m).astype(int) - (columns[0], rows[0])).T
    inside = (row >= 0) & (row < len(rows) - 1) & (column >= 0) & (column < len(columns) - 1)
    contact[row[inside], column[inside]] = True
    reach = np.ones((2 * round(_BODY_M / cell_m) + 1,) * 2, np.uint8)
    body = cv2.dilate(contact.view(np.uint8), reach).view(bool)
    # An obstacle whose waterline has passed under the frame's edge shows no contact.
    underfoot_m = 2 * float(cell_range_m.min(where=whole, initial=np.inf)) + _BODY_M
    at_the_bow = cell_range_m < underfoot_m
    return GridObservation(
        corner=(int(rows[0]), int(columns[0])),
        clear=whole & ~blocked & ~contact,
        nearly_clear=nearly_whole & ~surely_blocked & ~contact,
        surely_blocked=surely_blocked | contact,
        blocked=blocked,
        contact=contact,
        hidden=blocked & ~body & ~at_the_bow,
        underfoot=blocked & at_the_bow,
        camera_m=complex(view.east_m, view.north_m),
        underfoot_m=underfoot_m,
        sight_m=min(farthest_m, _margin_limit_m(view, farthest_m)),
    )


def _margin_limit_m(view: View, farthest_m: float) -> float:
    """Beyond this, a cell's margin takes in a shore that is too far off to be an obstacle."""
    margin_rad = view.tilt_error_rad + math.hypot(view.timing.roll_rad, view.timing.pitch_rad)
    margin_rad += 1 / view.lens.fy + view.height_m / (_FAR_SHORE_REACHES * farthest_m)
    return (view.height_m - view.height_margin_m) / margin_rad


def _cells_in_view(view: View, farthest_m: float, cell_m: float) -> tuple[Floats, Floats]:
    """The lines of the lattice that bound the camera's field, by row and by column."""
    rays = view.world_from_camera[:2] @ view.lens.rays[::16, ::16].reshape(-1, 3).T
    bearings = rays / (np.sqrt(np.square(rays).sum(axis=0)) + 1e-9)
    # Widened for the pixels between those sampled.
    low = np.maximum(np.fmin.reduce(bearings, axis=1, initial=0.08) - 0.08, -1) * farthest_m
    high = np.minimum(np.fmax.reduce(bearings, axis=1, initial=-0.08) + 0.08, 1) * farthest_m
    columns, rows = (
        np.arange(math.floor((at + least) / cell_m), math.floor((at + most) / cell_m) + 2)
        for at, least, most in zip((view.east_m, view.north_m), low, high, strict=True)
    )
    return rows, columns


def _contact_points(water: Segmentation, view: View, farthest_m: float) -> Floats:
    """Where confident not-water has water right beneath it."""
    upright = slice(None, None, 1 if view.world_from_camera[2, 1] <= 0 else -1)
    classes, confidence, rays = (
        a[upright] for a in (water.classes, water.confidence, view.lens.rays)
    )
    rows, columns = np.divmod(np.flatnonzero(classes[1:] > classes[:-1]), classes.shape[1])
    if view.hull is not None:
        afloat = view.hull[upright][rows + 1, columns] == 0
        rows, columns = rows[afloat], columns[afloat]
    above = (np.maximum(rows - np.arange(_HEDGE_PX)[:, None], 0), columns)
    sure = ((classes[above] == 0) & (confidence[above] >= _SURE)).any(axis=0)
    rows, columns = rows[sure], columns[sure]
    points = view.water_points_of(rays[rows, columns] + rays[rows + 1, columns])
    range_m = np.hypot(*(points - (view.east_m, view.north_m)).T)
    # A rounded flank also has water beneath it, but stands above a waterline that is nearer.
    drop_px = np.fmax(_FLANK_M * view.lens.fy * view.height_m / (range_m**2 + 1e-6), 0) + 2
    lower = np.minimum(rows + drop_px, len(classes) - 1).astype(np.intp)
    left = np.maximum(columns - _FLANK_PX, 0)
    right = np.minimum(columns + _FLANK_PX, classes.shape[1] - 1)
    is_flank = (classes[lower, left] == 0) | (classes[lower, right] == 0)
    return points[(range_m <= farthest_m) & ~is_flank]
