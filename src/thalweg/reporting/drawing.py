"""Pictures of masks and grids, in one set of colours."""

import cv2
import numpy as np

from thalweg.arrays import Image, Mask
from thalweg.inference.segmentation import Segmentation, oil_in
from thalweg.mapping.grid import FREE, OCCUPIED
from thalweg.spills.evidence import OIL_RGB

FREE_RGB = (110, 195, 235)
OCCUPIED_RGB = (200, 45, 35)
UNKNOWN_RGB = (228, 226, 220)

_CELL_COLOURS = np.full((256, 3), UNKNOWN_RGB, np.uint8)
_CELL_COLOURS[[FREE, OCCUPIED]] = FREE_RGB, OCCUPIED_RGB


def paint_cells(cells: Mask) -> Image:
    """North at the top."""
    return _CELL_COLOURS.take(cells[::-1].view(np.uint8), axis=0)


def overlay(picture: Image, water: Segmentation | None, spill: Segmentation | None) -> Image:
    picture = picture.copy()
    if water is not None:
        _tint(picture, water.classes, (40, 150, 255), 0.25)
    if spill is not None:
        _tint(picture, oil_in(spill.classes), OIL_RGB, 0.2)
    return picture


def _tint(picture: Image, mask: Mask, colour: tuple[int, int, int], strength: float) -> None:
    mask = cv2.resize(mask, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    blend = np.column_stack([(1 - strength) * np.eye(3), strength * np.array(colour)])
    cv2.copyTo(cv2.transform(picture, blend), mask, picture)
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, outlines, -1, colour, 1, cv2.LINE_AA)
