"""Reads ROS messages by their fields, so that rclpy's and a bag's go through the same code."""

import math
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from rosbags.image import ImageError, image_to_cvimage
from rosbags.image.image import to_cvtype

from thalweg.arrays import Floats, Image
from thalweg.config import PoseConfig
from thalweg.errors import UnreadableImageError
from thalweg.geometry.lens import Lens
from thalweg.geometry.lens_file import lens_from_intrinsics
from thalweg.geometry.rotations import from_euler, from_quaternion, to_euler
from thalweg.sources.telemetry import Telemetry

Message = Any

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
# The pose inputs, by role: their type, and the topic on which MAVROS publishes them.
POSE_INPUTS = {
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
_YAW_LOCKED, _YAW_FROM_NOSE, _YAW_FROM_NORTH = 16, 32, 64  # MAVLink's GIMBAL_DEVICE_FLAGS
FLU_FROM_FRD = np.diag([1.0, -1.0, -1.0])
SIGMAS_FOR_95_PERCENT = 2.45


def stamp_s(message: Message, otherwise_s: float) -> float:
    """The capture time, or `otherwise_s` for a message that has none."""
    stamp = message.header.stamp if hasattr(message, "header") else None
    return (stamp and stamp.sec + stamp.nanosec * 1e-9) or otherwise_s


def image_of(message: Message) -> Image:
    """From an Image or a CompressedImage."""
    data = np.frombuffer(message.data, np.uint8)
    if hasattr(message, "format"):
        picture = cv2.imdecode(data, cv2.IMREAD_COLOR) if len(data) else None
        if picture is None:
            raise UnreadableImageError(f"a {message.format!r} image is not a whole JPEG or PNG")
        return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB, picture)
    width, height, encoding = message.width, message.height, message.encoding
    try:
        _, _, kind, channels = to_cvtype(encoding)
        row_bytes = width * channels * np.dtype(kind).itemsize
        step = message.step or row_bytes
        if not 0 < row_bytes <= step or not 0 < height * step <= len(data):
            raise UnreadableImageError(
                f"an image has {len(data)} bytes in rows of {step}, too few for "
                f"{width}x{height} {encoding}"
            )
        # rosbags-image takes no account of padded rows.
        rows = np.ascontiguousarray(data[: height * step].reshape(height, step)[:, :row_bytes])
        packed: Message = SimpleNamespace(
            width=width,
            height=height,
            encoding=encoding,
            is_bigendian=message.is_bigendian,
            data=rows,
        )
        return image_to_cvimage(packed, "rgb8")
    except (ImageError, cv2.error):
        raise UnreadableImageError(f"images encoded as {encoding!r} are not supported") from None


def lens_of(info: Message) -> Lens | None:
    """None for a camera that is not calibrated, or whose calibration Thalweg cannot use."""
    matrix, coefficients = (info.k, info.d) if hasattr(info, "k") else (info.K, info.D)  # ROS 1
    if info.roi.width not in (0, info.width) or info.roi.height not in (0, info.height):
        return None
    try:
        return lens_from_intrinsics(
            info.width, info.height, matrix, info.distortion_model, coefficients
        )
    except ValueError:
        return None


def rotation_of(quaternion: Message) -> Floats:
    return from_quaternion(quaternion.x, quaternion.y, quaternion.z, quaternion.w)


class PoseFeed:
    """Puts the messages of `POSE_INPUTS` into a Telemetry."""

    def __init__(self, settings: PoseConfig) -> None:
        self.telemetry = Telemetry()
        self._imu_from_body = from_euler(*np.radians(settings.imu_mount_deg)).T
        self._imu_gives_tilt = False

    def add(self, role: str, message: Message, received_s: float) -> None:
        telemetry, time_s = self.telemetry, stamp_s(message, received_s)
        if role == "fix" and message.status.status >= 0:
            variance = max(message.position_covariance[0], message.position_covariance[4], 0)
            is_known = message.position_covariance_type and math.isfinite(variance)
            error_m = SIGMAS_FOR_95_PERCENT * math.sqrt(variance) if is_known else 0.0
            telemetry.add_fix(time_s, message.latitude, message.longitude, error_m=error_m)
        elif role == "imu" and message.orientation_covariance[0] != -1:
            roll, pitch, yaw = to_euler(rotation_of(message.orientation) @ self._imu_from_body)
            self._imu_gives_tilt |= math.isfinite(roll)
            telemetry.body_tilt.add(time_s, (roll, pitch))
            telemetry.yaw.add(time_s, (yaw,))
        elif role == "odometry":
            place = message.pose.pose
            self.add_odometry(
                time_s, place.position.x, place.position.y, rotation_of(place.orientation)
            )
        elif role == "gimbal":
            # A stamp here may count from the gimbal's own start, not the autopilot's.
            self._add_gimbal(
                received_s, getattr(message, "q", message), getattr(message, "flags", 0)
            )
        elif role == "height":
            telemetry.height.add(time_s, (message.data,))

    def add_odometry(self, time_s: float, x_m: float, y_m: float, rotation: Floats) -> None:
        roll, pitch, yaw = to_euler(rotation)
        self.telemetry.odometry.add(time_s, (x_m, y_m, yaw))
        # Planar odometry reports exactly zero, which is not a measurement of the waves.
        if not self._imu_gives_tilt and max(abs(roll), abs(pitch)) > 1e-9:
            self.telemetry.body_tilt.add(time_s, (roll, pitch))

    def _add_gimbal(self, time_s: float, quaternion: Message, flags: int) -> None:
        # MAVROS passes the mount's angles on in MAVLink's forward-right-down convention.
        roll, pitch, turn = to_euler(FLU_FROM_FRD @ rotation_of(quaternion) @ FLU_FROM_FRD)
        self.telemetry.camera_tilt.add(time_s, (roll, pitch))
        if flags & (_YAW_FROM_NORTH | _YAW_LOCKED) and not flags & _YAW_FROM_NOSE:
            self.telemetry.camera_yaw.add(time_s, (math.tau / 4 + turn,))
        else:
            self.telemetry.camera_pan.add(time_s, (turn,))
