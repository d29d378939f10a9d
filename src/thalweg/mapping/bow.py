"""The patch under the bow, which the camera can never see."""

import math
from functools import cache

import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.geometry.view import View
from thalweg.mapping.grid import FREE, Grid

_BEYOND_M = 0.8
# A longer patch could hide a whole obstacle that drifted in from the side.
_LONGEST_M = 3.0


def bow_strip(
    grid: Grid, in_sight: Mask, view: View, beam_m: float
) -> tuple[Floats, Floats] | None:
    """The cells of the unseen strip ahead, if the water just beyond it is free."""
    edges = view.water_points_of(view.lens.rays[[0, -1], round(view.lens.cx)])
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
    is_open = (grid.cells[rows[beyond], columns[beyond]] == FREE).all()
    return (rows[:end], columns[:end]) if is_open else None


@cache
def _lattice(step_m: float, beam_m: float) -> tuple[Floats, Floats]:
    ahead = np.arange(0, _LONGEST_M + _BEYOND_M + step_m, step_m)[:, None]
    return ahead, np.linspace(-beam_m / 2, beam_m / 2, math.ceil(beam_m / step_m) + 1)
