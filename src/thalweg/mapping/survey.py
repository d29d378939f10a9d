"""The survey map: every cell of the trip, as it was last seen."""

import zlib
from collections.abc import Iterator

import numpy as np

from thalweg.arrays import Mask
from thalweg.mapping.grid import FREE, OCCUPIED, UNKNOWN, Grid, overlap
from thalweg.mapping.observation import GridObservation

_TILE = 256
_TILE_SHAPE = (_TILE, _TILE)
_MOST_OPEN_TILES = 64

Packed = dict[tuple[int, int], bytes]


class SurveyMap:
    def __init__(self, cell_m: float) -> None:
        self.cell_m = cell_m
        self._open: dict[tuple[int, int], Mask] = {}
        # Tiles left behind are compressed, so that memory stays level on a long trip.
        self._packed: Packed = {}
        self.begin()

    def begin(self) -> None:
        """Starts a recording. What is on the map already can no longer be retracted."""
        # Changed tiles, as they were: at the start, and at the last two confirmations.
        self._undo: list[Packed] = [{}, {}, {}]

    def confirm(self) -> None:
        """The pose has held good. That is known late, so it vouches only up to the last time."""
        first, older, newer = self._undo
        self._undo = [older | first, newer, {}]

    def retract(self, everything: bool = False) -> None:
        """Undoes what has not been confirmed, or all of this recording."""
        for earlier in reversed(self._undo[0 if everything else 1 :]):
            for key in earlier:
                self._open.pop(key, None)
            self._packed |= earlier
            earlier.clear()

    def record(self, live: Grid, observation: GridObservation, lasting: Mask) -> None:
        """Copies what this observation bears on. Of its obstacles, only the `lasting` ones."""
        own, seen = overlap(
            (live.row, live.column), live.cells.shape, observation.corner, observation.clear.shape
        )
        cells = live.cells[own]
        corner = (live.row + own[0].start, live.column + own[1].start)
        fresh = (observation.clear[seen] & (cells == FREE)) | lasting[own]
        blocked, hidden = observation.blocked[seen], observation.hidden[seen]
        for key in _keys(corner, cells.shape):
            part, place = overlap(
                corner, cells.shape, (key[0] * _TILE, key[1] * _TILE), _TILE_SHAPE
            )
            if fresh[part].any() or key in self._open or key in self._packed:
                if key not in self._undo[-1]:
                    self._undo[-1][key] = _packed(self._tile(key))
                tile = self._opened(key)[place]
                # Free water that is now covered may hold whatever covers it. And from afar,
                # an obstacle is often marked beyond its true place.
                tile[np.where(tile == OCCUPIED, hidden[part], blocked[part])] = UNKNOWN
                np.copyto(tile, cells[part], where=fresh[part])

    def sheets(self, most_cells: int) -> Iterator[Grid]:
        """The whole map, cropped to what is known, in as few pieces of that side as hold it."""
        keys = [*self._open, *self._packed]
        if not keys:
            return
        first = np.min(keys, axis=0)
        groups: dict[tuple[int, ...], list[tuple[int, int]]] = {}
        for key in sorted(keys, key=lambda key: abs(key[0]) + abs(key[1])):
            groups.setdefault(tuple((key - first) // (most_cells // _TILE)), []).append(key)
        for group in groups.values():
            low, high = np.min(group, axis=0) * _TILE, (np.max(group, axis=0) + 1) * _TILE
            cells = np.full(high - low, UNKNOWN, np.int8)
            for key in group:
                row, column = np.multiply(key, _TILE) - low
                cells[row : row + _TILE, column : column + _TILE] = self._tile(key)
            if sheet := Grid(cells, int(low[0]), int(low[1]), self.cell_m).cropped():
                yield sheet

    def _tile(self, key: tuple[int, int]) -> Mask:
        if key in self._packed:
            return np.frombuffer(zlib.decompress(self._packed[key]), np.int8).reshape(_TILE_SHAPE)
        return self._open.get(key, np.full(_TILE_SHAPE, UNKNOWN, np.int8))

    def _opened(self, key: tuple[int, int]) -> Mask:
        if key not in self._open:
            if len(self._open) >= _MOST_OPEN_TILES:
                oldest = next(iter(self._open))
                self._packed[oldest] = _packed(self._open.pop(oldest))
            self._open[key] = self._tile(key).copy()
            self._packed.pop(key, None)
        return self._open[key]


def _packed(tile: Mask) -> bytes:
    return zlib.compress(tile.tobytes(), 1)


def _keys(corner: tuple[int, int], shape: tuple[int, ...]) -> list[tuple[int, int]]:
    rows, columns = (
        range(start // _TILE, (start + length - 1) // _TILE + 1)
        for start, length in zip(corner, shape, strict=True)
    )
    return [(row, column) for row in rows for column in columns]
