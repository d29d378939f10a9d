"""Recognises frames in which no model's answer can be trusted."""

import cv2

from thalweg.arrays import Image

_DARK_BELOW = 24
_GLARE_ABOVE = 245
_LEAST_CONTRAST = 6


def why_blind(image: Image, may_be_plain: bool = False) -> str | None:
    """Open water from the air is plain, and a small slick on it must still be looked for."""
    grey = cv2.cvtColor(cv2.resize(image, (128, 96)), cv2.COLOR_RGB2GRAY)
    # Averaged, so that sensor noise does not pass for a view.
    levels = cv2.resize(grey, (32, 24), interpolation=cv2.INTER_AREA).ravel()
    levels.sort()
    darkest, brightest = int(levels[len(levels) // 20]), int(levels[-len(levels) // 20])
    if brightest < _DARK_BELOW:
        return "the image is dark"
    if darkest > _GLARE_ABOVE:
        return "the image is washed out"
    if brightest - darkest < _LEAST_CONTRAST and not may_be_plain:
        return "the image is featureless (fog, or a covered lens)"
    return None
