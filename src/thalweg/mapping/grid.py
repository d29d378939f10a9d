"""A picture of the water, in the terms of ROS's OccupancyGrid."""

from dataclasses import dataclass

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask

FREE = 0
OCCUPIED = 100
UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Grid:
    """Rows run north and columns east. `row` and `column` count cells from the frame's origin."""

    cells: Mask  # int8
    row: int
    column: int
    cell_m: float

    @property
    def origin_m(self) -> tuple[float, float]:
        """East and north of the first cell's outer corner."""
        return self.column * self.cell_m, self.row * self.cell_m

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
