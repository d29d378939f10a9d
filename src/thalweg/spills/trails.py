"""Follows each patch from look to look, in the picture alone."""

import math
from copy import copy
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.scaling import fit_within
from thalweg.spills.glints import GlintWatch
from thalweg.spills.look import Look, Sighting
from thalweg.spills.patches import Patch
from thalweg.spills.picture_motion import PictureMotion, warped

_WORKING_PX = 256
_LEAST_SHARED = 0.2  # of the smaller of two patches


@dataclass(eq=False)
class Trail:
    """One patch through the looks that have shown it."""

    latest: Sighting
    mask: Mask
    watch: GlintWatch
    sightings: int = 1
    waiting: list[Sighting] = field(default_factory=list)  # neither logged nor set aside yet
    warp: Floats = field(default_factory=lambda: np.eye(3))  # of the scene, since the latest

    @property
    def is_glint(self) -> bool:
        return self.watch.verdict == "glint"

    @property
    def centre_px(self) -> Floats:
        return (self.warp @ (*_centre_px(self.mask), 1))[:2]


class TrailFinder:
    def __init__(self, current_mps: float, sightings_to_log: int) -> None:
        self._current_mps, self._sightings_to_log = current_mps, sightings_to_log
        self.trails: list[Trail] = []
        self._picture: tuple[Mask, Mask] | None = None  # the latest with patches, and those

    def add(self, look: Look, patches: list[Patch]) -> None:
        """Each patch carries on a trail, forks from one or begins one."""
        if not patches:
            return
        size = fit_within(patches[0].mask.shape[::-1], _WORKING_PX)
        masks = [_shrunk(patch.mask, size) for patch in patches]
        self._carry(look, masks)
        before = [trail for trail in self.trails if trail.mask.shape == masks[0].shape]
        touched = _touched(before, patches, masks)
        free = [t for t in before if not t.is_glint and not any(t in each for each in touched)]
        parents = {trail: replace(trail, watch=copy(trail.watch)) for trail in before}
        for index in sorted(range(len(patches)), key=lambda index: -patches[index].score):
            patch, mask, trails = patches[index], masks[index], touched[index]
            if trails:
                keys = tuple(parents[t].latest.key for t in trails if not parents[t].is_glint)
                sighting = Sighting(look, patch, keys)
                if trails[0].latest.look is look:
                    self._fork(parents[trails[0]], sighting, mask)
                else:
                    self._extend(trails[0], sighting, mask)
            elif trail := _nearest(free, patch, mask):
                # A patch may jump when the camera is slow or fast, but so does a passing flash.
                free.remove(trail)
                if not trail.waiting:
                    trail.sightings = min(trail.sightings, max(self._sightings_to_log - 2, 0))
                # One that was at the frame's edge has more likely left, and this is other oil.
                key = trail.latest.key if trail.latest.patch.is_whole else None
                self._extend(trail, Sighting(look, patch, may_follow=key), mask)
            else:
                self._begin(Sighting(look, patch), mask)
        for first, *others in filter(None, touched):
            for other in others:
                if other.latest.look is not look and not first.is_glint and not other.is_glint:
                    first.waiting[:0], other.waiting = other.waiting, []
                    first.sightings = max(first.sightings, other.sightings)

    def _carry(self, look: Look, masks: list[Mask]) -> None:
        """Moves every trail on with the scene around it."""
        picture = look.frame.picture(look.patches[0].mask.shape[::-1])
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        grey = cv2.resize(grey, masks[0].shape[::-1], interpolation=cv2.INTER_AREA)
        earlier, self._picture = self._picture, (grey, np.max(masks, axis=0))
        if earlier and self.trails:
            motion = PictureMotion.between(earlier[0], grey, earlier[1])
            for trail in self.trails:
                warp = motion.around(trail.centre_px)
                trail.warp = warp @ trail.warp
                trail.watch.carry(warp)

    def _begin(self, sighting: Sighting, mask: Mask, sightings: int = 1) -> None:
        watch = GlintWatch(mask, sighting.look, self._current_mps)
        self.trails.append(Trail(sighting, mask, watch, sightings, [sighting]))

    def _fork(self, parent: Trail, sighting: Sighting, mask: Mask) -> None:
        self._begin(sighting, mask, 1 if parent.is_glint else parent.sightings + 1)

    def _extend(self, trail: Trail, sighting: Sighting, mask: Mask) -> None:
        was_glint = trail.is_glint
        # Litter is small, and the model says only roughly where it is.
        if not sighting.patch.is_waste:
            trail.watch.judge(mask, sighting.look)
        trail.sightings = 1 if was_glint else trail.sightings + 1
        trail.latest, trail.mask, trail.warp = sighting, mask, np.eye(3)
        trail.waiting.append(sighting)


def _touched(trails: list[Trail], patches: list[Patch], masks: list[Mask]) -> list[list[Trail]]:
    """For each patch, the trails that it overlaps as they lay or as carried, the best first."""
    shapes = [(t, (t.mask,) if t.is_glint else (t.mask, warped(t.mask, t.warp))) for t in trails]
    touched = []
    for patch, mask in zip(patches, masks, strict=True):
        size, found = np.count_nonzero(mask), {}
        for trail, earlier in shapes:
            shared = max(np.count_nonzero(each & mask) for each in earlier)
            own = np.count_nonzero(trail.mask)
            is_alike = trail.latest.patch.is_waste == patch.is_waste
            if is_alike and shared and shared >= _LEAST_SHARED * min(size, own):
                found[trail] = (trail.latest.look.time_s, shared / max(size, own))
        touched.append(sorted(found, key=found.__getitem__, reverse=True))
    return touched


def _nearest(trails: list[Trail], patch: Patch, mask: Mask) -> Trail | None:
    alike = (trail for trail in trails if trail.latest.patch.is_waste == patch.is_waste)
    return min(alike, key=lambda t: math.dist(t.centre_px, _centre_px(mask)), default=None)


def _centre_px(mask: Mask) -> tuple[float, float]:
    left, top, width, height = cv2.boundingRect(mask)
    return left + width / 2, top + height / 2


def _shrunk(mask: Mask, size: tuple[int, int]) -> Mask:
    return cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
