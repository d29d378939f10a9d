"""What a photo's EXIF and XMP tags say of when, where and how it was taken."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from numbers import Real
from pathlib import Path
from typing import Any

from PIL.ExifTags import GPS, IFD, Base

from thalweg.clock import seconds_of
from thalweg.geometry.lens import Lens
from thalweg.sources.drone_cameras import optical_focal_mm
from thalweg.sources.drone_tags import DroneTags
from thalweg.sources.images import open_image
from thalweg.sources.recording import Size
from thalweg.sources.telemetry import Telemetry

# A 35 mm equivalent refers to the diagonal, 43.27 mm, of the whole sensor.
_DIAGONAL_35_MM = math.hypot(36, 24)
_MAVIC_2_ZOOM = "fc2204"
_SIDEWAYS = (5, 6, 7, 8)
_MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
_POSSIBLE_FOCAL_35_MM = (10, 2000)


@dataclass(frozen=True)
class PhotoTags:
    size: Size
    time_s: float | None
    has_zone: bool
    position: tuple[float, float] | None
    camera: str  # its make and model, in lower case
    focal_35_mm: float  # without the digital zoom; 0 if it is not known
    digital_zoom: float
    drone: DroneTags
    is_zoom_guessed: bool = False  # to be counted in the stated focal length

    @classmethod
    def read(cls, path: Path) -> "PhotoTags":
        with open_image(path) as image:
            exif, xmp = image.getexif(), image.info.get("xmp", b"")
            details, gps = exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
            make, model = (_text(exif, tag).lower() for tag in (Base.Make, Base.Model))
            # Pillow gives a TIFF's size already turned.
            is_turned = exif.get(Base.Orientation) in _SIDEWAYS and image.format != "TIFF"
            size = image.size[::-1] if is_turned else image.size
        zoom = max(_number(details, Base.DigitalZoomRatio), 1.0)
        focal_mm = stated_mm = _number(details, Base.FocalLengthIn35mmFilm)
        # Apple's always includes the zoom, whichever of its cameras took the photo.
        if make == "apple":
            focal_mm /= zoom
        elif model != _MAVIC_2_ZOOM:  # its digital zoom only begins at its lens's 48 mm
            focal_mm = optical_focal_mm(focal_mm, zoom)
        return cls(
            size,
            _time(details),
            bool(_zone(details)),
            _position(gps),
            f"{make} {model}",
            focal_mm or _focal_35_mm_by_sensor(details, size),
            zoom,
            DroneTags.read(xmp, make, model, path, size),
            is_zoom_guessed=make != "apple" and focal_mm != stated_mm,
        )

    def lens(self, focal_35_mm: float) -> Lens | None:
        """Its camera's, at that focal length. None if the photo states none."""
        if not self.focal_35_mm:
            return None
        focal_px, (width, height) = (
            focal_35_mm * _diagonal_px(self.size) / _DIAGONAL_35_MM,
            self.size,
        )
        return Lens(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)

    def add_to(self, telemetry: Telemetry, time_s: float) -> None:
        if self.position:
            telemetry.add_fix(time_s, *self.position)
        self.drone.add_to(telemetry, time_s)


def _diagonal_px(size: Size) -> float:
    long_px, short_px = max(size), min(size)
    # A 16:9 photo is a crop of a 4:3 sensor, at the same width.
    return math.hypot(long_px, 0.75 * long_px if long_px > 1.6 * short_px else short_px)


def _focal_35_mm_by_sensor(details: Mapping[int, Any], size: Size) -> float:
    """Mapping cameras, and Canon's, give the true focal length and the pixels' pitch instead."""
    unit_mm = _MM_PER_RESOLUTION_UNIT.get(round(_number(details, Base.FocalPlaneResolutionUnit)))
    # The pitch is that of the photo as it was taken, before any shrinking.
    long_px = max(_number(details, tag) for tag in (Base.ExifImageWidth, Base.ExifImageHeight))
    if not unit_mm or not long_px:
        return 0.0
    focal_px = _number(details, Base.FocalLength) * _number(details, Base.FocalPlaneXResolution)
    focal_px *= max(size) / long_px / unit_mm
    focal_35_mm = focal_px * _DIAGONAL_35_MM / _diagonal_px(size)
    least_mm, most_mm = _POSSIBLE_FOCAL_35_MM
    return focal_35_mm if least_mm <= focal_35_mm <= most_mm else 0.0


def _number(details: Mapping[int, Any], tag: int) -> float:
    """0 unless it is a positive number. Cameras write 0/0 for "not known"."""
    value = details.get(tag)
    return float(value) if isinstance(value, Real) and 0 < float(value) < math.inf else 0.0


def _text(details: Mapping[int, Any], tag: int) -> str:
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
