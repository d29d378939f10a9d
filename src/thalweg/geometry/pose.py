"""What is known of the vehicle at one instant. Whatever is not known is None."""

from dataclasses import dataclass
from typing import Literal

HeadingSource = Literal["course", "imu", "odometry", "gimbal"]


@dataclass(frozen=True)
class Fix:
    lat: float
    lon: float
    error_m: float


@dataclass(frozen=True)
class Heading:
    yaw_rad: float  # anticlockwise from east
    error_rad: float
    source: HeadingSource


@dataclass(frozen=True)
class Tilt:
    roll_rad: float
    pitch_rad: float


@dataclass(frozen=True)
class Pose:
    fix: Fix | None = None
    position_m: tuple[float, float] | None = None  # east and north in the map's frame
    heading: Heading | None = None
    body_tilt: Tilt | None = None
    camera_tilt: Tilt | None = None  # measured at the camera, so it replaces the mount's angles
    height_m: float | None = None  # of the camera above the water

    @property
    def is_placed(self) -> bool:
        return self.position_m is not None and self.heading is not None
