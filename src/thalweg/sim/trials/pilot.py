"""A simple planner that knows only the grid, its own pose, the current and that the goal is east.

It exists to test the grid. It is not fit to steer a real boat.
"""

import cmath
import math

import cv2
import numpy as np

from thalweg.arrays import Floats
from thalweg.mapping.grid import FREE, OCCUPIED, Grid
from thalweg.sim.trials.boat import CRUISE_MPS, RADIUS_M, Helm

_BEARINGS_RAD = np.radians(np.arange(-100, 101, 4))
_AHEAD_M = np.arange(0.2, 7.01, 0.2)
_MARGIN_M = 0.25
_IN_VIEW_RAD = math.radians(40)
_WIDE_BERTH_M = 1.6
_KEEL_M, _UNEASY_M = 0.6, 1.2
_ASTERN_MPS = 0.7


class Pilot:
    def __init__(self, current_mps: complex) -> None:
        self._current_mps, self._bearing_rad = current_mps, 0.0
        self._blocked: list[tuple[float, float]] = []  # when, and on which bearing

    def steer(self, grid: Grid, place_m: complex, yaw_rad: float, time_s: float) -> Helm:
        spots = place_m + _AHEAD_M * np.exp(1j * _BEARINGS_RAD)[:, None]
        cells = grid.index_of(spots.real, spots.imag)
        doubt_m, marks_m = (
            cv2.distanceTransform(open_water.view(np.uint8), cv2.DIST_L2, 5) * grid.cell_m
            for open_water in (grid.cells == FREE, grid.cells != OCCUPIED)
        )
        from_doubt_m, from_marks_m = doubt_m[cells], marks_m[cells]
        keel = place_m + cmath.rect(_KEEL_M, yaw_rad) * np.array([-1, 0, 1])
        astern_m, own_m, ahead_m = marks_m[grid.index_of(keel.real, keel.imag)].tolist()
        # Near the bow the camera's field is narrower than the boat's berth.
        berth_m = RADIUS_M + _MARGIN_M
        is_safe = (from_doubt_m >= np.clip(0.4 * (_AHEAD_M - 0.6), 0, berth_m)) & (
            from_marks_m >= min(berth_m + 0.1, own_m - 0.1)
        )
        is_open = np.logical_and.accumulate(is_safe, axis=1)
        runs_m = is_open.sum(axis=1) * _AHEAD_M[0]
        crowding = (np.maximum(_WIDE_BERTH_M - from_marks_m, 0) * is_open / (1 + _AHEAD_M)).max(
            axis=1
        )
        turns_rad = np.abs(_BEARINGS_RAD - yaw_rad)
        merit = runs_m * (0.5 + 0.5 * np.cos(_BEARINGS_RAD)) - 4 * crowding
        merit -= 0.8 * np.abs(_BEARINGS_RAD - self._bearing_rad) + 0.5 * np.abs(_BEARINGS_RAD)
        merit = np.maximum(merit, self._promise(turns_rad, runs_m, time_s))
        self._bearing_rad = float(_BEARINGS_RAD[merit.argmax()])

        between = (_BEARINGS_RAD - yaw_rad) * (_BEARINGS_RAD - self._bearing_rad) <= 1e-3
        run_m = min(runs_m[merit.argmax()], 1.2 + runs_m[between].min(initial=9))
        speed_mps = min(CRUISE_MPS, 0.7 * max(run_m - 1.0, 0)) * max(
            math.cos(1.6 * (self._bearing_rad - yaw_rad)), 0
        )
        if run_m < 0.5:
            speed_mps = 0
        wanted_mps = cmath.rect(speed_mps, self._bearing_rad) - self._current_mps
        # It points a little into the current, and holds its place against it when stopped.
        aside_mps = (wanted_mps * cmath.rect(1, -self._bearing_rad)).imag
        aim_rad = self._bearing_rad + np.clip(aside_mps / max(speed_mps, 0.8), -0.35, 0.35)
        thrust_mps = (wanted_mps * cmath.rect(1, -yaw_rad)).real
        # Brought to a halt beside something, which may be drifting, it backs away.
        if speed_mps < 0.2 and own_m < _UNEASY_M and astern_m > max(own_m, ahead_m):
            thrust_mps -= 0.5
        return Helm(max(thrust_mps, -_ASTERN_MPS), aim_rad - yaw_rad)

    def _promise(self, turns_rad: Floats, runs_m: Floats, time_s: float) -> Floats:
        """Of looking along a bearing that is out of view, and was not lately found blocked."""
        in_view = turns_rad < _IN_VIEW_RAD
        if time_s > 0.6:
            self._blocked += [(time_s, b) for b in _BEARINGS_RAD[in_view & (runs_m < 2.5)]]
        self._blocked = [(at_s, b) for at_s, b in self._blocked if time_s - at_s < 4]
        tried = np.isin(_BEARINGS_RAD, [bearing for _, bearing in self._blocked])
        promise = (
            1.2 - 0.5 * np.abs(_BEARINGS_RAD - self._bearing_rad) - 0.3 * np.abs(_BEARINGS_RAD)
        )
        return np.where(in_view | tried | (time_s <= 0.6), -np.inf, promise)
