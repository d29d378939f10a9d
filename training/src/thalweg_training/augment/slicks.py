"""Lays aerial photos of oil on other water, as no data set shows oil from a boat.

A control is clean water, laid in exactly the same way, so that a seam or a change of colour alone
never means oil.
"""

import cv2
import numpy as np
from numpy.random import Generator

from thalweg.arrays import Floats, Image, Mask
from thalweg_training.augment.framing import log_uniform
from thalweg_training.data.labels import IGNORE, Labelled

_LEAST_CONTRAST = 9
_DONOR = (256, 256)


def lay_slick(
    view: Labelled,
    water: Mask,
    slick: Labelled,
    rng: Generator,
    control: Image | None = None,
    from_above: bool = False,
) -> Labelled:
    """Adds `slick` to the view's oil labels, or `control` in its outline as background."""
    if water.mean() < 0.1:
        return view
    donor = cv2.resize(
        slick.image if control is None else control, _DONOR, interpolation=cv2.INTER_AREA
    )
    kinds = cv2.resize(slick.labels * slick.positive, _DONOR, interpolation=cv2.INTER_NEAREST)
    clean = kinds == 0
    # A ragged disc, so that the photo's straight edges never show.
    ragged = cv2.resize(rng.normal(0, 16, (7, 7)), _DONOR, interpolation=cv2.INTER_CUBIC)
    kinds[np.hypot(*(np.indices(_DONOR) - 128)) + ragged > 112] = 0
    around = clean & (cv2.dilate(kinds, np.ones((41, 41), np.uint8)) > 0)
    x, y = (_flat_coordinates if from_above else _plane_coordinates)(water, rng)
    kinds = cv2.remap(kinds, x, y, cv2.INTER_NEAREST) * water
    inside = kinds > 0
    if not inside.any():
        return view

    base = view.image.astype(np.float32)
    local = base[inside].mean(axis=0)
    # From the donor's pixels as they are, to only their difference from their own sea.
    matching, ripples = np.clip(rng.uniform(-0.4, 1.4, 2), 0, 1) * (around.any(), 0.8)
    sea = np.median(donor[around], axis=0) if around.any() else local
    laid = cv2.remap(donor, x, y, cv2.INTER_LINEAR) + ((local - sea) * matching).astype(np.float32)
    laid += (base - local) * np.float32(ripples)
    cover = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), log_uniform(rng, 0.5, 4))
    cover *= min(rng.uniform(0.7, 1.3), 1)
    image = np.clip(base + (laid - base) * cover[..., None], 0, 255).astype(np.uint8)
    if control is not None:
        kinds = np.zeros_like(kinds)
    elif cv2.absdiff(image, view.image)[inside].mean() <= _LEAST_CONTRAST:
        kinds = np.full_like(kinds, IGNORE)
    return Labelled(image, np.where(inside, kinds, view.labels))


def open_water(image: Image, water: Mask, rng: Generator) -> Image | None:
    """The calmest of a few crops that are all `water`, so that a control is not a ship."""
    for divisor in (2, 3, 5):
        rows, columns = (side // divisor for side in water.shape)
        corners = rng.integers((len(water) - rows, water.shape[1] - columns), size=(12, 2))
        crops = [np.s_[top : top + rows, left : left + columns] for top, left in corners]
        if wet := [crop for crop in crops if water[crop].all()][:3]:
            return image[min(wet, key=lambda crop: cv2.meanStdDev(image[crop])[1].sum())]
    return None


def _plane_coordinates(water: Mask, rng: Generator) -> tuple[Floats, Floats]:
    """For each pixel, where it falls on a donor that lies flat on the water ahead."""
    height, width = water.shape
    horizon = np.flatnonzero(water.any(axis=1))[0] - log_uniform(rng, 5, 150)
    rows, columns = np.indices(water.shape, dtype=np.float32)
    drop = np.maximum(rows - horizon, 1)
    centre_drop = rng.uniform(0.3, 0.85) * (height - horizon)
    centre = (rng.uniform(-0.4, 0.4) * width + 0.6j * width) / centre_drop
    points = (columns - width / 2 + 0.6j * width) / drop - centre
    return _on_donor(points, abs(centre) * log_uniform(rng, 0.6, 2.4), rng)


def _flat_coordinates(water: Mask, rng: Generator) -> tuple[Floats, Floats]:
    rows, columns = np.indices(water.shape, dtype=np.float32)
    points = columns + 1j * rows - rng.uniform(0.15, 0.85, 2) @ (water.shape[1], 1j * len(water))
    return _on_donor(points, log_uniform(rng, 150, 600), rng)


def _on_donor(points: Floats, span: float, rng: Generator) -> tuple[Floats, Floats]:
    points = points * np.complex64(np.exp(2j * np.pi * rng.random()) * 256 / span)
    x, y = (np.clip(axis + 128, -2, 258).astype(np.float32) for axis in (points.real, points.imag))
    return x, y
