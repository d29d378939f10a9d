"""The shapes on the report's map, in SVG's terms: metres, with y running down."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from thalweg.arrays import Floats
from thalweg.geometry.geodesy import LocalFrame
from thalweg.mapping.grid import Grid
from thalweg.pipeline.drawing import paint_cells
from thalweg.sources.series import Series
from thalweg.spills.log import Spill

_LEAST_SPAN_M = 12.0
_TRACK_TOLERANCE_M = 0.1


@dataclass(frozen=True)
class Marker:
    id: int
    x: float
    y: float
    uncertainty_m: float
    outline: str


class Chart:
    """With a datum, north is up. Without one it is the boat's own frame, bow up."""

    def __init__(self, datum: LocalFrame | None, is_boat_frame: bool = False) -> None:
        self.datum, self.is_boat_frame = datum, is_boat_frame
        self.sheets: list[tuple[float, float, float, float, bytes]] = []
        self.tracks: list[list[list[float]]] = []
        self.markers: list[Marker] = []
        self._corners: list[Floats] = []

    def add_grid(self, whole: Grid) -> None:
        if (grid := whole.cropped()) is None:
            return
        picture, (rows, columns) = paint_cells(grid.cells), grid.cells.shape
        west, north = grid.column * grid.cell_m, (grid.row + rows) * grid.cell_m
        x, y, width, height = west, -north, columns * grid.cell_m, rows * grid.cell_m
        if self.is_boat_frame:
            picture, (x, y, width, height) = np.rot90(picture), (y, -x - width, height, width)
            self._corners.append(np.zeros((1, 2)))
        png = cv2.imencode(".png", picture[..., ::-1], [cv2.IMWRITE_PNG_COMPRESSION, 6])[1]
        self.sheets.append((x, y, width, height, png.tobytes()))
        self._corners.append(np.array([[x, y], [x + width, y + height]]))

    def add_track(self, fixes: Series) -> None:
        if self.datum is not None and len(fixes):
            lat, lon, _ = fixes.columns
            points = self._points(np.column_stack([lon, lat]))
            line = shapely.LineString(np.vstack([points[:1], points]))
            kept = shapely.get_coordinates(line.simplify(_TRACK_TOLERANCE_M))
            self.tracks.append(kept.round(2).tolist())
            self._corners.append(kept)

    def add_spill(self, spill: Spill) -> None:
        if self.datum is None or spill.geometry is None:
            return
        shape = shapely.transform(spill.geometry, self._points)
        rings = shapely.get_rings(shapely.get_parts(shape))
        outline = " ".join("M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in r.coords) for r in rings)
        centre, error_m = shape.centroid, spill.attributes.uncertainty_m or 0.0
        self.markers.append(Marker(spill.id, centre.x, centre.y, error_m, outline))
        self._corners.append(shapely.get_coordinates(shape))

    @property
    def box(self) -> tuple[float, float, float, float] | None:
        """x, y, width and height, at 2:1. None for an empty chart."""
        if not self._corners:
            return None
        points = np.vstack(self._corners)
        (x, y), (across, down) = (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0)
        width = 1.15 * max(across, 2 * down, _LEAST_SPAN_M)
        return x - width / 2, y - width / 4, width, width / 2

    @staticmethod
    def scale_bar_m(width_m: float) -> float:
        decade = 10 ** math.floor(math.log10(width_m / 5))
        return max(step * decade for step in (1, 2, 5) if step * decade <= width_m / 5)

    def _points(self, lon_lat: Floats) -> Floats:
        assert self.datum is not None
        east, north = self.datum.to_metres(lon_lat[:, 1], lon_lat[:, 0])
        return np.column_stack([east, np.negative(north)])
