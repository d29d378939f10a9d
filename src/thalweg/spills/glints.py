"""Tells oil, which moves with the scene, from a glint or a mark on the lens, which does not."""

from typing import Literal

import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.geometry.geodesy import distance_m
from thalweg.spills.current import FASTEST_RIVER_MPS
from thalweg.spills.look import Look
from thalweg.spills.picture_motion import warped

Verdict = Literal["on the water", "undecided", "glint"]

# Each of these is an overlap of two masks: what they share, over what they cover.
_SAME_PLACE, _SUSPICIOUS_LEAD, _DECISIVE_LEAD = 0.45, 0.05, 0.3
_LONGEST_WATCH_S = 5.0
_LEAST_SCENE_LEFT = 0.4
_LARGEST_GLINT = 0.25
_STILL_M = 0.3
# Any slower, and the vehicle may be drifting along with real oil, or lying over a leak. A pilot
# will follow a slick down any river, whereas a boat comes up to one before it drifts.
_DRIFTING_MPS, _FOLLOWING_MPS = 0.6, FASTEST_RIVER_MPS


class GlintWatch:
    """Compares a patch with an earlier one: as it lay, and as the scene has since carried it."""

    def __init__(self, mask: Mask, look: Look, current_mps: float) -> None:
        self._drifting_mps = max(current_mps, _DRIFTING_MPS if look.level else _FOLLOWING_MPS)
        self.verdict: Verdict = "on the water"
        self._warp: Floats
        self._anchor_on(mask, look)

    def carry(self, warp: Floats) -> None:
        self._warp = warp @ self._warp

    def judge(self, mask: Mask, look: Look) -> None:
        still_seen = warped(np.ones_like(mask), self._warp)
        in_place = _overlap(self._anchor, mask)
        with_scene = _overlap(warped(self._anchor, self._warp), mask & still_seen)
        lead = in_place - with_scene
        is_over = look.time_s - self._time_s >= _LONGEST_WATCH_S
        is_over |= still_seen.mean() < _LEAST_SCENE_LEFT
        if in_place < _SAME_PLACE or mask.mean() > _LARGEST_GLINT:
            self.verdict, is_over = "on the water", True
        elif self.verdict == "glint":
            # It stays one while the picture stands still, until it moves with the scene.
            self.verdict = "on the water" if lead < -_DECISIVE_LEAD / 2 else "glint"
        elif lead < _SUSPICIOUS_LEAD or self._may_be_adrift(look):
            self.verdict = "on the water"
        elif lead >= _DECISIVE_LEAD:
            self.verdict, is_over = "glint", True
        else:
            self.verdict = "on the water" if is_over else "undecided"
        if is_over:
            self._anchor_on(mask, look)

    def _anchor_on(self, mask: Mask, look: Look) -> None:
        self._anchor, self._warp = mask, np.eye(3)
        self._time_s, self._fix = look.time_s, look.pose.fix

    def _may_be_adrift(self, look: Look) -> bool:
        """The one use of the pose here, and it can only speak for the oil."""
        then, now = self._fix, look.pose.fix
        if then is None or now is None:
            return False
        adrift_m = _STILL_M + self._drifting_mps * abs(look.time_s - self._time_s)
        return distance_m(then.lat, then.lon, now.lat, now.lon) <= adrift_m


def _overlap(one: Mask, other: Mask) -> float:
    """Two empty masks agree."""
    covered = np.count_nonzero(one | other)
    return np.count_nonzero(one & other) / covered if covered else 1.0
