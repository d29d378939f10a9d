"""The water's surface: the level, or the sloping plane, whose flood best matches the mask."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from thalweg.arrays import Floats, Mask
from thalweg.flood.frame import RasterFrame
from thalweg.flood.rasters import UNSEEN

_MOST_CELLS = 1_500_000
_FEWEST_CELLS = 20
_STEEPEST = 0.03
# A slope has to mend this share of the flat level's mistakes along the shore.
_SLOPE_GAIN = 0.25
_BLOCKS, _RESAMPLES = 8, 60
_NEAREST_CELLS = 100_000
_FINEST_M = 0.01
_SQUARE, _SHORE_BAND = np.ones((3, 3), np.uint8), np.ones((17, 17), np.uint8)


@dataclass(frozen=True)
class Surface:
    level_m: float  # at `centre`
    centre: tuple[float, float]  # of the water, as a column and a row
    slope: tuple[float, float] = (0.0, 0.0)  # the rise in metres for each column and row
    uncertainty_m: float = 0.0
    agreement: float = 0.0  # the IoU of its flood with the mask, in and beside the water

    @property
    def is_trusted(self) -> bool:
        """Whether it explains enough of the mask to overrule the rest."""
        return self.agreement >= 0.6

    def at(self, columns: Floats, rows: Floats) -> Floats:
        across, down = self.slope
        rise_m = across * (columns - self.centre[0]) + self.level_m
        return rise_m.astype(np.float32) + (down * (rows - self.centre[1])).astype(np.float32)


def fit_surface(water: Mask, ground_m: Floats, frame: RasterFrame) -> Surface | None:
    """None unless the DEM lies under both water and dry land."""
    is_known = (water != UNSEEN) & np.isfinite(ground_m)
    smooth = cv2.medianBlur((water == 1).view(np.uint8), 5)
    is_shore = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, _SQUARE) & cv2.erode(
        is_known.view(np.uint8), _SQUARE
    )
    # Low ground far from the water, as behind a dike, says nothing of its level.
    counts = is_known & (cv2.dilate(is_shore, _SHORE_BAND) > 0)
    step = int(np.ceil(np.sqrt(max(np.count_nonzero(counts) / _MOST_CELLS, 1))))
    rows, columns = (step * axis for axis in np.nonzero(counts[::step, ::step]))
    wet, heights_m = water[rows, columns] == 1, ground_m[rows, columns]
    if min(wet.sum(), (~wet).sum()) < _FEWEST_CELLS:
        return None

    def levelled(surface: Surface) -> tuple[Surface, Floats]:
        above_m = heights_m - surface.at(columns, rows)
        order = np.argsort(above_m)
        rise_m, _ = _best_level(above_m[order], np.where(wet[order], 1, -1))
        return replace(surface, level_m=surface.level_m + rise_m), above_m - rise_m

    moments = cv2.moments((water == 1).view(np.uint8))
    centre = (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"])
    surface, above_m = levelled(Surface(0.0, centre))
    if sloping := _plane_through_shore(is_shore, ground_m, surface, frame):
        sloping, sloping_above_m = levelled(sloping)
        # Judged where the two disagree, so that mistakes elsewhere in the mask do not drown it.
        disputed = (above_m < 0) != (sloping_above_m < 0)
        lead = np.where((sloping_above_m < 0) == wet, 1, -1)[disputed]
        if len(lead) > 0.005 * wet.sum() and lead.mean() > _SLOPE_GAIN + 3 / np.sqrt(len(lead)):
            surface, above_m = sloping, sloping_above_m
    blocks = _BLOCKS * (rows * _BLOCKS // len(water)) + columns * _BLOCKS // water.shape[1]
    all_rows, all_columns = np.ogrid[: water.shape[0], : water.shape[1]]
    is_under, is_wet = surface.at(all_columns, all_rows) > ground_m, is_known & (water == 1)
    agreement = np.count_nonzero(is_under & is_wet) / np.count_nonzero(is_wet | (is_under & counts))
    return replace(
        surface, uncertainty_m=_uncertainty_m(above_m, wet, blocks), agreement=float(agreement)
    )


def _best_level(heights_m: Floats, gains: Floats) -> tuple[float, float]:
    """From rising heights and what flooding each one gains: the level, and the play in it."""
    steps = np.append(np.flatnonzero(np.diff(heights_m)), len(heights_m) - 1)
    totals = np.cumsum(gains)[steps]
    best = steps[totals == totals.max()]
    low_m, high_m = heights_m[best[0]], heights_m[min(best[-1] + 1, len(heights_m) - 1)]
    return float(low_m + high_m) / 2, float(high_m - low_m) / 2


def _uncertainty_m(above_m: Floats, wet: Mask, blocks: Floats) -> float:
    """Holds 95% of the levels found with blocks of the map resampled: errors come in patches."""
    near = np.argsort(np.abs(above_m))[:_NEAREST_CELLS]
    near = near[np.argsort(above_m[near])]
    heights_m, gains, rng = above_m[near], np.where(wet[near], 1, -1), np.random.default_rng(0)
    draws = rng.poisson(1, (_RESAMPLES, _BLOCKS**2))
    levels_m = [_best_level(heights_m, gains * counts[blocks[near]])[0] for counts in draws]
    spread_m = np.percentile(np.abs(levels_m), 95)
    return max(float(spread_m), _best_level(heights_m, gains)[1], _FINEST_M)


def _plane_through_shore(
    is_shore: Mask, ground_m: Floats, flat: Surface, frame: RasterFrame
) -> Surface | None:
    rows, columns = (axis[:: max(len(axis) // 40_000, 1)] for axis in np.nonzero(is_shore))
    if len(rows) < _FEWEST_CELLS:
        return None
    heights_m = ground_m[rows, columns].astype(float) - flat.level_m
    places = np.column_stack([np.ones(len(rows)), columns - flat.centre[0], rows - flat.centre[1]])
    # Across one straight shore any tilt fits, and none is the best guess.
    restraint = np.diag([0, 1, 1]) * 1e-3 * places[:, 1:].var(axis=0).sum()
    plane, scale_m = np.zeros(3), float(np.median(np.abs(heights_m))) + _FINEST_M
    for _ in range(60):
        # The shores of mistakes lie at any height, so ever less notice is taken of far ones.
        weights = 1 / (1 + ((heights_m - places @ plane) / scale_m) ** 2) ** 2
        weighted = places.T * (weights / weights.sum())
        plane = np.linalg.solve(
            weighted @ places + restraint, weighted @ heights_m + restraint @ plane
        )
        scale_m = max(
            0.93 * scale_m,
            2 * float(np.percentile(np.abs(heights_m - places @ plane), 20)),
            _FINEST_M,
        )
    sloping = replace(flat, level_m=flat.level_m + plane[0], slope=(plane[1], plane[2]))
    return sloping if np.hypot(*gradient(sloping, frame)) <= _STEEPEST else None


def gradient(surface: Surface, frame: RasterFrame) -> Floats:
    """The rise for each metre east and north."""
    return np.linalg.solve(frame.metres_from_pixels.T, surface.slope)
