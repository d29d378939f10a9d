"""Opens a bag's files, in whatever state its recorder left them."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from thalweg.errors import ThalwegError, require_file
from thalweg.ros_io import zstd_frames
from thalweg.ros_io.camera_topics import COMPRESSED_VIDEO, FFMPEG_PACKET

_ROS1_MCAP = b"\x04\x00\x00\x00ros1"  # the profile, first in the header record
# Bags from before Iron hold no type definitions, and rosbags knows only ROS's own.
_VIDEO_TYPES = {
    COMPRESSED_VIDEO: "builtin_interfaces/Time timestamp,string frame_id,uint8[] data,"
    "string format",
    FFMPEG_PACKET: "std_msgs/Header header,int32 width,int32 height,string encoding,uint64 pts,"
    "uint8 flags,bool is_bigendian,uint8[] data",
}
_MENDS = {
    ".mcap": "the bag is damaged or cut off (`mcap recover` may mend it)",
    ".active": "the bag was never closed (`rosbag reindex` it, and end its name in .bag)",
    ".zstd": "it needs its bag's metadata.yaml, or to be unpacked with `zstd -d`",
}


def readable_parts(path: Path, damage: list[str]) -> list[Path]:
    """Adds the parts that cannot be read to `damage`."""
    if not path.is_dir():
        require_file(path)
        with path.open("rb") as file:
            if _ROS1_MCAP in file.read(32):
                raise ThalwegError(f"{path}: holds ROS 1 messages in MCAP; give the original .bag")
        return [path]
    if (metadata := path / "metadata.yaml").is_file() and metadata.stat().st_size:
        return [path]
    # A recorder that lost its power leaves no metadata, and its last file unfinished.
    parts = []
    for part in sorted(path.glob("[!.]*")):
        if part.suffix.lower() in (".mcap", ".db3", ".zstd"):
            try:
                with reading([part], str(part)):
                    parts.append(part)
            except ThalwegError as error:
                damage.append(str(error))
    if not parts:
        raise ThalwegError(damage[0] if damage else f"{path}: holds no bag")
    return parts


@contextmanager
def reading(parts: list[Path], name: str) -> Iterator[AnyReader]:
    types = get_typestore(Stores.ROS2_HUMBLE)
    try:
        with ExitStack() as stack:
            paths = [_plainly_named(part, stack) for part in parts]
            reader = stack.enter_context(AnyReader(paths, default_typestore=types))
            for kind in {c.msgtype for c in reader.connections} & _VIDEO_TYPES.keys():
                if kind not in reader.typestore.types:
                    fields = _VIDEO_TYPES[kind].replace(",", "\n")
                    reader.typestore.register(get_types_from_msg(fields, kind))
            yield reader
    except (ThalwegError, PermissionError):
        raise
    except Exception as error:  # rosbags lets its storage libraries' own errors through
        cause = _MENDS.get(parts[0].suffix.lower(), "the bag is damaged or cut off")
        raise ThalwegError(f"{name}: {cause}: {error}") from None


def messages_on(reader: AnyReader, topics: list[str]) -> Iterator[tuple[str, float, Any]]:
    """Each one's topic, the time at which it was recorded, and the message."""
    connections = [c for c in reader.connections if c.topic in topics]
    for connection, recorded_ns, raw in reader.messages(connections) if connections else ():
        # Only the metadata, which may be lost, says that a bag's messages are compressed.
        message = reader.deserialize(zstd_frames.unpacked(raw), connection.msgtype)
        yield connection.topic, recorded_ns * 1e-9, message


def only_messages(reader: AnyReader, topic: str) -> Iterator[Any]:
    return (message for _, _, message in messages_on(reader, [topic]))


def first_on(reader: AnyReader, topic: str) -> tuple[float, Any]:
    return next(messages_on(reader, [topic]))[1:]


def _plainly_named(path: Path, stack: ExitStack) -> Path:
    """rosbags goes by the suffix, in lower case, and puts the path in a URI unescaped."""
    suffix = "" if path.is_dir() else path.suffix.lower()
    is_misread = path.suffix == ".bag" if path.is_dir() else path.suffix != suffix
    if not is_misread and not re.search("[#?%\ud800-\udfff]", str(path.resolve())):
        return path
    link = Path(stack.enter_context(tempfile.TemporaryDirectory()), f"bag{suffix}")
    link.symlink_to(path.resolve())
    return link
