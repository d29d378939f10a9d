"""A boat's true motion."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from thalweg.geometry.lens import Lens
from thalweg.geometry.rotations import BODY_FROM_OPTICAL, from_euler
from thalweg.geometry.view import View
from thalweg.sim.trials.course import Course
from thalweg.sources.series import Series

RADIUS_M = 0.4
CRUISE_MPS = 1.5

_STEP_S = 0.02
_ACCELERATION_MPS2 = 1.5
_TURN_RAD_S = math.radians(45)
_TURN_RAD_S2 = math.radians(120)


@dataclass(frozen=True)
class Helm:
    speed_mps: float  # through the water
    turn_rad: float  # still to turn


class Boat:
    def __init__(self, course: Course, height_m: float) -> None:
        self.course, self._height_m, self._truth = course, height_m, Series(0, 0, math.tau)
        self.time_s, self.place_m = 0.0, course.start_m
        self._yaw_rad = math.atan(float(course.scene.centre_m(np.array(1.0))))
        self._speed_mps, self._turn_rad_s = -course.current_mps.real, 0.0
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
            velocity_mps = cmath.rect(self._speed_mps, self._yaw_rad) + self.course.current_mps
            self.place_m += velocity_mps * _STEP_S
            self.time_s += _STEP_S
            self._record()

    def true_pose(self, time_s: float) -> tuple[complex, float]:
        east_m, north_m, yaw_rad = self._truth.at(time_s, 1, 1) or (math.nan,) * 3
        return complex(east_m, north_m), yaw_rad

    def true_view(self, lens: Lens, time_s: float) -> View:
        place_m, yaw_rad = self.true_pose(time_s)
        attitude = from_euler(self.course.roll.at(time_s), self.course.pitch.at(time_s), yaw_rad)
        return View(lens, attitude @ BODY_FROM_OPTICAL, place_m.real, place_m.imag, self._height_m)

    def _record(self) -> None:
        self._truth.add(self.time_s, (self.place_m.real, self.place_m.imag, self._yaw_rad))


def _within(value: float, limit: float) -> float:
    return max(min(value, limit), -limit)
