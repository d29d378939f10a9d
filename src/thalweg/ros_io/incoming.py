"""Reads ROS messages by their fields, so that rclpy's and a bag's go through the same code."""

import math
from functools import cache
from io import BytesIO
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from PIL import Image as Pictures
from rosbags.image import ImageError, image_to_cvimage
from rosbags.image.image import to_cvtype

from thalweg.arrays import Floats, Image
from thalweg.config import PoseConfig
from thalweg.errors import UnreadableImageError
from thalweg.geometry.lens import Lens
from thalweg.geometry.lens_file import lens_from_intrinsics
from thalweg.geometry.rotations import from_euler, from_quaternion, to_euler
from thalweg.readings import Channels, Reading, Sensor, is_fix

Message = Any

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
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
_YAW_LOCKED, _YAW_FROM_NOSE, _YAW_FROM_NORTH = 16, 32, 64  # MAVLink's GIMBAL_DEVICE_FLAGS
FLU_FROM_FRD = np.diag([1.0, -1.0, -1.0])
SIGMAS_FOR_95_PERCENT = 2.45
# A calibration is of the pixels as stored, whatever an EXIF tag says.
_AS_STORED = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION


def stamp_s(message: Message, otherwise_s: float) -> float:
    """The capture time, or `otherwise_s` for a message that has none."""
    stamp = message.header.stamp if hasattr(message, "header") else None
    return (stamp and stamp.sec + stamp.nanosec * 1e-9) or otherwise_s


def size_of(message: Message) -> tuple[int, int]:
    """Of an Image or a CompressedImage, without decoding it."""
    if not hasattr(message, "format"):
        if not message.width or not message.height:
            raise UnreadableImageError("an image has no pixels")
        return message.width, message.height
    try:
        return Pictures.open(BytesIO(message.data)).size
    except (OSError, Pictures.DecompressionBombError):
        raise _not_whole(message) from None


def _not_whole(message: Message) -> UnreadableImageError:
    return UnreadableImageError(f"a {message.format!r} image is not a whole JPEG or PNG")


def image_of(message: Message) -> Image:
    """From an Image or a CompressedImage."""
    data = np.frombuffer(message.data, np.uint8)
    if hasattr(message, "format"):
        picture = cv2.imdecode(data, _AS_STORED) if len(data) else None
        if picture is None:
            raise _not_whole(message)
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


def reading_of(
    sensor: Sensor, message: Message, received_s: float, settings: PoseConfig
) -> Reading:
    """From a message of the type that `POSE_INPUTS` gives."""
    time_s, values = stamp_s(message, received_s), {}
    if sensor == "fix":
        values = _fix(message)
    elif sensor == "imu" and message.orientation_covariance[0] != -1:
        imu_from_body = _imu_from_body(settings.imu_mount_deg)
        roll, pitch, yaw = to_euler(rotation_of(message.orientation) @ imu_from_body)
        values = {"body_tilt": (roll, pitch), "yaw": (yaw,)}
    elif sensor == "odometry":
        place = message.pose.pose
        values = odometry_values(
            sensor, place.position.x, place.position.y, rotation_of(place.orientation)
        )
    elif sensor == "gimbal":
        # A stamp here may count from the gimbal's own start, not the autopilot's.
        time_s = received_s
        values = _gimbal(getattr(message, "q", message), getattr(message, "flags", 0))
    elif sensor == "height":
        values = {"height": (message.data,)}
    return Reading(sensor, time_s, received_s, values)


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
    if flags & (_YAW_FROM_NORTH | _YAW_LOCKED) and not flags & _YAW_FROM_NOSE:
        return {"camera_tilt": (roll, pitch), "camera_yaw": (math.tau / 4 + turn,)}
    return {"camera_tilt": (roll, pitch), "camera_pan": (turn,)}


@cache
def _imu_from_body(mount_deg: tuple[float, float, float]) -> Floats:
    return from_euler(*np.radians(mount_deg)).T
