"""Events from one or more logs, as GeoJSON, KML or CSV."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyogrio import raw
from shapely.geometry.base import BaseGeometry

from thalweg.errors import ThalwegError
from thalweg.file_names import printable, utf8_alias
from thalweg.geometry.geodesy import cut_at_antimeridian
from thalweg.own_files import replacing_own
from thalweg.spills.reading import reading
from thalweg.spills.records import WASTE, Attributes, Spill
from thalweg.spills.schema import OIL_COLUMNS
from thalweg.tables import Table

_DRIVERS = {
    ".geojson": ("GeoJSON", {"RFC7946": "YES"}),
    ".json": ("GeoJSON", {"RFC7946": "YES"}),
    ".kml": ("LIBKML", {}),
}
_STEP_DEG = 1e-7
SUFFIXES = (*_DRIVERS, ".csv")
_COLUMNS = ["id", "name", "class", "verdict", *(f.name for f in fields(Attributes)[1:]), "log"]


def export_events(logs: Sequence[Path], out: Path) -> int:
    """In the format that `out`'s suffix names. Returns how many."""
    if (suffix := out.suffix.lower()) not in SUFFIXES:
        raise ThalwegError(f"{out}: should end in .geojson, .kml or .csv, or be a folder")
    spills, rows = [], []
    for path in logs:
        with reading(path) as reader:
            spills += (found := reader.spills())
        rows += [_row(spill, path) for spill in found]
    with replacing_own(out) as partial, utf8_alias(partial.parent) as folder:
        if suffix == ".csv":
            _write_csv(partial, rows)
        else:
            _write_features(written := folder / f"spills{suffix}", spills, rows, *_DRIVERS[suffix])
            written.rename(folder / partial.name)
    return len(rows)


def _row(spill: Spill, log: Path) -> dict[str, Any]:
    row = asdict(spill.attributes)
    name = f"{spill.id} {spill.kind}" + f" ({spill.verdict})" * (spill.verdict == "rejected")
    row |= {"id": spill.id, "name": name, "class": spill.kind, "verdict": spill.verdict}
    if spill.kind == WASTE:
        row |= dict.fromkeys(OIL_COLUMNS)
    row["log"] = printable("/".join(log.parts[-2:]))
    return {column: row[column] for column in _COLUMNS}


def _write_csv(path: Path, rows: list[dict[str, Any]]) -> None:
    # The mark tells Excel that the file is UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = Table(file, _COLUMNS)
        for row in rows:
            table.add(row.values())


def _exported(shape: BaseGeometry | None) -> BaseGeometry | None:
    """Rounded as GeoJSON is, since GDAL's own rounding turns slivers into stray lines."""
    shape = cut_at_antimeridian(shape)
    if shape is None or not shape.area or not shape.is_valid:
        return shape
    parts = shapely.get_parts(shapely.set_precision(shape, _STEP_DEG))
    parts = parts[shapely.area(parts) > 10 * _STEP_DEG**2]
    return shapely.multipolygons(parts) if len(parts) else shape


def _write_features(
    path: Path,
    spills: list[Spill],
    rows: list[dict[str, Any]],
    driver: str,
    options: dict[str, str],
) -> None:
    columns = []
    for name in _COLUMNS:
        values = [row[name] for row in rows]
        kinds = {type(value) for value in values} - {type(None)}
        columns.append(
            np.array(values, int if kinds == {int} else float if float in kinds else object)
        )
    raw.write(
        str(path),
        shapely.to_wkb(np.array([_exported(spill.geometry) for spill in spills], object)),
        columns,
        _COLUMNS,
        layer="spills",
        driver=driver,
        geometry_type="Unknown",
        crs="EPSG:4326",
        layer_options=options,
    )
