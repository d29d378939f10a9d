"""Rotations in ROS's conventions (REP 103): world east-north-up, body forward-left-up."""

import math

import numpy as np

from thalweg.arrays import Floats

BODY_FROM_OPTICAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])


def from_euler(roll_rad: float, pitch_rad: float, yaw_rad: float) -> Floats:
    """Positive roll lowers the right side, pitch lowers the nose and yaw turns left."""
    cr, cp, cy = math.cos(roll_rad), math.cos(pitch_rad), math.cos(yaw_rad)
    sr, sp, sy = math.sin(roll_rad), math.sin(pitch_rad), math.sin(yaw_rad)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


def tilt_from_gravity(down_optical: Floats) -> tuple[float, float]:
    """A camera's roll and pitch, from the direction of gravity in its optical frame."""
    right, down, forward = (float(part) for part in down_optical)
    return math.atan2(right, down), math.atan2(forward, math.hypot(right, down))
