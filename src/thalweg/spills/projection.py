"""From pixels to shapes on the water."""

import math

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats, Mask
from thalweg.geometry.geodesy import M_PER_DEG
from thalweg.geometry.pose import Fix
from thalweg.geometry.view import View

# Nearer the horizon than this, one pixel or a slight tilt spans metres.
_SHALLOWEST_RAD = math.radians(2.3)
_MOST_TILT_SHARE = 0.25


def offset_m(start: Fix, end: Fix) -> complex:
    """East + north * 1j, for two fixes that are near each other."""
    east_deg = math.remainder(end.lon - start.lon, 360) * math.cos(math.radians(start.lat))
    return complex(east_deg, end.lat - start.lat) * M_PER_DEG


def placeable(descent: Floats, view: View) -> Mask:
    """The pixels that look down on the water steeply enough to be placed on it."""
    is_steep = descent > math.sin(max(_SHALLOWEST_RAD, view.tilt_error_rad / _MOST_TILT_SHARE))
    return is_steep if view.hull is None else is_steep & (view.hull == 0)


def projection_error_m(outline: BaseGeometry, view: View, heading_error_rad: float) -> float:
    """How far the camera's own errors could move the outline's centre."""
    range_m = math.hypot(outline.centroid.x - view.east_m, outline.centroid.y - view.north_m)
    tilt_rad = view.tilt_error_rad + math.hypot(view.timing.roll_rad, view.timing.pitch_rad)
    tilt_m = (range_m**2 + view.height_m**2) / view.height_m * tilt_rad
    height_m = range_m * view.height_error_m / view.height_m
    return math.hypot(tilt_m + height_m, range_m * heading_error_rad)


def outline_on_water(mask: Mask, view: View) -> BaseGeometry | None:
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
