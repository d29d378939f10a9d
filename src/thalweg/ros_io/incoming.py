"""Reads ROS messages by their fields, so that rclpy's and a bag's go through the same code."""

import math
from functools import cache
from typing import Any

import numpy as np

from thalweg.arrays import Floats
from thalweg.config import PoseConfig
from thalweg.geometry.camera_info import CameraInfo
from thalweg.geometry.rotations import from_euler, from_quaternion, to_euler
from thalweg.readings import Channels, Reading, Sensor, is_fix, is_yaw_from_north

Message = Any

# The pose inputs, by role: their type, and the topic on which MAVROS publishes them.
POSE_INPUTS: dict[Sensor, tuple[str, str]] = {
    "fix": ("sensor_msgs/msg/NavSatFix", "/mavros/global_position/global"),
    "imu": ("sensor_msgs/msg/Imu", "/mavros/imu/data"),
    "odometry": ("nav_msgs/msg/Odometry", "/mavros/local_position/odom"),
    "gimbal": ("geometry_msgs/msg/Quaternion", "/mavros/mount_control/orientation"),
    "height": ("std_msgs/msg/Float64", "/mavros/global_position/rel_alt"),
}
# ArduPilot reports its gimbal in this form instead: its type, and the end of its topic's name.
GIMBAL_STATUS = (
    "mavros_msgs/msg/GimbalDeviceAttitudeStatus",
    "gimbal_control/device/attitude_status",
)
FLU_FROM_FRD = np.diag([1.0, -1.0, -1.0])
SIGMAS_FOR_95_PERCENT = 2.45
_ENU_FROM_NED = np.array([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]])
NED_SUFFIX = "_ned"  # REP 103's mark of a north-east-down frame


def own_stamp_s(message: Message) -> float:
    """Zero for a message that has none. Foxglove's messages have a timestamp and no header."""
    stamp = getattr(message, "timestamp", None)
    stamp = message.header.stamp if hasattr(message, "header") else stamp
    return stamp.sec + stamp.nanosec * 1e-9 if stamp else 0.0


def stamp_s(message: Message, otherwise_s: float) -> float:
    """The capture time, or `otherwise_s` for a message that has none."""
    return own_stamp_s(message) or otherwise_s


def frame_id_of(message: Message) -> str:
    return (message.header if hasattr(message, "header") else message).frame_id


def camera_info_of(info: Message, topic: str) -> CameraInfo:
    names, region = "kdrp" if hasattr(info, "k") else "KDRP", info.roi  # ROS 1 has capitals
    k, d, r, p = (tuple(getattr(info, name).tolist()) for name in names)
    window = (region.x_offset, region.y_offset, region.width, region.height)
    return CameraInfo(
        topic,
        (info.width, info.height),
        k,
        info.distortion_model,
        d,
        r,
        p,
        (info.binning_x or 1, info.binning_y or 1),
        window if region.width and region.height else None,
    )


def is_north_east_down(message: Message) -> bool:
    return f"_{frame_id_of(message).rpartition('/')[2].lower()}".endswith(NED_SUFFIX)


def from_north_east_down(ned_from_frd: Floats) -> Floats:
    """The same attitude, as east-north-up from forward-left-up."""
    return _ENU_FROM_NED @ ned_from_frd @ FLU_FROM_FRD


def rotation_of(quaternion: Message) -> Floats:
    return from_quaternion(quaternion.x, quaternion.y, quaternion.z, quaternion.w)


def reading_of(
    sensor: Sensor, message: Message, received_s: float, settings: PoseConfig
) -> Reading:
    """From a message of the type that `POSE_INPUTS` gives, as it stands: see `PoseReader`."""
    time_s, values = stamp_s(message, received_s), {}
    if sensor == "fix":
        values = _fix(message)
    elif sensor == "imu" and message.orientation_covariance[0] != -1:
        values = attitude_values(rotation_of(message.orientation), settings)
    elif sensor == "odometry":
        place, rotation = message.pose.pose.position, rotation_of(message.pose.pose.orientation)
        if is_north_east_down(message):
            values = odometry_values(sensor, place.y, place.x, from_north_east_down(rotation))
        else:
            values = odometry_values(sensor, place.x, place.y, rotation)
    elif sensor == "gimbal":
        # A stamp here may count from the gimbal's own start, not the autopilot's.
        time_s = received_s
        values = _gimbal(getattr(message, "q", message), getattr(message, "flags", 0))
    elif sensor == "height":
        values = {"height": (message.data,)}
    return Reading(sensor, time_s, received_s, values)


def attitude_values(world_from_imu: Floats, settings: PoseConfig) -> Channels:
    roll, pitch, yaw = to_euler(world_from_imu @ _imu_from_body(settings.imu_mount_deg))
    return {"body_tilt": (roll, pitch), "yaw": (yaw,)}


def odometry_values(sensor: Sensor, x_m: float, y_m: float, rotation: Floats) -> Channels:
    roll, pitch, yaw = to_euler(rotation)
    values: Channels = {sensor: (float(x_m), float(y_m)), f"{sensor}_yaw": (yaw,)}
    # Planar odometry reports exactly zero, which is not a measurement of the waves.
    if max(abs(roll), abs(pitch)) > 1e-9:
        values[f"{sensor}_tilt"] = (roll, pitch)
    return values


def _fix(message: Message) -> Channels:
    if message.status.status < 0 or not is_fix(message.latitude, message.longitude):
        return {}
    variance = max(message.position_covariance[0], message.position_covariance[4], 0)
    is_known = message.position_covariance_type and math.isfinite(variance)
    error_m = SIGMAS_FOR_95_PERCENT * math.sqrt(variance) if is_known else 0.0
    return {"fixes": (message.latitude, message.longitude, error_m)}


def _gimbal(quaternion: Message, flags: int) -> Channels:
    # MAVROS passes the mount's angles on in MAVLink's forward-right-down convention.
    roll, pitch, turn = to_euler(FLU_FROM_FRD @ rotation_of(quaternion) @ FLU_FROM_FRD)
    if is_yaw_from_north(flags):
        return {"camera_tilt": (roll, pitch), "camera_yaw": (math.tau / 4 + turn,)}
    return {"camera_tilt": (roll, pitch), "camera_pan": (turn,)}


@cache
def _imu_from_body(mount_deg: tuple[float, float, float]) -> Floats:
    return from_euler(*np.radians(mount_deg)).T
