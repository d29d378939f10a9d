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
from sensor_msgs.msg import CameraInfo as CameraInfoMessage

from thalweg.geometry.camera_info import CameraInfo
from thalweg.localization.origin import OriginFile
from thalweg.pipeline.localizer import Localizer
from thalweg.readings import Sensor
from thalweg.ros_io.camera_topics import info_topics, is_rectified
from thalweg.ros_io.incoming import GIMBAL_STATUS, NED_SUFFIX, POSE_INPUTS, camera_info_of
from thalweg.ros_io.pose_reader import PoseReader
from thalweg.sources.recording import Frame
from thalweg_ros.messages import message_class
from thalweg_ros.node import NEWEST, OWN_IMAGE, OWN_INFO, SENSOR, ThalwegNode

DEFAULT_LOG = "~/thalweg/spills.gpkg"
_STAMP_END = 12  # bytes: four of encapsulation, then the seconds and nanoseconds
_BY_DEFAULT = {"boat": ("fix", "imu"), "drone": ("fix", "imu", "gimbal", "height"), "quay": ()}


class PoseInputs:
    def __init__(
        self, node: ThalwegNode, localizer: Localizer, sensors: Collection[Sensor] = POSE_INPUTS
    ) -> None:
        self._node, self._localizer = node, localizer
        self._info: CameraInfo | None = None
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
        image = node.setting("image", OWN_IMAGE)
        self._is_rectified = is_rectified(image)
        self._info_topics = _info_topics(node, image)
        for topic in self._info_topics:
            node.listen(CameraInfoMessage, topic, partial(self._calibrate, topic), NEWEST, raw=True)
        node.every(1.0, lambda: localizer.tick(node.now_s()))

    def calibrated(self, frame: Frame) -> Frame:
        """With what the camera has said of itself."""
        return replace(frame, camera_info=self._info, is_rectified=self._is_rectified)

    def _listen(self, sensor: Sensor, kind: str, topic: str) -> None:
        reader = PoseReader(sensor, topic, self._node.config.pose)
        self._node.listen(message_class(kind), topic, partial(self._hear, reader), SENSOR)

    def _hear(self, reader: PoseReader, message: Any) -> None:
        node = self._node
        reading = reader.read(message, node.now_s())
        if reading.sensor == "odometry":
            frame = message.header.frame_id.removesuffix(NED_SUFFIX)
            node.frames = replace(node.frames, odom=frame or node.frames.odom)
        self._localizer.add(reading)

    def _calibrate(self, topic: str, serialized: bytes) -> None:
        """It comes with every frame, and is parsed only when more than its stamp has changed."""
        if topic in self._info_topics and serialized[_STAMP_END:] != self._calibration:
            # One that is farther from the images may be another camera's.
            if self._info and self._info.source != topic:
                self._info = None
            del self._info_topics[self._info_topics.index(topic) + 1 :]
            self._calibration = serialized[_STAMP_END:]
            info = camera_info_of(deserialize_message(serialized, CameraInfoMessage), topic)
            self._info = info.after(self._info)


def _info_topics(node: ThalwegNode, image: str) -> list[str]:
    """The one that was named, or else those beside the images and Thalweg's own, best first."""
    if (named := node.setting("camera_info", OWN_INFO)) != OWN_INFO:
        return [named]
    # The camera node only repeats the vehicle file.
    if image == OWN_IMAGE and node.setting("start_camera", True) and node.config.camera.calibration:
        return []
    return list(dict.fromkeys([*info_topics(image), OWN_INFO]))


def origin_file(node: ThalwegNode, log: str) -> OriginFile:
    """In memory, so that no disk can hold it up, and a reboot clears it. One for each vehicle."""
    domain = os.environ.get("ROS_DOMAIN_ID", "0")
    vehicle = zlib.crc32(os.fsencode(f"{os.getuid()} {domain} {node.get_namespace()} {log}"))
    return OriginFile(Path(f"/dev/shm/thalweg-origin-{vehicle:08x}.json"))
