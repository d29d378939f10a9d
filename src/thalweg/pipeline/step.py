"""One frame's journey through the pipeline."""

from dataclasses import dataclass
from typing import Protocol

from thalweg.geometry.lens import Lens
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.mapping.grid import Grid
from thalweg.mapping.observation import GridObservation
from thalweg.pipeline.perception import Perceived
from thalweg.spills.records import Spill


@dataclass(frozen=True, eq=False)
class Step:
    seen: Perceived
    on_earth: Pose
    on_map: Pose
    lens: Lens | None  # unless it was only assumed
    view: View | None  # by `on_map`, with the vehicle at the origin
    grid: Grid | None  # in the map's frame if the pose is placed, else in the boat's
    sighting: GridObservation | None
    spills: list[tuple[Spill, list[int]]]  # logged at this frame, with the ids they replace

    @property
    def vehicle_in_grid(self) -> tuple[float, float, float]:
        """East, north and yaw."""
        east_m, north_m = (self.on_map.is_placed and self.on_map.position_m) or (0.0, 0.0)
        return east_m, north_m, self.on_map.body_yaw_rad


class StepWriter(Protocol):
    def add(self, step: Step) -> None: ...

    def close(self) -> None: ...
