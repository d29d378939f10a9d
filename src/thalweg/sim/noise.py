"""Seamless random textures, looked up by position."""

from functools import cache

import cv2
import numpy as np

from thalweg.arrays import Floats

_SIDE = 256


@cache
def _texture(roughness: float) -> Floats:
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(_SIDE), np.fft.fftfreq(_SIDE)))
    envelope = np.exp(-((frequency / 0.25) ** 2)) / (frequency + 0.025) ** (3 - roughness)
    white = np.random.default_rng(0).standard_normal((_SIDE, _SIDE))
    texture = np.fft.irfft2(np.fft.rfft2(white) * envelope)
    return ((texture - texture.mean()) / texture.std()).astype(np.float32)


def noise(x: Floats, y: Floats, size: float, roughness: float = 0.0) -> Floats:
    """Unit-variance noise over 2-D arrays, in blobs about `size` across. Roughness is 0 to 2."""
    per_tile = 16 / size / _SIDE
    turns = [(axis * per_tile).astype(np.float32, copy=False) for axis in (x, y)]
    columns, rows = ((turn - np.floor(turn)) * _SIDE for turn in turns)
    return cv2.remap(
        _texture(roughness), columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP
    )


def smoothstep(values: Floats, low: float, high: float) -> Floats:
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def blend(base: Floats, other: Floats, share: Floats) -> Floats:
    """Mixes two colours, or images of colours, by a share for each pixel."""
    return base + (other - base) * share


def rgb(*channels: float) -> Floats:
    """Colour is the first axis throughout the renderer: NumPy is far slower on a last axis of 3."""
    return np.array(channels, np.float32).reshape(3, 1, 1)
