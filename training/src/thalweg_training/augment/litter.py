"""Draws bottles and cans on a river, so that litter is not known by one harbour's walls."""

import cv2
import numpy as np
from numpy.random import Generator

from thalweg.arrays import Floats, Image
from thalweg_training.augment.framing import log_uniform
from thalweg_training.augment.obstacles import paste
from thalweg_training.data.labels import Labelled

_SPRITE_PX = 96
_FEWEST_PX = 40


def strew(river: Labelled, rng: Generator) -> Labelled:
    """Labelled 1 where the litter is."""
    frame = Labelled(river.image.copy(), river.labels.copy())
    spots = np.argwhere(frame.labels[::4, ::4] == 1) * 4
    for _ in range(rng.integers(1, 6) if len(spots) > 100 else 0):
        nearness = 0.03 + 0.9 * rng.random() ** 2
        row, column = spots[int(nearness * len(spots))]
        colour, cover = _container(rng)
        scale = log_uniform(rng, 12 + 25 * nearness, 30 + 70 * nearness) / _SPRITE_PX
        colour, cover = (
            cv2.resize(a, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            for a in (colour, cover)
        )
        paste(frame, colour, cover, int(row), int(column), rng)
    litter = (frame.labels != river.labels).view(np.uint8)
    return (
        Labelled(frame.image, litter)
        if litter.sum() >= _FEWEST_PX
        else Labelled(river.image, 0 * litter)
    )


def _container(rng: Generator) -> tuple[Image, Floats]:
    """Lying on its side: a body, a neck, a label and a cap."""
    rows, columns = np.indices((_SPRITE_PX, _SPRITE_PX), dtype=np.float32) / _SPRITE_PX - 0.5
    lean = rng.normal(0, 0.2)
    along, up = columns * rng.choice([-1, 1]), -rows + lean * columns
    radius = rng.uniform(0.13, 0.26) * np.interp(along, [0.2, 0.38], [1, rng.choice([0.4, 1])])
    cover = (np.abs(along) < 0.47) & (np.abs(up) < radius) & (rows < 0.16)

    def paint() -> Floats:
        return (
            rng.uniform(20, 255, 3)
            if rng.random() < 0.55
            else rng.uniform(170, 250) + rng.normal(0, 8, 3)
        )

    start = rng.uniform(-0.3, 0)
    parts = [(along > 0.38)[..., None], ((along > start) & (along < start + 0.25))[..., None]]
    colour = np.select(parts, [paint(), paint()], paint())
    creases = cv2.resize(rng.normal(1, rng.uniform(0.05, 0.3), (12, 12)), cover.shape)
    shading = (0.85 + 0.3 * np.clip(up / radius, -1, 1)) * creases
    left, top, width, height = cv2.boundingRect(cover.view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    return np.clip(colour * shading[..., None], 0, 255).astype(np.uint8)[box], cover[box].astype(
        np.float32
    )
