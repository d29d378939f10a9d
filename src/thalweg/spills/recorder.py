"""From each frame's masks to rows in the log."""

from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import shapely

from thalweg.clock import is_dated
from thalweg.config import SpillConfig
from thalweg.errors import ThalwegError
from thalweg.geometry.geodesy import LocalFrame, distance_m
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.inference.segmentation import FROZEN, Segmentation
from thalweg.sources.recording import Frame
from thalweg.spills.contradiction import Contradiction
from thalweg.spills.coverage import Coverage, water_checked
from thalweg.spills.drift import Leg
from thalweg.spills.fix_watch import FixWatch
from thalweg.spills.georeferencing import event_of
from thalweg.spills.look import Look, Sighting
from thalweg.spills.patches import find_patches, is_above_the_water
from thalweg.spills.placing import Placer
from thalweg.spills.reading import reading
from thalweg.spills.records import ASHORE, BRIEF, REJECTED, Spill
from thalweg.spills.screening import Screen, Screened
from thalweg.spills.set_aside import SetAsideTally
from thalweg.spills.tracker import EventTracker
from thalweg.spills.writer import LogWriter, Update

# Farther from its datum, as after a wild first fix, the flat map no longer has north at the top.
_FAR_M = 50_000
# How long a pose may have been wrong before the oil, or the checks of the sensors, showed it.
_OWN_LOOKBACK_S, _CHECKS_LOOKBACK_S = 12.0, 60.0


class SpillRecorder:
    def __init__(self, path: Path | None, settings: SpillConfig) -> None:
        """With no path, events are found but not stored."""
        self._settings, self._writer = settings, LogWriter(path)
        self._screen, self._placer = Screen(settings), Placer(settings)
        self._fixes = FixWatch()
        self._tracker = EventTracker(settings)
        self._datum: LocalFrame | None = None
        self._coverage, self._set_aside = Coverage(), SetAsideTally()
        self._before_freezing: Look | None = None
        self._repeats = 0

    @property
    def contradiction(self) -> Contradiction | None:
        """The latest time that the pose was shown to be wrong."""
        return self._placer.contradiction

    @property
    def odd_scale(self) -> Leg | None:
        """A leg of the latest look that either a wrong height or a current could explain."""
        return self._placer.odd_scale

    def open(self) -> None:
        """Opens the log now, and raises if it cannot. Otherwise each frame tries to."""
        self._writer.open()

    def observe(
        self,
        frame: Frame,
        spill: Segmentation,
        view: View | None,
        pose: Pose,
        stands_alone: bool = False,
        level: View | None = None,
    ) -> list[Update]:
        """Logs what changed, and returns it. A photo stands alone: it needs no second look.

        `view` has the vehicle at its origin, and east as x if the pose has a heading. `level` is
        the view by the mount alone, of a camera that does not fly.
        """
        patches = [] if spill.blind else find_patches(spill, view, self._settings.min_frame_share)
        pose = pose if stands_alone else self._fixes.widened(frame.time_s, pose)
        look = Look(frame, patches, view, pose, level, self._fixes.unchanged_s)
        if spill.blind == FROZEN:
            look = self._repeated(frame.time_s) or look
        else:
            self._before_freezing, self._repeats = look, 0
        ashore = [
            p for p in look.patches if view and level and is_above_the_water(p, level, spill.water)
        ]
        afloat = [patch for patch in look.patches if patch not in ashore]
        if stands_alone:
            self._tracker.lose_sight()
            screened = Screened([Sighting(look, patch) for patch in afloat])
        else:
            screened = self._screen.add(look, afloat) if afloat or not spill.blind else Screened()
        screened.set_aside += [(ASHORE, Sighting(look, patch)) for patch in ashore]
        self._take(screened)
        self._cover(frame.time_s, spill, view, pose)
        return self._writer.write()

    def disprove(self, time_s: float, has_scale: bool) -> None:
        """The checks of the sensors have found that the pose was wrong until now."""
        self._placer.contradiction = wrong = Contradiction(time_s, has_scale, is_past=True)
        self._withdraw(wrong, _CHECKS_LOOKBACK_S)

    def break_sequence(self) -> None:
        """The next frame does not follow on from the last."""
        self._take(self._screen.finish())
        self._screen, self._placer = Screen(self._settings), Placer(self._settings)
        self._fixes, self._before_freezing = FixWatch(), None
        self._tracker.lose_sight()
        self._set_aside = SetAsideTally()
        self._writer.stretches += self._coverage.finish(self._datum)

    def close(self) -> list[Update]:
        """Returns what was still waiting for another look."""
        self.break_sequence()
        return self._writer.close()

    def _repeated(self, time_s: float) -> Look | None:
        """A frozen picture shows the place where it was taken, not where the vehicle is now.

        It counts often enough to be logged there, as a still camera over still oil looks frozen.
        """
        self._repeats += 1
        if (look := self._before_freezing) and self._repeats < self._settings.sightings_to_log:
            return replace(look, frame=replace(look.frame, time_s=time_s))
        return None

    def _take(self, screened: Screened) -> None:
        self._placer.odd_scale = None
        in_order = sorted(screened.passed, key=lambda sighting: sighting.look.time_s)
        for look, group in groupby(in_order, key=lambda sighting: sighting.look):
            sightings, before = list(group), self._placer.contradiction
            if self._fixes.is_wild(look.pose.fix):
                look.pose = replace(look.pose, fix=None)
            self._stay_near(look.pose, look.time_s)
            self._placer.measure(sightings)
            if (wrong := self._placer.contradiction) and wrong is not before:
                self._withdraw(wrong, _OWN_LOOKBACK_S)
            detections = [self._placer.detection_of(each, self._datum) for each in sightings]
            for event, absorbed in self._tracker.add(detections, self._screen.gap_s):
                self._writer.note(event, absorbed, self._datum)
        for reason, sighting in screened.set_aside:
            if sighting.patch.is_waste:
                continue
            if reason != BRIEF or not self._tracker.covers(
                self._placer.detection_of(sighting, self._datum)
            ):
                self._writer.piles[self._set_aside.add(reason, sighting)] = None

    def _withdraw(self, wrong: Contradiction, lookback_s: float) -> None:
        for event in self._tracker.withdraw_outlines(wrong, lookback_s):
            self._writer.note(event, [], self._datum)
        self._coverage.forget_water()

    def _cover(self, time_s: float, spill: Segmentation, view: View | None, pose: Pose) -> None:
        self._stay_near(pose, time_s)
        if pose.fix and self._datum:
            vehicle, water = shapely.Point(self._datum.to_metres(pose.fix.lat, pose.fix.lon)), None
            is_wrong = self.contradiction and self.contradiction.holds_at(time_s)
            if view and pose.heading and not spill.blind and not is_wrong:
                water = water_checked(view, spill, self._settings, vehicle)
            self._writer.stretches += self._coverage.add(time_s, vehicle, water, self._datum)

    def _stay_near(self, pose: Pose, time_s: float) -> None:
        """Moves the flat map, and takes up the events that the log has there."""
        fix, datum = pose.fix, self._datum
        if fix is None or (datum and distance_m(fix.lat, fix.lon, datum.lat, datum.lon) < _FAR_M):
            return
        if datum:
            self._tracker.leave_map()
            self._writer.stretches += self._coverage.finish(datum)
        self._datum = datum = LocalFrame(fix.lat, fix.lon)
        if (path := self._writer.path) and is_dated(time_s):
            with suppress(ThalwegError), reading(path) as log:  # the next write will say why
                earlier = log.spills(since_s=time_s - self._settings.merge_within_s)
                self._tracker.resume(
                    event_of(spill, datum) for spill in earlier if _may_go_on(spill, datum)
                )


def _may_go_on(spill: Spill, datum: LocalFrame) -> bool:
    if spill.attributes.placement != "outline" or spill.verdict == REJECTED:
        return False
    return distance_m(datum.lat, datum.lon, spill.lat or 0, spill.lon or 0) < 2 * _FAR_M
