"""The oil and waste in one frame, and where on the water they lie."""

import math
from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np
from shapely.geometry.base import BaseGeometry

from thalweg.arrays import Floats, Mask
from thalweg.geometry.view import View
from thalweg.inference.segmentation import OIL_NUMBERS, SPILL_CLASSES, Segmentation, oil_in
from thalweg.spills.projection import outline_on_water, placeable
from thalweg.spills.records import WASTE

WASTE_NUMBER = len(SPILL_CLASSES)
_NAMES = {number: SPILL_CLASSES[number] for number in OIL_NUMBERS} | {WASTE_NUMBER: WASTE}
_SPECK_SHARE = 0.001


@dataclass(frozen=True, eq=False)
class Patch:
    mask: Mask
    classes: Mask
    pixels: Counter[str]  # by class, in proportion to the water that each covers
    confidence: float
    outline: BaseGeometry | None = None  # on the water, in the view's frame

    @property
    def is_waste(self) -> bool:
        return WASTE in self.pixels


def find_patches(spill: Segmentation, view: View | None, min_frame_share: float) -> list[Patch]:
    if view is not None:
        view.require_fit(spill.classes)
    oil = oil_in(spill.classes)
    waste = np.zeros_like(oil) if spill.waste is None else (spill.waste > 0).view(np.uint8)
    descent = None
    if view is not None and (oil.any() or waste.any()):
        descent = view.descent_of(view.lens.rays)
        is_afloat = descent > -math.sin(view.tilt_error_rad)
        if view.hull is not None:
            is_afloat &= view.hull == 0
        oil, waste = oil & is_afloat, waste & is_afloat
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


def _patch(
    mask: Mask, classes: Mask, confidence: Mask, view: View | None, descent: Floats | None
) -> Patch:
    counted, weights, outline = mask, None, None
    if view is not None and descent is not None and (near := mask & placeable(descent, view)).any():
        counted, weights, outline = near, descent[near] ** -3.0, outline_on_water(near, view)
    shares = np.bincount(classes[counted], weights, WASTE_NUMBER + 1)
    counts = np.ceil(shares * (np.count_nonzero(mask) / shares.sum()))
    pixels = Counter({name: int(counts[n]) for n, name in _NAMES.items() if counts[n]})
    return Patch(mask, classes, pixels, float(confidence[mask].mean()) / 255, outline)
