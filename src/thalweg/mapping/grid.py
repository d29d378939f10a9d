"""A picture of the water, in the terms of ROS's OccupancyGrid."""

from dataclasses import dataclass

from thalweg.arrays import Mask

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
