"""What every kind of recording gives the pipeline."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from thalweg.arrays import Image
from thalweg.errors import InputError
from thalweg.faults import Fault
from thalweg.geometry.camera_info import CameraInfo
from thalweg.geometry.lens import Lens
from thalweg.readings import Reading, Sensor
from thalweg.sources.telemetry import Telemetry

Size = tuple[int, int]  # width, height


def no_picture(size: Size) -> Image:
    """Stands in where only a frame's mask is at hand."""
    raise InputError("this frame came without its picture")


@dataclass(frozen=True, eq=False)
class Frame:
    time_s: float
    size: Size
    picture: Callable[[Size], Image]  # scales straight from the source; safe from any thread
    origin: str  # where a person finds this frame again
    telemetry: Telemetry | None = None  # if the whole track is known ahead, as in a video's file
    lens: Lens | None = None  # if the recording says what it is
    # A bag gives its sensors as the vehicle heard them: these came since the frame before.
    readings: Sequence[Reading] = ()
    received_s: float | None = None  # on the pose sensors' clock, which `time_s` may not be on
    fault: Fault | None = None  # why the recording doubts this frame's pose; nothing is then free
    camera_info: CameraInfo | None = None  # the latest from a ROS camera
    is_rectified: bool = False
    haste: float = 1.0  # oil is to be looked for this many times as often as usual

    @property
    def zoom(self) -> float:
        """How far the picture is magnified beyond its lens's widest view."""
        return self.telemetry.zoom_at(self.time_s) if self.telemetry else 1.0

    @property
    def is_aerial(self) -> bool:
        """Whether it was clearly taken from the air, whatever the vehicle file says."""
        return self.telemetry is not None and self.telemetry.is_aerial

    @property
    def has_picture(self) -> bool:
        return self.picture is not no_picture


class Recording(Protocol):
    name: str
    start_s: float
    end_s: float
    telemetry: Telemetry
    is_continuous: bool  # video, as against photos that each stand alone
    is_aerial: bool
    sensors: dict[Sensor, str]  # the topics of those whose readings come with its frames
    notes: list[str]
    damage: list[str]  # parts that could not be read, found as the frames are

    @property
    def has_own_frame(self) -> bool:
        """Whether it is placed by odometry, whose origin no other recording shares."""

    def frames(self) -> Iterator[tuple[Frame, float]]:
        """Each frame, with the share of the recording that it completes."""

    def shift(self, seconds: float) -> None:
        """Corrects the recording's clock."""
