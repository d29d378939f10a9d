"""Follows the vehicle's TF tree where it has one, and supplies the links that it lacks."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from thalweg.arrays import Floats
from thalweg.ros_io import outgoing
from thalweg.ros_io.incoming import rotation_of, stamp_s
from thalweg.ros_io.outgoing import Fields
from thalweg_ros.messages import fill
from thalweg_ros.node import ThalwegNode, latched

# Long enough for discovery to deliver the transforms of whoever was there first.
_LISTEN_FIRST_S = 2.0
_DEEPEST_CHAIN = 8


class Transforms:
    """`follow` is given the time, the parent frame and the base's 4x4 pose in it."""

    def __init__(self, node: ThalwegNode, follow: Callable[[float, str, Floats], None]) -> None:
        self._base, self._follow = node.frames.base, follow
        self._started_s = time.monotonic()
        self._own: deque[tuple[Any, ...]] = deque(maxlen=500)
        self._taken: set[str] = set()
        self._fixed: dict[str, tuple[str, Floats]] = {}
        self._publisher = node.create_publisher(TFMessage, "/tf", 100)
        moving = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
        node.create_subscription(TFMessage, "/tf", self._hear_moving, moving)
        node.create_subscription(TFMessage, "/tf_static", self._hear_fixed, latched(100))

    def offer(self, links: list[Fields]) -> None:
        """Publishes the links whose child nobody else has given a parent.

        None goes on /tf_static, where it could not be taken back if the vehicle's came later.
        """
        message = fill(TFMessage(), {"transforms": links})
        root, root_from_base = self._root()
        for link in message.transforms:
            if link.child_frame_id == self._base:
                pose = _matrix(link) @ np.linalg.inv(root_from_base)
                fill(link, outgoing.transform({}, root, pose[:3, 3], pose[:3, :3]))
        message.transforms = [
            link
            for link in message.transforms
            if link.child_frame_id not in {*self._taken, link.header.frame_id}
        ]
        if message.transforms and not self.is_listening:
            self._own.extend(map(_identity, message.transforms))
            self._publisher.publish(message)

    @property
    def is_listening(self) -> bool:
        return time.monotonic() - self._started_s < _LISTEN_FIRST_S

    def _root(self) -> tuple[str, Floats]:
        """The link that moves the vehicle may end at a fixed ancestor, such as base_footprint."""
        root, root_from_base = self._base, np.eye(4)
        for _ in range(_DEEPEST_CHAIN):
            if root in self._fixed:
                root, root_from_base = self._fixed[root][0], self._fixed[root][1] @ root_from_base
        return root, root_from_base

    def _hear_fixed(self, message: TFMessage) -> None:
        for link in message.transforms:
            self._taken.add(link.child_frame_id)
            self._fixed[link.child_frame_id] = (link.header.frame_id, _matrix(link))

    def _hear_moving(self, message: TFMessage) -> None:
        root, root_from_base = self._root()
        for link in message.transforms:
            if _identity(link) not in self._own:
                self._taken.add(link.child_frame_id)
                if link.child_frame_id == root:
                    self._follow(
                        stamp_s(link, 0), link.header.frame_id, _matrix(link) @ root_from_base
                    )


def _identity(link: Any) -> tuple[Any, ...]:
    """Humble does not say who sent a message, so ours are known by their content."""
    stamp, place = link.header.stamp, link.transform.translation
    return (
        link.child_frame_id,
        stamp.sec,
        stamp.nanosec,
        place.x,
        place.y,
        link.transform.rotation.w,
    )


def _matrix(link: Any) -> Floats:
    matrix, place = np.eye(4), link.transform.translation
    matrix[:3, :3], matrix[:3, 3] = (
        rotation_of(link.transform.rotation),
        (place.x, place.y, place.z),
    )
    return matrix
