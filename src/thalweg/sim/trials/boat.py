"""A boat's true motion, and what its imperfect sensors make of it."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from thalweg.geometry.lens import Lens
from thalweg.geometry.rotations import BODY_FROM_OPTICAL, from_euler
from thalweg.geometry.view import View
from thalweg.sim.trials.course import Course, Sinusoid
from thalweg.sources.series import Series
from thalweg.sources.telemetry import Telemetry

RADIUS_M = 0.4
CRUISE_MPS = 1.5
HEIGHT_M = 0.5
TILT_ERROR_DEG, HEADING_ERROR_DEG, TIMING_ERROR_S, DRIFT_MPS = 0.5, 2.0, 0.03, 0.1

_STEP_S = 0.02
_ACCELERATION_MPS2 = 1.5
_TURN_RAD_S = math.radians(45)
_TURN_RAD_S2 = math.radians(120)


@dataclass(frozen=True)
class Helm:
    speed_mps: float  # through the water
    turn_rad: float  # still to turn


class Boat:
    def __init__(self, course: Course, rng: np.random.Generator) -> None:
        self._course, self._truth = course, Series(0, 0, math.tau)
        self.telemetry, self.time_s, self.place_m = Telemetry(), 0.0, course.start_m
        self._yaw_rad = math.atan(float(course.scene.centre_m(np.array(1.0))))
        self._speed_mps, self._turn_rad_s, self._drift_m = -course.current_mps.real, 0.0, 0j

        def swing(size: float, shortest_s: float, longest_s: float) -> Sinusoid:
            return Sinusoid(size, rng.uniform(shortest_s, longest_s), rng.uniform(0, math.tau))

        # Each error reaches its bound, and the tilt's and the drift's stay at theirs.
        self._tilt_bearing, self._drift_bearing = swing(math.pi, 5, 30), swing(math.pi, 20, 90)
        self._heading_error = swing(math.radians(HEADING_ERROR_DEG), 3, 20)
        self.lateness = swing(TIMING_ERROR_S, 2, 40)
        self._record()

    def sail(self, helm: Helm, until_s: float) -> None:
        aim_rad = self._yaw_rad + helm.turn_rad
        while self.time_s < until_s - 1e-9:
            wanted_rad_s = _within(3 * (aim_rad - self._yaw_rad), _TURN_RAD_S)
            self._turn_rad_s += _within(wanted_rad_s - self._turn_rad_s, _TURN_RAD_S2 * _STEP_S)
            self._speed_mps += _within(
                helm.speed_mps - self._speed_mps, _ACCELERATION_MPS2 * _STEP_S
            )
            self._yaw_rad += self._turn_rad_s * _STEP_S
            velocity_mps = cmath.rect(self._speed_mps, self._yaw_rad) + self._course.current_mps
            self.place_m += velocity_mps * _STEP_S
            self._drift_m += cmath.rect(DRIFT_MPS, self._drift_bearing.at(self.time_s)) * _STEP_S
            self.time_s += _STEP_S
            self._record()

    def true_pose(self, time_s: float) -> tuple[complex, float]:
        east_m, north_m, yaw_rad = self._truth.at(time_s, 1, 1) or (math.nan,) * 3
        return complex(east_m, north_m), yaw_rad

    def true_view(self, lens: Lens, time_s: float) -> View:
        place_m, yaw_rad = self.true_pose(time_s)
        attitude = from_euler(self._course.roll.at(time_s), self._course.pitch.at(time_s), yaw_rad)
        return View(lens, attitude @ BODY_FROM_OPTICAL, place_m.real, place_m.imag, HEIGHT_M)

    def _record(self) -> None:
        time_s, course = self.time_s, self._course
        self._truth.add(time_s, (self.place_m.real, self.place_m.imag, self._yaw_rad))
        believed_m = self.place_m + self._drift_m
        yaw_rad = self._yaw_rad + self._heading_error.at(time_s)
        self.telemetry.odometry.add(time_s, (believed_m.real, believed_m.imag, yaw_rad))
        error = cmath.rect(math.radians(TILT_ERROR_DEG), self._tilt_bearing.at(time_s))
        tilt = (course.roll.at(time_s) + error.real, course.pitch.at(time_s) + error.imag)
        self.telemetry.body_tilt.add(time_s, tilt)


def _within(value: float, limit: float) -> float:
    return max(min(value, limit), -limit)
