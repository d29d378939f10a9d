"""What one water mask shows of each cell.

Cells are projected into the image, not pixels onto the water, so that no pixel can fall between
two samples: a cell is clear only if every pixel that it might cover is water.
"""

import cmath
import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.config import GridConfig
from thalweg.geometry.view import View
from thalweg.inference.segmentation import Segmentation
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
    # These two leave out the margin for timing, which comes and goes with every wave.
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
    range_m = np.hypot(
        (east_m - view.east_m).astype(np.float32), (north_m - view.north_m).astype(np.float32)
    )
    cell_range_m = _over_corners(np.maximum, range_m)
    near = cell_range_m <= farthest_m
    if view.hull is not None:
        # The hull is like the frame's edge: it neither blocks a cell nor clears it.
        water = replace(water, classes=water.classes | view.hull)
    sums = cv2.integral(water.classes), None if view.hull is None else cv2.integral(view.hull)
    pixels, by_tilt_px, by_timing_px = _projected(view, east_m, north_m, range_m)
    blocked, whole = _covered(pixels, by_tilt_px + by_timing_px, near, *sums)
    surely_blocked, nearly_whole = _covered(pixels, by_tilt_px, near, *sums)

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


def _projected(
    view: View, east_m: Floats, north_m: Floats, range_m: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each point's column and row, and how far the errors of tilt and of timing could move them."""
    timing, tilt = view.timing, math.tan(view.tilt_error_rad)
    # A wrong tilt or height moves a point in the image just as lifting or sinking it would.
    lift_m = range_m * tilt + view.height_margin_m
    # Right under the camera, a wrong tilt moves the point along the water instead.
    shift_rad = view.height_m * tilt / np.maximum(range_m, view.height_m)
    lift_m += shift_rad * view.height_m
    # An error of timing is one number, which moves, turns and tilts the camera all at once.
    facing = cmath.rect(1, view.timing_yaw_rad)
    velocity_mps = view.travel.velocity_mps or facing
    moved_m = timing.position_m * velocity_mps / abs(velocity_mps)
    axis = complex(timing.roll_rad, timing.pitch_rad) * facing
    turn = cv2.Rodrigues(np.array([axis.real, axis.imag, timing.yaw_rad]))[0]
    later = replace(
        view.moved(moved_m.real, moved_m.imag), world_from_camera=turn @ view.world_from_camera
    )

    pixels = np.array(view.pixels_of(east_m, north_m))
    by_tilt_px = np.abs(np.array(view.pixels_of(east_m, north_m, lift_m)) - pixels)
    by_tilt_px[0] += shift_rad * view.lens.fx
    return pixels, by_tilt_px, np.abs(np.array(later.pixels_of(east_m, north_m)) - pixels)


def _covered(
    pixels: Floats, margin_px: Floats, near: Mask, water_sums: Floats, hull_sums: Floats | None
) -> tuple[Mask, Mask]:
    """The cells that take in any pixel that is not water, and those that are wholly in view."""
    left, top = _over_corners(np.minimum, pixels - margin_px)
    right, bottom = _over_corners(np.maximum, pixels + margin_px)
    height, width = water_sums.shape[0] - 1, water_sums.shape[1] - 1
    touching = near & (right > 0) & (left < width - 1) & (bottom > 0) & (top < height - 1)
    whole = (
        touching & (left > -0.5) & (right < width - 0.5) & (top > -0.5) & (bottom < height - 0.5)
    )
    x0, x1 = _pixel_span(left[touching], right[touching], width)
    y0, y1 = _pixel_span(top[touching], bottom[touching], height)

    def count(sums: Floats) -> Floats:
        at, above, below = sums.take, y0 * (width + 1), y1 * (width + 1)
        return at(below + x1) - at(above + x1) - at(below + x0) + at(above + x0)

    if hull_sums is not None:
        whole[touching] &= count(hull_sums) == 0
    blocked = np.zeros_like(touching)
    blocked[touching] = count(water_sums) < (x1 - x0) * (y1 - y0)
    return blocked, whole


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


def _over_corners(pick: np.ufunc, corners: Floats) -> Floats:
    """For each cell, the least or the greatest of its four corners. NaN spreads."""
    merged = pick(corners[..., 1:, :], corners[..., :-1, :])
    return pick(merged[..., 1:], merged[..., :-1])


def _pixel_span(low: Floats, high: Floats, side: int) -> tuple[Floats, Floats]:
    """Out to the next pixel centre on both sides: far off, half a pixel is most of a metre."""
    return np.maximum(low, 0).astype(np.intp), np.minimum(high + 2, side).astype(np.intp)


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
