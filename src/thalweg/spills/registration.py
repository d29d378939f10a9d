"""How far a slick has moved between two outlines of it, each cut off by its own field of view."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats

# The canvas is wide enough for the outlines to slide past each other without wrapping round.
_CANVAS_PX, _OUTLINE_PX, _SLIDE_PX = 128, 48, 40
_SLIDES_PX = np.arange(-_SLIDE_PX, _SLIDE_PX + 1)
_LEAST_COMMON = 0.3  # of the smaller outline
# An even streak fits anywhere along itself, so a far fit must be better to win, the more so
# if no fit is good.
_PREFERENCE, _ROUGHEST = 0.2, 0.25


@dataclass(frozen=True, eq=False)
class Glimpse:
    """An outline, and all the water that its look could have placed."""

    outline: BaseGeometry
    field: BaseGeometry

    @cached_property
    def box(self) -> tuple[complex, float]:
        """The centre of the outline's bounds, and their longer side."""
        west, south, east, north = self.outline.bounds
        return complex(west + east, south + north) / 2, max(east - west, north - south)

    def spectra(self, cell_m: float) -> Floats:
        centre_m, canvases = self.box[0], np.zeros((2, _CANVAS_PX, _CANVAS_PX), np.float32)
        for canvas, shape in zip(canvases, (self.outline, self.field), strict=True):
            rings = (
                (shapely.get_coordinates(ring) - (centre_m.real, centre_m.imag)) / cell_m
                for ring in shapely.get_rings(shapely.get_parts(shape))
            )
            corners = [np.clip(16 * (ring + _CANVAS_PX / 2), -1e6, 1e6) for ring in rings]
            cv2.fillPoly(canvas, [ring.astype(np.int32) for ring in corners], (1,), shift=4)
        return np.fft.rfft2(canvases)


@dataclass(frozen=True)
class Fit:
    """Each overlap is what the outlines share, over what they cover, where both looks could see."""

    shift_m: complex
    overlap: float
    expected_overlap: float | None  # None if the looks would then have too little in common
    compared_share: float  # of both outlines, that lies where both looks could see


def best_fit(earlier: Glimpse, later: Glimpse, expected_m: complex) -> Fit:
    """The shift that lays `earlier` on `later`: of those that fit alike, the nearest expected."""
    cell_m = max(earlier.box[1], later.box[1]) / _OUTLINE_PX
    (first, first_field), (second, second_field) = earlier.spectra(cell_m), later.spectra(cell_m)
    pairs = np.conj([first, first, first_field]) * [second, second_field, second]
    shared, first_px, second_px = np.fft.irfft2(pairs)[:, _SLIDES_PX[:, None], _SLIDES_PX]
    compared, sizes_px = first_px + second_px, (first[0, 0].real, second[0, 0].real)
    covered = compared - shared
    can_tell = covered >= _LEAST_COMMON * min(sizes_px) + 0.5
    overlaps = np.where(can_tell, shared / np.maximum(covered, 1), 0)
    shifts_m = later.box[0] - earlier.box[0] + cell_m * (_SLIDES_PX + 1j * _SLIDES_PX[:, None])
    misses_px = np.abs(shifts_m - expected_m) / cell_m
    expected = 0.0 if _could_see(earlier, later, expected_m) else None
    if misses_px.flat[nearest := misses_px.argmin()] <= 1:
        shifts_m.flat[nearest] = expected_m
        expected = float(overlaps.flat[nearest]) if can_tell.flat[nearest] else None
        # A fit gains nothing by sliding what does not fit out of the other's view.
        overlaps *= np.clip(compared / max(compared.flat[nearest], 1), 0, 1)
    distance = np.clip(misses_px - 0.7, 0, _SLIDE_PX) / _SLIDE_PX
    roughness = min(1 - float(overlaps.max()), _ROUGHEST)
    best = np.argmax(overlaps - _PREFERENCE * distance - roughness * np.sqrt(distance))
    shift_m = complex(shifts_m.flat[best])
    if shift_m != expected_m:
        row, column = np.clip(np.unravel_index(best, overlaps.shape), 1, 2 * _SLIDE_PX - 1)
        across, down = overlaps[row, column - 1 : column + 2], overlaps[row - 1 : row + 2, column]
        shift_m += cell_m * complex(_summit_px(*across), _summit_px(*down))
    return Fit(shift_m, float(overlaps.flat[best]), expected, compared.flat[best] / sum(sizes_px))


def _summit_px(before: float, at: float, after: float) -> float:
    """An overlap falls off in straight lines on either side of its best."""
    fall = at - min(before, after)
    return float(np.clip((after - before) / (2 * fall), -0.5, 0.5)) if fall > 1e-3 else 0.0


def _could_see(earlier: Glimpse, later: Glimpse, shift_m: complex) -> bool:
    pairs = ((later, earlier.box[0] + shift_m), (earlier, later.box[0] - shift_m))
    return any(shapely.contains_xy(look.field, at_m.real, at_m.imag) for look, at_m in pairs)
