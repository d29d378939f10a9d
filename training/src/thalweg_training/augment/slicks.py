"""Lays aerial photos of oil on a river frame's water, as no data set shows oil from a boat."""

import cv2
import numpy as np
from numpy.random import Generator

from thalweg.arrays import Floats
from thalweg_training.augment.framing import log_uniform
from thalweg_training.datasets import IGNORE, Labelled

_LEAST_CONTRAST = 9


def project_slick(
    river: Labelled, slick: Labelled, rng: Generator, control: Labelled | None = None
) -> Labelled:
    """Returns oil labels. A `control` of clean water fills the same outline and is background."""
    water = river.labels == 1
    labels = np.zeros_like(river.labels)
    if water.mean() < 0.1:
        return Labelled(river.image, labels)
    donor = cv2.resize((control or slick).image, (256, 256), interpolation=cv2.INTER_AREA)
    kinds = cv2.resize(slick.labels * slick.positive, (256, 256), interpolation=cv2.INTER_NEAREST)
    # A ragged disc, so that the photo's straight edges never show.
    ragged = cv2.resize(rng.normal(0, 16, (7, 7)), (256, 256), interpolation=cv2.INTER_CUBIC)
    kinds[np.hypot(*(np.indices((256, 256)) - 128)) + ragged > 112] = 0
    around = (kinds == 0) & (cv2.dilate(kinds, np.ones((31, 31), np.uint8)) > 0)
    if not around.any():
        return Labelled(river.image, labels)

    x, y = _plane_coordinates(water, rng)
    laid = cv2.remap(donor, x, y, cv2.INTER_LINEAR).astype(np.float32)
    kinds = cv2.remap(kinds, x, y, cv2.INTER_NEAREST) * water
    cover = cv2.GaussianBlur((kinds > 0).astype(np.float32), (0, 0), rng.uniform(0.7, 2.0))
    if not kinds.any():
        return Labelled(river.image, labels)

    base = river.image.astype(np.float32)
    local = base[kinds > 0].mean(axis=0)
    # The slick keeps its difference from its own sea, under this river's ripples and reflections.
    shift = (local - np.median(donor[around], axis=0)) * (1.0 if control else rng.uniform(0.5, 1))
    oiled = laid + shift.astype(np.float32) + (base - local) * rng.uniform(0.25, 0.9)
    image = np.clip(base + (oiled - base) * cover[..., None], 0, 255).astype(np.uint8)
    if control is None:
        visible = cv2.absdiff(image, river.image)[kinds > 0].mean() > _LEAST_CONTRAST
        labels = kinds if visible else np.where(kinds > 0, IGNORE, 0).astype(np.uint8)
    return Labelled(image, labels)


def _plane_coordinates(water: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """For each pixel, where it falls on a 256 px photo that lies flat on the water."""
    height, width = water.shape
    horizon = np.flatnonzero(water.any(axis=1))[0] - rng.uniform(5, 40)
    rows, columns = np.indices(water.shape, dtype=np.float32)
    drop = np.maximum(rows - horizon, 1)
    aside, ahead = (columns - width / 2) / drop, 0.6 * width / drop
    centre_drop = rng.uniform(0.3, 0.8) * (height - horizon)
    centre = (rng.uniform(-0.3, 0.3) * width + 0.6j * width) / centre_drop
    span = abs(centre) * log_uniform(rng, 0.9, 2.6)
    points = (aside + 1j * ahead - centre) * np.exp(2j * np.pi * rng.random()) * 256 / span
    x, y = (np.clip(axis + 128, -2, 258).astype(np.float32) for axis in (points.real, points.imag))
    return x, y
