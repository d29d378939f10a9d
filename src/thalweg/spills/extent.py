"""An event's outline, with how sure its place is."""

from __future__ import annotations

from dataclasses import dataclass, replace

from thalweg.spills.current import Current
from thalweg.spills.mosaic import Mosaic

# A longer gap begins a new pass.
PASS_GAP_S = 15.0


@dataclass(frozen=True, eq=False)
class Extent:
    mosaic: Mosaic
    pass_s: float  # when its latest pass began
    error_m: float  # by the stated errors of the pose
    heading_source: str | None
    doubt_m: float = 0.0  # more, for how the oil has seemed to move

    @property
    def uncertainty_m(self) -> float:
        return self.error_m + self.doubt_m

    def doubted(self, doubt_m: float) -> Extent:
        return replace(self, doubt_m=max(self.doubt_m, doubt_m))

    def joined(self, other: Extent, current: Current) -> Extent:
        earlier, later = sorted((self, other), key=lambda extent: extent.mosaic.time_s)
        old, new = earlier.mosaic, later.mosaic
        if new.time_s - old.time_s <= PASS_GAP_S:
            mosaic, pass_s = old.then(new, current), min(earlier.pass_s, later.pass_s)
            # A camera that cannot move is sure of the place, so there it was all drift.
            carried_m = abs(mosaic.carried_m) * (later.heading_source != "fixed")
            doubt_m = max(earlier.doubt_m, carried_m - current.speed_mps * (new.time_s - pass_s))
            joined = replace(later, mosaic=mosaic, pass_s=pass_s).doubted(doubt_m)
        elif current.speed_mps:
            return later  # where the oil was on an earlier pass says little of its shape now
        else:
            mosaic = old.then(replace(new, drift_mps=None), current)
            joined = replace(later, mosaic=replace(mosaic, carried_m=0j))
        if mosaic.shape is new.shape:
            return joined
        share = old.area_m2 / (old.area_m2 + new.area_m2)
        error_m = later.error_m + share * (earlier.error_m - later.error_m)
        return replace(joined, error_m=error_m).doubted(earlier.doubt_m)
