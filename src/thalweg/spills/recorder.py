"""From each frame's oil mask to rows in the log."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats
from thalweg.clock import iso_of
from thalweg.config import SpillConfig
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.inference.segmenter import Segmentation
from thalweg.scaling import fit_within
from thalweg.sources.recording import Frame
from thalweg.spills import evidence
from thalweg.spills.events import Change, Event, EventTracker, Sighting
from thalweg.spills.log import Attributes, Spill, SpillLog
from thalweg.spills.patches import Patch, find_patches, projection_error_m

# How far off oil can be when nothing but the vehicle's own place is known.
_SIGHT_M_PER_M_OF_HEIGHT = 60
_MOST_SIGHT_M = 500


class SpillRecorder:
    def __init__(self, path: Path, settings: SpillConfig) -> None:
        self._settings, self._log = settings, SpillLog(path)
        self._tracker = EventTracker(settings, self._log.next_id)
        self._datum: LocalFrame | None = None
        self._unwritten: list[Change] = []

    def observe(
        self,
        frame: Frame,
        spill: Segmentation,
        view: View | None,
        pose: Pose,
        stands_alone: bool = False,
    ) -> list[tuple[Spill, list[int]]]:
        """Logs what changed, and returns it with the ids that it replaces.

        `view` has the vehicle at its origin, and east as x if the pose has a heading.
        """
        if pose.fix and self._datum is None:
            self._datum = LocalFrame(pose.fix.lat, pose.fix.lon)
        patches = find_patches(spill, view, self._settings.min_frame_share)
        sightings = [self._sighting(patch, patches, frame, view, pose) for patch in patches]
        # A change that the disk refuses is kept, and tried again with the next frame.
        self._unwritten += self._tracker.add(sightings, stands_alone)
        written = []
        while self._unwritten:
            change = self._unwritten[0]
            written.append((self._spill_of(change.event), change.replaces))
            self._log.write(*written[-1])
            change.event.photo = b""
            del self._unwritten[0]
        return written

    def break_sequence(self) -> None:
        """The next frame does not follow on from the last."""
        self._tracker.lose_sight()

    def close(self) -> None:
        self._log.close()

    def _sighting(
        self, patch: Patch, in_frame: list[Patch], frame: Frame, view: View | None, pose: Pose
    ) -> Sighting:
        def photo() -> bytes:
            # A frame's unplaced patches all make one event, so its photo shows them all.
            is_placed = pose.fix and pose.heading and patch.outline is not None
            mask = patch.mask if is_placed else np.any([each.mask for each in in_frame], axis=0)
            picture = frame.picture(fit_within(frame.size, evidence.LONG_SIDE_PX))
            return evidence.outlined_jpeg(picture, mask)

        seen = partial(Sighting, patch, frame.time_s, frame.origin, photo, pose.fix)
        if pose.fix is None or self._datum is None:
            return seen()
        vehicle_m = self._datum.to_metres(pose.fix.lat, pose.fix.lon)
        seen = partial(seen, shapely.Point(vehicle_m))
        if view is None or patch.outline is None:
            sight_m = min(
                view.height_m * _SIGHT_M_PER_M_OF_HEIGHT if view else math.inf, _MOST_SIGHT_M
            )
            return seen(error_m=pose.fix.error_m + sight_m)
        if pose.heading is None:
            farthest_m = np.hypot(*shapely.get_coordinates(patch.outline).T).max()
            error_m = farthest_m + projection_error_m(patch.outline, view, 0.0)
            return seen(error_m=pose.fix.error_m + float(error_m))
        error_m = projection_error_m(patch.outline, view, pose.heading.error_rad)
        return seen(
            outline=shapely.transform(patch.outline, lambda points: points + vehicle_m),
            error_m=math.hypot(pose.fix.error_m, error_m),
            heading_source=pose.heading.source,
        )

    def _spill_of(self, event: Event) -> Spill:
        geometry: BaseGeometry | None = None
        error_m, placement = None, "none"
        if event.outline is not None:
            outline = shapely.transform(event.outline, self._lon_lat)
            geometry = shapely.MultiPolygon(list(shapely.get_parts(outline)))
            error_m, placement = event.outline_error_m, "outline"
        elif event.fix is not None:
            geometry = shapely.Point(event.fix.lon, event.fix.lat)
            error_m, placement = event.fix.error_m, "vehicle"
        attributes = Attributes(
            kind=event.kind,
            area_m2=event.area_m2 and round(event.area_m2, 2),
            confidence=round(event.confidence, 3),
            first_time=iso_of(event.first_s),
            last_time=iso_of(event.last_s),
            first_s=event.first_s,
            last_s=event.last_s,
            sightings=len(event.times_s),
            lat=None if geometry is None else geometry.centroid.y,
            lon=None if geometry is None else math.remainder(geometry.centroid.x, 360),
            uncertainty_m=error_m and math.ceil(error_m * 10) / 10,
            placement=placement,
            heading_source=event.heading_source if event.outline is not None else None,
            photo_source=event.photo_origin,
        )
        assert event.id is not None
        return Spill(event.id, geometry, attributes, event.photo)

    def _lon_lat(self, points_m: Floats) -> Floats:
        assert self._datum is not None
        lat, lon = self._datum.to_degrees(points_m[:, 0], points_m[:, 1])
        # Unwrapped, so that an outline on the antimeridian does not circle the globe.
        return np.column_stack([np.unwrap(lon, period=360), lat])
