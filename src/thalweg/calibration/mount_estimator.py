"""Finds how far the stated mount and the camera's clock are from what the pictures show.

Two things must hold of the true "up". The camera's own turning carries it from one frame to the
next, and a boat travels at right angles to it. Both are linear in a small change of mount, so each
lag that is tried keeps only the sums of a least-squares fit.
"""

from dataclasses import dataclass

import numpy as np

from thalweg.arrays import Floats
from thalweg.geometry.motion import Motion
from thalweg.geometry.rotations import cross_matrix

LAGS_S = np.arange(-0.12, 0.61, 0.03)

_TURN_NOISE_RAD = np.radians(0.15)
_TRAVEL_NOISE_RAD = np.radians(1.5)
_FEWEST_MOTIONS = 15
_MEMORY_MOTIONS = 1000
# Neighbouring frames err alike, and a lens is never quite as calibrated.
_FLOOR_RAD = np.radians(0.15)
_FLOOR_S = 0.005
_EQUATIONS_A_MOTION = 3
_USUAL_ERROR_RAD = np.radians(3)
_BIAS_RAD = np.radians(25)  # one motion's spread at which the bias is as large


@dataclass(frozen=True)
class Estimate:
    value: float
    spread: float  # one standard deviation

    @property
    def certain_size(self) -> float:
        return max(abs(self.value) - 3 * self.spread, 0.0)


@dataclass(frozen=True)
class MountErrors:
    """To add to the stated pitch and roll; and how much later the stamps are than the exposures."""

    pitch_rad: Estimate
    roll_rad: Estimate
    latency_s: Estimate | None  # needs waves, and an attitude sensor


class MountEstimator:
    def __init__(self) -> None:
        self._sums = np.zeros((len(LAGS_S), 3, 3))
        self._motions = self._equations = 0.0
        self._guess = np.array([0.0, 0.0, 1.0])
        self.errors: MountErrors | None = None

    def add(self, motion: Motion, start_up: Floats, end_up: Floats) -> None:
        """The ups are in the camera's frame by the stated mount, a row for each of LAGS_S."""
        start, end = _linear(start_up), _linear(end_up)
        rows = [(motion.start_from_end.T @ start - end) / _TURN_NOISE_RAD]
        if motion.travel is not None:
            rows.append((motion.travel @ start)[:, None] / _TRAVEL_NOISE_RAD)
        for part in rows:
            # By its best lag, so that an outlier counts for little and no lag is favoured.
            misfit = np.square(part @ self._guess).sum(axis=1).min()
            self._sums += part.transpose(0, 2, 1) @ part / (1 + misfit / 9)
        self._motions += 1
        self._equations += 1 + len(rows)
        self._solve()
        fading = 1 - 1 / _MEMORY_MOTIONS
        self._sums *= fading
        self._equations *= fading

    def _solve(self) -> None:
        # A weak pull towards the stated mount, for an angle that the motion does not show.
        inverses = np.linalg.inv(self._sums[:, :2, :2] + np.eye(2) * 10)
        changes = -(inverses @ self._sums[:, :2, 2:])[..., 0]
        costs = self._sums[:, 2, 2] + (changes * self._sums[:, :2, 2]).sum(axis=1)
        best = int(costs.argmin())
        self._guess[:2] = changes[best]
        if self._motions < _FEWEST_MOTIONS:
            return
        variance = max(costs[best] / self._equations, 0.25)
        covariance = variance * inverses[best]
        # An angle that one motion hardly shows is biased by the noise, however many are added.
        biases = covariance.diagonal() * self._equations / _EQUATIONS_A_MOTION / _BIAS_RAD
        biases = np.minimum(biases, np.abs(changes[best]) + _USUAL_ERROR_RAD)
        biases = np.abs(covariance / covariance.diagonal()) @ biases  # and it drags the other along
        spreads = np.sqrt(covariance.diagonal() + biases**2 + _FLOOR_RAD**2)
        pitch, roll = map(Estimate, changes[best].tolist(), spreads.tolist())
        self.errors = MountErrors(pitch, roll, _latency(costs / variance, best))


def _linear(ups: Floats) -> Floats:
    """For each lag, the matrix that takes (more pitch, more roll, 1) to the true up."""
    pitched, rolled = cross_matrix(np.array([1, 0, 0])), cross_matrix(np.array([0, 0, -1]))
    return np.stack([ups @ pitched.T, ups @ rolled.T, ups], axis=2)


def _latency(costs: Floats, best: int) -> Estimate | None:
    if not 0 < best < len(costs) - 1:
        return None
    before, lowest, after = costs[best - 1 : best + 2]
    if (bend := before + after - 2 * lowest) < 1:
        return None
    step_s = LAGS_S[1] - LAGS_S[0]
    lag_s = LAGS_S[best] + step_s * (before - after) / (2 * bend)
    return Estimate(float(lag_s), float(np.hypot(step_s * np.sqrt(2 / bend), _FLOOR_S)))
