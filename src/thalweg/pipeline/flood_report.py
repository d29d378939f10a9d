"""What a flood run tells its reader: summary.json and report.html."""

import math
import secrets
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import shapely
from pydantic import BaseModel

from thalweg.flood.extent import Extent
from thalweg.flood.level import Surface, gradient
from thalweg.flood.mosaic import Mosaic
from thalweg.flood.roads import Verdict
from thalweg.pipeline.chart import line_path
from thalweg.pipeline.outgoing import jpeg
from thalweg.pipeline.pages import write_page
from thalweg.scaling import fit_within

_PICTURE_PX = 2048
_SHALLOW_RGB, _DEEP_RGB, _UNSEEN_RGB = (90, 200, 255), (0, 30, 160), (228, 226, 220)
_POOR_AGREEMENT = 0.6
_MUCH_OVERRULED = 0.02


class FloodSummary(BaseModel):
    water_m2: float = 0.0
    seen_m2: float = 0.0
    water_level_m: float | None = None
    water_level_uncertainty_m: float | None = None
    level_lat: float | None = None
    level_lon: float | None = None
    slope_m_per_km: float | None = None
    downhill_deg: float | None = None
    level_iou: float | None = None
    max_depth_m: float | None = None
    roads: dict[str, int] = {}
    seconds: float = 0.0
    inputs: list[str]
    notes: list[str] = []


def describe_surface(summary: FloodSummary, surface: Surface | None, extent: Extent) -> None:
    if surface is None or extent.depth_m is None:
        summary.notes.append("There is no level, as the DEM lies under no shore.")
        return
    summary.water_level_m = round(surface.level_m, 3)
    summary.water_level_uncertainty_m = round(surface.uncertainty_m, 3)
    lon, lat = extent.frame.lon_lat(np.array([surface.centre]) + 0.5)[0].round(7).tolist()
    summary.level_lat, summary.level_lon, summary.level_iou = lat, lon, round(surface.agreement, 3)
    east, north = gradient(surface, extent.frame)
    summary.slope_m_per_km = round(1000 * math.hypot(east, north), 3)
    summary.downhill_deg = (
        round(math.degrees(math.atan2(-east, -north)) % 360) if east or north else None
    )
    summary.max_depth_m = round(float(np.nanmax(extent.depth_m)), 2)
    if surface.agreement < _POOR_AGREEMENT:
        summary.notes.append(
            f"One surface explains only {surface.agreement:.0%} of this water, so distrust the "
            "level and the depths. Is the mosaic misaligned, or the water at several levels?"
        )
    overruled = float((extent.shown & ~extent.flooded).sum() / (extent.shown.sum() + 1))
    if overruled > _MUCH_OVERRULED:
        summary.notes.append(
            f"{overruled:.0%} of the water stands above this level, and has no depth. It may be "
            "ponds, a tributary, or mistakes in the mask."
        )
    if np.isnan(extent.depth_m[extent.flooded]).any():
        summary.notes.append("The DEM does not reach all of the water.")


def write_flood_report(
    path: Path, summary: FloodSummary, mosaic: Mosaic, extent: Extent, verdicts: Sequence[Verdict]
) -> None:
    frame = extent.frame
    size = fit_within(frame.shape[::-1], _PICTURE_PX)
    picture, seen = mosaic.read(
        (slice(0, mosaic.shape[0]), slice(0, mosaic.shape[1])), shape=size[::-1]
    )
    wet = (
        cv2.resize(
            (extent.flooded | extent.shown).view(np.uint8), size, interpolation=cv2.INTER_NEAREST
        )
        > 0
    )
    deepness = np.zeros(np.count_nonzero(wet))
    if extent.depth_m is not None and summary.max_depth_m:
        depth_m = cv2.resize(extent.depth_m, size, interpolation=cv2.INTER_NEAREST)[wet]
        deepness = np.nan_to_num(depth_m / summary.max_depth_m)
    blue = _SHALLOW_RGB + deepness[:, None] * np.subtract(_DEEP_RGB, _SHALLOW_RGB)
    picture[wet], picture[~seen] = 0.45 * picture[wet] + 0.55 * blue, _UNSEEN_RGB
    pixel_m = np.hypot(*frame.metres_from_pixels)
    lines: dict[str, list[str]] = {"not seen": [], "passable": [], "flooded": []}
    for verdict in verdicts:
        for part in shapely.get_parts(verdict.road.line):
            lines[verdict.status].append(
                line_path(frame.pixels(shapely.get_coordinates(part)) * pixel_m)
            )
    write_page(
        "flood.html",
        path,
        summary=summary,
        picture=jpeg(picture),
        size_m=(pixel_m * frame.shape[::-1]).tolist(),
        lines=lines,
        cut=sorted((v for v in verdicts if v.status == "flooded"), key=lambda v: -v.flooded_m),
        nonce=secrets.token_urlsafe(),
        tiles=None,
    )
