"""A ROS 1 or ROS 2 bag as a recording, with no ROS installed.

Its messages come in the order in which they were recorded, so a replay shows what the vehicle saw.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache, partial
from pathlib import Path

from rosbags.highlevel import AnyReader

from thalweg.arrays import Image
from thalweg.config import PoseConfig
from thalweg.errors import ThalwegError, UnreadableImageError
from thalweg.geometry.lens import Lens
from thalweg.readings import Reading, Sensor
from thalweg.ros_io.incoming import (
    POSE_INPUTS,
    Message,
    image_of,
    lens_of,
    reading_of,
    size_of,
    stamp_s,
)
from thalweg.ros_io.tf_tree import TfTree
from thalweg.scaling import scale_image
from thalweg.sources.bag_files import first_on, messages_on, readable_parts, reading
from thalweg.sources.bag_pose import vehicles_tf_tree, was_placed_by
from thalweg.sources.bag_topics import choose_topics
from thalweg.sources.recording import Frame
from thalweg.sources.telemetry import Telemetry

# Stamps that are farther than this from the recorder's time are on another clock.
_SAME_CLOCK_S = 1.0


class BagRecording:
    is_continuous = True

    def __init__(
        self, path: Path, settings: PoseConfig, topics: Sequence[str] = (), only_fixes: bool = False
    ) -> None:
        self._path, self.name, self._settings = path, str(path), settings
        self.notes: list[str] = []
        self.damage: list[str] = []
        self.telemetry = Telemetry()  # only its fixes, for the track
        self.start_s = self.end_s = self._shift_s = 0.0
        self._lens: Lens | None = None
        self._tree: TfTree | None = None
        self._parts = readable_parts(path, self.damage)
        with self._open() as reader:
            types = {c.topic: c.msgtype for c in reader.connections if c.msgcount}
            if only_fixes:
                types = {topic: kind for topic, kind in types.items() if kind.endswith("NavSatFix")}
            self._topics = choose_topics(self.name, types, topics, lambda t: first_on(reader, t)[1])
            if not only_fixes and "image" not in self._topics:
                raise ThalwegError(
                    f"{path}: has no camera topic, only {', '.join(sorted(types)[:8]) or 'silence'}"
                )
            self._set_clock(reader)
            self._choose_pose_source(reader, types, topics)
            self._read_fixes(reader)
            if "info" in self._topics:
                self._lens = lens_of(first_on(reader, self._topics["info"])[1])
        self.sensors: dict[Sensor, str] = {
            sensor: self._topics[sensor] for sensor in POSE_INPUTS if sensor in self._topics
        }
        self.is_aerial = "gimbal" in self.sensors and "height" in self.sensors
        sources = self._topics | ({"the vehicle's pose": "/tf"} if self._tree else {})
        self.notes.append("Read " + ", ".join(f"{r} from {t}" for r, t in sources.items()) + ".")

    @property
    def has_own_frame(self) -> bool:
        return "odometry" in self.sensors or self._tree is not None

    def leave_own_frame(self) -> None:
        """For a map that other recordings share, which only fixes can place."""
        if "fix" not in self.sensors:
            raise ThalwegError(
                f"{self.name}: its odometry has an origin of its own, so replay it alone"
            )
        self._tree = None
        self.sensors.pop("odometry", None)
        self.notes.append(f"{self._path.name} is placed by its fixes, to share one map.")

    def shift(self, seconds: float) -> None:
        self.start_s, self.end_s = self.start_s + seconds, self.end_s + seconds
        self._shift_s += seconds
        self.telemetry.shift(seconds)

    def frames(self) -> Iterator[tuple[Frame, float]]:
        try:
            with self._open() as reader:
                yield from self._frames(reader)
        except ThalwegError as error:
            self.damage.append(str(error))

    def _frames(self, reader: AnyReader) -> Iterator[tuple[Frame, float]]:
        camera, sensors = self._topics["image"], {t: s for s, t in self.sensors.items()}
        topics = [camera, *sensors, *["/tf"] * bool(self._tree)]
        done, total = 0, reader.topics[camera].msgcount
        readings: list[Reading] = []
        # The vehicle's clock is the recorder's, unless no sensor's stamps agree with that.
        offset_s, offsets_s = self._offset_s, {camera: self._offset_s}
        for topic, recorded_s, message in messages_on(reader, topics):
            if topic == camera or sensors.get(topic) in ("fix", "imu", "odometry"):
                offsets_s[topic] = _offset_s(message, recorded_s, offset_s)
                offset_s = min(offsets_s.values(), key=abs)
            received_s = recorded_s + offset_s
            if topic in sensors:
                readings.append(reading_of(sensors[topic], message, received_s, self._settings))
            elif topic != camera and self._tree:
                links = (self._tree.reading_of(link, received_s) for link in message.transforms)
                readings += filter(None, links)
            else:
                done += 1
                if offset_s:  # the recorder's clock may not even run at the same rate
                    received_s = max(received_s, stamp_s(message, received_s))
                try:
                    yield self._frame(message, received_s, readings), done / total
                    readings = []
                except UnreadableImageError as error:
                    self.damage.append(f"{self.name}: {camera}: {error}")

    def _frame(self, message: Message, received_s: float, readings: list[Reading]) -> Frame:
        time_s = stamp_s(message, received_s) + self._shift_s
        decoded = cache(partial(self._decoded, message))
        return Frame(
            time_s,
            size_of(message),
            lambda size: scale_image(decoded(), size),
            f"{self._path.name} at {max(time_s - self.start_s, 0):.1f} s",
            lens=self._lens,
            readings=[each.shifted(self._shift_s) for each in readings],
            received_s=received_s + self._shift_s,
        )

    def _decoded(self, message: Message) -> Image:
        try:
            return image_of(message)
        except UnreadableImageError as error:
            raise UnreadableImageError(f"{self.name}: {self._topics['image']}: {error}") from None

    def _set_clock(self, reader: AnyReader) -> None:
        self._offset_s = 0.0
        for topic in list(self._topics.values())[:1]:
            recorded_s, message = first_on(reader, topic)
            self._offset_s = _offset_s(message, recorded_s, 0.0)
        self.start_s = reader.start_time * 1e-9 + self._offset_s
        self.end_s = reader.end_time * 1e-9 + self._offset_s

    def _choose_pose_source(
        self, reader: AnyReader, types: dict[str, str], named: Sequence[str]
    ) -> None:
        """As the nodes do: odometry if it was named, else the vehicle's transform, else the fix."""
        if "odometry" not in self._topics and (topic := was_placed_by(reader, types)):
            self._topics["odometry"] = topic
        if self._topics.get("fix") in named and self._topics.get("odometry") not in named:
            self._topics.pop("odometry", None)
        is_settled = "odometry" in self._topics or self._topics.get("fix") in named
        self._tree = None if is_settled else vehicles_tf_tree(reader, types)

    def _read_fixes(self, reader: AnyReader) -> None:
        for _, recorded_s, message in messages_on(reader, [self._topics.get("fix", "")]):
            fix = reading_of("fix", message, recorded_s + self._offset_s, self._settings)
            if fix.values:
                self.telemetry.fixes.add(fix.time_s, fix.values["fixes"])

    def _open(self) -> AbstractContextManager[AnyReader]:
        return reading(self._parts, self.name)


def _offset_s(message: Message, recorded_s: float, otherwise_s: float) -> float:
    """From the recorder's clock to the message's. `otherwise_s` is for one with no stamp."""
    offset_s = stamp_s(message, recorded_s + otherwise_s) - recorded_s
    return offset_s if abs(offset_s) > _SAME_CLOCK_S else 0.0
