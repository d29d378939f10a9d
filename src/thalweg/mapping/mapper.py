"""From water masks and views to the live grid."""

import math

import numpy as np

from thalweg.arrays import Mask
from thalweg.config import GridConfig
from thalweg.geometry.view import View
from thalweg.inference.segmenter import Segmentation
from thalweg.mapping.bow import bow_strip
from thalweg.mapping.continuity import Continuity
from thalweg.mapping.grid import FREE, OCCUPIED, Grid, overlap
from thalweg.mapping.observation import GridObservation, sight
from thalweg.mapping.rolling import RollingGrid
from thalweg.mapping.survey import SurveyMap

_BOW_MEMORY_S = 60.0


class Mapper:
    def __init__(
        self, settings: GridConfig, survey: SurveyMap | None = None, stands_alone: bool = False
    ) -> None:
        """Frames stand alone if no others of the same water will follow, as photos do."""
        if stands_alone:
            settings = settings.model_copy(update={"sightings_to_free": 1, "beam_m": 0})
        self._settings, self._survey, self._stands_alone = settings, survey, stands_alone
        self._continuity = Continuity()
        self.rolling = RollingGrid(settings)
        self.observation: GridObservation | None = (
            None  # of the latest frame, if it showed anything
        )
        self.fault: str | None = None  # why the latest frame's time or place was not believed

    def update(self, water: Segmentation, view: View | None, time_s: float) -> Grid:
        """`view` is in the map's frame, and None when the camera cannot be placed there."""
        self.observation, self.fault, strayed_m = None, None, 0.0
        if view is not None and not (view.is_finite and math.isfinite(time_s)):
            view, self.fault = None, "the pose is not a number"
        if view is not None:
            strayed_m, self.fault = self._continuity.step(
                complex(view.east_m, view.north_m), time_s
            )
            self.rolling.centre_on(view.east_m, view.north_m)
            if self.fault:
                self.rolling.forget()
            if self._stands_alone:
                self.fault = None  # photos lie far apart, and often share a time
        if view is None or water.blind or self.fault:
            self.rolling.withdraw_free()
            return self.rolling.snapshot(time_s)
        observation = self.observation = sight(water, view, self._settings)
        self.rolling.add(observation, view, time_s, strayed_m)
        grid = self.rolling.snapshot(time_s)
        if self._survey is not None:
            self._survey.record(grid, observation, self.rolling.marked_at(time_s))
        self._vouch_for_bow(grid, view, observation, time_s)
        return grid

    def _vouch_for_bow(
        self, grid: Grid, view: View, observation: GridObservation, time_s: float
    ) -> None:
        """So that a boat can start. Whatever was seen to slip under the bow forbids it."""
        corner = (grid.row, grid.column)
        own, seen = overlap(corner, grid.cells.shape, observation.corner, observation.clear.shape)

        def on_grid(layer: Mask) -> Mask:
            placed = np.zeros(grid.cells.shape, bool)
            placed[own] = layer[seen]
            return placed

        blocked = on_grid(observation.blocked)
        strip = bow_strip(grid, blocked | on_grid(observation.clear), view, self._settings.beam_m)
        if strip is None or self.rolling.suspected_since(strip, time_s - _BOW_MEMORY_S):
            return
        if not blocked[strip].any() and not (grid.cells[strip] == OCCUPIED).any():
            grid.cells[strip] = FREE


def single_frame_grid(water: Segmentation, view: View | None, settings: GridConfig) -> Grid:
    """For a boat with no pose, whose frames cannot be laid over one another."""
    return Mapper(settings, stands_alone=True).update(water, view, 0.0)
