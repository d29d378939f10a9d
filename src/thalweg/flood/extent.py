"""The flood as the mask and the terrain show it together."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from rasterio import features
from shapely.geometry import shape
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats, Mask
from thalweg.flood.dem_fill import remove_pits
from thalweg.flood.frame import RasterFrame
from thalweg.flood.level import Surface, fit_surface
from thalweg.flood.rasters import UNSEEN

# Great rivers rise by about half of this. What is deeper is a fault in the DEM, or was never land.
_DEEPEST_M = 30.0
# Where the water ends at a cliff all round, its level could be anywhere up the cliff.
_MOST_DOUBT_M = 2.5
_SPECK_CELLS = 16
_DEM_ERROR_M = 0.05


@dataclass(frozen=True, eq=False)
class Extent:
    frame: RasterFrame
    seen: Mask
    shown: Mask  # water in the mask, less its specks
    flooded: Mask
    depth_m: Floats | None = None  # NaN where unseen, or where the DEM has nothing


def flood_of(
    water: Mask, frame: RasterFrame, ground_m: Floats | None, note: Callable[[str], None]
) -> tuple[Surface | None, Extent]:
    """The water's surface and extent. Ground that no flood could lie on is set to NaN."""
    deepest_m = 0.0
    while True:
        surface = None if ground_m is None else fit_surface(water, ground_m, frame)
        extent = _extent_of(water, frame, ground_m, surface)
        if ground_m is None or extent.depth_m is None or not (extent.depth_m > _DEEPEST_M).any():
            break
        deepest_m = max(deepest_m, float(np.nanmax(extent.depth_m)))
        is_too_deep = extent.depth_m > _DEEPEST_M
        del extent  # for its memory
        # The pits may have swayed the level and the basins, so both are found again.
        remove_pits(ground_m, is_too_deep)
    if deepest_m:
        note(
            f"The DEM lies up to {deepest_m:.0f} m under the water, and no flood is over "
            f"{_DEEPEST_M:.0f} m deep, so that part has no depth. Has it a hole, or another unit?"
        )
    if surface is not None and extent.depth_m is not None:
        doubt_m = surface.uncertainty_m
        if doubt_m > _MOST_DOUBT_M and not (extent.depth_m > 2 * doubt_m).any():
            extent.depth_m[extent.flooded] = np.nan
            note(f"The shore leaves the level in doubt by {doubt_m:.0f} m, so there are no depths.")
    return surface, extent


def _extent_of(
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
