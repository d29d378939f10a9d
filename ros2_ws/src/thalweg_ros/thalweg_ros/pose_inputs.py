"""Passes the pose sensors' messages, and the camera's calibration, to a `Localizer`."""

import os
import zlib
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo

from thalweg.geometry.lens import Lens
from thalweg.localization.origin import OriginFile
from thalweg.pipeline.localizer import Localizer
from thalweg.readings import Sensor
from thalweg.ros_io.incoming import GIMBAL_STATUS, POSE_INPUTS, lens_of, reading_of
from thalweg_ros.messages import message_class
from thalweg_ros.node import NEWEST, SENSOR, ThalwegNode

DEFAULT_LOG = "~/thalweg/spills.gpkg"
_STAMP_END = 12  # bytes: four of encapsulation, then the seconds and nanoseconds
_BY_DEFAULT = {"boat": ("fix", "imu"), "drone": ("fix", "imu", "gimbal", "height"), "quay": ()}


class PoseInputs:
    def __init__(
        self, node: ThalwegNode, localizer: Localizer, sensors: Collection[Sensor] = POSE_INPUTS
    ) -> None:
        self._node, self._localizer = node, localizer
        self.lens: Lens | None = None
        self._calibration = b""
        for sensor in sensors:
            kind, from_mavros = POSE_INPUTS[sensor]
            default = from_mavros if sensor in _BY_DEFAULT[node.config.vehicle] else "none"
            if (topic := node.setting(sensor, default)) != "none":
                localizer.expect(sensor, topic)
                self._listen(sensor, kind, topic)
                prefix = topic.removesuffix(from_mavros.removeprefix("/mavros/"))
                if sensor == "gimbal" and prefix != topic and find_spec("mavros_msgs"):
                    self._listen(sensor, GIMBAL_STATUS[0], prefix + GIMBAL_STATUS[1])
        info_topic = node.setting("camera_info", "/thalweg/camera_info")
        if node.config.camera.calibration is None:
            node.listen(CameraInfo, info_topic, self._calibrate, NEWEST, raw=True)
        node.every(1.0, lambda: localizer.tick(node.now_s()))

    def _listen(self, sensor: Sensor, kind: str, topic: str) -> None:
        self._node.listen(message_class(kind), topic, partial(self._hear, sensor), SENSOR)

    def _hear(self, sensor: Sensor, message: Any) -> None:
        node = self._node
        if sensor == "odometry":
            node.frames = replace(node.frames, odom=message.header.frame_id or node.frames.odom)
        self._localizer.add(reading_of(sensor, message, node.now_s(), node.config.pose))

    def _calibrate(self, serialized: bytes) -> None:
        """It comes with every frame, and is parsed only when more than its stamp has changed."""
        if serialized[_STAMP_END:] != self._calibration:
            self._calibration = serialized[_STAMP_END:]
            self.lens = lens_of(deserialize_message(serialized, CameraInfo))


def origin_file(node: ThalwegNode, log: str) -> OriginFile:
    """In memory, so that no disk can hold it up, and a reboot clears it. One for each vehicle."""
    domain = os.environ.get("ROS_DOMAIN_ID", "0")
    vehicle = zlib.crc32(os.fsencode(f"{os.getuid()} {domain} {node.get_namespace()} {log}"))
    return OriginFile(Path(f"/dev/shm/thalweg-origin-{vehicle:08x}.json"))
