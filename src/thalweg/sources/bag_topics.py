"""Which of a bag's topics play which role."""

from collections.abc import Callable, Sequence

from thalweg.errors import ThalwegError
from thalweg.ros_io.incoming import GIMBAL_STATUS, IMAGE_TYPES, POSE_INPUTS, Message

_OWN_PICTURES = ("/thalweg/overlay", "/thalweg/water/mask", "/thalweg/spill/mask")
_FROM_MAVROS: dict[str, str] = {sensor: topic for sensor, (_, topic) in POSE_INPUTS.items()}
_DEPTH_ENCODINGS = ("16UC1", "32FC1")


def choose_topics(
    name: str, types: dict[str, str], named: Sequence[str], first: Callable[[str], Message]
) -> dict[str, str]:
    """Takes each topic's type and a way to see its first message. Returns topics by role."""
    kinds: dict[str, tuple[str, ...]] = {"image": IMAGE_TYPES}
    kinds |= {role: (kind,) for role, (kind, _) in POSE_INPUTS.items()}
    kinds["gimbal"] += (GIMBAL_STATUS[0],)
    for topic in named:
        if not any(types.get(topic) in accepted for accepted in kinds.values()):
            usable = [t for t, kind in types.items() if any(kind in k for k in kinds.values())]
            raise ThalwegError(f"{name}: has no usable topic {topic}; it has {_listed(usable)}")
    chosen: dict[str, str] = {}
    for role, accepted in kinds.items():
        topics = [topic for topic, kind in types.items() if kind in accepted]
        topics = [t for t in topics if t in named] or _likely(role, topics, chosen, first)
        if len(topics) > 1:
            raise ThalwegError(
                f"{name}: has several {role} topics; choose one with --topic: {_listed(topics)}"
            )
        if topics:
            chosen[role] = topics[0]
    if "image" in chosen:
        # image_transport keeps camera_info beside the base topic.
        info = chosen["image"].removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
        if types.get(info) == "sensor_msgs/msg/CameraInfo":
            chosen["info"] = info
    return chosen


def _likely(
    role: str, topics: list[str], chosen: dict[str, str], first: Callable[[str], Message]
) -> list[str]:
    if role == "image":
        topics = [t for t in topics if t not in _OWN_PICTURES and not _is_depth(first(t))]
        return [t for t in topics if not t.endswith("/compressed") or t[:-11] not in topics]
    # A fix and an IMU put the map on the Earth; odometry serves only in their absence.
    if role == "odometry" and "fix" in chosen:
        return []
    if (from_mavros := _FROM_MAVROS[role]) in topics:
        return [from_mavros]
    if role == "imu":
        return [topic for topic in topics if first(topic).orientation_covariance[0] != -1]
    # A bare number or quaternion could be anything.
    return [t for t in topics if role in ("fix", "odometry") or t.endswith(GIMBAL_STATUS[1])]


def _is_depth(image: Message) -> bool:
    return getattr(image, "encoding", "") in _DEPTH_ENCODINGS or "Depth" in getattr(
        image, "format", ""
    )


def _listed(topics: list[str]) -> str:
    return ", ".join(sorted(topics)) or "none"
