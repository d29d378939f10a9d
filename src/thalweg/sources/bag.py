"""A ROS 1 or ROS 2 bag as a recording, with no ROS installed."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from rosbags.highlevel import AnyReader

from thalweg.config import PoseConfig
from thalweg.errors import ThalwegError, UnreadableImageError
from thalweg.ros_io.incoming import Message, PoseFeed, image_of, lens_of, stamp_s
from thalweg.scaling import scale_image
from thalweg.sources.bag_files import readable_parts, reading, unpacked
from thalweg.sources.bag_topics import choose_topics
from thalweg.sources.recording import Frame


class BagRecording:
    is_continuous = True

    def __init__(
        self, path: Path, settings: PoseConfig, topics: Sequence[str] = (), only_fixes: bool = False
    ) -> None:
        self._path, self.name = path, str(path)
        self.notes: list[str] = []
        self.damage: list[str] = []
        self._shift_s, self._lens = 0.0, None
        self._parts, feed = readable_parts(path, self.damage), PoseFeed(settings)
        with self._open() as reader:
            types = {c.topic: c.msgtype for c in reader.connections if c.msgcount}
            if only_fixes:
                types = {topic: kind for topic, kind in types.items() if kind.endswith("NavSatFix")}
            self._topics = choose_topics(self.name, types, topics, lambda t: _first(reader, t)[1])
            if not only_fixes and "image" not in self._topics:
                raise ThalwegError(
                    f"{path}: has no camera topic, only {', '.join(sorted(types)[:8]) or 'silence'}"
                )
            self.start_s, offset_s = reader.start_time * 1e-9, 0.0
            # Stamps can be on another clock than the recorder's, which unstamped messages have.
            for topic in list(self._topics.values())[:1]:
                received_s, message = _first(reader, topic)
                offset_s = stamp_s(message, received_s) - received_s
            self._offset_s = offset_s if abs(offset_s) > 1 else 0.0
            self.start_s += self._offset_s
            self.end_s = reader.end_time * 1e-9 + self._offset_s
            roles = {t: role for role, t in self._topics.items() if role not in ("image", "info")}
            for topic, received_s, message in _messages(reader, list(roles)):
                feed.add(roles[topic], message, received_s + self._offset_s)
            if "info" in self._topics:
                self._lens = lens_of(_first(reader, self._topics["info"])[1])
        self.telemetry = feed.telemetry
        self.is_aerial = len(self.telemetry.camera_tilt) > 0 and len(self.telemetry.height) > 0
        self.notes.append(
            "Read " + ", ".join(f"{r} from {t}" for r, t in self._topics.items()) + "."
        )

    def shift(self, seconds: float) -> None:
        self.start_s, self.end_s = self.start_s + seconds, self.end_s + seconds
        self._shift_s += seconds
        self.telemetry.shift(seconds)

    def frames(self) -> Iterator[tuple[Frame, float]]:
        try:
            yield from self._frames()
        except ThalwegError as error:
            self.damage.append(str(error))

    def _frames(self) -> Iterator[tuple[Frame, float]]:
        topic = self._topics["image"]
        with self._open() as reader:
            total = reader.topics[topic].msgcount
            for done, (_, received_s, message) in enumerate(_messages(reader, [topic]), start=1):
                try:
                    image = image_of(message)
                except UnreadableImageError as error:
                    self.damage.append(f"{self.name}: {topic}: {error}")
                    continue
                time_s = stamp_s(message, received_s + self._offset_s) + self._shift_s
                origin = f"{self._path.name} at {max(time_s - self.start_s, 0):.1f} s"
                size, picture = (image.shape[1], image.shape[0]), partial(scale_image, image)
                yield Frame(time_s, size, picture, origin, self.telemetry, self._lens), done / total

    def _open(self) -> AbstractContextManager[AnyReader]:
        return reading(self._parts, self.name)


def _messages(reader: AnyReader, topics: list[str]) -> Iterator[tuple[str, float, Message]]:
    connections = [c for c in reader.connections if c.topic in topics]
    for connection, received_ns, raw in reader.messages(connections) if connections else ():
        message = reader.deserialize(unpacked(raw), connection.msgtype)
        yield connection.topic, received_ns * 1e-9, message


def _first(reader: AnyReader, topic: str) -> tuple[float, Message]:
    return next(_messages(reader, [topic]))[1:]
