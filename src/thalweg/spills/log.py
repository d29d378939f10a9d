"""The spill log: a GeoPackage that is whole after every change. docs/outputs.md is its format."""

from __future__ import annotations

import sqlite3
import struct
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.errors import ThalwegError, require_file
from thalweg.files import replacing

FORMAT_VERSION = 1

_COLUMNS = {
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
_EXTRA_TABLES = f"""
CREATE TABLE photos (fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, jpeg BLOB NOT NULL);
CREATE TABLE thalweg (fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, format_version INTEGER);
INSERT INTO thalweg (format_version) VALUES ({FORMAT_VERSION});
INSERT INTO gpkg_contents (table_name, data_type, identifier)
VALUES ('photos', 'attributes', 'photos'), ('thalweg', 'attributes', 'thalweg');
"""
# Magic, version 0, flags (little-endian, no envelope) and the SRS. WKB follows.
_GEOMETRY_HEADER = struct.pack("<2sBBi", b"GP", 0, 1, 4326)
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)


@dataclass(frozen=True)
class Attributes:
    """The columns of `spills`, in order."""

    kind: str
    area_m2: float | None
    confidence: float
    first_time: str | None
    last_time: str | None
    first_s: float
    last_s: float
    sightings: int
    lat: float | None
    lon: float | None
    uncertainty_m: float | None
    placement: str
    heading_source: str | None
    photo_source: str


@dataclass(frozen=True)
class Spill:
    id: int
    geometry: BaseGeometry | None  # longitude, latitude
    attributes: Attributes
    photo: bytes


class SpillLog:
    """Opens the log at `path`, or makes it. GDAL lays out the file; SQLite updates its rows."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not path.exists():
            _create(path)
        with _naming(path):
            self._database = sqlite3.connect(path, check_same_thread=False)
            _require_known_format(self._database, path)
            # Readers then never block the writer, nor it them.
            self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute("PRAGMA synchronous = FULL")
            used = self._database.execute("SELECT seq FROM sqlite_sequence WHERE name = 'spills'")
            self.next_id: int = (used.fetchone() or (0,))[0] + 1

    def write(self, spill: Spill, replaces: Sequence[int] = ()) -> None:
        """An empty photo leaves the stored one in place."""
        geometry = spill.geometry and _GEOMETRY_HEADER + shapely.to_wkb(spill.geometry)
        row = (spill.id, geometry, *astuple(spill.attributes))
        with _naming(self._path), self._database as database:
            for old in (*replaces, spill.id):
                database.execute("DELETE FROM spills WHERE fid = ?", (old,))
            database.executemany("DELETE FROM photos WHERE fid = ?", [(old,) for old in replaces])
            places = ", ".join("?" * len(row))
            database.execute(f"INSERT INTO spills ({_SELECTION}) VALUES ({places})", row)
            if spill.photo:
                database.execute("REPLACE INTO photos VALUES (?, ?)", (spill.id, spill.photo))

    def close(self) -> None:
        with _naming(self._path), closing(self._database) as database:
            # Back to a single file, unless a reader still has it open.
            database.execute("PRAGMA busy_timeout = 200")
            with suppress(sqlite3.OperationalError):
                database.execute("PRAGMA journal_mode = DELETE")


_SELECTION = ", ".join(["fid", "geom", *_COLUMNS])


def read_spills(path: Path) -> list[Spill]:
    require_file(path)
    with _naming(path), closing(sqlite3.connect(path)) as database:
        _require_known_format(database, path)
        query = f"SELECT {_SELECTION}, jpeg FROM spills LEFT JOIN photos USING (fid) ORDER BY fid"
        return [
            Spill(fid, blob and _geometry_of(blob), Attributes(*values), photo or b"")
            for fid, blob, *values, photo in database.execute(query)
        ]


def _geometry_of(blob: bytes) -> BaseGeometry:
    return shapely.from_wkb(blob[len(_GEOMETRY_HEADER) + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :])


def _create(path: Path) -> None:
    from pyogrio import raw

    with replacing(path) as partial:
        raw.write(
            str(partial),
            np.empty(0, object),
            [np.empty(0, kind) for kind in _COLUMNS.values()],
            list(_COLUMNS),
            layer="spills",
            driver="GPKG",
            geometry_type="Unknown",
            crs="EPSG:4326",
            dataset_options={"VERSION": "1.3"},
            # The index's triggers call functions that plain SQLite lacks.
            layer_options={"SPATIAL_INDEX": "NO"},
        )
        with closing(sqlite3.connect(partial)) as database:
            database.executescript(_EXTRA_TABLES)


def _require_known_format(database: sqlite3.Connection, path: Path) -> None:
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'thalweg'").fetchone():
        raise ThalwegError(f"{path}: not a Thalweg spill log")
    (version,) = database.execute("SELECT format_version FROM thalweg").fetchone()
    if version > FORMAT_VERSION:
        raise ThalwegError(f"{path}: is in format {version}, which needs a newer Thalweg")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise ThalwegError(f"{path}: {error}") from None
