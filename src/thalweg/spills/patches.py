"""The oil in one frame, and where on the water it lies."""

import math
from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats, Mask
from thalweg.geometry.view import View
from thalweg.inference.segmenter import OIL_NUMBERS, SPILL_CLASSES, Segmentation

_IS_OIL = np.isin(np.arange(256), OIL_NUMBERS).astype(np.uint8)
_SPECK_SHARE = 0.001
# Nearer the horizon than this, one pixel or a slight tilt spans metres.
_SHALLOWEST_RAD = math.radians(4)
_MOST_TILT_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Patch:
    mask: Mask
    pixels: Counter[str]  # by class
    confidence: float
    outline: BaseGeometry | None = None  # on the water, in the view's frame


def find_patches(spill: Segmentation, view: View | None, min_frame_share: float) -> list[Patch]:
    oil = cv2.LUT(spill.classes, _IS_OIL)
    if view is not None and oil.any():
        descent = view.descent_of(view.lens.rays)
        oil &= descent > -math.sin(view.tilt_error_rad)
    if np.count_nonzero(oil) < min_frame_share * oil.size:
        return []
    _, regions, stats, _ = cv2.connectedComponentsWithStats(oil)
    least_px = min(_SPECK_SHARE, min_frame_share) * oil.size
    patches = []
    for index in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= least_px) + 1:
        mask = regions == index
        counts = np.bincount(spill.classes[mask], minlength=len(SPILL_CLASSES))
        pixels = Counter({SPILL_CLASSES[n]: int(counts[n]) for n in OIL_NUMBERS if counts[n]})
        outline = None
        if view is not None:
            steep_rad = max(_SHALLOWEST_RAD, view.tilt_error_rad / _MOST_TILT_SHARE)
            outline = _outline(mask & (descent > math.sin(steep_rad)), view)
        patches.append(Patch(mask, pixels, float(spill.confidence[mask].mean()) / 255, outline))
    return patches


def projection_error_m(outline: BaseGeometry, view: View, heading_error_rad: float) -> float:
    """How far the camera's own errors could move the outline's centre."""
    range_m = math.hypot(outline.centroid.x - view.east_m, outline.centroid.y - view.north_m)
    tilt_m = (range_m**2 + view.height_m**2) / view.height_m * view.tilt_error_rad
    height_m = range_m * view.height_error_m / view.height_m
    return math.hypot(tilt_m + height_m, range_m * heading_error_rad)


def _outline(mask: Mask, view: View) -> BaseGeometry | None:
    contours, links = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    shells: list[BaseGeometry] = []
    holes: list[BaseGeometry] = []
    for index, contour in enumerate(contours):
        if len(contour) >= 3:
            ring = shapely.make_valid(shapely.Polygon(contour[:, 0]))
            (shells if links[0, index, 3] < 0 else holes).append(ring)
    # Contours run through the centres of the edge pixels.
    shape = shapely.union_all(shells).buffer(0.5, quad_segs=1)
    shape = shape.difference(shapely.union_all(holes).buffer(-0.5, quad_segs=1))

    def onto_water(pixels: Floats) -> Floats:
        return view.water_points_of(view.lens.unproject(pixels))

    # A straight edge in the image is a curve on the water.
    laid = shapely.transform(shape.simplify(0.5).segmentize(12), onto_water)
    if laid.is_empty or not np.isfinite(shapely.get_coordinates(laid)).all():
        return None
    laid = shapely.make_valid(laid).buffer(0)
    return None if laid.is_empty else laid
