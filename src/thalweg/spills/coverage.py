"""Keeps the track and the water that was looked at, so that "clean" differs from "not seen"."""

import math

import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.geometry.geodesy import LocalFrame
from thalweg.spills.georeferencing import on_earth
from thalweg.spills.records import Stretch

_STRETCH_S = 20.0
_GAP_S = 15.0
_TOLERANCE = 0.01


class Coverage:
    def __init__(self, first_id: int) -> None:
        self._id = first_id
        self._times_s: list[float] = []
        self._places: list[shapely.Point] = []
        self._seen: list[BaseGeometry] = []

    def add(
        self, time_s: float, vehicle: shapely.Point, water: BaseGeometry | None, datum: LocalFrame
    ) -> list[Stretch]:
        """Shapes in the map's frame. Returns the stretch that this frame ends, if it ends one."""
        finished = []
        if self._times_s:
            follows_on = 0 <= time_s - self._times_s[-1] <= _GAP_S
            if not follows_on or time_s - self._times_s[0] > _STRETCH_S:
                joint = self._places[-1:] if follows_on else []
                finished = self.finish(datum)
                self._places = joint
        self._times_s.append(time_s)
        self._places.append(vehicle)
        if water:
            self._seen.append(water)
        return finished

    def finish(self, datum: LocalFrame | None) -> list[Stretch]:
        if not self._times_s:
            return []
        track = shapely.LineString(self._places[:1] + self._places).simplify(0.1)
        water = shapely.union_all(self._seen)
        water = water.simplify(_TOLERANCE * math.sqrt(water.area)) if water else None
        placed = on_earth(track if track.length else self._places[0], datum)
        stretch = Stretch(
            self._id, self._times_s[0], self._times_s[-1], placed, on_earth(water, datum)
        )
        self._id, self._times_s, self._places, self._seen = self._id + 1, [], [], []
        return [stretch]
