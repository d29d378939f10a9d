"""The pixels that each cell could cover, given the errors of the pose."""

import cmath
import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.geometry.view import View

_PARTS = 6
_ALONG = np.linspace(0, 1, _PARTS + 1, dtype=np.float32)
# From a cell's four corners to those of its parts.
_PARTS_FROM_CORNERS = np.kron(*[np.array([1 - _ALONG, _ALONG])] * 2)


class Coverage(NamedTuple):
    blocked: Mask  # takes in a pixel that is not water
    whole: Mask  # lies wholly in view
    # The same two, without the margins for timing and rounding.
    surely_blocked: Mask
    nearly_whole: Mask


def coverage(
    water: Mask, view: View, east_m: Floats, north_m: Floats, range_m: Floats, wanted: Mask
) -> Coverage:
    """Of the `wanted` cells between these lines."""
    sums, (width, height) = cv2.integral(water), view.size
    pixels, by_tilt_px, by_timing_px = _projected(view, east_m, north_m, range_m)
    margin_px, core_px = by_tilt_px + by_timing_px, by_tilt_px - 0.5
    boxes, cores = _boxes(pixels, margin_px), _boxes(pixels, core_px)
    (left, top), (right, bottom) = boxes
    touching = wanted & (right > 0) & (left < width - 1) & (bottom > 0) & (top < height - 1)
    whole, nearly_whole = (_in_view(view, each, touching) for each in (boxes, cores))
    blocked, surely_blocked = np.zeros_like(wanted), np.zeros_like(wanted)
    blocked[touching] = _holds_zero(sums, boxes, touching)

    # A cell's box is larger than the cell, so those at the water's edge are looked at in parts.
    edge = blocked & whole & cv2.dilate((whole & ~blocked).view(np.uint8), None).view(bool)
    parts = _boxes(_in_parts(pixels, edge), _in_parts(margin_px, edge))
    blocked[edge] = _holds_zero(sums, parts, np.s_[:]).any(axis=(1, 2))
    surely_blocked[blocked] = _holds_zero(sums, cores, blocked)
    return Coverage(blocked, whole, surely_blocked, nearly_whole)


def over_corners(pick: np.ufunc, corners: Floats) -> Floats:
    """For each cell, the least or the greatest of its four corners. NaN spreads."""
    merged = pick(corners[..., 1:, :], corners[..., :-1, :])
    return pick(merged[..., 1:], merged[..., :-1])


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
    by_timing_px = np.abs(np.array(later.pixels_of(east_m, north_m)) - pixels)
    by_timing_px[0] += timing.either_way_rad * view.lens.fx
    return pixels, by_tilt_px, by_timing_px


def _boxes(pixels: Floats, margin_px: Floats) -> tuple[Floats, Floats]:
    """Each cell's least column and row, and its greatest."""
    return over_corners(np.minimum, pixels - margin_px), over_corners(
        np.maximum, pixels + margin_px
    )


def _in_parts(at_corners: Floats, cells: Mask) -> Floats:
    """From the corners of all cells to the corners of the parts of these."""
    rows, columns = (index[:, None] for index in np.nonzero(cells))
    corners = at_corners[:, rows + np.array([0, 0, 1, 1]), columns + np.array([0, 1, 0, 1])]
    return (corners @ _PARTS_FROM_CORNERS).reshape(2, -1, _PARTS + 1, _PARTS + 1)


def _in_view(view: View, boxes: tuple[Floats, Floats], wanted: Mask) -> Mask:
    """Inside the frame, and clear of the hull."""
    ((left, top), (right, bottom)), (width, height) = boxes, view.size
    inside = wanted & (left > -0.5) & (right < width - 0.5) & (top > -0.5) & (bottom < height - 0.5)
    if view.hull is not None:
        inside[inside] = ~_holds_zero(cv2.integral(1 - view.hull), boxes, inside)
    return inside


def _holds_zero(sums: Floats, boxes: tuple[Floats, Floats], which: Mask | slice) -> Mask:
    """Whether each of those boxes holds a 0, from the integral image of a mask of 0 and 1."""
    rows, columns = sums.shape
    # Out to the next pixel centre on both sides: far off, half a pixel is most of a metre.
    x0, y0, x1, y1 = (
        np.clip(edge[which] + outward, 0, side - 1).astype(np.intp)
        for edges, outward in zip(boxes, (0, 2), strict=True)
        for edge, side in zip(edges, (columns, rows), strict=True)
    )
    at, above, below = sums.take, y0 * columns, y1 * columns
    count = at(below + x1) - at(above + x1) - at(below + x0) + at(above + x0)
    return count < (x1 - x0) * (y1 - y0)
