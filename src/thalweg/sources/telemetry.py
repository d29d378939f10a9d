"""Everything that a recording says about where it was."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import tau

from thalweg.readings import is_fix
from thalweg.sources.series import Series, Values

# A receiver's dilution of precision, times this, bounds 95% of its fixes.
ERROR_M_PER_DOP = 3.0
# A barometer's drift stays within this of the take-off point, so anything beyond it is flight.
AIRBORNE_M = 3.0
_FILL_STEP_S = 0.25


@dataclass(eq=False)
class Telemetry:
    fixes: Series = field(default_factory=lambda: Series(0, 360, 0))  # lat, lon, error_m or 0
    yaw: Series = field(default_factory=lambda: Series(tau))
    body_tilt: Series = field(default_factory=lambda: Series(tau, 0))  # roll, pitch
    camera_tilt: Series = field(default_factory=lambda: Series(tau, 0))
    camera_yaw: Series = field(default_factory=lambda: Series(tau))
    camera_pan: Series = field(default_factory=lambda: Series(tau))  # from the vehicle's nose
    height: Series = field(default_factory=lambda: Series(0))
    zoom: Series = field(default_factory=lambda: Series(0))  # 1 at the lens's widest view
    is_aerial: bool = False  # clearly in flight, whatever the vehicle file says
    is_thermal: bool = False  # of a photo that a thermal camera took
    notes: list[str] = field(default_factory=list)  # on what a track's file lacks

    @property
    def channels(self) -> dict[str, Series]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Series)}

    @property
    def all_series(self) -> list[Series]:
        return list(self.channels.values())

    def add_fix(
        self, time_s: float, lat: float, lon: float, *, dop: float = 0, error_m: float = 0
    ) -> None:
        if is_fix(lat, lon):
            self.fixes.add(time_s, (lat, lon, error_m or dop * ERROR_M_PER_DOP))

    def add_gimbal(self, time_s: float, roll_rad: float, pitch_rad: float, yaw_rad: float) -> None:
        """North-east-down, as drones write it: pitch is positive upwards, and yaw clockwise."""
        self.camera_tilt.add(time_s, (roll_rad, -pitch_rad))
        self.camera_yaw.add(time_s, (tau / 4 - yaw_rad,))

    def add_heading(self, time_s: float, heading_rad: float) -> None:
        """Clockwise from north."""
        self.yaw.add(time_s, (tau / 4 - heading_rad,))

    def zoom_at(self, time_s: float) -> float:
        """Each sample holds until the next."""
        latest = max(bisect_right(self.zoom.times, time_s) - 1, 0)
        return self.zoom.row(latest)[0] if len(self.zoom) else 1.0

    def extend(self, other: "Telemetry", offset_s: float = 0.0) -> None:
        self.notes += [note for note in other.notes if note not in self.notes]
        self.is_aerial |= other.is_aerial
        for whole, part in zip(self.all_series, other.all_series, strict=True):
            for time_s, values in part:
                whole.add(time_s + offset_s, values)

    def shift(self, seconds: float) -> None:
        for series in self.all_series:
            series.shift(seconds)


def filled_in(angles: Series, max_gap_s: float = 1.5) -> Iterator[tuple[float, Values]]:
    """Four samples a second, for what turns smoothly enough to be read between slower ones."""
    steps = {round(time_s / _FILL_STEP_S) + n for time_s in angles.times for n in range(5)}
    for time_s in sorted(step * _FILL_STEP_S for step in steps):
        if values := angles.at(time_s, max_gap_s, max_gap_s / 1.5):
            yield time_s, values
