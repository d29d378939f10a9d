"""GoPro's telemetry format: nested, big-endian key-length-value records."""

import math
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone

import numpy as np

from thalweg.arrays import Floats
from thalweg.clock import seconds_of
from thalweg.geometry.rotations import tilt_from_gravity
from thalweg.sources.capture_clock import Stamp
from thalweg.sources.telemetry import Telemetry

MAGIC = b"DEVC"
_HEADER = struct.Struct(">4scBH")
_NUMBERS = {"b": "i1", "s": "i2", "l": "i4", "j": "i8", "f": "f4", "d": "f8"}
_NUMBERS |= {"B": "u1", "S": "u2", "L": "u4", "J": "u8"}
_YEAR_2000_S = datetime(2000, 1, 1, tzinfo=timezone.utc).timestamp()
_LEAST_LOCK = 2  # a 2-D fix
_WORST_DOP = 20
_PAYLOAD_S = 1.0


@dataclass(frozen=True)
class _Record:
    kind: str
    size: int
    content: bytes


Stream = dict[bytes, _Record]


@dataclass(frozen=True)
class Stamps:
    """The real clocks in a video's payloads, against its playing time."""

    utc: list[Stamp] = field(default_factory=list)  # while the GPS had a lock
    camera: list[Stamp] = field(default_factory=list)  # the camera's own counter, HERO8 on


def read_video_payloads(payloads: Iterable[tuple[float, float, bytes]]) -> tuple[Telemetry, Stamps]:
    """Takes each payload's start and length in the video. The telemetry is in playing time."""
    telemetry, stamps = Telemetry(), Stamps()
    for start_s, length_s, payload in payloads:
        streams = _streams(payload)
        fixes = _fixes(streams)
        for index, (utc_s, lat, lon, dop) in enumerate(fixes.tolist()):
            played_s = start_s + length_s * index / len(fixes)
            telemetry.add_fix(played_s, lat, lon, dop=dop)
            # GPS5 gives only a payload's first sample a time.
            if math.isfinite(utc_s + lat) and (index == 0 or b"GPS9" in streams):
                stamps.utc.append((played_s, utc_s))
        if (counted_us := _numbers(streams.get(b"GRAV", {}), b"STMP")).size:
            stamps.camera.append((start_s, float(counted_us[0, 0]) / 1e6))
        downs = _gravity(streams)
        for index, down in enumerate(downs):
            telemetry.camera_tilt.add(
                start_s + length_s * index / len(downs), tilt_from_gravity(down)
            )
    return telemetry, stamps


def read_raw(content: bytes) -> Telemetry:
    """For GPMF saved out of its video, where only the GPS gives the time."""
    telemetry = Telemetry()
    for key, device in _records(content):
        if key == MAGIC:
            for time_s, lat, lon, dop in _fixes(_streams_of_device(device)).tolist():
                telemetry.add_fix(time_s, lat, lon, dop=dop)
    return telemetry


def _records(content: bytes) -> Iterator[tuple[bytes, _Record]]:
    """Stops at the first record that is cut short."""
    start = 0
    while start + _HEADER.size <= len(content):
        key, kind, size, count = _HEADER.unpack_from(content, start)
        start, length = start + _HEADER.size, size * count
        yield key, _Record(kind.decode("latin-1"), size, content[start : start + length])
        start += -(-length // 4) * 4


def _streams(payload: bytes) -> dict[bytes, Stream]:
    """The first device to have a stream supplies it: that is the camera itself."""
    streams: dict[bytes, Stream] = {}
    for key, device in _records(payload):
        if key == MAGIC:
            streams = _streams_of_device(device) | streams
    return streams


def _streams_of_device(device: _Record) -> dict[bytes, Stream]:
    streams = [dict(_records(r.content)) for key, r in _records(device.content) if key == b"STRM"]
    return {key: s for s in streams for key in (b"GPS5", b"GPS9", b"GRAV", b"IORI") if key in s}


def _numbers(stream: Stream, key: bytes) -> Floats:
    """One row a sample. Empty if the record is absent or does not hold numbers."""
    record = stream.get(key)
    if record is None or not record.size:
        return np.empty((0, 0))
    kinds = record.kind
    if kinds == "?" and b"TYPE" in stream:
        kinds = stream[b"TYPE"].content.rstrip(b"\0").decode("latin-1")
    if not kinds or any(kind not in _NUMBERS for kind in kinds):
        return np.empty((0, 0))
    fields = [f">{_NUMBERS[kind]}" for kind in kinds]
    repeats, spare = divmod(record.size, sum(int(each[2]) for each in fields))
    if spare:
        return np.empty((0, 0))
    layout = np.dtype([("", each) for each in fields * repeats])
    samples = np.frombuffer(record.content, layout, len(record.content) // record.size)
    return np.array(samples.tolist(), float).reshape(len(samples), len(fields) * repeats)


def _scaled(streams: dict[bytes, Stream], key: bytes, columns: int) -> Floats:
    stream = streams.get(key, {})
    values, scales = _numbers(stream, key), _numbers(stream, b"SCAL").ravel()
    if values.shape[1] != columns or len(scales) not in (1, columns) or not scales.all():
        return np.empty((0, columns))
    return values / scales


def _fixes(streams: dict[bytes, Stream]) -> Floats:
    """Rows of UTC time, latitude, longitude and DOP, with NaN for the latitude without a lock."""
    if len(samples := _scaled(streams, b"GPS9", 9)):
        times = _YEAR_2000_S + samples[:, 5] * 86400 + samples[:, 6]
        dop, lock = samples[:, 7], samples[:, 8]
    elif len(samples := _scaled(streams, b"GPS5", 5)):
        stream = streams[b"GPS5"]
        times = _gps_time(stream) + _PAYLOAD_S * np.arange(len(samples)) / len(samples)
        dop = np.full(len(samples), _numbers(stream, b"GPSP").max(initial=0) / 100)
        lock = np.full(len(samples), _numbers(stream, b"GPSF").max(initial=0))
    else:
        return np.empty((0, 4))
    lat = np.where((lock >= _LEAST_LOCK) & (dop <= _WORST_DOP), samples[:, 0], np.nan)
    return np.column_stack([times, lat, samples[:, 1], dop])


def _gps_time(stream: Stream) -> float:
    try:
        return seconds_of(datetime.strptime(stream[b"GPSU"].content.decode(), "%y%m%d%H%M%S.%f"))
    except (KeyError, ValueError):
        return float("nan")


def _gravity(streams: dict[bytes, Stream]) -> Floats:
    """The direction of gravity in the optical frame of the recorded image."""
    down, turns = _scaled(streams, b"GRAV", 3), _scaled(streams, b"IORI", 4)
    if len(turns) == len(down):
        # GRAV is the body's, and stabilisation turns the image against the body by IORI.
        twist = 2 * np.cross(turns[:, 1:], down)
        down = down + turns[:, :1] * twist + np.cross(turns[:, 1:], twist)
    # Some HERO8s write zeros.
    down[np.abs(np.linalg.norm(down, axis=1) - 1) > 0.1] = np.nan
    # GRAV's x points to the image's left: checked against the roll of a MAX recording.
    return down * (-1, 1, 1)
