"""Where a raster's pixels lie on the Earth."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from pyproj import Transformer
from rasterio.crs import CRS
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats, Mask
from thalweg.errors import ThalwegError
from thalweg.flood.rasters import open_raster
from thalweg.geometry.geodesy import LocalFrame, distance_m

_FINEST_M, _COARSEST_M = 0.001, 2000


@dataclass(frozen=True)
class RasterFrame:
    """Pixel (0, 0) is the first pixel's outer corner."""

    crs: CRS
    transform: Affine
    shape: tuple[int, int]

    @classmethod
    def of(cls, path: Path) -> "RasterFrame":
        with open_raster(path) as raster:
            crs = raster.crs
            if (
                not crs
                or not (crs.is_geographic or crs.is_projected)
                or raster.transform.is_identity
            ):
                raise ThalwegError(
                    f"{path}: has no CRS, or no position in it; assign them in a GIS"
                )
            frame = cls(crs, raster.transform, raster.shape)
        lon, lat = frame.lon_lat(np.array([[0.0, 0.0]]))[0]
        if not (abs(lat) <= 90 and abs(lon) <= 360):
            raise ThalwegError(
                f"{path}: its coordinates are impossible in its CRS, {crs.to_string()[:40]}"
            )
        if not _FINEST_M <= (pixel_m := frame.pixel_m2**0.5) <= _COARSEST_M:
            raise ThalwegError(f"{path}: has pixels of {pixel_m:.2g} m; is its CRS right?")
        return frame

    def resized(self, shape: tuple[int, int]) -> "RasterFrame":
        scale = Affine.scale(self.shape[1] / shape[1], self.shape[0] / shape[0])
        return replace(self, transform=self.transform @ scale, shape=shape)

    def lon_lat(self, pixels: Floats) -> Floats:
        """Longitudes run on past 180°, so that a raster across the antimeridian is in one piece."""
        lon, lat = self._to_earth.transform(*(self.transform @ tuple(pixels.T)))
        return np.column_stack([_nearest_turn(lon, self._centre[0]), lat])

    def pixels(self, lon_lat: Floats) -> Floats:
        """Not finite for a place that the CRS does not reach."""
        with np.errstate(invalid="ignore"):
            lon = _nearest_turn(lon_lat[:, 0], self._centre[0])
            x, y = self._to_earth.transform(lon, lon_lat[:, 1], direction="INVERSE")
            return np.column_stack(~self.transform @ (np.asarray(x), np.asarray(y)))

    def cells(self, lon_lat: Floats) -> tuple[Mask, tuple[Floats, Floats]]:
        """Which of the places lie on the raster, and the rows and columns of those."""
        pixels = self.pixels(lon_lat)
        inside = np.logical_and.reduce((pixels >= 0) & (pixels < self.shape[::-1]), axis=1)
        columns, rows = pixels[inside].astype(int).T
        return inside, (rows, columns)

    def how_far_to(self, other: "RasterFrame") -> str:
        """For a message about a raster that is not where it should be."""
        apart_m = distance_m(self.datum.lat, self.datum.lon, other.datum.lat, other.datum.lon)
        return f"their centres are {apart_m / 1000:,.1f} km apart"

    def on_earth(self, shape: BaseGeometry) -> BaseGeometry:
        return shapely.transform(shape, self.lon_lat)

    @cached_property
    def datum(self) -> LocalFrame:
        lon, lat = self._centre
        return LocalFrame(lat, float(_nearest_turn(np.array(lon), 0)))

    @cached_property
    def metres_from_pixels(self) -> Floats:
        """East and north for a step along a row and down a column, whatever the CRS's own units."""
        lon, lat = self.lon_lat(np.array(self.shape[::-1]) / 2 + np.eye(2)).T
        return np.array(self.datum.to_metres(lat, lon))

    @property
    def pixel_m2(self) -> float:
        return abs(float(np.linalg.det(self.metres_from_pixels)))

    @cached_property
    def _centre(self) -> tuple[float, float]:
        lon, lat = self._to_earth.transform(
            *self.transform @ (self.shape[1] / 2, self.shape[0] / 2)
        )
        return lon, lat

    @cached_property
    def _to_earth(self) -> Transformer:
        return Transformer.from_crs(self.crs.to_wkt(), 4326, always_xy=True, force_over=True)


def _nearest_turn(lon: Floats, near: float) -> Floats:
    """The same meridians, numbered to lie within 180° of `near`."""
    with np.errstate(invalid="ignore"):
        return lon - 360 * np.round((lon - near) / 360)
