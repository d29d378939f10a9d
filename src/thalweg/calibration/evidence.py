"""What the latest legs show: whether the sensors turn and travel as the picture does."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from thalweg.arrays import Floats
from thalweg.calibration.legs import LAGS_S, YAW, Leg
from thalweg.config import PoseConfig

# A misfit is 0 for two motions that are the same, 1 if they are unrelated, and 2 if opposite.
_CLOSE_MISFIT, _POOR_MISFIT = 0.15, 0.4
_IS_SLIGHT_LAG = LAGS_S < 0.25
_TELLING_TILT_RAD, _TELLING_YAW_RAD = math.radians(1.2), math.radians(8)
_TELLING_BEND_RAD = math.radians(4)
_STUCK_RAD = math.radians(0.1)
_FEWEST_TILTS = 5
# The tracker can take passing a near bank for a slight turn, and a wrong mount mixes the axes.
_YAW_BIAS_RAD, _AXIS_LEAK = math.radians(0.4), 0.3
_CRAB_ERROR_RAD, _GUESSED_LENS_ERROR_RAD = math.radians(4), math.radians(15)
_WINDOWS = (3, 5, 8, 13, 21, 40)
# In a turn, a receiver's course lags, and the camera swings round the antenna.
_COURSE_LAG_S, _LEVER_M = 0.6, 1.0
_WANDER_M = 0.4
# The spread of the bow's direction in a turn of 120 degrees, and how far a hull may skid in one.
_WIDE_TURN, _SKID_RAD = 0.55, math.radians(45)
_STILL_LEGS, _STILL_MPS, _BRISK_LEG_S = 10, 0.05, 0.55


@dataclass(frozen=True)
class Offset:
    """How far the heading is clockwise of what the course and the picture give together."""

    angle_rad: float
    allowed_rad: float  # by the errors of all three
    crab_rad: float  # by the heading and the course alone


def sense_of(legs: Sequence[Leg], axis: int) -> int:
    """1 if the sensor turns about that axis with the picture, -1 if against it, else 0."""
    seen, sensed = _turns(legs, axis)
    if len(seen) < (3 if axis == YAW else _FEWEST_TILTS):
        return 0
    sizes = np.abs(seen)
    if sizes.sum() - sizes.max() < (_TELLING_YAW_RAD if axis == YAW else _TELLING_TILT_RAD):
        return 0
    energy = (seen**2 + sensed**2).sum(axis=0)
    along = (np.square(seen - sensed).sum(axis=0) / energy).min()
    against = (np.square(seen + sensed).sum(axis=0) / energy)[_IS_SLIGHT_LAG].min()
    return -1 if against < min(_CLOSE_MISFIT, along / 2) else int(along < _CLOSE_MISFIT)


def sense_of_course(legs: Sequence[Leg]) -> int:
    """1 if the track bends as the picture's own path does, -1 if the other way, else 0."""
    first = max((i for i in range(1, len(legs)) if not _follows(legs[i], legs[i - 1])), default=0)
    turns_rad = np.array([leg.seen.turn_rad[YAW] for leg in legs[first:]])
    bearings = turns_rad.cumsum() - turns_rad / 2 + [leg.seen.crab_rad for leg in legs[first:]]
    return _sense_against_track(bearings, legs[first:], 8, _TELLING_BEND_RAD)


def sense_of_heading(legs: Sequence[Leg]) -> int:
    """The same of the heading. A current can upset it, so it only breaks a tie."""
    yaws_rad = np.array([leg.yaw_rad for leg in legs])
    return _sense_against_track(yaws_rad, legs, 3, _TELLING_BEND_RAD / 2)


def is_heading_stuck(legs: Sequence[Leg], has_track_bent: bool) -> bool:
    """Whether it never changes while the picture turns. With the track as witness, less will do."""
    still = [*takewhile(lambda leg: abs(leg.yaw_rad - legs[-1].yaw_rad) < _STUCK_RAD, legs[::-1])]
    turns_rad = np.array([leg.seen.turn_rad[YAW] for leg in still] or [0.0])
    # One leg may be mistracked, so the largest does not count.
    turns_rad[np.abs(turns_rad).argmax()] = 0
    turned_rad = np.ptp(turns_rad.cumsum())
    allowance_rad = 0 if has_track_bent else _TELLING_YAW_RAD + len(still) * _YAW_BIAS_RAD
    return bool(turned_rad > _TELLING_YAW_RAD + allowance_rad)


def unexplained_turn(legs: Sequence[Leg], settings: PoseConfig) -> tuple[float, float] | None:
    """The picture's turn and the heading's, over the latest legs in which they cannot both hold."""
    seen, sensed = (each[::-1] for each in _turns(legs, YAW))
    misses, counts = seen - sensed, np.arange(1, len(seen) + 1)[:, None]
    # One leg may be mistracked, so the worst does not count.
    missed = np.abs(misses.cumsum(axis=0)) - np.maximum.accumulate(np.abs(misses))
    allowed = _TELLING_YAW_RAD + 2 * math.radians(settings.heading_error_deg)
    allowed += counts * _YAW_BIAS_RAD + _POOR_MISFIT * np.abs(seen).cumsum(axis=0)
    if not len(over := np.flatnonzero((missed > allowed).all(axis=1))):
        return None
    return float(seen[: over[0] + 1].sum()), float(sensed[: over[0] + 1, 1].sum())


def unexplained_tilt_rad(legs: Sequence[Leg]) -> float:
    """How much of the change of tilt in a leg the sensor usually misses."""
    legs = [leg for leg in legs if np.isfinite(leg.turns_rad[:, :YAW]).all()]
    if len(legs) < _FEWEST_TILTS:
        return 0.0
    seen = np.array([leg.seen.turn_rad for leg in legs])[:, None]
    sensed = np.array([leg.turns_rad[:, :YAW] for leg in legs])
    misses = np.linalg.norm(seen[..., :YAW] - sensed, axis=2)
    misses -= _AXIS_LEAK * np.linalg.norm(seen, axis=2)
    return float(np.median(misses, axis=0).min())


def offsets(legs: Sequence[Leg], settings: PoseConfig) -> list[Offset]:
    """Over ever more of the latest legs: a gross one shows at once, and a slight one in time."""
    legs = [leg for leg in legs if cmath.isfinite(leg.moved_m + leg.yaw_rad)]
    shown = [leg for leg in legs if math.isfinite(leg.seen.crab_rad)]
    found = [_offset(shown[-count:], settings) for count in _WINDOWS if count <= len(shown)]
    return [offset for offset in found or [_offset_in_a_turn(legs)] if offset]


def travels_in_place(legs: Sequence[Leg]) -> bool:
    """Whether the banks stream past one way while the position stays where it is."""
    if len(legs) < _STILL_LEGS:
        return False
    legs = legs[-_STILL_LEGS:]
    spans_s = np.array([leg.seen.end_s - leg.seen.start_s for leg in legs])
    crabs = np.exp(1j * np.array([leg.seen.crab_rad for leg in legs]))[spans_s < _BRISK_LEG_S]
    crabs = crabs[np.isfinite(crabs)]
    is_one_way = np.abs(np.angle(crabs * crabs.sum().conjugate())) < math.radians(30)
    moved_m = np.abs(np.cumsum([leg.moved_m for leg in legs])).max()
    return bool(is_one_way.sum() >= 0.7 * _STILL_LEGS and moved_m < _STILL_MPS * spans_s.sum())


def _offset(legs: Sequence[Leg], settings: PoseConfig) -> Offset | None:
    spans_s, yaws, crabs, turns = np.array(
        [
            (seen.end_s - seen.start_s, leg.yaw_rad, seen.crab_rad, seen.turn_rad[YAW])
            for leg in legs
            for seen in [leg.seen]
        ]
    ).T
    from_bow_m = np.array([leg.moved_m for leg in legs]) * np.exp(-1j * yaws)
    # Each leg's travel, turned so that it points along x if the three agree.
    moved_m, span_s, last = from_bow_m * np.exp(-1j * crabs), spans_s.sum(), legs[-1]
    total_m, turn_rad = complex(moved_m.sum()), abs(turns.sum())
    step_s = max(last.fix_interval_s, span_s / len(legs))
    scatter_m = step_s * float(np.std(moved_m / spans_s))
    # A few fixes say little of their own scatter.
    noise_m = _WANDER_M + 3 * scatter_m + last.fix_error_m * step_s / span_s
    noise_m += settings.drift_mps * span_s + _LEVER_M * turn_rad
    if noise_m >= abs(total_m):
        return None
    allowed_rad = math.radians(settings.heading_error_deg) + math.asin(noise_m / abs(total_m))
    allowed_rad += _CRAB_ERROR_RAD if last.seen.has_lens else _GUESSED_LENS_ERROR_RAD
    allowed_rad += _COURSE_LAG_S * turn_rad / span_s
    return Offset(cmath.phase(total_m), allowed_rad, cmath.phase(from_bow_m.sum()))


def _offset_in_a_turn(legs: Sequence[Leg]) -> Offset | None:
    """With no bank near enough to show the travel: a current does not turn with the bow."""
    bows = np.exp(1j * np.array([leg.yaw_rad for leg in legs]))
    if len(legs) < 8 or np.std(bows) < _WIDE_TURN:
        return None
    velocities = np.array([leg.moved_m / (leg.seen.end_s - leg.seen.start_s) for leg in legs])
    bows, velocities = bows - bows.mean(), velocities - velocities.mean()
    through_water = complex(np.vdot(bows, velocities) / np.vdot(bows, bows))
    is_steady = np.std(velocities - through_water * bows) < 0.25 * np.std(velocities)
    angle_rad = cmath.phase(through_water)
    if not is_steady or abs(through_water) < 0.5 or abs(angle_rad) > math.pi - _SKID_RAD:
        return None  # it may be going astern
    return Offset(angle_rad, _SKID_RAD, angle_rad)


def _sense_against_track(angles: Floats, legs: Sequence[Leg], fewest: int, least_rad: float) -> int:
    moved_m = np.array([leg.moved_m for leg in legs])
    kept = np.isfinite(angles) & (np.abs(moved_m) > _WANDER_M / 2)
    if kept.sum() < fewest:
        return 0
    paths = np.unwrap([angles[kept], np.angle(moved_m[kept])])
    # Going astern, or one wild leg, is a half turn either way.
    if np.abs(np.diff(paths)).max() > math.pi / 2 or paths.std(axis=1).min() < least_rad:
        return 0
    likeness = np.corrcoef(paths)[0, 1]
    return int(np.sign(likeness)) * bool(abs(likeness) > 1 - _CLOSE_MISFIT)


def _turns(legs: Sequence[Leg], axis: int) -> tuple[Floats, Floats]:
    """The picture's, as one column, and the sensor's for each lag, where it has them all."""
    seen = np.array([leg.seen.turn_rad[axis] for leg in legs])
    sensed = np.array([leg.turns_rad[:, axis] for leg in legs])
    kept = np.isfinite(sensed).all(axis=1)
    return seen[kept, None], sensed[kept]


def _follows(leg: Leg, before: Leg) -> bool:
    return math.isclose(leg.seen.start_s, before.seen.end_s, rel_tol=0, abs_tol=1e-3)
