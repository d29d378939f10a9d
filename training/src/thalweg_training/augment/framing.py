"""Where the camera points: crops, roll, and bends that bring a bank alongside."""

import cv2
import numpy as np
from numpy.random import Generator

from thalweg.arrays import Floats
from thalweg_training.data.labels import FRAME_SIZE, Labelled

# Warps are worked out every 8 px, one step past each edge so that enlarging them smears nothing.
_STEP = 8
_LATTICE = np.meshgrid(
    *((np.arange(-_STEP, side + _STEP, _STEP) + _STEP / 2) / side for side in FRAME_SIZE)
)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def boat_framing(frame: Labelled, rng: Generator) -> Labelled:
    across, down = _LATTICE
    if rng.random() < 0.28:
        # Sliding each column keeps reflections beneath what they reflect.
        nearness = np.abs(across - rng.uniform(0.1, 1.1)) ** rng.uniform(1, 1.6)
        down = _squeeze(down, rng.uniform(0.8, 1.8) * np.exp(-rng.uniform(0.5, 3.2) * nearness))
        across = _squeeze(across, log_uniform(rng, 0.5, 1.0))
    style = rng.random()
    if style < 0.1 and (frame.labels == 0).any():
        span, centre = log_uniform(rng, 0.14, 0.45), _beside_the_water(frame, rng)
    else:
        span, centre = (1.0 if style < 0.45 else rng.uniform(0.45, 1.0)), rng.random(2)
    roll_rad = rng.normal(0, 0.1) if rng.random() < 0.6 else 0.0
    return _resample(frame, across, down, span, centre, roll_rad, rng)


def aerial_framing(frame: Labelled, rng: Generator) -> Labelled:
    turn_rad = rng.uniform(0, 2 * np.pi) if rng.random() < 0.25 else rng.normal(0, 0.08)
    span = 1.0 if rng.random() < 0.3 else log_uniform(rng, 0.4, 1.3)
    return _resample(frame, _LATTICE[0], _LATTICE[1], span, rng.random(2), turn_rad, rng)


def whole_framing(frame: Labelled, rng: Generator) -> Labelled:
    """Never much closer than the frame itself, since its label may rest on any part of it."""
    span = log_uniform(rng, 0.96, 1.12)
    return _resample(
        frame, _LATTICE[0], _LATTICE[1], span, rng.random(2), rng.normal(0, 0.03), rng, 0.02
    )


def _enlarged(lattice: Floats) -> Floats:
    return cv2.resize(lattice.astype(np.float32), None, fx=_STEP, fy=_STEP)[
        _STEP:-_STEP, _STEP:-_STEP
    ]


def _squeeze(position: Floats, gain: Floats | float) -> Floats:
    """Perspective along one axis, with both ends fixed."""
    return position * gain / (1 + (gain - 1) * np.clip(position, 0, 1))


def _beside_the_water(frame: Labelled, rng: Generator) -> Floats:
    coarse = frame.labels[::8, ::8]
    distance = cv2.distanceTransform((coarse != 1).astype(np.uint8), cv2.DIST_L1, 3)
    spots = np.argwhere((coarse == 0) & (distance < 10))
    return (rng.choice(spots) / coarse.shape)[::-1] if len(spots) else rng.random(2)


def _resample(
    frame: Labelled,
    across: Floats,
    down: Floats,
    span: float,
    centre: Floats,
    turn_rad: float,
    rng: Generator,
    stretch: float = 0.12,
) -> Labelled:
    spans = np.minimum(span * np.exp(rng.normal(0, stretch, 2)), max(span, 1.0))
    margin = np.minimum(spans / 2, 0.5)
    centre = np.clip(centre, margin, 1 - margin)
    if rng.random() < 0.5:
        across, down = across[:, ::-1], down[:, ::-1]
    points = ((across - 0.5) * spans[0] + 1j * (down - 0.5) * spans[1]) * np.exp(1j * turn_rad)
    rows, columns = frame.labels.shape
    x, y = (
        _enlarged((offset + middle) * side - 0.5)
        for offset, middle, side in zip(
            (points.real, points.imag), centre, (columns, rows), strict=True
        )
    )
    return Labelled(
        cv2.remap(frame.image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT),
        cv2.remap(frame.labels, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT),
    )
