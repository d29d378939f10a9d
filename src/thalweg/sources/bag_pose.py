"""What placed the grid, or would have, on the vehicle that recorded a bag."""

from itertools import islice

from rosbags.highlevel import AnyReader

from thalweg.config import PoseConfig
from thalweg.ros_io.frames import Frames
from thalweg.ros_io.incoming import POSE_INPUTS, stamp_s
from thalweg.ros_io.tf_tree import TfTree
from thalweg.sources.bag_files import messages_on

_GRID = "/thalweg/grid"
_LINKS_TO_JUDGE = 50


def was_placed_by(reader: AnyReader, types: dict[str, str]) -> str | None:
    """The odometry topic in whose frame the recorded grid is."""
    odometry = [topic for topic, kind in types.items() if kind == POSE_INPUTS["odometry"][0]]
    if _GRID not in types or not odometry:
        return None
    grids = islice(messages_on(reader, [_GRID]), 10 * _LINKS_TO_JUDGE)
    frames = {grid.header.frame_id for _, _, grid in grids}
    firsts = (next(messages_on(reader, [topic])) for topic in odometry)
    return next((topic for topic, _, first in firsts if first.header.frame_id in frames), None)


def vehicles_tf_tree(
    reader: AnyReader, types: dict[str, str], settings: PoseConfig
) -> TfTree | None:
    """The bag's fixed links, if some node other than Thalweg's moved the vehicle on /tf."""
    if "/tf" not in types:
        return None
    frames, tree = Frames(), TfTree(Frames().base, settings)
    for _, _, message in messages_on(reader, ["/tf_static"]):
        tree.add_fixed(message)
    stamps_s = []
    for _, _, message in messages_on(reader, ["/tf"]):
        links = {link.child_frame_id: link for link in message.transforms}
        # Thalweg sends its two links together.
        if tree.root in links and frames.camera not in links:
            stamps_s.append(stamp_s(links[tree.root], 0))
        if len(stamps_s) >= _LINKS_TO_JUDGE:
            break
    # Where the camera's link is the vehicle's, Thalweg's other one is known by its grids' stamps.
    for _, _, grid in messages_on(reader, [_GRID]):
        if not stamps_s or stamp_s(grid, 0) > stamps_s[-1] + 1:
            break
        stamps_s = [at_s for at_s in stamps_s if at_s != stamp_s(grid, 0)]
    return tree if len(stamps_s) > (_LINKS_TO_JUDGE // 2 if _GRID in types else 1) else None
