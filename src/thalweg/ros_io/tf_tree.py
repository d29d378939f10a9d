"""Finds the vehicle's own pose in its TF tree."""

import numpy as np

from thalweg.arrays import Floats
from thalweg.readings import Reading
from thalweg.ros_io.incoming import Message, odometry_values, rotation_of, stamp_s

_DEEPEST_CHAIN = 8


class TfTree:
    """The link that moves a vehicle may end at a fixed ancestor, such as base_footprint."""

    def __init__(self, base: str) -> None:
        self._base = base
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

    def reading_of(self, link: Message, received_s: float) -> Reading | None:
        """None unless this is the link that moves the vehicle."""
        if link.child_frame_id != self.root:
            return None
        pose = matrix_of(link) @ self.root_from_base
        values = odometry_values("transform", pose[0, 3], pose[1, 3], pose[:3, :3])
        return Reading("transform", stamp_s(link, received_s), received_s, values)


def matrix_of(link: Message) -> Floats:
    """A TransformStamped as 4x4."""
    matrix, place = np.eye(4), link.transform.translation
    matrix[:3, :3], matrix[:3, 3] = (
        rotation_of(link.transform.rotation),
        (place.x, place.y, place.z),
    )
    return matrix
