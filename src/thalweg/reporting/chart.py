"""The shapes on the report's map, in SVG's terms: metres, with y running down."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats
from thalweg.geometry.geodesy import LocalFrame
from thalweg.mapping.grid import Grid
from thalweg.reporting.drawing import paint_cells
from thalweg.sources.series import Series
from thalweg.spills.records import WASTE, Spill, Stretch

_LEAST_SPAN_M = 12.0
_TRACK_TOLERANCE_M = 0.1


@dataclass(frozen=True)
class Marker:
    label: str
    x: float
    y: float
    uncertainty_m: float
    outline: str
    is_waste: bool


class Chart:
    """With a datum, north is up. Without one it is the boat's own frame, bow up."""

    def __init__(self, datum: LocalFrame | None, is_boat_frame: bool = False) -> None:
        self.datum, self.is_boat_frame = datum, is_boat_frame
        self.sheets: list[tuple[float, float, float, float, bytes]] = []
        self.tracks: list[str] = []
        self.markers: list[Marker] = []
        self._water: list[BaseGeometry] = []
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
            points = np.column_stack([lon, lat])
            self._add_line(shapely.LineString(np.vstack([points[:1], points])))

    def add_stretch(self, stretch: Stretch, with_track: bool) -> None:
        if with_track:
            self._add_line(stretch.track)
        if stretch.water:
            self._water.append(shapely.make_valid(self._placed(stretch.water)))

    def add_spill(self, spill: Spill, label: str) -> None:
        shape = self._placed(spill.geometry)
        (x, y), error_m = shape.centroid.coords[0], spill.attributes.uncertainty_m or 0.0
        self.markers.append(
            Marker(
                label, round(x, 2), round(y, 2), error_m, outline_path(shape), spill.kind == WASTE
            )
        )

    @cached_property
    def _seen(self) -> BaseGeometry:
        return shapely.union_all(self._water).buffer(0)

    @property
    def seen_m2(self) -> float:
        return float(self._seen.area)

    @property
    def coverage(self) -> str:
        return outline_path(self._seen)

    @cached_property
    def box(self) -> tuple[float, float, float, float] | None:
        """x, y, width and height, at 2:1. None for an empty chart."""
        if not self._corners:
            return None
        points = np.vstack(self._corners)
        (x, y), (across, down) = (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0)
        width = 1.15 * max(across, 2 * down, _LEAST_SPAN_M)
        return x - width / 2, y - width / 4, width, width / 2

    def _add_line(self, line: BaseGeometry) -> None:
        points = shapely.get_coordinates(self._placed(line).simplify(_TRACK_TOLERANCE_M))
        self.tracks.append(line_path(np.vstack([points[:1], points])))

    def _placed(self, shape: BaseGeometry) -> BaseGeometry:
        assert self.datum is not None
        placed = shapely.transform(self.datum.on_map(shape), lambda points: points * (1, -1))
        self._corners.append(np.reshape(placed.bounds, (2, 2)))
        return placed


def line_path(points: Floats) -> str:
    return "M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in points.tolist())


def outline_path(shape: BaseGeometry) -> str:
    rings = shapely.get_rings(shapely.get_parts(shape))
    return " ".join(line_path(shapely.get_coordinates(ring)) for ring in rings)
