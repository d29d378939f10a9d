"""A pose that has been shown to be wrong, and what that does to the places that it gave."""

import cmath
import math
from dataclasses import dataclass

from thalweg.spills.drift import NO_LEG, Leg

_LASTS_S, _FADING = 8.0, 0.8
_SCALE_TOLERANCE = 1.4
_MOST_SCALE = 10.0
_HARDLY, _STALLED = 0.1, 0.7


@dataclass(frozen=True, eq=False)
class Contradiction:
    time_s: float
    has_scale: bool  # whether the areas that the pose gave still hold
    cause: str = ""
    scale: float = 1.0  # oil may be this many times as far from the vehicle as it was put
    fix_error_m: float = 0.0
    evidence: Leg = NO_LEG  # the legs that showed it, the latest counting most
    is_past: bool = False  # the pose has since been mended or withheld

    @classmethod
    def of(
        cls, leg: Leg, time_s: float, allowed_scale: float, before: "Contradiction | None"
    ) -> "Contradiction":
        """From a leg in which oil seemed to move faster than any river.

        `allowed_scale` is as much as the stated error of the height already covers.
        """
        whole = leg + before.evidence.times(_FADING) if before and before.holds_at(time_s) else leg
        ratio, turn_rad = cmath.polar(whole.travel_m / (whole.passing_m or 1e-6))
        has_scale = ratio < _HARDLY or is_to_scale(whole)
        if ratio < _HARDLY:
            cause = "the picture moves while the position does not"
        elif ratio > _MOST_SCALE:
            cause = "the position moves while the picture does not"
        elif has_scale:
            degrees = abs(math.degrees(turn_rad))
            cause = (
                f"the picture moves {degrees:.0f} degrees off the track, as with a wrong heading"
            )
        else:
            cause = f"the track moves {ratio:.1f} times as far as the picture, as at a wrong height"
        # A wrong heading or height leaves the fixes as good as they were.
        fix_error_m = 0.0 if _STALLED < ratio < _MOST_SCALE else abs(leg.drift_m)
        scale = max(ratio / allowed_scale, 1) if ratio < _MOST_SCALE else 1
        return cls(time_s, has_scale, cause, scale, fix_error_m, whole)

    def holds_at(self, time_s: float) -> bool:
        return -_LASTS_S <= time_s - self.time_s < (0 if self.is_past else _LASTS_S)

    def widened(self, reach_m: float) -> float:
        """How far from the fix oil may be, that had been put within `reach_m` of it."""
        return self.scale * reach_m + self.fix_error_m


def is_to_scale(leg: Leg) -> bool:
    """Whether the track and the picture roughly agree on its length."""
    shorter_m, longer_m = sorted((abs(leg.travel_m), abs(leg.passing_m)))
    return longer_m < _SCALE_TOLERANCE * shorter_m
