"""PX4's onboard log."""

import io
import struct
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from pyulog import ULog
from pyulog.exceptions import ULogException

from thalweg.arrays import Floats
from thalweg.errors import ThalwegError
from thalweg.ros_io.incoming import SIGMAS_FOR_95_PERCENT
from thalweg.sources.autopilot_log import FIX_3D, AutopilotLog, flies, gimbal_row

Topic = dict[str, Any]  # an array for each field; empty if it was not logged

# The first is the receiver in use, or a blend. The second has each receiver's own.
_GPS = ("vehicle_gps_position", "sensor_gps")
_GIMBAL = "gimbal_device_attitude_status"
_POSITIONS = ("vehicle_global_position", "vehicle_local_position", "home_position")
_EXTRAPOLATED = 8  # a fix_type
_DAMAGE = (ULogException, ValueError, LookupError, NotImplementedError, OSError, struct.error)
_QUATERNION = [f"q[{index}]" for index in range(4)]


def read_ulog(path: Path) -> AutopilotLog:
    names = [*_GPS, *_POSITIONS, _GIMBAL, "vehicle_attitude", "vehicle_status"]
    # pyulog prints its complaints where `thalweg telemetry` prints its table.
    with path.open("rb") as file, redirect_stdout(io.StringIO()):
        try:
            logged = sorted(ULog(file, names).data_list, key=lambda each: each.multi_id)
        except _DAMAGE:
            raise ThalwegError(f"{path}: not a ULog file, or its header is damaged") from None
    first: dict[str, Topic] = {name: {} for name in names}
    first |= {each.name: each.data for each in reversed(logged)}
    log = AutopilotLog()
    receivers = (_fixes(each.data) for name in _GPS for each in logged if each.name == name)
    if (rows := next(filter(len, receivers), None)) is not None:
        log.clock, log.fixes = rows[:, :2], rows[:, [0, 2, 3, 4]]
    log.attitude = _attitude(_samples(first["vehicle_attitude"], *_QUATERNION))
    log.height = _height(*(first[name] for name in _POSITIONS))
    gimbal = _samples(first[_GIMBAL], *_QUATERNION, "device_flags").tolist()
    log.gimbal = np.reshape([gimbal_row(row[0], row[1:5], int(row[5])) for row in gimbal], (-1, 5))
    if len(kinds := _samples(first["vehicle_status"], "system_type")):
        log.flies = flies(int(kinds[-1, 1]))
    return log


def _samples(topic: Topic, *fields: str) -> Floats:
    """Seconds since boot, and those fields. No rows unless the topic has them all."""
    if not topic.keys() >= {"timestamp", *fields}:
        return np.empty((0, 1 + len(fields)))
    return np.column_stack([topic["timestamp"] / 1e6, *(topic[name] for name in fields)])


def _fixes(gps: Topic) -> Floats:
    """Time since boot, UTC, lat, lon and error_m."""
    # Before version 1.15 these were whole numbers of 1e-7 degrees.
    place, scale = (
        (("lat", "lon"), 1e-7) if "lat" in gps else (("latitude_deg", "longitude_deg"), 1)
    )
    rows = _samples(gps, "time_utc_usec", *place, "fix_type")
    if not len(rows):
        return rows
    is_valid = (rows[:, 4] >= FIX_3D) & (rows[:, 4] != _EXTRAPOLATED)
    rows[:, 1] = (rows[:, 1] - gps.get("timestamp_time_relative", 0)) / 1e6
    rows[:, 2:4] *= scale
    rows[:, 4] = SIGMAS_FOR_95_PERCENT * np.nan_to_num(gps.get("eph", 0))
    return rows[is_valid]


def _attitude(quaternions: Floats) -> Floats:
    times_s, w, x, y, z = quaternions[np.abs(np.square(quaternions[:, 1:]).sum(axis=1) - 1) < 0.1].T
    roll = np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    pitch = np.arcsin(np.clip(2 * (w * y - x * z), -1, 1))
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    return np.column_stack([times_s, roll, pitch, yaw])


def _height(on_earth: Topic, local: Topic, home: Topic) -> Floats:
    """Above the latest home. An altitude with no home is above the sea, and is left out."""
    for position, field, sign in ((on_earth, "alt", 1), (local, "z", -1)):
        rows, homes = _samples(position, field), _samples(home, field)
        if len(rows) and len(homes):
            latest = (np.searchsorted(homes[:, 0], rows[:, 0], "right") - 1).clip(min=0)
            return np.column_stack([rows[:, 0], sign * (rows[:, 1] - homes[latest, 1])])
    # The local frame starts where the vehicle was switched on.
    return _samples(local, "z") * (1, -1)
