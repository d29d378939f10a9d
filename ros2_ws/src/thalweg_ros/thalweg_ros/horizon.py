"""The camera's tilt for a water model that asks for the horizon."""

from typing import Any

from sensor_msgs.msg import CameraInfo

from thalweg.errors import ThalwegError
from thalweg.geometry.lens import Lens
from thalweg.geometry.view import View
from thalweg.localization.estimator import attitude_at
from thalweg.localization.mount import CameraMount
from thalweg.ros_io.incoming import POSE_INPUTS, PoseFeed, lens_of
from thalweg.sources.recording import Frame, Size
from thalweg_ros.messages import message_class
from thalweg_ros.node import NEWEST, SENSOR, ThalwegNode


class Horizon:
    def __init__(self, node: ThalwegNode) -> None:
        self._node, self._feed = node, PoseFeed(node.config.pose)
        self._mount = CameraMount(node.config)
        self._lens: Lens | None = None
        kind, from_mavros = POSE_INPUTS["imu"]
        if (topic := node.setting("imu", from_mavros)) != "none":
            node.create_subscription(message_class(kind), topic, self._hear, SENSOR)
        info_topic = node.setting("camera_info", "/thalweg/camera_info")
        node.create_subscription(CameraInfo, info_topic, self._calibrate, NEWEST)
        node.every(1.0, lambda: self._feed.telemetry.keep_recent(node.now_s()))

    def view_at(self, time_s: float, size: Size) -> View | None:
        """None where the grid node has none either, and so publishes no free space."""
        lens, telemetry = self._lens, self._feed.telemetry
        shape = (lens.width, lens.height) if lens else self._mount.calibrated_size or size
        frame = Frame(time_s, shape, lambda _: NotImplemented, "the live image", telemetry, lens)
        try:
            return self._mount.view(frame, attitude_at(telemetry, time_s), size)
        except ThalwegError:
            return None

    def _hear(self, message: Any) -> None:
        self._feed.add("imu", message, self._node.now_s())

    def _calibrate(self, info: CameraInfo) -> None:
        self._lens = lens_of(info)
