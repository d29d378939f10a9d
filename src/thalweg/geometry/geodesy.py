"""Between WGS 84 and flat metres."""

from typing import TypeVar

import numpy as np
import shapely
from pyproj import Geod, Proj
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats

Coordinate = TypeVar("Coordinate", float, Floats)

M_PER_DEG = 111_320.0  # of latitude, near enough for a margin
_WGS84 = Geod(ellps="WGS84")


def distance_m(lat: float, lon: float, other_lat: float, other_lon: float) -> float:
    return float(_WGS84.inv(lon, lat, other_lon, other_lat)[2])


class LocalFrame:
    """Metres east and north of a datum, on an azimuthal equidistant projection."""

    def __init__(self, lat: float, lon: float) -> None:
        self.lat, self.lon = lat, lon
        self.definition = f"+proj=aeqd +lat_0={lat:.9f} +lon_0={lon:.9f} +datum=WGS84 +units=m"
        self._projection = Proj(self.definition)

    def to_metres(self, lat: Coordinate, lon: Coordinate) -> tuple[Coordinate, Coordinate]:
        east, north = self._projection(lon, lat)
        return east, north

    def to_degrees(self, east: Coordinate, north: Coordinate) -> tuple[Coordinate, Coordinate]:
        """Latitude, then longitude."""
        lon, lat = self._projection(east, north, inverse=True)
        return lat, lon

    def on_map(self, shape: BaseGeometry | None) -> BaseGeometry:
        """From longitude and latitude. None stays None."""
        return shapely.transform(shape, lambda at: np.column_stack(self.to_metres(*at.T[::-1])))

    def on_earth(self, shape: BaseGeometry) -> BaseGeometry:
        """In longitude and latitude. On the antimeridian it stays whole, and runs past 180."""

        def lon_lat(points_m: Floats) -> Floats:
            lat, lon = self.to_degrees(points_m[:, 0], points_m[:, 1])
            lon = lon - 360 * np.round((lon - lon[:1]) / 360)
            middle = (lon.min() + lon.max()) / 2 if len(lon) else 0
            return np.column_stack([lon - 360 * round(middle / 360), lat])

        return shapely.transform(shape, lon_lat)


def cut_at_antimeridian(shape: BaseGeometry | None) -> BaseGeometry | None:
    """An outline that runs past 180 degrees as its parts on either side, as RFC 7946 asks."""
    if not shape or -180 <= shape.bounds[0] <= shape.bounds[2] <= 180:
        return shape
    if not shape.area:
        return shapely.transform(shape, lambda at: (at + 180) % 360 - 180)
    whole = shapely.make_valid(shape)
    sides = (translate(whole, turn) & shapely.box(-180, -90, 180, 90) for turn in (0, 360, -360))
    return shapely.MultiPolygon([part for part in shapely.get_parts([*sides]) if part.area])
