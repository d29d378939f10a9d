"""Hears a camera's topic, in whatever form it comes, and passes on the frames that are due."""

import math
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from thalweg.errors import UnreadableImageError
from thalweg.faults import Fault, FaultKind
from thalweg.ros_io.camera_topics import IMAGE, IMAGE_TYPES, NO_THEORA, THEORA, VIDEO_TYPES
from thalweg.ros_io.incoming import frame_id_of, own_stamp_s
from thalweg.ros_io.sensor_clock import CAMERA, camera_off_clock, stated_offset_s, unstamped
from thalweg.sources.camera_topic import CameraTopic, is_video
from thalweg.sources.recording import Frame
from thalweg_ros.messages import message_class
from thalweg_ros.node import NEWEST, OWN_IMAGE, ThalwegNode
from thalweg_ros.worker import LatestWorker

_SILENCE_S = 1.0
_WAITING_PACKETS = 30


class ImageInput:
    """Video is decoded on a thread of its own, so that no packet is lost while a model runs."""

    def __init__(
        self,
        node: ThalwegNode,
        is_due: Callable[[float], bool],
        work: Callable[[Frame, str], None],
    ) -> None:
        """`work` is given the newest frame that is due, and its frame_id, on a worker's thread."""
        self._node, self._is_due, self._work = node, is_due, work
        self._topic = node.setting("image", OWN_IMAGE)
        self._camera = CameraTopic(self._topic)
        self._offset_s = stated_offset_s(node.config.pose, CAMERA)
        self._heard_s = self._decoded_s = -math.inf
        self._refusal: Fault | None = None
        self._clock_fault: Fault | None = None
        self._packets_heard = self._packets_read = 0
        self._frames: LatestWorker[tuple[Callable[[], list[Frame]], str]] = LatestWorker(
            node.guarded(self._pass_on), gives_way=node.get_name() == "spill"
        )
        self._packets: LatestWorker[tuple[Any, float, int]] = LatestWorker(
            node.guarded(self._decode), depth=_WAITING_PACKETS
        )
        node.helpers += [self._packets, self._frames]
        self._finder = node.every(0.25, self._find_camera)

    @property
    def drops(self) -> int:
        return self._frames.drops + self._packets.drops

    def faults(self, now_s: float, of_the_picture: list[Fault]) -> list[Fault]:
        """What is wrong with the input, or else with the latest picture that it gave."""
        if abs(now_s - self._heard_s) > _SILENCE_S:
            silence = Fault(FaultKind.NO_IMAGE, f"stale input: no image on {self._topic}")
            return [*filter(None, [self._refusal]), silence]
        faults = [self._refusal] if self._refusal else of_the_picture
        if not self._refusal and self._packets_heard and abs(now_s - self._decoded_s) > _SILENCE_S:
            faults = [Fault(FaultKind.NO_IMAGE, self._camera.why_no_frame)]
        return [*faults, *filter(None, [self._clock_fault])]

    def _find_camera(self) -> None:
        """Waits to see which type the camera sends."""
        node = self._node
        for offer in node.get_publishers_info_by_topic(self._topic):
            kind, package = offer.topic_type, offer.topic_type.partition("/")[0]
            if kind not in IMAGE_TYPES:
                self._refuse(NO_THEORA if kind == THEORA else f"is {kind}, which is not supported")
            elif not find_spec(package):
                self._refuse(f"is {kind}: install the ROS package {package} to read it")
            else:
                node.destroy_timer(self._finder)
                node.listen(message_class(kind), self._topic, self._hear, _qos_for(offer))
                self._refusal = None
                return

    def _refuse(self, why: str) -> None:
        self._refusal = Fault(FaultKind.CAMERA, f"{self._topic} {why}")

    def _hear(self, message: Any) -> None:
        self._heard_s, stamp_s = self._node.now_s(), own_stamp_s(message)
        time_s = stamp_s + self._offset_s if stamp_s else self._heard_s
        self._clock_fault = None if stamp_s else unstamped(CAMERA, self._topic)
        if abs(skew_s := time_s - self._heard_s) > self._node.config.live.max_age_s:
            self._clock_fault = camera_off_clock(self._topic, skew_s, self._offset_s)
        if is_video(message):
            self._packets_heard += 1
            self._packets.offer((message, time_s, self._packets_heard))
        elif self._is_due(time_s):
            self._frames.offer((lambda: self._camera.frames(message, time_s), frame_id_of(message)))

    def _decode(self, packet: tuple[Any, float, int]) -> None:
        message, time_s, count = packet
        if count != self._packets_read + 1:
            self._camera.drain()
        self._packets_read = count
        try:
            frames = self._camera.frames(message, time_s)
        except UnreadableImageError as error:
            frames, self._refusal = [], Fault(FaultKind.CAMERA, str(error))
        for frame in frames:
            self._decoded_s = self._node.now_s()
            if self._is_due(frame.time_s):
                self._frames.offer(([frame].copy, frame_id_of(message)))

    def _pass_on(self, job: tuple[Callable[[], list[Frame]], str]) -> None:
        frames, frame_id = job
        try:
            for frame in frames():
                self._refusal = None
                self._work(frame, frame_id)
        except UnreadableImageError as error:
            self._refusal = Fault(FaultKind.CAMERA, str(error))


def _qos_for(offer: Any) -> QoSProfile:
    """One lost packet costs every frame up to the next key frame. A CompressedImage may be one."""
    if offer.topic_type == IMAGE:
        return NEWEST
    if offer.topic_type in VIDEO_TYPES:
        return QoSProfile(depth=_WAITING_PACKETS, reliability=offer.qos_profile.reliability)
    return QoSProfile(depth=_WAITING_PACKETS, reliability=ReliabilityPolicy.BEST_EFFORT)
