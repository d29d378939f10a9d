"""Sets what the pose sensors say of a stretch of time beside what the picture shows of it."""

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np

from thalweg.arrays import Floats
from thalweg.localization.angles import LONGEST_GAP_S
from thalweg.localization.estimator import PoseEstimator
from thalweg.localization.streams import SensorStream

# By which the images may be stamped late. That is the mount estimator's to find and to report.
LAGS_S = np.linspace(-0.12, 0.6, 7)
ROLL, PITCH, YAW = range(3)
_TURNING_RAD = math.radians(0.7)


@dataclass(frozen=True, eq=False)
class Seen:
    """The boat's motion between two frames, by the picture."""

    start_s: float
    end_s: float
    turn_rad: Floats  # the changes of roll, pitch and yaw
    crab_rad: float  # the direction of travel, anticlockwise from the bow; NaN if it does not show
    is_across: bool  # it travels across the picture, and not into or out of it
    has_lens: bool  # and not a guess at one


@dataclass(frozen=True, eq=False)
class Leg:
    """The same motion by the sensors. Whatever they do not measure is NaN."""

    seen: Seen
    turns_rad: Floats  # as `seen.turn_rad`, with a row for each of LAGS_S
    yaw_rad: float  # halfway
    moved_m: complex
    fix_interval_s: float
    fix_error_m: float


def leg_of(seen: Seen, estimator: PoseEstimator, source: str, is_tilt_comparable: bool) -> Leg:
    """`source` is the channel of positions: `fixes`, `odometry` or `transform`."""
    sensors, turns_rad = estimator.sensors, np.full((len(LAGS_S), 3), np.nan)
    if is_tilt_comparable:
        turns_rad[:, :YAW] = _changes(sensors[estimator.tilt_channel(seen.end_s)], seen)
    yaws = [sensors[channel] for channel in estimator.yaw_channels(source)]
    turns_rad[:, YAW] = sum(_changes(stream, seen)[:, 0] for stream in yaws)
    # Through a lens that is not quite as stated, part of a turn passes for travel across the view.
    if seen.is_across and not np.abs(turns_rad[:, YAW]).max() < _TURNING_RAD:
        seen, turns_rad[:, YAW] = replace(seen, crab_rad=math.nan), math.nan
    yaw_rad = sum(_at(stream, (seen.start_s + seen.end_s) / 2)[0] for stream in yaws)
    moved_m, error_m = estimator.moved_m(source, seen.start_s, seen.end_s) or (cmath.nan, 0.0)
    interval_s = sensors[source].interval_s or sensors[source].limits.usual_interval_s
    return Leg(seen, turns_rad, yaw_rad, moved_m, interval_s, error_m)


def _changes(stream: SensorStream, seen: Seen) -> Floats:
    start, end = (
        np.array([_at(stream, at_s) for at_s in (time_s - LAGS_S).tolist()])
        for time_s in (seen.start_s, seen.end_s)
    )
    return (end - start + math.pi) % math.tau - math.pi


def _at(stream: SensorStream, time_s: float) -> tuple[float, ...]:
    found = stream.series.at(time_s, LONGEST_GAP_S, stream.limits.overhang_s)
    return found or (math.nan,) * len(stream.series.columns)
