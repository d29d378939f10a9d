"""The live grid: a window around the boat whose evidence ages.

A cell that is out of sight stays free only while nothing could have reached it. When it is seen,
it is given some slack: its distance from the nearest cell that was not clear. Drifting debris, the
drift of the position and the heading's error then use that slack up.

Its clock is its own, and runs only while frames are being mapped. So no stamp, however wrong, can
age an obstacle away. Only a pose that proves to have been wrong makes it forget one.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.config import GridConfig
from thalweg.geometry.view import View
from thalweg.mapping.grid import FREE, OCCUPIED, UNKNOWN, Grid, distance_inside, overlap
from thalweg.mapping.observation import GridObservation

# What was seen only once may be a glint.
_GLIMPSE_S = 0.5
_DOUBT_S = 1.0
# A far obstacle's mark jumps about with the tilt's error.
_NEARBY = np.ones((7, 7), np.uint8)


class Layers(NamedTuple):
    streak: Floats  # of clear sightings; -1 after a blocked one
    slack_m: Floats
    free_until_s: Floats
    glimpsed_until_s: Floats
    occupied_until_s: Floats
    blocked_s: Floats  # when it was last seen covered
    suspected_s: Floats  # when an obstacle, or lasting doubt near the bow, was last there
    unwatched_s: Floats  # when something could last have got there during a fault


_BLANK = (np.int8(0), np.float32(0), *[-np.inf] * 6)


class RollingGrid:
    def __init__(self, settings: GridConfig) -> None:
        self._settings = settings
        self.corner = (-settings.cells // 2, -settings.cells // 2)
        self.shape = (settings.cells, settings.cells)
        offsets_m = (np.arange(settings.cells, dtype=np.float32) + self.corner[0]) * settings.cell_m
        self.range_m = np.hypot(offsets_m[:, None], offsets_m)
        self.layers, self._spare = self._blank_layers(), self._blank_layers()
        self._vouched_for = np.zeros(self.shape, bool)
        self.clock_s = 0.0

    def centre_on(self, east_m: float, north_m: float) -> None:
        row, column = (
            math.floor(at / self._settings.cell_m) - self._settings.cells // 2
            for at in (north_m, east_m)
        )
        if (row, column) != self.corner:
            # Two sets take turns, as fresh memory at every frame costs more than the copy.
            layers, self._spare = self._spare, self.layers
            new, old = overlap((row, column), self.shape, self.corner, self.shape)
            for layer, earlier, blank in zip(layers, self.layers, _BLANK, strict=True):
                layer[: new[0].start] = layer[new[0].stop :] = blank
                layer[:, : new[1].start] = layer[:, new[1].stop :] = blank
                layer[new] = earlier[old]
            self.layers, self.corner = layers, (row, column)

    def follow(self, correction_m: complex) -> None:
        """Moves all that is known with a correction of the position, as the boat did not move."""
        cells = correction_m / self._settings.cell_m
        self.corner = (self.corner[0] + round(cells.imag), self.corner[1] + round(cells.real))

    def add(
        self, observation: GridObservation, view: View, elapsed_s: float, strayed_m: float = 0.0
    ) -> None:
        """One observation takes a cell out of free; winning it back takes several in a row."""
        settings, before_s = self._settings, self.clock_s
        self.clock_s = now_s = before_s + max(elapsed_s, 1e-6)
        self.layers.slack_m[:] -= (settings.debris_mps + view.drift_mps) * elapsed_s + strayed_m
        own, seen = overlap(self.corner, self.shape, observation.corner, observation.clear.shape)
        here = Layers._make(layer[own] for layer in self.layers)
        streak, clear, contact = here.streak, observation.clear[seen], observation.contact[seen]
        covered = observation.blocked[seen] | contact
        here.suspected_s[observation.underfoot[seen] & (streak < 0)] = now_s
        here.blocked_s[covered] = now_s
        streak[(here.free_until_s < now_s) | (streak < 0)] = 0
        streak[observation.surely_blocked[seen]] = -1
        streak += observation.nearly_clear[seen] & (streak < settings.sightings_to_free)
        here.free_until_s[observation.nearly_clear[seen]] = now_s + settings.free_for_s
        here.slack_m[covered] = 0

        swing_m = self.range_m * np.float32(view.heading_error_rad)
        swing_m += np.float32(view.travel.margin_m)
        left, top, width, height = cv2.boundingRect(clear.view(np.uint8))
        box = np.s_[top : top + height, left : left + width]
        room_m = (distance_inside(clear[box]) - 1) * settings.cell_m - swing_m[own][box]
        np.maximum(here.slack_m[box], room_m, out=here.slack_m[box], where=clear[box])
        self._vouched_for = self.layers.slack_m > swing_m
        self._vouched_for[own] |= clear

        is_earned = clear & (streak >= settings.sightings_to_free)
        is_gone = is_earned | observation.hidden[seen]
        was_marked = np.maximum(here.glimpsed_until_s, here.occupied_until_s) >= before_s
        is_lasting = contact & (cv2.dilate(was_marked.view(np.uint8), _NEARBY) > 0)
        here.glimpsed_until_s[is_gone] = here.occupied_until_s[is_gone] = -np.inf
        here.suspected_s[is_gone] = here.unwatched_s[is_earned] = -np.inf
        here.glimpsed_until_s[contact] = now_s + min(_GLIMPSE_S, settings.occupied_for_s)
        marks = contact if settings.sightings_to_free == 1 else is_lasting
        here.occupied_until_s[marks] = now_s + settings.occupied_for_s
        here.suspected_s[marks] = now_s

    def withdraw_free(self) -> None:
        """For when the camera or the pose cannot be trusted. Obstacles and suspicions stay."""
        np.minimum(self.layers.streak, 0, out=self.layers.streak)
        self.layers.slack_m[:] = 0

    def forget(self) -> None:
        """Keeps only the window's place."""
        self.layers = self._blank_layers()

    def snapshot(self, later_s: float = 0.0) -> Grid:
        layers, now_s = self.layers, self.clock_s + later_s
        cells = np.full(self.shape, UNKNOWN, np.int8)
        is_earned = layers.streak >= self._settings.sightings_to_free
        cells[is_earned & (layers.free_until_s >= now_s) & self._vouched_for] = FREE
        cells[(layers.occupied_until_s >= now_s) | (layers.glimpsed_until_s >= now_s)] = OCCUPIED
        return Grid(cells, *self.corner, self._settings.cell_m)

    @property
    def just_marked(self) -> Mask:
        """The cells in which the latest observation confirmed an obstacle."""
        return self.layers.occupied_until_s >= self.clock_s + self._settings.occupied_for_s

    @property
    def lately_blocked(self) -> Mask:
        return self.layers.blocked_s >= self.clock_s - _DOUBT_S

    def _blank_layers(self) -> Layers:
        return Layers._make(np.full(self.shape, blank) for blank in _BLANK)
