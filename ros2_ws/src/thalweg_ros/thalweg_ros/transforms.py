"""Follows the vehicle's TF tree where it has one, and supplies the links that it lacks."""

import math
import time
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from thalweg.localization.estimator import TRANSFORM_GIVEN_UP_S
from thalweg.pipeline.localizer import Localizer, Placement
from thalweg.ros_io import outgoing
from thalweg.ros_io.tf_tree import TfTree, matrix_of
from thalweg_ros.messages import fill
from thalweg_ros.node import ThalwegNode, latched

# Long enough for discovery to deliver the transforms of whoever was there first.
LISTEN_FIRST_S = 2.0


class Transforms:
    def __init__(self, node: ThalwegNode, localizer: Localizer) -> None:
        self._node, self._localizer = node, localizer
        self._tree = TfTree(node.frames.base, node.config.pose)
        self._started_s = time.monotonic()
        self._own: deque[tuple[Any, ...]] = deque(maxlen=100)
        self._foreign_s: dict[str, float] = {}  # by child: when another node's latest link came
        self._publisher = node.create_publisher(TFMessage, "/tf", 100)
        moving = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
        node.listen(TFMessage, "/tf", self._hear_moving, moving)
        node.listen(TFMessage, "/tf_static", self._tree.add_fixed, latched(100))

    def offer(self, time_s: float, placement: Placement) -> None:
        """Publishes the links whose child nobody else is giving a parent.

        None goes on /tf_static, where it could not be taken back if the vehicle's came later.
        """
        frames, tree = self._node.frames, self._tree
        links = outgoing.transforms(frames, time_s, placement.pose, placement.view)
        message = fill(TFMessage(), {"transforms": links})
        for link in message.transforms:
            if link.child_frame_id == frames.base and tree.root != frames.base:
                pose = matrix_of(link) @ np.linalg.inv(tree.root_from_base)
                fill(link, outgoing.transform({}, tree.root, pose[:3, 3], pose[:3, :3]))
        message.transforms = [link for link in message.transforms if self._is_vacant(link)]
        if message.transforms and time.monotonic() - self._started_s >= LISTEN_FIRST_S:
            self._own.extend(map(_identity, message.transforms))
            self._publisher.publish(message)

    def _is_vacant(self, link: Any) -> bool:
        child, now_s = link.child_frame_id, self._node.now_s()
        is_taken = now_s - self._foreign_s.get(child, -math.inf) <= TRANSFORM_GIVEN_UP_S
        return not is_taken and child not in self._tree.fixed and child != link.header.frame_id

    def _hear_moving(self, message: TFMessage) -> None:
        node, now_s = self._node, self._node.now_s()
        for link in message.transforms:
            if _identity(link) in self._own.copy():  # another thread may be adding to it
                continue
            self._foreign_s[link.child_frame_id] = now_s
            # A grid in the vehicle's own frame has to be placed by the vehicle's own transform.
            if not self._localizer.uses("odometry") and self._tree.moves_the_vehicle(link):
                node.frames = replace(node.frames, odom=link.header.frame_id or node.frames.odom)
                self._localizer.add(self._tree.reading_of(link, now_s))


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
