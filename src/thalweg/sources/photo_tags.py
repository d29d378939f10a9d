"""What a photo's EXIF and DJI XMP tags say of when, where and how it was taken."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL.ExifTags import GPS, IFD, Base

from thalweg.clock import seconds_of
from thalweg.geometry.lens import Lens
from thalweg.sources.images import open_image
from thalweg.sources.recording import Size
from thalweg.sources.telemetry import Telemetry

_DJI_NUMBER = re.compile(rb'drone-dji:(\w+)(?:="|>)([-+]?\d+\.?\d*)')
# A 35 mm equivalent refers to the diagonal, 43.27 mm, of the whole sensor.
_DIAGONAL_35_MM = math.hypot(36, 24)
_SIDEWAYS = (5, 6, 7, 8)


@dataclass(frozen=True)
class PhotoTags:
    size: Size
    time_s: float | None
    has_zone: bool
    position: tuple[float, float] | None
    focal_35_mm: float
    dji: dict[str, float]

    @classmethod
    def read(cls, path: Path) -> "PhotoTags":
        with open_image(path) as image:
            exif, xmp = image.getexif(), image.info.get("xmp", b"")
            details, gps = exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
            # Pillow gives a TIFF's size already turned.
            is_turned = exif.get(Base.Orientation) in _SIDEWAYS and image.format != "TIFF"
            size = image.size[::-1] if is_turned else image.size
        dji = {name.decode(): float(value) for name, value in _DJI_NUMBER.findall(xmp)}
        focal = details.get(Base.FocalLengthIn35mmFilm)
        focal_35_mm, has_zone = focal if isinstance(focal, int) else 0, bool(_zone(details))
        return cls(size, _time(details), has_zone, _position(gps), focal_35_mm, dji)

    @property
    def lens(self) -> Lens | None:
        if not self.focal_35_mm:
            return None
        long_px, short_px = max(self.size), min(self.size)
        # A 16:9 photo is a crop of a 4:3 sensor, at the same width.
        diagonal_px = math.hypot(long_px, 0.75 * long_px if long_px > 1.6 * short_px else short_px)
        focal_px, (width, height) = self.focal_35_mm * diagonal_px / _DIAGONAL_35_MM, self.size
        return Lens(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)

    def add_to(self, telemetry: Telemetry, time_s: float) -> None:
        if self.position:
            telemetry.add_fix(time_s, *self.position)
        roll, pitch, yaw = (
            math.radians(self.dji.get(f"Gimbal{axis}Degree", math.nan))
            for axis in ("Roll", "Pitch", "Yaw")
        )
        telemetry.add_dji_gimbal(time_s, roll, pitch, yaw)
        telemetry.height.add(time_s, (self.dji.get("RelativeAltitude", math.nan),))


def _text(details: dict[int, Any], tag: int) -> str:
    return str(details.get(tag, "")).strip("\0 ")


def _zone(details: dict[int, Any]) -> str:
    zone = _text(details, Base.OffsetTimeOriginal)
    return zone if zone[:1] in ("+", "-") else ""


def _time(details: dict[int, Any]) -> float | None:
    when, fraction = _text(details, Base.DateTimeOriginal), _text(details, Base.SubsecTimeOriginal)
    fraction = fraction[:6] if fraction.isdigit() else "0"
    zone = _zone(details) or "Z"
    try:
        return seconds_of(datetime.strptime(f"{when}.{fraction}{zone}", "%Y:%m:%d %H:%M:%S.%f%z"))
    except ValueError:
        return None


def _position(gps: dict[int, Any]) -> tuple[float, float] | None:
    if gps.get(GPS.GPSStatus) == "V":  # void: the receiver had no lock
        return None
    try:
        lat, lon = (
            sum(float(part) / 60**place for place, part in enumerate(gps[tag]))
            * {"N": 1, "E": 1, "S": -1, "W": -1}[gps[side][:1]]
            for tag, side in (
                (GPS.GPSLatitude, GPS.GPSLatitudeRef),
                (GPS.GPSLongitude, GPS.GPSLongitudeRef),
            )
        )
    except (KeyError, TypeError, ValueError):
        return None
    return lat, lon
