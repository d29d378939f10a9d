"""The flood as the mask and the terrain show it together."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from rasterio import features
from shapely.geometry import shape
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats, Mask
from thalweg.flood.frame import RasterFrame
from thalweg.flood.level import Surface
from thalweg.flood.rasters import UNSEEN

_SPECK_CELLS = 16
_DEM_ERROR_M = 0.05


@dataclass(frozen=True, eq=False)
class Extent:
    frame: RasterFrame
    seen: Mask
    shown: Mask  # water in the mask, less its specks
    flooded: Mask
    depth_m: Floats | None = None  # NaN where unseen, or where the DEM has nothing


def extent_of(
    water: Mask, frame: RasterFrame, ground_m: Floats | None, surface: Surface | None
) -> Extent:
    seen, shown = water != UNSEEN, (water == 1).view(np.uint8)
    if min(water.shape) > _SPECK_CELLS:
        shown = features.sieve(cv2.medianBlur(shown, 3), _SPECK_CELLS)
    shown = shown.view(bool) & seen
    if ground_m is None:
        return Extent(frame, seen, shown, shown)
    if surface is None:
        return Extent(frame, seen, shown, shown, np.where(seen & ~shown, 0, np.float32(np.nan)))
    rows, columns = np.ogrid[: water.shape[0], : water.shape[1]]
    depth_m, flooded = surface.at(columns, rows) - ground_m, shown
    if surface.is_trusted:
        # A basin that is mostly water is flooded under its trees too. One behind a dike is not.
        count, basins = cv2.connectedComponents(
            ((depth_m > 0) & seen).view(np.uint8), connectivity=4
        )
        is_filled = 2 * np.bincount(basins[shown], None, count) > np.bincount(
            basins[basins > 0], None, count
        )
        is_filled[0] = False
        flooded = is_filled[basins] | (shown & ~(depth_m < -surface.uncertainty_m - _DEM_ERROR_M))
    np.maximum(depth_m, 0, out=depth_m)
    depth_m[~flooded], depth_m[~seen] = 0, np.nan
    return Extent(frame, seen, shown, flooded, depth_m)


def outlines(extent: Extent) -> list[BaseGeometry]:
    """Of the water shown, in pixels."""
    regions = features.shapes(extent.shown.view(np.uint8), extent.shown)
    return list(shapely.simplify([shape(region) for region, _ in regions], 0.75))
