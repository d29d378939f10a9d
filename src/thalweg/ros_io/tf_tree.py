"""Finds the vehicle's own pose in its TF tree."""

import numpy as np

from thalweg.arrays import Floats
from thalweg.config import PoseConfig
from thalweg.readings import Reading
from thalweg.ros_io.incoming import Message, odometry_values, own_stamp_s, rotation_of, stamp_s
from thalweg.ros_io.sensor_clock import SensorClock

_DEEPEST_CHAIN = 8


class TfTree:
    """The link that moves a vehicle may end at a fixed ancestor, such as base_footprint."""

    def __init__(self, base: str, settings: PoseConfig) -> None:
        self._base, self._clock = base, SensorClock("transform", "/tf", settings)
        self.fixed: dict[str, tuple[str, Floats]] = {}  # by child: its parent, and its pose there
        self.root, self.root_from_base = base, np.eye(4)

    def add_fixed(self, message: Message) -> None:
        """Takes a TFMessage from /tf_static."""
        for link in message.transforms:
            self.fixed[link.child_frame_id] = (link.header.frame_id, matrix_of(link))
        self.root, self.root_from_base = self._base, np.eye(4)
        for _ in range(_DEEPEST_CHAIN):
            if self.root in self.fixed:
                self.root, parent_from_root = self.fixed[self.root]
                self.root_from_base = parent_from_root @ self.root_from_base

    def moves_the_vehicle(self, link: Message) -> bool:
        return link.child_frame_id == self.root

    def reading_of(self, link: Message, received_s: float) -> Reading:
        """Of a link that moves the vehicle."""
        pose = matrix_of(link) @ self.root_from_base
        values = odometry_values("transform", pose[0, 3], pose[1, 3], pose[:3, :3])
        reading = Reading("transform", stamp_s(link, received_s), received_s, values)
        return self._clock.checked(reading, own_stamp_s(link))


def matrix_of(link: Message) -> Floats:
    """A TransformStamped as 4x4."""
    matrix, place = np.eye(4), link.transform.translation
    matrix[:3, :3], matrix[:3, 3] = (
        rotation_of(link.transform.rotation),
        (place.x, place.y, place.z),
    )
    return matrix
