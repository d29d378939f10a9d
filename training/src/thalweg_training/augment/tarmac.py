"""Draws dry roads, since in photos of floods almost every street is under water."""

import cv2
import numpy as np
from numpy.random import Generator

from thalweg.arrays import Floats
from thalweg_training.augment.framing import log_uniform
from thalweg_training.augment.shores import mottle
from thalweg_training.data.labels import Labelled

_POINTS = 40


def pave(view: Labelled, rng: Generator) -> Labelled:
    for _ in range(rng.choice(3, p=[0.6, 0.28, 0.12])):
        view = _road(view, rng)
    return view


def _road(view: Labelled, rng: Generator) -> Labelled:
    height, width = view.labels.shape
    bends = np.cumsum(rng.normal(rng.normal(0, 0.03), 0.02, _POINTS)) + rng.uniform(0, 2 * np.pi)
    path = np.cumsum(np.exp(1j * bends)) * 20
    path += complex(rng.uniform(0, width), rng.uniform(0, height)) - path[_POINTS // 2]
    wide_px = log_uniform(rng, 10, 70)

    def band(aside_px: float, thickness_px: float, dashed: bool = False) -> Floats:
        line = path + 1j * np.exp(1j * bends) * aside_px
        points = np.column_stack([line.real, line.imag]).astype(np.int32)
        canvas, parts = (
            np.zeros((height, width), np.uint8),
            [*points.reshape(-1, 2, 2)] if dashed else [points],
        )
        cv2.polylines(canvas, parts, False, (255,), max(round(thickness_px), 1), cv2.LINE_AA)
        return canvas.astype(np.float32) / 255

    tone = (
        1
        + mottle(rng, 1.3, 1.3) * rng.uniform(0.005, 0.04)
        + mottle(rng, 30, 30) * rng.uniform(0.01, 0.05)
    )
    for side in (-0.25, 0.25):  # worn by wheels
        tone += rng.normal(0, 0.05) * cv2.blur(band(side * wide_px, wide_px / 5), (7, 7))
    if rng.random() < 0.5:
        tone += rng.uniform(0.15, 0.6) * band(0, wide_px / 35, dashed=rng.random() < 0.5)
    if rng.random() < 0.5:  # kerbs
        tone += rng.normal(0.1, 0.15) * (1 - band(0, wide_px * 0.88))
    if rng.random() < 0.4:  # shadows of trees
        tone *= 1 - 0.55 * np.clip(6 * (mottle(rng, 45, 45) + 0.4 * mottle(rng, 7, 7) - 1), 0, 1)
    tint = (1 + rng.normal((0.02, 0, 0.03), 0.025)).astype(np.float32)
    surface = cv2.convertScaleAbs(tone[..., None] * tint, alpha=rng.uniform(75, 205))
    cover = band(0, wide_px)
    if rng.random() < 0.7:  # otherwise it crosses the water on a causeway
        cover *= cv2.blur((view.labels == 0).astype(np.float32), (5, 5))
    return Labelled(
        cv2.blendLinear(view.image, surface, 1 - cover, cover), view.labels * (cover < 0.5)
    )
