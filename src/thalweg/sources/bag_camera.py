"""A bag's camera: its frames, each with the calibration of its time, and what was odd in them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from thalweg.errors import UnreadableImageError
from thalweg.geometry.camera_info import CameraInfo
from thalweg.ros_io.incoming import Message, camera_info_of, own_stamp_s
from thalweg.ros_io.sensor_clock import CAMERA, SAME_CLOCK_S, camera_off_clock, unstamped
from thalweg.sources.camera_topic import CameraTopic
from thalweg.sources.recording import Frame

_INFOS_TO_SEARCH = 300


def first_calibration(infos: Iterator[Message], topic: str) -> CameraInfo | None:
    """A driver may send empty ones until it has loaded its file."""
    first = (camera_info_of(info, topic) for info in islice(infos, _INFOS_TO_SEARCH))
    return next((info for info in first if info.is_calibrated), None)


class BagCamera:
    """For one pass through a bag. A frame is held until the next message that is not its info."""

    def __init__(self, topic: str, bag: str, info: CameraInfo | None, offset_s: float) -> None:
        """`offset_s` is added to its stamps."""
        self._topic, self._bag, self._info, self._offset_s = topic, bag, info, offset_s
        self._reader = CameraTopic(topic, bag)
        self._held: list[Frame] = []
        self._received_s = 0.0
        self._counts: Counter[str] = Counter()
        self._skew_s = float("-inf")  # of the quickest frame that was off the vehicle's clock
        self.damage: dict[str, None] = {}

    def add_image(self, message: Message, received_s: float) -> None:
        stamp_s, self._received_s = own_stamp_s(message), received_s
        time_s = stamp_s + self._offset_s if stamp_s else received_s
        if is_off := abs(time_s - received_s) > SAME_CLOCK_S:
            self._skew_s = max(self._skew_s, time_s - received_s)
        self._counts.update(all=1, off=is_off, unstamped=bool(received_s and not stamp_s))
        try:
            self._hold(self._reader.frames(message, time_s))
        except UnreadableImageError as error:
            self.damage[str(error)] = None

    def add_info(self, message: Message, topic: str) -> None:
        """image_transport sends an image's camera_info just after it, with the same stamp."""
        self._info = camera_info_of(message, topic).after(self._info)
        time_s = own_stamp_s(message) + self._offset_s
        self._held = [
            replace(frame, camera_info=self._info) if frame.time_s == time_s else frame
            for frame in self._held
        ]

    def take(self, is_last: bool = False) -> list[Frame]:
        if is_last:
            self._hold(self._reader.drain())
            if self._reader.packets and not self._reader.decoded:
                self.damage[f"{self._bag}: {self._reader.why_no_frame}"] = None
        taken, self._held = self._held, []
        return taken

    def notes(self, takes_clock_offset: bool) -> list[str]:
        counts, packets, notes = self._counts, self._reader.packets, []
        if counts["off"]:
            fault = camera_off_clock(self._topic, self._skew_s, self._offset_s, takes_clock_offset)
            notes.append(
                f"The clocks disagree in {counts['off']} of {counts['all']} frames: {fault}."
            )
        if counts["unstamped"]:
            fault = unstamped(CAMERA, self._topic)
            notes.append(f"In {counts['unstamped']} of {counts['all']} frames, {fault}.")
        if (lost := packets - self._reader.decoded) > 0:
            notes.append(
                f"{lost} of {packets} packets on {self._topic} gave no frame. Video is only whole "
                "from a key frame on, at the start and after each lost packet."
            )
        return notes

    def _hold(self, frames: list[Frame]) -> None:
        self._held += [
            replace(f, received_s=self._received_s, camera_info=self._info) for f in frames
        ]
