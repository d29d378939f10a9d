"""The strip under the bow, which the camera can never see.

It counts as free so that a boat can start, but only while the water just beyond it is free, and
nothing was seen to slip into it or could have done so unseen.
"""

import math
from functools import cache

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.config import GridConfig
from thalweg.geometry.view import View
from thalweg.mapping.continuity import Stride
from thalweg.mapping.grid import FREE, OCCUPIED, Grid, distance_inside
from thalweg.mapping.observation import GridObservation
from thalweg.mapping.rolling import RollingGrid

MEMORY_S = 60.0
_BEYOND_M = 0.8
# A longer strip could hide a whole obstacle that drifted in from the side.
_LONGEST_M = 3.0
# A jump in slow fixes goes on as a false velocity until the next fix.
_SETTLING_S = 1.5

Cells = tuple[Floats, Floats]  # rows and columns


class BowGuard:
    def __init__(self, settings: GridConfig, rolling: RollingGrid) -> None:
        self._settings, self._rolling = settings, rolling
        self._last: tuple[GridObservation, View] | None = None
        self._has_missed = False  # a frame, since the last one that was mapped
        self._suspected_s = -math.inf  # the strip's, at that frame
        self._unsettled_until_s = -math.inf
        self.is_unwatched = False

    def note_missed_frame(self) -> None:
        """For a frame that is blind or lost, or that has something near the bow and no place."""
        self._has_missed = True

    def note_jump(self) -> None:
        """What is known nearby may now be anywhere about the boat."""
        layers, now_s = self._rolling.layers, self._rolling.clock_s
        middle, reach = self._rolling.shape[0] // 2, round(_LONGEST_M / self._settings.cell_m)
        near = (slice(max(middle - reach, 0), middle + reach + 1),) * 2
        if max(layers.suspected_s[near].max(), layers.unwatched_s[near].max()) >= now_s - MEMORY_S:
            self._unsettled_until_s = now_s + _SETTLING_S

    def allow_for_missed_frames(self, view: View, stride: Stride) -> None:
        """Suspects each cell that something could have reached since the last mapped frame."""
        rolling = self._rolling
        if rolling.clock_s <= self._unsettled_until_s:
            rolling.layers.unwatched_s[:] = rolling.clock_s
        elif self._has_missed:
            reach_m = (self._settings.debris_mps + view.drift_mps) * stride.elapsed_s
            room_m = distance_inside(self._known_to_be_empty(view)) * self._settings.cell_m
            is_reached = room_m <= reach_m + abs(stride.correction_m) + self._settings.cell_m
            rolling.layers.unwatched_s[is_reached] = rolling.clock_s
        self._has_missed = False

    def vouch(self, grid: Grid, observation: GridObservation, view: View, stride: Stride) -> None:
        """Frees the strip in `grid`, if it may."""
        self._last, self.is_unwatched = (observation, view), False
        blocked = observation.on(grid, observation.blocked)
        in_sight = blocked | observation.on(grid, observation.clear)
        if (found := _strip(grid, in_sight, view, self._settings.beam_m)) is None:
            return
        (strip, beyond), layers = found, self._rolling.layers
        if abs(stride.correction_m) > self._settings.cell_m / 2:
            # Whether the boat or only its position moved, what was under the bow may still be.
            layers.suspected_s[strip] = np.maximum(layers.suspected_s[strip], self._suspected_s)
        self._suspected_s, since_s = (
            layers.suspected_s[strip].max(),
            self._rolling.clock_s - MEMORY_S,
        )
        self.is_unwatched = bool(layers.unwatched_s[strip].max() >= since_s)
        is_taken = (
            self._suspected_s >= since_s
            or blocked[strip].any()
            or (grid.cells[strip] == OCCUPIED).any()
        )
        if not is_taken and not self.is_unwatched and (grid.cells[beyond] == FREE).all():
            grid.cells[strip] = FREE

    def _known_to_be_empty(self, view: View) -> Mask:
        """What was last clear and, if the boat has kept still, the water round it."""
        grid = self._rolling.snapshot()
        if self._last is None:
            return np.zeros(grid.cells.shape, bool)
        observation, earlier = self._last
        moved_m = math.hypot(view.east_m - earlier.east_m, view.north_m - earlier.north_m)
        turned_rad = np.linalg.norm(
            view.world_from_camera[:2, 2] - earlier.world_from_camera[:2, 2]
        )
        radius_m = _LONGEST_M * (1 - float(turned_rad)) - 2 * moved_m
        empty = observation.on(grid, observation.clear)
        if radius_m > 0:
            row, column = grid.index_of(np.array(earlier.east_m), np.array(earlier.north_m))
            radius = round(radius_m / grid.cell_m)
            cv2.circle(empty.view(np.uint8), (int(column), int(row)), radius, (1,), cv2.FILLED)
        return empty & ~observation.on(grid, observation.blocked | observation.contact)


def is_bow_clear(water: Mask, hull: Mask | None) -> bool:
    """From an upright image alone: whether its lowest quarter, above any hull, is all water."""
    if hull is None:
        return bool(water[-len(water) // 4 :].all())
    lowest = np.append(np.flatnonzero(hull.any(axis=1)), len(water))[0]
    return bool((water | hull)[max(lowest - len(water) // 4, len(water) * 5 // 8) :].all())


def _strip(grid: Grid, in_sight: Mask, view: View, beam_m: float) -> tuple[Cells, Cells] | None:
    """The cells of the unseen strip ahead, and those just beyond it."""
    middle = min(max(round(view.lens.cx), 0), view.lens.width - 1)
    edges = view.water_points_of(view.lens.rays[[0, -1], middle])
    edges -= (view.east_m, view.north_m)
    ranges_m = np.fmin(np.hypot(*edges.T), math.inf)
    if not beam_m or ranges_m.min() > _LONGEST_M:
        return None
    east, north = edges[ranges_m.argmin()] / max(ranges_m.min(), 1e-6)
    step_m = grid.cell_m / 2
    ahead, aside = _lattice(step_m, beam_m)
    rows, columns = grid.index_of(
        view.east_m + ahead * east - aside * north, view.north_m + ahead * north + aside * east
    )
    # The strip ends past the last place where the frame's edge or the hull cuts it.
    is_cut = ~in_sight[rows, columns].all(axis=1) & (ahead[:, 0] <= _LONGEST_M)
    end = np.flatnonzero(is_cut).max(initial=0) + 1
    beyond = slice(end, end + round(_BEYOND_M / step_m))
    return (rows[:end], columns[:end]), (rows[beyond], columns[beyond])


@cache
def _lattice(step_m: float, beam_m: float) -> tuple[Floats, Floats]:
    ahead = np.arange(0, _LONGEST_M + _BEYOND_M + step_m, step_m)[:, None]
    return ahead, np.linspace(-beam_m / 2, beam_m / 2, math.ceil(beam_m / step_m) + 1)
