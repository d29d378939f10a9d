"""The shapes on the report's map, in SVG's terms: metres, with y running down."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats
from thalweg.geometry.geodesy import LocalFrame, distance_m
from thalweg.mapping.grid import UNKNOWN, Grid
from thalweg.reporting.drawing import paint_cells
from thalweg.sources.series import Series
from thalweg.spills.records import WASTE, Spill, Stretch

_LEAST_SPAN_M = 12.0
_REACH_M = 50_000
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
        self.doubts: list[tuple[float, float]] = []  # where something was set aside
        self._water: list[BaseGeometry] = []
        self._corners: list[Floats] = []

    def add_grid(self, whole: Grid, datum: LocalFrame | None = None) -> None:
        """`datum` is the grid's, if that is not this chart's."""
        if datum and self.datum and datum is not self.datum:
            whole = _moved(whole, datum, self.datum)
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

    def add_track(self, lon_lat: Floats) -> None:
        self._add_line(shapely.LineString(np.vstack([lon_lat[:1], lon_lat])))

    def add_stretch(self, stretch: Stretch, with_track: bool) -> None:
        if with_track:
            self._add_line(stretch.track)
        if stretch.water:
            self._water.append(shapely.make_valid(self._placed(stretch.water)))

    def add_doubt(self, vehicle: BaseGeometry) -> None:
        x, y = self._placed(vehicle).coords[0]
        self.doubts.append((round(x, 2), round(y, 2)))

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


def chart_near(charts: list[Chart], lat: float, lon: float) -> Chart:
    """The first that reaches this place. If none does, one is added."""
    for chart in charts:
        if chart.datum and distance_m(chart.datum.lat, chart.datum.lon, lat, lon) < _REACH_M:
            return chart
    charts.append(Chart(LocalFrame(lat, lon)))
    return charts[-1]


def draw_track(charts: list[Chart], fixes: Series) -> None:
    """Each part goes on the chart of its own region, so no line joins two distant sites."""
    lat, lon = np.array(fixes.columns[:2])
    left = np.arange(len(fixes))
    while len(left):
        chart = chart_near(charts, lat[left[0]], lon[left[0]])
        assert chart.datum is not None
        is_near = np.hypot(*chart.datum.to_metres(lat[left], lon[left])) < _REACH_M
        is_near[0] = True
        near, left = left[is_near], left[~is_near]
        for run in np.split(near, np.flatnonzero(np.diff(near) > 1) + 1):
            chart.add_track(np.column_stack([lon[run], lat[run]]))


def _moved(grid: Grid, source: LocalFrame, target: LocalFrame) -> Grid:
    """Over one sheet, two flat maps differ by little more than a turn and a shift."""
    rows, columns = grid.cells.shape
    corners = np.array([[0, 0], [columns, 0], [0, rows], [columns, rows]])
    east_m, north_m = (corners * grid.cell_m + grid.origin_m).T
    moved = np.column_stack(target.to_metres(*source.to_degrees(east_m, north_m))) / grid.cell_m
    low, high = np.floor(moved.min(0)).astype(int), np.ceil(moved.max(0)).astype(int)
    before, after = ((at[:3] - 0.5).astype(np.float32) for at in (corners, moved - low))
    cells = cv2.warpAffine(
        grid.cells.view(np.uint8),
        cv2.getAffineTransform(before, after),
        (high - low).tolist(),
        flags=cv2.INTER_NEAREST,
        borderValue=(UNKNOWN % 256,),
    )
    return Grid(cells.view(np.int8), int(low[1]), int(low[0]), grid.cell_m)


def line_path(points: Floats) -> str:
    return "M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in points.tolist())


def outline_path(shape: BaseGeometry) -> str:
    rings = shapely.get_rings(shapely.get_parts(shape))
    return " ".join(line_path(shapely.get_coordinates(ring)) for ring in rings)
