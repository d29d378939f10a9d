"""A track in a table, as a logger writes it or a spreadsheet saves it again."""

import re
from pathlib import Path

from thalweg.errors import ThalwegError
from thalweg.sources.table_times import times_s
from thalweg.sources.telemetry import Telemetry
from thalweg.tables import number_in, read_table

_HEADINGS = {
    "lat": ("lat", "latitude", "gpslat", "gpslatitude"),
    "lon": ("lon", "lng", "long", "longitude", "gpslon", "gpslongitude"),
    "time": (
        "datetime",
        "datetimeutc",
        "timestamp",
        "utctime",
        "timeutc",
        "utc",
        "gpstime",
        "time",
    ),
    "lat_side": ("ns",),
    "lon_side": ("ew",),
    "valid": ("valid", "fix"),
    "date": ("date", "utcdate", "dateutc"),
    "error": ("errorm", "accuracy", "accuracym"),
}
_BLANK = ("", "nan", "n/a", "#n/a")
_NO_FIX = ("0", "v", "no", "none", "false", "no fix")


def read_csv_track(path: Path) -> Telemetry:
    needed = [{"time", "lat", "lon"}, {"date", "lat", "lon"}]
    table = read_table(path, _HEADINGS, needed, may_be_cut=True)
    rows = {
        line: row | {name: row[name] + row.get(f"{name}_side", "") for name in ("lat", "lon")}
        for line, row in table.items()
        if row["lat"].lower() not in _BLANK and row.get("valid", "").lower() not in _NO_FIX
    }
    stamps = {line: _stamp(row.get("date", ""), row.get("time", "")) for line, row in rows.items()}
    telemetry = Telemetry()
    for (line, row), time_s in zip(rows.items(), times_s(stamps, path), strict=True):
        lat, lon = (number_in(row, column, line, path) for column in ("lat", "lon"))
        if abs(lat) > 90 or abs(lon) > 180:
            raise ThalwegError(
                f"{path}: line {line}: {lat:g}, {lon:g} is no latitude and longitude"
            )
        has_error = row.get("error", "").lower() not in _BLANK
        error_m = number_in(row, "error", line, path) if has_error else 0
        telemetry.add_fix(time_s, lat, lon, error_m=error_m)
    return telemetry


def _stamp(date: str, time: str) -> str:
    is_whole = re.match(r"\d{9}|\d+[-/]\d", time)
    return time if is_whole else f"{date} {time}".strip()
