"""A flood run's summary.json."""

import math

import numpy as np
from pydantic import BaseModel

from thalweg.flood.extent import Extent
from thalweg.flood.level import Surface, gradient

_MUCH_OVERRULED = 0.02


class FloodSummary(BaseModel):
    water_m2: float = 0.0
    seen_m2: float = 0.0
    flooded_m2: float | None = None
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
    summary.flooded_m2 = round(int(np.count_nonzero(extent.flooded)) * extent.frame.pixel_m2, 1)
    is_known = np.isfinite(extent.depth_m)
    if (is_known & extent.flooded).any():
        summary.max_depth_m = round(float(np.nanmax(extent.depth_m)), 2)
    if not surface.is_trusted:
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
    if summary.max_depth_m is not None and not is_known[extent.flooded].all():
        summary.notes.append("The DEM does not reach all of the water.")
