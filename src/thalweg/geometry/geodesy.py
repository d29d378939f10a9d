"""Between WGS 84 and flat metres."""

from typing import TypeVar

from pyproj import Proj

from thalweg.arrays import Floats

Coordinate = TypeVar("Coordinate", float, Floats)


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
