"""A DEM in any CRS, resolution and unit, as metres on the flood's own grid."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyproj
from affine import Affine
from rasterio.enums import ColorInterp, Resampling
from rasterio.warp import reproject
from rasterio.windows import Window

from thalweg.arrays import Floats, Mask
from thalweg.errors import ThalwegError
from thalweg.flood.dem_fill import HIGHEST_M, LOWEST_M, Storage, remove_fill
from thalweg.flood.frame import RasterFrame
from thalweg.flood.rasters import UNSEEN, open_raster, shape_within

_UNITS_M = {
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0),
    **dict.fromkeys(("ft", "foot", "feet"), 0.3048),
    **dict.fromkeys(("us-ft", "us survey foot", "ftus", "foot_us"), 1200 / 3937),
    **dict.fromkeys(("cm", "centimetre", "centimeter"), 0.01),
}
_MOST_CELLS = 4096**2
# Read around the mosaic too, to see how the terrain meets any fill.
_SPARE_CELLS = 16


def check_dem(path: Path, frame: RasterFrame, unit: str | None = None) -> None:
    """Refuses, before the long work, a DEM that `ground_m` could not use."""
    _storage(path, unit)
    _windows(path, frame)


def ground_m(
    path: Path,
    frame: RasterFrame,
    unit: str | None = None,
    water: Mask | None = None,
    note: Callable[[str], None] = lambda text: None,
) -> Floats:
    """NaN where the DEM has nothing, or fill. `water`, on `frame`, helps to tell fill from sea."""
    ground, fills_m = np.full(frame.shape, np.nan, np.float32), set[float]()
    storage = _storage(path, unit)
    for window in _windows(path, frame):
        heights_m, own = _read(path, window, storage)
        fills_m |= remove_fill(
            heights_m,
            replace(
                storage,
                is_whole=storage.is_whole or not (heights_m[::7, ::7] % 1 > 0).any(),
                cell_m=own.pixel_m2**0.5,
            ),
            partial(_water_at, water, frame, own),
        )
        reproject(
            heights_m,
            ground,
            src_transform=own.transform,
            src_crs=_horizontal(own),
            src_nodata=np.nan,
            dst_transform=frame.transform,
            dst_crs=_horizontal(frame),
            dst_nodata=np.nan,
            init_dest_nodata=False,
            resampling=Resampling.bilinear,
            APPLY_VERTICAL_SHIFT="NO",
        )
    believable_m = sorted(m for m in fills_m if LOWEST_M <= m <= HIGHEST_M)
    if believable_m and np.isnan(ground).any():
        listed = " and ".join(f"{m:g}" for m in believable_m)
        note(f"The DEM is filled out with {listed} m, which is not taken for ground.")
    elif np.isnan(ground).all():
        raise ThalwegError(f"{path}: has no heights under the mosaic")
    return ground


def _storage(path: Path, unit: str | None) -> Storage:
    own = RasterFrame.of(path)
    with open_raster(path) as raster:
        if raster.count > 2:
            raise ThalwegError(f"{path}: has {raster.count} bands; a DEM has one, of heights")
        unit_m = _unit_m(unit or raster.units[0], pyproj.CRS(own.crs.to_wkt()), path)
        is_whole = np.issubdtype(raster.dtypes[0], np.integer)
        return Storage(
            raster.scales[0] * unit_m, raster.offsets[0] * unit_m, is_whole, own.pixel_m2**0.5
        )


def _windows(path: Path, frame: RasterFrame) -> list[Window]:
    """Of the DEM under the mosaic: two, if it goes round the world and ends there."""
    own = RasterFrame.of(path)
    lattice = np.mgrid[0:1:33j, 0:1:33j].reshape(2, -1).T * frame.shape[::-1]
    pixels = own.pixels(frame.lon_lat(lattice))
    pixels = pixels[np.isfinite(pixels).all(axis=1)]
    pixels = pixels[np.argsort(pixels[:, 0])]
    gaps, size = np.diff(pixels[:, 0]), own.shape[::-1]
    windows = []
    for part in np.split(pixels, 1 + np.flatnonzero(gaps > gaps.sum() / 2)):
        if len(part):
            spare = _SPARE_CELLS + np.ptp(part, axis=0) / 8
            left, top = np.clip(part.min(axis=0) - spare, 0, size).astype(int).tolist()
            right, bottom = np.clip(part.max(axis=0) + spare, 0, size).astype(int).tolist()
            if left < right and top < bottom:
                windows.append(Window(left, top, right - left, bottom - top))
    if not windows:
        raise ThalwegError(f"{path}: does not overlap the mosaic; {frame.how_far_to(own)}")
    return windows


def _read(path: Path, window: Window, storage: Storage) -> tuple[Floats, RasterFrame]:
    """The heights in metres, NaN where they are declared missing, and where they lie."""
    shape = shape_within((window.height, window.width), _MOST_CELLS)
    choice = {"window": window, "out_shape": shape}
    # Overviews have any fill blended in.
    with open_raster(path, OVERVIEW_LEVEL="NONE") as raster, np.errstate(over="ignore"):
        heights_m = raster.read(1, **choice, out_dtype=np.float32)
        has_alpha = raster.colorinterp[-1] == ColorInterp.alpha
        is_missing = (
            raster.read(2, **choice) if has_alpha else raster.read_masks(1, **choice)
        ) == 0
        heights_m *= storage.scale_m
        heights_m += storage.offset_m
        place = raster.transform @ Affine.translation(window.col_off, window.row_off)
        own = RasterFrame(raster.crs, place, (window.height, window.width))
    is_impossible = (heights_m < LOWEST_M) | (heights_m > HIGHEST_M)
    if (is_impossible & ~is_missing).any():
        # Perhaps it was resampled before its nodata was declared, so look for a blend around that.
        is_missing &= ~is_impossible
    heights_m[is_missing | np.isinf(heights_m)] = np.nan
    return heights_m, own.resized(shape)


def _water_at(
    water: Mask | None, frame: RasterFrame, own: RasterFrame, rows: Floats, columns: Floats
) -> Mask:
    codes = np.full(len(rows), UNSEEN, np.uint8)
    if water is not None:
        inside, cells = frame.cells(own.lon_lat(np.column_stack([columns, rows]) + 0.5))
        codes[inside] = water[cells]
    return codes


def _horizontal(frame: RasterFrame) -> str:
    return pyproj.CRS(frame.crs.to_wkt()).to_2d().to_wkt()


def _unit_m(stated: str | None, crs: pyproj.CRS, path: Path) -> float:
    if stated:
        if stated.lower() not in _UNITS_M:
            raise ThalwegError(f"{path}: heights in {stated!r}? Give --dem-unit m, ft or us-ft")
        return _UNITS_M[stated.lower()]
    for axis in crs.axis_info:
        if axis.direction == "up":
            return float(axis.unit_conversion_factor)
    if crs.is_projected and crs.axis_info[0].unit_conversion_factor != 1:
        raise ThalwegError(
            f"{path}: its map is in {crs.axis_info[0].unit_name}, and it does not say what its "
            "heights are in; give --dem-unit m, ft or us-ft"
        )
    return 1.0
