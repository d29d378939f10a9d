"""A node that needs to know where the camera was when each image was taken."""

import math
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage
from thalweg_msgs.msg import Segmentation as SegmentationMessage

from thalweg.arrays import Floats, Image
from thalweg.errors import ThalwegError
from thalweg.geometry.lens import Lens
from thalweg.geometry.pose import Pose
from thalweg.geometry.view import View
from thalweg.localization.estimator import PoseEstimator
from thalweg.localization.mount import CameraMount
from thalweg.ros_io import outgoing
from thalweg.ros_io.incoming import (
    GIMBAL_STATUS,
    POSE_INPUTS,
    PoseFeed,
    image_of,
    lens_of,
    stamp_s,
)
from thalweg.scaling import scale_image
from thalweg.sources.recording import Frame, Size
from thalweg_ros.messages import message_class
from thalweg_ros.node import NEWEST, SENSOR, ThalwegNode
from thalweg_ros.transforms import Transforms

_DEFAULT_ROLES = {"boat": ("fix", "imu"), "drone": ("fix", "imu", "gimbal", "height"), "quay": ()}


class PlacedNode(ThalwegNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        camera = self.config.camera
        if self.config.vehicle == "boat" and None in (camera.height_m, camera.pitch_deg):
            raise ThalwegError("a live boat needs camera.height_m and camera.pitch_deg to be set")
        self.mount = CameraMount(self.config)
        self._lens: Lens | None = None
        self.estimator, self.feed = PoseEstimator(self.config), PoseFeed(self.config.pose)
        self.view_fault = ""
        self._heard_s: dict[str, float] = {}
        self._topics: dict[str, str] = {}
        self._clock_s = -math.inf
        for role, (kind, from_mavros) in POSE_INPUTS.items():
            default = from_mavros if role in _DEFAULT_ROLES[self.config.vehicle] else "none"
            if (topic := self.setting(role, default)) != "none":
                self._topics[role] = topic
                self._listen(role, kind, topic)
                prefix = topic.removesuffix(from_mavros.removeprefix("/mavros/"))
                if role == "gimbal" and prefix != topic and find_spec("mavros_msgs"):
                    self._listen(role, GIMBAL_STATUS[0], prefix + GIMBAL_STATUS[1])
        info_topic = self.setting("camera_info", "/thalweg/camera_info")
        self.create_subscription(CameraInfo, info_topic, self._calibrate, NEWEST)
        self.transforms = Transforms(self, self._follow)
        self.every(1.0, self._forget_the_old)

    def tick(self) -> float:
        """The time, having first started afresh if the clock went back, as when a bag loops."""
        now_s = self.now_s()
        if now_s < self._clock_s - self.config.live.timeout_s:
            self.start_afresh()
        self._clock_s = now_s
        return now_s

    def start_afresh(self) -> None:
        self.feed = PoseFeed(self.config.pose)

    def stale_inputs(self, *roles: str) -> list[str]:
        """Of these roles, those that have spoken and since fallen silent."""
        now_s, limit_s = self.tick(), self.config.live.timeout_s
        silent = [r for r in roles if abs(now_s - self._heard_s.get(r, now_s)) > limit_s]
        return [f"stale input: {role} on {self._topics.get(role, '/tf')}" for role in silent]

    def unheard_inputs(self, *roles: str) -> list[str]:
        """Of these roles, those that have a topic but have never spoken."""
        unheard = [role for role in roles if role in self._topics and role not in self._heard_s]
        return [f"no {role} yet on {self._topics[role]}" for role in unheard]

    def frame_of(self, message: SegmentationMessage) -> Frame:
        def picture(size: Size) -> Image:
            return scale_image(image_of(CompressedImage(format="jpeg", data=message.jpeg)), size)

        size, time_s = (message.image_width, message.image_height), stamp_s(message, self.tick())
        return Frame(time_s, size, picture, "the live image", self.feed.telemetry, self._lens)

    def view_of(self, frame: Frame, pose: Pose, size: Size) -> View | None:
        """Live, no lens is ever assumed. `view_fault` says why there is no view."""
        # Odometry can stand in for the IMU, but nothing in the vehicle file can.
        needed = ["gimbal", "height"] + ["imu"] * (len(frame.telemetry.odometry) == 0)
        if unheard := self.unheard_inputs(*needed):
            self.view_fault = "; ".join(unheard)
            return None
        try:
            lens = self.mount.known_lens(frame)
        except ThalwegError as error:
            self.view_fault = str(error)
            return None
        view = self.mount.view(frame, pose, size) if lens else None
        cause = "the camera's height or tilt is unknown or impossible" if lens else "no calibration"
        self.view_fault = "" if view else cause
        return view

    def offer_transforms(self, time_s: float, pose: Pose, view: View | None) -> None:
        links = [outgoing.camera_transform(self.frames, time_s, pose, view)] if view else []
        if pose.is_placed:
            links.append(outgoing.vehicle_transform(self.frames, time_s, pose))
        self.transforms.offer(links)

    def _listen(self, role: str, kind: str, topic: str) -> None:
        self.create_subscription(message_class(kind), topic, partial(self._hear, role), SENSOR)

    def _hear(self, role: str, message: Any) -> None:
        self._heard_s[role] = now_s = self.tick()
        if role == "odometry":
            self._use_frame(message.header.frame_id)
        self.feed.add(role, message, now_s)

    def _follow(self, time_s: float, parent: str, pose: Floats) -> None:
        """A grid in the vehicle's own frame has to be placed by the vehicle's own transform."""
        if "odometry" not in self._topics:
            self._heard_s["odometry"] = self.tick()
            self._use_frame(parent)
            self.feed.add_odometry(time_s, pose[0, 3], pose[1, 3], pose[:3, :3])

    def _use_frame(self, name: str) -> None:
        self.frames = replace(self.frames, odom=name or self.frames.odom)

    def _calibrate(self, info: CameraInfo) -> None:
        self._lens = lens_of(info)

    def _forget_the_old(self) -> None:
        now_s = self.tick()
        self.feed.telemetry.keep_recent(now_s)
