"""A ground station's log of all the MAVLink that it heard and sent, from every device."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import common as mavlink

from thalweg.arrays import Floats
from thalweg.errors import ThalwegError
from thalweg.ros_io.incoming import SIGMAS_FOR_95_PERCENT
from thalweg.sources.autopilot_log import FIX_3D, AutopilotLog, flies, gimbal_row
from thalweg.sources.telemetry import ERROR_M_PER_DOP, Telemetry

Heard = list[tuple[float, Any]]  # messages, each with the time at which the station received it

# Big-endian microseconds since 1970, and then the first bytes of a MAVLink 2 or MAVLink 1 header.
_RECORD = re.compile(rb"\x00[\x00-\x0e].{6}(?:\xfd(.)(.).{4}(...)|\xfe(.)...(.))", re.DOTALL)
_STAMP_BYTES, _V1_BYTES, _V2_BYTES, _SIGNATURE_BYTES = 8, 8, 12, 13
_RECEIVERS = ("GPS_RAW_INT", "GPS2_RAW")
_GIMBAL = "GIMBAL_DEVICE_ATTITUDE_STATUS"
_STAMPED = ("SYSTEM_TIME", "ATTITUDE", "GLOBAL_POSITION_INT")
_WANTED = {
    getattr(mavlink, f"MAVLINK_MSG_ID_{name}")
    for name in ("HEARTBEAT", *_STAMPED, *_RECEIVERS, _GIMBAL)
}
_NO_VEHICLES = (mavlink.MAV_TYPE_GCS, mavlink.MAV_TYPE_ANTENNA_TRACKER, mavlink.MAV_TYPE_GIMBAL)
_UNKNOWN_DOP = 65535
# An autopilot's clock that falls this far behind the station's, at once, has been restarted.
_RESTART_S = 5.0


@dataclass
class _Boot:
    """From one start of the autopilot to the next. Rows begin with seconds since that start."""

    rows: dict[str, list[tuple[float, ...]]] = field(default_factory=lambda: defaultdict(list))

    def table(self, name: str, columns: int) -> Floats:
        return np.array(self.rows[name], float).reshape(-1, 1 + columns)

    def log(self, clock: str, can_fly: bool | None) -> AutopilotLog:
        positions = self.table("GLOBAL_POSITION_INT", 3)
        receivers = [rows for name in _RECEIVERS if len(rows := self.table(name, 4))]
        if len(positions):
            # The estimate follows whichever receiver is in use, but carries on without any.
            errors_m = [_error_m_at(positions[:, 0], rows) for rows in receivers]
            error_m = np.fmin.reduce(errors_m) if errors_m else np.zeros(len(positions))
            fixes = np.column_stack([positions[:, :3], error_m])
        else:
            valid = (rows[rows[:, 4] >= FIX_3D, :4] for rows in receivers)
            fixes = next(filter(len, valid), positions)
        attitude, gimbal = self.table("ATTITUDE", 3), self.table(_GIMBAL, 4)
        # Until it has a position, the autopilot has no home to measure a height from either.
        height = positions[positions[:, 1:3].any(axis=1)][:, [0, 3]]
        return AutopilotLog(self.table(clock, 1), fixes, attitude, height, gimbal, can_fly)


def read_tlog(path: Path) -> Telemetry:
    systems: dict[int, Heard] = defaultdict(list)
    for received_s, message in _messages(path.read_bytes()):
        systems[message.get_srcSystem()].append((received_s, message))
    if not systems:
        raise ThalwegError(f"{path}: holds no MAVLink messages from an autopilot")
    pilots = {system: beat for system, heard in systems.items() if (beat := _pilot_of(heard))}
    # A log that was cut down to a few kinds of message may have no heartbeats.
    tracks = {
        system: _track_of(systems[system], pilots.get(system)) for system in pilots or systems
    }
    moving = [system for system, track in tracks.items() if track.fixes]
    if moving[1:]:
        raise ThalwegError(
            f"{path}: holds the tracks of several vehicles (systems {', '.join(map(str, moving))});"
            " give the vehicle's own log, or pick one with mavlogdump.py --source-system"
        )
    return tracks[moving[0]] if moving else Telemetry()


def _messages(content: bytes) -> Iterator[tuple[float, Any]]:
    """Only the wanted ones are decoded, which is most of the work. Damage is stepped over."""
    decoder, at = mavlink.MAVLink(None), 0
    while record := _RECORD.search(content, at):
        start = record.start() + _STAMP_BYTES
        if record[1]:
            is_signed = record[2][0] & mavlink.MAVLINK_IFLAG_SIGNED
            at = start + _V2_BYTES + record[1][0] + _SIGNATURE_BYTES * is_signed
        else:
            at = start + _V1_BYTES + record[4][0]
        if int.from_bytes(record[3] or record[5], "little") in _WANTED:
            try:
                message = decoder.decode(bytearray(content[start:at]))
            except mavlink.MAVError:
                at = start
                continue
            yield int.from_bytes(record[0][:_STAMP_BYTES], "big") / 1e6, message


def _pilot_of(heard: Heard) -> Any:
    """The heartbeat of a system's autopilot. None for a ground station or an antenna tracker."""
    beats = (m for _, m in heard if m.get_type() == "HEARTBEAT" and m.type not in _NO_VEHICLES)
    pilots = (beat for beat in beats if beat.autopilot != mavlink.MAV_AUTOPILOT_INVALID)
    return min(pilots, key=lambda beat: beat.get_srcComponent(), default=None)


def _track_of(heard: Heard, beat: Any) -> Telemetry:
    pilot = beat.get_srcComponent() if beat else mavlink.MAV_COMP_ID_AUTOPILOT1
    boots = _boots([(t, m) for t, m in heard if _is_of(m, pilot)])
    for clock in ("SYSTEM_TIME", "receiver's time", "station's time"):
        track = Telemetry()
        for boot in boots:
            track.extend(boot.log(clock, flies(beat.type) if beat else None).telemetry())
        if track.fixes:
            break
    if clock == "station's time":
        track.notes.append("The log has no GPS time, so it is timed by the ground station's clock.")
    return track


def _is_of(message: Any, pilot: int) -> bool:
    """The autopilot's own, or its first gimbal's angles, whichever of the two sent those."""
    if message.get_type() != _GIMBAL:
        return bool(message.get_srcComponent() == pilot)
    is_first = getattr(message, "gimbal_device_id", 0) in (0, 1, mavlink.MAV_COMP_ID_GIMBAL)
    return is_first and message.get_srcComponent() in (pilot, mavlink.MAV_COMP_ID_GIMBAL)


def _boots(heard: Heard) -> list[_Boot]:
    # What has no time since boot, or a gimbal's own, is timed from the last message that had.
    leads_s = (t - m.time_boot_ms / 1e3 for t, m in heard if m.get_type() in _STAMPED)
    boots, lead_s = [_Boot()], next(leads_s, heard[0][0] if heard else 0.0)
    for received_s, message in heard:
        if (kind := message.get_type()) in _STAMPED:
            last_s, lead_s = lead_s, received_s - message.time_boot_ms / 1e3
            if lead_s - last_s > _RESTART_S:
                boots.append(_Boot())
        rows, time_s = boots[-1].rows, received_s - lead_s
        rows["station's time"].append((time_s, received_s))
        if kind == "SYSTEM_TIME":
            rows[kind].append((time_s, message.time_unix_usec / 1e6))
        elif kind == "ATTITUDE":
            rows[kind].append((time_s, message.roll, message.pitch, message.yaw))
        elif kind == "GLOBAL_POSITION_INT":
            place = message.lat / 1e7, message.lon / 1e7
            rows[kind].append((time_s, *place, message.relative_alt / 1e3))
        elif kind in _RECEIVERS:
            place, dop = (message.lat / 1e7, message.lon / 1e7), message.eph % _UNKNOWN_DOP / 100
            error_m = SIGMAS_FOR_95_PERCENT * message.h_acc / 1e3 or ERROR_M_PER_DOP * dop
            rows[kind].append((time_s, *place, error_m, message.fix_type))
            rows["receiver's time"].append((time_s, message.time_usec / 1e6))
        elif kind == _GIMBAL:
            rows[kind].append(gimbal_row(time_s, message.q, message.flags))
    return boots


def _error_m_at(times_s: Floats, receiver: Floats) -> Floats:
    """By its nearest report. NaN where it had no fix."""
    receiver = receiver[np.argsort(receiver[:, 0])]
    nearest = receiver[np.searchsorted((receiver[1:, 0] + receiver[:-1, 0]) / 2, times_s)]
    return np.where(nearest[:, 4] >= FIX_3D, nearest[:, 3], np.nan)
