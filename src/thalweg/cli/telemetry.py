"""thalweg telemetry."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.options import Topics


def telemetry(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="A video, photos, a bag, an autopilot's log, GPMF, SRT, GPX, NMEA or CSV.",
        ),
    ],
    topic: Topics = None,
) -> None:
    """Print a file's valid GPS fixes as CSV."""
    from thalweg.clock import iso_of
    from thalweg.sources.opening import read_telemetry

    fixes = read_telemetry(file, topic or ()).fixes
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["time", "lat", "lon", "error_m"])
    table.writerows(
        (iso_of(time_s), f"{lat:.7f}", f"{lon:.7f}", f"{error_m:.1f}" if error_m else None)
        for time_s, (lat, lon, error_m) in fixes
    )
    if file.suffix.lower() == ".srt" and len(fixes):
        print(
            f"{file}: its times are the drone's local time, though marked as UTC", file=sys.stderr
        )
    if not len(fixes):
        print(f"{file}: holds no valid GPS fix", file=sys.stderr)
