"""What the pose sensors report, as plain numbers."""

from typing import Literal, NamedTuple

from thalweg.faults import Fault

Sensor = Literal["fix", "imu", "odometry", "transform", "gimbal", "height"]
Channels = dict[str, tuple[float, ...]]  # named, and in units, as in `Telemetry`


class Reading(NamedTuple):
    """One message from a sensor. It holds no values if the sensor had nothing valid to say."""

    sensor: Sensor
    time_s: float
    received_s: float
    values: Channels
    fault: Fault | None = None  # of its sensor, until the next reading

    def shifted(self, seconds: float) -> "Reading":
        return self._replace(time_s=self.time_s + seconds, received_s=self.received_s + seconds)


def is_fix(lat: float, lon: float) -> bool:
    """Receivers write NaN, or 0, 0, for "no fix"."""
    return abs(lat) <= 90 and abs(lon) <= 180 and (lat, lon) != (0, 0)


def is_yaw_from_north(gimbal_flags: int) -> bool:
    """By MAVLink's GIMBAL_DEVICE_FLAGS. Otherwise a gimbal's yaw counts from the nose."""
    locked, from_nose, from_north = 16, 32, 64
    return bool(gimbal_flags & (from_north | locked) and not gimbal_flags & from_nose)
