"""A ROS 1 or ROS 2 bag as a recording, with no ROS installed.

Its messages come in the order in which they were recorded, so a replay shows what the vehicle saw.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

from rosbags.highlevel import AnyReader

from thalweg.clock import is_dated
from thalweg.config import PoseConfig
from thalweg.errors import ThalwegError
from thalweg.readings import Reading, Sensor
from thalweg.ros_io.incoming import POSE_INPUTS, Message, own_stamp_s
from thalweg.ros_io.pose_reader import PoseReader
from thalweg.ros_io.sensor_clock import CAMERA, SAME_CLOCK_S, stated_offset_s
from thalweg.ros_io.tf_tree import TfTree
from thalweg.sources.bag_camera import BagCamera, first_calibration
from thalweg.sources.bag_clock import VehicleClock
from thalweg.sources.bag_files import first_on, messages_on, only_messages, readable_parts, reading
from thalweg.sources.bag_pose import vehicles_tf_tree, was_placed_by
from thalweg.sources.bag_topics import choose_topics, why_no_camera
from thalweg.sources.recording import Frame
from thalweg.sources.telemetry import Telemetry

# A gimbal and a height go by their receipt.
_STAMPED: tuple[Sensor, ...] = ("fix", "imu", "odometry")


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
        self._camera_shift_s, self._camera_notes = 0.0, list[str]()
        self._tree: TfTree | None = None
        self._parts = readable_parts(path, self.damage)
        with self._open() as reader:
            types = {c.topic: c.msgtype for c in reader.connections if c.msgcount}
            if only_fixes:
                types = {topic: kind for topic, kind in types.items() if kind.endswith("NavSatFix")}
            messages, set_aside = partial(only_messages, reader), list[str]()
            self._topics = choose_topics(self.name, types, topics, messages, set_aside)
            if not only_fixes and "image" not in self._topics:
                raise ThalwegError(f"{path}: {why_no_camera(types, messages)}")
            self._choose_pose_source(reader, types, topics)
            self._firsts = self._first_stamps(reader)
            clock = self._clock()
            self.start_s = clock.time_s(reader.start_time * 1e-9)
            self.end_s = clock.time_s(reader.end_time * 1e-9)
            offset_s = self.start_s - reader.start_time * 1e-9
            self._read_fixes(reader)
            info = self._topics.get("info")
            self._info = first_calibration(messages(info), info) if info else None
        self.sensors: dict[Sensor, str] = {
            sensor: self._topics[sensor] for sensor in POSE_INPUTS if sensor in self._topics
        }
        self.is_aerial = "gimbal" in self.sensors and "height" in self.sensors
        sources = self._topics | ({"the vehicle's pose": "/tf"} if self._tree else {})
        self.notes.append("Read " + ", ".join(f"{r} from {t}" for r, t in sources.items()) + ".")
        self.notes += set_aside
        if abs(offset_s) > SAME_CLOCK_S:
            self.notes.append(
                f"The stamps in {path.name} are {abs(offset_s):.1f} s "
                f"{'ahead of' if offset_s > 0 else 'behind'} the recorder's clock, and "
                "the times given here are theirs."
            )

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
        """A shift that brings the camera towards the pose sensors' clock is the camera's alone."""
        skew_s = self._clock().skew_s(CAMERA)
        if abs(skew_s) > SAME_CLOCK_S and abs(skew_s + seconds) < abs(skew_s) / 2:
            self._camera_shift_s += seconds
            return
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
        image, info = self._topics["image"], self._topics.get("info", "")
        camera = BagCamera(image, self.name, self._info, self._stamp_offset_s(CAMERA))
        sensors = {t: (s, PoseReader(s, t, self._settings)) for s, t in self.sensors.items()}
        clock, done, total = self._clock(), 0, reader.topics[image].msgcount
        readings: list[Reading] = []

        def finished(frames: list[Frame]) -> Iterator[tuple[Frame, float]]:
            for frame in frames:
                yield self._on_shifted_clock(frame, readings), done / total
                readings.clear()

        try:
            for topic, recorded_s, message in messages_on(
                reader, [image, info, *sensors, *["/tf"] * bool(self._tree)]
            ):
                if topic == info:
                    camera.add_info(message, info)
                    continue
                yield from finished(camera.take())
                if topic == image:
                    done += 1
                    camera.add_image(message, self._received_s(clock, CAMERA, recorded_s, message))
                elif topic in sensors:
                    sensor, pose = sensors[topic]
                    received_s = self._received_s(clock, sensor, recorded_s, message)
                    readings.append(pose.read(message, received_s))
                elif self._tree:
                    for link in filter(self._tree.moves_the_vehicle, message.transforms):
                        received_s = self._received_s(clock, "transform", recorded_s, link)
                        readings.append(self._tree.reading_of(link, received_s))
            yield from finished(camera.take(is_last=True))
            self.end_s = clock.time_s(reader.end_time * 1e-9) + self._shift_s
        except Exception:  # a bag that breaks off still has its frames so far
            yield from finished(camera.take())
            raise
        finally:
            self._note(camera)

    def _note(self, camera: BagCamera) -> None:
        """What a pass found, whole or not, replaces what an earlier one did."""
        self.damage += [part for part in camera.damage if part not in self.damage]
        # --clock-offset reaches only a dated bag, and a camera that is off from the start.
        is_off = abs(self._clock().skew_s(CAMERA)) > SAME_CLOCK_S
        others = [note for note in self.notes if note not in self._camera_notes]
        self._camera_notes = camera.notes(is_off and is_dated(self.start_s))
        self.notes = others + self._camera_notes

    def _on_shifted_clock(self, frame: Frame, readings: list[Reading]) -> Frame:
        received_s = (frame.received_s or 0) + self._shift_s
        time_s = frame.time_s + self._shift_s
        shown_s = time_s if abs(time_s - received_s) <= SAME_CLOCK_S else received_s
        return replace(
            frame,
            time_s=time_s,
            origin=f"{self._path.name} at {max(shown_s - self.start_s, 0):.1f} s",
            readings=[each.shifted(self._shift_s) for each in readings],
            received_s=received_s,
        )

    def _first_stamps(self, reader: AnyReader) -> dict[str, tuple[float, float]]:
        """By source, its first message's time of recording and its stamp."""
        roles = {CAMERA: "image"} | {sensor: sensor for sensor in _STAMPED}
        topics = {source: self._topics[r] for source, r in roles.items() if r in self._topics}
        firsts = {source: first_on(reader, topic) for source, topic in topics.items()}
        if tree := self._tree:
            firsts["transform"] = next(
                (recorded_s, link)
                for _, recorded_s, message in messages_on(reader, ["/tf"])
                for link in filter(tree.moves_the_vehicle, message.transforms)
            )
        return {source: (at_s, own_stamp_s(first)) for source, (at_s, first) in firsts.items()}

    def _clock(self) -> VehicleClock:
        """As at the bag's start."""
        firsts = self._firsts.items()
        return VehicleClock({s: (at_s, self._mended(s, by_s)) for s, (at_s, by_s) in firsts})

    def _received_s(
        self, clock: VehicleClock, source: str, recorded_s: float, message: Message
    ) -> float:
        stamp_s = own_stamp_s(message) if source in self._firsts else 0.0
        return clock.received_s(source, recorded_s, self._mended(source, stamp_s))

    def _mended(self, source: str, stamp_s: float) -> float:
        return stamp_s and stamp_s + self._stamp_offset_s(source)

    def _stamp_offset_s(self, source: str) -> float:
        return stated_offset_s(self._settings, source) + self._camera_shift_s * (source == CAMERA)

    def _choose_pose_source(
        self, reader: AnyReader, types: dict[str, str], named: Sequence[str]
    ) -> None:
        """As the nodes do: odometry if it was named, else the vehicle's transform, else the fix."""
        if "odometry" not in self._topics and (topic := was_placed_by(reader, types)):
            self._topics["odometry"] = topic
        if self._topics.get("fix") in named and self._topics.get("odometry") not in named:
            self._topics.pop("odometry", None)
        is_settled = "odometry" in self._topics or self._topics.get("fix") in named
        self._tree = None if is_settled else vehicles_tf_tree(reader, types, self._settings)

    def _read_fixes(self, reader: AnyReader) -> None:
        topic, clock = self._topics.get("fix", ""), self._clock()
        fixes = PoseReader("fix", topic, self._settings)
        for _, recorded_s, message in messages_on(reader, [topic]):
            fix = fixes.read(message, self._received_s(clock, "fix", recorded_s, message))
            if fix.values:
                self.telemetry.fixes.add(fix.time_s, fix.values["fixes"])

    def _open(self) -> AbstractContextManager[AnyReader]:
        return reading(self._parts, self.name)
