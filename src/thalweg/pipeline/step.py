"""One frame's journey through the pipeline."""

from dataclasses import dataclass

from thalweg.geometry.lens import Lens
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.mapping.grid import Grid
from thalweg.pipeline.perception import Perceived
from thalweg.spills.log import Spill


@dataclass(frozen=True, eq=False)
class Step:
    seen: Perceived
    pose: Pose
    lens: Lens
    view: View | None  # with the vehicle at the origin
    grid: Grid | None  # in the map's frame if the pose is placed, else in the boat's
    spills: list[tuple[Spill, list[int]]]  # logged at this frame, with the ids they replace

    @property
    def vehicle_in_grid(self) -> tuple[float, float, float]:
        """East, north and yaw."""
        yaw_rad = self.pose.heading.yaw_rad if self.pose.heading else 0.0
        east_m, north_m = (self.pose.is_placed and self.pose.position_m) or (0.0, 0.0)
        return east_m, north_m, yaw_rad
