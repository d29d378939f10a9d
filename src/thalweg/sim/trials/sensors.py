"""A GPS and an IMU that are slow, late, and as wrong as the targets allow."""

import cmath
import math

import numpy as np

from thalweg.pipeline.api import Pipeline
from thalweg.sim.trials.boat import Boat
from thalweg.sim.trials.course import Sinusoid
from thalweg.sim.voyage import DATUM

TILT_ERROR_DEG, HEADING_ERROR_DEG, TIMING_ERROR_S, DRIFT_MPS = 0.5, 2.0, 0.03, 0.1
FIX_RATES_HZ, ATTITUDE_RATES_HZ = (1, 2, 5, 10), (10, 20, 50)
_MOST_LATE_S = 0.1


class Schedule:
    """When each sample is taken, and when it arrives."""

    def __init__(self, rate_hz: float, rng: np.random.Generator) -> None:
        self._interval_s, self._rng = 1 / rate_hz, rng
        self._usual_s = rng.uniform(0, _MOST_LATE_S)
        self._taken_s = self._arrives_s = 0.0

    def arrived(self, now_s: float) -> list[float]:
        """The stamps of the samples that have arrived since the last call."""
        stamps_s = []
        while self._arrives_s <= now_s:
            stamps_s.append(self._taken_s)
            # The second sample sets the phase, which is not the camera's.
            self._taken_s += self._interval_s * (1 if self._taken_s else self._rng.uniform(0.5, 1))
            late_s = self._usual_s + self._rng.uniform(-0.02, 0.02)
            self._arrives_s = self._taken_s + min(max(late_s, 0), _MOST_LATE_S)
        return stamps_s


class Sensors:
    def __init__(
        self, boat: Boat, rng: np.random.Generator, fix_hz: float, attitude_hz: float
    ) -> None:
        def sinusoid(size: float, shortest_s: float, longest_s: float) -> Sinusoid:
            return Sinusoid(size, rng.uniform(shortest_s, longest_s), rng.uniform(0, math.tau))

        # Each error reaches its bound, and the tilt's and the drift's stay at theirs.
        self._tilt_bearing, self._drift_bearing = (
            sinusoid(math.pi, 5, 30),
            sinusoid(math.pi, 20, 90),
        )
        self._heading_error_deg = sinusoid(HEADING_ERROR_DEG, 3, 20)
        self.image_lateness_s = sinusoid(TIMING_ERROR_S, 2, 40)
        self._boat, self._drift_m, self._drifted_s = boat, 0j, 0.0
        self._fixes, self._attitudes = Schedule(fix_hz, rng), Schedule(attitude_hz, rng)

    def deliver(self, pipeline: Pipeline, now_s: float) -> None:
        """All that has arrived by now."""
        for time_s in self._fixes.arrived(now_s):
            bearing_rad = self._drift_bearing.at((time_s + self._drifted_s) / 2)
            self._drift_m += cmath.rect(DRIFT_MPS * (time_s - self._drifted_s), bearing_rad)
            place_m, self._drifted_s = self._boat.true_pose(time_s)[0] + self._drift_m, time_s
            pipeline.add_fix(time_s, *DATUM.to_degrees(place_m.real, place_m.imag))
        for time_s in self._attitudes.arrived(now_s):
            error_deg = cmath.rect(TILT_ERROR_DEG, self._tilt_bearing.at(time_s))
            course, yaw_rad = self._boat.course, self._boat.true_pose(time_s)[1]
            pipeline.add_attitude(
                time_s,
                math.degrees(course.roll.at(time_s)) + error_deg.real,
                -math.degrees(course.pitch.at(time_s)) - error_deg.imag,
                90 - math.degrees(yaw_rad) - self._heading_error_deg.at(time_s),
            )
