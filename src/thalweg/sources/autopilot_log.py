"""What every autopilot's log holds, on the autopilot's own clock, and its telemetry in UTC."""

import math
from dataclasses import dataclass, field

import numpy as np

from thalweg.arrays import Floats
from thalweg.clock import is_dated
from thalweg.geometry.rotations import from_quaternion, to_euler
from thalweg.readings import is_yaw_from_north
from thalweg.sources.series import Series
from thalweg.sources.telemetry import AIRBORNE_M, Telemetry, filled_in

FIX_3D = 3  # the same code in MAVLink, ArduPilot and PX4; better fixes count up from it
_FIXED_WING, _GROUND_ROVER, _SURFACE_BOAT, _SUBMARINE = 1, 10, 11, 12  # MAV_TYPE
# No barometer drifts this far, so a vehicle that does not say what it is was flying.
_SURELY_AIRBORNE_M = 20.0
_LAST_DATE_S = 4_102_444_800  # 2100
# The autopilot's crystal drifts by some tenths of a second an hour.
_CLOCK_BLOCK_S, _MOST_DRIFT_S, _LONGEST_LOG_S = 30.0, 10.0, 86_400.0
_FINEST_STEP_S = 0.02
# Waves turn a boat too fast for a slower attitude to be read between its samples. A helm does not.
_SLOWEST_TILT_S, _SLOWEST_YAW_S = 0.4, 0.6


def _rows(columns: int) -> Floats:
    return np.empty((0, 1 + columns))


@dataclass(eq=False)
class AutopilotLog:
    """One row a sample: seconds since boot, and then the values. Angles are north-east-down."""

    clock: Floats = field(default_factory=lambda: _rows(1))  # the same moment in UTC
    fixes: Floats = field(default_factory=lambda: _rows(3))  # lat, lon, error_m or 0
    attitude: Floats = field(default_factory=lambda: _rows(3))  # roll, pitch and yaw in radians
    height: Floats = field(default_factory=lambda: _rows(1))  # above home
    gimbal: Floats = field(default_factory=lambda: _rows(4))  # as attitude; 1 if yaw is from north
    flies: bool | None = None

    def telemetry(self) -> Telemetry:
        """Empty if the log never learned the time."""
        telemetry, clock = Telemetry(), _steady(self.clock)
        if not len(clock):
            return telemetry
        fixes, attitude, height, gimbal = (
            _in_utc(rows, clock) for rows in (self.fixes, self.attitude, self.height, self.gimbal)
        )
        for time_s, lat, lon, error_m in fixes.tolist():
            telemetry.add_fix(time_s, lat, lon, error_m=error_m)
        _fill(telemetry.height, *height.T)
        _add_attitude(telemetry, attitude)
        _add_gimbal(telemetry, gimbal)
        least_m = {True: AIRBORNE_M, None: _SURELY_AIRBORNE_M, False: math.inf}[self.flies]
        telemetry.is_aerial = bool(np.any(height[:, 1] > least_m))
        return telemetry


def flies(mav_type: int) -> bool | None:
    """By MAVLink's kind of vehicle, in which 0 is "generic"."""
    is_afloat_or_aground = mav_type in (_GROUND_ROVER, _SURFACE_BOAT, _SUBMARINE)
    return not is_afloat_or_aground if mav_type >= _FIXED_WING else None


def gimbal_row(time_s: float, wxyz: list[float], flags: int) -> tuple[float, ...]:
    """From the fields of MAVLink's GIMBAL_DEVICE_ATTITUDE_STATUS."""
    w, x, y, z = wxyz
    return time_s, *to_euler(from_quaternion(x, y, z, w)), float(is_yaw_from_north(flags))


def _steady(clock: Floats) -> Floats:
    """Times since boot, and UTC's lead on them, without the samples' jitter or any wild one."""
    clock = clock[[is_dated(utc_s) and utc_s < _LAST_DATE_S for utc_s in clock[:, 1].tolist()]]
    if not len(clock):
        return clock
    leads = np.column_stack([clock[:, 0], clock[:, 1] - clock[:, 0]])
    leads = leads[np.abs(leads[:, 1] - np.sort(leads[:, 1])[len(leads) // 2]) < _MOST_DRIFT_S]
    blocks = leads[:, 0] // _CLOCK_BLOCK_S
    return np.array([np.median(leads[blocks == block], axis=0) for block in np.unique(blocks)])


def _in_utc(rows: Floats, clock: Floats) -> Floats:
    """In order, without damaged rows, and no finer than a camera needs."""
    beyond_s = np.abs(rows[:, 0] - np.clip(rows[:, 0], clock[0, 0], clock[-1, 0]))
    rows = rows[np.isfinite(rows).all(axis=1) & (beyond_s < _LONGEST_LOG_S)]
    rows = rows[np.unique(np.round(rows[:, 0] / _FINEST_STEP_S), return_index=True)[1]]
    rows[:, 0] += np.interp(rows[:, 0], clock[:, 0], clock[:, 1])
    return rows[np.argsort(rows[:, 0], kind="stable")]


def _fill(series: Series, *columns: Floats) -> None:
    for column, values in zip((series.times, *series.columns), columns, strict=True):
        column.extend(values.tolist())


def _add_attitude(telemetry: Telemetry, attitude: Floats) -> None:
    if len(attitude) < 2:
        return
    times_s, roll, pitch, heading = attitude.T
    interval_s = float(np.median(np.diff(times_s)))
    yaw = Series(math.tau)
    _fill(yaw, times_s, (math.tau * 3 / 4 - heading) % math.tau - math.pi)
    if interval_s <= _SLOWEST_TILT_S:
        telemetry.yaw = yaw
        _fill(telemetry.body_tilt, times_s, roll, -pitch)
        return
    if has_yaw := interval_s <= _SLOWEST_YAW_S:
        for sample in filled_in(yaw, 2 * interval_s):
            telemetry.yaw.add(*sample)
    telemetry.notes.append(
        f"The log has its attitude at only {1 / interval_s:.2g} Hz, so its "
        f"{'tilt' if has_yaw else 'tilt and heading'} could not be used; log it at 10 Hz."
    )


def _add_gimbal(telemetry: Telemetry, gimbal: Floats) -> None:
    # A mount that is set up but not connected reports zeros.
    if not gimbal[:, 1:4].any():
        return
    angles = Series(math.tau, math.tau, math.tau)
    times_s, roll, pitch, yaw, is_from_north = gimbal.T
    if telemetry.yaw:
        yaws = np.unwrap(telemetry.yaw.columns[0])
        heading = math.tau / 4 - np.interp(times_s, telemetry.yaw.times, yaws)
        yaw, is_from_north = yaw + heading * (1 - is_from_north), np.ones_like(yaw)
    _fill(angles, times_s, roll, pitch, yaw)
    is_slow = len(gimbal) < 2 or np.median(np.diff(times_s)) > _SLOWEST_TILT_S
    has_yaw = is_from_north.all()
    for time_s, (roll_rad, pitch_rad, yaw_rad) in filled_in(angles) if is_slow else angles:
        telemetry.add_gimbal(time_s, roll_rad, pitch_rad, yaw_rad if has_yaw else math.nan)
        if not is_from_north[0]:
            telemetry.camera_pan.add(time_s, (-yaw_rad,))
