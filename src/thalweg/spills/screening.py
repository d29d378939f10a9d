"""Decides whether a patch is logged. The pictures decide; a pose can only add to what they pass."""

import math
from collections import deque
from dataclasses import dataclass, field
from statistics import median_low

import numpy as np

from thalweg.config import SpillConfig
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.spills.look import Look, Sighting
from thalweg.spills.patches import Patch
from thalweg.spills.projection import offset_m
from thalweg.spills.records import BRIEF, GLINT
from thalweg.spills.trails import Trail, TrailFinder

# Oil that is out of sight for longer has to be recognised by its place.
_GAP_S, _GAP_LOOKS = 3.0, 2.5
# Unless the user has set the count, a slower rate than this is a slow camera.
_SLOWEST_PERIOD_S = 1.0


@dataclass
class Screened:
    passed: list[Sighting] = field(default_factory=list)
    set_aside: list[tuple[str, Sighting]] = field(default_factory=list)  # each with its reason


class Screen:
    """A patch must be seen for long enough, and must move with the scene."""

    def __init__(self, settings: SpillConfig) -> None:
        self._settings, self._period_s = settings, 1 / settings.rate_hz
        if "sightings_to_log" not in settings.model_fields_set:
            self._period_s = min(self._period_s, _SLOWEST_PERIOD_S)
        self._finder = TrailFinder(settings.current_mps, settings.sightings_to_log)
        self._intervals_s: deque[float] = deque(maxlen=4)
        self._before: tuple[View | None, Pose] = (None, Pose())
        self._last_s: float | None = None
        self._looks = 0

    @property
    def gap_s(self) -> float:
        """The longest that oil can go unseen and still be followed."""
        return max(_GAP_S, _GAP_LOOKS * max(self._interval_s, 1 / self._settings.rate_hz))

    def add(self, look: Look, patches: list[Patch]) -> Screened:
        """Takes every look in which oil could have been seen, with or without any."""
        screened, finder = Screened(), self._finder
        if self._last_s is not None and look.time_s > self._last_s:
            self._intervals_s.append(look.time_s - self._last_s)
        look.before, self._before = self._before, (look.view, look.pose)
        self._last_s, self._looks = look.time_s, self._looks + 1
        for trail in [*finder.trails]:
            if not 0 <= look.time_s - trail.latest.look.time_s <= self.gap_s:
                self._end(trail, screened)
        finder.add(look, patches)
        for trail in finder.trails:
            if trail.is_glint:
                screened.set_aside += [(GLINT, sighting) for sighting in trail.waiting]
            elif self._passes(trail, look):
                screened.passed += trail.waiting
            else:
                for sighting in trail.waiting:
                    sighting.look.hold()
                continue
            trail.waiting = []
        return screened

    def finish(self) -> Screened:
        """After the last look of a recording."""
        screened = Screened()
        for trail in [*self._finder.trails]:
            self._end(trail, screened)
        return screened

    @property
    def _interval_s(self) -> float:
        return median_low(self._intervals_s or [self._period_s])

    @property
    def _needed(self) -> int:
        """Each look from a slow camera stands for those that it did not take."""
        count = self._settings.sightings_to_log
        return min(math.ceil(count * self._period_s / self._interval_s - 0.01), count)

    def _passes(self, trail: Trail, look: Look) -> bool:
        if trail.sightings >= self._needed:
            return trail.watch.verdict == "on the water"
        # A low, fast drone passes over a slick in less time than that.
        return (
            bool(trail.waiting)
            and trail.latest.look is not look
            and _is_out_of_view(trail.waiting[0], *trail.waiting[0].look.before)
            and _is_out_of_view(trail.latest, look.view, look.pose)
            and look.before[1] is trail.latest.look.pose
        )

    def _end(self, trail: Trail, screened: Screened) -> None:
        """Doubt goes to the oil, as does a recording too short to settle it."""
        self._finder.trails.remove(trail)
        if trail.sightings >= min(self._needed, self._looks):
            screened.passed += trail.waiting
        else:
            screened.set_aside += [(BRIEF, sighting) for sighting in trail.waiting]


def _is_out_of_view(sighting: Sighting, view: View | None, pose: Pose) -> bool:
    """Whether its place is known to lie outside another look's picture."""
    own, outline = sighting.look.pose, sighting.patch.outline
    if not (view and outline and own.fix and own.heading and pose.fix and pose.heading):
        return False
    place_m = complex(*outline.centroid.coords[0]) - offset_m(own.fix, pose.fix)
    column, row = view.pixels_of(np.array([place_m.real]), np.array([place_m.imag]))
    return not (0 <= column[0] < view.size[0] and 0 <= row[0] < view.size[1])
