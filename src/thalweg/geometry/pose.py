"""What is known of the vehicle at one instant. Whatever is not known is None."""

from dataclasses import dataclass
from typing import Literal

from thalweg.arrays import Floats
from thalweg.geometry.rotations import from_euler

HeadingSource = Literal["course", "imu", "odometry", "gimbal", "fixed"]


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
    pan_rad: float = 0.0  # a gimbal's turn from the nose, which `yaw_rad` includes
    rate_rad_s: float = 0.0
    rate_margin_rad: float = 0.0  # how far off that rate could put it, within the timing error


@dataclass(frozen=True)
class Tilt:
    roll_rad: float
    pitch_rad: float


@dataclass(frozen=True)
class TimingMargin:
    """How much the pose changes within the error of the image's time, either way."""

    roll_rad: float = 0.0
    pitch_rad: float = 0.0
    yaw_rad: float = 0.0
    position_m: float = 0.0
    either_way_rad: float = 0.0  # of yaw, for not knowing its rate exactly

    def times(self, factor: float) -> "TimingMargin":
        return TimingMargin(*(factor * change for change in vars(self).values()))


@dataclass(frozen=True)
class Travel:
    """How the vehicle is moving, and how far its position may be off for having been carried."""

    velocity_mps: complex = 0j  # east + north * 1j
    margin_m: float = 0.0


NO_TIMING_MARGIN = TimingMargin()
AT_REST = Travel()


@dataclass(frozen=True)
class Pose:
    fix: Fix | None = None
    position_m: tuple[float, float] | None = None  # east and north in the map's frame
    heading: Heading | None = None
    body_tilt: Tilt | None = None
    camera_tilt: Tilt | None = None  # measured at the camera, so it replaces the mount's angles
    tilt_margin_rad: float = 0.0  # for having been carried from the nearest samples
    height_m: float | None = None  # above the take-off point
    has_lapsed: bool = False  # a tilt or height sensor is silent, so no default may stand in
    has_jumped: bool = False  # the fixes around this time cannot all be true
    timing: TimingMargin = NO_TIMING_MARGIN
    travel: Travel = AT_REST

    @property
    def is_placed(self) -> bool:
        return self.position_m is not None and self.heading is not None

    @property
    def body_yaw_rad(self) -> float:
        """Zero with no heading."""
        return self.heading.yaw_rad - self.heading.pan_rad if self.heading else 0.0

    @property
    def world_from_body(self) -> Floats:
        tilt = self.body_tilt or Tilt(0.0, 0.0)
        return from_euler(tilt.roll_rad, tilt.pitch_rad, self.body_yaw_rad)
