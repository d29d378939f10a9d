"""Every pose sensor of one vehicle, and whether each is there, in time and fast enough."""

import math
from collections.abc import Iterable

from thalweg.faults import Fault, FaultKind
from thalweg.localization.streams import ANGLES, HEIGHTS, POSITIONS, Limits, SensorStream
from thalweg.readings import Reading, Sensor
from thalweg.sources.series import Series
from thalweg.sources.telemetry import Telemetry

_HISTORY_S = 10.0
# The channel by which each sensor's health is judged.
_MAIN_CHANNEL: dict[Sensor, str] = {
    "fix": "fixes",
    "imu": "body_tilt",
    "odometry": "odometry",
    "transform": "transform",
    "gimbal": "camera_tilt",
    "height": "height",
}


class Sensors:
    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        series = dict(Telemetry().channels)
        for name in ("odometry", "transform"):
            # x_m and y_m, and the attitude that came with them
            series[name] = Series(0, 0)
            series[f"{name}_yaw"], series[f"{name}_tilt"] = Series(math.tau), Series(math.tau, 0)
        self._streams = {
            name: SensorStream(each, _limits_of(name), timeout_s) for name, each in series.items()
        }
        self._topics: dict[Sensor, str] = {}
        self._heard: dict[Sensor, Fault | None] = {}  # with its latest reading's fault
        self._trimmed_s = self._asked_s = -math.inf

    def __getitem__(self, channel: str) -> SensorStream:
        return self._streams[channel]

    def expect(self, sensor: Sensor, topic: str) -> None:
        """Nothing stands in for a sensor that was named, however long it takes to speak."""
        self._topics[sensor] = topic

    def is_in_use(self, sensor: Sensor) -> bool:
        return sensor in self._topics or len(self[_MAIN_CHANNEL[sensor]]) > 0

    def is_awaited(self, sensor: Sensor) -> bool:
        return sensor in self._topics and sensor not in self._heard

    def add(self, reading: Reading) -> None:
        self._heard[reading.sensor] = reading.fault
        for channel, values in reading.values.items():
            self[channel].add(reading.time_s, values, reading.received_s)

    def preload(self, telemetry: Telemetry) -> None:
        """Each channel that it holds replaces the live one."""
        for name, series in telemetry.channels.items():
            if len(series) or self[name].is_complete:
                self._streams[name] = SensorStream(
                    series, _limits_of(name), self._timeout_s, is_complete=True
                )

    def forget_the_old(self, now_s: float) -> None:
        """So that memory stays level. One wild time forgets nothing."""
        believed_s, self._asked_s = min(now_s, self._asked_s), now_s
        if abs(believed_s - self._trimmed_s) > 1:
            self._trimmed_s = believed_s
            for stream in self._streams.values():
                stream.forget_before(believed_s - _HISTORY_S)

    def faults(self, sensors: Iterable[Sensor], now_s: float) -> list[Fault]:
        return [fault for sensor in sensors if (fault := self._fault(sensor, now_s))]

    def _fault(self, sensor: Sensor, now_s: float) -> Fault | None:
        stream = self[_MAIN_CHANNEL[sensor]]
        where = f" on {self._topics[sensor]}" if sensor in self._topics else ""
        if self.is_awaited(sensor) and not stream.is_complete:
            return Fault(FaultKind.SILENT_SENSOR, f"no {sensor} yet{where}", subject=sensor)
        stated = None if stream.is_complete else self._heard.get(sensor)
        if stated and stated.is_error:
            return stated
        if stream.is_slow and (interval_s := stream.interval_s):
            least_hz, good_hz = (4, 10) if stream.limits is ANGLES else (1, 5)
            message = (
                f"the {sensor}{where} comes at only {1 / interval_s:.2g} Hz; raise its rate, or "
                f"the autopilot's stream rate, to {good_hz} Hz ({least_hz} at the least)"
            )
            return Fault(FaultKind.SLOW_SENSOR, message, subject=sensor)
        if stream.is_silent(now_s):
            return Fault(FaultKind.SILENT_SENSOR, f"stale input: {sensor}{where}", subject=sensor)
        return stated


def _limits_of(channel: str) -> Limits:
    if channel in ("fixes", "odometry", "transform"):
        return POSITIONS
    return HEIGHTS if channel == "height" else ANGLES
