"""The live grid: a window around the boat whose evidence ages."""

import math

import numpy as np

from thalweg.arrays import Floats
from thalweg.config import GridConfig
from thalweg.mapping.grid import FREE, OCCUPIED, UNKNOWN, Grid, overlap
from thalweg.mapping.sighting import Sighting

# Consecutive clear sightings, and the times at which the last clear one and the last contact lapse.
_BLANK = (np.int8(0), -np.inf, -np.inf)


class RollingGrid:
    def __init__(self, settings: GridConfig) -> None:
        self._settings = settings
        self._corner = (-settings.cells // 2, -settings.cells // 2)
        self._shape = (settings.cells, settings.cells)
        self.forget()

    def forget(self) -> None:
        self._layers = self._blank_layers()
        self._latest_s = -math.inf

    def centre_on(self, east_m: float, north_m: float) -> None:
        row, column = (
            math.floor(at / self._settings.cell_m) - self._settings.cells // 2
            for at in (north_m, east_m)
        )
        if (row, column) != self._corner:
            layers = self._blank_layers()
            new, old = overlap((row, column), self._shape, self._corner, self._shape)
            for layer, earlier in zip(layers, self._layers, strict=True):
                layer[new] = earlier[old]
            self._layers, self._corner = layers, (row, column)

    def add(self, sighting: Sighting, time_s: float) -> None:
        """One sighting takes a cell out of free; winning it back takes several in a row."""
        if time_s < self._latest_s:
            self.forget()
        self._latest_s = time_s
        own, seen = overlap(self._corner, self._shape, sighting.corner, sighting.clear.shape)
        streak, free_until_s, occupied_until_s = (layer[own] for layer in self._layers)
        clear, contact = sighting.clear[seen], sighting.contact[seen]
        enough = self._settings.sightings_to_free
        streak[sighting.blocked[seen] | contact | (free_until_s < time_s)] = 0
        streak += clear & (streak < enough)
        free_until_s[clear] = time_s + self._settings.free_for_s
        occupied_until_s[(streak >= enough) | sighting.hidden[seen]] = -np.inf
        occupied_until_s[contact] = time_s + self._settings.occupied_for_s

    def withdraw_free(self) -> None:
        """For when the camera or the pose cannot be trusted. Known obstacles stay."""
        self._layers[0][:] = 0

    def snapshot(self, time_s: float) -> Grid:
        streak, free_until_s, occupied_until_s = self._layers
        cells = np.full(self._shape, UNKNOWN, np.int8)
        cells[(streak >= self._settings.sightings_to_free) & (free_until_s >= time_s)] = FREE
        cells[occupied_until_s >= time_s] = OCCUPIED
        return Grid(cells, *self._corner, self._settings.cell_m)

    def marked_since(self, cells: tuple[Floats, Floats], time_s: float) -> bool:
        """Whether any of these cells held an obstacle after that time, and was not cleared."""
        return bool((self._layers[2][cells] - self._settings.occupied_for_s >= time_s).any())

    def _blank_layers(self) -> list[Floats]:
        return [np.full(self._shape, blank) for blank in _BLANK]
