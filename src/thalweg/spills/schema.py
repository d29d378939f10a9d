"""The spill log's tables, and the steps from each format to the next. See docs/spill-log.md."""

import functools
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.errors import ThalwegError
from thalweg.file_names import utf8_alias
from thalweg.files import replacing

_FIRST_COLUMNS = {
    "class": "O",
    "area_m2": "f8",
    "confidence": "f8",
    "first_time": "M8[ms]",
    "last_time": "M8[ms]",
    "first_s": "f8",
    "last_s": "f8",
    "sightings": "i4",
    "lat": "f8",
    "lon": "f8",
    "uncertainty_m": "f8",
    "placement": "O",
    "heading_source": "O",
    "photo_source": "O",
}
OIL_COLUMNS = ("oil_m2", "sheen_m2", "emulsion_m2", "volume_min_l", "volume_max_l")
SPILL_COLUMNS = ("fid", "geom", *_FIRST_COLUMNS, *OIL_COLUMNS)

_KEY = "fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL"
_TIMES = "first_time DATETIME, last_time DATETIME, first_s REAL, last_s REAL"


def _table(name: str, columns: str) -> str:
    return f"""
        CREATE TABLE {name} ({_KEY}, {columns});
        INSERT INTO gpkg_contents (table_name, data_type, identifier)
        VALUES ('{name}', 'attributes', '{name}');
    """


def _layer(name: str, columns: str) -> str:
    return f"""
        CREATE TABLE {name} ({_KEY}, geom GEOMETRY, {columns});
        INSERT INTO gpkg_contents (table_name, data_type, identifier, srs_id)
        VALUES ('{name}', 'features', '{name}', 4326);
        INSERT INTO gpkg_geometry_columns VALUES ('{name}', 'geom', 'GEOMETRY', 4326, 0, 0);
    """


_FORMAT_1 = f"""
    {_table("photos", "jpeg BLOB NOT NULL")}
    {_table("thalweg", "format_version INTEGER")}
    INSERT INTO thalweg (format_version) VALUES (1);
"""
_MIGRATIONS = (
    f"""
    {"".join(f"ALTER TABLE spills ADD COLUMN {name} REAL;" for name in OIL_COLUMNS)}
    ALTER TABLE photos ADD COLUMN frame BLOB;
    ALTER TABLE photos ADD COLUMN mask BLOB;
    {_layer("observations", f"spill_id INTEGER, {_TIMES}, area_m2 REAL, uncertainty_m REAL")}
    CREATE INDEX observations_by_spill ON observations (spill_id);
    INSERT INTO observations
    SELECT NULL, CASE placement WHEN 'outline' THEN geom END, fid, first_time, last_time,
           first_s, last_s, area_m2, uncertainty_m FROM spills;
    {_layer("coverage", _TIMES)}
    {_layer("track", _TIMES)}
    {_table("reviews", "spill_id INTEGER, verdict TEXT, time DATETIME, sightings INTEGER")}
    """,
    _layer("set_aside", f"reason TEXT, {_TIMES}, sightings INTEGER, photo_source TEXT, jpeg BLOB"),
)
FORMAT_VERSION = 1 + len(_MIGRATIONS)

# Magic, version 0, flags (little-endian, no envelope) and the SRS. WKB follows.
_GEOMETRY_HEADER = struct.pack("<2sBBi", b"GP", 0, 1, 4326)
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)


class UnwritableLogError(ThalwegError):
    """As when the disk is full. It may pass."""


def blob_of(geometry: BaseGeometry | None) -> bytes | None:
    return _GEOMETRY_HEADER + shapely.to_wkb(geometry) if geometry else None


def geometry_of(blob: bytes | None) -> BaseGeometry | None:
    if blob is None:
        return None
    return shapely.from_wkb(blob[len(_GEOMETRY_HEADER) + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :])


def add_index_functions(database: sqlite3.Connection) -> None:
    """A GIS may have added a spatial index, whose triggers call these."""

    def bound(side: int, blob: bytes | None) -> float | None:
        return shape.bounds[side] if (shape := geometry_of(blob)) else None

    database.create_function("ST_IsEmpty", 1, lambda blob: not geometry_of(blob))
    for side, name in enumerate(("ST_MinX", "ST_MinY", "ST_MaxX", "ST_MaxY")):
        database.create_function(name, 1, functools.partial(bound, side))


def create(path: Path) -> None:
    """GDAL lays out the file in format 1, which then takes the same steps as any old log."""
    from pyogrio import errors, raw

    try:
        with replacing(path) as partial, utf8_alias(partial.parent) as folder:
            raw.write(
                str(written := folder / "spills.gpkg"),
                np.empty(0, object),
                [np.empty(0, kind) for kind in _FIRST_COLUMNS.values()],
                list(_FIRST_COLUMNS),
                layer="spills",
                driver="GPKG",
                geometry_type="Unknown",
                crs="EPSG:4326",
                dataset_options={"VERSION": "1.3"},
                # The index's triggers would keep plain SQLite from changing the file.
                layer_options={"SPATIAL_INDEX": "NO"},
            )
            written.rename(folder / partial.name)
            with naming(path), closing(sqlite3.connect(partial)) as database:
                database.executescript(f"BEGIN; {_FORMAT_1} COMMIT;")
                migrate(database, path)
    except (OSError, errors.DataSourceError, errors.DataLayerError) as error:
        raise UnwritableLogError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def version_of(database: sqlite3.Connection, path: Path) -> int:
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'thalweg'").fetchone():
        raise ThalwegError(f"{path}: not a Thalweg spill log")
    (version,) = database.execute("SELECT format_version FROM thalweg").fetchone()
    if version > FORMAT_VERSION:
        raise ThalwegError(f"{path}: is in format {version}, which needs a newer Thalweg")
    return int(version)


def migrate(database: sqlite3.Connection, path: Path) -> None:
    """All the way, or not at all."""
    if steps := "".join(_MIGRATIONS[version_of(database, path) - 1 :]):
        stamp = f"UPDATE thalweg SET format_version = {FORMAT_VERSION};"
        with database:
            database.executescript(f"BEGIN IMMEDIATE; {steps} {stamp} COMMIT;")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise UnwritableLogError(f"{path}: {error}") from None
    except sqlite3.Error as error:
        raise ThalwegError(f"{path}: {error}") from None
