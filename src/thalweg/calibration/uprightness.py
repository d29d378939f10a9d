"""Which way up a picture is, by the water model's own doubt and by where its water lies.

The model has only seen upright rivers. In a picture that is upside down it takes the sky for
water, so its mask alone can look right. But it is much less sure than of the same picture upright.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from thalweg.arrays import Image, Mask
from thalweg.geometry.view import View
from thalweg.inference.segmentation import Segmentation
from thalweg.inference.segmenter import Segmenter

_TOP_WATER_WEIGHT = 0.05
_LEAST_DOUBT = 0.0035  # that the shipped model ever has
_PLAINLY_UPRIGHT = 0.01
_TO_OVERTURN = 0.7  # another way up must be this much less odd
_LEAST_WATER_SHARE = 0.1
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 60.0
# No wave or usual error of the mount lifts water this far above the horizon.
_SKY_DESCENT = -math.sin(math.radians(6))
_LEAST_SKY_SHARE = 0.02


def quarter_turns(roll_deg: float) -> int:
    """Anticlockwise, to stand the picture of a camera with that roll upright."""
    return -round(roll_deg / 90) % 4


def segment_turned(segmenter: Segmenter, picture: Image, turns: int) -> Segmentation:
    """Shows the model the picture after those quarter turns, and turns its answer back."""
    if not turns:
        return segmenter.segment(picture)
    found = segmenter.segment(np.ascontiguousarray(np.rot90(picture, turns)))
    classes, confidence = (
        cv2.resize(np.rot90(plane, -turns), found.size, interpolation=cv2.INTER_NEAREST_EXACT)
        for plane in (found.classes, found.confidence)
    )
    return replace(found, classes=classes, confidence=confidence)


class UprightCheck:
    """Asks the model about an odd picture turned every other way, ever more seldom."""

    def __init__(self, roll_deg: float) -> None:
        self._stated = quarter_turns(roll_deg)
        self.turns = 0  # that the picture needs beyond the stated ones
        self._is_proven = False
        self._asked_s, self._wait_s, self._asked_oddness = -math.inf, _FIRST_WAIT_S / 2, 0.0

    def righted(
        self, segmenter: Segmenter, picture: Image, mask: Segmentation, time_s: float
    ) -> Segmentation:
        """`mask` is the model's answer by the stated mount. Gives that for the true way up."""
        own = _oddness(mask, self._stated)
        if own < _PLAINLY_UPRIGHT and _is_lit_from_above(picture, self._stated):
            self.turns, self._is_proven = 0, True
            return mask
        if self.turns:
            other, oddness = self._ask(segmenter, picture, self.turns)
            if oddness < own:
                return other
            self.turns, self._asked_s = 0, -math.inf
        if abs(time_s - self._asked_s) < self._wait_s and own < 2 * self._asked_oddness:
            return mask
        self._asked_s, self._asked_oddness = time_s, max(own, _PLAINLY_UPRIGHT)
        self._wait_s = min(2 * self._wait_s, _LONGEST_WAIT_S)
        # Nose to a bank, any way up is odd. So only as good a proof overturns a plain one.
        least = min(own * _TO_OVERTURN, _PLAINLY_UPRIGHT if self._is_proven else math.inf)
        for turns in (2, 1, 3):
            other, oddness = self._ask(segmenter, picture, turns)
            if oddness < least and other.classes.mean() > _LEAST_WATER_SHARE:
                self.turns, mask, least = turns, other, oddness
        return mask

    def _ask(self, segmenter: Segmenter, picture: Image, turns: int) -> tuple[Segmentation, float]:
        turns = (self._stated + turns) % 4
        found = segment_turned(segmenter, picture, turns)
        return found, math.inf if found.blind else _oddness(found, turns)


def turns_by_mask(water: Mask, view: View, roll_deg: float) -> int:
    """The quarter turns beyond the stated ones that any mask needs, if it has water for a sky."""
    every = np.s_[4::8, 4::8]
    is_sky = view.descent_of(view.lens.rays[every]) < _SKY_DESCENT
    wet = water[every] > 0
    if is_sky.mean() < _LEAST_SKY_SHARE or wet[is_sky].mean() < 0.2:
        return 0
    dry = ~wet if view.hull is None else ~wet & (view.hull[every] == 0)
    is_sky, wet, dry = (np.rot90(each, quarter_turns(roll_deg)) for each in (is_sky, wet, dry))
    third = wet.shape[1] // 3
    left, right = wet[:, :third].mean(), wet[:, -third:].mean()
    if max(left, right) > 0.7 and min(left, right) < 0.2:
        return 1 if left > right else 3
    has_wet_sky = 2 * (wet & is_sky).sum(axis=0) > is_sky.sum(axis=0)
    has_land_below = (dry & np.logical_or.accumulate(wet & is_sky)).any(axis=0)
    return 2 * bool((has_wet_sky & has_land_below).mean() > 0.6)


def _oddness(mask: Segmentation, turns: int) -> float:
    """The model's mean doubt, and a little for any water at the top after those turns."""
    classes, confidence = (np.rot90(a[::4, ::4], turns) for a in (mask.classes, mask.confidence))
    doubt = np.minimum(confidence, 255 - confidence).mean() / 255
    top = np.s_[: len(classes) // 5]
    top_water = np.where(classes[top], confidence[top], 255 - confidence[top]).mean() / 255
    return float(max(doubt - _LEAST_DOUBT, 1e-3) + _TOP_WATER_WEIGHT * top_water)


def _is_lit_from_above(picture: Image, turns: int) -> bool:
    """Calm water can mirror a bank so well that the model is sure either way, but it is darker."""
    rows = np.rot90(picture[::8, ::8], turns)
    return bool(rows[: len(rows) // 4].mean() > rows[-(len(rows) // 4) :].mean())
