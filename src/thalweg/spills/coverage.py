"""Keeps the track and the water that was looked at, so that "clean" differs from "not seen"."""

import math

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Mask
from thalweg.config import SpillConfig
from thalweg.geometry.geodesy import LocalFrame
from thalweg.geometry.view import View
from thalweg.inference.segmentation import Segmentation, oil_in
from thalweg.spills.current import shifted
from thalweg.spills.georeferencing import on_earth
from thalweg.spills.projection import outline_on_water, placeable
from thalweg.spills.records import Stretch

_STRETCH_S = 20.0
_GAP_S = 15.0
_TOLERANCE = 0.01
_CHECKED_FOR_M2 = 50.0
_SPECKS = np.ones((7, 7), np.uint8)


def water_checked(
    view: View, spill: Segmentation, settings: SpillConfig, vehicle: shapely.Point
) -> BaseGeometry | None:
    """In the map's frame."""
    outline = outline_on_water(_checked(view, spill, settings), view)
    return outline and shifted(outline, complex(vehicle.x, vehicle.y))


def _checked(view: View, spill: Segmentation, settings: SpillConfig) -> Mask:
    """The water on which a modest slick would fill enough of the frame to be logged."""
    descent, lens = view.descent_of(view.lens.rays), view.lens
    steepest = float(np.nanmax(descent, initial=1e-3))
    nadir_m2 = settings.min_frame_share * descent.size * view.height_m**2 / (lens.fx * lens.fy)
    # From high up, even the nearest water shows only larger slicks than that.
    least_descent = min((nadir_m2 / _CHECKED_FOR_M2) ** (1 / 3), 0.7 * steepest)
    pixels = (placeable(descent, view) & (descent > least_descent)).view(np.uint8)
    if spill.water is None:
        return pixels
    # Thick oil is often not called water, which is also why this mask never hides a patch.
    wet = cv2.morphologyEx(spill.water | oil_in(spill.classes), cv2.MORPH_CLOSE, _SPECKS)
    return pixels & cv2.morphologyEx(wet, cv2.MORPH_OPEN, _SPECKS)


class Coverage:
    def __init__(self) -> None:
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

    def forget_water(self) -> None:
        """The pose that placed this stretch's water was wrong."""
        self._seen = []

    def finish(self, datum: LocalFrame | None) -> list[Stretch]:
        if not self._times_s:
            return []
        track = shapely.LineString(self._places[:1] + self._places).simplify(0.1)
        water = shapely.union_all(self._seen)
        water = water.simplify(_TOLERANCE * math.sqrt(water.area)) if water else None
        placed = on_earth(track if track.length else self._places[0], datum)
        stretch = Stretch(self._times_s[0], self._times_s[-1], placed, on_earth(water, datum))
        self._times_s, self._places, self._seen = [], [], []
        return [stretch]
