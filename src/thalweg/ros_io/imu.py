"""Imu messages whose orientation is not what ROS's conventions say."""

import math

import numpy as np

from thalweg.arrays import Floats
from thalweg.geometry.rotations import from_quaternion
from thalweg.ros_io.incoming import Message, from_north_east_down

# By how much, on average, a scrambled order has to fit gravity better. Without an accelerometer
# the vehicle is taken to be level, which says less.
_CLEARLY_RAD, _CLEARLY_IF_LEVEL_RAD = math.radians(10), math.radians(45)


def is_identity(imu: Message) -> bool:
    turn = imu.orientation
    return turn.x == turn.y == turn.z == 0 and abs(turn.w) == 1


def has_no_filter(imu: Message) -> bool:
    """A real unit, such as a Livox lidar's, that leaves its orientation at the default.

    No measurement is exactly level and east. A simulator's may be, but its gyro then reads zero.
    """
    rate = imu.angular_velocity
    return is_identity(imu) and (any((rate.x, rate.y, rate.z)) or "livox" in imu.header.frame_id)


class NedAttitude:
    """Some releases of ArduPilot also put w, x, y and z in the fields x, y, z and w.

    The right order is the one whose down has agreed with the accelerometer's.
    """

    def __init__(self) -> None:
        self._evidence = 0.0  # that the order is scrambled

    def world_from_imu(self, imu: Message) -> Floats:
        """East-north-up from forward-left-up."""
        turn, force = imu.orientation, imu.linear_acceleration
        usual = from_quaternion(turn.x, turn.y, turn.z, turn.w)
        scrambled = from_quaternion(turn.y, turn.z, turn.w, turn.x)
        down, clearly_rad = np.array([0.0, 0.0, 1.0]), _CLEARLY_IF_LEVEL_RAD
        if force.z < 0:
            down = np.divide((force.x, force.y, force.z), -math.hypot(force.x, force.y, force.z))
            clearly_rad = _CLEARLY_RAD
        usual_rad, scrambled_rad = np.arccos(np.clip([usual[2] @ down, scrambled[2] @ down], -1, 1))
        self._evidence += np.nan_to_num(usual_rad - scrambled_rad - clearly_rad)
        return from_north_east_down(scrambled if self._evidence > 0 else usual)
