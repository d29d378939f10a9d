"""A vehicle's pass over slicks, through the whole core, with exact masks and any pose stream."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from helpers import certain, ground_points, view_of
from surveying import DATUM, START_S, water_picture
from thalweg.config import Config
from thalweg.geometry.lens import Lens
from thalweg.pipeline.core import Core, Work
from thalweg.readings import Reading
from thalweg.sources.recording import Frame

LENS = Lens.from_field_of_view(256, 192, 80)
MOUNTS = {
    "boat": {"height_m": 1.0, "pitch_deg": 10},
    "drone": {"height_m": 40.0, "pitch_deg": 90, "on_gimbal": True},
}


@dataclass(frozen=True)
class Pass:
    """Eastwards from the origin. Each slick is a row of discs: east, north and radius."""

    vehicle: str
    discs: tuple
    speed_mps: float
    seconds: float
    drift_mps: complex = 0j
    stops_s: float = math.inf
    interval_s: float = 0.5
    height_m: float | None = None

    def place_m(self, time_s):
        return complex(self.speed_mps * min(time_s, self.stops_s))

    @property
    def times_s(self):
        return np.arange(0, self.seconds, self.interval_s).tolist()

    @property
    def mount(self):
        return MOUNTS[self.vehicle] | ({"height_m": self.height_m} if self.height_m else {})

    @cache  # noqa: B019
    def seen(self, time_s):
        """The picture and its mask."""
        height_m, pitch = self.mount["height_m"], self.mount["pitch_deg"]
        x, y = ground_points(view_of(LENS, self.place_m(time_s).real, 0, height_m, pitch=pitch))
        on_water = x + 1j * y - self.drift_mps * time_s
        oil = np.zeros(x.shape, bool)
        for east, north, radius in self.discs:
            if abs(east + self.drift_mps.real * time_s - self.place_m(time_s).real) < 100:
                oil |= np.abs(on_water - complex(east, north)) < radius
        picture = water_picture(on_water.real, on_water.imag, height_m)
        picture[oil] //= 3
        return picture, certain(4 * oil)


@dataclass
class Told:
    """What the sensors say at one time. None is silence."""

    place_m: complex | None
    heading_deg: float | None = 0.0  # anticlockwise from east
    height_m: float | None = None
    tilt_deg: tuple = (0.0, 0.0)
    stamp_s: float = 0.0  # how far the image's stamp is ahead of the sensors' clock


def survey(trip, tell=lambda time_s, told: told, log=None, notes=None, **settings):
    """`tell` may change what the sensors say. Returns the events, and adds faults to `notes`."""
    camera = {"horizontal_fov_deg": 80, **trip.mount}
    core = Core(Config(vehicle=trip.vehicle, camera=camera, **settings), {}, log)
    sensed_s = -1.0
    for time_s in trip.times_s:
        while sensed_s < time_s - 1e-6:
            sensed_s += 0.25
            truth = Told(trip.place_m(sensed_s), height_m=camera["height_m"])
            for reading in _readings(START_S + sensed_s, tell(sensed_s, truth)):
                core.localizer.add(reading)
        picture, mask = trip.seen(time_s)
        stamp_s = START_S + time_s + tell(time_s, truth).stamp_s
        frame = Frame(stamp_s, (256, 192), lambda size, p=picture: cv2.resize(p, size), "")
        step = core.process(Work(frame, False, False, spill=mask), START_S + time_s)
        if notes is not None:
            notes.update(map(str, step.faults))
        assert core.spills.failure is None
    core.spills.close()
    return core.spills.events


def _readings(time_s, told):
    if told.place_m is not None:
        fix = (*DATUM.to_degrees(told.place_m.real, told.place_m.imag), 0.0)
        yield Reading("fix", time_s, time_s, {"fixes": fix})
    if told.heading_deg is not None:
        angles = {"body_tilt": np.radians(told.tilt_deg), "yaw": [math.radians(told.heading_deg)]}
        yield Reading("imu", time_s, time_s, {name: tuple(v) for name, v in angles.items()})
    if told.height_m is not None:
        yield Reading("height", time_s, time_s, {"height": (told.height_m,)})


def miss_m(spill, place_m):
    """How far outside the event's stated uncertainty that place is."""
    apart_m = abs(complex(*DATUM.to_metres(spill.lat, spill.lon)) - place_m)
    return apart_m - spill.attributes.uncertainty_m
