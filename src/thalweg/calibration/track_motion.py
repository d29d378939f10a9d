"""How a recorded track turns, rocks and stops, to be read at many times at once."""

from dataclasses import dataclass

import numpy as np

from thalweg.arrays import Floats
from thalweg.geometry.geodesy import LocalFrame
from thalweg.sources.series import Series
from thalweg.sources.telemetry import Telemetry

_STEP_S = 0.2
_MOST_OFFSETS = 20_000
_LONGEST_FIX_GAP_S, _LONGEST_YAW_GAP_S, _LONGEST_TILT_GAP_S = 6.0, 1.5, 0.3
_SLOWEST_COURSE_MPS = 0.4
_SMOOTHING_S = (0.7, 2.5)
_WANTED_NOISE_MPS2 = 0.04
_WANDER_S, _WANDER_GAIN, _MOST_WANDER_RAD_S = 1.6, 3.0, 0.035
# What a Gaussian filter one second wide leaves of white noise in a first and a second derivative.
_NOISE_GAINS = (0.38, 0.46)


@dataclass(frozen=True, eq=False)
class Signal:
    """NaN where it is not known."""

    times_s: Floats
    values: Floats

    @classmethod
    def of_angle(cls, series: Series, column: int, longest_gap_s: float) -> "Signal | None":
        """None if it never changes, as that of a sensor which is not there."""
        times_s, angles_rad = np.array(series.times), np.unwrap(series.columns[column])
        if len(series) < 2 or not np.ptp(angles_rad):
            return None
        gaps = np.flatnonzero(np.diff(times_s) > longest_gap_s) + 1
        return cls(
            np.insert(times_s, gaps, times_s[gaps] - 1e-3), np.insert(angles_rad, gaps, np.nan)
        )

    def at(self, times_s: Floats) -> Floats:
        return np.interp(times_s, self.times_s, self.values, np.nan, np.nan)


class TrackMotion:
    def __init__(self, track: Telemetry, datum: LocalFrame | None = None) -> None:
        self.times_s = np.array(track.fixes.times)
        lats, lons = (np.array(column) for column in track.fixes.columns[:2])
        self.datum = datum or LocalFrame(float(lats[len(lats) // 2]), float(lons[len(lons) // 2]))
        east_m, north_m = self.datum.to_metres(lats, lons)
        self.places_m: Floats = east_m + 1j * north_m
        self.yaw = Signal.of_angle(track.yaw, 0, _LONGEST_YAW_GAP_S)
        self.gimbal_yaw = Signal.of_angle(track.camera_yaw, 0, _LONGEST_YAW_GAP_S) or self.yaw
        if (
            self.yaw
            and not track.camera_yaw
            and (pan := Signal.of_angle(track.camera_pan, 0, _LONGEST_YAW_GAP_S))
        ):
            self.gimbal_yaw = Signal(self.yaw.times_s, self.yaw.values + pan.at(self.yaw.times_s))
        self.tilts = [Signal.of_angle(track.body_tilt, n, _LONGEST_TILT_GAP_S) for n in (0, 1)]

        # The noisier the fixes, the more they are smoothed.
        interval_s = float(np.median(np.diff(self.times_s))) if len(lats) > 1 else 1.0
        noise = _noise_m(self.places_m) * max(interval_s, 1e-3) ** 0.5
        width_s = (_NOISE_GAINS[1] * noise / _WANTED_NOISE_MPS2) ** 0.4
        width_s = float(np.clip(max(width_s, 0.6 * interval_s), *_SMOOTHING_S))
        self.smoothing_s, self.noise_mps = width_s, _NOISE_GAINS[0] * noise / width_s**1.5
        gaps = np.flatnonzero(np.diff(self.times_s) > _LONGEST_FIX_GAP_S) + 1
        stretches = zip(np.split(self.times_s, gaps), np.split(self.places_m, gaps), strict=True)
        lasting = [each for each in stretches if len(each[0]) > 2]
        lasting = lasting or [(self.times_s[:1], self.places_m[:1])]
        times_s, places_m, velocities, accelerations = (
            np.concatenate(parts)
            for parts in zip(*(_smoothed(*each, width_s) for each in lasting), strict=True)
        )
        speeds = np.abs(velocities)
        under_way = np.where(speeds > _SLOWEST_COURSE_MPS + 2 * self.noise_mps, speeds, np.nan)
        turns_rad_s = (velocities.conj() * accelerations).imag / under_way**2
        self.east_m, self.north_m = Signal(times_s, places_m.real), Signal(times_s, places_m.imag)
        self.east_mps = Signal(times_s, velocities.real)
        self.north_mps = Signal(times_s, velocities.imag)
        self.speed_mps, self.turn_rad_s = Signal(times_s, speeds), Signal(times_s, turns_rad_s)
        self.fastest_mps = float(np.quantile(np.nan_to_num(speeds), 0.95))
        self.usual_height_m = float(np.median(track.height.columns[0])) if track.height else None
        courses_rad = np.unwrap(np.angle(np.nan_to_num(velocities)))
        self.course_rad = Signal(times_s, np.where(np.isnan(under_way), np.nan, courses_rad))
        self.course_noise_rad = Signal(times_s, self.noise_mps / under_way)
        # Wind, eddies and a receiver's wandering bend even the straightest parts of a track.
        span = round(_WANDER_S / _STEP_S)
        bends = np.abs(np.diff(turns_rad_s[::span], 2))
        bends = bends[np.isfinite(bends)]
        wander_rad_s = (
            min(_WANDER_GAIN * np.quantile(bends, 0.25), _MOST_WANDER_RAD_S) if len(bends) else 0
        )
        white_rad_s = _NOISE_GAINS[1] * noise / width_s**2.5 / under_way
        self.turn_noise_rad_s = Signal(times_s, np.hypot(white_rad_s, wander_rad_s))

    def places_at(self, times_s: Floats) -> Floats:
        """East + north * 1j. Beyond the track's ends, those ends."""
        return np.interp(times_s, self.times_s, self.places_m)

    def farthest_m(self, times_s: Floats, offsets_s: Floats) -> float:
        """The most that any of those offsets moves the place at any of those times."""
        shifted_s = times_s[:, None] + offsets_s[:: len(offsets_s) // _MOST_OFFSETS + 1]
        beyond_s = np.abs(shifted_s - np.clip(shifted_s, *self.times_s[[0, -1]]))
        moved_m = self.places_at(shifted_s) - self.places_at(times_s)[:, None]
        return float((np.abs(moved_m) + beyond_s * self.fastest_mps).max())


def _noise_m(places_m: Floats) -> float:
    """In each axis, from third differences, of which a vehicle's own motion makes little."""
    return float(np.quantile(np.abs(np.diff(places_m, 3)), 0.75)) / 7.4 if len(places_m) > 3 else 0


def _smoothed(times_s: Floats, places_m: Floats, width_s: float) -> tuple[Floats, ...]:
    """Times, places, velocities and accelerations, with NaN at both ends."""
    even_s = times_s[0] + _STEP_S * np.arange(max((times_s[-1] - times_s[0]) // _STEP_S + 1, 2))
    reach = round(4 * width_s / _STEP_S)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) * _STEP_S / width_s) ** 2)
    padded_m = np.pad(np.interp(even_s, times_s, places_m), reach, "reflect", reflect_type="odd")
    smooth_m = np.convolve(padded_m, weights / weights.sum(), "valid")
    velocities = np.gradient(smooth_m, _STEP_S)
    parts = smooth_m, velocities, np.gradient(velocities, _STEP_S)
    ends = max(round(width_s / _STEP_S), 1)
    for part in parts:
        part[:ends] = part[-ends:] = complex(np.nan, np.nan)
    return even_s, *parts
