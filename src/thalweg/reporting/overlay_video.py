"""overlay.mp4: what the models saw, beside the live grid."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from thalweg.arrays import Image
from thalweg.config import GridConfig
from thalweg.file_names import printable
from thalweg.inference.segmentation import Segmentation
from thalweg.mapping.grid import UNKNOWN, Grid
from thalweg.reporting import drawing
from thalweg.reporting.video_writer import VideoWriter
from thalweg.sources.recording import Frame

_HEIGHT_PX = 480
_MOST_WIDTH_PX = 1280
_SHOWN_M = 20.0
_RING_M = 5
_BOAT_AT = (0.5, 0.78)
_LONGEST_PAUSE_S = 1.0
_INK = (50, 55, 60)


@dataclass(frozen=True, eq=False)
class Layers:
    """What goes over and beside a frame."""

    water: Segmentation | None
    spill: Segmentation | None
    grid: Grid | None
    boat: tuple[float, float, float]  # east, north and yaw, in the grid
    caption: str


class OverlayVideo:
    def __init__(self, path: Path, settings: GridConfig) -> None:
        self._path, self._shown_m = path, min(_SHOWN_M, settings.size_m)
        self._writer: VideoWriter | None = None
        self._width = 0
        self._played_s, self._last_s = 0.0, math.nan

    def add(self, frame: Frame, layers: Layers) -> None:
        shape = frame.size[0] / frame.size[1]
        self._width = self._width or min(max(round(_HEIGHT_PX * shape / 2), 1) * 2, _MOST_WIDTH_PX)
        picture = frame.picture((self._width, _HEIGHT_PX))
        panels = [drawing.overlay(picture, layers.water, layers.spill)]
        if layers.grid is not None:
            panels.append(self._grid_panel(layers.grid, layers))
        image = np.hstack(panels)
        if self._writer is None:
            self._writer = VideoWriter(self._path, (image.shape[1], _HEIGHT_PX))
        else:
            pause_s = frame.time_s - self._last_s
            self._played_s += pause_s if 0 < pause_s < _LONGEST_PAUSE_S else _LONGEST_PAUSE_S
        self._last_s = frame.time_s
        self._writer.add(image, self._played_s)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()

    def _grid_panel(self, grid: Grid, layers: Layers) -> Image:
        """Bow up, to match the picture beside it."""
        east_m, north_m, yaw_rad = layers.boat
        px_per_m = _HEIGHT_PX / self._shown_m
        boat = np.multiply(_BOAT_AT, _HEIGHT_PX).astype(int)
        sin, cos = math.sin(yaw_rad), math.cos(yaw_rad)
        turn = np.array([[sin, -cos], [-cos, -sin]]) / (px_per_m * grid.cell_m)
        centre = (np.subtract((east_m, north_m), grid.origin_m)) / grid.cell_m - 0.5
        cells = cv2.warpAffine(
            grid.cells.view(np.uint8),
            np.column_stack([turn, centre - turn @ boat]),
            (_HEIGHT_PX, _HEIGHT_PX),
            flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
            borderValue=(UNKNOWN % 256,),
        )
        panel = drawing.paint_cells(cells[::-1])
        x, y = boat.tolist()
        for ring_m in range(_RING_M, int(self._shown_m), _RING_M):
            radius = round(ring_m * px_per_m)
            cv2.circle(panel, (x, y), radius, (170, 170, 165), 1, cv2.LINE_AA)
            _label(panel, f"{ring_m} m", (x + 4, y - radius + 14))
        cv2.fillPoly(panel, [boat + np.array([[0, -8], [6, 10], [-6, 10]])], _INK, cv2.LINE_AA)
        _label(panel, printable(layers.caption), (8, _HEIGHT_PX - 10))
        return panel


def _label(panel: Image, text: str, at: tuple[int, int]) -> None:
    cv2.putText(panel, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.45, _INK, 1, cv2.LINE_AA)
