"""Between events, in flat metres, and the log's rows, in longitude and latitude."""

import math
from collections import Counter
from dataclasses import replace

import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.clock import iso_of
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.pose import Fix
from thalweg.spills.bonn import volume_range_l
from thalweg.spills.event import Event
from thalweg.spills.extent import Extent
from thalweg.spills.history import History
from thalweg.spills.mosaic import Mosaic
from thalweg.spills.records import OIL_KINDS, Attributes, Observation, Spill

# The log keeps no pixel counts. This is a middling patch's, to weigh old sightings against new.
_PIXELS_A_SIGHTING = 10_000


def on_earth(shape: BaseGeometry | None, datum: LocalFrame | None) -> BaseGeometry | None:
    if shape is None or datum is None:
        return None
    moved = datum.on_earth(shape)
    if moved.area and not moved.is_valid:  # edges that nearly touched can cross when reprojected
        moved = shapely.make_valid(moved).buffer(0)
    return shapely.MultiPolygon([moved]) if isinstance(moved, shapely.Polygon) else moved


def spill_of(spill_id: int, event: Event, datum: LocalFrame | None) -> Spill:
    """With the observations that have changed since it was last logged."""
    geometry, error_m, placement = on_earth(event.outline, datum), None, "none"
    if geometry is not None and event.extent:
        error_m, placement = event.extent.uncertainty_m, "outline"
    elif event.fix is not None:
        geometry = shapely.Point(event.fix.lon, event.fix.lat)
        error_m, placement = event.fix.error_m, "vehicle"
    # The model says only roughly where litter is, which is no measure of how much there is.
    area_m2 = None if event.is_waste or event.has_scale is False else event.largest_m2
    areas_m2 = {
        kind: area_m2 * event.pixels[kind] / event.pixels.total() for kind in OIL_KINDS if area_m2
    }
    least_l, most_l = volume_range_l(areas_m2) or (None, None)
    attributes = Attributes(
        kind=event.pixels.most_common(1)[0][0],
        area_m2=area_m2 and round(area_m2, 2),
        confidence=round(event.confidence, 3),
        first_time=iso_of(event.first_s),
        last_time=iso_of(event.last_s),
        first_s=event.first_s,
        last_s=event.last_s,
        sightings=event.sightings,
        lat=None if geometry is None else geometry.centroid.y,
        lon=None if geometry is None else math.remainder(geometry.centroid.x, 360),
        uncertainty_m=error_m and math.ceil(error_m * 10) / 10,
        placement=placement,
        heading_source=event.extent.heading_source if event.extent else None,
        photo_source=event.photo_origin,
        volume_min_l=least_l and float(f"{least_l:.2g}"),
        volume_max_l=most_l and float(f"{most_l:.2g}"),
        **{f"{kind}_m2": round(area, 2) for kind, area in areas_m2.items()},
    )
    seen = [replace(each, outline=on_earth(each.outline, datum)) for each in event.history.unlogged]
    return Spill(spill_id, geometry, attributes, event.evidence, seen)


def event_of(spill: Spill, datum: LocalFrame) -> Event:
    """For a logged event with an outline, so that a later run can add to it."""
    row, outline = spill.attributes, datum.on_map(spill.geometry)
    assert outline is not None and row.lat is not None and row.lon is not None
    areas_m2 = {kind: getattr(row, f"{kind}_m2") or 0 for kind in OIL_KINDS}
    areas_m2 = areas_m2 if any(areas_m2.values()) else {row.kind: 1}
    per_m2 = _PIXELS_A_SIGHTING * row.sightings / sum(areas_m2.values())
    pixels = +Counter({kind: round(area * per_m2) for kind, area in areas_m2.items()})
    seen = [replace(each, outline=datum.on_map(each.outline)) for each in spill.observations]
    return Event(
        first_s=row.first_s,
        last_s=row.last_s,
        sightings=row.sightings,
        pixels=pixels,
        confidence_sum=row.confidence * pixels.total(),
        history=History(
            seen or [Observation(row.first_s, row.last_s, outline, row.area_m2, row.uncertainty_m)]
        ),
        id=spill.id,
        extent=Extent(
            Mosaic(outline, row.last_s, outline.area),
            row.last_s,
            row.uncertainty_m or 0,
            row.heading_source,
        ),
        largest_m2=row.area_m2,
        fix=Fix(row.lat, row.lon, row.uncertainty_m or 0),
        vehicle=outline.centroid,
        photo_origin=row.photo_source,
        photo_score=row.confidence * _PIXELS_A_SIGHTING,
    )
