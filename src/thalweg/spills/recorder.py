"""From each frame's masks to rows in the log."""

import math
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import shapely

from thalweg.clock import is_dated
from thalweg.config import SpillConfig
from thalweg.geometry.geodesy import LocalFrame, distance_m
from thalweg.geometry.pose import Fix, Pose
from thalweg.geometry.view import View
from thalweg.inference.segmentation import FROZEN, Segmentation
from thalweg.sources.recording import Frame
from thalweg.spills import placing
from thalweg.spills.coverage import Coverage
from thalweg.spills.detection import SpillDetection
from thalweg.spills.georeferencing import event_of, spill_of
from thalweg.spills.log import SpillLog
from thalweg.spills.patches import find_patches
from thalweg.spills.reading import reading
from thalweg.spills.records import REJECTED, Evidence, Spill, Stretch
from thalweg.spills.tracker import Changes, EventTracker

# A write that has to wait would hold up the grid. It is tried again with the next frame instead.
_PATIENCE_S = 0.02
# Farther from its datum, as after a wild first fix, the flat map no longer has north at the top.
_FAR_M = 100_000


class SpillRecorder:
    def __init__(self, path: Path | None, settings: SpillConfig) -> None:
        """With no path, events are found but not stored."""
        self._settings, self._log = settings, SpillLog(path, _PATIENCE_S) if path else None
        self._tracker = EventTracker(settings, self._log.next_id if self._log else 1)
        self._coverage = Coverage(self._log.next_stretch_id if self._log else 1)
        self._before_freezing: list[SpillDetection] = []
        self._repeats = 0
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
        if pose.fix and not self._is_near_datum(pose.fix):
            self._resume(LocalFrame(pose.fix.lat, pose.fix.lon), frame.time_s)
        patches = [] if spill.blind else find_patches(spill, view, self._settings.min_frame_share)
        vehicle, field = None, None
        if pose.fix and self._datum:
            vehicle = shapely.Point(self._datum.to_metres(pose.fix.lat, pose.fix.lon))
            looking = view if pose.heading and not spill.blind else None
            seen = looking and placing.on_water(
                placing.checked(looking, spill, self._settings), looking, vehicle
            )
            self._stretches += self._coverage.add(frame.time_s, vehicle, seen, self._datum)
            field = (
                placing.on_water(placing.in_field(looking), looking, vehicle)
                if looking and patches
                else None
            )
        detection = partial(placing.detection_of, patches, frame, view, pose, vehicle, field)
        if spill.blind == FROZEN:
            detections = self._repeated(frame.time_s)
        else:
            detections = self._before_freezing = [*map(detection, patches)]
            self._repeats = 0
        for event, replaces in self._tracker.add(detections, stands_alone).items():
            for absorbed in [earlier for earlier in self._changes if earlier.id in replaces]:
                replaces += self._changes.pop(absorbed)
            self._changes[event] = self._changes.get(event, []) + replaces
        return self._write()

    def break_sequence(self) -> None:
        """The next frame does not follow on from the last."""
        self._tracker.lose_sight()
        self._stretches += self._coverage.finish(self._datum)

    def close(self) -> None:
        if self._log:
            with closing(self._log):
                self._log.be_patient()
                self.break_sequence()
                self._write()

    def _repeated(self, time_s: float) -> list[SpillDetection]:
        """A frozen picture shows the place where it was taken, not where the vehicle is now.

        It counts often enough to be logged there, as a still camera over still oil looks frozen.
        """
        self._repeats += 1
        if self._repeats >= self._settings.sightings_to_log:
            return []
        return [replace(each, time_s=time_s) for each in self._before_freezing]

    def _is_near_datum(self, fix: Fix) -> bool:
        datum = self._datum
        return datum is not None and distance_m(fix.lat, fix.lon, datum.lat, datum.lon) < _FAR_M

    def _resume(self, datum: LocalFrame, time_s: float) -> None:
        if self._datum is not None:
            self.break_sequence()
            self._write()
            self._tracker, self._before_freezing = (
                EventTracker(self._settings, self._tracker.next_id),
                [],
            )
        if self._log and is_dated(time_s):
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
        if self._log and (rows or self._stretches):
            self._log.write(rows, self._stretches)
        for event in self._changes:
            event.evidence, event.unlogged_from_s = Evidence(), math.inf
        self._changes, self._stretches = {}, []
        return rows
