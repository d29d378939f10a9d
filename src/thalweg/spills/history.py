"""An event's observations: its unbroken looks, each of a minute at most."""

import math
from dataclasses import dataclass, replace

from thalweg.spills.current import Current
from thalweg.spills.extent import PASS_GAP_S, Extent
from thalweg.spills.records import Observation

_LONGEST_S = 60.0


@dataclass(eq=False)
class History:
    observations: list[Observation]
    extent: Extent | None = None  # of the latest, while it can still be added to
    unlogged_from_s: float = -math.inf

    @property
    def unlogged(self) -> list[Observation]:
        return [seen for seen in self.observations if seen.first_s >= self.unlogged_from_s]

    def absorb(self, other: "History", current: Current, joined: Extent | None) -> None:
        """`joined` is the two latest extents together, if that has been worked out already."""
        *earlier, seen = other.observations
        last = self.observations[-1]
        first_s, last_s = min(last.first_s, seen.first_s), max(last.last_s, seen.last_s)
        self.unlogged_from_s = min(self.unlogged_from_s, first_s, other.observations[0].first_s)
        gap_s = max(last.first_s, seen.first_s) - min(last.last_s, seen.last_s)
        if (
            gap_s > PASS_GAP_S
            or last_s - first_s > _LONGEST_S
            or (last.outline and not self.extent)
        ):
            self.extent = other.extent if seen.first_s >= last.first_s else self.extent
            self.observations.append(seen)
        else:
            if self.extent and other.extent:
                self.extent = joined or self.extent.joined(other.extent, current)
            extent = self.extent = self.extent or other.extent
            areas_m2 = (last.area_m2, seen.area_m2, extent.mosaic.area_m2 if extent else None)
            self.observations[-1] = Observation(
                first_s,
                last_s,
                extent.mosaic.shape if extent else seen.outline,
                max(filter(None, areas_m2), default=None),
                extent.uncertainty_m if extent else seen.uncertainty_m,
            )
        self.observations = sorted(self.observations + earlier, key=lambda each: each.first_s)

    def withdraw_outlines(self, uncertainty_m: float) -> None:
        self.observations = [
            replace(seen, outline=None, uncertainty_m=uncertainty_m) for seen in self.observations
        ]
        self.extent, self.unlogged_from_s = None, -math.inf
