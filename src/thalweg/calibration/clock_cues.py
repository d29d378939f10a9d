"""What a video says of its vehicle's motion, in terms that a track can be held to."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from thalweg.arrays import Floats
from thalweg.calibration.picture_motion import PictureMotion, Step
from thalweg.calibration.track_motion import Signal, TrackMotion
from thalweg.config import Config

Expectation = Callable[[Floats, Floats], tuple[Floats, Floats | float]]

_LONGEST_STEP_S = 2.5
_WORST_MISS = 5.0  # in tolerances: no one step decides
_TURN_NOISE_RAD, _ROCKING_NOISE_RAD = math.radians(0.17), math.radians(0.1)
_CRAB_RAD_S, _GROSS_TURN_RAD_S = math.radians(0.35), math.radians(5)
_MOVING_RAD_S, _STILL_RAD_S = math.radians(0.5), math.radians(0.12)
_FROZEN_RAD_S = math.radians(0.1)
# A river flows past a hovering drone at up to about this speed.
_FLYING_MPS, _HOVERING_MPS = 1.5, 0.2
_USUAL_FLIGHT_M = 40.0
# Noisy fixes hide a gentle turn from moment to moment, but not the change of course that it makes.
_NOISY_MPS, _BEND_S, _LONGEST_UNSEEN_S = 0.03, 10.0, 3.0
_STOPPING_S, _VARIETY_OF_A_STOP = 6.0, 8.0


@dataclass(frozen=True, eq=False)
class Cue:
    """One quantity, which was between `low` and `high` from each start to its end."""

    start_s: Floats
    end_s: Floats
    low: Floats
    high: Floats
    tolerance: Floats
    expected: Expectation  # by the track, with its noise; NaN where the track does not say
    memory_s: float = 1.0  # errors last this long, so steps that are closer count for less
    gross: float = math.inf  # a miss that no vehicle keeps up
    starts_and_stops: int | None = None  # for a cue that says only whether it was moving
    is_attitude: bool = False

    @property
    def weights(self) -> Floats:
        return np.minimum(np.diff(self.end_s, prepend=-np.inf) / self.memory_s, 1)

    def misses(self, offsets_s: Floats) -> tuple[Floats, Floats]:
        """Steps x offsets: how far the track is outside the bounds, and the tolerance of that."""
        values, noise = self.expected(
            self.start_s[:, None] + offsets_s, self.end_s[:, None] + offsets_s
        )
        bounded = np.clip(values, self.low[:, None], self.high[:, None])
        return values - bounded, np.sqrt(self.tolerance[:, None] ** 2 + noise**2)

    def costs(self, offsets_s: Floats) -> Floats:
        """Steps x offsets: minus the log of a likelihood with heavy tails."""
        misses, tolerances = self.misses(offsets_s)
        return self.weights[:, None] * _cost(misses / tolerances)

    @property
    def variety(self) -> float:
        """What the best steady track would cost. Only changes can fix a time."""
        if self.starts_and_stops is not None:
            return _VARIETY_OF_A_STOP * self.starts_and_stops
        steady = np.quantile(self.low, np.linspace(0, 1, 9))[:, None]
        misses = steady - np.clip(steady, self.low, self.high)
        return float((_cost(misses / self.tolerance) @ self.weights).min())


def _cost(misses: Floats) -> Floats:
    return 1.5 * np.log1p(np.minimum(misses**2, _WORST_MISS**2) / 2)


def cues_of_fixes(own: TrackMotion, track: TrackMotion) -> list[Cue]:
    """For a video with a GPS of its own. Two receivers agree on velocity better than on place."""
    cues = []
    times_s = np.unique(own.times_s[np.linspace(0, len(own.times_s) - 1, 100).astype(int)])
    speed_error_mps = 0.2 + 2 * math.hypot(own.noise_mps, track.noise_mps)
    for name in ("east_m", "north_m", "east_mps", "north_mps"):
        is_known = np.isfinite(values := getattr(own, name).at(times_s))
        at_s, values = times_s[is_known], values[is_known]
        margin, tolerance = (0.0, speed_error_mps) if name.endswith("mps") else (5.0, 5.0)
        bounds = values - margin, values + margin, np.full(len(values), tolerance)
        cues.append(Cue(at_s, at_s, *bounds, _value(getattr(track, name))))
    return [cue for cue in cues if len(cue.low)]


def cues_of_picture(
    steps: Sequence[Step], picture: PictureMotion, track: TrackMotion, config: Config
) -> list[Cue]:
    """The steps are in capture time, and in order."""
    steps = [step for step in steps if 0 < step.end_s - step.start_s <= _LONGEST_STEP_S]
    if not steps:
        return []
    seen = _Seen(steps, picture, config)
    cues = [seen.stopping(track)]
    is_on_gimbal = config.camera.on_gimbal or picture.is_aerial
    if yaw := track.gimbal_yaw if is_on_gimbal else track.yaw:
        cues.append(seen.yawing(yaw))
    elif picture.is_aerial:
        cues.append(seen.changes_of_course(track))
    elif config.faces_its_course:
        cues.append(seen.steering(track))
        if track.noise_mps > _NOISY_MPS:
            cues.append(seen.bends(track))
    if not is_on_gimbal:
        rocking = [seen.rocking(axis, tilt) for axis, tilt in enumerate(track.tilts) if tilt]
        # A stabilised picture does not rock, and would match only a calm.
        cues += [cue for cue in rocking if cue.variety > 0.2 * cue.weights.sum()]
    return [cue for cue in cues if len(cue.low)]


class _Seen:
    def __init__(self, steps: Sequence[Step], picture: PictureMotion, config: Config) -> None:
        self._start_s, self._end_s = np.transpose([(step.start_s, step.end_s) for step in steps])
        self._lengths_s, self._is_aerial = self._end_s - self._start_s, picture.is_aerial
        self._rates_rad_s = np.array([step.turn_rad for step in steps]).T / self._lengths_s
        self._travel = np.array([step.travel for step in steps]) / self._lengths_s
        self._scale_error = picture.scale_error
        self._spin_rad_s, pace = np.linalg.norm(self._rates_rad_s, axis=0), np.abs(self._travel)
        # An imperfect lens or mount makes some of a turn look like travel, and the reverse.
        self._parallax_rad_s = 0 * pace if picture.is_aerial else pace
        leak = self._scale_error * self._spin_rad_s
        if picture.is_aerial:
            height_m = config.camera.height_m or _USUAL_FLIGHT_M
            moving, still = _FLYING_MPS / height_m, _HOVERING_MPS / height_m
            leak = leak / 2
        else:
            moving, still = _MOVING_RAD_S, _STILL_RAD_S
        self._is_moving, self._is_still = pace > moving + leak, pace < still + leak / 5

    @property
    def _has_course(self) -> Floats:
        is_at_rest = (self._spin_rad_s <= _FROZEN_RAD_S) | self._is_moving.any()
        return ~(self._is_still & is_at_rest)

    def stopping(self, track: TrackMotion) -> Cue:
        """A far shore or open water looks still too, so stillness counts only beside travel."""
        is_near = np.abs(self._end_s[:, None] - self._end_s[self._is_moving]) <= _STOPPING_S
        kept = self._is_moving | (self._is_still & (is_near.sum(axis=1) >= 2))
        is_moving = self._is_moving[kept]
        least_mps, most_mps = (0.5, 1.5) if self._is_aerial else (0.2, 0.5)
        return Cue(
            self._start_s[kept],
            self._end_s[kept],
            np.where(is_moving, least_mps, 0.0),
            np.where(is_moving, np.inf, most_mps + 2 * track.noise_mps),
            np.where(is_moving, least_mps / 3, most_mps * 0.8),
            _value(track.speed_mps),
            gross=math.inf if self._is_aerial else least_mps / 4,
            starts_and_stops=int(np.count_nonzero(np.diff(is_moving))),
        )

    def yawing(self, yaw: Signal) -> Cue:
        # What is frozen while the vehicle moves is its own mast, or a mark on the lens.
        kept = ~self._is_still | (self._spin_rad_s > _FROZEN_RAD_S)
        rates = self._rates_rad_s[2]
        tolerance = self._tolerance(_TURN_NOISE_RAD) + 0.05 * np.abs(rates)
        return Cue(
            *self._rows(kept, rates, tolerance),
            _rate(yaw),
            gross=math.inf if self._is_aerial else _GROSS_TURN_RAD_S,
            is_attitude=not self._is_aerial,  # a gimbal follows the nose only loosely
        )

    def steering(self, track: TrackMotion) -> Cue:
        """Against the course, which a boat at rest lacks, and which is smoother than its bow."""
        apart_s = self._end_s[:, None] - self._end_s
        shares = np.exp(-0.5 * (apart_s / track.smoothing_s) ** 2)
        shares /= shares.sum(axis=1, keepdims=True)
        rates = shares @ self._rates_rad_s[2]
        wiggle = np.median(np.abs(self._rates_rad_s[2] - rates))
        noise = np.hypot(self._tolerance(_TURN_NOISE_RAD), wiggle) * np.linalg.norm(shares, axis=1)
        tolerance = np.maximum(noise, _CRAB_RAD_S) + 0.1 * np.abs(rates)
        return Cue(
            *self._rows(self._has_course, rates, tolerance),
            _course(track),
            max(track.smoothing_s, 1),
            _GROSS_TURN_RAD_S,
        )

    def bends(self, track: TrackMotion) -> Cue:
        """The mean rate of turn over a longer time, wherever the steps cover that closely."""
        middles_s, rates = self._end_s - self._lengths_s / 2, self._rates_rad_s[2]
        # The track's course is smoothed, so each end of a bend fades in as it does there.
        inside_s = _BEND_S / 2 - np.abs(middles_s[:, None] - middles_s)
        shares = self._lengths_s * (1 + np.tanh(0.85 * inside_s / track.smoothing_s)) / 2
        seen = np.minimum(shares.sum(axis=1) / _BEND_S, 1)
        shares /= shares.sum(axis=1, keepdims=True)
        means = shares @ rates
        spread = np.sqrt(np.maximum(shares @ rates**2 - means**2, 0))
        unseen = spread * np.sqrt(1 - seen) * np.maximum(np.linalg.norm(shares, axis=1), 0.5)
        tolerance = np.hypot(unseen, _CRAB_RAD_S) + 0.1 * np.abs(means)
        is_gap = np.r_[self._start_s[1:] - self._end_s[:-1] > _LONGEST_UNSEEN_S, True]
        is_edge = is_gap | np.roll(is_gap, 1) | ~self._has_course
        kept = ~(inside_s[:, is_edge] > 0).any(axis=1)
        bounds = self._rows(kept, means, tolerance)[2:]
        start_s = middles_s[kept] - _BEND_S / 2
        return Cue(start_s, start_s + _BEND_S, *bounds, _bend(track), _BEND_S / 3)

    def rocking(self, axis: int, tilt: Signal) -> Cue:
        rates = self._rates_rad_s[axis]
        tolerance = self._tolerance(_ROCKING_NOISE_RAD) + 0.1 * self._spin_rad_s
        everywhere = np.ones(len(rates), bool)
        return Cue(*self._rows(everywhere, rates, tolerance), _rate(tilt), 0.5, is_attitude=True)

    def changes_of_course(self, track: TrackMotion) -> Cue:
        """A drone's nose is free of its course, which is its heading plus its drift."""
        kept = self._is_moving[:-1] & self._is_moving[1:] & (self._end_s[:-1] == self._start_s[1:])
        middles_s, turns_rad = (
            self._end_s - self._lengths_s / 2,
            self._rates_rad_s[2] * self._lengths_s,
        )
        # Each step's travel is from the nose as it pointed at that step's start.
        changes_rad = turns_rad[:-1] + np.angle(self._travel[1:] * self._travel[:-1].conj())
        rates = changes_rad[kept] / np.diff(middles_s)[kept]
        tolerance = math.radians(2) + 0.2 * (np.abs(rates) + self._spin_rad_s[1:][kept])
        return Cue(
            middles_s[:-1][kept], middles_s[1:][kept], rates, rates, tolerance, _course(track)
        )

    def _tolerance(self, noise_rad: float) -> Floats:
        return np.hypot(noise_rad / self._lengths_s, 0.1 * self._parallax_rad_s)

    def _rows(
        self, kept: Floats, rates: Floats, tolerance: Floats
    ) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        margin = self._scale_error * np.abs(rates)
        low, high = rates - margin, rates + margin
        return self._start_s[kept], self._end_s[kept], low[kept], high[kept], tolerance[kept]


def _value(signal: Signal) -> Expectation:
    return lambda start_s, end_s: (signal.at((start_s + end_s) / 2), 0.0)


def _rate(signal: Signal) -> Expectation:
    return lambda start_s, end_s: ((signal.at(end_s) - signal.at(start_s)) / (end_s - start_s), 0.0)


def _bend(track: TrackMotion) -> Expectation:
    def expected(start_s: Floats, end_s: Floats) -> tuple[Floats, Floats]:
        turn_rad = track.course_rad.at(end_s) - track.course_rad.at(start_s)
        noise_rad = np.hypot(*map(track.course_noise_rad.at, (start_s, end_s)))
        return turn_rad / _BEND_S, noise_rad / _BEND_S

    return expected


def _course(track: TrackMotion) -> Expectation:
    def expected(start_s: Floats, end_s: Floats) -> tuple[Floats, Floats]:
        middle_s = (start_s + end_s) / 2
        return track.turn_rad_s.at(middle_s), track.turn_noise_rad_s.at(middle_s)

    return expected
