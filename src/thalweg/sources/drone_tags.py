"""What a drone adds to a photo's tags. Each maker has its own names and conventions."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from thalweg.geometry.rotations import from_euler, to_euler
from thalweg.sources.drone_cameras import has_thermal_name
from thalweg.sources.recording import Size
from thalweg.sources.telemetry import AIRBORNE_M, Telemetry

Angles = tuple[float, float, float]  # roll, pitch and yaw in radians, north-east-down; NaN unknown

_UNKNOWN: Angles = (math.nan,) * 3
_AXES = ("Roll", "Pitch", "Yaw")
# The prefix is left open, as Autel writes DJI's names under its own.
_PREFIX = r"[\s<][\w-]{1,40}:"
_VALUE = r"""\s*(?:=\s*["']|>\s*(?:<rdf:\w+>\s*)*)([^"'<]*)"""
_NUMBER = re.compile(r"\s*([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)(?:/([1-9]\d*))?")
# Above the ground or the take-off point. No altitude above the sea belongs here.
_HEIGHTS = ("RelativeAltitude", "AboveGroundAltitude", "MAVRelativeAltitude")
_DRONE_XMP = re.compile(r"[\s<](?:drone(?:-\w+)?|[Cc]amera(?=:(?:Pitch|Yaw)\b)):|:PlatformPitch")
_DRONE_MAKERS = re.compile(
    r"dji|autel|parrot|skydio|sensefly|yuneec|wingtra|sentera|micasense|aerovironment|fimi|hubsan"
    r"|potensic|hasselblad l\dd"
)
_HAND_HELD = re.compile(r"dji (?:osmo|action|pocket|ac\d|o[tq]\d|pp-|hg\d)")
_THERMAL_SOURCE = re.compile(r"infrared|thermal|lwir", re.IGNORECASE)
_THERMAL_MODELS = re.compile(r"\b(?:boson|lepton|vue pro|tau ?2)")
_THERMAL_SIZE = (640, 512)
_FARTHEST_BACK_RAD = math.radians(45)
_SAME_YAW_RAD = math.radians(10)


@dataclass(frozen=True)
class DroneTags:
    is_a_drones: bool
    is_thermal: bool
    camera: Angles
    heading_rad: float  # the aircraft's; NaN if it is not known, as is the height
    height_m: float

    @classmethod
    def read(cls, packet: bytes, make: str, model: str, path: Path, size: Size) -> "DroneTags":
        """`make` and `model` are in lower case."""
        xmp, camera = packet.decode("latin-1"), f"{make} {model}"
        height_m = _height_m(xmp)
        has_tags = _DRONE_XMP.search(xmp) or _DRONE_MAKERS.match(camera) or math.isfinite(height_m)
        is_a_drones = bool(has_tags) and not _HAND_HELD.search(camera)
        if source := _text(xmp, "(?:ImageSource|CameraSource|BandName)"):
            is_thermal = bool(_THERMAL_SOURCE.search(source))
        else:
            has_its_size = is_a_drones and size == _THERMAL_SIZE
            is_thermal = (
                has_its_size or has_thermal_name(path) or bool(_THERMAL_MODELS.search(model))
            )
        heading_rad = math.radians(_number(xmp, "(?:Flight|Drone)YawDegree"))
        roll, pitch, yaw = _gimbal(xmp) or _from_nadir(xmp, make)
        # Some record the pitch alone. DJI's FC cameras cannot pan, so the nose gives their yaw.
        if yaw == 0 and abs(math.remainder(heading_rad, math.tau)) > _SAME_YAW_RAD:
            yaw = heading_rad = heading_rad if model.startswith("fc") else math.nan
        return cls(is_a_drones, is_thermal, (roll, pitch, yaw), heading_rad, height_m)

    @property
    def is_airborne(self) -> bool:
        """A drone's camera may also be held on a deck, where its height reads about zero."""
        return self.is_a_drones and not abs(self.height_m) <= AIRBORNE_M

    def add_to(self, telemetry: Telemetry, time_s: float) -> None:
        telemetry.add_gimbal(time_s, *self.camera)
        telemetry.add_heading(time_s, self.heading_rad)
        telemetry.height.add(time_s, (self.height_m,))


def _text(xmp: str, name: str) -> str:
    """Of an attribute, an element, or the first item of an element's list."""
    match = re.search(_PREFIX + name + _VALUE, xmp)
    return match[1] if match else ""


def _number(xmp: str, name: str) -> float:
    match = _NUMBER.match(_text(xmp, name))
    number = float(match[1]) / float(match[2] or 1) if match else math.nan
    return number if math.isfinite(number) else math.nan


def _height_m(xmp: str) -> float:
    for name in _HEIGHTS:
        # Out of its sonar's range, a Parrot writes 1 m above the ground.
        is_sonar = name == "AboveGroundAltitude"
        if math.isfinite(height_m := _number(xmp, name)) and (height_m > 1 or not is_sonar):
            return height_m
    return math.nan


def _angles(xmp: str, name: str) -> Angles | None:
    """None without a pitch, or for the three zeros of a drone that does not record them."""
    roll, pitch, yaw = (math.radians(_number(xmp, name.format(axis))) for axis in _AXES)
    roll = 0.0 if math.isnan(roll) else roll
    is_blank = roll == pitch == 0 and not abs(yaw) > 0
    return None if math.isnan(pitch) or is_blank else (roll, pitch, yaw)


def _gimbal(xmp: str) -> Angles | None:
    """Where -90 degrees is straight down: DJI and Autel, Parrot, Teal, and Skydio."""
    return (
        _angles(xmp, "Gimbal{}Degree")
        or _angles(xmp, "Camera{}(?:Degree)?")
        # Skydio's names recur in several structures, of which this is the camera's.
        or _angles(xmp.partition(":CameraOrientationNED")[2], "{}")
    )


def _from_nadir(xmp: str, make: str) -> Angles:
    """Pix4D's Camera:Roll, Pitch and Yaw turn a frame in which the camera looks straight down."""
    angles = _angles(xmp, "(?<=[Cc]amera:){}")
    if angles is None or make.startswith(("dji", "hasselblad")):
        return angles or _UNKNOWN
    roll, pitch, yaw = angles
    # That far backwards, it is more likely that this maker counts from the horizon.
    if pitch < -_FARTHEST_BACK_RAD or math.isnan(yaw):
        return _UNKNOWN
    roll = -roll if make == "sensefly" else roll
    roll, pitch, yaw = to_euler(from_euler(roll, pitch, yaw) @ from_euler(0, -math.tau / 4, 0))
    return roll, pitch, yaw
