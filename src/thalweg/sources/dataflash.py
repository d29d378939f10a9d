"""ArduPilot's onboard log: a .bin file, or the text that Mission Planner makes of one."""

import re
from collections.abc import Callable
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pymavlink.DFReader import FORMAT_TO_STRUCT
from pynmeagps import leapsecond

from thalweg.arrays import Floats
from thalweg.ros_io.incoming import SIGMAS_FOR_95_PERCENT
from thalweg.sources.autopilot_log import FIX_3D, AutopilotLog
from thalweg.sources.telemetry import ERROR_M_PER_DOP

Table = dict[str, Floats]  # one kind of record, by column; empty if the log has none

_HEAD, _HEADER_BYTES = b"\xa3\x95", 3
_FMT_TYPE, _FMT_BYTES = 128, 89
_CHUNK_BYTES = 1 << 24
_GPS_EPOCH_S, _WEEK_S = 315_964_800, 7 * 86_400
_LAST_WEEK = 6000
_RECEIVER_LOST_S = 1.0
_FIRMWARE = re.compile(rb"(?:Ardu|APM:)(Copter|Plane|Rover|Sub)")
_PREAMBLE_BYTES = 1 << 20


def read_dataflash(path: Path, is_text: bool) -> AutopilotLog:
    content = path.read_bytes()
    table = partial(_text_table, content) if is_text else _binary_tables(content)
    log = AutopilotLog()
    if firmware := _FIRMWARE.search(content, 0, _PREAMBLE_BYTES):
        log.flies = firmware[1] in (b"Copter", b"Plane")
    gps = table("GPS")
    receivers = [*_receivers(gps, table("GPA")), *_receivers(table("GPS2"), table("GPA2"))]
    if receivers:
        rows = _in_use(receivers)
        log.clock, log.fixes = rows[:, :2], rows[:, [0, 2, 3, 4]]
    log.attitude = _samples(table("ATT"), "Roll", "Pitch", "Yaw")
    log.attitude[:, 1:] = np.radians(log.attitude[:, 1:])
    heights = [
        _samples(table("POS"), "RelHomeAlt"),
        *(_samples(gps, n) for n in ("RAlt", "RelAlt")),
    ]
    log.height = next(filter(len, heights), log.height)
    mounts = _samples(table("MNT"), "Roll", "Pitch", "YawE", "I")
    first = mounts[mounts[:, 4] == 0]
    log.gimbal = np.column_stack([first[:, 0], np.radians(first[:, 1:4]), np.ones(len(first))])
    return log


def _samples(table: Table, *columns: str) -> Floats:
    """Seconds since boot, and those columns. No rows unless the log has them all."""
    # Until 2015 the time was in milliseconds, and a GPS record's TimeMS was the time of week.
    clock = next((name for name in ("TimeUS", "T", "TimeMS") if name in table), None)
    if clock is None or not table.keys() >= set(columns):
        return np.empty((0, 1 + len(columns)))
    times_s = table[clock] / (1e6 if clock == "TimeUS" else 1e3)
    return np.column_stack([times_s, *(table[name] for name in columns)])


def _receivers(gps: Table, accuracy: Table) -> list[Floats]:
    """For each with a fix: time since boot, UTC, lat, lon, error_m, and 1 while it is in use."""
    when = ("GWk", "GMS") if "GWk" in gps else ("Week", "TimeMS")
    rows = _samples(gps, "Status", *when, "Lat", "Lng")
    times_s, status, week, week_ms, lat, lon = rows.T
    is_valid = (status >= FIX_3D) & (week > 0) & (week < _LAST_WEEK)
    if not is_valid.any():
        return []
    gps_s, none = _GPS_EPOCH_S + week * _WEEK_S + week_ms / 1e3, np.zeros(len(rows))
    utc_s = gps_s - leapsecond(datetime.fromtimestamp(np.median(gps_s[is_valid]), timezone.utc))
    instances, receivers = gps.get("I", none), []
    for instance in np.unique(instances[is_valid]):
        error_m = ERROR_M_PER_DOP * gps.get("HDop", none)
        stated = _samples(accuracy, "HAcc")
        stated = stated[accuracy.get("I", np.zeros(len(stated))) == instance]
        if stated[:, 1].any():
            error_m = SIGMAS_FOR_95_PERCENT * np.interp(times_s, *stated.T)
        whole = np.column_stack([times_s, utc_s, lat, lon, error_m, gps.get("U", none + 1)])
        receivers.append(whole[is_valid & (instances == instance)])
    return receivers


def _in_use(receivers: list[Floats]) -> Floats:
    """The fixes that the autopilot chose, and never two receivers' at once."""
    used = [rows[rows[:, 5] > 0] for rows in receivers]
    # While it blends them, none is marked as used.
    chosen, *others = filter(len, [*used, *receivers])
    for rows in others:
        times_s = np.concatenate([[-np.inf], np.sort(chosen[:, 0]), [np.inf]])
        after = np.searchsorted(times_s, rows[:, 0])
        apart_s = np.minimum(times_s[after] - rows[:, 0], rows[:, 0] - times_s[after - 1])
        chosen = np.concatenate([chosen, rows[apart_s > _RECEIVER_LOST_S]])
    return chosen


def _binary_tables(content: bytes) -> Callable[[str], Table]:
    """pymavlink's own index ends at the first damaged record, and would lose the rest of a trip.

    A record is instead taken wherever it starts at the end of another and ends at the next.
    """
    data = np.frombuffer(content, np.uint8)
    firsts = range(0, len(data), _CHUNK_BYTES)
    starts = np.concatenate(
        [first + np.flatnonzero(data[first : first + _CHUNK_BYTES] == _HEAD[0]) for first in firsts]
    )
    starts = starts[starts + _HEADER_BYTES < len(data)]
    starts = starts[data[starts + 1] == _HEAD[1]]
    types, lengths, formats = data[starts + 2], np.zeros(256, np.uint8), {}
    for start in starts[types == _FMT_TYPE].tolist():
        record = content[start + _HEADER_BYTES : start + _FMT_BYTES].decode("latin-1")
        name, codes, columns = (
            p.partition("\0")[0] for p in (record[2:6], record[6:22], record[22:])
        )
        if codes and set(codes) <= FORMAT_TO_STRUCT.keys():
            layout = np.dtype([(f"f{i}", _numpy_type(code)) for i, code in enumerate(codes)])
            if ord(record[1]) == _HEADER_BYTES + layout.itemsize:
                lengths[ord(record[0])] = ord(record[1])
                formats[name] = ord(record[0]), layout, codes, columns.split(",")
    lengths[_FMT_TYPE] = _FMT_BYTES
    ends = starts + lengths[types]
    following = np.searchsorted(starts, ends).clip(max=len(starts) - 1)
    leads_on = (starts[following] == ends) & (ends > starts)
    is_whole = np.zeros(len(starts), bool)
    is_whole[following[leads_on]] = True
    is_whole &= leads_on | (ends == len(data))

    def table(name: str) -> Table:
        if name not in formats:
            return {}
        kind, layout, codes, columns = formats[name]
        bodies = starts[is_whole & (types == kind)] + _HEADER_BYTES
        records = sliding_window_view(data, layout.itemsize)[bodies].view(layout)[:, 0]
        return {
            column: records[f"f{i}"].astype(float) * (FORMAT_TO_STRUCT[code][1] or 1)
            for i, (column, code) in enumerate(zip(columns, codes, strict=False))
            if layout[i].kind != "S"
        }

    return table


def _numpy_type(code: str) -> str:
    packing: str = FORMAT_TO_STRUCT[code][0]
    return f"S{packing[:-1]}" if packing.endswith("s") else f"<{packing}"


def _text_table(content: bytes, name: str) -> Table:
    heading = re.search(rb"FMT, ?\d+, ?\d+, ?%b, ?\w+, ?(.*)" % name.encode(), content)
    if heading is None:
        return {}
    columns = heading[1].decode("latin-1").replace(" ", "").strip().split(",")
    number = rb", ?(-?\d+\.?\d*(?:E[-+]?\d+)?|NaN)"
    lines = re.findall(rb"\n%b(?i:%b)(?=\r?\n)" % (name.encode(), number * len(columns)), content)
    return dict(zip(columns, np.array(lines, float).reshape(-1, len(columns)).T, strict=True))
