"""A camera placed over the water plane."""

import math
from dataclasses import dataclass, replace

import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.errors import InputError
from thalweg.geometry.lens import Lens
from thalweg.geometry.pose import AT_REST, NO_TIMING_MARGIN, TimingMargin, Travel


@dataclass(frozen=True, eq=False)
class View:
    """The world's z is up and its z = 0 is the water."""

    lens: Lens
    world_from_camera: Floats
    east_m: float
    north_m: float
    height_m: float
    tilt_error_rad: float = 0.0
    height_error_m: float = 0.0
    heading_error_rad: float = 0.0
    drift_mps: float = 0.0
    timing: TimingMargin = NO_TIMING_MARGIN
    timing_yaw_rad: float = 0.0  # the way that the timing margin's roll axis points
    hull: Mask | None = None  # 1 where the vehicle hides the view
    travel: Travel = AT_REST
    # The stated part of the height's error. A guessed height errs on the safe side for the grid.
    height_margin_m: float = 0.0

    @property
    def size(self) -> tuple[int, int]:
        return self.lens.width, self.lens.height

    def require_fit(self, mask: Mask) -> None:
        """A mask of another size would put every pixel in the wrong place."""
        if mask.shape != self.size[::-1]:
            sizes = (
                f"{mask.shape[1]}x{mask.shape[0]}, but its view is {self.size[0]}x{self.size[1]}"
            )
            raise InputError(f"the mask's size is {sizes}")

    @property
    def is_finite(self) -> bool:
        total = self.east_m + self.north_m + self.height_m + self.tilt_error_rad
        return math.isfinite(total + self.world_from_camera.sum())

    def moved(self, east_m: float, north_m: float) -> "View":
        return replace(self, east_m=self.east_m + east_m, north_m=self.north_m + north_m)

    def pixels_of(
        self, east_m: Floats, north_m: Floats, up_m: Floats | float = 0.0
    ) -> tuple[Floats, Floats]:
        """Columns and rows of points on the water, or `up_m` above it. The inputs broadcast."""
        # Subtracting first keeps float32 exact enough however far the origin is.
        east = (east_m - self.east_m).astype(np.float32)
        north = (north_m - self.north_m).astype(np.float32)
        x, y, z = (
            (a * east - c * self.height_m) + b * north + c * up_m
            for a, b, c in self.world_from_camera.T.tolist()
        )
        return self.lens.project(x, y, z)

    def water_points_of(self, rays: Floats) -> Floats:
        """Where camera rays (n, 3) meet the water, as (n, 2); NaN at and above the horizon."""
        world = rays @ self.world_from_camera.T
        descent = np.where(world[:, 2] < 0, -world[:, 2], np.nan)
        return world[:, :2] * (self.height_m / descent)[:, None] + (self.east_m, self.north_m)

    def descent_of(self, rays: Floats) -> Floats:
        """The sine of each ray's angle below the horizon."""
        return rays @ -self.world_from_camera[2].astype(rays.dtype)
