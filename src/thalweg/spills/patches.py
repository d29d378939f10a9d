"""The oil and waste in one frame, and where on the water they lie."""

from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats, Mask
from thalweg.geometry.view import View
from thalweg.inference.segmentation import OIL_NUMBERS, SPILL_CLASSES, Segmentation, oil_in
from thalweg.spills.projection import outline_on_water, placeable
from thalweg.spills.records import WASTE

WASTE_NUMBER = len(SPILL_CLASSES)
_NAMES = {number: SPILL_CLASSES[number] for number in OIL_NUMBERS} | {WASTE_NUMBER: WASTE}
_SPECK_SHARE = 0.001
# The model often stops short of the frame's edge where the oil does not.
_EDGE_SHARE = 0.02
# The sine of how far a boat's bow may dip, which lifts the water above a level camera's horizon.
_DIP = 0.1
_SLACK_RAD = 0.02


@dataclass(frozen=True, eq=False)
class Patch:
    mask: Mask
    classes: Mask
    pixels: Counter[str]  # by class, in proportion to the water that each covers
    confidence: float
    outline: BaseGeometry | None = None  # on the water, in the view's frame
    is_whole: bool = False  # clear of the frame's edges
    is_all_placed: bool = False  # none of it is too near the horizon for the outline
    is_skyward: bool = False  # the view has it above the horizon, so its tilt must be wrong

    @property
    def is_waste(self) -> bool:
        return WASTE in self.pixels

    @property
    def box(self) -> BaseGeometry:
        """Its bounds in the picture."""
        left, top, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        return shapely.box(left, top, left + width, top + height)

    @property
    def score(self) -> float:
        """How good a photo of it is as evidence."""
        return self.confidence * self.pixels.total()


def find_patches(spill: Segmentation, view: View | None, min_frame_share: float) -> list[Patch]:
    """The view gives them outlines. However wrong its angles are, it hides none of them."""
    oil = oil_in(spill.classes)
    waste = np.zeros_like(oil) if spill.waste is None else (spill.waste > 0).view(np.uint8)
    descent = None
    if view is not None:
        view.require_fit(spill.classes)
        if view.hull is not None:
            oil, waste = oil & (view.hull == 0), waste & (view.hull == 0)
        if oil.any() or waste.any():
            descent = view.descent_of(view.lens.rays)
    patches = []
    if np.count_nonzero(oil) >= min_frame_share * oil.size:
        _, regions, stats, _ = cv2.connectedComponentsWithStats(oil)
        least_px = min(_SPECK_SHARE, min_frame_share) * oil.size
        for index in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= least_px) + 1:
            patches.append(_patch(regions == index, spill.classes, spill.confidence, view, descent))
    if spill.waste is not None and waste.any():
        # Litter is scattered, and the model says only roughly where.
        patches.append(_patch(waste > 0, waste * WASTE_NUMBER, spill.waste, view, descent))
    return patches


def is_above_the_water(patch: Patch, level: View, water: Mask | None) -> bool:
    """Whether it is in the sky or on the bank, both by the mount as stated and by the picture."""
    rows, columns = np.nonzero(patch.mask[::4, ::4])
    if not len(rows) or (level.descent_of(level.lens.rays[4 * rows, 4 * columns]) > -_DIP).any():
        return False
    return water is None or not water[4 * rows.min() : 4 * rows.max() + 8].any()


def _patch(
    mask: Mask, classes: Mask, confidence: Mask, view: View | None, descent: Floats | None
) -> Patch:
    counted, weights, outline = mask, None, None
    if view is not None and descent is not None and (near := mask & placeable(descent, view)).any():
        counted, weights, outline = near, descent[near] ** -3.0, outline_on_water(near, view)
    shares, size = np.bincount(classes[counted], weights, WASTE_NUMBER + 1), np.count_nonzero(mask)
    counts = np.ceil(shares * (size / shares.sum()))
    is_skyward = False
    if view is not None and descent is not None:
        is_skyward = bool(descent[mask].mean() < -2 * view.tilt_error_rad - _SLACK_RAD)
    edge = round(_EDGE_SHARE * max(mask.shape)) or 1
    return Patch(
        mask,
        classes,
        Counter({name: int(counts[n]) for n, name in _NAMES.items() if counts[n]}),
        float(confidence[mask].mean()) / 255,
        outline,
        is_whole=bool(np.count_nonzero(mask[edge:-edge, edge:-edge]) == size),
        is_all_placed=outline is not None and bool(np.count_nonzero(counted) == size),
        is_skyward=is_skyward,
    )
