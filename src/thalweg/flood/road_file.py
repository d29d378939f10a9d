"""Roads from an OpenStreetMap extract, or from any layer of lines."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyogrio
import shapely
from pyproj import Transformer
from shapely.geometry.base import BaseGeometry

from thalweg.errors import ThalwegError, require_file
from thalweg.flood.frame import RasterFrame

_OSM_TAG = re.compile(r'"(bridge|tunnel)"=>"([^"]*)"')
_ABSENT = ("", "no", "n", "f", "false", "0", "0.0", "none", "nan")
_UNBUILT = ("proposed", "abandoned", "razed")
_MOST_KEPT_WHOLE = 1000
_LINES = (shapely.GeometryType.LINESTRING, shapely.GeometryType.MULTILINESTRING)


@dataclass(frozen=True)
class Road:
    line: BaseGeometry  # longitude, latitude
    id: str
    name: str | None
    highway: str | None
    structure: str | None  # bridge or tunnel


def read_roads(path: Path, frame: RasterFrame) -> list[Road]:
    """From an extract or a large layer, only the roads on and around the mosaic."""
    require_file(path)
    rows, columns = frame.shape
    around = frame.on_earth(shapely.box(-columns / 2, -rows / 2, 1.5 * columns, 1.5 * rows))
    # GDAL's own index needs nodes in rising order, which Overpass and JOSM do not give.
    is_sorted = path.suffix.lower() == ".pbf"
    pyogrio.set_gdal_config_options({"OSM_USE_CUSTOM_INDEXING": is_sorted})
    try:
        if path.suffix.lower() in (".pbf", ".osm", ".xml"):
            roads = _layer(
                path, around, layer="lines", where="highway IS NOT NULL", bbox=around.bounds
            )
        else:
            roads = [
                road
                for name, kind in pyogrio.list_layers(path)
                if kind
                for road in _layer(path, around, layer=name)
            ]
    except (
        pyogrio.errors.DataSourceError,
        pyogrio.errors.DataLayerError,
        pyogrio.errors.FeatureError,
    ):
        raise ThalwegError(
            f"{path}: not OpenStreetMap data or a vector layer, or damaged"
        ) from None
    footprint = frame.on_earth(shapely.box(0, 0, *frame.shape[::-1]))
    if not shapely.intersects([road.line for road in roads], footprint).any():
        raise ThalwegError(f"{path}: none of its roads crosses the mosaic")
    return roads


def _layer(path: Path, around: BaseGeometry, **choice: object) -> list[Road]:
    meta, fids, blobs, columns = pyogrio.raw.read(path, return_fids=True, force_2d=True, **choice)
    shapes = shapely.from_wkb(blobs)
    if not len(
        kept := np.flatnonzero(
            np.isin(shapely.get_type_id(shapes), _LINES) & (shapely.length(shapes) > 0)
        )
    ):
        return []
    if not meta["crs"]:
        raise ThalwegError(f"{path}: has no CRS; a shapefile needs its .prj beside it")
    to_earth = Transformer.from_crs(meta["crs"], 4326, always_xy=True)
    shapes = shapely.transform(shapes, lambda at: np.column_stack(to_earth.transform(*at.T)))
    if len(kept) > _MOST_KEPT_WHOLE:
        kept = kept[shapely.intersects(shapes[kept], around)]
    roads = []
    for index in kept:
        cells = zip(meta["fields"], (column[index] for column in columns), strict=True)
        tags = {name.lower(): str(value) for name, value in cells if value is not None}
        tags |= _OSM_TAG.findall(tags.get("other_tags", ""))
        # A passage through a building is at street level, but as hidden from the air as a tunnel.
        structure = next(
            (s for s in ("bridge", "tunnel") if tags.get(s, "").lower() not in _ABSENT), None
        )
        if tags.get("highway") not in _UNBUILT:
            known_as = tags.get("osm_id") or tags.get("id") or str(fids[index])
            roads.append(
                Road(shapes[index], known_as, tags.get("name"), tags.get("highway"), structure)
            )
    return roads
