"""Tracks in GPX."""

import logging
from pathlib import Path

import gpxpy
from gpxpy.gpx import GPXException

from thalweg.clock import seconds_of
from thalweg.errors import ThalwegError
from thalweg.sources.telemetry import Telemetry

_log = logging.getLogger(__name__)


def read_gpx(path: Path) -> Telemetry:
    try:
        document = gpxpy.parse(path.read_text("utf-8-sig", errors="replace").lstrip())
    except (GPXException, ValueError) as error:
        raise ThalwegError(f"{path}: not valid GPX: {error}") from None
    points = [point for point in document.walk(only_points=True) if point.type_of_gpx_fix != "none"]
    telemetry = Telemetry()
    for point in points:
        if point.time:
            dop = point.horizontal_dilution or 0
            telemetry.add_fix(seconds_of(point.time), point.latitude, point.longitude, dop=dop)
    untimed = sum(point.time is None for point in points)
    if untimed == len(points):
        cause = "its track points have no times" if points else "it has no track points"
        raise ThalwegError(f"{path}: {cause}")
    if untimed:
        _log.warning(
            "%s: left out %d of %d track points that have no time", path, untimed, len(points)
        )
    return telemetry
