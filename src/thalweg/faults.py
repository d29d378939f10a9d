"""What can be wrong while Thalweg runs."""

from dataclasses import dataclass
from enum import Enum


class FaultKind(str, Enum):
    """The kinds of `Fault`. docs/health.md gives each one's cause and cure.

    >>> FaultKind.BLIND == "blind"
    True
    """

    NO_IMAGE = "no_image"
    LATE_IMAGE = "late_image"
    BLIND = "blind"
    CLOCK = "clock"
    CAMERA = "camera"
    NO_POSITION = "no_position"
    NO_HEADING = "no_heading"
    TURNED_PICTURE = "turned_picture"
    WRONG_HEADING = "wrong_heading"
    UNEXPLAINED_MOTION = "unexplained_motion"
    POSITION_JUMP = "position_jump"
    SILENT_SENSOR = "silent_sensor"
    SLOW_SENSOR = "slow_sensor"
    FALLBACK = "fallback"
    MOUNT = "mount"
    BOW = "bow"
    NOTHING_FREE = "nothing_free"
    RUNTIME = "runtime"
    LOG = "log"


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong. An error stops an output; anything else is a warning.

    >>> print(Fault(FaultKind.BLIND, "blind: the image is dark"))
    blind: the image is dark
    """

    kind: FaultKind
    message: str
    is_error: bool = True
    subject: str = ""  # the sensor or setting, where the kind has several

    def __str__(self) -> str:
        return self.message


DISAGREEMENTS = {FaultKind.TURNED_PICTURE, FaultKind.WRONG_HEADING, FaultKind.UNEXPLAINED_MOTION}
LATE_IMAGES = Fault(
    FaultKind.LATE_IMAGE, "images are older than live.max_age_s, or stamped by another clock"
)
NO_VIEW = Fault(FaultKind.CAMERA, "the camera's height or tilt is unknown or impossible")
STOPPED_CLOCK = Fault(FaultKind.CLOCK, "the images' clock stopped or ran backwards")


def blindness(why: str) -> Fault:
    return Fault(FaultKind.BLIND, f"blind: {why}", subject=why)
