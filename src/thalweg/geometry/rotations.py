"""Rotations in ROS's conventions (REP 103): world east-north-up, body forward-left-up."""

import math
from collections.abc import Iterable

import cv2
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


def to_euler(rotation: Floats) -> tuple[float, float, float]:
    """Roll, pitch and yaw. Pitch runs on past straight down, where roll and yaw would flip."""
    side = 1.0 if rotation[2, 2] >= 0 or abs(rotation[2, 0]) < 0.7 else -1.0
    level = math.hypot(rotation[0, 0], rotation[1, 0])
    pitch_rad = math.atan2(-rotation[2, 0], side * level)
    if level < 1e-3:
        return 0.0, pitch_rad, math.atan2(-rotation[0, 1], rotation[1, 1])
    roll_rad = math.atan2(side * rotation[2, 1], side * rotation[2, 2])
    return roll_rad, pitch_rad, math.atan2(side * rotation[1, 0], side * rotation[0, 0])


def cross_matrix(vector: Iterable[float]) -> Floats:
    x, y, z = vector
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def from_quaternion(x: float, y: float, z: float, w: float) -> Floats:
    """NaN unless it is a unit quaternion: drivers send zeros for "not known"."""
    size = x * x + y * y + z * z + w * w
    cross = cross_matrix((x, y, z))
    return np.eye(3) + (w * cross + cross @ cross) * (2 / size if abs(size - 1) < 0.1 else np.nan)


def to_quaternion(rotation: Floats) -> tuple[float, float, float, float]:
    """x, y, z and w."""
    turn = cv2.Rodrigues(rotation)[0].ravel()
    half_rad = float(np.linalg.norm(turn)) / 2
    x, y, z = (turn * np.sinc(half_rad / np.pi) / 2).tolist()
    return x, y, z, math.cos(half_rad)
