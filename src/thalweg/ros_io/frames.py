"""The names of the coordinate frames."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Frames:
    odom: str = "odom"
    base: str = "base_link"
    camera: str = "camera_optical_frame"
