"""Lays sightings on the map, as surely as the pose allows."""

from dataclasses import replace
from functools import partial

import numpy as np
import shapely

from thalweg.config import SpillConfig
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.view import View
from thalweg.spills.contradiction import Contradiction, is_to_scale
from thalweg.spills.current import shifted
from thalweg.spills.detection import SpillDetection
from thalweg.spills.drift import Drift, Leg, drift_of
from thalweg.spills.look import Sighting
from thalweg.spills.patches import Patch
from thalweg.spills.projection import projection_error_m

# How far off oil can be when nothing but the vehicle's own place is known.
_SIGHT_M_PER_M_OF_HEIGHT = 60
_MOST_SIGHT_M = 500
_REMEMBERED_SIGHTINGS = 300
_TELLING_S, _TELLING_M = 2.0, 2.0


class Placer:
    """Give it each look's sightings, in order. It checks the pose by how they move."""

    def __init__(self, settings: SpillConfig) -> None:
        self._current_mps = settings.current_mps
        self._drifts: dict[int, Drift] = {}
        self.contradiction: Contradiction | None = None  # the latest
        self.odd_scale: Leg | None = None

    def measure(self, sightings: list[Sighting]) -> None:
        look = sightings[0].look
        largest = max(look.patches, key=lambda patch: patch.score)
        for sighting in sightings:
            keys = (*sighting.follows, sighting.may_follow)
            earlier = next((self._drifts[key] for key in keys if key in self._drifts), None)
            if drift := drift_of(sighting, earlier, self._current_mps):
                self._drifts[sighting.key] = drift
                if sighting.patch is largest and not look.level:
                    self.odd_scale = self._if_odd(drift.window)
                # The lesser patches flicker too much to be witnesses against the pose.
                if drift.impossible and sighting.patch is largest and (view := look.view):
                    allowed = 1 + view.height_error_m / view.height_m
                    self.contradiction = Contradiction.of(
                        drift.impossible, look.time_s, allowed, self.contradiction
                    )
        for key in [*self._drifts][:-_REMEMBERED_SIGHTINGS]:
            del self._drifts[key]

    def _if_odd(self, leg: Leg) -> Leg | None:
        is_telling = (
            leg.seconds >= _TELLING_S and min(abs(leg.travel_m), abs(leg.passing_m)) > _TELLING_M
        )
        is_current = abs(leg.drift_m) <= 1.5 * self._current_mps * leg.seconds
        return leg if is_telling and not is_current and not is_to_scale(leg) else None

    def detection_of(self, sighting: Sighting, datum: LocalFrame | None) -> SpillDetection:
        look, patch, drift = sighting.look, sighting.patch, self._drifts.get(sighting.key)
        view, fix, heading = look.view, look.pose.fix, look.pose.heading
        follows = sighting.follows
        # Oil that was too far off to be placed is small, and so seldom overlaps itself.
        is_same = (
            drift and drift.velocity_mps is not None
        ) or sighting.may_follow not in self._drifts
        if sighting.may_follow is not None and is_same:
            follows = (sighting.may_follow,)
        # A frame's unplaced patches all make one event, so its photo shows them all.
        unplaced = [p for p in look.patches if p.is_waste == patch.is_waste]
        seen = partial(
            SpillDetection,
            patch,
            look.time_s,
            look.frame.origin,
            evidence=partial(look.evidence, unplaced),
            key=sighting.key,
            follows=follows,
        )
        if fix is None or datum is None:
            return seen()
        doubt_m = drift.doubt_m if drift and not (heading and heading.source == "fixed") else 0.0
        # A wrong heading is within the sight, but a fix that has stuck comes on top of it.
        sight_m = _sight_m(patch, view or look.level)
        reach_m = fix.error_m + (sight_m + doubt_m if look.unchanged_s else max(sight_m, doubt_m))
        vehicle = shapely.Point(datum.to_metres(fix.lat, fix.lon))
        seen = partial(seen, vehicle=vehicle, fix=replace(fix, error_m=reach_m))
        if (wrong := self.contradiction) and wrong.holds_at(look.time_s):
            widened = replace(fix, error_m=max(wrong.widened(fix.error_m + sight_m), reach_m))
            return seen(fix=widened, is_contradicted=True, has_scale=wrong.has_scale)
        if not (view and heading and patch.outline and look.field):
            return seen()
        place_m = complex(vehicle.x, vehicle.y)
        return seen(
            evidence=partial(look.evidence, [patch]),
            outline=shifted(patch.outline, place_m),
            field=shifted(look.field, place_m),
            error_m=fix.error_m + projection_error_m(patch.outline, view, heading.error_rad),
            doubt_m=doubt_m,
            drift_mps=drift.velocity_mps if drift else None,
            heading_source=heading.source,
        )


def _sight_m(patch: Patch, view: View | None) -> float:
    """How far from the vehicle the patch can be."""
    if view is None:
        return _MOST_SIGHT_M
    far_m = min(view.height_m * _SIGHT_M_PER_M_OF_HEIGHT, _MOST_SIGHT_M)
    if patch.outline is None:
        return far_m
    farthest_m = float(np.hypot(*shapely.get_coordinates(patch.outline).T).max())
    farthest_m += projection_error_m(patch.outline, view, 0.0)
    return farthest_m if patch.is_all_placed else max(far_m, farthest_m)
