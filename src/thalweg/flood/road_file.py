"""Roads from an OpenStreetMap extract, or from any layer of lines."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyproj import Transformer
from shapely.geometry.base import BaseGeometry

from thalweg.errors import ThalwegError, require_file
from thalweg.file_names import utf8_alias
from thalweg.flood.frame import RasterFrame
from thalweg.geometry.geodesy import cut_at_antimeridian

_OSM_TAG = re.compile(r'"(bridge|tunnel)"=>"([^"]*)"')
_ABSENT = ("", "no", "n", "f", "false", "0", "0.0", "none", "nan")
_UNBUILT = ("proposed", "abandoned", "razed")
_MOST_KEPT_WHOLE = 1000
_SPARE = 0.5
_READING = {"return_fids": True, "force_2d": True}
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
    # GDAL's own index needs nodes in rising order, which Overpass and JOSM do not give.
    is_sorted = path.suffix.lower() == ".pbf"
    pyogrio.set_gdal_config_options({"OSM_USE_CUSTOM_INDEXING": is_sorted})
    try:
        with utf8_alias(path) as alias:
            roads = [
                road
                for choice in _layer_choices(alias, frame)
                for road in _layer(pyogrio.raw.read(alias, **_READING, **choice), frame, path)
            ]
    except (
        pyogrio.errors.DataSourceError,
        pyogrio.errors.DataLayerError,
        pyogrio.errors.FeatureError,
    ):
        raise ThalwegError(
            f"{path}: not OpenStreetMap data or a vector layer, or damaged"
        ) from None
    # In metres, where the antimeridian is no edge.
    lines = frame.datum.on_map(np.array([road.line for road in roads], object))
    apart_m = shapely.distance(lines, frame.datum.on_map(_footprint(frame)))
    if not (apart_m == 0).any():
        nearest = f"; the nearest is {apart_m.min() / 1000:,.1f} km off" if roads else ""
        raise ThalwegError(f"{path}: none of its roads crosses the mosaic{nearest}")
    return roads


def _footprint(frame: RasterFrame, spare: float = 0) -> BaseGeometry:
    """With that share of the mosaic added on each side."""
    size = np.array(frame.shape[::-1])
    return frame.on_earth(shapely.box(*-spare * size, *(1 + spare) * size))


def _layer_choices(path: Path, frame: RasterFrame) -> list[dict[str, object]]:
    if path.suffix.lower() not in (".pbf", ".osm", ".xml"):
        return [{"layer": name} for name, kind in pyogrio.list_layers(path) if kind]
    west, south, east, north = _footprint(frame, _SPARE).bounds
    if west < -180 or east > 180:
        west, east = -180, 180
    return [{"layer": "lines", "where": "highway IS NOT NULL", "bbox": (west, south, east, north)}]


def _layer(content: tuple[Any, ...], frame: RasterFrame, path: Path) -> list[Road]:
    meta, fids, blobs, columns = content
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
    kept = kept[(np.abs(shapely.bounds(shapes[kept])) <= (360, 90, 360, 90)).all(axis=1)]
    if not len(kept):
        raise ThalwegError(
            f"{path}: its coordinates are impossible in its CRS, {meta['crs'][:40]}; is that the "
            "right one, and are lat and lon in the right order?"
        )
    if len(kept) > _MOST_KEPT_WHOLE:
        around = _footprint(frame, _SPARE)
        kept = kept[shapely.intersects(shapes[kept], around | cut_at_antimeridian(around))]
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
