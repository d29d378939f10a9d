"""One pose sensor's messages as readings, with all that it takes several messages to judge."""

from thalweg.config import PoseConfig
from thalweg.faults import Fault, FaultKind
from thalweg.readings import Reading, Sensor
from thalweg.ros_io.imu import NedAttitude, has_no_filter
from thalweg.ros_io.incoming import (
    Message,
    attitude_values,
    is_north_east_down,
    own_stamp_s,
    reading_of,
)
from thalweg.ros_io.sensor_clock import SensorClock


class PoseReader:
    """Give it the messages in the order of their receipt."""

    def __init__(self, sensor: Sensor, topic: str, settings: PoseConfig) -> None:
        self._sensor, self._topic, self._settings = sensor, topic, settings
        self._clock, self._ned = SensorClock(sensor, topic, settings), NedAttitude()

    def read(self, message: Message, received_s: float) -> Reading:
        reading = reading_of(self._sensor, message, received_s, self._settings)
        if self._sensor == "imu" and reading.values:
            if has_no_filter(message):
                fault = Fault(FaultKind.FALLBACK, imu_set_aside(self._topic), False, "imu")
                return reading._replace(values={}, fault=fault)
            if is_north_east_down(message):
                values = attitude_values(self._ned.world_from_imu(message), self._settings)
                reading = reading._replace(values=values)
        if self._sensor in ("gimbal", "height"):  # they go by their receipt
            return reading
        return self._clock.checked(reading, own_stamp_s(message))


def imu_set_aside(topic: str) -> str:
    return f"the IMU on {topic} is set aside, as its orientation is always (0, 0, 0, 1)"
