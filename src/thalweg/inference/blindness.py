"""Recognises frames in which no model's answer can be trusted."""

import cv2

from thalweg.arrays import Image, Mask

_DARK_BELOW = 24
_GLARE_ABOVE = 245
_LEAST_CONTRAST = 6
_EDGE_LEVELS = 3
_LEAST_EDGE_SHARE = 0.002


def why_blind(image: Image, may_be_plain: bool = False) -> str | None:
    """Open water from the air is plain, and a small slick on it must still be looked for."""
    # Averaged, so that sensor noise does not pass for a view.
    grey = cv2.resize(
        cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (128, 96), interpolation=cv2.INTER_AREA
    )
    levels = cv2.resize(grey, (32, 24), interpolation=cv2.INTER_AREA).ravel()
    levels.sort()
    darkest, brightest = int(levels[len(levels) // 20]), int(levels[-len(levels) // 20])
    if brightest < _DARK_BELOW:
        return "the image is dark"
    if darkest > _GLARE_ABOVE:
        return "the image is washed out"
    if not may_be_plain and (brightest - darkest < _LEAST_CONTRAST or _has_no_edges(grey)):
        return "the image is featureless (fog, or a covered lens)"
    return None


def _has_no_edges(grey: Mask) -> bool:
    """Fog, and light leaking round a cover, shade smoothly from bright to dark."""
    detail = cv2.absdiff(grey, cv2.blur(grey, (5, 5)))[2:-2, 2:-2]
    return bool((detail > _EDGE_LEVELS).mean() < _LEAST_EDGE_SHARE)
