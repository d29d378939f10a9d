"""The patch under the bow, which the camera can never see."""

import math

import numpy as np

from thalweg.arrays import Floats
from thalweg.geometry.view import View
from thalweg.mapping.grid import FREE, Grid

_BEYOND_M = 0.8
# A longer patch could hide a whole obstacle that drifted in from the side.
_LONGEST_M = 3.0


def bow_strip(grid: Grid, view: View, beam_m: float) -> tuple[Floats, Floats] | None:
    """The cells of the unseen strip ahead, if the water just beyond it is free."""
    lens = view.lens
    edges = view.water_points_of(lens.rays[[0, -1], round(lens.cx)]) - (view.east_m, view.north_m)
    ranges_m = np.nan_to_num(np.hypot(*edges.T), nan=math.inf)
    # Farther out where a narrow lens does not yet span the beam, and past the cells it cuts.
    blind_m = max(ranges_m.min(), beam_m * lens.fx / lens.width) + 2 * grid.cell_m
    if not beam_m or blind_m > _LONGEST_M:
        return None
    east, north = edges[ranges_m.argmin()] / max(ranges_m.min(), 1e-6)

    def strip(start_m: float, end_m: float) -> tuple[Floats, Floats]:
        ahead = np.arange(start_m, end_m, grid.cell_m / 2)[:, None]
        aside = np.linspace(-beam_m / 2, beam_m / 2, math.ceil(2 * beam_m / grid.cell_m) + 1)
        return grid.index_of(
            view.east_m + ahead * east - aside * north, view.north_m + ahead * north + aside * east
        )

    is_open = (grid.cells[strip(blind_m, blind_m + _BEYOND_M)] == FREE).all()
    return strip(-beam_m / 2, blind_m) if is_open else None
