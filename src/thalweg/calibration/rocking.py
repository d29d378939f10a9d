"""How far the boat rolls and pitches, where the picture is all that measures it.

Each mask's waterline shows how the tilt changed since the one before. The tracked banks show that
more exactly, but later and only a few times a second, so they correct it afterwards.
"""

import math
from collections import deque

import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.calibration.uprightness import quarter_turns
from thalweg.geometry.view import View

_MEMORY_S = 8.0
_SLOWEST_WAVE_S = 4.0
_SAFETY = 1.15
# Until a whole wave has been seen, the boat may be at the crest of one this high.
_ROUGH_RAD = math.radians(5)
_NOISE_RAD = math.radians(0.05)
_DRIFT_RAD = math.radians(0.3)
_FEWEST_FOR_A_TREND = 10
_COLUMNS = 32
# A waterline this far below the horizon is so near that it also moves as the boat does.
_NEAR_RAD = math.radians(3)
_MISFIT_RAD = math.radians(0.3)
_STEEPEST_BANK = 0.3
# Along one straight bank a turn looks just like a tilt, and is then taken for one.
_RIDGE = np.diag([1e-3, 1e-3, 2e-3])


class Rocking:
    def __init__(self, roll_deg: float, tilt_error_deg: float) -> None:
        self._turns = quarter_turns(roll_deg)
        self._level_rad = math.radians(tilt_error_deg) + _MISFIT_RAD
        self._times_s: deque[float] = deque()
        self._changes_rad: deque[complex] = deque()  # roll + pitch * 1j, up to each of those times
        self._waterline: Floats = np.empty((0, 3))
        self._tilted_s = -math.inf  # when it was last surely off level

    def add_mask(self, time_s: float, water: Mask, level: View) -> None:
        """`level` is the view by the stated mount, on a boat at rest."""
        while self._times_s and not self._times_s[-1] < time_s <= self._times_s[0] + _MEMORY_S:
            self._times_s.popleft()
            self._changes_rad.popleft()
        before, self._waterline = self._waterline, self._waterline_of(water, level)
        # By one view for both, as a pitch that is guessed can change.
        to_level = level.world_from_camera.T
        after = self._waterline @ to_level
        if (after[:, 2] > self._level_rad).sum() > 1:  # water above the horizon
            self._tilted_s = time_s
        is_alike = before.shape == after.shape
        self._times_s.append(time_s)
        self._changes_rad.append(_tilt_change(before @ to_level, after) if is_alike else 0j)

    def add_motion(self, start_s: float, end_s: float, change_rad: complex) -> None:
        """What the tracked banks show between two masks' times."""
        if abs(change_rad) > self._level_rad:
            self._tilted_s = end_s
        # A stamp that has been through a message is rounded to the microsecond.
        within = [i for i, at_s in enumerate(self._times_s) if start_s < at_s - 1e-4 < end_s]
        if within and within[0]:
            missed_rad = change_rad - sum(self._changes_rad[index] for index in within)
            for index in within:
                self._changes_rad[index] += missed_rad / len(within)

    @property
    def is_certain(self) -> bool:
        """Whether it rocks beyond the tilt's error, as no turn beside a bank could make it seem."""
        if not self._times_s or not self._times_s[0] <= self._tilted_s <= self._times_s[-1]:
            return False
        tilts_rad = np.cumsum(self._changes_rad)
        return bool(max(np.ptp(tilts_rad.real), np.ptp(tilts_rad.imag)) > self._level_rad)

    def margin_rad(self, is_guessed: bool) -> float:
        """A bound on the tilt from level. With a guessed pitch or lens, only that of the waves."""
        if not self._times_s:
            return 0.0
        tilts_rad = np.cumsum(self._changes_rad)
        phases = math.tau * (np.array(self._times_s) - self._times_s[0]) / _SLOWEST_WAVE_S
        seen_rad = _SAFETY * float(np.abs(tilts_rad - tilts_rad.mean()).max())
        if phases[-1] < math.tau:
            return max(seen_rad, min(_slowest_wave_rad(phases, tilts_rad), _ROUGH_RAD))
        if len(phases) < _FEWEST_FOR_A_TREND:
            return seen_rad
        # The sum of the changes drifts: a little always, and in each turn by a wrong guess.
        trend_rad = np.polyval(np.polyfit(phases, tilts_rad, int(phases[-1] / math.pi)), phases)
        waves_rad = _SAFETY * float(np.abs(tilts_rad - trend_rad).max())
        return waves_rad if is_guessed else max(waves_rad, seen_rad - _DRIFT_RAD)

    def _waterline_of(self, water: Mask, level: View) -> Floats:
        """The camera's ray to the farthest water in some columns; NaN where it has no edge."""
        water, rays = (np.rot90(each, self._turns) for each in (water, level.lens.rays))
        step = max(water.shape[1] // _COLUMNS, 1)
        columns = np.arange(step // 2, water.shape[1], step)
        rows = water[:, columns].argmax(axis=0)
        return np.where(rows[:, None] > 0, rays[rows, columns], np.nan)


def _slowest_wave_rad(phases: Floats, tilts_rad: Floats) -> float:
    """The height of the slowest wave that fits, which is the highest that could."""
    if len(phases) < 3:
        return math.inf
    fit = np.linalg.pinv(np.column_stack([np.cos(phases), np.sin(phases), np.ones_like(phases)]))[
        :2
    ]
    return float(_SAFETY * np.linalg.norm(fit @ tilts_rad) + _NOISE_RAD * np.linalg.norm(fit))


def _tilt_change(before: Floats, after: Floats) -> complex:
    """A robust fit of the roll and the pitch, and of the turn, that would lift the waterline so."""
    kept = np.isfinite(before[:, 2] + after[:, 2])
    if kept.sum() < _COLUMNS / 4:
        return 0j
    ahead, left, height = (before[kept] + after[kept]).T / 2
    rise, bearings = after[kept, 2] - before[kept, 2], np.unwrap(np.arctan2(left, ahead))
    incline = np.gradient(height) / np.gradient(bearings)
    slopes = np.column_stack([-left, ahead, incline.clip(-_STEEPEST_BANK, _STEEPEST_BANK)])
    farness = 1 / (1 + ((np.median(height) - height).clip(0) / _NEAR_RAD) ** 2)
    change = np.array([0.0, np.median(rise) * np.sign(ahead.sum()), 0.0])
    for scale in (4, 2, 1):
        weighted = slopes.T * farness / (1 + ((rise - slopes @ change) / scale / _MISFIT_RAD) ** 2)
        change = np.linalg.solve(weighted @ slopes + _RIDGE, weighted @ rise)
    return complex(*change[:2])
