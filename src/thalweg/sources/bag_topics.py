"""Which of a bag's topics play which role."""

from collections.abc import Callable, Iterator, Sequence

from thalweg.errors import ThalwegError
from thalweg.ros_io.camera_topics import (
    CAMERA_INFO,
    IMAGE_TYPES,
    NO_THEORA,
    THEORA,
    TRANSPORTS,
    base_and_transport,
    info_topics,
)
from thalweg.ros_io.images import format_of, is_depth
from thalweg.ros_io.imu import has_no_filter, is_identity
from thalweg.ros_io.incoming import GIMBAL_STATUS, POSE_INPUTS, Message, is_north_east_down
from thalweg.ros_io.pose_reader import imu_set_aside

_OWN_PICTURES = ("/thalweg/overlay", "/thalweg/water/mask", "/thalweg/spill/mask")
_FROM_MAVROS: dict[str, str] = {sensor: topic for sensor, (_, topic) in POSE_INPUTS.items()}
_UNFILTERED_MESSAGES = 5000

Messages = Callable[[str], Iterator[Message]]  # those on a topic


def choose_topics(
    name: str, types: dict[str, str], named: Sequence[str], messages: Messages, notes: list[str]
) -> dict[str, str]:
    """Takes each topic's type. Returns topics by role, and adds to `notes` any set aside."""
    kinds: dict[str, tuple[str, ...]] = {"image": IMAGE_TYPES}
    kinds |= {role: (kind,) for role, (kind, _) in POSE_INPUTS.items()}
    kinds["gimbal"] += (GIMBAL_STATUS[0],)
    for topic in named:
        if types.get(topic) == THEORA:
            raise ThalwegError(f"{name}: {topic} {NO_THEORA}")
        if not any(types.get(topic) in accepted for accepted in kinds.values()):
            usable = [t for t, kind in types.items() if any(kind in k for k in kinds.values())]
            raise ThalwegError(f"{name}: has no usable topic {topic}; it has {_listed(usable)}")
    chosen: dict[str, str] = {}
    for role, accepted in kinds.items():
        topics = [topic for topic, kind in types.items() if kind in accepted]
        topics = [t for t in topics if t in named] or topics
        if role == "imu":
            constant = [topic for topic in topics if _is_always_identity(messages(topic))]
            topics = [topic for topic in topics if topic not in constant]
            notes += [f"Check the set-up: {imu_set_aside(t)}." for t in constant if not topics]
        topics = [t for t in topics if t in named] or _likely(role, topics, chosen, messages)
        if len(topics) > 1:
            raise ThalwegError(
                f"{name}: has several {role} topics; choose one with --topic: {_listed(topics)}"
            )
        if topics:
            chosen[role] = topics[0]
    for info in info_topics(chosen["image"]) if "image" in chosen else ():
        if types.get(info) == CAMERA_INFO:
            chosen.setdefault("info", info)
    return chosen


def why_no_camera(types: dict[str, str], messages: Messages) -> str:
    for topic, kind in types.items():
        if kind == THEORA:
            return f"{topic} {NO_THEORA}"
        if kind in IMAGE_TYPES and is_depth(first := next(messages(topic))):
            return f"has no camera topic: {topic} is {format_of(first)!r}, which holds depths"
    return f"has no camera topic, only {', '.join(sorted(types)[:8]) or 'silence'}"


def _likely(role: str, topics: list[str], chosen: dict[str, str], messages: Messages) -> list[str]:
    if role == "image":
        best: dict[str, str] = {}  # of each camera's transports
        for topic in sorted(topics, key=lambda t: TRANSPORTS.index(base_and_transport(t)[1])):
            if topic not in _OWN_PICTURES and not is_depth(next(messages(topic))):
                best.setdefault(base_and_transport(topic)[0], topic)
        return list(best.values())
    # A fix and an IMU put the map on the Earth; odometry serves only in their absence.
    if role == "odometry" and "fix" in chosen:
        return []
    if (from_mavros := _FROM_MAVROS[role]) in topics:
        return [from_mavros]
    if role == "imu":
        return [t for t in topics if next(messages(t)).orientation_covariance[0] != -1]
    # A bare number or quaternion could be anything.
    return [t for t in topics if role in ("fix", "odometry") or t.endswith(GIMBAL_STATUS[1])]


def _is_always_identity(imus: Iterator[Message]) -> bool:
    """A filter may take a while to start, but a long run of a live gyro without one settles it."""
    unfiltered = 0
    for imu in imus:
        # North-east-down is never a driver's default, so there it may mean "level and north".
        if not is_identity(imu) or (is_north_east_down(imu) and not has_no_filter(imu)):
            return False
        if (unfiltered := unfiltered + has_no_filter(imu)) >= _UNFILTERED_MESSAGES:
            break
    return True


def _listed(topics: list[str]) -> str:
    return ", ".join(sorted(topics)) or "none"
