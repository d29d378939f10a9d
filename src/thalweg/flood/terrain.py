"""A DEM in any CRS, resolution and unit, as metres on the flood's own grid."""

from pathlib import Path

import numpy as np
import pyproj
import rasterio
from rasterio.enums import ColorInterp, Resampling
from rasterio.warp import reproject

from thalweg.arrays import Floats
from thalweg.errors import ThalwegError
from thalweg.flood.frame import RasterFrame
from thalweg.flood.rasters import open_raster

_UNITS_M = {
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0),
    **dict.fromkeys(("ft", "foot", "feet"), 0.3048),
    **dict.fromkeys(("us-ft", "us survey foot", "ftus", "foot_us"), 1200 / 3937),
    **dict.fromkeys(("cm", "centimetre", "centimeter"), 0.01),
}
# Beyond the Dead Sea and Everest, a value can only be an undeclared nodata.
_LOWEST_M, _HIGHEST_M = -500, 9000


def ground_m(path: Path, frame: RasterFrame, unit: str | None = None) -> Floats:
    """NaN where the DEM has nothing."""
    own = RasterFrame.of(path)
    heights = np.full(frame.shape, np.nan, np.float32)
    with open_raster(path) as raster:
        if raster.count > 2:
            raise ThalwegError(f"{path}: has {raster.count} bands; a DEM has one, of heights")
        unit_m = _unit_m(unit or raster.units[0], pyproj.CRS(own.crs.to_wkt()), path)
        # Undeclared, such a value would be blended with its neighbours into believable heights.
        sample = raster.read(1, out_shape=tuple(min(side, 1024) for side in raster.shape))
        sample_m = (sample * raster.scales[0] + raster.offsets[0]) * unit_m
        markers = sample[(sample_m < _LOWEST_M) | (sample_m > _HIGHEST_M)].tolist()
        reproject(
            rasterio.band(raster, 1),
            heights,
            src_crs=_horizontal(own),
            src_nodata=markers[0] if raster.nodata is None and markers else raster.nodata,
            src_alpha=2 * (raster.colorinterp[-1] == ColorInterp.alpha),
            dst_transform=frame.transform,
            dst_crs=_horizontal(frame),
            dst_nodata=np.nan,
            resampling=Resampling.bilinear,
            APPLY_VERTICAL_SHIFT="NO",
        )
        heights *= raster.scales[0] * unit_m
        heights += raster.offsets[0] * unit_m
    heights[(heights < _LOWEST_M) | (heights > _HIGHEST_M)] = np.nan
    if np.isnan(heights).all():
        raise ThalwegError(f"{path}: does not overlap the mosaic")
    return heights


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
