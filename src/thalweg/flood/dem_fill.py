"""Tells the fill that a DEM does not declare from ground and water that really are level."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask

WaterAt = Callable[[Floats, Floats], Mask]  # the water mask's codes at rows and columns of the DEM

# Beyond the Dead Sea and Everest, a value can only be fill.
LOWEST_M, HIGHEST_M = -500, 9000
_USUAL_FILLS = (0, -1, -9, -99, -999, -9999, -32767, -32768, 255, 999, 9999, 32767, 65535)
_LEAST_RIM_SHARE = 0.05
_SAME_M = 1e-3
# How far real terrain steps up from something level.
_KERB_M, _QUAY_M, _SEA_CLIFF_M, _GORGE_M = 0.5, 5.0, 30.0, 90.0
_LEAST_WALL_SLOPE = 0.3
_ABRUPT = 3  # times as steep as the terrain
_MOST_SAMPLES = 200_000
_MOST_JUDGED_ALONE = 6
_WIDEST_BLEND_CELLS, _WIDEST_SPECK_BLEND_CELLS = 250, 8
_WALL_REACH_CELLS, _WIDEST_PIT_WALL_CELLS, _MOST_HOLES = 12, 100, 500
_STRIP_ROWS = 256
_SIDES = ((0, 1), (0, -1), (1, 0), (-1, 0))
_SQUARE = np.ones((3, 3), np.uint8)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@dataclass(frozen=True)
class Storage:
    """How a DEM's numbers stand for heights."""

    scale_m: float
    offset_m: float
    is_whole: bool
    cell_m: float


def remove_fill(heights_m: Floats, storage: Storage, water_at: WaterAt) -> set[float]:
    """Sets fill to NaN, with the ground that resampling blended into it. Gives the fill's values.

    Fill is one value that the terrain drops to abruptly. Unless that drop is huge, the picture must
    also speak against it: a harbour is level and walled too, but it is water, and ends at the wall.
    """
    usual_m = (np.array(_USUAL_FILLS, np.float32) * storage.scale_m + storage.offset_m).tolist()
    found = set()

    def judge(value_m: float, top: int = 0, left: int = 0, size: tuple[int, ...] = ()) -> None:
        height, width = size or heights_m.shape
        part_m = heights_m[top : top + height, left : left + width]
        tolerance_m = _SAME_M * max(abs(value_m) / 100, 1)
        is_level = (part_m >= value_m - tolerance_m) & (part_m <= value_m + tolerance_m)
        is_ground, fill = np.isfinite(part_m) & ~is_level, np.zeros_like(is_level)
        for patch in _patches(is_level):
            edge = _Edge(part_m, is_ground, patch, value_m, storage)
            if not LOWEST_M <= value_m <= HIGHEST_M or edge.is_fill(
                value_m in usual_m, lambda rows, columns: water_at(rows + top, columns + left)
            ):
                fill |= edge.with_blend()
                found.add(value_m)
        part_m[fill] = np.nan

    suspects_m = _suspects_m(heights_m, usual_m)
    for value_m in suspects_m:
        judge(value_m)
    heights_m[(heights_m < LOWEST_M) | (heights_m > HIGHEST_M)] = np.nan
    for value_m, top, left, size in _walled_patches(heights_m):
        if value_m not in suspects_m:
            judge(value_m, top, left, size)
    return found


def _walled_patches(heights_m: Floats) -> list[tuple[float, int, int, tuple[int, int]]]:
    """Level patches with a drop nearly all round: each one's value, and a box of its surroundings.

    A box is its top, its left and its size. This is a quick sieve, which lets steep shores through.
    """
    is_level = np.isfinite(heights_m)
    for top in range(0, len(heights_m), _STRIP_ROWS):
        strip_m = np.nan_to_num(heights_m[max(top - 1, 0) : top + _STRIP_ROWS + 1], nan=HIGHEST_M)
        steps_m = cv2.morphologyEx(strip_m, cv2.MORPH_GRADIENT, _SQUARE)[min(top, 1) :]
        is_level[top : top + _STRIP_ROWS] &= steps_m[:_STRIP_ROWS] <= _SAME_M
    if not is_level.any():
        return []
    rim = np.nonzero(is_level & ~cv2.erode(is_level.view(np.uint8), _SQUARE).view(bool))
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(is_level.view(np.uint8))
    labels, own_m = labels[rim], heights_m[rim]
    above_m, below_m = np.zeros_like(own_m), np.zeros_like(own_m)
    for reach in (2, _WALL_REACH_CELLS // 2, _WALL_REACH_CELLS):
        for down, across in _SIDES:
            rise_m = _beside(heights_m, rim[0], rim[1], reach * down, reach * across) - own_m
            above_m, below_m = np.fmax(above_m, rise_m), np.fmax(below_m, -rise_m)
    # A terrace on a hillside has ground both above and below it.
    is_walled = np.abs(above_m - below_m) > np.maximum(_QUAY_M, np.minimum(above_m, below_m))
    walled = np.flatnonzero(
        np.bincount(labels, is_walled, count) > 0.75 * np.bincount(labels, None, count)
    )
    values_m, drops_m = np.zeros(count), np.bincount(labels, np.abs(above_m - below_m), count)
    values_m[labels] = own_m
    found = []
    for label in walled[np.argsort(-drops_m[walled])][:_MOST_HOLES]:
        left, top, width, height, _ = boxes[label].tolist()
        spare = 4 * _WALL_REACH_CELLS
        size = (min(top, spare) + height + spare, min(left, spare) + width + spare)
        found.append((float(values_m[label]), max(top - spare, 0), max(left - spare, 0), size))
    return found


def remove_pits(ground_m: Floats, is_bottom: Mask) -> None:
    """Sets the bottoms of pits to NaN, with their walls and any ripples of resampling around."""
    is_known = np.isfinite(ground_m)
    steps_m = cv2.morphologyEx(np.nan_to_num(ground_m), cv2.MORPH_GRADIENT, _SQUARE)
    steps_m *= cv2.erode(is_known.view(np.uint8), _SQUARE)
    terrain_step_m = _quantile(_thinned(steps_m[(steps_m > 0) & ~is_bottom]), 0.5)
    is_steep = is_bottom | (steps_m > _ABRUPT * terrain_step_m)
    count, labels = cv2.connectedComponents(cv2.dilate(is_steep.view(np.uint8), _SQUARE))
    is_pit = (np.bincount(labels[is_bottom], None, count) > 0)[labels]
    # A real slope that runs into the pit is followed only so far.
    is_pit &= cv2.dilate(is_bottom.view(np.uint8), _SQUARE, iterations=_WIDEST_PIT_WALL_CELLS) > 0
    ground_m[cv2.dilate(is_pit.view(np.uint8), _SQUARE, iterations=2) > 0] = np.nan


def _suspects_m(heights_m: Floats, usual_m: list[float]) -> list[float]:
    """The usual fills, and whatever else is impossible, or the same along much of the rim."""
    rim_m = np.concatenate([heights_m[0], heights_m[-1], heights_m[:, 0], heights_m[:, -1]])
    impossible_m = heights_m[(heights_m < LOWEST_M) | (heights_m > HIGHEST_M)]
    suspects_m = {value_m for value_m in usual_m if (heights_m == value_m).any()}
    for sample_m in (rim_m, _thinned(impossible_m)):
        values_m, counts = np.unique(sample_m[np.isfinite(sample_m)], return_counts=True)
        suspects_m.update(values_m[counts > max(_LEAST_RIM_SHARE * len(sample_m), 1)].tolist())
    return sorted(suspects_m, key=abs, reverse=True)


def _patches(mask: Mask) -> Iterator[Mask]:
    """The largest connected parts one by one, and then the rest together."""
    _, labels, measures, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    cells, rest = measures[1:, cv2.CC_STAT_AREA], mask.copy()
    for index in np.argsort(-cells)[:_MOST_JUDGED_ALONE]:
        if cells[index] > mask.size / 1000:
            patch = labels == index + 1
            rest &= ~patch
            yield patch
    if rest.any():
        yield rest


class _Edge:
    """How the terrain meets a level patch, measured on rings of cells around it."""

    def __init__(
        self, heights_m: Floats, is_ground: Mask, patch: Mask, value_m: float, storage: Storage
    ) -> None:
        self._heights_m, self._patch, self._value_m = heights_m, patch, value_m
        self._is_ground, self._cell_m = is_ground, storage.cell_m
        # Sloping ground passes through every value, a cell or a thread at a time.
        self._is_solid = bool(cv2.erode(patch.view(np.uint8), np.ones((4, 4), np.uint8)).any())
        self._rings = cv2.distanceTransform(
            (~patch).view(np.uint8), cv2.DIST_L1, 3, dstType=cv2.CV_8U
        )
        cells = _cells(is_ground)
        rings, steps_m = self._rings[cells], self._steps_m(*cells)
        # Terrain enlarged from coarse cells, or made from contours, is all level patches and walls.
        self._terrace_m = _quantile(
            steps_m[(steps_m > _SAME_M) & (rings >= _quantile(rings, 0.25))]
        )
        self._terrain_step_m = max(
            _quantile(steps_m[rings >= _quantile(rings)]),
            _quantile(steps_m, 0.5),
            storage.is_whole * storage.scale_m / 2,
        )
        self._widest = _WIDEST_BLEND_CELLS if self._is_solid else _WIDEST_SPECK_BLEND_CELLS
        order = np.argsort(rings, kind="stable")
        starts = np.searchsorted(rings[order], range(2, self._widest + 1))
        # The step off the patch, and then the step from each ring onwards.
        self._profile_m = np.array(
            [
                _quantile(np.abs(self._rises_m(1)[0])),
                _quantile(self._steps_m(*self._rises_m(1)[1])),
                *map(_quantile, np.split(steps_m[order], starts)[1:-1]),
                0,
            ]
        )
        self._blend_cells = self._blend_width()
        self._rise_m = self._rises_m(self._blend_cells + 1)[0]

    def is_fill(self, is_usual: bool, water_at: WaterAt) -> bool:
        """`is_usual` says whether the patch's value is one that fill often has."""
        if not len(self._rise_m):
            return is_usual and not self._is_ground.any()
        steepest_m = self._profile_m.max()
        if steepest_m <= _ABRUPT * self._terrain_step_m:
            return False
        is_sunk = np.median(self._rise_m) > 0
        rise_m = self._rise_m if is_sunk else -self._rise_m
        # Land comes down to real water somewhere, so a wall is as high as its lowest stretch.
        wall_m = _quantile(rise_m, 0.1 if self._is_solid else 0.35)
        if steepest_m < _LEAST_WALL_SLOPE * self._cell_m:
            wall_m = 0
        # Steps of a metre are only rounding, which must not hide a usual fill.
        is_terrace = min(wall_m, steepest_m) <= _ABRUPT * self._terrace_m
        if is_terrace and (not is_usual or self._terrace_m > 1):
            return False
        if wall_m > (_SEA_CLIFF_M if is_usual else _GORGE_M):
            return True
        if not self._is_solid:
            return bool(is_usual and wall_m > _QUAY_M and self._blend_cells <= 2)
        codes = water_at(*_cells(self._patch))
        # Of the patch, what is dry though it is sunk, or wet though it is raised.
        against = np.count_nonzero(codes == (0 if is_sunk else 1)) / max((codes <= 1).sum(), 1)
        beyond = water_at(*self._rises_m(self._blend_cells + 2)[1])
        is_shore = np.count_nonzero(beyond == 0) > np.count_nonzero(beyond == 1)
        if not is_usual:
            return bool(wall_m > _QUAY_M and (against > 0.25 or (is_sunk and not is_shore)))
        is_stepped = np.percentile(np.abs(self._rise_m), 70) > _KERB_M
        return bool((against > 0.1 and is_stepped) or (wall_m > _QUAY_M and not is_shore))

    def with_blend(self) -> Mask:
        fill = self._rings <= self._blend_cells
        if self._is_solid and self._blend_cells and _quantile(np.abs(self._rise_m)) > _SEA_CLIFF_M:
            # Where the fill was narrow, the blend is all that is left of it.
            steps_m = cv2.morphologyEx(np.nan_to_num(self._heights_m), cv2.MORPH_GRADIENT, _CROSS)
            is_steep = steps_m > max(self._profile_m[1:].max() / 4, 10 * self._terrain_step_m)
            is_steep &= cv2.erode(self._is_ground.view(np.uint8), _CROSS).view(bool)
            reach = self._blend_cells // 2
            fill |= cv2.dilate(is_steep.view(np.uint8), _CROSS, iterations=reach).view(bool)
        return fill

    def _blend_width(self) -> int:
        """The ramp, and the ripples that cubic resampling leaves as far again beyond it."""
        profile_m, peak = self._profile_m, int(self._profile_m.argmax())
        ramp = peak + int(np.argmax(profile_m[peak:] <= profile_m[peak] / 4))
        calm_m = max(_ABRUPT * self._terrain_step_m, profile_m[1:].max() / 500)
        width = int(np.flatnonzero(profile_m[: 2 * ramp + 2] > calm_m).max(initial=0))
        return min(width + (width + 3) // 4, self._widest)

    def _rises_m(self, ring: int) -> tuple[Floats, tuple[Floats, Floats]]:
        """Of a ring's cells above the patch, and which cells those are."""
        cells = _cells((self._rings == ring) & self._is_ground)
        return self._heights_m[cells].astype(float) - self._value_m, cells

    def _steps_m(self, rows: Floats, columns: Floats) -> Floats:
        """From each cell to its most different neighbour on the ground."""
        steps_m = np.full(len(rows), np.nan)
        own_m = self._heights_m[rows, columns].astype(float)
        for side in _SIDES:
            step_m = np.abs(_beside(self._heights_m, rows, columns, *side) - own_m)
            steps_m = np.fmax(steps_m, step_m * _beside(self._is_ground, rows, columns, *side))
        return steps_m


def _beside(values: Floats, rows: Floats, columns: Floats, down: int, across: int) -> Floats:
    height, width = values.shape
    return values[np.clip(rows + down, 0, height - 1), np.clip(columns + across, 0, width - 1)]


def _cells(mask: Mask) -> tuple[Floats, Floats]:
    """The rows and columns of an even sample of the mask."""
    step = int((np.count_nonzero(mask) / _MOST_SAMPLES) ** 0.5) + 1
    rows, columns = np.nonzero(mask[::step, ::step])
    return step * rows, step * columns


def _thinned(values: Floats) -> Floats:
    return values[:: len(values) // _MOST_SAMPLES + 1]


def _quantile(values: Floats, share: float = 0.75) -> float:
    return float(np.partition(values, at := int(share * len(values)))[at]) if len(values) else 0.0
