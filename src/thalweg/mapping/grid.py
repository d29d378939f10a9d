"""A picture of the water, in the terms of ROS's OccupancyGrid."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from thalweg.arrays import Floats, Mask

FREE = 0
OCCUPIED = 100
UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Grid:
    """A window of `FREE`, `OCCUPIED` and `UNKNOWN` cells. Rows run north and columns east.

    `row` and `column` count cells from the map's origin to the first cell.

    >>> grid = Grid(np.array([[FREE, OCCUPIED]], np.int8), row=0, column=0, cell_m=0.5)
    >>> grid.at(0.7, 0.2) == OCCUPIED, grid.at([0.2, 9], 0.2).tolist()
    (True, [0, -1])
    """

    cells: Mask  # int8
    row: int
    column: int
    cell_m: float

    @property
    def origin_m(self) -> tuple[float, float]:
        """East and north of the first cell's outer corner."""
        return self.column * self.cell_m, self.row * self.cell_m

    def at(self, east_m: ArrayLike, north_m: ArrayLike) -> Any:
        """The state at a point, or an array of them for arrays of points. UNKNOWN outside."""
        rows, columns = np.broadcast_arrays(
            np.floor(np.asarray(north_m, float) / self.cell_m) - self.row,
            np.floor(np.asarray(east_m, float) / self.cell_m) - self.column,
        )
        height, width = self.cells.shape
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        states = np.full(rows.shape, UNKNOWN, np.int8)
        states[inside] = self.cells[rows[inside].astype(int), columns[inside].astype(int)]
        return states if states.ndim else int(states)

    def blanked(self) -> "Grid":
        """The same window, with every cell unknown."""
        return replace(self, cells=np.full_like(self.cells, UNKNOWN))

    def cropped(self) -> "Grid | None":
        """Without its unknown margins. None if nothing is known."""
        left, top, width, height = cv2.boundingRect((self.cells != UNKNOWN).view(np.uint8))
        known = self.cells[top : top + height, left : left + width]
        return Grid(known, self.row + top, self.column + left, self.cell_m) if width else None

    def index_of(self, east_m: Floats, north_m: Floats) -> tuple[Floats, Floats]:
        """The rows and columns of points, or of the nearest edge for points outside."""
        rows = np.floor(north_m / self.cell_m).astype(int) - self.row
        columns = np.floor(east_m / self.cell_m).astype(int) - self.column
        return rows.clip(0, self.cells.shape[0] - 1), columns.clip(0, self.cells.shape[1] - 1)


Box = tuple[slice, slice]


def overlap(
    corner: tuple[int, int], shape: tuple[int, ...], other: tuple[int, int], extent: tuple[int, ...]
) -> tuple[Box, Box]:
    """The cells that two arrays share, as an index into each, given their corners and shapes."""
    own, theirs = [], []
    for start, length, other_start, other_length in zip(corner, shape, other, extent, strict=True):
        low = max(start, other_start)
        high = max(min(start + length, other_start + other_length), low)
        own.append(slice(low - start, high - start))
        theirs.append(slice(low - other_start, high - other_start))
    return (own[0], own[1]), (theirs[0], theirs[1])


def distance_inside(region: Mask) -> Floats:
    """From each cell to the nearest that is outside the region or the array, in cells."""
    if not region.size:
        return np.zeros(region.shape, np.float32)
    padded = cv2.copyMakeBorder(region.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(0,))
    return cv2.distanceTransform(padded, cv2.DIST_L2, 5)[1:-1, 1:-1]
