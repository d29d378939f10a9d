"""A stand-in for the IMU's horizon, for data sets that record none."""

import numpy as np
from numpy.random import Generator

from thalweg.arrays import Image, Mask

_SLOPES = np.tan(np.radians(np.arange(-35, 36, 2.5)))


def with_horizon(image: Image, water: Mask, rng: Generator) -> Image:
    """Adds a channel that is 1 below a line somewhat above all the water."""
    height, width = water.shape
    across = np.arange(width) - width / 2
    slope, level = 0.0, height * rng.uniform(0.3, 0.7)
    if (wet := water.any(axis=0)).any():
        levels = (water.argmax(axis=0)[wet] - _SLOPES[:, None] * across[wet]).min(axis=1)
        slope, level = _SLOPES[levels.argmax()], levels.max()
    # An exact line would give the shore away, which a real horizon does not.
    line = level - height * rng.uniform(-0.02, 0.12) + (slope + rng.normal(0, 0.03)) * across
    return np.dstack([image, (np.arange(height)[:, None] > line).astype(np.uint8)])
