"""From each frame's masks to rows in the log."""

import math
from contextlib import closing
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Mask
from thalweg.clock import is_dated
from thalweg.config import SpillConfig
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.inference.segmenter import Segmentation, oil_in
from thalweg.scaling import fit_within
from thalweg.sources.recording import Frame
from thalweg.spills import evidence
from thalweg.spills.coverage import Coverage
from thalweg.spills.current import shifted
from thalweg.spills.georeferencing import event_of, spill_of
from thalweg.spills.log import SpillLog
from thalweg.spills.patches import Patch, find_patches
from thalweg.spills.projection import outline_on_water, placeable, projection_error_m
from thalweg.spills.reading import reading
from thalweg.spills.records import REJECTED, Evidence, Spill, Stretch
from thalweg.spills.sighting import Sighting
from thalweg.spills.tracker import Changes, EventTracker

# How far off oil can be when nothing but the vehicle's own place is known.
_SIGHT_M_PER_M_OF_HEIGHT = 60
_MOST_SIGHT_M = 500
_SPECKS = np.ones((7, 7), np.uint8)


class SpillRecorder:
    def __init__(self, path: Path, settings: SpillConfig) -> None:
        self._settings, self._log = settings, SpillLog(path)
        self._tracker = EventTracker(settings, self._log.next_id)
        self._coverage = Coverage(self._log.next_stretch_id)
        self._datum: LocalFrame | None = None
        # What the disk refuses is kept, and tried again with the next frame.
        self._changes: Changes = {}
        self._stretches: list[Stretch] = []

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
            self._resume(LocalFrame(pose.fix.lat, pose.fix.lon), frame.time_s)
        patches = find_patches(spill, view, self._settings.min_frame_share)
        vehicle, field = None, None
        if pose.fix and self._datum:
            vehicle = shapely.Point(self._datum.to_metres(pose.fix.lat, pose.fix.lon))
            looking = view if pose.heading and not spill.blind else None
            seen = looking and _looked_at(looking, vehicle, spill, spill.water)
            self._stretches += self._coverage.add(frame.time_s, vehicle, seen, self._datum)
            field = _looked_at(looking, vehicle, spill, None) if looking and patches else None
        sighting = partial(_sighting, patches, frame, view, pose, vehicle, field)
        for event, replaces in self._tracker.add([*map(sighting, patches)], stands_alone).items():
            for absorbed in [earlier for earlier in self._changes if earlier.id in replaces]:
                replaces += self._changes.pop(absorbed)
            self._changes[event] = self._changes.get(event, []) + replaces
        return self._write()

    def break_sequence(self) -> None:
        """The next frame does not follow on from the last."""
        self._tracker.lose_sight()
        self._stretches += self._coverage.finish(self._datum)

    def close(self) -> None:
        with closing(self._log):
            self.break_sequence()
            self._write()

    def _resume(self, datum: LocalFrame, time_s: float) -> None:
        if is_dated(time_s):
            with reading(self._log.path) as log:
                earlier = log.spills(since_s=time_s - self._settings.merge_within_s)
            self._tracker.resume(
                event_of(spill, datum)
                for spill in earlier
                if spill.attributes.placement == "outline" and spill.verdict != REJECTED
            )
        self._datum = datum

    def _write(self) -> list[tuple[Spill, list[int]]]:
        rows = [
            (spill_of(event, event.unlogged_observations, self._datum), replaces)
            for event, replaces in self._changes.items()
        ]
        if rows or self._stretches:
            self._log.write(rows, self._stretches)
        for event in self._changes:
            event.evidence, event.unlogged_from_s = Evidence(), math.inf
        self._changes, self._stretches = {}, []
        return rows


def _looked_at(
    view: View, vehicle: shapely.Point, spill: Segmentation, water: Mask | None
) -> BaseGeometry | None:
    pixels = placeable(view.descent_of(view.lens.rays), view).view(np.uint8)
    if water is not None:
        # Thick oil is often not called water, which is also why this mask never hides a patch.
        wet = water | oil_in(spill.classes)
        pixels = pixels & cv2.morphologyEx(
            cv2.morphologyEx(wet, cv2.MORPH_CLOSE, _SPECKS), cv2.MORPH_OPEN, _SPECKS
        )
    outline = outline_on_water(pixels, view)
    return outline and shifted(outline, complex(vehicle.x, vehicle.y))


def _sighting(
    in_frame: list[Patch],
    frame: Frame,
    view: View | None,
    pose: Pose,
    vehicle: shapely.Point | None,
    field: BaseGeometry | None,
    patch: Patch,
) -> Sighting:
    def pictures() -> Evidence:
        # A frame's unplaced patches all make one event, so its photo shows them all.
        is_placed = field is not None and patch.outline is not None
        shown = [patch] if is_placed else [p for p in in_frame if p.is_waste == patch.is_waste]
        picture = frame.picture(fit_within(frame.size, evidence.LONG_SIDE_PX))
        return evidence.evidence_of(picture, shown, in_frame)

    seen = partial(Sighting, patch, frame.time_s, frame.origin, pictures, pose.fix, vehicle)
    if pose.fix is None or vehicle is None:
        return seen()
    if view is None or patch.outline is None:
        sight_m = min(view.height_m * _SIGHT_M_PER_M_OF_HEIGHT if view else math.inf, _MOST_SIGHT_M)
        return seen(error_m=pose.fix.error_m + sight_m)
    if pose.heading is None or field is None:
        farthest_m = np.hypot(*shapely.get_coordinates(patch.outline).T).max()
        error_m = farthest_m + projection_error_m(patch.outline, view, 0.0)
        return seen(error_m=pose.fix.error_m + float(error_m))
    error_m = projection_error_m(patch.outline, view, pose.heading.error_rad)
    return seen(
        outline=shifted(patch.outline, complex(vehicle.x, vehicle.y)),
        field=field,
        error_m=pose.fix.error_m + error_m,
        heading_source=pose.heading.source,
    )
