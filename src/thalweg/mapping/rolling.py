"""The live grid: a window around the boat whose evidence ages.

A cell that is out of sight stays free only while nothing could have reached it. When it is seen,
it is given some slack: its distance from the nearest cell that was not clear. Drifting debris, the
drift of the position and the heading's error then use that slack up.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.config import GridConfig
from thalweg.geometry.view import View
from thalweg.mapping.grid import FREE, OCCUPIED, UNKNOWN, Grid, overlap
from thalweg.mapping.observation import GridObservation

# What was seen only once may be a glint.
_GLIMPSE_S = 0.5
# A far obstacle's mark jumps about with the tilt's error.
_NEARBY = np.ones((7, 7), np.uint8)


class _Layers(NamedTuple):
    streak: Floats  # of clear sightings; -1 after a blocked one
    slack_m: Floats
    free_until_s: Floats
    glimpsed_until_s: Floats
    occupied_until_s: Floats
    suspected_s: Floats  # when an obstacle, or lasting doubt near the bow, was last there


_BLANK = (np.int8(0), np.float32(0), -np.inf, -np.inf, -np.inf, -np.inf)


class RollingGrid:
    def __init__(self, settings: GridConfig) -> None:
        self._settings = settings
        self._corner = (-settings.cells // 2, -settings.cells // 2)
        self._shape = (settings.cells, settings.cells)
        offsets_m = (
            np.arange(settings.cells, dtype=np.float32) + self._corner[0]
        ) * settings.cell_m
        self._range_m = np.hypot(offsets_m[:, None], offsets_m)
        self.forget()

    def forget(self) -> None:
        self._layers, self._spare = self._blank_layers(), self._blank_layers()
        self._vouched_for = np.zeros(self._shape, bool)
        self._latest_s = -math.inf

    def centre_on(self, east_m: float, north_m: float) -> None:
        row, column = (
            math.floor(at / self._settings.cell_m) - self._settings.cells // 2
            for at in (north_m, east_m)
        )
        if (row, column) != self._corner:
            # Two sets take turns, as fresh memory at every frame costs more than the copy.
            layers, self._spare = self._spare, self._layers
            new, old = overlap((row, column), self._shape, self._corner, self._shape)
            for layer, earlier, blank in zip(layers, self._layers, _BLANK, strict=True):
                layer[: new[0].start] = layer[new[0].stop :] = blank
                layer[:, : new[1].start] = layer[:, new[1].stop :] = blank
                layer[new] = earlier[old]
            self._layers, self._corner = layers, (row, column)

    def add(
        self, observation: GridObservation, view: View, time_s: float, strayed_m: float
    ) -> None:
        """One observation takes a cell out of free; winning it back takes several in a row."""
        settings, elapsed_s = self._settings, min(time_s - self._latest_s, 1e3)
        self._latest_s = time_s
        self._layers.slack_m[:] -= (settings.debris_mps + view.drift_mps) * elapsed_s + strayed_m
        own, seen = overlap(self._corner, self._shape, observation.corner, observation.clear.shape)
        streak, slack_m, free_until_s, glimpsed_until_s, occupied_until_s, suspected_s = (
            layer[own] for layer in self._layers
        )
        clear, contact = observation.clear[seen], observation.contact[seen]
        suspected_s[observation.underfoot[seen] & (streak < 0)] = time_s
        streak[(free_until_s < time_s) | (streak < 0)] = 0
        streak[observation.blocked[seen] | contact] = -1
        if observation.is_borrowed:
            clear = clear & (streak > 0)
        streak += clear & (streak < settings.sightings_to_free)
        free_until_s[clear] = time_s + settings.free_for_s

        swing_m = self._range_m * np.float32(view.heading_error_rad) + np.float32(
            view.timing.position_m
        )
        left, top, width, height = cv2.boundingRect(clear.view(np.uint8))
        box = np.s_[top : top + height, left : left + width]
        room_m = (_distance_to_doubt(clear[box]) - 1) * settings.cell_m - swing_m[own][box]
        np.maximum(slack_m[box], room_m, out=slack_m[box], where=clear[box])
        self._vouched_for = self._layers.slack_m > swing_m
        self._vouched_for[own] |= clear

        is_gone = (streak >= settings.sightings_to_free) | observation.hidden[seen]
        was_marked = np.maximum(glimpsed_until_s, occupied_until_s) >= time_s - elapsed_s
        is_lasting = contact & (cv2.dilate(was_marked.view(np.uint8), _NEARBY) > 0)
        glimpsed_until_s[is_gone] = occupied_until_s[is_gone] = -np.inf
        suspected_s[is_gone] = -np.inf
        glimpsed_until_s[contact] = time_s + min(_GLIMPSE_S, settings.occupied_for_s)
        marks = contact if settings.sightings_to_free == 1 else is_lasting
        occupied_until_s[marks] = time_s + settings.occupied_for_s
        suspected_s[marks] = time_s

    def withdraw_free(self) -> None:
        """For when the camera or the pose cannot be trusted. Known obstacles stay."""
        self._layers.streak[:] = 0

    def snapshot(self, time_s: float) -> Grid:
        streak, _, free_until_s, glimpsed_until_s, occupied_until_s, _ = self._layers
        cells = np.full(self._shape, UNKNOWN, np.int8)
        is_earned = (streak >= self._settings.sightings_to_free) & (free_until_s >= time_s)
        cells[is_earned & self._vouched_for] = FREE
        cells[(occupied_until_s >= time_s) | (glimpsed_until_s >= time_s)] = OCCUPIED
        return Grid(cells, *self._corner, self._settings.cell_m)

    def marked_at(self, time_s: float) -> Mask:
        """The cells in which the observation of that time confirmed an obstacle."""
        return self._layers.occupied_until_s >= time_s + self._settings.occupied_for_s

    def suspected_since(self, cells: tuple[Floats, Floats], time_s: float) -> bool:
        """Whether any of these cells may still hold something that was seen after that time."""
        return bool((self._layers.suspected_s[cells] >= time_s).any())

    def _blank_layers(self) -> _Layers:
        return _Layers._make(np.full(self._shape, blank) for blank in _BLANK)


def _distance_to_doubt(clear: Mask) -> Floats:
    """In cells."""
    padded = np.zeros((clear.shape[0] + 2, clear.shape[1] + 2), np.uint8)
    padded[1:-1, 1:-1] = clear
    return cv2.distanceTransform(padded, cv2.DIST_L2, 5)[1:-1, 1:-1]
