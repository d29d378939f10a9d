"""Logs as ArduPilot, a ground station and PX4 write them, from a list of states."""

import math
import struct
from typing import NamedTuple

from pymavlink.DFReader import FORMAT_TO_STRUCT
from pymavlink.dialects.v10 import ardupilotmega as mavlink1
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from thalweg.geometry.rotations import from_euler, to_quaternion

BOOTED_S = 100.0  # before the first state
HOME_M = 180.0  # above the sea


class State(NamedTuple):
    """Degrees, north-east-down."""

    time_s: float
    lat: float
    lon: float
    roll: float = 0.0
    pitch: float = 0.0
    heading: float = 0.0
    height_m: float = 0.0
    fix: int = 3
    gimbal: tuple[float, float, float] | None = None  # its yaw is from the nose


def wxyz(roll, pitch, yaw):
    x, y, z, w = to_quaternion(from_euler(*map(math.radians, (roll, pitch, yaw))))
    return w, x, y, z


_FORMATS = {
    "FMT": (128, "BBnNZ", "Type,Length,Name,Format,Columns"),
    "MSG": (60, "QZ", "TimeUS,Message"),
    "GPS": (
        61,
        "QBBIHBcLLeffffB",
        "TimeUS,I,Status,GMS,GWk,NSats,HDop,Lat,Lng,Alt,Spd,GCrs,VZ,Yaw,U",
    ),
    "ATT": (62, "QccccCC", "TimeUS,DesRoll,Roll,DesPitch,Pitch,DesYaw,Yaw"),
    "POS": (63, "QLLfff", "TimeUS,Lat,Lng,Alt,RelHomeAlt,RelOriginAlt"),
    "MNT": (64, "QBfffffffff", "TimeUS,I,DRoll,Roll,DPitch,Pitch,DYawB,YawB,DYawE,YawE,Dist"),
}


def dataflash(states, flies=False, as_text=False, leap_s=18):
    """The second receiver is the one in use. The first is 1 km out."""
    records = [
        ("FMT", kind, 3 + struct.calcsize(_packing(codes)), name, codes, columns)
        for name, (kind, codes, columns) in _FORMATS.items()
    ]
    records.append(("MSG", 1, "ArduCopter V4.5.7" if flies else "ArduRover V4.5.7"))
    for state in states:
        us = round((state.time_s - states[0].time_s + BOOTED_S) * 1e6)
        week, ms = divmod(round((state.time_s + leap_s - 315_964_800) * 1e3), 604_800_000)
        alt_m = HOME_M + state.height_m
        for instance, lat in enumerate((state.lat + 0.01, state.lat)):
            fix = (state.fix, ms, week, 12, 0.8, lat, state.lon, alt_m, 0, 0, 0, 0)
            records.append(("GPS", us, instance, *fix, instance))
        records.append(("ATT", us, 0, state.roll, 0, state.pitch, 0, state.heading % 360))
        records.append(("POS", us, state.lat, state.lon, alt_m, state.height_m, 0))
        if state.gimbal:
            roll, pitch, yaw = state.gimbal
            records.append(("MNT", us, 0, 0, roll, 0, pitch, 0, yaw, 0, yaw + state.heading, 0))
    if as_text:
        return "".join(", ".join(map(str, record)) + "\r\n" for record in records).encode()
    return b"".join(_packed(*record) for record in records)


def _packing(codes):
    return "<" + "".join(FORMAT_TO_STRUCT[code][0] for code in codes)


def _packed(name, *values):
    kind, codes, _ = _FORMATS[name]
    scales = (FORMAT_TO_STRUCT[code][1] for code in codes)
    stored = (
        value.encode() if isinstance(value, str) else round(value / scale) if scale else value
        for value, scale in zip(values, scales, strict=True)
    )
    return bytes([0xA3, 0x95, kind]) + struct.pack(_packing(codes), *stored)


def tlog(states, flies=False, system=1, version=2, station_off_s=3600.0, has_gps_time=True):
    """The station and a gimbal send a position and an attitude of their own."""
    dialect, records = mavlink if version == 2 else mavlink1, []

    def send(time_s, source, name, *values, **more):
        link = dialect.MAVLink(None, *source)
        stamp = struct.pack(">Q", round((time_s + station_off_s) * 1e6))
        records.append(stamp + getattr(link, f"{name}_encode")(*values, **more).pack(link))

    pilot, gimbal, station = (system, 1), (system, 154), (255, 1)
    for source, kind, autopilot in (
        (station, 6, 8),
        (gimbal, 26, 8),
        (pilot, 2 if flies else 11, 3),
    ):
        send(states[0].time_s, source, "heartbeat", kind, autopilot, 0, 0, 4)
    for state in states:
        now_s, ms = state.time_s, round((state.time_s - states[0].time_s + BOOTED_S) * 1e3)
        place = round(state.lat * 1e7), round(state.lon * 1e7), round(HOME_M * 1e3)
        angles = map(math.radians, (state.roll, state.pitch, math.remainder(state.heading, 360)))
        send(now_s, pilot, "system_time", round(now_s * 1e6) * has_gps_time, ms)
        send(now_s, pilot, "gps_raw_int", ms * 1000, state.fix, *place, 80, 80, 0, 0, 12)
        send(
            now_s, pilot, "global_position_int", ms, *place, round(state.height_m * 1e3), 0, 0, 0, 0
        )
        send(now_s, pilot, "attitude", ms, *angles, 0, 0, 0)
        send(now_s, pilot, "vfr_hud", 0, 0, 0, 0, 0, 0)
        send(now_s, gimbal, "attitude", 5, 1, 1, 1, 0, 0, 0)
        send(now_s, station, "global_position_int", 5, 10**7, 10**7, 0, 0, 0, 0, 0, 0)
        if state.gimbal:
            fields = (0, 0, 5, 32, wxyz(*state.gimbal), 0, 0, 0, 0)
            send(now_s, gimbal, "gimbal_device_attitude_status", *fields)
    return b"".join(records)


_TOPICS = {
    "vehicle_gps_position": (
        "QddfB",
        "uint64_t time_utc_usec;double latitude_deg;double longitude_deg;"
        "float eph;uint8_t fix_type;",
    ),
    "vehicle_attitude": ("4f", "float[4] q;"),
    "vehicle_global_position": ("f", "float alt;"),
    "home_position": ("f", "float alt;"),
    "vehicle_status": ("B", "uint8_t system_type;"),
    "gimbal_device_attitude_status": ("4fH", "float[4] q;uint16_t device_flags;"),
}


def ulog(states, flies=False):
    records = [b"ULog\x01\x12\x35\x01" + bytes(8)]

    def add(kind, body):
        records.append(struct.pack("<Hc", len(body), kind) + body)

    def log(state, topic, *values):
        us = round((state.time_s - states[0].time_s + BOOTED_S) * 1e6)
        add(b"D", struct.pack(f"<HQ{_TOPICS[topic][0]}", list(_TOPICS).index(topic), us, *values))

    for topic, (_, fields) in _TOPICS.items():
        add(b"F", f"{topic}:uint64_t timestamp;{fields}".encode())
    for number, topic in enumerate(_TOPICS):
        add(b"A", struct.pack("<BH", 0, number) + topic.encode())
    log(states[0], "home_position", HOME_M)
    log(states[0], "vehicle_status", 2 if flies else 11)
    for state in states:
        fix = round(state.time_s * 1e6), state.lat, state.lon, 0.8, state.fix
        log(state, "vehicle_gps_position", *fix)
        log(state, "vehicle_attitude", *wxyz(state.roll, state.pitch, state.heading))
        log(state, "vehicle_global_position", HOME_M + state.height_m)
        if state.gimbal:
            log(state, "gimbal_device_attitude_status", *wxyz(*state.gimbal), 32)
    return b"".join(records)


WRITERS = {
    "00000042.BIN": dataflash,
    "trip.log": lambda *given, **more: dataflash(*given, **more, as_text=True),
    "trip.tlog": tlog,
    "trip.ulg": ulog,
}
